"""Finds what is old enough to erase, by a cursor that follows the record in order.

Whatever holds a run back ends with an event of that run, which brings the cursor to it again.
"""

from collections import defaultdict
from datetime import datetime

from psycopg.rows import DictRow

from ordergate_domain.audit.chain import Record
from ordergate_ledger.audit import events, records
from ordergate_ledger.db.database import Session, Transaction
from ordergate_ledger.orders.orders import WORKING


async def take_cursor(tx: Transaction) -> int | None:
    """None while another replica has it."""
    sql = "SELECT pg_try_advisory_xact_lock(hashtextextended('ordergate.retention', 0))"
    if not await tx.value(sql):
        return None
    return int(await tx.value("SELECT coalesce(max(event_seq), 0) FROM retention"))


async def move_cursor(tx: Transaction, seq: int) -> None:
    await tx.execute(
        """INSERT INTO retention (event_seq) VALUES (%(seq)s)
           ON CONFLICT (only_row) DO UPDATE SET event_seq = excluded.event_seq""",
        seq=seq,
    )


async def due_events(session: Session, after: int, cutoff: datetime, limit: int) -> list[DictRow]:
    """The next sealed events, up to the first that is too young."""
    rows = await session.rows(
        f"""SELECT seq, run_id, kind, at <= %(cutoff)s AS is_due,
                   CASE WHEN kind = 'alert_fired' THEN detail ->> 'alert_id' END AS alert_id
            FROM events WHERE seq > %(after)s AND seq < (
                SELECT first_seq + length(digests) / 32 FROM seals ORDER BY first_seq DESC LIMIT 1)
            ORDER BY seq LIMIT {limit:d}""",
        after=after,
        cutoff=cutoff,
    )
    return rows[: next((n for n, row in enumerate(rows) if not row["is_due"]), None)]


async def free_runs(session: Session, run_ids: list[str], cutoff: datetime) -> list[str]:
    """Those that ended in time, and that nothing waits on. A stop may rest for months."""
    rows = await session.rows(
        f"""SELECT id FROM runs WHERE id = ANY(%(ids)s) AND ended_at <= %(cutoff)s
              AND NOT EXISTS (SELECT FROM orders WHERE run_id = runs.id AND parent_id IS NULL
                                                   AND orders.{WORKING})
              AND NOT EXISTS (SELECT FROM confirmations WHERE run_id = runs.id
                                                          AND confirmations.status = 'pending')""",
        ids=run_ids,
        cutoff=cutoff,
    )
    return [row["id"] for row in rows]


async def records_of(session: Session, run_ids: list[str]) -> dict[str, list[Record]]:
    """Each run's events as `audit verify` gets them, with the `digest` in their seals, if any."""
    rows = await session.rows(
        f"""SELECT seq, run_id, {events.AT_AS_TEXT}, kind, actor, salt::text, detail::text, (
                SELECT encode(substring(digests FROM
                    least(seq - first_seq, length(digests))::integer * 32 + 1 FOR 32), 'hex')
                FROM seals WHERE first_seq <= seq ORDER BY first_seq DESC LIMIT 1) AS digest
            FROM events WHERE run_id = ANY(%(ids)s) AND kind <> 'erased' ORDER BY seq""",
        ids=run_ids,
    )
    found = defaultdict(list)
    for event in await records.with_attachments(session, rows):
        found[event["run_id"]].append(event)
    return found
