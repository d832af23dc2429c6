"""TLS and credentials, against real servers."""

import os
from contextlib import ExitStack
from urllib.parse import urlencode

import pytest
from structlog.testing import capture_logs

from ordergate.stack.postgres_folder import postgres_folder
from ordergate.stack.postgres_server import postgres_server, postgres_url
from ordergate.stack.process import claim_port
from ordergate_contracts.errors import BadInput
from ordergate_ledger.db.migrate import migrate
from ordergate_runtime.bus.client import Bus
from ordergate_runtime.config.settings import Settings
from tests.support.deploy.certificates import Certificate, Nkey
from tests.support.deploy.nats_servers import nats_with
from tests.support.servers import temporary_home
from tests.support.stack import Stack

PASSWORD = "the-right-password"


@pytest.fixture
def start_nats(tmp_path):
    with ExitStack() as exits:

        def start(configuration):
            port = claim_port(0)
            server = nats_with(tmp_path / str(port), port, configuration)
            exits.callback(server.kill)
            server.start()
            return f"127.0.0.1:{port}"

        yield start


async def refusal(url, **settings):
    with pytest.raises(BadInput) as raised:
        await Bus(url, Settings(_env_file=None, **settings)).connect()
    assert PASSWORD not in str(raised.value)
    return str(raised.value)


async def test_an_order_is_filled_over_mutual_tls_and_each_mistake_is_named(tmp_path, start_nats):
    with temporary_home() as home, ExitStack() as exits:
        folder, port = postgres_folder(home), claim_port(0)
        authority, stranger = Certificate(folder, "authority"), Certificate(tmp_path, "stranger")
        server, client = (
            Certificate(folder, "server", authority),
            Certificate(tmp_path, "client", authority),
        )
        (folder / "hba").write_text("hostssl all all all scram-sha-256 clientcert=verify-ca\n")
        for path in folder.iterdir():
            os.chown(path, folder.stat().st_uid, -1)
        postgres = postgres_server(folder, home / "log", port, PASSWORD)
        postgres.command += ["--ssl=on", f"--hba_file={folder / 'hba'}"]
        postgres.command += [f"--ssl_cert_file={server.file}", f"--ssl_key_file={server.key_file}"]
        postgres.command += [f"--ssl_ca_file={authority.file}"]
        exits.callback(postgres.kill)
        postgres.start()
        address = start_nats(
            f"""jetstream {{}}
            authorization {{ user: services, password: "{PASSWORD}" }}
            tls {{ cert_file: "{server.file}", key_file: "{server.key_file}",
                   ca_file: "{authority.file}", verify: true }}"""
        )

        def ledger_url(password=PASSWORD, **changes):
            query = {"sslmode": "verify-full", "sslrootcert": authority.file}
            query |= {"sslcert": client.file, "sslkey": client.key_file} | changes
            return f"{postgres_url(port, password)}?{urlencode(query)}"

        for url, cause in {
            ledger_url(sslrootcert=stranger.file): "certificate verify failed",
            ledger_url(sslcert=tmp_path / "none"): "requires a valid client certificate",
            ledger_url("a-wrong-one"): "password authentication failed",
            ledger_url(sslmode="disable"): "no encryption",
        }.items():
            with pytest.raises(BadInput, match=f"{cause}.*ORDERGATE_POSTGRES_URL") as raised:
                await migrate(url)
            assert PASSWORD not in str(raised.value)

        url = f"tls://services:{PASSWORD}@{address}"
        trust = {"nats_ca_file": authority.file}
        tls = trust | {"nats_cert_file": client.file, "nats_key_file": client.key_file}
        unknown = {"nats_cert_file": stranger.file, "nats_key_file": stranger.key_file}
        for changes, cause in [
            ({"nats_ca_file": stranger.file}, "ORDERGATE_NATS_CA_FILE is the authority"),
            ({"nats_ca_file": None}, "ORDERGATE_NATS_CA_FILE is the authority"),
            ({"nats_ca_file": client.key_file}, "cannot read a PEM certificate"),
            ({"nats_cert_file": None, "nats_key_file": None}, "client certificate that it trusts"),
            (unknown, "client certificate that it trusts"),
            ({"nats_key_file": stranger.key_file}, "certificate and its key"),
        ]:
            assert cause in await refusal(url, **tls | changes)
        assert "user and password" in await refusal(f"tls://services:wrong@{address}", **tls)

        # The stack's own client has no certificate, so it gets a plain server that is not used.
        plain = start_nats("jetstream {}")
        assert "does not offer TLS" in await refusal(f"tls://services:{PASSWORD}@{plain}")
        assert "does not offer TLS" in await refusal(f"nats://{plain}", **trust)
        async with Stack(f"nats://{plain}", ledger_url(), tmp_path) as stack:
            stack.nats_url = url
            await stack.start(**tls)
            assert (await stack.filled(await stack.invoke()))["status"] == "completed"


async def test_a_creds_file_signs_in(tmp_path, start_nats):
    operator, system, account = Nkey("operator"), Nkey("account"), Nkey("account")
    unlimited = dict.fromkeys(("subs", "data", "payload"), -1)
    limits = unlimited | dict.fromkeys(("conn", "streams", "consumer", "disk_storage"), -1)
    address = start_nats(
        f"""jetstream {{}}
        operator: "{operator.vouch_for(operator)}"
        system_account: {system.public}
        resolver: MEMORY
        resolver_preload {{
          {system.public}: "{operator.vouch_for(system)}"
          {account.public}: "{operator.vouch_for(account, limits=limits | {"mem_storage": -1})}"
        }}"""
    )
    user, path = Nkey("user"), tmp_path / "user.creds"

    def write(seed):
        parts = {"NATS USER JWT": account.vouch_for(user, **unlimited), "USER NKEY SEED": seed}
        blocks = (
            f"-----BEGIN {k}-----\n{text}\n------END {k}------\n" for k, text in parts.items()
        )
        path.write_text("\n".join(blocks))

    for seed, cause in ((Nkey("user").seed, "refused our credentials"), ("SU", "lacks a user's")):
        write(seed)
        assert cause in await refusal(f"nats://{address}", nats_creds_file=path)
    write(user.seed)
    bus = Bus(f"nats://{address}", Settings(_env_file=None, nats_creds_file=path))
    await bus.connect()
    assert await bus.order_publisher.open(afresh=True)
    await bus.stop()


async def test_a_server_that_cannot_serve_says_why(start_nats):
    assert "JetStream turned on" in await refusal(f"nats://{start_nats('')}")
    small = start_nats("jetstream { max_file_store: 1MB }")
    assert "no room for the stream" in await refusal(f"nats://{small}")
    assert "must be like nats://" in await refusal(f"nats://services:{PASSWORD}/@{small}")
    strict = start_nats(
        """jetstream {}
        authorization { users: [{user: sla, password: a, permissions: {publish: "other"}}] }"""
    )
    with capture_logs() as logs:
        assert "lacks a right" in await refusal(f"nats://sla:a@{strict}")
    assert "stream.list" in logs[0]["cause"].lower()
