"""Periodic tasks go idle, and the work probe starts them again."""

import asyncio

import pytest

from ordergate.hosting.host import Host
from ordergate_contracts.services import SERVICES
from ordergate_runtime.config.settings import Settings
from ordergate_runtime.lifecycle import periodic_task
from tests.support.stack import in_seconds, until


@pytest.fixture(autouse=True)
def no_idle_rounds(monkeypatch):
    monkeypatch.setattr(periodic_task, "IDLE_SECONDS", 3600)


def are_idle(process):
    return all(task.is_idle for task in process.periodic_tasks if task.only_while)


async def test_work_that_nobody_announces_is_done_after_a_restart_of_postgres(fragile):
    settings = Settings(_env_file=None, **fragile._settings({"port": 0}))
    others = [name for name in SERVICES if name not in ("sla", "control")]
    host = Host(settings, ["sla", "control"])

    async with host.running(fragile.nats_url, fragile.postgres_url) as process:
        await until(lambda: are_idle(process))
        await asyncio.to_thread(fragile.servers.postgres.stop)
        await asyncio.to_thread(fragile.servers.postgres.start)
        await fragile.start(others)
        run = await fragile.hold(expires_at=in_seconds(3600))
        await fragile.sql("UPDATE approvals SET expires_at = now()")

        assert (await fragile.run(run))["reason"] == "hitl_sla_expired"
        await until(lambda: are_idle(process))
        (sealed,) = await fragile.sql("SELECT sum(length(digests)) / 32 AS count FROM seals")
        assert [sealed] == await fragile.sql("SELECT count(*) FROM events")
