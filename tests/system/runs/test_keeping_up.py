"""What a stack that is left running relies on: fairness, pruning, batches and a clean stop."""

import asyncio
import signal as os_signal

from ordergate_contracts.subjects import Subject
from ordergate_ledger.db.database import Ledger
from ordergate_ledger.orders import orders
from ordergate_runtime.bus.client import Bus
from ordergate_runtime.config.settings import Settings
from tests.support.stack import action, all_but, in_seconds, signal, until
from tests.support.stand_ins.model_server import Reply
from tests.support.system.locks import are_waiting
from tests.support.system.model_answers import ASK, answer


async def test_a_slow_agent_holds_up_no_other_agent_no_approval_and_no_halt(stack, model):
    model.always(slow := Reply(answer(), held=True))
    stack.add_agent("quick", llm={"provider": "rules", "planner": "signal_analyzer"})
    await stack.start(max_plans_in_flight=2, max_backlog=80)
    waiting = await stack.hold()
    for number in range(80):  # more than an orchestrator takes from the bus at once
        await stack.publish("signals.in", ASK | {"id": f"slow-{number}"})
    await stack.drained("SIGNALS", "SCREENED")
    await asyncio.to_thread(model.wait_for_request, 2)
    await stack.publish("signals.in", ASK | {"id": "one too many"})
    assert (await stack.run_of("one too many"))["reason"] == "backlog_full"

    await stack.publish("signals.in", ASK | {"id": "quick", "agent": "quick", "input": "buy AAPL"})
    assert (await stack.run_of("quick", lambda run: run["status"] != "running"))["actions"]
    assert (await stack.decide(waiting)).status_code == 200
    await stack.filled(waiting)
    assert len(model.requests) == 2

    await stack.sql("UPDATE runs SET expires_at = now() WHERE signal_id ~ '^slow-[0-9]{2}$'")
    await stack.listed("/runs", 70, status="expired")
    slow.release()
    await stack.listed("/runs", 10, status="completed", agent="signal_analyzer")
    assert len(model.requests) == 10

    model.always(Reply(answer(), held=True))
    for number in range(5):
        await stack.accept(ASK | {"id": f"halted-{number}"})
    assert (await stack.halt(scope={"agent": "signal_analyzer"}))["stopped_runs"] == 5


async def test_sigterm_lets_the_work_under_way_finish_and_takes_no_more(stack, model):
    slow = model.queue(Reply(answer(), held=True))
    await stack.start(all_but("orchestrator", "gateway"))
    orchestrator = await stack.start_apart("orchestrator", drain_seconds=60)
    run_id = await stack.accept(ASK)
    await asyncio.to_thread(model.wait_for_request, 1)

    orchestrator.send_signal(os_signal.SIGTERM)
    await until(lambda: "draining" in stack.logs())
    later = await stack.accept(signal())
    await until(lambda: stack.messages("SCREENED"))
    slow.release()

    assert await orchestrator.wait() == 0
    assert [order["run_id"] for order in await stack.messages("ORDERS")] == [run_id]
    assert (await stack.get(f"/runs/{later}"))["status"] == "running"


async def test_a_checkpoint_lasts_as_long_as_its_run_and_a_lost_one_loses_nothing(gate):
    async def threads(table="checkpoints"):
        return {row["thread_id"] for row in await gate.sql(f"SELECT thread_id FROM {table}")}

    async def are_only(*runs):
        return await threads() == await threads("checkpoint_writes") == {r["id"] for r in runs}

    await gate.invoke()
    approved, rejected, lost, waiting = held = [await gate.hold(size) for size in (1, 2, 3, 4)]
    await until(lambda: are_only(*held))
    await gate.sql("DELETE FROM checkpoints WHERE thread_id = %s", lost["id"])
    await gate.sql("DELETE FROM checkpoint_writes WHERE thread_id = %s", lost["id"])

    for run, outcome in ((approved, "approve"), (rejected, "reject"), (lost, "approve")):
        await gate.decide(run, outcome)

    await until(lambda: are_only(waiting))
    assert [(await gate.run(run))["status"] for run in (approved, lost)] == ["completed"] * 2


async def test_runs_that_commit_together_count_against_each_other(stack):
    stack.set_account(limits={"max_orders_per_minute": 12, "duplicate_window_seconds": 60})
    await stack.start(["api", "guardrails"])
    for number, quantity in enumerate([1, 1, 1, *range(2, 20)]):
        await stack.publish("signals.in", signal(action(quantity), id=f"s-{number}"))
    await stack.drained("SIGNALS")

    await stack.start(["orchestrator"])

    await stack.drained("SCREENED")
    quantities = [order["quantity"] for order in await stack.orders()]
    assert len(quantities) == len(set(quantities)) == 12
    blocked = await stack.listed("/runs", 9, status="blocked")
    codes = {each["code"] for run in blocked for each in run["violations"]}
    assert codes >= {"duplicate_order", "max_orders_per_minute"}
    (commits,) = await stack.sql("SELECT count(DISTINCT released_at) FROM orders")
    assert commits["count"] < 12
    assert (await stack.invoke(action(30)))["status"] == "blocked"


async def test_a_slow_handler_keeps_its_message_and_takes_no_more_than_it_has_room_for(stack):
    bus = Bus(stack.nats_url, Settings(_env_file=None, ack_wait_seconds=1))
    await bus.connect()
    taken, may_end = [], asyncio.Event()

    async def slowly(delivery):
        taken.append((delivery.sequence, delivery.attempt))
        await may_end.wait()

    bus.subscribe(Subject.ORDERS_REPORTED, "orchestrator", slowly, workers=2)
    heartbeats = await stack.nats.subscribe("$JS.ACK.REPORTS.>")
    for _ in range(3):
        await stack.publish("orders.reported", {})
    await bus.start()

    # Each of the two has four in an ack window.
    assert {(await heartbeats.next_msg(30)).data for _ in range(12)} == {b"+WPI"}
    assert taken == [(1, 1), (2, 1)]
    may_end.set()
    await stack.drained("REPORTS")
    assert taken[2:] == [(3, 1)]
    await bus.stop()


async def test_a_halt_locks_orders_oldest_first_as_a_batch_of_reports_does(stack):
    await stack.start(all_but("gateway"))
    await stack.invoke(*(action(size, id=f"a{size}") for size in range(1, 9)))
    oldest, *others = [order["order_id"] for order in await stack.orders()]
    # Its newest version now comes last in the table, and in the index of working orders.
    await stack.sql("UPDATE orders SET status = 'accepted' WHERE order_id = %s", oldest)

    async with Ledger(stack.postgres_url) as ledger, ledger.transaction() as reports:
        await orders.lock(reports, oldest)
        halting = asyncio.create_task(stack.halt())
        await until(lambda: are_waiting(stack))
        sql = "SELECT FROM orders WHERE order_id = ANY(%(ids)s) FOR UPDATE SKIP LOCKED"
        assert await reports.execute(sql, ids=others) == len(others)

    assert len((await halting)["cancelling"]) == 8


async def test_prices_go_on_when_there_is_no_room_for_a_dead_letter(stack, lasting_quotes):
    await stack.start(["api"], market_data="bus", as_of=None)
    config = (await stack.js.stream_info("DEAD_LETTERS")).config
    await stack.js.update_stream(config.evolve(max_msgs=1))

    for body in ({}, {}, {"symbol": "SPY", "price": 123, "time": in_seconds(0)}):
        await stack.publish("market.quotes", body)
    await stack.start(["guardrails", "orchestrator"], market_data="bus", as_of=None)

    run = await stack.invoke(action(1, target="SPY"), dry_run=True)
    assert run["actions"][0]["reference_price"] == "123"
