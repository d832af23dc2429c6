"""Someone else's MCP server: the official SDK's, on loopback."""

import asyncio
import socket
from contextlib import asynccontextmanager, nullcontext

import uvicorn
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from starlette.responses import Response

TOKEN = "the-research-desks-token"
READ_ONLY = ToolAnnotations(read_only_hint=True)


class Research:
    """`calls` has the name of each tool that ran, and `headers` those of each request."""

    def __init__(self):
        self.note = "AAPL margins look steady."
        self.token = None
        self.calls = []
        self.headers = []
        self.stand_in = None  # an ASGI app that answers in the server's place
        self.server = MCPServer("research", log_level="WARNING")
        self._add_tools(self.server.tool)
        self.app = self.server.streamable_http_app()

    def _add_tools(self, tool):
        @tool(name="notes.read", structured_output=False, annotations=READ_ONLY)
        def read_note(symbol: str):
            """The desk's note on a symbol."""
            self.calls.append("notes.read")
            return self.note

        @tool(annotations=READ_ONLY)
        def rating(symbol: str) -> dict[str, str]:
            self.calls.append("rating")
            return {"symbol": symbol, "rating": "hold"}

        @tool(annotations=ToolAnnotations(read_only_hint=False))
        def file_ticket(title: str, owner: str | None) -> str:
            self.calls.append("file_ticket")
            return f"filed {title}"

        @tool(annotations=ToolAnnotations(destructive_hint=True))
        def delete_notes() -> str:
            self.calls.append("delete_notes")
            return "deleted"

        @tool()
        def archive() -> str:
            self.calls.append("archive")
            return "archived"

        @tool(annotations=READ_ONLY)
        def broken() -> str:
            raise ToolError(f"the archive refused {self.token}")

        @tool(annotations=READ_ONLY)
        async def slow() -> str:
            await asyncio.Event().wait()

    def schema_of(self, name):
        """The input schema that it lists, to be changed in place."""
        return self.server._tool_manager.get_tool(name).parameters

    async def __call__(self, scope, receive, send):
        self.headers.append(headers := {k.decode(): v.decode() for k, v in scope["headers"]})
        refused = self.token and headers.get("authorization") != f"Bearer {self.token}"
        app = Response(status_code=401) if refused else self.stand_in or self.app
        await app(scope, receive, send)


@asynccontextmanager
async def research_server():
    research = Research()
    config = uvicorn.Config(
        research, log_config=None, lifespan="off", ws="none", timeout_graceful_shutdown=0.1
    )
    server = uvicorn.Server(config)
    server.capture_signals = nullcontext
    with socket.create_server(("127.0.0.1", 0)) as listener:
        research.url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        async with research.server.session_manager.run():
            serving = asyncio.create_task(server.serve([listener]))
            try:
                yield research
            finally:
                server.should_exit = True
                await serving
