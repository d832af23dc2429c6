"""Halt means halt."""

import asyncio
import os
import signal as os_signal
from contextlib import suppress

import psutil
import psycopg
import pytest

from ordergate_ledger.orders import dispatch
from ordergate_runtime.bus import follower
from tests.support.stack import action, all_but, signal, until
from tests.support.system.released_home import load_ledger


async def test_a_halt_rejects_what_is_pending_and_refuses_what_is_new(gate):
    done, waiting = await gate.invoke(id="before"), await gate.hold()

    answer = await gate.halt(reason="Fat finger")

    assert answer == answer | {"halted": True, "auto_rejected": 1, "in_doubt": []}
    assert (await gate.run(waiting))["reason"] == "kill_switch_activated"
    refused = await gate.post("/agents/external/invoke", signal())
    assert (refused.status_code, refused.json()["code"]) == (503, "halted")
    assert (await gate.invoke(id="before"))["id"] == done["id"]
    await gate.publish("signals.in", signal(id="during"))
    assert (await gate.run_of("during"))["reason"] == "kill_switch_activated"

    assert (await gate.post("/control/resume", user="approver")).status_code == 403
    await gate.resume()
    assert (await gate.invoke())["status"] == "completed"


async def test_a_halt_survives_a_restart(gate):
    await gate.halt()
    await gate.stop()

    await gate.start()

    assert (await gate.get("/control/status"))["halted"] is True
    assert (await gate.post("/signals", signal())).status_code == 503


async def test_a_halt_on_the_bus_works_with_control_down_and_ops_hears_each_change(stack):
    await stack.start(all_but("control"))
    await stack.start(["orchestrator"])
    waiting = await stack.hold()

    await stack.publish("control.halt", {"halted": True, "reason": "From ops"})
    assert (await stack.run(waiting))["detail"] == "trading is halted: From ops"
    await stack.publish("control.halt", {"halted": False})

    await stack.status(lambda now: not now["halted"])
    await stack.until_none("outbox")
    assert [state["halted"] for state in await stack.messages("CONTROL_STATE")] == [True, False]
    assert len(await stack.sql("SELECT 1 FROM events WHERE kind = 'halted'")) == 1


async def test_a_halt_sent_while_everything_was_down_comes_before_any_order(stack):
    await stack.start(all_but("orchestrator"))
    run_id = await stack.accept(signal())
    await stack.stop()
    await stack.publish("control.halt", {"halted": True})

    await stack.start()

    assert (await stack.run(run_id))["reason"] == "kill_switch_activated"
    assert await stack.orders() == []


@pytest.mark.parametrize(
    "body", [b"STOP", b"", b'{"halted": "false"}', b'{"halted": false, "reson": "x"}', b"{}"]
)
async def test_a_halt_that_cannot_be_read_halts_everything(gate, body):
    await gate.publish("control.halt", body)

    assert "could not be read" in (await gate.status(lambda now: now["halted"]))["message"]
    assert (await gate.listed("/dead-letters"))[0]["subject"] == "control.halt"


async def test_over_http_a_broken_halt_halts_and_a_broken_resume_does_not_resume(gate):
    answer = await gate.post("/control/halt", b"{oops", "approver")
    resume = await gate.post("/control/resume", b"{oops", "admin")

    assert (answer.json()["halted"], resume.status_code) == (True, 422)
    assert (await gate.get("/control/status"))["halted"] is True


async def test_nothing_received_before_or_during_a_halt_is_released_after_the_resume(stack):
    await stack.start(all_but("guardrails"))
    over_http = await stack.accept(signal())
    await stack.publish("signals.in", signal(id="before"))
    await stack.halt()
    await stack.publish("signals.in", signal(id="during"))
    await stack.resume()
    await stack.publish("signals.in", signal(id="after"))

    await stack.start(["guardrails"])

    ends = [await stack.run(over_http), await stack.run_of("before"), await stack.run_of("during")]
    assert {run["reason"] for run in ends} == {"kill_switch_activated"}
    await stack.run_of("after")
    assert [order["signal_id"] for order in await stack.orders()] == ["after"]


async def test_a_resume_that_entered_the_stream_before_a_halt_does_not_lift_it(gate):
    await gate.halt()
    await gate.stop()
    await gate.publish("control.halt", {"halted": False})
    # As an HTTP halt leaves it when its replica has not read that resume yet.
    await gate.sql("UPDATE halts SET last_asked_at = clock_timestamp()")

    await gate.start()

    assert (await gate.get("/control/status"))["halted"] is True


async def test_old_messages_and_our_own_announcements_change_nothing_when_read_again(gate):
    await gate.publish("control.halt", {"halted": True})
    await gate.status(lambda now: now["halted"])
    await gate.halt()
    await gate.resume()
    waiting = await gate.hold()

    await gate.start(["control"])

    assert (await gate.get("/control/status"))["halted"] is False
    assert (await gate.run(waiting, bool))["status"] == "awaiting_approval"


async def test_a_resume_lifts_one_halt_and_leaves_the_scopes_other(gate):
    async def modes():
        return [halt["mode"] for halt in (await gate.get("/control/status"))["halts"]]

    scope = {"account": "default"}
    await gate.halt(scope=scope, mode="reduce_only")
    await gate.halt(scope=scope)
    assert await modes() == ["halt", "reduce_only"]

    await gate.resume(scope=scope)
    await gate.resume(scope=scope, mode="halt")
    assert await modes() == ["reduce_only"]
    assert (await gate.invoke())["reason"] == "kill_switch_activated"

    await gate.halt(scope=scope)
    await gate.publish("control.halt", {"halted": False, "scope": scope})
    await gate.status(lambda now: len(now["halts"]) < 2)
    assert await modes() == ["reduce_only"]
    await gate.resume(scope=scope)
    assert await modes() == []


async def test_a_resume_that_names_a_halt_does_not_lift_a_newer_one(gate):
    first = await gate.halt(scope={"symbol": "AAPL"}, reason="Bad prints")
    newer = await gate.halt(scope={"symbol": "AAPL"}, reason="News is due")

    late = await gate.post("/control/resume", {"halt_id": first["halt_id"]}, "admin")

    assert late.status_code == 409
    assert "symbol AAPL is halted: News is due" in late.json()["detail"]
    await gate.resume(halt_id=newer["halt_id"])
    assert (await gate.get("/control/status"))["halts"] == []


@pytest.mark.unmigrated
async def test_halts_that_were_stored_without_ids_are_lifted_one_by_one(stack):
    load_ledger(stack.postgres_url)
    await stack.sql(
        """UPDATE users SET revoked_at = now();
           INSERT INTO halts SELECT scope, 'reduce_only', true, 'Before', 'ops', now(), now()
           FROM halts"""
    )
    await stack.start(["api"])
    halts = (await stack.get("/control/status"))["halts"]
    full, reduce_only = sorted(halts, key=lambda halt: halt["mode"])

    await stack.resume(halt_id=reduce_only["id"])

    assert (await stack.get("/control/status"))["halts"] == [full]


async def test_a_resume_with_no_halt_disturbs_nothing(gate):
    waiting = await gate.hold()

    await gate.resume()

    await gate.decide(waiting)
    assert (await gate.run(waiting))["status"] == "completed"


async def test_under_load_no_order_leaves_after_the_halt_is_confirmed(stack):
    await stack.start(all_but("gateway"))
    await stack.start(["orchestrator"])
    await asyncio.gather(*(stack.publish("signals.in", signal(action(1))) for _ in range(200)))
    await stack.listed("/orders", 10)

    answer = await stack.halt()
    at_the_halt = await stack.messages("ORDERS")
    await stack.resume()

    await stack.listed("/runs", 200)
    await stack.until_none("runs WHERE ended_at IS NULL")
    assert answer["in_doubt"] == []
    assert await stack.orders() == at_the_halt
    assert len(await stack.sql("SELECT 1 FROM orders WHERE status <> 'cancelled'")) == len(
        at_the_halt
    )


async def test_with_nats_down_a_halt_still_holds(fragile):
    await fragile.start()
    waiting = await fragile.hold()
    fragile.servers.nats.kill()

    assert (await fragile.halt())["auto_rejected"] == 1

    assert (await fragile.run(waiting))["status"] == "rejected"
    assert (await fragile.http.get("/ready")).status_code == 503


async def test_a_publish_in_doubt_is_named_by_the_halt_and_cancelled(fragile, monkeypatch):
    stack, begin_attempts = fragile, dispatch.begin_attempts

    async def with_nats_frozen(*arguments, **options):
        if attempts := await begin_attempts(*arguments, **options):
            os.kill(stack.servers.nats.pid, os_signal.SIGSTOP)
        return attempts

    await stack.start(all_but("gateway"))
    # Holds the order back until its sender has been answered.
    await stack.sql("ALTER TABLE orders ALTER attempted_at SET DEFAULT '2100-01-01'")
    (order,) = (await stack.invoke())["orders"]
    monkeypatch.setattr(dispatch, "begin_attempts", with_nats_frozen)
    try:
        await stack.sql("UPDATE orders SET attempted_at = NULL")
        await stack.until_none("orders WHERE attempts = 0")
        answer = await stack.halt()
    finally:
        monkeypatch.setattr(dispatch, "begin_attempts", begin_attempts)
        os.kill(stack.servers.nats.pid, os_signal.SIGCONT)

    assert answer["in_doubt"] == [order["order_id"]]
    assert (await stack.listed("/orders"))[0]["state"] == "uncertain"
    assert (await until(lambda: stack.messages("CANCELS")))[0]["order_id"] == order["order_id"]
    await until(lambda: stack.messages("ORDERS"))  # it did arrive
    await stack.resume()
    await stack.start(["gateway"])
    await stack.listed("/orders", status="cancelled")
    assert await stack.sql("SELECT 1 FROM intents") == []


async def test_an_order_that_had_not_left_is_cancelled_by_the_halt(gate):
    await gate.sql("ALTER TABLE orders ALTER attempted_at SET DEFAULT '2100-01-01'")
    run = await gate.invoke()

    assert (await gate.halt())["in_doubt"] == []
    await gate.resume()
    await gate.sql("UPDATE orders SET attempted_at = NULL")

    assert (await gate.run(run))["actions"][0]["state"] == "cancelled"
    assert await gate.orders() == []


async def test_a_header_that_looks_like_the_servers_own_hides_no_halt(gate):
    await gate.publish("signals.in", signal(id="s"), Status="408")
    await gate.run_of("s")

    await gate.publish("control.halt", {"halted": True}, Status="urgent")

    assert (await gate.status(lambda now: now["halted"]))["pending_hitl_count"] == 0


async def test_a_replica_asks_for_halts_again_before_its_last_request_ends(stack):
    async def requests_overlap():
        return [each.num_waiting for each in await stack.js.consumers_info("CONTROL")] == [2]

    await stack.start(["guardrails"])

    assert await until(requests_overlap)


async def test_a_halt_that_is_lost_on_its_way_to_a_replica_is_fetched_again(stack, monkeypatch):
    lost, take = [], follower._Inbox.take

    async def losing_the_first(inbox, message):
        if message.subject == "control.halt" and not lost:
            lost.append(message)
        else:
            await take(inbox, message)

    monkeypatch.setattr(follower._Inbox, "take", losing_the_first)
    await stack.start(["api"])

    await stack.publish("control.halt", {"halted": True})

    assert await stack.status(lambda now: now["halted"])
    assert lost


async def test_a_run_that_this_release_cannot_read_does_not_stand_in_a_halts_way(gate):
    await gate.hold()
    await gate.sql("""UPDATE runs SET signal = '{"from": "a later release"}'""")

    assert (await gate.halt())["auto_rejected"] == 1


async def test_a_frozen_database_gives_a_clear_no_instead_of_a_hang(fragile, monkeypatch):
    await fragile.start(["api"])
    monkeypatch.setattr("ordergate_ledger.db.database.SILENCE_SECONDS", 1)
    server = psutil.Process(fragile.servers.postgres.pid)
    server.suspend()
    workers = server.children()
    for worker in workers:
        with suppress(psutil.NoSuchProcess):
            worker.suspend()
    try:
        refused = await fragile.post("/control/halt", user="admin")
    finally:
        for process in (*workers, server):
            with suppress(psutil.NoSuchProcess):
                process.resume()

    assert (refused.status_code, refused.json()["code"]) == (503, "unavailable")


async def test_a_halt_does_not_wait_for_a_worker_that_has_frozen_holding_the_account(gate):
    await gate.filled(await gate.invoke())
    async with await psycopg.AsyncConnection.connect(gate.postgres_url) as frozen:
        await frozen.execute("SELECT FROM accounts FOR NO KEY UPDATE")
        run_id = await gate.accept(signal(action(11)))
        waiting = "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND "
        await until(lambda: gate.sql(waiting + "wait_event_type = 'Lock'"))

        assert (await gate.halt())["stopped_runs"] == 1

    assert (await gate.run(run_id))["reason"] == "kill_switch_activated"
