"""Runs a home's NATS and Postgres for as long as a `with` block lasts."""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from ordergate.stack.home import file_errors, locked
from ordergate.stack.nats_server import nats_port_for, nats_server
from ordergate.stack.nats_users import ROLES, SERVICES_USER
from ordergate.stack.postgres_folder import outside_folder, postgres_folder
from ordergate.stack.postgres_server import (
    postgres_port_for,
    postgres_server,
    postgres_url,
    working_folders,
)
from ordergate.stack.process import HOST, Server, stop_orphans
from ordergate.stack.secrets import load_secrets
from ordergate_contracts.errors import BadInput


@dataclass(frozen=True)
class Servers:
    nats_url: str
    services_nats_url: str = field(repr=False)
    postgres_url: str = field(repr=False)
    nats_users: dict[str, dict[str, str]] = field(repr=False)
    nats: Server
    postgres: Server


@contextmanager
def local_servers(home: Path, nats_port: int | None) -> Iterator[Servers]:
    """Start both servers on loopback. A `nats_port` of None means 4222, and 0 any free port."""
    with ExitStack() as stack:
        with file_errors(home):
            home = home.expanduser().resolve()
            stack.enter_context(_lock_home(home))
            folder = postgres_folder(home)
            stack.enter_context(_lock_postgres(home, folder))
            servers = _configure(home, folder, nats_port_for(nats_port))
        stack.callback(servers.postgres.stop)
        stack.callback(servers.nats.stop)
        servers.nats.launch()
        servers.postgres.start()
        servers.nats.wait_until_ready()
        yield servers


def remove_home(home: Path) -> None:
    """Delete a throwaway home, with whatever it keeps elsewhere or left running."""
    home = home.expanduser().resolve()
    if not home.exists():
        return
    with _lock_home(home):
        if folder := outside_folder(home):
            with _lock_postgres(home, folder):
                shutil.rmtree(folder)
        else:
            stop_orphans(working_folders(home / "postgres"))
        shutil.rmtree(home)


@contextmanager
def _lock_home(home: Path) -> Iterator[None]:
    folder = home / "nats"
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.mkdir(mode=0o700, exist_ok=True)
    if (user_id := folder.stat().st_uid) != os.geteuid():
        raise BadInput(
            f"the stack in {home} belongs to user {user_id}; "
            "run as that user, or choose another folder with --home"
        )
    refusal = f"a stack is already running in {home}; stop it, or start another with --home DIR"
    with locked(folder, refusal):
        stop_orphans([folder.resolve()])
        yield


@contextmanager
def _lock_postgres(home: Path, folder: Path) -> Iterator[None]:
    # A copy of root's home links to the same data as the original.
    with locked(folder, f"{home} shares {folder} with a stack that is running; stop that one"):
        stop_orphans(working_folders(folder))
        yield


def _configure(home: Path, folder: Path, nats_port: int) -> Servers:
    secrets = load_secrets(home)
    passwords = secrets.nats_passwords
    port = postgres_port_for(home, nats_port)
    logs = home / "logs"
    logs.mkdir(mode=0o700, exist_ok=True)
    return Servers(
        nats_url=f"nats://{HOST}:{nats_port}",
        services_nats_url=f"nats://{SERVICES_USER}:{passwords[SERVICES_USER]}@{HOST}:{nats_port}",
        postgres_url=postgres_url(port, secrets.postgres_password),
        nats_users={role: {"user": role, "password": passwords[role]} for role in ROLES},
        nats=nats_server((home / "nats").resolve(), logs / "nats.log", nats_port, passwords),
        postgres=postgres_server(folder, logs / "postgres.log", port, secrets.postgres_password),
    )
