"""A tool's result, before and after guardrails has screened it."""

from ordergate_contracts.messages.tools import ToolResult
from ordergate_contracts.messages.violations import Masked, Violation
from ordergate_contracts.models import Model


class Unscreened(Model):
    """A message on `tool_results`: what a tool said, masked, before any model has read it."""

    agent: str
    agent_version: str
    tool: str
    result: ToolResult
    masked: list[Masked]


class Cleared(Model):
    """The answer: the result, less any text that would have blocked a signal."""

    result: ToolResult
    violations: list[Violation]  # none blocks, as what would have was withheld
