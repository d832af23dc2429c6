"""Finds the installed nats-server and Postgres. Run as a module, it installs what is missing."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ordergate.stack.packages import NATS, POSTGRES, Package, install_command, install_packages
from ordergate_contracts.errors import BadInput

Version = tuple[int, ...]

_HOMEBREW = ("opt/homebrew", "usr/local", "home/linuxbrew/.linuxbrew")
# Where package managers put the servers without putting them on the PATH.
_FOLDERS = {
    NATS: ("usr/sbin", *(f"{prefix}/bin" for prefix in _HOMEBREW)),
    POSTGRES: (
        "usr/lib/postgresql/*/bin",
        *(f"{prefix}/opt/postgresql*/bin" for prefix in _HOMEBREW),
    ),
}


@dataclass(frozen=True)
class Program:
    path: Path
    version: Version


def ensure_servers(install: bool) -> None:
    """Install the missing servers if told to, or if the person at the terminal agrees."""
    missing = [package for package in (NATS, POSTGRES) if not any(_installed(package))]
    if not missing:
        return
    if not (install or _agrees_to_install(missing)):
        raise _not_installed(missing)
    install_packages(missing)
    for package in missing:
        if not any(_installed(package)):
            raise BadInput(f"this system's packages have no {package}; get it from {package.site}")


def find_nats() -> Program:
    for program in _installed(NATS):
        return program
    raise _not_installed([NATS])


def find_postgres(data: Path) -> Program:
    """The major version that made this data folder, or the newest for a new one."""
    programs = sorted(_installed(POSTGRES), key=lambda program: program.version, reverse=True)
    if not (data / "PG_VERSION").exists():
        if not programs:
            raise _not_installed([POSTGRES])
        return programs[0]
    major = (data / "PG_VERSION").read_text().strip()
    for program in programs:
        if str(program.version[0]) == major:
            return program
    raise BadInput(
        f"{data} was made by Postgres {major}, which is no longer installed, and no other major "
        f"version can read it; install it again (postgresql-{major} from apt, postgresql@{major} "
        "from Homebrew), or start afresh with another --home"
    )


def _installed(package: Package) -> Iterator[Program]:
    folders = os.get_exec_path()
    folders += [str(folder) for pattern in _FOLDERS[package] for folder in Path("/").glob(pattern)]
    found = (shutil.which(package.program, path=folder) for folder in folders)
    for path in dict.fromkeys(Path(path).resolve() for path in found if path):
        if (version := _version(path)) >= package.oldest:
            yield Program(path, version)


def _version(program: Path) -> Version:
    with suppress(OSError, subprocess.SubprocessError):
        output = subprocess.check_output([program, "--version"], text=True, timeout=30)
        if match := re.search(r"\d+(\.\d+)*", output):
            return tuple(int(part) for part in match[0].split("."))
    return ()


def _needs(missing: list[Package]) -> str:
    return f"the local stack needs {' and '.join(map(str, missing))}"


def _agrees_to_install(missing: list[Package]) -> bool:
    command = install_command(missing)
    if not (command and sys.stdin.isatty() and sys.stderr.isatty()):
        return False
    print(f"To run, {_needs(missing)}:\n  {command}", file=sys.stderr)
    print("Install now? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _not_installed(missing: list[Package]) -> BadInput:
    if command := install_command(missing):
        return BadInput(f"{_needs(missing)}; add --install-servers, or run: {command}")
    sites = " and ".join(package.site for package in missing)
    return BadInput(f"{_needs(missing)} on the PATH; see {sites}")


if __name__ == "__main__":
    try:
        ensure_servers(install=True)
    except BadInput as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
