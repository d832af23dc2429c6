"""A request as OpenAI's chat completions take it, with what each model or server allows."""

import json
from typing import Any

from ordergate_contracts.config.llm import Vendor
from ordergate_orchestrator.providers.base import Json, Quirk, Request
from ordergate_orchestrator.providers.openai.gpt_quirks import (
    answer_format,
    is_openais,
    takes_temperature,
)
from ordergate_orchestrator.providers.turns import CONTINUE, AssistantTurn, arrange


def chat_body(request: Request, vendor: Vendor, streams: bool, quirks: set[Quirk]) -> Json:
    # Other servers may ignore the newer name in silence, and so write without a limit.
    renamed = is_openais(request.model, vendor) or Quirk.COMPLETION_TOKENS in quirks
    body: Json = {
        "model": request.model,
        "max_completion_tokens" if renamed else "max_tokens": request.max_output_tokens,
    }
    if takes_temperature(request, quirks):
        body["temperature"] = request.temperature
    if streams:
        body["stream"] = True
        if Quirk.NO_STREAM_OPTIONS not in quirks:
            body["stream_options"] = {"include_usage": True}
    if request.tools:
        body["tools"] = [
            _function(name=tool.name, description=tool.description, parameters=tool.schema)
            for tool in request.tools
        ]
        if Quirk.TOOLS_WITHOUT_REASONING in quirks:
            body["reasoning_effort"] = "none"
    system, answer = answer_format(request, vendor, quirks)
    if answer:
        body["response_format"] = {"type": "json_schema", "json_schema": answer}
    messages: list[Json] = [{"role": "system", "content": system}] if system.strip() else []
    return body | {"messages": messages + _messages(request)}


def _messages(request: Request) -> list[Json]:
    messages: list[Json] = []
    for turn in arrange(request.turns):
        message = _assistant(turn, request) if isinstance(turn, AssistantTurn) else _user(turn)
        # Many local models' templates refuse two turns in a row from one side.
        if messages and messages[-1]["role"] == message["role"]:
            message["content"] = f"{messages.pop()['content']}\n\n{message['content']}".strip()
        messages.append(message)
        for call in turn.calls if isinstance(turn, AssistantTurn) else ():
            result = {"role": "tool", "tool_call_id": call.id, "content": call.result_text()}
            messages.append(result)
    return [*messages, _user(CONTINUE)] if messages[-1]["role"] == "assistant" else messages


def _user(text: str) -> Json:
    return {"role": "user", "content": text}


def _assistant(turn: AssistantTurn, request: Request) -> Json:
    message: Json = {"role": "assistant", "content": turn.text}
    if turn.calls:
        message["tool_calls"] = [
            {"id": call.id}
            | _function(name=call.name, arguments=json.dumps(call.arguments, sort_keys=True))
            for call in turn.calls
        ]
    if turn.replay.get("model") == request.model:
        message |= turn.replay["reasoning"]
    return message


def _function(**function: Any) -> Json:
    return {"type": "function", "function": function}
