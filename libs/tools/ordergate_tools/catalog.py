"""Finds the tools that ship. Each has a module of its own name, loaded on first use."""

from importlib import import_module
from pkgutil import walk_packages
from typing import Any

from ordergate_contracts.errors import BadInput, quoted, suggest
from ordergate_contracts.messages.tools import TOOLS
from ordergate_tools import shipped
from ordergate_tools.base import Tool

_MODULES = {
    module.name.rpartition(".")[2]: module.name
    for module in walk_packages(shipped.__path__, f"{shipped.__name__}.")
}


def find_tool(name: str) -> Tool[Any]:
    if name not in TOOLS:
        raise BadInput(f"there is no tool {quoted(name)}; {suggest(name, TOOLS)}")
    tool: Tool[Any] = getattr(import_module(_MODULES[name]), name)
    return tool
