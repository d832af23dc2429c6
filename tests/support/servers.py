"""Real servers for the tests: containers where Docker answers, else the installed binaries."""

import tempfile
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import docker
import requests
import yaml

from ordergate.stack.servers import local_servers, remove_home
from tests.support.paths import CHECKOUT

COMPOSE_FILE = CHECKOUT / "docker-compose.yml"


@dataclass(frozen=True)
class BackingServers:
    nats_url: str  # has every right
    postgres_url: str  # may create databases


def backing_servers():
    return _containers() if _docker_answers() else _binaries()


@contextmanager
def temporary_home():
    home = Path(tempfile.mkdtemp(prefix="ordergate-test-"))
    try:
        yield home
    finally:
        remove_home(home)


def _docker_answers():
    try:
        with closing(docker.from_env(timeout=5)) as client:
            return client.ping()
    except (docker.errors.DockerException, requests.RequestException):
        return False


@contextmanager
def _containers():
    from testcontainers.community.nats import NatsContainer
    from testcontainers.community.postgres import PostgresContainer

    deployed = yaml.safe_load(COMPOSE_FILE.read_text())["services"]
    nats = NatsContainer(deployed["nats"]["image"], jetstream=True)
    postgres = PostgresContainer(deployed["postgres"]["image"], driver=None)
    with nats, postgres.with_command("postgres -c max_connections=300"):
        yield BackingServers(nats.nats_uri(), postgres.get_connection_url())


@contextmanager
def _binaries():
    with temporary_home() as home, local_servers(home, nats_port=0) as servers:
        yield BackingServers(servers.services_nats_url, servers.postgres_url)
