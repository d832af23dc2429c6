"""`mcp`."""

from ordergate.commands import options


def mcp(user: options.As = None, home: options.Home = None) -> None:
    """Serve the running stack's MCP tools over stdio."""
    from ordergate.calls.mcp_bridge import serve

    serve(home, user)
