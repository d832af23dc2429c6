"""The containers of docker-compose.yml as plain processes, with other hosts, ports and paths."""

import asyncio
import json
import shutil
import sys
from contextlib import AsyncExitStack, suppress
from datetime import UTC, datetime
from pathlib import Path

import nats
import pytest

from ordergate.stack.postgres_folder import postgres_folder
from ordergate.stack.postgres_server import postgres_server
from ordergate.stack.process import claim_port
from ordergate_contracts.services import SERVICES
from tests.support.deploy.compose_file import checkout, containers
from tests.support.deploy.nats_servers import deployed_configuration, nats_with
from tests.support.servers import temporary_home
from tests.support.stack import Stack, action, all_but, clean_environment, signal, until
from tests.support.stand_ins.model_server import Call, ModelServer, Reply
from tests.support.stand_ins.otlp_receiver import OtlpReceiver
from tests.support.system.chat import Talk
from tests.support.timeouts import WAIT_SECONDS


class Deployment:
    def __init__(self, folder, home, collector, model):
        self.folder = folder
        self.secrets = checkout(
            folder,
            "COMPOSE_PROFILES=observability\n"
            f"ANTHROPIC_API_KEY=a-key-for-the-loopback-server\nANTHROPIC_BASE_URL={model.url}\n",
        )
        self.containers = containers(self.secrets)
        self.processes = {}
        self.ports = {name: claim_port(0) for name in ("nats", "postgres", "8222", *SERVICES)}
        self.places = {
            "@nats:4222": f"@127.0.0.1:{self.ports['nats']}",
            "@postgres:5432": f"@127.0.0.1:{self.ports['postgres']}",
            "http://tempo:4318": collector.variables["OTEL_EXPORTER_OTLP_ENDPOINT"],
            "0.0.0.0": "127.0.0.1",
            "/config": str(folder / "config"),
        }
        server = self.containers["nats"]
        moved = {"/etc/nats/nats.conf": "nats.conf", "/data": ".", "8222": str(self.ports["8222"])}
        options = [moved.get(word, word) for word in server["command"]]
        self.nats = nats_with(
            folder / "nats",
            self.ports["nats"],
            deployed_configuration(),
            server["environment"],
            options,
        )
        password = self.containers["postgres"]["environment"]["POSTGRES_PASSWORD"]
        self.postgres = postgres_server(
            postgres_folder(home), home / "log", self.ports["postgres"], password
        )

    def nats_url(self, user):
        password = self.secrets[f"ORDERGATE_NATS_{user.upper()}_PASSWORD"]
        return f"nats://{user}:{password}@127.0.0.1:{self.ports['nats']}"

    def variables(self, name):
        found = dict(self.containers[name]["environment"])
        for there, here in self.places.items():
            found = {key: value.replace(there, here) for key, value in found.items()}
        assert found["ORDERGATE_MONITOR_PORT"] == "9464"
        return found | {"ORDERGATE_MONITOR_PORT": str(self.ports[name])}

    async def start(self, name, api_port):
        empty = self.folder / name  # as in the image, it has no .env
        empty.mkdir(exist_ok=True)
        moved = {"ORDERGATE_PORT": str(api_port), "ORDERGATE_HOME": str(empty)}
        with (self.folder / f"{name}.log").open("wb") as output:
            self.processes[name] = await asyncio.create_subprocess_exec(
                *(sys.executable, "-m", "ordergate", *self.containers[name]["command"]),
                env=clean_environment(**self.variables(name), **moved),
                cwd=empty,
                stdout=output,
                stderr=output,
            )

    async def logs(self, name, words):
        log, process = self.folder / f"{name}.log", self.processes[name]
        await until(lambda: words in log.read_text() or process.returncode is not None, 120)
        assert process.returncode is None, log.read_text()

    async def is_healthy(self, name):
        _, program, *words = self.containers[name]["healthcheck"]["test"]
        programs = {
            "python": sys.executable,
            "pg_isready": Path(self.postgres.command[0]).with_name("pg_isready"),
        }
        for there, here in ((":9464", name), (":8222", "8222")):
            words = [word.replace(there, f":{self.ports[here]}") for word in words]
        check = await asyncio.create_subprocess_exec(
            programs.get(program) or shutil.which(program),
            *words,
            env={"PGPORT": str(self.ports["postgres"])},
        )
        return await check.wait() == 0

    async def stop(self, *names):
        for name in names:
            self.processes[name].terminate()
        return [await self.processes[name].wait() for name in names]

    async def kill(self):
        for process in self.processes.values():
            if process.returncode is None:
                process.kill()
                await process.wait()


@pytest.fixture
async def deployed(tmp_path):
    async with AsyncExitStack() as exits:
        collector, model = exits.enter_context(OtlpReceiver()), exits.enter_context(ModelServer())
        site = Deployment(tmp_path, exits.enter_context(temporary_home()), collector, model)
        for server in (site.nats, site.postgres):
            exits.callback(server.kill)
            server.start()
        postgres_url = site.variables("api")["ORDERGATE_POSTGRES_URL"]
        stack = Stack(site.nats_url("services"), postgres_url, tmp_path)
        stack.tokens["admin"] = site.secrets["ORDERGATE_ADMIN_TOKEN"]
        await exits.enter_async_context(stack)
        exits.push_async_callback(site.kill)
        exits.callback(asyncio.create_task(quote_each_second(site)).cancel)
        yield site, stack, collector, model


async def say(site, user, subject, body):
    async with await nats.connect(site.nats_url(user), inbox_prefix=f"_INBOX_{user}") as client:
        await client.jetstream(timeout=WAIT_SECONDS).publish(subject, json.dumps(body).encode())


async def quote_each_second(site):
    while True:
        now = datetime.now(UTC).isoformat()
        price = {"symbol": "BTC/USD", "price": 50_000, "time": now, "adv": 100_000}
        with suppress(nats.errors.Error, OSError):
            await say(site, "quotes", "market.quotes", price)
        await asyncio.sleep(1)


def bitcoin(quantity, **more):
    """It trades at any hour, and a deployment runs on the real clock."""
    return action(quantity, target="BTC/USD", stop_loss=48_000, **more)


async def test_each_service_runs_alone_as_compose_says_and_within_its_rights(deployed):
    site, stack, collector, model = deployed

    async def hold():
        run = await stack.invoke(bitcoin("0.3", requires_approval=True))
        assert run["status"] == "awaiting_approval", run["detail"]
        return run

    # Only the orchestrator makes the streams. The others wait, and can be stopped meanwhile.
    for name in all_but("orchestrator"):
        await site.start(name, stack.port)
    await site.logs("guardrails", "the orchestrator sees to that")
    assert await site.stop("guardrails") == [0]
    for name in ("orchestrator", "guardrails"):
        await site.start(name, stack.port)
    for name in SERVICES:
        await site.logs(name, '"ready"')
    checked = [*SERVICES, "postgres", *(["nats"] if shutil.which("wget") else [])]
    assert all(await asyncio.gather(*map(site.is_healthy, checked)))
    for role in ("trader", "approver", "viewer"):
        await stack.add_user(role, role)

    await until(lambda: stack.messages("QUOTES"))
    await say(site, "feed", "signals.in", signal(bitcoin("0.1"), id="automatic"))
    assert (await stack.filled(await stack.run_of("automatic")))["status"] == "completed"

    edited = await hold()
    assert (await stack.decide(edited, edits={"a1": {"quantity": "0.2"}})).status_code == 200
    await stack.filled(edited)
    assert await stack.position("BTC/USD") == "0.3"

    talk, reply = Talk(stack), Reply(text="Bitcoin is at 50,000 dollars.", held_midway=True)
    model.queue(Reply(calls=[Call("get_price", {"symbol": "BTC/USD"})]), reply)
    async with talk.stream(await talk.begin("What is the price of BTC/USD?")) as events:
        async for kind, _, _ in events:
            if kind == "draft":
                reply.release()
    assert (await talk.read())["turns"][0]["reply"] == reply.text

    # A second question means that the first met silence, and silence was not taken for a pass.
    approved = await hold()
    assert await site.stop("guardrails") == [0]
    assert not await site.is_healthy("guardrails")
    asked = await stack.nats.subscribe("proposals")
    await stack.decide(approved)
    await asked.next_msg(30), await asked.next_msg(30)
    assert len(await stack.orders()) == 2
    await site.start("guardrails", stack.port)
    assert (await stack.filled(approved))["status"] == "completed"

    # What is lost comes back, with no more than the services' own rights.
    site.nats.kill()
    shutil.rmtree(site.nats.folder / "jetstream")
    await asyncio.to_thread(site.nats.start)
    await until(lambda: stack.sql("SELECT 1 FROM events WHERE kind = 'store_lost'"))
    await until(lambda: site.is_healthy("api"))

    await say(site, "ops", "control.halt", {"halted": True, "reason": "call desk.head@example.com"})
    for name in ("api", "control"):
        scraped = await stack.http.get(f"http://127.0.0.1:{site.ports[name]}/metrics")
        assert "ordergate_" in scraped.text
    await stack.status(
        lambda now: now["halted"] and [r["heard_halt"] for r in now["replicas"]] == [True] * 7
    )
    assert await site.stop(*SERVICES) == [0] * len(SERVICES)

    traced = {span.service for span in collector.spans if span.trace_id == edited["trace_id"]}
    assert traced >= {f"ordergate-{name}" for name in all_but("sla", "control")}
    assert "Violation" not in site.nats.log.read_text()
    secrets = [value for name, value in site.secrets.items() if name.startswith("ORDERGATE_")]
    assert [word for word in ("desk.head", "Traceback", *secrets) if word in stack.logs()] == []
