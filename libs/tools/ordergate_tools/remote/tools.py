"""The tools of an agent's own MCP servers. Whatever such a server says is outside text."""

import asyncio
import json
from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any

from pydantic import ConfigDict, model_serializer

from ordergate_contracts.config.agents import AgentDefinition
from ordergate_contracts.config.mcp_servers import McpServer, distinct
from ordergate_contracts.errors import BadInput, quoted, suggest
from ordergate_contracts.json_text import parse_json, storable
from ordergate_contracts.messages.tools import Confirmation
from ordergate_contracts.models import Model
from ordergate_ledger.db.database import Transaction
from ordergate_runtime.concurrency.expiring_cache import ExpiringCache
from ordergate_tools.base import Change, Scope, Tool
from ordergate_tools.remote.schemas import check_arguments, check_schema

if TYPE_CHECKING:
    from mcp.types import Tool as Listed

_MAX_DESCRIPTION_LENGTH = 1000
_MAX_SCHEMA_BYTES = 16 * 1024
# A person reads all that they confirm.
_MAX_CONFIRMED_LENGTH = 2000

_listings: ExpiringCache[list[Tool[Any]]] = ExpiringCache(seconds=30, max_size=64)


class Arguments(Model):
    """Any object. The tool's own schema is the check."""

    model_config = ConfigDict(extra="allow")

    @model_serializer
    def as_given(self) -> dict[str, Any]:
        return self.model_extra or {}


async def remote_tools(servers: Sequence[McpServer]) -> list[Tool[Any]]:
    """The allow-listed tools. Raises BadInput, which names the server, if any cannot be had."""
    return [tool for server in distinct(servers) for tool in await _tools_of(server)]


async def find_remote(definition: AgentDefinition, name: str) -> Tool[Any]:
    """One tool by the name that a model knows. No other server is asked."""
    servers = {
        server.offered_as(tool): server
        for server in definition.mcp_servers
        for tool in server.tools
    }
    if name not in servers:
        raise BadInput(f"there is no tool {quoted(name)}; {suggest(name, servers)}")
    return next(tool for tool in await _tools_of(servers[name]) if tool.name == name)


async def _tools_of(server: McpServer) -> list[Tool[Any]]:
    return await _listings.get(server.model_dump_json(), lambda: _list(server))


async def _list(server: McpServer) -> list[Tool[Any]]:
    await asyncio.to_thread(import_module, "ordergate_tools.remote.client")
    from ordergate_tools.remote.client import list_tools, server_error

    listed = await list_tools(server)
    if missing := [name for name in server.tools if name not in listed]:
        raise server_error(server, f"has no tool {quoted(missing[0])}")
    try:
        schemas = {name: await _checked_schema(server, listed[name]) for name in server.tools}
    except BadInput as error:
        raise server_error(server, str(error)) from None
    return [_offer(server, listed[name], schemas[name]) for name in server.tools]


async def _checked_schema(server: McpServer, listed: "Listed") -> Any:
    def parsed() -> Any:
        return parse_json(json.dumps(listed.input_schema), max_bytes=_MAX_SCHEMA_BYTES)

    try:
        schema = await asyncio.to_thread(parsed)
        await check_schema(server.url, schema)
    except BadInput as error:
        raise BadInput(f"gives {listed.name} an unusable schema: {error}") from None
    return schema


def _offer(server: McpServer, listed: "Listed", schema: dict[str, Any]) -> Tool[Arguments]:
    from ordergate_tools.remote.client import call_tool

    # In MCP, a tool that says nothing of itself may destroy.
    hints = listed.annotations
    only_reads = hints is not None and hints.read_only_hint and not hints.destructive_hint
    changes = listed.name in server.confirm or not only_reads

    async def run(scope: Scope, arguments: Arguments) -> Any:
        await check_arguments(server.url, schema, arguments.as_given())
        if not changes:
            return await call_tool(server, listed.name, arguments.as_given())
        written = json.dumps(arguments.as_given())
        if len(written) > _MAX_CONFIRMED_LENGTH:
            raise BadInput(f"the arguments are over {_MAX_CONFIRMED_LENGTH:,} characters")
        return Change(f"Call {listed.name} on {server.name} with {written}", arguments)

    async def apply(
        tx: Transaction, scope: Scope, arguments: Arguments, confirmation: Confirmation
    ) -> dict[str, Any]:
        await check_arguments(server.url, schema, arguments.as_given())
        try:
            return await call_tool(server, listed.name, arguments.as_given())
        except BadInput as error:
            raise BadInput(f"{error}; look there to see whether anything changed") from None

    return Tool(
        name=server.offered_as(listed.name),
        description=storable(listed.description or listed.name)[:_MAX_DESCRIPTION_LENGTH],
        arguments=Arguments,
        run=run,
        apply=apply if changes else None,
        # The server's own limit comes first, as its error names the server.
        timeout_seconds=server.timeout_seconds + 1,
        schema=schema,
    )
