"""A run's trajectory."""

import secrets
from collections import defaultdict

from psycopg.types.json import Json
from pydantic import TypeAdapter

from ordergate_contracts.json_text import digest
from ordergate_contracts.messages.trajectory import ModelStep, Step
from ordergate_domain.events.runs import ModelCalled, ToolCalled
from ordergate_ledger.db.database import Session, Transaction

_STEP: TypeAdapter[Step] = TypeAdapter(Step)


async def add(tx: Transaction, run_id: str, place: int, step: Step) -> None:
    # Its hash outlives it, and without the salt would confirm a guess at it.
    content = step.model_dump(mode="json", exclude_defaults=True) | {"salt": secrets.token_hex(16)}
    await tx.execute(
        "INSERT INTO steps VALUES (%(id)s, %(place)s, %(step)s)",
        id=run_id,
        place=place,
        step=Json(content | {"kind": step.kind}),
    )
    content_hash = digest(content)
    if isinstance(step, ModelStep):
        tx.record(run_id, ModelCalled(usage=step.usage, failure=step.failure, hash=content_hash))
    elif step.call.id:
        tool, success, error = step.call.name, step.result.success, step.result.error
        tx.record(run_id, ToolCalled(tool=tool, success=success, error=error, hash=content_hash))


async def count(session: Session, run_id: str) -> int:
    return int(await session.value("SELECT count(*) FROM steps WHERE run_id = %(id)s", id=run_id))


async def of_runs(session: Session, run_ids: list[str]) -> dict[str, list[Step]]:
    rows = await session.rows(
        "SELECT * FROM steps WHERE run_id = ANY(%(ids)s) ORDER BY place", ids=run_ids
    )
    steps = defaultdict(list)
    for row in rows:
        steps[row["run_id"]].append(_STEP.validate_python(row["step"]))
    return steps


async def tools_used(session: Session, run_id: str) -> list[str]:
    rows = await session.rows(
        """SELECT DISTINCT step -> 'call' ->> 'name' AS name FROM steps
           WHERE run_id = %(id)s AND step -> 'result' ->> 'success' = 'true'""",
        id=run_id,
    )
    return [row["name"] for row in rows]
