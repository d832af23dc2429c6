"""Conversations with an agent that chats."""

from collections.abc import AsyncIterator
from contextlib import aclosing
from typing import Annotated

from fastapi import APIRouter, Depends, Header, Query, Request
from fastapi.sse import EventSourceResponse, ServerSentEvent

from ordergate_api.http.requests import Paging, Trader, Using, documented_body, read_body
from ordergate_api.operations import chat_operations, chat_stream
from ordergate_api.operations.chat_operations import Message, Opening
from ordergate_api.views.chat_views import Transcript, Turn
from ordergate_api.views.run_views import Listing
from ordergate_ledger.chat.conversations import Conversation

router = APIRouter(tags=["chat"])


@router.post("/conversations", status_code=202, openapi_extra=documented_body(Opening))
async def start_conversation(request: Request, context: Using, user: Trader) -> Turn:
    """Send the first message of a new conversation."""
    return await chat_operations.start(context, user, Opening.read(await read_body(request)))


@router.get("/conversations")
async def list_conversations(context: Using, user: Trader, page: Paging) -> Listing[Conversation]:
    """Your own, with the one last spoken in first."""
    return await chat_operations.listing(context, user, page)


@router.get("/conversations/{conversation_id}")
async def read_conversation(
    conversation_id: str,
    context: Using,
    user: Trader,
    before: Annotated[str | None, Query(description="The `earlier` of another answer.")] = None,
) -> Transcript:
    """Its last turns, with their steps and cards, and its alerts that have fired."""
    return await chat_operations.read(context, user, conversation_id, before)


@router.post(
    "/conversations/{conversation_id}/turns",
    status_code=202,
    openapi_extra=documented_body(Message),
)
async def send_message(
    conversation_id: str, request: Request, context: Using, user: Trader
) -> Turn:
    """Send a message. 409 while the last one is still being answered."""
    message = Message.read(await read_body(request))
    return await chat_operations.send(context, user, conversation_id, message)


async def _turn(conversation_id: str, turn_id: str, context: Using, user: Trader) -> Turn:
    """Found before the stream begins, as no refusal can be sent after."""
    return await chat_operations.read_turn(context, user, conversation_id, turn_id)


@router.get(
    "/conversations/{conversation_id}/turns/{turn_id}/stream", response_class=EventSourceResponse
)
async def stream_turn(
    context: Using,
    user: Trader,
    turn: Annotated[Turn, Depends(_turn)],
    last_event_id: Annotated[int | None, Header(ge=0)] = None,
) -> AsyncIterator[ServerSentEvent]:
    """The events `draft`, `step`, `card` and, last, `end` with the whole turn."""
    steps_seen = 0 if last_event_id is None else last_event_id + 1
    async with aclosing(chat_stream.follow(context, user, turn, steps_seen)) as happenings:
        async for each in happenings:
            place = None if each.place is None else str(each.place)
            yield ServerSentEvent(event=each.kind, raw_data=each.data.model_dump_json(), id=place)
