"""Gives a process's monitor its health checks and its metrics."""

from collections.abc import Sequence
from functools import partial

from ordergate_ledger.db.database import Ledger
from ordergate_ledger.metrics import gauges
from ordergate_ledger.metrics.totals import Totals
from ordergate_runtime.lifecycle.process import Process
from ordergate_runtime.observability import bus_metrics
from ordergate_runtime.observability.metrics import Metric
from ordergate_runtime.observability.monitor import Monitor

# These report the metrics of the whole deployment. There are two, so either can be down.
_REPORTING_SERVICES = {"api", "control"}


def monitor_of(process: Process, services: Sequence[str], ledger: Ledger | None) -> Monitor:
    monitor = Monitor(process)
    if not ledger:
        return monitor

    async def check_postgres() -> None:
        async with ledger.session() as session:
            await session.now()

    monitor.checks["Postgres"] = check_postgres
    if _REPORTING_SERVICES.intersection(services):
        totals = Totals(process, ledger)

        async def read_ledger() -> list[Metric]:
            async with ledger.session() as session:
                return [*await gauges.read(session), *await totals.read(session)]

        monitor.report("Postgres", read_ledger)
        monitor.report("NATS", partial(bus_metrics.consumers, process.bus))
    return monitor
