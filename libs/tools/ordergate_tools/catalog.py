"""Finds the tools that ship. Each has a module of its own name, loaded on first use."""

from importlib import import_module
from typing import Any

from ordergate_contracts.errors import BadInput, quoted, suggest
from ordergate_contracts.messages.tools import TOOLS
from ordergate_tools.base import Tool


def find_tool(name: str) -> Tool[Any]:
    if name not in TOOLS:
        raise BadInput(f"there is no tool {quoted(name)}; {suggest(name, TOOLS)}")
    tool: Tool[Any] = import_module(f"ordergate_tools.shipped.{name}").TOOL
    return tool
