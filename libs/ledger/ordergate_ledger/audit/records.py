"""Pages of seals and events as they are stored, for someone else to check."""

import asyncio
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from psycopg.rows import DictRow

from ordergate_domain.audit.chain import STEP_KINDS, Record, is_erased, withheld_form
from ordergate_ledger.audit import events, seals
from ordergate_ledger.db.database import Session
from ordergate_ledger.runs.runs import PRIVATE_TO_OTHERS

_SCAN_ROWS = 100_000  # no index has the time, so one page looks no further than this


class Position(NamedTuple):
    """The ends are fixed by the first page, so the pages agree while sealing goes on."""

    after: int
    last_seal: int  # where the last seal begins
    last_seq: int


@dataclass(frozen=True)
class Selection:
    since: datetime | None = None
    until: datetime | None = None
    run_id: str | None = None
    # With a run: also the events of no run, such as halts, that name one of these orders.
    order_ids: list[str] = field(default_factory=list)

    def where(self) -> str:
        of_run = "run_id = %(run_id)s"
        if self.order_ids:
            of_run = f"""({of_run} OR run_id IS NULL AND EXISTS (
                SELECT FROM unnest(%(order_ids)s::text[]) AS id
                WHERE strpos(detail::text, id) > 0))"""
        parts = (
            self.since and "at >= %(since)s",
            self.until and "at < %(until)s",
            self.run_id and of_run,
        )
        return " AND ".join(part for part in parts if part)


async def start(session: Session) -> Position:
    last_seal = await session.value("SELECT max(first_seq) FROM seals")
    last_seal = events.BEFORE_ALL if last_seal is None else last_seal
    return Position(events.BEFORE_ALL, last_seal, max(last_seal, await events.latest(session)))


async def page(
    session: Session, position: Position, selection: Selection, limit: int
) -> tuple[list[Record], Position | None]:
    """In order, each seal before its events. The session must be a snapshot."""
    where, end = selection.where(), position.last_seq
    if where and not selection.run_id:
        sql = (
            f"SELECT seq FROM events WHERE seq > %(after)s ORDER BY seq OFFSET {_SCAN_ROWS} LIMIT 1"
        )
        end = min(end, await session.value(sql, after=position.after) or end)
    rows = await events.stored(
        session, position.after, end, limit, where or "true", **vars(selection)
    )
    end = rows[-1]["seq"] if rows else end
    if where:
        found = await seals.covering(session, [row["seq"] for row in rows])
    elif len(found := await seals.between(session, position.after, end, limit)) >= limit:
        end = found[-1]["first_seq"]
        rows = [row for row in rows if row["seq"] <= end]
    kept = [seal for seal in found if seal["first_seq"] <= position.last_seal]
    records = [{"type": "seal"} | seal for seal in kept] + await with_attachments(session, rows)
    records.sort(key=lambda each: each["seq" if "seq" in each else "first_seq"])
    return records, position._replace(after=end) if end < position.last_seq else None


async def without_private_words(session: Session, found: list[Record], reader: str) -> list[Record]:
    rows = await session.rows(
        f"SELECT id FROM runs WHERE id = ANY(%(ids)s) AND {PRIVATE_TO_OTHERS}",
        ids=list({each.get("run_id") for each in found}),
        reader=reader,
    )
    private = {row["id"] for row in rows}
    return await asyncio.to_thread(
        lambda: [withheld_form(each) if each.get("run_id") in private else each for each in found]
    )


async def with_attachments(session: Session, rows: list[Record]) -> list[Record]:
    """Stored events, each with the step that it recorded or the erasure that accounts for it."""
    related = await session.rows(
        """SELECT run_id, seq, kind, detail::text FROM events
           WHERE run_id = ANY(%(ids)s) AND kind = ANY(%(kinds)s) ORDER BY seq""",
        ids=list({row["run_id"] for row in rows}),
        kinds=[*STEP_KINDS, "erased"],
    )
    steps = await session.rows(
        "SELECT run_id, step::text FROM steps WHERE run_id = ANY(%(ids)s) ORDER BY place",
        ids=list({row["run_id"] for row in rows if row["kind"] in ("received", *STEP_KINDS)}),
    )
    return await asyncio.to_thread(_attached, rows, related, steps)


def _attached(rows: list[Record], related: list[DictRow], steps: list[DictRow]) -> list[Record]:
    """A run's calls and its steps pair off in order. Steps left over go with its first event."""
    left = defaultdict(list)
    for row in steps:
        if not _is_briefing(step := events.parsed(row["step"])):
            left[row["run_id"]].append(step)
    attached: dict[int, Record] = {}
    for row in related:
        match row["kind"], (detail := events.parsed(row["detail"])):
            case "erased", {"events": list(seqs)}:
                attached |= {seq: {"erasure": detail} for seq in seqs if isinstance(seq, int)}
            case kind, _ if kind in STEP_KINDS and left[row["run_id"]]:
                if not is_erased({"detail": detail}):
                    attached[row["seq"]] = {"step": left[row["run_id"]].pop(0)}
    records = []
    for row in rows:
        event = {"type": "event"} | row | {"detail": events.parsed(row["detail"])}
        event |= attached.get(row["seq"], {})
        if row["kind"] == "received" and left[row["run_id"]]:
            event["stray_steps"] = left[row["run_id"]]
        records.append(event)
    return records


def _is_briefing(step: Any) -> bool:
    """What Ordergate itself told the model is a step with no event."""
    match step:
        case {"kind": "tool", "call": {"id": ""}}:
            return True
    return False
