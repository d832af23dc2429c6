"""People away from the desk are told, once, and no channel can hold anything up."""

import asyncio
from contextlib import ExitStack

import pytest
from structlog.testing import capture_logs

from ordergate_hitl import notifier
from ordergate_ledger.db.database import Ledger
from ordergate_runtime.config.loading import LiveConfig
from ordergate_sla.reminding import remind_and_escalate
from tests.support.stack import action, all_but, until
from tests.support.stand_ins.notification_receivers import SECRET, Webhook

ORDER = "BUY 50 AAPL, $6,594"


@pytest.fixture
def webhook():
    with ExitStack() as exits:
        yield lambda **options: exits.enter_context(Webhook(**options))


async def told(hook, count):
    await until(lambda: len(hook.received) >= count)
    return hook.received[count - 1]


async def spend(stack, minutes):
    """Let that much of every request's 30 minutes go by."""
    await stack.sql(
        """UPDATE approvals SET requested_at = requested_at - make_interval(mins => %s),
                                expires_at = expires_at - make_interval(mins => %s)""",
        *(minutes, minutes),
    )


async def warnings_due(stack):
    """What three sla replicas find to do at the same moment."""
    config = LiveConfig(stack.config)
    async with Ledger(stack.postgres_url) as ledger:
        return sum(await asyncio.gather(*(remind_and_escalate(config, ledger) for _ in range(3))))


def failing(status):
    return [name for replica in status["replicas"] for name in replica["failing_channels"]]


async def test_two_replicas_tell_each_channel_of_a_request_once(stack, webhook):
    first, second, personal = webhook(), webhook(), webhook()
    stack.settings["notify_urls"] = f"{first.url} {second.url} admin={personal.url}"
    await stack.start()
    await stack.start(["hitl", "sla"], public_url=str(stack.http.base_url))
    await stack.invoke(action(50, requires_approval=True), dry_run=True)

    held = [await stack.hold() for _ in range(8)]

    await stack.until_none("notifications")
    home = f"http://127.0.0.1:{stack.port}/console"
    links = sorted(f"{home}/approvals/{run['approval']['id']}" for run in held)
    for hook in (first, second):
        assert sorted(each["message"].splitlines()[-1] for each in hook.received) == links
        assert set(hook.titles()) == {f"Needs approval: {ORDER}"}
    assert "Why: action a1 asks for approval\nExpires at " in first.received[0]["message"]
    assert personal.received == []


async def test_the_desk_is_reminded_and_then_the_owner_is_told_once_each(stack, webhook):
    hook, owner = webhook(), webhook()
    await stack.start(all_but("sla"), notify_urls=f"{hook.url} admin={owner.url}")
    run = await stack.hold()
    await told(hook, 1)

    for minutes, due in [(13, 0), (2, 1), (7, 0), (2, 1), (4, 0)]:
        await spend(stack, minutes)
        assert await warnings_due(stack) == due
        await stack.until_none("notifications")

    assert hook.titles() == [f"Needs approval: {ORDER}", f"Still waiting: {ORDER}"]
    assert owner.titles() == [f"About to expire: {ORDER}"]
    now = await stack.get(f"/runs/{run['id']}")
    assert [event["kind"] for event in now["events"]][-2:] == ["reminded", "escalated"]
    assert now["decision_path"] == run["decision_path"]


async def test_what_fell_due_during_an_outage_is_told_as_one_message(stack, webhook):
    hook = webhook()
    await stack.start(all_but("sla", "hitl"))
    await stack.hold()
    endless = await stack.hold(40)
    await stack.sql("UPDATE approvals SET expires_at = NULL WHERE run_id = %s", endless["id"])
    await spend(stack, 25)

    await stack.start(["sla"])
    await until(lambda: stack.sql("SELECT 1 FROM events WHERE kind = 'escalated'"))
    await stack.start(["hitl"], notify_urls=hook.url)

    await stack.until_none("notifications")
    assert hook.titles() == ["Needs approval: BUY 40 AAPL, $5,275.20", f"About to expire: {ORDER}"]


async def test_a_second_approver_is_called_and_so_is_a_replacement(stack, webhook):
    hook = webhook()
    await stack.start(notify_urls=hook.url)
    run = await stack.hold(6000)
    await told(hook, 1)

    edited = await stack.decide(run, edits={"a1": {"quantity": 6100}})
    second = await told(hook, 2)
    await stack.sql("UPDATE users SET revoked_at = now() WHERE name = 'approver'")
    await stack.decide({"approval": edited.json()}, user="approver2")
    again = await told(hook, 3)

    assert second["title"] == "Needs a second approver: BUY 6,100 AAPL, $804,468"
    assert "Edited by approver: AAPL quantity 6,000 → 6,100" in second["message"]
    assert "Approved by approver; needs one more" in second["message"]
    assert again["title"].startswith("Needs approval again")
    assert "Approved by approver2; needs one more" in again["message"]


async def test_halts_resumes_and_breakers_arrive_in_order_once_a_channel_recovers(stack, webhook):
    hook = webhook()
    hook.status = 500
    stack.set_account(breakers={"max_blocked_runs_per_minute": 1})
    await stack.start(notify_urls=hook.url)
    await stack.hold()
    await stack.halt(reason="Feed is wrong")
    await stack.halt(reason="A repeat")
    await stack.resume()
    await stack.resume()
    for _ in range(2):
        await stack.invoke(action(target="GME"))
    await stack.status(lambda now: now["halts"])
    await until(
        lambda: stack.sql("SELECT 1 FROM notifications WHERE run_id IS NULL AND attempts > 1")
    )

    hook.status = 200

    await stack.sql("UPDATE notifications SET due_at = now()")
    await stack.until_none("notifications")
    assert hook.titles() == [
        "Halted: all trading",
        "Resumed: all trading",
        "Breaker tripped: agent external is halted",
    ]
    why, by, *rest = hook.received[0]["message"].splitlines()
    assert (why, by[:14]) == ("Why: Feed is wrong", "By approver at")
    assert rest == ["Requests rejected: 1", f"http://127.0.0.1:{stack.port}/console"]


async def test_dead_and_hanging_channels_delay_nothing_and_show_no_secret(stack, webhook):
    dead, hanging, live = webhook(listening=False), webhook(), webhook()
    hanging.answering.clear()
    with capture_logs() as logs:
        await stack.start(notify_urls=f"{dead.url} {hanging.url} {live.url}")
        decided = await stack.hold(40)
        await until(lambda: hanging.attempts and live.received)
        await stack.decide(decided)
        await stack.filled(decided)
        await stack.hold()
        await told(live, 2)
        assert (hanging.attempts, hanging.received) == (1, [])
        status = await stack.status(failing)
        seen = [await stack.everything_stored(), status, logs]

        dead.listen()
        hanging.answering.set()

        await stack.sql("UPDATE notifications SET due_at = now()")
        await stack.until_none("notifications")
    assert dead.titles() == [f"Needs approval: {ORDER}"]
    assert failing(status) == ["JSON"]
    assert hanging.titles() == live.titles()
    assert not await stack.sql("SELECT 1 FROM channels WHERE failure IS NOT NULL")
    assert [line["channel"] for line in logs if "cannot notify" in line["event"]] == ["JSON"]
    assert SECRET not in str(seen)


async def test_what_a_dead_replica_was_sending_is_sent_by_the_next(stack, webhook):
    stuck, corrected = webhook(), webhook()
    stuck.answering.clear()
    await stack.start(all_but("hitl"))
    replica = await stack.start(["hitl"], notify_urls=stuck.url)
    await stack.hold()
    await until(lambda: stuck.attempts)
    await replica.aclose()

    await stack.start(["hitl"], notify_urls=corrected.url)
    await stack.sql("UPDATE notifications SET due_at = now()")

    assert (await told(corrected, 1))["title"] == f"Needs approval: {ORDER}"


async def test_nothing_piles_up_without_a_channel_or_behind_one_that_is_gone(gate):
    await gate.hold()
    await gate.halt()
    await gate.sql(
        """INSERT INTO notifications (channel, news, queued_at)
           VALUES ('Slack', '{}', now() - make_interval(secs => %s))""",
        notifier._GIVE_UP_SECONDS,
    )

    await gate.until_none("notifications")

    assert await gate.sql("SELECT * FROM channels") == []
