"""The steps of a run's planning."""

from typing import Annotated, Any, Literal

from pydantic import Field

from ordergate_contracts.messages.tools import ToolResult
from ordergate_contracts.messages.usage import Usage
from ordergate_contracts.messages.violations import Masked, Violation
from ordergate_contracts.models import Model

Stop = Literal["end", "tools", "pause", "truncated", "refused"]


class ToolCall(Model):
    id: str  # empty where Ordergate made the call, and not the model
    name: str
    arguments: Any  # an object, or else the text that could not be read as one


class ModelStep(Model):
    """One attempt at a model call."""

    kind: Literal["model"] = "model"
    usage: Usage
    text: str = ""
    reasoning: str = ""
    calls: list[ToolCall] = []
    stop: Stop | None = None  # None: the call itself failed
    output: dict[str, Any] | None = None  # a final answer that could be used
    masked: list[Masked] = []  # in the output
    failure: str | None = None  # why it gave no usable answer
    seconds: float = 0
    # What its provider must be sent back with later turns, such as signed thinking.
    replay: list[dict[str, Any]] = []


class ToolStep(Model):
    kind: Literal["tool"] = "tool"
    call: ToolCall
    result: ToolResult  # as the model saw it: masked and screened
    violations: list[Violation] = []
    seconds: float = 0


Step = Annotated[ModelStep | ToolStep, Field(discriminator="kind")]


class Draft(Model):
    """All that a model has written so far in one step, masked. A later draft replaces it."""

    step: int  # the place in the trajectory that the step will take, from 0
    text: str = ""
    reasoning: str = ""


def draft_subject(run_id: str) -> str:
    """Drafts go over plain NATS and are not kept: the trajectory has the finished step."""
    return f"drafts.{run_id}"
