import io
import os

import pytest

from ordergate.stack import binaries
from ordergate.stack.binaries import ensure_servers, find_nats, find_postgres
from ordergate_contracts.errors import BadInput


@pytest.fixture
def program(tmp_path, monkeypatch):
    """Puts a script on the PATH of a machine that has nothing else installed."""
    monkeypatch.setattr(binaries, "_FOLDERS", dict.fromkeys(binaries._FOLDERS, ()))
    monkeypatch.setenv("PATH", str(tmp_path))

    def add(name, script, folder="."):
        path = tmp_path / folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{path.parent}")
        return path

    return add


@pytest.fixture
def brew_that_installs_nats(program, tmp_path):
    program("postgres", "echo 'postgres (PostgreSQL) 17.2 (Homebrew)'")
    program("bottle", "echo 'nats-server: v2.11.0'")
    program("brew", f'/bin/cp "{tmp_path}/bottle" "{tmp_path}/$2"')


def test_missing_and_old_servers_are_refused_with_the_command(program):
    program("apt-get", "exit 1")
    program("nats-server", "echo 'nats-server: v2.8.4'")
    with pytest.raises(BadInput, match=r"2\.9 or newer.*apt-get install nats-server postgresql$"):
        ensure_servers(install=False)


def test_without_a_package_manager_the_refusal_names_the_makers_site(program):
    for install in (False, True):
        with pytest.raises(BadInput, match=r"nats\.io"):
            ensure_servers(install)


def test_an_old_server_does_not_hide_a_newer_one(program):
    program("nats-server", "echo 'nats-server: v2.8.4'")
    program("nats-server", "echo 'nats-server: v2.10.1'", "later")
    assert find_nats().version == (2, 10, 1)


@pytest.mark.usefixtures("brew_that_installs_nats")
def test_only_what_is_missing_is_installed(tmp_path):
    ensure_servers(install=True)
    assert find_nats().version == (2, 11, 0)
    assert not list(tmp_path.glob("postgresql*"))


@pytest.mark.usefixtures("brew_that_installs_nats")
def test_a_person_at_a_terminal_is_asked_first(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr("sys.stdin", Terminal("\ny\n"))
    monkeypatch.setattr("sys.stderr", Terminal())
    with pytest.raises(BadInput, match="brew install nats-server"):
        ensure_servers(install=False)
    ensure_servers(install=False)
    assert find_nats().version == (2, 11, 0)


def test_a_failed_install_shows_the_package_managers_words(program):
    program("brew", "echo 'no space left'; exit 1")
    with pytest.raises(BadInput, match="no space left"):
        ensure_servers(install=True)


def test_a_data_folder_keeps_the_major_version_that_made_it(program, tmp_path):
    old = program("postgres", "echo 'postgres (PostgreSQL) 15.4 (Debian 15.4-1)'", "15")
    new = program("postgres", "echo 'postgres (PostgreSQL) 18beta1'", "18")
    assert find_postgres(tmp_path).path == new
    (tmp_path / "PG_VERSION").write_text("15\n")
    assert find_postgres(tmp_path).path == old
    old.unlink()
    with pytest.raises(BadInput, match="made by Postgres 15, which is no longer installed"):
        find_postgres(tmp_path)
