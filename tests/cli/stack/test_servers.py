import os
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import nats
import psutil
import psycopg
import pytest

from ordergate.stack.nats_server import configuration
from ordergate.stack.process import stop_orphans
from ordergate.stack.secrets import load_secrets
from ordergate.stack.servers import local_servers, remove_home
from ordergate_contracts.errors import BadInput
from tests.support.servers import temporary_home
from tests.support.timeouts import WAIT_SECONDS

OWNER = """
import sys, pathlib
from ordergate.stack.servers import local_servers
with local_servers(pathlib.Path(sys.argv[1]), 0) as servers:
    print(servers.nats.pid, servers.postgres.pid, servers.postgres_url, flush=True)
    sys.stdin.read()
"""


def ask(url, query):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(query)
        return cursor.fetchone()[0] if cursor.description else None


def alive(process):
    return process.is_running() and process.status() != psutil.STATUS_ZOMBIE


@contextmanager
def another_owner(home):
    command = [sys.executable, "-c", OWNER, home]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as owner:
        *pids, url = owner.stdout.readline().decode().split()
        yield owner, [psutil.Process(int(pid)) for pid in pids], url


@pytest.fixture(scope="module")
def running():
    with temporary_home() as home, local_servers(home, 0) as servers:
        yield home, servers


def test_postgres_is_durable_private_and_utf8(running):
    url = running[1].postgres_url
    expected = {
        "fsync": "on",
        "synchronous_commit": "on",
        "server_encoding": "UTF8",
        "max_connections": "300",
        "listen_addresses": "127.0.0.1",
        "unix_socket_directories": "",
    }
    assert {name: ask(url, f"SHOW {name}") for name in expected} == expected
    with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
        psycopg.connect(url, password="wrong")


def test_nats_listens_on_loopback_alone(running):
    connections = psutil.Process(running[1].nats.pid).net_connections()
    assert {connection.laddr.ip for connection in connections} == {"127.0.0.1"}


@pytest.mark.parametrize(("version", "syncs"), [((2, 9, 10), False), ((2, 10, 0), True)])
def test_nats_syncs_every_write_where_it_can(tmp_path, version, syncs):
    text = configuration(version, 4222, load_secrets(tmp_path).nats_passwords)
    assert ("sync_interval: always" in text) == syncs


def test_secrets_are_in_private_files_and_on_no_command_line(running):
    home, servers = running
    secrets = load_secrets(home)
    passwords = [secrets.postgres_password, *secrets.nats_passwords.values()]
    for server in (servers.nats, servers.postgres):
        shown = " ".join(psutil.Process(server.pid).cmdline()) + server.log.read_text()
        assert not any(password in shown for password in passwords)
    for name in ("secrets.json", "nats/nats.conf"):
        assert (home / name).stat().st_mode & 0o777 == 0o600


def test_ctrl_c_does_not_reach_the_servers(running):
    _, servers = running
    assert os.getpgrp() not in {os.getpgid(servers.nats.pid), os.getpgid(servers.postgres.pid)}


def test_a_running_home_is_neither_started_again_nor_removed(running):
    home, servers = running
    with pytest.raises(BadInput, match="already running"), local_servers(home, 0):
        pass
    with pytest.raises(BadInput, match="already running"):
        remove_home(home)
    assert servers.nats.running()
    assert servers.postgres.running()


def test_a_copy_of_a_running_home_leaves_the_original_alone(running, home):
    original, servers = running
    home.mkdir()
    (home / "postgres").symlink_to((original / "postgres").resolve())
    with pytest.raises(BadInput, match="a stack that is running"), local_servers(home, 0):
        pass
    (home / "postgres").unlink()
    assert ask(servers.postgres_url, "SELECT 1") == 1


@pytest.mark.parametrize("end", ["stop", "kill"])
async def test_a_server_comes_back_on_its_port_with_its_data(running, end):
    _, servers = running
    ask(servers.postgres_url, f"CREATE TABLE before_{end} AS SELECT 7")
    async with await nats.connect(servers.services_nats_url) as client:
        await client.jetstream(timeout=WAIT_SECONDS).add_stream(name=end, subjects=[end])
        await client.jetstream(timeout=WAIT_SECONDS).publish(end, b"kept")
    for server in (servers.nats, servers.postgres):
        getattr(server, end)()
        assert not server.running()
        server.start()
    assert ask(servers.postgres_url, f"TABLE before_{end}") == 7
    async with await nats.connect(servers.services_nats_url) as client:
        assert (await client.jetstream(timeout=WAIT_SECONDS).get_msg(end, 1)).data == b"kept"


def test_an_awkward_home_keeps_its_data_until_it_is_removed(home, monkeypatch):
    home.mkdir()
    monkeypatch.chdir(home)
    monkeypatch.setenv("PGPORT", "not a port")
    awkward = Path("my 'désk' \"$HOME\"", "x" * 200)
    with local_servers(awkward, 0) as first:
        ask(first.postgres_url, "CREATE TABLE kept AS SELECT 'é€'::text")
    assert not first.nats.running()
    assert not first.postgres.running()
    with local_servers(awkward, 0) as second:
        assert (second.postgres_url, second.nats_users) == (first.postgres_url, first.nats_users)
    taken = socket.create_server(("127.0.0.1", urlsplit(first.postgres_url).port))
    with taken, local_servers(awkward, 0) as third:
        assert ask(third.postgres_url, "TABLE kept") == "é€"
    remove_home(awkward)
    assert not awkward.exists()
    assert not third.postgres.folder.exists()


@pytest.mark.parametrize("servers_die_too", [False, True])
def test_a_killed_stack_is_recovered(running, home, servers_die_too):
    with another_owner(home) as (owner, left, url):
        ask(url, "CREATE TABLE kept AS SELECT 7")
        owner.kill()
    if servers_die_too:
        for process in left:
            process.kill()
        # As after a reboot: the pid now belongs to another Postgres, of the same user.
        pid_file = home / "postgres/data/postmaster.pid"
        pid_file.write_text(f"{running[1].postgres.pid}\n" + pid_file.read_text().split("\n", 1)[1])
    with local_servers(home, 0) as servers:
        assert ask(servers.postgres_url, "TABLE kept") == 7
        assert not any(map(alive, left))
    assert running[1].nats.running()
    assert ask(running[1].postgres_url, "SELECT 1") == 1


def test_another_program_in_the_folder_is_not_a_leftover(tmp_path):
    with subprocess.Popen(["cat"], cwd=tmp_path, stdin=subprocess.PIPE) as bystander:
        stop_orphans([tmp_path])
        assert bystander.poll() is None


def test_a_taken_port_names_the_option(home):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        refusal = pytest.raises(BadInput, match=f"port {port} is taken.*--nats-port")
        with refusal, local_servers(home, port):
            pass


def test_a_half_made_cluster_is_made_again_and_a_broken_one_shows_its_log(home):
    with pytest.raises(BadInput, match="--nats-port"), local_servers(home, 70000):
        pass
    (home / "postgres/data.new").mkdir()
    (home / "postgres/data.new/PG_VERSION").write_text("1")
    with local_servers(home, 0) as servers:
        assert ask(servers.postgres_url, "SELECT current_database()") == "ordergate"
    (home / "postgres/data/postgresql.conf").write_text("nonsense = 1\n")
    refusal = pytest.raises(BadInput, match=r"(?s)Postgres did not start.*postgres\.log.*nonsense")
    with refusal, local_servers(home, 0):
        pass
    assert not [p for p in psutil.Process().children() if str(home) in " ".join(p.cmdline())]


def test_a_lost_ledger_is_not_replaced_by_an_empty_one(home, tmp_path):
    home.mkdir()
    (home / "postgres").symlink_to(tmp_path / "lost")
    with pytest.raises(BadInput, match="lost, which is gone"), local_servers(home, 0):
        pass


def test_a_home_that_is_a_file_names_the_option(tmp_path):
    file = shutil.copy(__file__, tmp_path)
    with pytest.raises(BadInput, match="--home"), local_servers(Path(file), 0):
        pass
