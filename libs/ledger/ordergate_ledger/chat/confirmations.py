"""Changes that tools were asked for, and that wait for their users.

Confirming, declining and expiry all lock the row first, so exactly one of them wins.
"""

from collections import defaultdict
from typing import Any

from psycopg.rows import DictRow
from psycopg.types.json import Json

from ordergate_contracts.messages.signals import derived_id
from ordergate_contracts.messages.tools import Confirmation, ConfirmationStatus
from ordergate_contracts.users import SYSTEM
from ordergate_domain.events.confirmations import CLOSED_AS, ConfirmationAnswered, ConfirmationAsked
from ordergate_domain.wording.run_words import REASONS
from ordergate_ledger.db.database import Session, Transaction
from ordergate_ledger.db.paging import Page, read_page
from ordergate_ledger.runs.runs import Run

# Those that can no longer be confirmed: their time has passed, or their run ended badly.
_LAPSED = """SELECT confirmations.*, runs.reason AS run_reason
    FROM confirmations JOIN runs ON runs.id = run_id
    WHERE confirmations.status = 'pending'
      AND (confirmations.expires_at <= clock_timestamp() OR runs.reason IS NOT NULL)"""


async def ask(
    tx: Transaction,
    run: Run,
    user: str,
    tool: str,
    summary: str,
    arguments: dict[str, Any],
    seconds: float,
) -> Confirmation:
    """A run that asks again for the same change, as after a crash, gets the first one."""
    await tx.execute("SELECT pg_advisory_xact_lock(hashtextextended(%(id)s, 1))", id=run.id)
    earlier = (await of_runs(tx, [run.id]))[run.id]
    for each in earlier:
        if (each.tool, each.asked_arguments) == (tool, arguments):
            return each
    # Not from its arguments, which the id would outlive and give away.
    confirmation_id = "cnf_" + derived_id(run.id, str(len(earlier))).lower()
    row = await tx.row(
        """INSERT INTO confirmations
               (id, run_id, "user", conversation, tool, summary, arguments, asked_arguments,
                expires_at)
           VALUES (%(id)s, %(run)s, %(user)s, %(conversation)s, %(tool)s, %(summary)s,
                   %(arguments)s, %(arguments)s,
                   clock_timestamp() + make_interval(secs => %(seconds)s))
           RETURNING *""",
        id=confirmation_id,
        run=run.id,
        user=user,
        conversation=run.mandate.conversation,
        tool=tool,
        summary=summary,
        arguments=Json(arguments),
        seconds=seconds,
    )
    tx.record(run.id, ConfirmationAsked(id=confirmation_id, tool=tool, summary=summary))
    return Confirmation.model_validate(row)


async def of_runs(session: Session, run_ids: list[str]) -> dict[str, list[Confirmation]]:
    rows = await session.rows(
        "SELECT * FROM confirmations WHERE run_id = ANY(%(ids)s) ORDER BY seq", ids=run_ids
    )
    asked = defaultdict(list)
    for row in rows:
        asked[row["run_id"]].append(Confirmation.model_validate(row))
    return asked


async def find(session: Session, confirmation_id: str) -> Confirmation | None:
    row = await session.row("SELECT * FROM confirmations WHERE id = %(id)s", id=confirmation_id)
    return Confirmation.model_validate(row) if row else None


async def listed(
    session: Session, page: Page, user: str | None, status: ConfirmationStatus | None
) -> tuple[list[Confirmation], str | None]:
    rows, cursor = await read_page(session, "confirmations", page, user=user, status=status)
    return [Confirmation.model_validate(row) for row in rows], cursor


async def lock(tx: Transaction, confirmation_id: str) -> Confirmation:
    """It as it stands. One that has lapsed expires here, whether or not sla is running."""
    row = await tx.row(
        "SELECT * FROM confirmations WHERE id = %(id)s FOR NO KEY UPDATE", id=confirmation_id
    )
    if lapsed := await tx.row(f"{_LAPSED} AND confirmations.id = %(id)s", id=confirmation_id):
        return await _expire(tx, lapsed)
    return Confirmation.model_validate(row)


async def expire_lapsed(tx: Transaction, limit: int) -> int:
    rows = await tx.rows(
        f"{_LAPSED} LIMIT %(limit)s FOR NO KEY UPDATE OF confirmations SKIP LOCKED", limit=limit
    )
    for row in rows:
        await _expire(tx, row)
    return len(rows)


async def _expire(tx: Transaction, row: DictRow) -> Confirmation:
    reason = row["run_reason"]
    why = "it was not confirmed in time"
    if reason:
        why = f"the run that asked did not complete ({REASONS[reason].lower()})"
    return await close(tx, Confirmation.model_validate(row), "expired", SYSTEM, {"detail": why})


async def close(
    tx: Transaction,
    locked: Confirmation,
    status: ConfirmationStatus,
    actor: str,
    result: dict[str, Any] | None = None,
) -> Confirmation:
    """Store its outcome, with the summary and arguments that `locked` has after any edit."""
    row = await tx.row(
        """UPDATE confirmations
           SET status = %(status)s, summary = %(summary)s, arguments = %(arguments)s,
               result = %(result)s, settled_at = clock_timestamp()
           WHERE id = %(id)s AND status = 'pending' RETURNING *""",
        id=locked.id,
        status=status,
        summary=locked.summary,
        arguments=Json(locked.arguments),
        result=None if result is None else Json(result),
    )
    if not row:
        raise RuntimeError(f"{locked.id} has already been closed")
    edited = locked.arguments != locked.asked_arguments
    closed = CLOSED_AS[status].model_validate(dict(locked) | {"edited": edited, "result": result})
    tx.record(locked.run_id, closed, actor)
    return Confirmation.model_validate(row)


async def store_result(
    tx: Transaction, confirmed: Confirmation, result: dict[str, Any]
) -> Confirmation:
    """What a remote tool answered, which is known only after its confirmation has committed."""
    await tx.execute(
        "UPDATE confirmations SET result = %(result)s WHERE id = %(id)s",
        id=confirmed.id,
        result=Json(result),
    )
    tx.record(confirmed.run_id, ConfirmationAnswered(id=confirmed.id, result=result))
    return confirmed.model_copy(update={"result": result})
