"""`connection.json`, which tells the other commands how to reach the local stack."""

import json
from pathlib import Path
from typing import Literal

import psutil
from pydantic import Field

from ordergate.stack.home import read_private, write_private
from ordergate_contracts.config.llm import Vendor
from ordergate_contracts.errors import BadInput
from ordergate_contracts.models import Model

_FILE = "connection.json"


class Connection(Model):
    api_url: str | None
    nats_url: str
    services_nats_url: str = Field(repr=False)
    postgres_url: str = Field(repr=False)
    tokens: dict[str, str] = Field(repr=False)
    nats_users: dict[str, dict[str, str]] = Field(repr=False)
    # What a service that joins the stack must share with it. The model's key is never kept.
    config: Path | None = None
    market_data: str | None = None
    news: str | None = None
    market_clock_offset_seconds: float = 0  # the market's time less the real time
    llm_provider: Literal[Vendor, "rules"] | None = None
    llm_model: str | None = None
    pid: int | None = None


def write_connection(home: Path, connection: Connection) -> None:
    write_private(home / _FILE, json.dumps(connection.as_json(), indent=2) + "\n")


def read_connection(home: Path) -> Connection:
    connection = read_private(home / _FILE, Connection, "`ordergate up` writes it again")
    if connection is None:
        raise BadInput(
            f"no stack has started in {home}; run `ordergate up`, or name its folder with --home"
        )
    return connection


def running_config(home: Path) -> Path | None:
    """The config folder of the home's stack, if that seems to be running. Only for hints."""
    try:
        connection = read_connection(home)
    except BadInput:
        return None
    return connection.config if connection.pid and psutil.pid_exists(connection.pid) else None
