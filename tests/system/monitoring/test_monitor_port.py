"""What a process tells probes and scrapers about itself."""

import asyncio

import psycopg
import pytest

from ordergate.hosting.host import Host
from ordergate.stack.process import claim_port
from ordergate_contracts.errors import BadInput
from ordergate_ledger.metrics import counters, totals
from ordergate_runtime.config.settings import Settings
from tests.support.monitoring.prometheus import get, scrape
from tests.support.stack import all_but, signal, until


async def test_guardrails_alone_answers_probes_and_refuses_the_rest(stack):
    port = claim_port(0)
    await stack.start(["guardrails"], monitor_port=port)

    assert (await get(port, "/health")).json() == {"status": "ok"}
    assert (await get(port, "/ready?from=probe")).json() == {"status": "ok"}
    assert (await get(port, "/ready", "HEAD")).status_code == 200
    assert (await get(port, "/runs")).status_code == 404
    assert (await get(port, "/ready", "POST")).status_code == 405
    own = await scrape(port)
    assert own["ordergate_server_up", "nats"] == 1
    assert own["process_resident_memory_bytes",] > 0
    assert not any("postgres" in key or "ordergate_halts" in key for key in own)
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    writer.write(b"hello\r\n\r\n")
    assert (await reader.read()).startswith(b"HTTP/1.1 400")
    writer.close()
    with pytest.raises(BadInput, match=f"ORDERGATE_MONITOR_PORT: port {port} is taken"):
        await stack.start(["guardrails"], monitor_port=port)

    await stack.js.delete_consumer("SIGNALS", "guardrails")

    async def not_ready():
        return (await get(port, "/ready")).json().get("detail")

    assert "NATS" in await until(not_ready)
    assert (await get(port, "/health")).status_code == 200


async def test_a_scrape_says_which_server_is_down_and_keeps_the_others_figures(fragile):
    port = claim_port(0)
    await fragile.start(["api"], monitor_port=port)

    await asyncio.to_thread(fragile.servers.postgres.stop)
    ready, figures = await asyncio.gather(get(port, "/ready"), scrape(port))

    assert ready.status_code == 503
    assert ready.json()["detail"].startswith("Postgres: ")
    assert figures["ordergate_server_up", "postgres"] == 0
    assert figures["ordergate_consumer_lag", "oms", "ORDERS"] == 0
    assert ("ordergate_uncertain_orders",) not in figures

    await asyncio.to_thread(fragile.servers.postgres.start)
    await asyncio.to_thread(fragile.servers.nats.stop)

    async def ledger_is_back():
        return ("ordergate_uncertain_orders",) in (figures := await scrape(port)) and figures

    await until(ledger_is_back)
    await fragile.accept(signal())
    await fragile.accept(signal(dry_run=True))
    figures = await scrape(port)

    assert figures["ordergate_server_up", "nats"] == 0
    assert ("ordergate_replicas", "api") not in figures
    assert figures["ordergate_outbox_age_seconds",] > 0
    assert figures["ordergate_running_runs",] == 1
    (events,) = await fragile.sql("SELECT count(*) FROM events")
    assert figures["ordergate_unsealed_records",] == events["count"]
    assert figures["ordergate_unsealed_record_age_seconds",] > 0


async def test_each_event_is_counted_once_whatever_order_it_commits_in(stack, monkeypatch):
    monkeypatch.setattr(counters, "BATCH", 3)
    first, second = claim_port(0), claim_port(0)
    await stack.start(all_but("control", "gateway"), monitor_port=first)
    await stack.start(["control"], monitor_port=second)
    run = await stack.invoke()
    cost, unpriced = "ordergate_model_cost_usd_total", "ordergate_model_calls_unpriced_total"
    call = (
        "INSERT INTO events (run_id, kind, actor, detail) VALUES (%s, 'model_called', 'system', %s)"
    )

    async with await psycopg.AsyncConnection.connect(stack.postgres_url) as slow:
        await slow.execute(call, (run["id"], '{"usage": {"cost_usd": "0.25"}}'))
        await stack.sql(call, run["id"], '{"usage": {"cost_usd": "0.5"}, "failure": "\\u0000"}')
        await stack.sql(call, run["id"], '{"usage": {"cost_usd": null}}')
        assert (await scrape(first))["ordergate_totals_lag_seconds",] > 0

    async def counted():
        both = await asyncio.gather(scrape(first), scrape(second))
        return all(each[unpriced, "external"] for each in both) and both

    for figures in await until(counted):
        assert (figures[cost, "external"], figures[unpriced, "external"]) == (0.75, 1)
        assert figures["ordergate_runs_total", "external", "none", "completed"] == 1
        assert figures["ordergate_runs_total", "external", "policy_blocked", "blocked"] == 0

    await stack.orders()
    await stack.sql(
        """UPDATE orders SET published_at = NULL, attempted_at = now() + interval '1 hour',
                             released_at = now() - interval '1 minute'"""
    )
    assert (await scrape(first))["ordergate_unsent_order_age_seconds",] >= 60


async def test_an_old_record_is_counted_between_scrapes_and_shown_only_whole(stack, monkeypatch):
    monkeypatch.setattr(counters, "BATCH", 1)
    monkeypatch.setattr(totals, "_COUNTING_SECONDS", 0)
    port = claim_port(0)
    await stack.start(["api"], monitor_port=port)
    await stack.sql(
        """INSERT INTO events (run_id, at, kind, actor, detail)
           SELECT %s, now() - interval '1 day', 'order_refused', 'system',
                  '{"violations": [{"code": "max_notional", "severity": "block"}]}'
           FROM generate_series(1, 50)""",
        await stack.accept(signal()),
    )
    await stack.sql(
        "INSERT INTO tallies SELECT 'cursor', '{}', min(seq) FROM events WHERE kind = 'received'"
    )
    violations = "ordergate_violations_total", "max_notional", "block"

    assert violations not in await scrape(port)
    await stack.until_none("events WHERE seq > (SELECT value FROM tallies WHERE name = 'cursor')")
    assert (await scrape(port))[violations] == 50


async def test_a_process_that_is_draining_is_alive_and_not_ready(stack):
    port = claim_port(0)
    host = Host(Settings(_env_file=None, config=stack.config, monitor_port=port), ["guardrails"])

    async with host.running(stack.nats_url, "") as process:
        process.draining = True

        assert (await get(port, "/ready")).json()["detail"] == "it is stopping"
        assert (await get(port, "/health")).status_code == 200
