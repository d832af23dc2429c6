"""Conversations as their users see them."""

import re

from ordergate_contracts.codes import Code, Reason
from ordergate_contracts.messages.tools import Confirmation
from ordergate_contracts.messages.trajectory import ModelStep, Step
from ordergate_contracts.messages.usage import Usage
from ordergate_contracts.messages.violations import blocking
from ordergate_contracts.models import Model
from ordergate_contracts.states import RunStatus
from ordergate_contracts.values import Time
from ordergate_domain.wording.run_words import REASONS
from ordergate_ledger.chat import confirmation_status, confirmations, conversations
from ordergate_ledger.chat.confirmation_status import ConfirmationStatus
from ordergate_ledger.chat.conversations import Conversation
from ordergate_ledger.db.database import Session
from ordergate_ledger.runs import steps
from ordergate_ledger.runs.runs import Run


class Card(Confirmation):
    fate: ConfirmationStatus


class Turn(Model):
    """A message and all that came of it."""

    id: str  # of its run
    conversation: str
    message_id: str
    message: str
    sent_at: Time
    status: RunStatus
    reason: Reason | None
    detail: str | None  # why there is no reply
    explanation: str | None  # the same in a sentence for its user
    steps: list[Step]
    reply: str | None
    cards: list[Card]
    usage: Usage | None
    erased_at: Time | None


class FiredAlert(Model):
    id: str
    fired_at: Time
    news: str


class Transcript(Conversation):
    turns: list[Turn]  # oldest first
    alerts: list[FiredAlert]
    earlier: str | None  # the `before` that gives the turns before these


async def card_views(session: Session, asked: list[Confirmation]) -> list[Card]:
    outcomes = await confirmation_status.of(session, asked)
    return [Card(**dict(each), fate=outcomes[each.id]) for each in asked]


async def turn_views(session: Session, runs: list[Run]) -> list[Turn]:
    ids = [run.id for run in runs]
    taken = await steps.of_runs(session, ids)
    asked = await confirmations.of_runs(session, ids)
    cards = await card_views(session, [each for run_id in ids for each in asked[run_id]])
    return [
        Turn(
            id=run.id,
            conversation=run.mandate.conversation or "",
            message_id=run.signal_id,
            message=run.signal.input,
            sent_at=run.received_at,
            status=run.status,
            reason=run.reason,
            detail=run.detail if run.reason else None,
            explanation=_explanation(run),
            steps=[_shown(step, run) for step in taken[run.id]],
            reply=conversations.reply_of(run),
            cards=[card for card in cards if card.run_id == run.id],
            usage=run.usage,
            erased_at=run.erased_at,
        )
        for run in runs
    ]


def _shown(step: Step, run: Run) -> Step:
    if not isinstance(step, ModelStep):
        return step
    # A call that was cut off has no `stop`, and holds only the draft that its user has seen.
    is_withheld = run.status == "blocked" or (step.failure and step.stop)
    withheld = {"text": "", "reasoning": ""} if is_withheld else {}
    return step.model_copy(update={"replay": [], "output": None, **withheld})


def _explanation(run: Run) -> str | None:
    if run.reason == Reason.CANCELLED_BY_SENDER:
        return "Stopped."
    found = blocking(run.verdict.violations if run.verdict else run.signal_violations or [])
    if run.status != "blocked" or not found:
        return run.reason and f"{REASONS[run.reason]}."
    blocked = "Your message was blocked" if run.output is None else "The reply was withheld"
    if found[0].code == Code.PII_DETECTED:
        return f"{blocked}: it holds personal data."
    return f"{blocked}: {re.sub(r'^(input|reply): ', 'it ', found[0].message)}."
