"""Where the HTTP API is and how to call it, for the commands and the Python client alike."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import httpx

from ordergate_contracts.errors import BadInput, suggest


def find_api(
    url: str | None,
    token: str | None,
    home: Path | str | None,
    user: str | None,
    *,
    default_user: str,
    user_option: str,
) -> tuple[str, str]:
    """The URL and the token: as given, or from the environment, or from the local stack.

    `user_option` is how the caller spells the choice of a user, for error messages.
    """
    if url is not None and token is not None:
        return url, token
    # Slow to import, and not needed by a caller who gives both.
    from ordergate.stack.connection import read_connection
    from ordergate_runtime.config.settings import load_settings

    settings = load_settings(home=home)
    if url is None and home is None:
        url = settings.api_url or None
    if token is None and not user and settings.token:
        token = settings.token.get_secret_value()
    if url is not None:
        if token is None:
            raise BadInput(
                f"a URL needs a token, as in ORDERGATE_TOKEN; {user_option} is for the local stack"
            )
        return url, token
    connection = read_connection(settings.home)
    if not connection.api_url:
        raise BadInput("the stack runs without its api service; set ORDERGATE_API_URL to reach one")
    if (name := user or default_user) not in connection.tokens:
        raise BadInput(
            f"{user_option}: the local stack has no user '{name}'; "
            f"{suggest(name, connection.tokens)} For a user that you added, set ORDERGATE_TOKEN"
        )
    return connection.api_url, connection.tokens[name] if token is None else token


def http_options(url: str, token: str) -> dict[str, Any]:
    """The arguments of an httpx client."""
    token = token.strip()
    if not (token and token.isascii() and token.isprintable()):
        raise BadInput("token: is empty, or holds characters that no token has")
    try:
        address = httpx.URL(url)
    except httpx.InvalidURL:
        address = httpx.URL()
    if address.scheme not in ("http", "https") or not address.host:
        raise BadInput("url: must be an address such as https://ordergate.example.com")
    return {
        "base_url": address,
        "headers": {"Authorization": f"Bearer {token}", "Content-Type": "application/json"},
        # A proxy in the environment is for the outside world, and must not see a local token.
        "trust_env": address.host not in ("127.0.0.1", "localhost", "::1"),
    }


def problem_of(response: httpx.Response) -> dict[str, Any]:
    """What a failed response says. A proxy's error may lack any of the keys that ours have."""
    problem: dict[str, Any] = {"code": "http_error", "detail": f"HTTP {response.status_code}"}
    if (seconds := response.headers.get("Retry-After", "")).isdecimal():
        problem["retry_after_seconds"] = int(seconds)
    with suppress(ValueError, TypeError):
        problem = problem | response.json()
    return problem | {"status": response.status_code}
