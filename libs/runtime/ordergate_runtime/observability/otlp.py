"""Sends spans to a collector. Imported only when there is one."""

import logging
import os
import threading
from collections.abc import Sequence

import structlog
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import SERVICE_NAME, OTELResourceDetector, Resource
from opentelemetry.sdk.trace import ReadableSpan, TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExporter, SpanExportResult
from opentelemetry.trace import Tracer

from ordergate_contracts.errors import BadInput, quoted
from ordergate_contracts.services import SERVICES
from ordergate_runtime.privacy.redaction import hide

log = structlog.get_logger()

_PROTOCOL = "http/protobuf"
_LAST_EXPORT_SECONDS = 2


class Collector:
    """A tracer for each service, so that those in one process keep their own names."""

    def __init__(self, process_name: str, endpoint_variable: str) -> None:
        _check_variables(endpoint_variable)
        # The SDK logs a header that it cannot read.
        for variable in ("OTEL_EXPORTER_OTLP_HEADERS", "OTEL_EXPORTER_OTLP_TRACES_HEADERS"):
            headers = os.environ.get(variable, "").split(",")
            hide(header.partition("=")[2] or header for header in headers)
        given = OTELResourceDetector().detect().attributes.get(SERVICE_NAME)
        names = {"": process_name} | {service: f"ordergate-{service}" for service in SERVICES}
        self.tracers: dict[str, Tracer] = {}
        try:
            # Its queue is bounded, and it exports from a thread of its own.
            self._batches = BatchSpanProcessor(_Exporter())
            for service, name in names.items():
                resource = Resource.create({SERVICE_NAME: given or name})
                provider = TracerProvider(resource=resource, shutdown_on_exit=False)
                provider.add_span_processor(self._batches)
                self.tracers[service] = provider.get_tracer("ordergate")
        except (ValueError, OSError) as error:
            raise BadInput(f"an OTEL_* variable cannot be used: {error}") from None
        # It would warn of each span that a full queue drops.
        logging.getLogger("opentelemetry.sdk").setLevel(logging.ERROR)

    def close(self) -> None:
        """Send what is left. The SDK alone would wait half a minute for a silent collector."""
        closing = threading.Thread(target=self._batches.shutdown, name="last export", daemon=True)
        closing.start()
        closing.join(_LAST_EXPORT_SECONDS)


class _FirstLogMessage(logging.Handler):
    """The exporter logs each try, and gives its caller no cause."""

    first: str | None = None

    def emit(self, record: logging.LogRecord) -> None:
        self.first = self.first or record.getMessage()


class _Exporter(SpanExporter):
    """One line for an outage, however long it lasts."""

    def __init__(self) -> None:
        self._otlp = OTLPSpanExporter()
        self._failing = False
        self._logged = _FirstLogMessage()
        exporter_log = logging.getLogger("opentelemetry.exporter")
        exporter_log.handlers, exporter_log.propagate = [self._logged], False

    def export(self, spans: Sequence[ReadableSpan]) -> SpanExportResult:
        self._logged.first = None
        result = self._otlp.export(spans)
        failing = result is not SpanExportResult.SUCCESS
        if failing and not self._failing:
            log.warning("cannot export spans; dropping them", cause=self._logged.first)
        elif self._failing and not failing:
            log.info("exporting spans again")
        self._failing = failing
        return result

    def shutdown(self) -> None:
        self._otlp.shutdown()  # type: ignore[no-untyped-call]


def _check_variables(endpoint_variable: str) -> None:
    if not os.environ[endpoint_variable].startswith(("http://", "https://")):
        raise BadInput(f"{endpoint_variable}: must be an address such as http://localhost:4318")
    for variable in ("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "OTEL_EXPORTER_OTLP_PROTOCOL"):
        if protocol := os.environ.get(variable, "").strip():
            if protocol.lower() == _PROTOCOL:
                return
            raise BadInput(
                f"{variable}: spans are sent as {_PROTOCOL}, not {quoted(protocol)}. "
                "Unset it, and name the collector's HTTP port, usually 4318"
            )
