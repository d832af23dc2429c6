"""Who is planning a run, and what came of it."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

from ordergate_contracts.messages.usage import Usage
from ordergate_contracts.messages.violations import Masked, Violation
from ordergate_domain.events.runs import RunPlanned
from ordergate_ledger.db.database import Session, Transaction
from ordergate_ledger.runs import runs
from ordergate_ledger.runs.runs import Run

LEASE_SECONDS = 10


async def waiting(session: Session, slots: Mapping[str, int], but: list[str]) -> list[Run]:
    """For each agent, up to that many of its oldest runs that nobody is planning."""
    rows = await session.rows(
        """SELECT due.* FROM unnest(%(agents)s::text[], %(slots)s::int[]) AS free (name, n),
           LATERAL (
               SELECT * FROM runs
               WHERE agent = name AND status = 'running' AND output IS NULL
                 AND signal_violations IS NOT NULL AND id <> ALL(%(but)s)
                 AND NOT EXISTS (SELECT FROM plan_leases WHERE run_id = id AND held_until > now())
               ORDER BY seq LIMIT n) AS due""",
        agents=list(slots),
        slots=list(slots.values()),
        but=but,
    )
    return [Run.model_validate(row) for row in rows]


async def take_lease(tx: Transaction, run: Run, holder: str) -> bool:
    return bool(
        await tx.execute(
            """INSERT INTO plan_leases
               VALUES (%(id)s, %(holder)s, clock_timestamp() + make_interval(secs => %(lease)s))
               ON CONFLICT (run_id) DO UPDATE
               SET holder = excluded.holder, held_until = excluded.held_until
               WHERE plan_leases.held_until < clock_timestamp()""",
            id=run.id,
            holder=holder,
            lease=LEASE_SECONDS,
        )
    )


async def renew_leases(session: Session, run_ids: list[str], holder: str) -> set[str]:
    """Those of the runs whose plans are still wanted from this holder."""
    rows = await session.rows(
        """UPDATE plan_leases SET held_until = now() + make_interval(secs => %(lease)s) FROM runs
           WHERE run_id = ANY(%(ids)s) AND holder = %(holder)s
             AND runs.id = run_id AND status = 'running'
           RETURNING run_id""",
        ids=run_ids,
        holder=holder,
        lease=LEASE_SECONDS,
    )
    return {row["run_id"] for row in rows}


async def drop_lease(tx: Transaction, run: Run, holder: str) -> None:
    await tx.execute(
        "DELETE FROM plan_leases WHERE run_id = %(id)s AND holder = %(by)s", id=run.id, by=holder
    )


async def holds_lease(tx: Transaction, run: Run, holder: str) -> bool:
    sql = "SELECT holder FROM plan_leases WHERE run_id = %(id)s"
    return bool(await tx.value(sql, id=run.id) == holder)


async def note_progress(tx: Transaction, run: Run, max_wait_seconds: float) -> None:
    """Time spent planning is not time spent waiting to be planned."""
    runs.update(tx, run, stale_at=await tx.now() + timedelta(seconds=max_wait_seconds))


def store(
    tx: Transaction,
    run: Run,
    output: dict[str, Any],
    masked: list[Masked],
    usage: Usage,
    violations: list[Violation],
    stale_at: datetime,
) -> Run:
    """`violations` were found in tool results, and count as the signal's do."""
    found: dict[str, Any] = {}
    if violations:
        found = {"signal_violations": (run.signal_violations or []) + violations}
    tx.record(
        run.id, RunPlanned(agent_version=run.agent_version, usage=usage, output=output, **found)
    )
    return runs.update(
        tx, run, output=output, output_masked=masked, usage=usage, stale_at=stale_at, **found
    )
