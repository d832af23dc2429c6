"""An answer from OpenAI's Responses API."""

from dataclasses import replace
from typing import Any

import httpx2

from ordergate_contracts.errors import quoted
from ordergate_contracts.json_text import storable
from ordergate_contracts.models import Model
from ordergate_orchestrator.providers import wire
from ordergate_orchestrator.providers.address import Address
from ordergate_orchestrator.providers.base import Json, OnProgress, Reply, Request, ResponseMetadata
from ordergate_orchestrator.providers.openai.gpt_tokens import Tokens
from ordergate_orchestrator.providers.openai.responses_request import replay_of
from ordergate_orchestrator.providers.turns import read_call

_ENDINGS = ("response.completed", "response.incomplete", "response.failed")
_TEXT, _SUMMARY = "response.output_text.delta", "response.reasoning_summary_text.delta"
_RETRYABLE = ("server_error", "rate_limit_exceeded")


class _Part(Model):
    type: str = ""
    text: str = ""
    refusal: str = ""


class _Item(Model):
    type: str
    id: str | None = None
    status: str | None = None
    phase: str | None = None
    content: list[_Part] | None = None
    summary: list[_Part] | None = None
    encrypted_content: str | None = None
    call_id: str = ""
    name: str = ""
    arguments: str = ""

    @property
    def text(self) -> str:
        return "".join(part.text + part.refusal for part in self.content or [])


class _Cause(Model):
    code: str | None = None
    reason: str | None = None
    message: str = ""


class _Response(Model):
    id: Any = None
    model: Any = None
    status: str
    output: list[_Item] | None = None
    usage: Tokens | None = None
    error: _Cause | None = None
    incomplete_details: _Cause | None = None

    @property
    def ending(self) -> str:
        cause = self.error or self.incomplete_details or _Cause()
        return cause.code or cause.reason or self.status


class _Event(Model):
    type: str
    output_index: int = 0
    summary_index: int = 0
    delta: str = ""
    item: _Item | None = None
    response: _Response | None = None


async def read_response(
    response: httpx2.Response, request: Request, address: Address, on_progress: OnProgress | None
) -> Reply:
    whole = await _read(response, on_progress)
    metadata = ResponseMetadata(whole.id, whole.model, whole.ending)
    return replace(_reply(whole, request.model, address), metadata=metadata)


async def _read(response: httpx2.Response, on_progress: OnProgress | None) -> _Response:
    if not wire.is_stream(response):
        return _Response.read(await wire.read_json(response))
    done: dict[int, _Item] = {}
    written: dict[str, dict[tuple[int, int], str]] = {_TEXT: {}, _SUMMARY: {}}
    whole = None
    async for data in wire.read_events(response):
        event = _Event.read(data)
        if event.type == "error":
            raise wire.Interrupted(wire.error_message(data))
        if event.type in _ENDINGS:
            whole = event.response
        elif event.type == "response.output_item.done" and event.item:
            done[event.output_index] = event.item
        elif event.type in written and on_progress:
            parts, key = written[event.type], (event.output_index, event.summary_index)
            parts[key] = parts.get(key, "") + event.delta
            on_progress(_joined(*written[_TEXT].values()), _joined(*written[_SUMMARY].values()))
    if whole is None:
        raise wire.Interrupted
    # The last event need not repeat the items.
    return whole.model_copy(update={"output": whole.output or [done[n] for n in sorted(done)]})


def _reply(whole: _Response, model: str, address: Address) -> Reply:
    items = whole.output or []
    messages = [item for item in items if item.type == "message"]
    text = _joined(*(message.text for message in messages))
    reasoning = _joined(*(part.text for item in items for part in item.summary or []))
    tokens = (whole.usage or Tokens()).usage(address.vendor, model)
    declines = any(part.type == "refusal" for each in messages for part in each.content or [])
    if declines or whole.ending in wire.DECLINED:
        return Reply("refused", tokens, text, reasoning)
    if whole.error and whole.ending in _RETRYABLE:
        raise wire.Interrupted(whole.error.message)
    if whole.ending not in ("completed", "max_output_tokens"):
        raise wire.Unusable(f"no whole answer: it stopped for {quoted(whole.ending)}")
    # A call that was cut short may still look whole.
    if whole.ending != "completed" or any(item.status == "incomplete" for item in items):
        return Reply("truncated", tokens, text, reasoning)
    calls = [
        read_call(item.call_id, item.name, item.arguments)
        for item in items
        if item.type == "function_call"
    ]
    # Commentary is what a model says on its way to an answer, and may hold a draft of it.
    answers = [message.text for message in messages if message.phase != "commentary"]
    if not calls and (answers or not messages):
        return Reply("end", tokens, _joined(*answers), reasoning)
    # With nothing stored, reasoning can be sent back only in its encrypted form.
    is_whole = all(item.encrypted_content for item in items if item.type == "reasoning")
    sent_back = [given for item in items if (given := _as_input(item))]
    replay = replay_of(sent_back, model, address) if is_whole else []
    return Reply("tools" if calls else "pause", tokens, text, reasoning, calls, replay)


def _as_input(item: _Item) -> Json | None:
    given = item.model_dump(include={"type", "id", "phase", "encrypted_content"}, exclude_none=True)
    match item.type:
        case "reasoning":
            summary = [{"type": "summary_text", "text": part.text} for part in item.summary or []]
            return given | {"summary": summary}
        case "message":
            content = [{"type": "output_text", "text": item.text, "annotations": []}]
            return given | {"role": "assistant", "status": "completed", "content": content}
        case "function_call":
            return given | item.model_dump(include={"call_id", "name", "arguments"})
    return None


def _joined(*parts: str) -> str:
    return storable("\n\n".join(filter(None, parts)))
