"""Where Ordergate is, and as whom to call it."""

from pathlib import Path
from typing import Any

import httpx

from ordergate.client.errors import bad_input
from ordergate_contracts.errors import BadInput, suggest


def http_options(
    url: str | None, token: str | None, home: Path | str | None, user: str | None
) -> dict[str, Any]:
    """The arguments of an httpx client."""
    if url is not None and home is not None:
        raise bad_input("give url or home, not both")
    if token is not None and user is not None:
        raise bad_input("give token or user, not both")
    if url is None or token is None:
        try:
            url, token = _find(url, token, home, user)
        except BadInput as fault:
            raise bad_input(str(fault)) from None
    token = token.strip()
    if not (token and token.isascii() and token.isprintable()):
        raise bad_input("token: is empty, or holds characters that no token has")
    try:
        address = httpx.URL(url)
    except httpx.InvalidURL:
        address = httpx.URL()
    if address.scheme not in ("http", "https") or not address.host:
        raise bad_input("url: must be an address such as https://ordergate.example.com")
    return {
        "base_url": address,
        "headers": {"Authorization": f"Bearer {token}", "Content-Type": "application/json"},
        # A proxy in the environment is for the outside world, and must not see a local token.
        "trust_env": address.host not in ("127.0.0.1", "localhost", "::1"),
    }


def _find(
    url: str | None, token: str | None, home: Path | str | None, user: str | None
) -> tuple[str, str]:
    # Slow to import, and not needed by a caller who gives both.
    from ordergate.stack.connection import read_connection
    from ordergate_runtime.config.settings import load_settings

    settings = load_settings(home=home)
    if url is None and home is None:
        url = settings.api_url
    if token is None and user is None and settings.token:
        token = settings.token.get_secret_value()
    if url is not None:
        if token is None:
            raise BadInput("a URL needs token= or ORDERGATE_TOKEN; user= is for the local stack")
        return url, token
    connection = read_connection(settings.home)
    if not connection.api_url:
        raise BadInput("the stack runs without its api service; set ORDERGATE_API_URL to reach one")
    name = user or "trader"
    if name not in connection.tokens:
        raise BadInput(f"user: the local stack has no '{name}'; {suggest(name, connection.tokens)}")
    return connection.api_url, connection.tokens[name] if token is None else token
