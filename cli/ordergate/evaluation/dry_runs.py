"""Takes examples through the real services, on servers of their own."""

import asyncio
import secrets
import signal
import tempfile
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path

from ordergate.calls.api import Api
from ordergate.hosting.host import Host, run_with_stop, unless_stopped
from ordergate.stack.binaries import ensure_servers
from ordergate.stack.servers import Servers, local_servers, remove_home
from ordergate.views.terminal import err, text
from ordergate_api.views.run_views import RunRecord
from ordergate_contracts.users import NewUser
from ordergate_ledger.db.database import Ledger
from ordergate_ledger.db.scratch import scratch_database
from ordergate_ledger.identity import users
from ordergate_runtime.config.examples import Example
from ordergate_runtime.config.settings import Settings
from ordergate_runtime.lifecycle.clock import MarketClock
from ordergate_runtime.observability.telemetry import start_logging, start_tracing

# Nothing that could notify a person or fill an order.
_SERVICES = ("api", "guardrails", "orchestrator")


@dataclass(frozen=True)
class Job:
    """One example, to run under one config folder."""

    label: str
    config: Path
    agent: str
    example: Example


class _StoppedClock(MarketClock):
    """So that a slow model and a quick one see the same prices."""

    def __init__(self, time: datetime) -> None:
        self._time = time

    def now(self) -> datetime:
        return self._time


@contextmanager
def throwaway_home() -> Iterator[Path]:
    # SIGTERM must unwind as Ctrl-C does, or the servers would stay.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    home = Path(tempfile.mkdtemp(prefix="ordergate-eval-"))
    try:
        yield home
    finally:
        remove_home(home)


def dry_run(settings: Settings, jobs: Sequence[Job], install: bool) -> list[RunRecord]:
    ensure_servers(install)
    start_logging("error", for_people=True)
    tracing = start_tracing("ordergate")
    with (
        err.status("Starting NATS and Postgres") as progress,
        local_servers(settings.home, 0) as servers,
    ):
        work = partial(_one_by_one, settings, jobs, servers, lambda it: progress.update(text(it)))
        runs = run_with_stop(lambda stop: unless_stopped(stop, work()))
    tracing.shutdown()
    if runs is None:
        raise KeyboardInterrupt
    return runs


async def _one_by_one(
    settings: Settings, jobs: Sequence[Job], servers: Servers, show: Callable[[str], None]
) -> list[RunRecord]:
    runs = []
    for place, job in enumerate(jobs, 1):
        show(job.label)
        async with _stack(settings, job, servers) as api:
            fields = job.example.signal | {"id": f"eval-{place}", "dry_run": True}
            run = await asyncio.to_thread(api.post, f"/agents/{job.agent}/invoke", fields, wait=0)
            # The agent's time budget ends the run, or else the sweep does.
            read = partial(api.get, f"/runs/{run['id']}", wait=2)
            while (run := await asyncio.to_thread(read))["status"] == "running":
                continue
        runs.append(RunRecord.read(run))
    return runs


@asynccontextmanager
async def _stack(settings: Settings, job: Job, servers: Servers) -> AsyncIterator[Api]:
    """New services on an empty ledger: no cache, rate limit or mark outlives its example."""
    time = job.example.market_time
    private = {"host": "127.0.0.1", "port": 0, "admin_token": None, "notify_urls": None}
    settings = settings.model_copy(update=private | {"config": job.config, "as_of": time})
    host = Host(settings, _SERVICES, _StoppedClock(time))
    token = f"og_{secrets.token_urlsafe(32)}"
    async with (
        scratch_database(servers.postgres_url) as url,
        host.running(servers.services_nats_url, url),
    ):
        async with Ledger(url) as ledger, ledger.transaction() as tx:
            await users.ensure(tx, NewUser.read({"name": "eval", "role": "trader"}), token)
        yield Api(str(host.api_url), token)
