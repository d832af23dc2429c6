"""Between a model's words and the trajectory: what is kept of a reply, and what is sent back."""

import json
from typing import Any

from ordergate_contracts.errors import BadInput
from ordergate_contracts.json_text import parse_json, storable
from ordergate_contracts.messages.trajectory import ModelStep, Step, ToolCall, ToolStep
from ordergate_contracts.messages.usage import Usage
from ordergate_orchestrator.planning.llm.model_output import read_output
from ordergate_orchestrator.providers.base import Reply, Turn
from ordergate_runtime.privacy.masking import mask, mask_text

_MAX_ARGUMENT_BYTES = 16 * 1024


def step_of(schema: dict[str, Any] | None, reply: Reply, usage: Usage) -> ModelStep:
    """A reply, masked and read. Without a schema, the answer is words."""
    if reply.stop == "invalid":
        return ModelStep(usage=usage, stop="end", failure="it does not match the schema")
    step: dict[str, Any] = {
        "text": _kept(reply.text),
        "reasoning": _kept(reply.reasoning),
        "calls": [_kept_call(call) for call in reply.calls] if reply.stop == "tools" else [],
    }
    # Signed blocks cannot be masked, so they are kept only if there was nothing to mask.
    if list(step.values()) == [reply.text, reply.reasoning, reply.calls] and reply.stop != "end":
        step["replay"] = reply.replay
    if reply.stop in ("truncated", "refused"):
        stopped = "ran out of tokens" if reply.stop == "truncated" else "declined"
        step["failure"] = f"{usage.model} gave no whole answer: it {stopped}"
    elif reply.stop == "end" or (reply.stop == "tools" and not reply.calls):
        try:
            output = _words(reply.text) if schema is None else read_output(reply.text, schema)
        except BadInput as fault:
            step["failure"] = _kept(str(fault))
        else:
            step["output"], step["masked"] = mask(output)
            step["text"] = step["text"] if schema is None else ""
        return ModelStep(usage=usage, stop="end", **step)
    return ModelStep(usage=usage, stop=reply.stop, **step)


def turns_of(trajectory: list[Step]) -> list[Turn]:
    turns: list[Turn] = []
    for step in trajectory:
        if isinstance(step, ToolStep):
            turns += [step] if step.call.id else []
        elif step.stop:
            turns += [step] if step.text.strip() or step.calls or step.replay else []
            if step.failure:
                turns.append(f"Ordergate cannot use that answer: {step.failure}. Answer again.")
    return turns


def _words(text: str) -> dict[str, Any]:
    if not text.strip():
        raise BadInput("it is empty")
    return {"reply": storable(text.strip()), "proposed_actions": []}


def _kept(text: str) -> str:
    return storable(mask_text(text)[0])


def _kept_call(call: ToolCall) -> ToolCall:
    """Arguments that we would refuse from anyone else stay as text, which no tool accepts."""
    text = call.arguments if isinstance(call.arguments, str) else json.dumps(call.arguments)
    try:
        arguments = mask(parse_json(text, max_bytes=_MAX_ARGUMENT_BYTES))[0]
    except BadInput:
        arguments = _kept(text)
    return ToolCall(id=storable(call.id) or "call", name=_kept(call.name), arguments=arguments)
