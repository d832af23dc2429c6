"""The counters and histograms of the whole system. Events are counted only when it is scraped."""

import time
from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import product
from typing import get_args

from ordergate_contracts.codes import Code, Reason
from ordergate_contracts.messages.violations import Severity
from ordergate_contracts.states import ending
from ordergate_ledger.audit import seals
from ordergate_ledger.db.database import Ledger, Session
from ordergate_ledger.metrics import counters
from ordergate_ledger.metrics.counters import Counts
from ordergate_runtime.lifecycle.process import Process
from ordergate_runtime.observability.metrics import Metric, gauge

_COUNTING_SECONDS = 1
# Old events would look like a burst of new ones, so totals this far behind are not shown.
_MAX_LAG_SECONDS = 300
_ENDS = [("completed", "none"), *((ending(reason), reason.value) for reason in Reason)]
_OUTCOMES = ("approved", "edited", "rejected", "expired", "halted", "cancelled")
_STAGES = ("intake", "plan", "check", "recheck", "publish", "signal_to_order")


class Totals:
    def __init__(self, process: Process, ledger: Ledger) -> None:
        self._config = process.config
        self._ledger = ledger
        self._behind = False
        self._catching_up = process.every(3600, "tallies", self._catch_up)

    async def read(self, session: Session) -> list[Metric]:
        if not self._behind and await _count(session):
            self._behind = True
            self._catching_up.wake()
        lag = await session.value(
            f"""SELECT extract(epoch FROM clock_timestamp() - at) FROM events
                WHERE seq > {counters.CURSOR} ORDER BY seq LIMIT 1"""
        )
        meaning = "Age of the oldest event that the totals lack."
        metrics = [gauge("ordergate_totals_lag_seconds", meaning, lag or 0)]
        if not lag or lag < _MAX_LAG_SECONDS:
            metrics += _metrics(await counters.read(session), list(self._config.current.agents))
        return metrics

    async def _catch_up(self) -> int:
        if self._behind:
            async with self._ledger.session() as session:
                self._behind = await _count(session)
        return self._behind


async def _count(session: Session) -> bool:
    """Whether its time ran out first."""
    if (committed := await seals.committed_seq(session)) is None:
        return False
    deadline = time.monotonic() + _COUNTING_SECONDS
    while await counters.advance(session, committed):
        if time.monotonic() > deadline:
            return True
    return False


def _metrics(counted: Counts, agents: Sequence[str]) -> list[Metric]:
    def counter(name: str, meaning: str, labels: str, keys: Iterable[tuple[str, ...]]) -> Metric:
        # Every series starts at zero: Prometheus sees no increase in one's first sample.
        values = dict.fromkeys(keys, Decimal(0)) | counted[name]
        return Metric(f"ordergate_{name}_total", meaning, tuple(labels.split()), values, "counter")

    def histogram(name: str, meaning: str, label: str, keys: Sequence[str]) -> Metric:
        values: dict[tuple[str, ...], Decimal] = {}
        for key in keys:
            own = {last: n for (first, last), n in counted[name].items() if first == key}
            values[key, "sum"] = own.pop("sum", Decimal(0))
            for bound in (*counters.BOUNDS[name], "+Inf"):
                within = (n for last, n in own.items() if float(last) <= float(bound))
                spelled = bound if isinstance(bound, str) else str(float(bound))
                values[key, spelled] = sum(within, Decimal(0))
        return Metric(f"ordergate_{name}_seconds", meaning, (label,), values, "histogram")

    return [
        counter(
            "runs",
            "Runs that have ended.",
            "agent status reason",
            ((agent, *end) for agent in agents for end in _ENDS),
        ),
        counter(
            "violations",
            "Violations that runs ended with, and those that stopped a scheduled order.",
            "code severity",
            product((code.value for code in Code), get_args(Severity)),
        ),
        counter(
            "approvals",
            "Requests for approval that have been settled.",
            "agent outcome",
            product(agents, _OUTCOMES),
        ),
        counter("orders_released", "Orders released toward an OMS.", "agent", product(agents)),
        counter("model_cost_usd", "What model calls cost.", "agent", product(agents)),
        counter(
            "model_calls_unpriced", "Model calls whose cost is not known.", "agent", product(agents)
        ),
        histogram("stage", "Time in each stage of a run.", "stage", _STAGES),
        histogram("approval_wait", "Time from a request to its outcome.", "outcome", _OUTCOMES),
    ]
