"""An answer from chat completions, as OpenAI, Azure or any compatible server gives it."""

import json
import re
from dataclasses import dataclass, field, replace
from typing import Any
from uuid import uuid4

import httpx2

from ordergate_contracts.errors import quoted
from ordergate_contracts.json_text import storable
from ordergate_contracts.models import Model
from ordergate_orchestrator.providers import wire
from ordergate_orchestrator.providers.address import Address
from ordergate_orchestrator.providers.base import OnProgress, Reply, Request, ResponseMetadata
from ordergate_orchestrator.providers.openai.gpt_tokens import Tokens
from ordergate_orchestrator.providers.turns import read_call

# A server with no reasoning parser leaves it at the start of the text.
_THINKING = re.compile(r"\s*<think>(.*?)(?:</think>\s*|\Z)", re.DOTALL)


class _Function(Model):
    name: str | None = None
    arguments: Any = None


class _Call(Model):
    index: int | None = None
    id: str | None = None
    function: _Function | None = None


class _Message(Model):
    content: str | None = None
    refusal: str | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    tool_calls: list[_Call] | None = None


class _Choice(Model):
    message: _Message | None = None
    delta: _Message | None = None
    finish_reason: str | None = None


class _Completion(Model):
    id: Any = None
    model: Any = None
    choices: list[_Choice] | None = None
    usage: Tokens | None = None
    error: Any = None


@dataclass
class _PartialCall:
    index: int | None
    id: str | None
    name: str = ""
    arguments: str = ""


@dataclass
class _Answer:
    """Grows by each chunk of a stream. A whole completion is one chunk."""

    text: str = ""
    refusal: str = ""
    reasoning: str = ""
    reasoning_key: str = ""
    calls: list[_PartialCall] = field(default_factory=list)
    finish_reason: str | None = None
    tokens: Tokens | None = None
    id: Any = field(default=None, compare=False)
    model: Any = field(default=None, compare=False)

    def add(self, data: Any) -> None:
        chunk = _Completion.read(data)
        if chunk.error:
            raise wire.Interrupted(wire.error_message(data))
        self.tokens = chunk.usage or self.tokens
        self.id, self.model = chunk.id or self.id, chunk.model or self.model
        for choice in (chunk.choices or [])[:1]:
            self.finish_reason = choice.finish_reason or self.finish_reason
            part = choice.delta or choice.message or _Message()
            self.text += part.content or ""
            self.refusal += part.refusal or ""
            if reasoning := part.reasoning_content or part.reasoning:
                self.reasoning += reasoning
                self.reasoning_key = "reasoning_content" if part.reasoning_content else "reasoning"
            for piece in part.tool_calls or []:
                self._add_call(piece, is_whole=choice.delta is None)

    def words(self) -> tuple[str, str]:
        text, reasoning = self.text + self.refusal, self.reasoning
        if thinking := _THINKING.match(text):
            text, reasoning = text[thinking.end() :], reasoning + thinking[1].strip()
        return storable(text), storable(reasoning)

    def _add_call(self, piece: _Call, is_whole: bool) -> None:
        # Some servers give every call the index 0, and tell them apart by id.
        call = next((call for call in reversed(self.calls) if call.index == piece.index), None)
        if is_whole or call is None or (piece.id and piece.id != call.id):
            call = _PartialCall(piece.index, piece.id)
            self.calls.append(call)
        if piece.function:
            call.name = call.name or piece.function.name or ""
            if (given := piece.function.arguments) is not None:
                call.arguments += given if isinstance(given, str) else json.dumps(given)


async def read_completion(
    response: httpx2.Response, request: Request, address: Address, on_progress: OnProgress | None
) -> Reply:
    answer = await _read(response, on_progress)
    metadata = ResponseMetadata(answer.id, answer.model, answer.finish_reason)
    return replace(_reply(answer, request.model, address), metadata=metadata)


def _reply(answer: _Answer, model: str, address: Address) -> Reply:
    text, reasoning = answer.words()
    tokens = (answer.tokens or Tokens()).usage(address.vendor, model)
    if answer.refusal or answer.finish_reason == "content_filter":
        return Reply("refused", tokens, text, reasoning)
    if answer.finish_reason == "length":
        return Reply("truncated", tokens, text, reasoning)
    if answer.finish_reason not in ("stop", "tool_calls"):
        raise wire.Unusable(f"no whole answer: it stopped for {quoted(answer.finish_reason)}")
    if not answer.calls:
        return Reply("end", tokens, text, reasoning)
    calls = [
        read_call(call.id or f"call_{uuid4().hex[:24]}", call.name, call.arguments)
        for call in answer.calls
    ]
    # A server that shows its reasoning may insist on having it back with the results.
    kept = {"model": model, "reasoning": {answer.reasoning_key: reasoning}}
    return Reply("tools", tokens, text, reasoning, calls, [kept] if answer.reasoning else [])


async def _read(response: httpx2.Response, on_progress: OnProgress | None) -> _Answer:
    answer = _Answer()
    if not wire.is_stream(response):
        answer.add(await wire.read_json(response))
        if answer == _Answer():
            raise wire.Unusable("a body that is not a message")
        return answer
    shown = ("", "")
    async for data in wire.read_events(response):
        answer.add(data)
        if on_progress and (words := answer.words()) != shown:
            shown = words
            on_progress(*words)
    if answer.finish_reason is None:
        raise wire.Interrupted
    return answer
