"""One exchange with a remote MCP server. Importing this is slow, so `remote` does it on demand."""

import asyncio
import os
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, cast

import httpx2
from mcp import Client, MCPError, types
from mcp.client.streamable_http import streamable_http_client
from pydantic_settings import DotEnvSettingsSource

from ordergate_contracts.config.mcp_servers import McpServer
from ordergate_contracts.errors import BadInput
from ordergate_contracts.json_text import parse_json, storable
from ordergate_runtime.config.settings import Settings

MAX_ANSWER_BYTES = 1024 * 1024
MAX_RESULT_BYTES = 20 * 1024
_MAX_ERROR_BYTES = 500
_MAX_PAGES = 20


async def list_tools(server: McpServer) -> dict[str, types.Tool]:
    """Those of the server's tools that are on the allow-list."""
    found: dict[str, types.Tool] = {}
    async with _connected(server, await asyncio.to_thread(_token, server)) as client:
        cursor = None
        for _ in range(_MAX_PAGES):
            page = await client.list_tools(cursor=cursor)
            found |= {tool.name: tool for tool in page.tools if tool.name in server.tools}
            if not (cursor := page.next_cursor):
                break
    return found


async def call_tool(server: McpServer, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
    token = await asyncio.to_thread(_token, server)
    async with _connected(server, token) as client:
        result = await client.call_tool(name, arguments)
    texts = [block.text for block in result.content if isinstance(block, types.TextContent)]
    text = _without_token("\n".join(texts), token)
    if result.is_error:
        raise server_error(server, f"says that {name} failed: {_truncated(text, _MAX_ERROR_BYTES)}")
    if result.structured_content is not None:
        written = _without_token(result.model_dump_json(include={"structured_content"}), token)
        try:
            return {"result": parse_json(written, max_bytes=MAX_RESULT_BYTES)["structured_content"]}
        except BadInput:
            text = text or written
    data: dict[str, Any] = {"text": _truncated(text, MAX_RESULT_BYTES)}
    if data["text"] != text:
        data["truncated"] = True
    if len(texts) < len(result.content):
        data["parts_left_out"] = len(result.content) - len(texts)
    return data


def server_error(server: McpServer, cause: str) -> BadInput:
    return BadInput(f"the MCP server {server.name} {cause}")


def _token(server: McpServer) -> str | None:
    if not (variable := server.token_env):
        return None
    in_file = DotEnvSettingsSource(Settings).env_vars.get(variable.lower())
    token = (os.environ.get(variable) or in_file or "").strip()
    if not token:
        raise server_error(server, f"needs a token, and {variable} is not set")
    if not re.fullmatch(r"[!-~]+", token):
        raise server_error(server, f"needs a token, and {variable} has a space or an odd character")
    return token


def _without_token(text: str, token: str | None) -> str:
    """A server may quote the token that it was sent."""
    return storable(text.replace(token, "***") if token else text)


def _truncated(text: str, max_bytes: int) -> str:
    """Between words where it can be, as half an address would escape masking."""
    if len(encoded := text.encode()) <= max_bytes:
        return text
    start = encoded[:max_bytes].decode(errors="ignore")
    return start[:-200] + re.sub(r"\s\S*$", "", start[-200:])


class _Bounded(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream, causes: list[str]) -> None:
        self._stream = stream
        self._causes = causes

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            if (size := size + len(chunk)) > MAX_ANSWER_BYTES:
                self._causes.append(f"sent more than {MAX_ANSWER_BYTES // 1024} KB")
                raise httpx2.ReadError("the answer is too large")
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


@asynccontextmanager
async def _connected(server: McpServer, token: str | None) -> AsyncIterator[Client]:
    """Any failure within becomes BadInput. The SDK follows no redirect to another origin."""
    causes: list[str] = []  # the SDK reports every HTTP failure alike

    async def watch(response: httpx2.Response) -> None:
        response.stream = _Bounded(cast(httpx2.AsyncByteStream, response.stream), causes)
        if response.headers.get("content-encoding", "identity") != "identity":
            causes.append("compressed its answer, though asked not to")
            raise httpx2.ReadError("the answer's size cannot be bounded")
        if response.request.method != "POST":
            return
        causes.clear()
        if response.status_code in (401, 403):
            causes.append(f"refused {server.token_env}" if token else "wants a token (token_env)")
        elif response.is_redirect:
            causes.append("redirects to another address, which is not followed")
        elif response.is_error:
            causes.append(f"answered HTTP {response.status_code}")

    headers = {"Accept-Encoding": "identity"}
    if token:
        headers["Authorization"] = f"Bearer {token}"
    # Making a client reads the system's certificates.
    http = await asyncio.to_thread(
        httpx2.AsyncClient,
        headers=headers,
        timeout=server.timeout_seconds,
        event_hooks={"response": [watch]},
    )
    transport = streamable_http_client(server.url, http_client=http)
    try:
        async with (
            asyncio.timeout(server.timeout_seconds),
            http,
            Client(transport, cache=None, validate_tool_results=False) as client,
        ):
            yield client
    except Exception as error:
        raise server_error(server, causes[-1] if causes else _cause(error, server, token)) from None


def _cause(error: BaseException, server: McpServer, token: str | None) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, TimeoutError | httpx2.TimeoutException):
        return f"did not answer within {server.timeout_seconds:g} s"
    if isinstance(error, httpx2.TransportError):
        return f"cannot be reached at {server.url} ({type(error).__name__})"
    if isinstance(error, MCPError):
        return f"gave an error: {_truncated(_without_token(str(error), token), _MAX_ERROR_BYTES)}"
    return f"gave an answer that cannot be read ({type(error).__name__})"
