"""A home's passwords and API tokens, which are generated once."""

import json
from pathlib import Path
from secrets import token_hex, token_urlsafe

from pydantic import Field

from ordergate.stack.home import file_errors, locked, read_private, write_private
from ordergate.stack.nats_users import USERS
from ordergate_contracts.models import Model

_API_USERS = ("admin", "trader", "approver", "approver2", "viewer")


class Secrets(Model):
    postgres_password: str = Field(repr=False)
    nats_passwords: dict[str, str] = Field(repr=False)
    tokens: dict[str, str] = Field(repr=False)


def load_secrets(home: Path) -> Secrets:
    path = home / "secrets.json"
    with file_errors(home):
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
    with locked(home):
        secrets = read_private(path, Secrets, "restore it, or start afresh with another --home")
        if secrets is None:
            secrets = Secrets(
                postgres_password=token_hex(24),
                nats_passwords={user: token_hex(24) for user in USERS},
                tokens={user: f"og_{token_urlsafe(32)}" for user in _API_USERS},
            )
            write_private(path, json.dumps(secrets.as_json(), indent=2) + "\n")
    return secrets


def tokens(home: Path) -> dict[str, str]:
    """The API token of each of the local stack's users."""
    return load_secrets(home).tokens
