"""A request as OpenAI's Responses API takes it."""

import json

from ordergate_contracts.json_text import digest
from ordergate_orchestrator.providers.address import Address
from ordergate_orchestrator.providers.base import Json, Quirk, Request
from ordergate_orchestrator.providers.openai.gpt_quirks import (
    answer_format,
    takes_temperature,
)
from ordergate_orchestrator.providers.turns import CONTINUE, AssistantTurn, arrange


def response_body(request: Request, address: Address, streams: bool, quirks: set[Quirk]) -> Json:
    body: Json = {
        "model": request.model,
        "max_output_tokens": request.max_output_tokens,
        "input": _input(request, address),
        # By default the API keeps each exchange for 30 days, where our retention cannot reach it.
        "store": False,
        "include": ["reasoning.encrypted_content"],
    }
    if takes_temperature(request, quirks):
        body["temperature"] = request.temperature
    if request.reasoning and Quirk.NO_SUMMARY not in quirks:
        body["reasoning"] = {"summary": "auto"}
    if streams:
        body["stream"] = True
    if request.tools:
        # Unless told otherwise, the API makes every optional argument a required one.
        body["tools"] = [
            {"type": "function", "name": tool.name, "description": tool.description}
            | {"parameters": tool.schema, "strict": False}
            for tool in request.tools
        ]
    system, answer = answer_format(request, address.vendor, quirks)
    if answer:
        body["text"] = {"format": {"type": "json_schema"} | answer}
    if system.strip():
        body["instructions"] = system
    return body


def replay_of(items: list[Json], model: str, address: Address) -> list[Json]:
    """An answer to send back as it came. It is kept as text, as the ledger would reorder keys."""
    return [{"reader": _reader(model, address), "items": json.dumps(items)}]


def _reader(model: str, address: Address) -> str:
    """Encrypted reasoning can be read only where it was written."""
    return digest([model, address.url])


def _input(request: Request, address: Address) -> list[Json]:
    items: list[Json] = []
    for turn in arrange(request.turns):
        if isinstance(turn, str):
            items.append({"role": "user", "content": turn})
            continue
        items += _replayed(turn, _reader(request.model, address)) or _rebuilt(turn)
        items += [
            {"type": "function_call_output", "call_id": call.id, "output": call.result_text()}
            for call in turn.calls
        ]
    if items[-1].get("role") == "assistant":
        items.append({"role": "user", "content": CONTINUE})
    return items


def _replayed(turn: AssistantTurn, reader: str) -> list[Json]:
    if turn.replay.get("reader") != reader:
        return []
    items: list[Json] = json.loads(turn.replay["items"])
    asked = [(item["call_id"], item["name"]) for item in items if item["type"] == "function_call"]
    return items if asked == [(call.id, call.name) for call in turn.calls] else []


def _rebuilt(turn: AssistantTurn) -> list[Json]:
    # An item's own id is left out, as the API would then want the reasoning that came before it.
    text: list[Json] = [{"role": "assistant", "content": turn.text}] if turn.text.strip() else []
    return text + [
        {"type": "function_call", "call_id": call.id, "name": call.name}
        | {"arguments": json.dumps(call.arguments, sort_keys=True)}
        for call in turn.calls
    ]
