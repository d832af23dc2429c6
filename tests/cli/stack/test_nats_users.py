"""Each outside role, as a plain client: on the local stack, and on deploy/nats.conf."""

import asyncio
import shutil
from contextlib import asynccontextmanager

import nats
import pytest
from nats.js.api import ConsumerConfig

from ordergate.stack.nats_server import nats_server
from ordergate.stack.nats_users import DEPLOYED_USERS, ROLES, SERVICE_USERS, USERS, authorization
from ordergate.stack.process import claim_port
from ordergate_runtime.bus.provisioning import Provisioner
from ordergate_runtime.bus.streams import ORDER_PULLS
from ordergate_runtime.config.settings import Settings
from tests.support.deploy.nats_servers import DEPLOYED, deployed_configuration, nats_with
from tests.support.timeouts import WAIT_SECONDS

PASSWORDS = {user: f"12e4{user}" for user in DEPLOYED_USERS}
STREAMS = {
    "ORDERS": ["approved_actions"],
    "CANCELS": ["orders.cancel"],
    "CONTROL_STATE": ["control.state"],
    "INBOUND": ["signals.in", "market.quotes", "market.news", "orders.reported", "control.halt"],
}
OWN = {
    "signals.in": "feed",
    "market.quotes": "quotes",
    "market.news": "quotes",
    "orders.reported": "oms",
    "control.halt": "ops",
}
SUBJECTS = [subject for subjects in STREAMS.values() for subject in subjects]
SUBJECTS += ["signals.screened", "proposals", "approvals.decided", "_INBOX.a", "_INBOX_services.a"]


def deployed_server(folder, port):
    variables = {f"NATS_{user.upper()}_PASSWORD": f'"{PASSWORDS[user]}"' for user in PASSWORDS}
    return nats_with(folder, port, deployed_configuration(), variables)


@pytest.fixture(params=["local", "deployed"])
def url(request, tmp_path):
    port = claim_port(0)
    if request.param == "local":
        server = nats_server(tmp_path, tmp_path / "log", port, PASSWORDS)
    else:
        server = deployed_server(tmp_path, port)
    server.start()
    yield f"nats://127.0.0.1:{port}"
    server.stop()


@asynccontextmanager
async def connected(url, user):
    errors = asyncio.Queue()
    client = await nats.connect(
        url, user=user, password=PASSWORDS[user], inbox_prefix=f"_INBOX_{user}", error_cb=errors.put
    )
    async with client:
        yield client, errors
        await client.flush(WAIT_SECONDS)
    assert errors.empty()


@pytest.fixture
async def services(url):
    async with connected(url, "services") as (client, _):
        streams = client.jetstream(timeout=WAIT_SECONDS)
        for name, subjects in STREAMS.items():
            await streams.add_stream(name=name, subjects=subjects)
        for name in ("ORDERS", "CANCELS"):
            await streams.add_consumer(name, ConsumerConfig(durable_name="oms"))
        yield streams


def test_the_deployed_file_grants_what_the_code_lists():
    expected = authorization({user: f"$NATS_{user.upper()}_PASSWORD" for user in DEPLOYED_USERS})
    assert DEPLOYED.read_text().endswith(expected), f"end deploy/nats.conf with:\n{expected}"


async def test_each_role_publishes_its_own_subject(url, services):
    for subject, role in OWN.items():
        async with connected(url, role) as (client, _):
            await client.jetstream(timeout=WAIT_SECONDS).publish(subject, role.encode())
        assert (await services.get_last_msg("INBOUND", subject)).data == role.encode()


@pytest.mark.parametrize("stream", ["ORDERS", "CANCELS"])
async def test_the_oms_pulls_and_acknowledges(url, services, stream):
    [subject] = STREAMS[stream]
    async with connected(url, "oms") as (client, _):
        for subscription in (
            await client.jetstream(timeout=WAIT_SECONDS).pull_subscribe_bind("oms", stream=stream),
            await client.jetstream(timeout=WAIT_SECONDS).pull_subscribe(
                subject, durable="oms", stream=stream
            ),
        ):
            await services.publish(subject, b"order")
            [message] = await subscription.fetch(1, WAIT_SECONDS)
            assert message.data == b"order"
            await message.ack_sync(WAIT_SECONDS)
    assert (await services.consumer_info(stream, "oms")).ack_floor.stream_seq == 2


async def test_the_deployed_gateway_sees_an_oms_pull(tmp_path):
    server = deployed_server(tmp_path, port := claim_port(0))
    server.start()
    url = f"nats://127.0.0.1:{port}"
    try:
        async with connected(url, "gateway") as (gateway, _), connected(url, "oms") as (oms, _):
            pulls = await gateway.subscribe(ORDER_PULLS)
            await gateway.flush()
            await oms.publish(ORDER_PULLS, b"1", reply="_INBOX_oms.a")
            assert (await pulls.next_msg(timeout=30)).reply == "_INBOX_oms.a"
    finally:
        server.stop()


async def test_ops_hears_the_state_and_reads_the_last_one(url, services):
    async with connected(url, "ops") as (client, _):
        subscription = await client.subscribe("control.state")
        await client.flush(WAIT_SECONDS)
        await services.publish("control.state", b"halted")
        assert (await subscription.next_msg(timeout=WAIT_SECONDS)).data == b"halted"
        last = await client.jetstream(timeout=WAIT_SECONDS).get_last_msg(
            "CONTROL_STATE", "control.state"
        )
        assert last.data == b"halted"


@pytest.mark.parametrize("role", ROLES)
async def test_a_role_may_do_nothing_else(url, role):
    unsaid = {
        *SUBJECTS,
        "$JS.API.STREAM.PURGE.ORDERS",
        "$JS.API.STREAM.MSG.GET.ORDERS",
        "$JS.API.CONSUMER.DELETE.ORDERS.oms",
        "$JS.API.CONSUMER.DURABLE.CREATE.ORDERS.oms",
        "$JS.API.CONSUMER.MSG.NEXT.INBOUND.oms",
        "$JS.API.CONSUMER.MSG.NEXT.ORDERS." + ("other" if role == "oms" else "oms"),
    } - {subject for subject, owner in OWN.items() if owner == role}
    unheard = {*SUBJECTS, ">", *(f"_INBOX_{other}.>" for other in USERS if other != role)}
    unheard -= {"control.state"} if role == "ops" else set()
    async with connected(url, role) as (client, errors):
        for attempt, subjects in ((client.publish, unsaid), (client.subscribe, unheard)):
            for subject in subjects:
                await attempt(subject)
                refusal = str(await asyncio.wait_for(errors.get(), WAIT_SECONDS))
                assert "permissions violation" in refusal
                assert subject.lower() in refusal.lower()


@pytest.mark.parametrize("url", ["deployed"], indirect=True)
async def test_a_service_may_not_do_anothers_job(url):
    owners = {
        "approved_actions": {"orchestrator"},
        "paper.orders": {"orchestrator"},
        "$JS.API.STREAM.UPDATE.ORDERS": {"orchestrator"},
        "$JS.API.STREAM.CREATE.COPY": {"orchestrator"},
        "$JS.API.STREAM.DELETE.ORDERS": set(),
        "$JS.API.STREAM.PURGE.CONTROL": set(),
        "$JS.API.CONSUMER.DELETE.ORDERS.oms": set(),
        "$JS.API.CONSUMER.MSG.NEXT.ORDERS.oms": {"gateway"},
        "$JS.API.CONSUMER.MSG.NEXT.SIGNALS.guardrails": {"guardrails"},
        "answers.proposals.a.1": {"guardrails"},
        "answers.approvals.submitted.a.1": {"hitl"},
        "approvals.submitted": {"api"},
        "signals.screened": {"guardrails"},
        "orders.reported": set(),
        "market.quotes": set(),
        "control.halt": SERVICE_USERS.keys() - {"guardrails"},
        "orders.cancel": SERVICE_USERS.keys() - {"guardrails"},
    }
    for user in SERVICE_USERS:
        async with connected(url, user) as (client, errors):
            for subject in owners:
                await client.publish(subject)
            await client.flush(WAIT_SECONDS)
            await client.flush(WAIT_SECONDS)  # the first may overtake what was published
            refusals = "".join(str(errors.get_nowait()) for _ in range(errors.qsize()))
        allowed = {subject for subject in owners if f'"{subject.lower()}"' not in refusals.lower()}
        assert allowed == {subject for subject in owners if user in owners[subject]}, user


@pytest.mark.parametrize("login", [{}, {"user": "services", "password": "wrong"}])
async def test_nobody_connects_without_a_password(url, login):
    client = nats.NATS()
    with pytest.raises(nats.errors.Error, match="Authorization Violation"):
        await client.connect(url, allow_reconnect=False, **login)
    await client.close()


async def test_the_orchestrator_mends_a_queue_that_a_kill_has_set_back(tmp_path):
    port = claim_port(0)
    server, url = deployed_server(tmp_path, port), f"nats://127.0.0.1:{port}"

    async def send_and_take(body):
        """The orchestrator looks twice while the message waits. Says whether it mended anything."""
        async with connected(url, "orchestrator") as (own, _), connected(url, "services") as (c, _):
            provisioner, js = Provisioner(own, Settings(_env_file=None)), c.jetstream()
            await provisioner.run_once()
            before = await js.consumer_info("SIGNALS", "guardrails")
            await js.publish("signals.in", body)
            await provisioner.run_once()
            await provisioner.run_once()
            after = await js.consumer_info("SIGNALS", "guardrails")
            pulls = await js.pull_subscribe_bind("guardrails", "SIGNALS")
            (message,) = await pulls.fetch(1, WAIT_SECONDS)
            await message.ack_sync(WAIT_SECONDS)
            return message.data, after.delivered.stream_seq < before.delivered.stream_seq

    try:
        server.start()
        assert await send_and_take(b"one") == (b"one", False)
        assert await send_and_take(b"two") == (b"two", False)
        server.stop()
        # What a kill leaves, when it falls between emptying the queue and noting its sequence.
        (messages,) = tmp_path.glob("jetstream/*/streams/SIGNALS/msgs")
        shutil.rmtree(messages)
        server.start()

        assert await send_and_take(b"three") == (b"three", True)
    finally:
        server.stop()
