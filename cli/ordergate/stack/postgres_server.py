"""The stack's Postgres server."""

import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from ordergate.stack.binaries import find_postgres
from ordergate.stack.home import sync_folder, write_private
from ordergate.stack.postgres_folder import owner
from ordergate.stack.process import HOST, Server, claim_port, stop_orphans

_USER = _DATABASE = "ordergate"
_DATA = "data"
_DRAFT = "data.new"
_SETTINGS = {
    "listen_addresses": HOST,
    "unix_socket_directories": "",  # a socket's path is limited to about 100 bytes
    "max_connections": "300",
    "fsync": "on",
    "timezone": "UTC",
    "log_timezone": "UTC",
}


def postgres_url(port: int, password: str) -> str:
    return f"postgresql://{_USER}:{password}@{HOST}:{port}/{_DATABASE}"


def postgres_port_for(home: Path, nats_port: int) -> int:
    """The same port as last time when it is free, so that saved URLs keep working."""
    record = home / "postgres.port"
    port = nats_port
    with suppress(OSError, ValueError, OverflowError):
        port = claim_port(int(record.read_text()))
    while port == nats_port:
        port = claim_port(0)
    write_private(record, f"{port}\n")
    return port


def working_folders(folder: Path) -> list[Path]:
    return [folder, folder / _DATA, folder / _DRAFT]


def postgres_server(folder: Path, log: Path, port: int, password: str) -> Server:
    data = folder / _DATA
    program = find_postgres(data).path

    def prepare() -> None:
        stop_orphans(working_folders(folder))
        if not data.exists():
            _create_cluster(server, program, password)
        # Postgres would take a zombie, or a process that reuses the pid, for a running server.
        (data / "postmaster.pid").unlink(missing_ok=True)

    settings = [f"--{name}={value}" for name, value in _SETTINGS.items()]
    server = Server(
        "Postgres",
        [str(program), "-D", str(data), "-p", str(port), *settings],
        folder,
        log,
        ready_line="ready to accept connections",
        owner=owner(folder),
        prepare=prepare,
    )
    return server


def _create_cluster(server: Server, program: Path, password: str) -> None:
    """The data folder gets its name last, so one that has the name is complete."""
    draft = server.folder / _DRAFT
    if draft.exists():
        shutil.rmtree(draft)
    with tempfile.NamedTemporaryFile("w", dir=server.folder) as password_file:
        os.fchown(password_file.fileno(), server.folder.stat().st_uid, -1)
        print(password, file=password_file, flush=True)
        initdb = [str(program.with_name("initdb")), "-D", str(draft), "-U", _USER]
        login = ["--auth=scram-sha-256", f"--pwfile={password_file.name}"]
        server.run_step([*initdb, *login, "--encoding=UTF8", "--locale=C"])
    server.run_step(
        [str(program), "--single", "-D", str(draft), "--exit_on_error=on", "postgres"],
        stdin=f"CREATE DATABASE {_DATABASE}\n",
    )
    draft.rename(server.folder / _DATA)
    sync_folder(server.folder)
