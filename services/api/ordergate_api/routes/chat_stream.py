"""Follows a turn: drafts from the bus, and all that lasts from the ledger, so any replica can."""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Annotated, Literal

import nats.errors
from fastapi import APIRouter, Depends, Header
from fastapi.sse import EventSourceResponse, ServerSentEvent
from nats.aio.msg import Msg
from pydantic import ValidationError

from ordergate_api.context import Context
from ordergate_api.http.requests import Trader, Using
from ordergate_api.routes.chat import read_turn
from ordergate_api.views.chat_views import Turn
from ordergate_contracts.messages.trajectory import Draft, draft_subject
from ordergate_contracts.models import Model
from ordergate_ledger.identity.users import User
from ordergate_runtime.lifecycle.transient_errors import TransientError

router = APIRouter(tags=["chat"])

_FRAME_SECONDS = 0.04
_READ_EVERY_SECONDS = 0.15
_LONGEST_SECONDS = 600  # then its reader picks it up again


@dataclass(frozen=True)
class TurnEvent:
    kind: Literal["draft", "step", "card", "end"]
    data: Model
    step_index: int | None = None


@dataclass
class _Latest:
    draft: Draft | None = None


@router.get(
    "/conversations/{conversation_id}/turns/{turn_id}/stream", response_class=EventSourceResponse
)
async def stream_turn(
    context: Using,
    user: Trader,
    # Found before the stream begins, as no refusal can be sent after.
    turn: Annotated[Turn, Depends(read_turn)],
    last_event_id: Annotated[int | None, Header(ge=0)] = None,
) -> AsyncIterator[ServerSentEvent]:
    """The events `draft`, `step`, `card` and, last, `end` with the whole turn."""
    steps_seen = 0 if last_event_id is None else last_event_id + 1
    async with aclosing(follow(context, user, turn, steps_seen)) as events:
        async for each in events:
            step_index = None if each.step_index is None else str(each.step_index)
            yield ServerSentEvent(
                event=each.kind, raw_data=each.data.model_dump_json(), id=step_index
            )


async def follow(
    context: Context, user: User, turn: Turn, steps_seen: int = 0
) -> AsyncGenerator[TurnEvent, None]:
    """Ends without `end` if this replica stops or the ledger is away."""
    cards_seen, sent = 0, None
    read_at = began_at = time.monotonic()
    async with _drafts(context, turn.id) as latest:
        while not context.stopping.is_set() and read_at < began_at + _LONGEST_SECONDS:
            for step_index in range(steps_seen, len(turn.steps)):
                yield TurnEvent("step", turn.steps[step_index], step_index)
            for card in turn.cards[cards_seen:]:
                yield TurnEvent("card", card)
            steps_seen, cards_seen = max(steps_seen, len(turn.steps)), len(turn.cards)
            if turn.status != "running":
                yield TurnEvent("end", turn)
                return
            # A draft of a later step waits until the steps before it have been sent.
            if (draft := latest.draft) and draft is not sent and draft.step == steps_seen:
                yield TurnEvent("draft", sent := draft)
            await asyncio.sleep(_FRAME_SECONDS)
            if time.monotonic() > read_at + _READ_EVERY_SECONDS:
                try:
                    turn = await read_turn(context, user, turn.conversation, turn.id)
                except TransientError:
                    return
                read_at = time.monotonic()


@asynccontextmanager
async def _drafts(context: Context, run_id: str) -> AsyncIterator[_Latest]:
    """Only the latest is kept, so a slow reader costs nothing."""
    latest = _Latest()

    async def keep(message: Msg) -> None:
        with suppress(ValidationError):
            latest.draft = Draft.model_validate_json(message.data)

    subscription = await context.process.bus.client.subscribe(draft_subject(run_id), cb=keep)
    try:
        yield latest
    finally:
        with suppress(nats.errors.Error):
            await asyncio.shield(subscription.unsubscribe())
