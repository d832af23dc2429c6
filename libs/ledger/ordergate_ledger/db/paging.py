"""Lists, newest first, a page at a time."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from psycopg.rows import DictRow

from ordergate_ledger.db.database import Session


@dataclass(frozen=True)
class Page:
    limit: int
    before: int | None = None


def of_agents(agents: list[str] | None, table: str = "") -> str:
    """A condition on `runs`, or on a table with a `run_id`, that takes the value `agents`."""
    agent = "agent" if table == "runs" else "(SELECT agent FROM runs WHERE runs.id = run_id)"
    return "true" if agents is None else f"{agent} = ANY(%(agents)s)"


async def read_page(
    session: Session,
    table: str,
    page: Page,
    agents: list[str] | None = None,
    tests: Mapping[str, str] = {},
    /,
    **equal: Any,
) -> tuple[list[DictRow], str | None]:
    """Rows whose columns equal the values that are not None, and where the next page starts.

    `tests` has the SQL for those values that are not to equal a column.
    """
    conditions = [
        tests.get(name, f'"{name}" = %({name})s')
        for name, value in equal.items()
        if value is not None
    ]
    conditions.append(of_agents(agents, table))
    if page.before is not None:
        conditions.append("seq < %(before)s")
    rows = await session.rows(
        f"SELECT * FROM {table} WHERE {' AND '.join(conditions)} ORDER BY seq DESC LIMIT %(limit)s",
        agents=agents,
        before=page.before,
        limit=page.limit + 1,
        **equal,
    )
    return rows[: page.limit], str(rows[page.limit - 1]["seq"]) if len(rows) > page.limit else None
