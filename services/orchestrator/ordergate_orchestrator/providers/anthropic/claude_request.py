"""A request as Anthropic's Messages API takes it, with what each model allows."""

import json
import re

import anthropic

from ordergate_contracts.json_text import digest
from ordergate_orchestrator.providers.base import Json, Request
from ordergate_orchestrator.providers.strict_schema import NotStrict, strict_schema
from ordergate_orchestrator.providers.turns import CONTINUE, AssistantTurn, arrange, with_schema

# Later models reject both, so one that is not listed here is sent neither.
_TAKES_TEMPERATURE = re.compile(r"claude-(3-.*|(haiku|sonnet|opus)-4(-[0-6])?(-\d{8})?)")
_THINKS_ON_A_BUDGET = re.compile(r"claude-(3-7-.*|(haiku|sonnet|opus)-4(-[0-5])?(-\d{8})?)")
_MIN_THINKING_TOKENS = 1024
_MAX_UNIONS = 16  # in a schema that is to be enforced
_CACHED = {"type": "ephemeral"}


def message_body(request: Request, may_enforce: bool) -> Json:
    body: Json = {"model": request.model, "max_tokens": request.max_output_tokens}
    system = request.system
    if request.schema is not None:
        if may_enforce and (strict := _enforceable(request.schema)):
            body["output_config"] = {"format": {"type": "json_schema", "schema": strict}}
        else:
            system = with_schema(system, request.schema)
    if system.strip():
        body["system"] = [{"type": "text", "text": system, "cache_control": _CACHED}]
    turns = arrange(request.turns)
    body |= _tools(request, turns)
    _add_messages(body, turns)
    if thinking := _thinking(request, body["messages"]):
        body["thinking"] = thinking
    elif request.temperature is not None and _TAKES_TEMPERATURE.fullmatch(request.model):
        body["temperature"] = request.temperature
    return body


def replay_of(body: Json, content: list[Json], paused: bool) -> list[Json]:
    """An answer to send back as it came. It is kept as text, as the ledger would reorder keys."""
    if not paused and not any(_is_thinking(block) for block in content):
        return []
    blocks = [block for block in content if block["type"] != "text" or block["text"].strip()]
    return [{"follows": _prefix(body), "content": json.dumps(blocks), "paused": paused}]


def _enforceable(schema: Json) -> Json | None:
    # transform_schema is given only the strict form, as it spoils others without a word.
    try:
        strict = anthropic.transform_schema(strict_schema(schema, kept=("format", "minItems")))
    except NotStrict:
        return None
    return strict if _unions(strict) <= _MAX_UNIONS else None


def _unions(strict: Json) -> int:
    inner = [*strict.get("properties", {}).values(), *strict.get("anyOf", []), strict.get("items")]
    is_union = "anyOf" in strict or isinstance(strict.get("type"), list)
    return is_union + sum(_unions(each) for each in inner if each)


def _prefix(body: Json) -> str:
    """The API refuses signed thinking once anything that came before it has changed."""
    return digest([body.get(part) for part in ("model", "system", "tools", "messages")])


def _tools(request: Request, turns: list[str | AssistantTurn]) -> Json:
    if request.tools:
        tools = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.schema}
            for tool in request.tools
        ]
        # The loop sends everything again with each result, so the turns are cached too.
        return {"tools": tools, "cache_control": _CACHED}
    # Earlier calls need their tools declared, even when no more may be made.
    used = sorted(
        {call.name for turn in turns if isinstance(turn, AssistantTurn) for call in turn.calls}
    )
    tools = [{"name": name, "input_schema": {"type": "object"}} for name in used]
    return {"tools": tools, "tool_choice": {"type": "none"}} if used else {}


def _add_messages(body: Json, turns: list[str | AssistantTurn]) -> None:
    messages: list[Json] = []
    body["messages"] = messages
    paused = False
    for turn in turns:
        if isinstance(turn, str):
            messages.append({"role": "user", "content": turn})
            continue
        content = _replayed(turn, body)
        paused = bool(content and turn.replay["paused"])
        messages.append({"role": "assistant", "content": content or _rebuilt(turn)})
        if turn.calls:
            results = [
                {
                    "type": "tool_result",
                    "tool_use_id": call.id,
                    "content": call.result_text(),
                    "is_error": not call.result.success,
                }
                for call in turn.calls
            ]
            messages.append({"role": "user", "content": results})
    # Only a paused answer may come last. Any other would be a prefill, which later models reject.
    if messages[-1]["role"] == "assistant" and not paused:
        messages.append({"role": "user", "content": CONTINUE})


def _replayed(turn: AssistantTurn, body: Json) -> list[Json]:
    if "follows" not in turn.replay or turn.replay["follows"] != _prefix(body):
        return []
    content: list[Json] = json.loads(turn.replay["content"])
    asked = [block.get("id") for block in content if block["type"] == "tool_use"]
    return content if asked == [call.id for call in turn.calls] else []


def _rebuilt(turn: AssistantTurn) -> list[Json]:
    text: list[Json] = [{"type": "text", "text": turn.text}] if turn.text.strip() else []
    return text + [
        {"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments}
        for call in turn.calls
    ]


def _thinking(request: Request, messages: list[Json]) -> Json | None:
    if not request.reasoning:
        return None
    if not _THINKS_ON_A_BUDGET.fullmatch(request.model):
        too_old = request.model.startswith("claude-3-")
        return None if too_old else {"type": "adaptive", "display": "summarized"}
    # On these models a tool loop that began without thinking must go on without it.
    asked = max(n for n, message in enumerate(messages) if isinstance(message["content"], str))
    began = messages[asked + 1 : asked + 2]
    budget_tokens = request.max_output_tokens // 2
    if budget_tokens < _MIN_THINKING_TOKENS or (began and not _is_thinking(began[0]["content"][0])):
        return None
    return {"type": "enabled", "budget_tokens": budget_tokens}


def _is_thinking(block: Json) -> bool:
    return block["type"] in ("thinking", "redacted_thinking")
