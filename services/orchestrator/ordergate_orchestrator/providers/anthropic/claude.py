"""The Anthropic provider: one call to the Messages API."""

import json
import re
from dataclasses import replace
from typing import Any, Literal

import anthropic
import httpx2
from pydantic import NonNegativeInt

from ordergate_contracts.errors import quoted
from ordergate_contracts.json_text import storable
from ordergate_contracts.messages.trajectory import Stop
from ordergate_contracts.messages.usage import Usage
from ordergate_contracts.models import Model
from ordergate_orchestrator.providers import wire
from ordergate_orchestrator.providers.address import Address
from ordergate_orchestrator.providers.anthropic.claude_request import message_body, replay_of
from ordergate_orchestrator.providers.base import (
    Json,
    OnProgress,
    Quirk,
    Reply,
    Request,
    ResponseMetadata,
)
from ordergate_orchestrator.providers.sdk import SdkProvider
from ordergate_orchestrator.providers.strict_schema import without_nulls
from ordergate_orchestrator.providers.turns import read_call

# Not every limit on a schema is published.
_ABOUT_THE_SCHEMA = re.compile(r"output_config|output format|grammar|\bschemas?\b", re.IGNORECASE)
_STOPS: dict[str | None, Stop | Literal["invalid"]] = {
    "end_turn": "end",
    "tool_use": "tools",
    "pause_turn": "pause",
    "max_tokens": "truncated",
    "model_context_window_exceeded": "truncated",
    "refusal": "refused",
    "schema_enforcement_failed": "invalid",
}


class _Tokens(Model):
    input_tokens: NonNegativeInt | None = None
    output_tokens: NonNegativeInt | None = None
    cache_read_input_tokens: NonNegativeInt | None = None
    cache_creation_input_tokens: NonNegativeInt | None = None


class _Block(Model):
    type: str = ""
    text: str = ""
    thinking: str = ""
    signature: str = ""
    data: str = ""
    id: str = ""
    name: str = ""
    input: Any = {}
    partial_json: str = ""


class _Message(Model):
    id: Any = None
    model: Any = None
    content: list[_Block]
    stop_reason: str | None = None
    usage: _Tokens | None = None


class _Delta(_Block):
    stop_reason: str | None = None


class _Event(Model):
    type: str
    index: int = 0
    message: _Message | None = None
    content_block: _Block | None = None
    delta: _Delta | None = None
    usage: _Tokens | None = None


class Claude(SdkProvider):
    def __init__(self, address: Address) -> None:
        # The planner has a span for each call, whoever serves it.
        super().__init__(address, anthropic, open_telemetry=False)
        # It loads on first use, which should be here and not in the event loop.
        self._messages = self._client.messages.with_streaming_response

    def _body(self, request: Request, quirks: set[Quirk], streams: bool) -> Json:
        body = message_body(request, may_enforce=Quirk.NO_SCHEMA not in quirks)
        return body | {"stream": True} if streams else body

    def _quirk_in(self, status: int, complaint: str, body: Json, known: set[Quirk]) -> Quirk | None:
        refused = status == 400 and "output_config" in body and _ABOUT_THE_SCHEMA.search(complaint)
        return Quirk.NO_SCHEMA if refused else None

    async def _call(self, request: Request, body: Json, on_progress: OnProgress | None) -> Reply:
        # The SDK no longer has an argument for it.
        extra = {"temperature": body.pop("temperature")} if "temperature" in body else None
        async with self._messages.create(
            **body, extra_body=extra, **self._call_options
        ) as response:
            with wire.reading(self._address, anthropic.APIConnectionError):
                message = await _read(response.http_response, on_progress)
                metadata = ResponseMetadata(message.id, message.model, message.stop_reason)
                return replace(_reply(message, body, request.schema), metadata=metadata)


async def _read(response: httpx2.Response, on_progress: OnProgress | None) -> _Message:
    if not wire.is_stream(response):
        return _Message.read(await wire.read_json(response))
    blocks: dict[int, _Block] = {}
    tokens: dict[str, int] = {}
    opening, stop_reason, ended = _Message(content=[]), None, False
    async for data in wire.read_events(response):
        event = _Event.read(data)
        if event.type == "error":
            raise wire.Interrupted(wire.error_message(data))
        if counts := (event.message.usage if event.message else event.usage):
            tokens |= counts.model_dump(exclude_none=True)
        opening = event.message or opening
        ended = ended or event.type == "message_stop"
        if event.content_block:
            blocks[event.index] = event.content_block
        elif event.delta and event.type == "message_delta":
            stop_reason = event.delta.stop_reason
        elif event.delta and event.index in blocks:
            block = blocks[event.index]
            parts = ("text", "thinking", "signature", "partial_json")
            grown = {part: getattr(block, part) + getattr(event.delta, part) for part in parts}
            blocks[event.index] = block.model_copy(update=grown)
            if on_progress and (event.delta.text or event.delta.thinking):
                on_progress(*_words(list(blocks.values())))
    if not ended:
        raise wire.Interrupted
    whole = {"content": [*blocks.values()], "stop_reason": stop_reason, "usage": _Tokens(**tokens)}
    return opening.model_copy(update=whole)


def _words(blocks: list[_Block]) -> tuple[str, str]:
    text = "".join(block.text for block in blocks if block.type == "text")
    reasoning = "\n\n".join(block.thinking for block in blocks if block.thinking)
    return storable(text), storable(reasoning)


def _reply(message: _Message, body: Json, schema: Json | None) -> Reply:
    if (stop := _STOPS.get(message.stop_reason)) is None:
        raise wire.Unusable(f"no whole answer: it stopped for {quoted(message.stop_reason)}")
    text, reasoning = _words(message.content)
    tokens = _usage(message.usage, body["model"])
    if stop == "invalid":
        return Reply(stop, tokens)
    if stop in ("truncated", "refused"):
        # A call that was cut short may still look whole.
        return Reply(stop, tokens, text, reasoning)
    content, calls = [], []
    for block in message.content:
        match block.type:
            case "tool_use":
                call = read_call(
                    block.id, block.name, block.partial_json or json.dumps(block.input)
                )
                calls.append(call)
                given = call.arguments if isinstance(call.arguments, dict) else {}
                content.append(block.model_dump(include={"type", "id", "name"}) | {"input": given})
            case "thinking":
                content.append(block.model_dump(include={"type", "thinking", "signature"}))
            case "redacted_thinking":
                content.append(block.model_dump(include={"type", "data"}))
            case "text":
                content.append(block.model_dump(include={"type", "text"}))
    if stop != "pause":
        stop = "tools" if calls else "end"
    if stop == "end" and schema and "output_config" in body:
        text = without_nulls(text, schema)
    return Reply(stop, tokens, text, reasoning, calls, replay_of(body, content, stop == "pause"))


def _usage(tokens: _Tokens | None, model: str) -> Usage | None:
    if tokens is None or tokens.input_tokens is None or tokens.output_tokens is None:
        return None
    return Usage(
        provider="anthropic",
        model=model,
        input_tokens=tokens.input_tokens,
        output_tokens=tokens.output_tokens,
        cache_read_tokens=tokens.cache_read_input_tokens or 0,
        cache_write_tokens=tokens.cache_creation_input_tokens or 0,
    )
