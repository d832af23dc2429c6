"""`console` and `mcp`, which give a browser and an MCP client access to the stack."""

from ordergate.commands import options
from ordergate.commands.session import Session
from ordergate.views.terminal import unbroken


def console(session: Session) -> None:
    """Print a link that signs you in to the web console, once."""
    link = session.connect("admin").post("/sign-in-links")
    session.show(link, unbroken(link["url"]))


def mcp(user: options.As = None, home: options.Home = None) -> None:
    """Serve the running stack's MCP tools over stdio."""
    from ordergate.calls.mcp_bridge import serve

    serve(home, user)
