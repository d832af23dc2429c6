"""Publishes what transactions have queued, including whatever a crash left behind."""

import asyncio

from ordergate_contracts.subjects import Subject
from ordergate_ledger.db.database import Ledger
from ordergate_runtime.bus.client import Bus
from ordergate_runtime.observability.telemetry import past_span

_BATCH = 100


async def relay_once(ledger: Ledger, bus: Bus) -> int:
    if not bus.client.is_connected:
        return 0
    async with ledger.transaction() as tx:
        # No SKIP LOCKED: replicas take turns, so a resume is never announced before its halt.
        # Signals go last, as their stream can be full, and a halt or a cancel must not wait.
        rows = await tx.rows(
            """SELECT * FROM outbox ORDER BY subject = 'signals.accepted', seq
               LIMIT %(n)s FOR UPDATE""",
            n=_BATCH,
        )
        if not rows:
            return 0
        results = await asyncio.gather(
            *(
                bus.publish(Subject(row["subject"]), row["body"], row["message_id"], row["headers"])
                for row in rows
            ),
            return_exceptions=True,
        )
        sent = [row["seq"] for row, error in zip(rows, results, strict=True) if not error]
        for row, error in zip(rows, results, strict=True):
            if not error:
                parent = row["headers"].get("traceparent")
                past_span("outbox.relay", parent, row["queued_at"], subject=row["subject"])
        await tx.execute("DELETE FROM outbox WHERE seq = ANY(%(sent)s)", sent=sent)
    if not sent and results[0]:
        raise results[0]
    return len(sent) if len(rows) == _BATCH else 0
