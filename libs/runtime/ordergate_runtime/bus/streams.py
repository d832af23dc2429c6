"""The streams, with their durable consumers and their bounds."""

import asyncio
from dataclasses import dataclass, replace

from nats.js import JetStreamContext

from ordergate_contracts.json_text import digest
from ordergate_contracts.subjects import Subject

_HOUR = 3600
_WEEK = 7 * 24 * _HOUR
_MIB = 1024 * 1024


@dataclass(frozen=True)
class Stream:
    name: str
    durables: tuple[str, ...] = ()
    # A queue drops a message once it is handled, and keeps it for ever until then.
    queue: bool = False
    # When it is full, it refuses new messages. Any other stream drops its oldest.
    refuses: bool = False
    max_age_seconds: int = 0
    max_messages: int | None = None  # None: ORDERGATE_MAX_BACKLOG
    # The server reserves this much disk, so streams of our own small messages are only counted.
    max_bytes: int = -1
    duplicate_window_seconds: int = 120
    internal: bool = False

    @property
    def is_backlog(self) -> bool:
        return self.max_messages is None


def _queue(
    name: str, durable: str, max_messages: int | None, max_bytes: int, *, internal: bool = True
) -> Stream:
    return Stream(
        name,
        (durable,),
        queue=True,
        refuses=True,
        max_messages=max_messages,
        max_bytes=max_bytes,
        internal=internal,
    )


def _requests(name: str, durable: str) -> Stream:
    """Requests are worthless once their sender has stopped waiting."""
    return replace(_queue(name, durable, 10_000, 16 * _MIB), max_age_seconds=10)


def _cancels(name: str, durable: str) -> Stream:
    """A cancel is never refused. The oldest of this many is for an order that ended long ago."""
    return Stream(name, (durable,), max_age_seconds=_WEEK, max_messages=5_000_000)


def _orders(name: str, durable: str) -> Stream:
    """Not a queue: a restarted server rebuilds its duplicate window from the messages it keeps.

    So it fills however well the OMS keeps up, and must not refuse. Its oldest has long expired.
    """
    return replace(_cancels(name, durable), duplicate_window_seconds=_HOUR)


STREAMS = {
    # A queue, so that a signal's unmasked text is gone as soon as it has been screened.
    Subject.SIGNALS_IN: _queue("SIGNALS", "guardrails", None, 64 * _MIB, internal=False),
    Subject.SIGNALS_ACCEPTED: _queue("ACCEPTED", "guardrails", None, 64 * _MIB),
    Subject.SIGNALS_SCREENED: _queue("SCREENED", "orchestrator", None, 64 * _MIB),
    Subject.PROPOSALS: _requests("PROPOSALS", "guardrails"),
    Subject.TOOL_RESULTS: _requests("TOOL_RESULTS", "guardrails"),
    Subject.APPROVALS_SUBMITTED: _requests("SUBMITTED", "hitl"),
    Subject.APPROVALS_REQUESTED: Stream(
        "REQUESTED",
        ("hitl", "sla"),
        max_age_seconds=24 * _HOUR,
        max_messages=100_000,
        internal=True,
    ),
    Subject.APPROVALS_DECIDED: _queue("DECIDED", "orchestrator", 1_000_000, -1),
    Subject.APPROVED_ACTIONS: _orders("ORDERS", "oms"),
    Subject.ORDERS_CANCEL: _cancels("CANCELS", "oms"),
    Subject.PAPER_ORDERS: _orders("PAPER_ORDERS", "gateway"),
    Subject.PAPER_CANCELS: _cancels("PAPER_CANCELS", "gateway"),
    Subject.ORDERS_REPORTED: _queue("REPORTS", "orchestrator", 250_000, 64 * _MIB, internal=False),
    Subject.ACCOUNT_ACTIVITY: _queue(
        "ACTIVITY", "orchestrator", 250_000, 32 * _MIB, internal=False
    ),
    Subject.ACCOUNT_SNAPSHOT: _queue(
        "SNAPSHOTS", "orchestrator", 10_000, 16 * _MIB, internal=False
    ),
    Subject.MARKET_QUOTES: Stream(
        "QUOTES", max_age_seconds=_WEEK, max_messages=50_000, max_bytes=32 * _MIB
    ),
    Subject.MARKET_NEWS: Stream(
        "NEWS", max_age_seconds=_WEEK, max_messages=10_000, max_bytes=32 * _MIB
    ),
    Subject.CONTROL_HALT: Stream("CONTROL", max_messages=1000),
    Subject.CONTROL_STATE: Stream("CONTROL_STATE", max_messages=1000),
    Subject.DEAD_LETTERS: _queue("DEAD_LETTERS", "control", 100_000, 64 * _MIB),
    Subject.LEDGER_MARK: Stream("LEDGER_MARK", max_messages=1, internal=True),
}
ORDER_PULLS = f"$JS.API.CONSUMER.MSG.NEXT.{STREAMS[Subject.APPROVED_ACTIONS].name}.oms"


async def orders_stream_id(js: JetStreamContext) -> str:
    """Changes when a stream of orders is lost and made again, and with it its duplicate window."""
    names = (STREAMS[subject].name for subject in (Subject.APPROVED_ACTIONS, Subject.PAPER_ORDERS))
    found = await asyncio.gather(*map(js.stream_info, names))
    return digest([about.config.description for about in found])[:16]
