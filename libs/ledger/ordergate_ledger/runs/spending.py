"""What model calls have used of their budgets. Each is reserved before it is made."""

from decimal import Decimal
from typing import NamedTuple

from psycopg.types.json import Json

from ordergate_contracts.messages.usage import Usage
from ordergate_ledger.db.database import Session, Transaction
from ordergate_ledger.runs.runs import Run


class Spent(NamedTuple):
    cost_usd: Decimal
    tokens: int


async def of_run(session: Session, run: Run) -> Spent:
    rows = await session.rows("SELECT * FROM model_calls WHERE run_id = %(id)s", id=run.id)
    cost_usd = sum((row["cost_usd"] for row in rows), Decimal(0))
    return Spent(cost_usd, sum(row["tokens"] for row in rows))


async def lock_day(tx: Transaction, agent: str) -> Decimal:
    """What an agent has spent this UTC day. Nobody else reserves for it until `tx` ends."""
    await tx.execute("SELECT pg_advisory_xact_lock(hashtextextended(%(agent)s, 2))", agent=agent)
    cost_usd = await tx.value(
        "SELECT sum(cost_usd) FROM model_calls WHERE agent = %(agent)s AND day = current_date",
        agent=agent,
    )
    return Decimal(cost_usd or 0)


async def count(tx: Transaction, run: Run, place: int, call: Usage, spent: Spent) -> None:
    """Reserve for a call, or put its bill in place of what was reserved."""
    await tx.execute(
        """INSERT INTO model_calls (run_id, place, agent, usage, cost_usd, tokens)
           VALUES (%(run)s, %(place)s, %(agent)s, %(usage)s, %(cost_usd)s, %(tokens)s)
           ON CONFLICT (run_id, place) DO UPDATE
           SET cost_usd = excluded.cost_usd, tokens = excluded.tokens""",
        run=run.id,
        place=place,
        agent=run.agent,
        usage=Json(call),
        **spent._asdict(),
    )


async def call_at(session: Session, run: Run, place: int) -> Usage | None:
    usage = await session.value(
        "SELECT usage FROM model_calls WHERE run_id = %(id)s AND place = %(place)s",
        id=run.id,
        place=place,
    )
    return Usage.model_validate(usage) if usage else None
