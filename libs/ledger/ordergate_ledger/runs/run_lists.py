"""Runs as an operator searches them."""

from dataclasses import asdict, dataclass
from datetime import datetime

from ordergate_contracts.messages.signals import BUS_SENDER
from ordergate_contracts.states import RunStatus
from ordergate_ledger.db.database import Session
from ordergate_ledger.db.paging import Page, read_page
from ordergate_ledger.runs.runs import Run

# An index serves each of these, and each column that must equal its value.
_CONDITIONS = {
    "ids": "id = ANY(%(ids)s)",
    "symbol": "symbols @> ARRAY[%(symbol)s::text]",
    "since": "received_at >= %(since)s",
    "until": "received_at < %(until)s",
}


@dataclass(frozen=True)
class Search:
    """A run must meet all that is given."""

    status: RunStatus | None = None
    agent: str | None = None
    signal_id: str | None = None
    dry_run: bool | None = None
    symbol: str | None = None
    sender: str | None = None
    account: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    ids: list[str] | None = None


async def page_of(
    session: Session, page: Page, agents: list[str] | None, search: Search
) -> tuple[list[Run], str | None]:
    """Dry runs are left out, unless they are asked for or named."""
    wanted = asdict(search)
    if not (search.ids or search.signal_id):
        wanted["dry_run"] = bool(search.dry_run)
    if search.sender:
        wanted["sender"] = await _as_spelled(session, search.sender)
    rows, cursor = await read_page(session, "runs", page, agents, _CONDITIONS, **wanted)
    return [Run.model_validate(row) for row in rows], cursor


async def _as_spelled(session: Session, sender: str) -> str:
    """A sender's name in its own capitals, which its index needs. An exact match comes first."""
    row = await session.row(
        """SELECT name FROM (SELECT name FROM users UNION SELECT %(bus)s::text) AS senders
           WHERE lower(name) = lower(%(typed)s) ORDER BY name = %(typed)s DESC, name LIMIT 1""",
        bus=BUS_SENDER,
        typed=sender,
    )
    return str(row["name"]) if row else sender
