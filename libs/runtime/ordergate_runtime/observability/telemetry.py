"""Traces and logs. Neither carries a secret or personal data.

With no collector a span records nothing, and only hands its parent's ids on.
"""

import logging
import os
import random
import re
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from contextvars import ContextVar
from datetime import datetime
from types import TracebackType
from typing import TYPE_CHECKING, Self

import structlog
from dotenv import dotenv_values
from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.trace import SpanKind
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator
from structlog.typing import EventDict, Processor, WrappedLogger

from ordergate_runtime.privacy.redaction import redact

if TYPE_CHECKING:
    from ordergate_runtime.observability.otlp import Collector

Attribute = str | int | float | Sequence[str] | None  # None is left out

_TRACEPARENT = re.compile(
    r"(?:00(?=.{53}$)|(?!00|ff)[0-9a-f]{2})"
    r"(-(?!0{32})[0-9a-f]{32}-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2})(?:-.*)?"
)
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_ENDPOINT_VARIABLES = ("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_EXPORTER_OTLP_ENDPOINT")
# We make these ourselves, and one could pass for a key or a card's number.
_OWN_KEYS = {"level", "timestamp", "run_id", "trace_id", "order_id"}
_OWN_ATTRIBUTES = {"ordergate.run_id", "ordergate.order_id"}
# By a name's first word. The rest are internal.
_KINDS = {
    **dict.fromkeys(("api.accept", "api.confirm", "api.cancel"), SpanKind.SERVER),
    **dict.fromkeys(("guardrails.judge", "guardrails.clear", "hitl.decide"), SpanKind.SERVER),
    **dict.fromkeys(("chat", "gateway.submit", "hitl.send"), SpanKind.CLIENT),
    **dict.fromkeys(("outbox.relay", "orchestrator.publish"), SpanKind.PRODUCER),
    **dict.fromkeys(("guardrails.screen", "hitl.notify", "gateway.send"), SpanKind.CONSUMER),
    **dict.fromkeys(
        ("orchestrator.run", "orchestrator.resume", "orchestrator.report"), SpanKind.CONSUMER
    ),
}

_current: ContextVar["Span | None"] = ContextVar("span", default=None)


class Tracing:
    collector: "Collector | None" = None

    def shutdown(self) -> None:
        collector, self.collector = self.collector, None
        if collector:
            collector.close()


_tracing = Tracing()


def start_tracing(process_name: str) -> Tracing:
    """Every run gets a trace id. Spans are exported once an OTLP endpoint is set."""
    # The SDK looks only at the environment.
    for name, value in dotenv_values(".env", encoding="utf-8-sig").items():
        if name.startswith("OTEL_") and value:
            os.environ.setdefault(name, value)
    variable = next(filter(os.environ.get, _ENDPOINT_VARIABLES), None)
    is_off = (
        os.environ.get("OTEL_SDK_DISABLED", "").strip().lower() == "true"
        or os.environ.get("OTEL_TRACES_EXPORTER", "").strip().lower() == "none"
    )
    if variable and not is_off:
        from ordergate_runtime.observability.otlp import Collector

        _tracing.collector = Collector(process_name, variable)
    return _tracing


def is_exporting() -> bool:
    return _tracing.collector is not None


class Span:
    __slots__ = ("_failed", "_recorded", "_service", "_token", "run_id", "traceparent")
    traceparent: str
    run_id: str | None
    _service: str

    def __init__(
        self,
        name: str,
        parent: str | None,
        run_id: str | None,
        about: Mapping[str, Attribute],
        began: datetime | None = None,
    ) -> None:
        outer = _current.get()
        if parent and (valid := _TRACEPARENT.fullmatch(parent.strip())):
            parent = f"00{valid[1]}"
        else:
            parent = outer.traceparent if outer and not parent else None
        if not run_id and outer and parent == outer.traceparent:
            run_id = outer.run_id
        self.run_id, self._service, self._failed = run_id, "", False
        self._recorded: trace.Span | None = None
        if not (collector := _tracing.collector):
            self.traceparent = parent or _new_traceparent()
            return
        service = name.partition(".")[0]
        self._service = service if service in collector.tracers else outer._service if outer else ""
        started = collector.tracers[self._service].start_span(
            name,
            _context_of(parent),
            _KINDS.get(name.partition(" ")[0], SpanKind.INTERNAL),
            start_time=_nanoseconds(began),
        )
        ids = started.get_span_context()
        self.traceparent = f"00-{ids.trace_id:032x}-{ids.span_id:016x}-{ids.trace_flags:02x}"
        if started.is_recording():
            self._recorded = started
            self.note(run_id=run_id, **about)

    def __enter__(self) -> Self:
        self._token = _current.set(self)
        return self

    def __exit__(self, _: object, error: BaseException | None, __: TracebackType | None) -> None:
        _current.reset(self._token)
        if isinstance(error, Exception):
            # It is logged further out, where the run is no longer in hand.
            vars(error).setdefault("_span_ids", (self.run_id, self.traceparent))
            # Its text can quote a signal, so only its type is recorded.
            self.fail(type(error).__name__)
        self.end()

    def note(self, **about: Attribute) -> None:
        """Set attributes under `ordergate.`."""
        if self._recorded:
            self.set_attributes({f"ordergate.{key}": value for key, value in about.items()})

    def set_attribute(self, key: str, value: Attribute) -> None:
        if self._recorded and value is not None:
            self._recorded.set_attribute(key, value if key in _OWN_ATTRIBUTES else redact(value))

    def set_attributes(self, attributes: Mapping[str, Attribute]) -> None:
        for key, value in attributes.items():
            self.set_attribute(key, value)

    def fail(self, error_type: str) -> None:
        """The first cause stands."""
        if self._recorded and not self._failed:
            self._failed = True
            self._recorded.set_attribute("error.type", str(error_type))
            self._recorded.set_status(trace.StatusCode.ERROR)

    def end(self, at: datetime | None = None) -> None:
        if self._recorded:
            self._recorded.end(_nanoseconds(at))


def span(
    name: str, parent: str | None = None, run_id: str | None = None, **about: Attribute
) -> Span:
    """A step of a run, under the given `traceparent` or else under the current step.

    A name such as `hitl.decide` says whose step it is. A parent that cannot be read begins a trace.
    """
    return Span(name, parent, run_id, about)


def past_span(
    name: str,
    parent: str | None,
    began: datetime | None,
    ended: datetime | None = None,
    run_id: str | None = None,
    **about: Attribute,
) -> None:
    """A step that is over, such as a wait. A time that is left out is now."""
    if parent and _tracing.collector:
        Span(name, parent, run_id, about, began).end(ended)


def traceparent() -> str | None:
    """The current step, in the form that another service continues it from."""
    current = _current.get()
    return current.traceparent if current else None


def _new_traceparent() -> str:
    return f"00-{random.getrandbits(128) or 1:032x}-{random.getrandbits(64) or 1:016x}-01"


def _context_of(parent: str | None) -> Context:
    return TraceContextTextMapPropagator().extract({"traceparent": parent or ""})


def _nanoseconds(time: datetime | None) -> int | None:
    return round(time.timestamp() * 1e6) * 1000 if time else None


def start_logging(level: str, *, for_people: bool) -> None:
    processors: list[Processor] = [
        _add_ids,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="%H:%M:%S" if for_people else "iso"),
        structlog.processors.format_exc_info,
        _redact,
    ]
    if for_people:
        processors += [_shorten, structlog.dev.ConsoleRenderer(colors=sys.stderr.isatty())]
    else:
        processors.append(structlog.processors.JSONRenderer())
    # Our own lines skip the standard library's logging, which costs more than all the rest.
    logger = _StderrLogger()
    structlog.configure(
        processors=processors,
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: logger,
    )
    formatter = structlog.stdlib.ProcessorFormatter
    handler = logging.StreamHandler()
    handler.setFormatter(formatter(processors=[formatter.remove_processors_meta, *processors]))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    # The pool warns at every attempt to reconnect; our own retries report the outage.
    logging.getLogger("psycopg").setLevel(logging.ERROR)


class _StderrLogger:
    def __init__(self) -> None:
        self._stream = sys.stderr

    def write(self, line: str) -> None:
        # A closed terminal or a full disk must not fail a run.
        with suppress(OSError, ValueError):
            self._stream.write(f"{line}\n")
            self._stream.flush()

    debug = info = warning = error = critical = write


def _add_ids(_: WrappedLogger, __: str, event: EventDict) -> EventDict:
    """A line about another run than the current one gives that run's `traceparent` itself."""
    if current := _current.get():
        run_id, parent = current.run_id, current.traceparent
    else:
        run_id, parent = getattr(sys.exception(), "_span_ids", (None, ""))
    if run_id and event.setdefault("run_id", run_id) != run_id:
        parent = ""
    if parent := event.pop("traceparent", parent):
        event["trace_id"] = parent[3:35]
    return event


def _redact(_: WrappedLogger, __: str, event: EventDict) -> EventDict:
    for key in event.keys() - _OWN_KEYS:
        event[key] = redact(event[key])
    return event


def _shorten(_: WrappedLogger, __: str, event: EventDict) -> EventDict:
    event.pop("trace_id", None)
    for key, value in event.items():
        if isinstance(value, str) and key != "exception":
            event[key] = _CONTROL.sub(" ", value)
    return event
