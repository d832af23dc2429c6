"""Conversations. Each message is a run, and its reply is that run's output."""

from typing import Literal

from ordergate_contracts.messages.tools import TOOLS, Confirmation
from ordergate_contracts.messages.violations import blocking
from ordergate_contracts.models import Model
from ordergate_contracts.values import Time, plain
from ordergate_domain.audit.free_text import ERASED
from ordergate_ledger.chat import confirmation_status, confirmations
from ordergate_ledger.chat.confirmation_status import ConfirmationStatus
from ordergate_ledger.db.database import Session, Transaction
from ordergate_ledger.db.paging import Page, read_page
from ordergate_ledger.notifications import alerts
from ordergate_ledger.runs.runs import Run

Said = tuple[Literal["user", "assistant"], str]

REMEMBERED_TURNS = 20
REMEMBERED_CHARS = 24_000
_MESSAGE_CHARS = 4_000
_NOTE = "[Note from Ordergate, not from the user]"


class Conversation(Model):
    id: str
    user: str
    agent: str
    title: str
    started_at: Time
    spoken_at: Time


async def find(session: Session, conversation_id: str) -> Conversation | None:
    row = await session.row("SELECT * FROM conversations WHERE id = %(id)s", id=conversation_id)
    return Conversation.model_validate(row) if row else None


async def of_user(session: Session, user: str, page: Page) -> tuple[list[Conversation], str | None]:
    """The one last spoken in comes first."""
    rows, cursor = await read_page(session, "conversations", page, user=user)
    return [Conversation.model_validate(row) for row in rows], cursor


async def lock_for_message(
    tx: Transaction, conversation_id: str, user: str, agent: str, title: str
) -> None:
    """Start a conversation or bring it to the top, and keep others out until `tx` ends."""
    await tx.execute(
        """INSERT INTO conversations (id, "user", agent, title)
           VALUES (%(id)s, %(user)s, %(agent)s, %(title)s)
           ON CONFLICT (id) DO UPDATE SET seq = DEFAULT, spoken_at = DEFAULT""",
        id=conversation_id,
        user=user,
        agent=agent,
        title=title,
    )


async def messages(
    session: Session, conversation_id: str, limit: int, before: str | None = None
) -> list[Run]:
    """The last messages, or the last before that run, oldest first."""
    rows = await session.rows(
        """SELECT * FROM runs
           WHERE mandate ->> 'conversation' = %(id)s AND mandate ->> 'via' = 'chat'
             AND (%(before)s::text IS NULL OR seq < (SELECT seq FROM runs WHERE id = %(before)s))
           ORDER BY seq DESC LIMIT %(limit)s""",
        id=conversation_id,
        before=before,
        limit=limit,
    )
    return [Run.model_validate(row) for row in reversed(rows)]


async def cards_waiting(session: Session, user: str) -> dict[str | None, int]:
    """How many confirmations wait for a user in each conversation, and under None, in none."""
    rows = await session.rows(
        """SELECT conversation, count(*) FROM confirmations
           WHERE status = 'pending' AND expires_at > now() AND "user" = %(user)s GROUP BY 1""",
        user=user,
    )
    return {row["conversation"]: row["count"] for row in rows}


async def cards_outside(
    session: Session, user: str, page: Page
) -> tuple[list[Confirmation], str | None]:
    """What runs outside any conversation asked of a user, newest first."""
    table = "(SELECT * FROM confirmations WHERE conversation IS NULL) AS outside"
    rows, cursor = await read_page(session, table, page, user=user)
    return [Confirmation.model_validate(row) for row in rows], cursor


def reply_of(run: Run) -> str | None:
    """What the agent said, if the gate let it through."""
    if run.status != "completed":
        return None
    return ERASED if run.erased_at else (run.output or {}).get("reply")


async def history(session: Session, run: Run) -> list[Said]:
    """What a model is shown of the conversation before this message, oldest first."""
    if not run.mandate.conversation:
        return []
    earlier = await messages(session, run.mandate.conversation, REMEMBERED_TURNS, run.id)
    asked = await confirmations.of_runs(session, [turn.id for turn in earlier])
    outcomes = await confirmation_status.of(
        session, [card for cards in asked.values() for card in cards]
    )
    fired = await alerts.fired_in(session, run.mandate.conversation)
    said: list[Said] = []
    for turn in reversed(earlier):
        if turn.erased_at:
            return [("user", f"{_NOTE} The earlier messages have been erased."), *said]
        # One that ended before it was screened is as little to be trusted as a blocked one.
        if turn.signal_violations is None or blocking(turn.signal_violations):
            continue
        exchange: list[Said] = [
            ("user", _cut(turn.signal.input)),
            ("assistant", _cut(reply_of(turn) or "(No reply was given.)")),
        ]
        notes = [_note(card, outcomes[card.id]) for card in asked[turn.id]]
        notes += [
            f"{_NOTE} The alert for {each.gauge} {each.condition} {plain(each.threshold)} fired."
            for each in fired
            if each.run_id == turn.id
        ]
        if notes:
            exchange.append(("user", "\n".join(notes)))
        if sum(len(text) for _, text in exchange + said) > REMEMBERED_CHARS:
            break
        said = exchange + said
    return said


def _note(card: Confirmation, status: ConfirmationStatus) -> str:
    # A remote tool's summary repeats whatever the model passed to it.
    name = card.summary if card.tool in TOOLS else card.tool
    # So does an alert's message, which must not come back in Ordergate's voice.
    if message := card.arguments.get("message"):
        name = name.removesuffix(f": {message}")
    why = f" The cause: {status.code.meaning}" if status.code else ""
    return (
        f'{_NOTE} What became of the card "{name}": {" ".join(status.story)}{why} '
        "Do not propose it again, or make up a difference, unless the user asks."
    )


def _cut(text: str) -> str:
    return text if len(text) <= _MESSAGE_CHARS else f"{text[:_MESSAGE_CHARS]} [cut short]"
