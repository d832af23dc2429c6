"""An approval covers one exact proposal, and of all that can settle it exactly one wins."""

import asyncio
from datetime import datetime

import pytest

from tests.support.stack import action, all_but, in_seconds, signal, until
from tests.support.timeouts import WAIT_SECONDS

LARGE = 6000  # $791,280 of AAPL, which needs two approvers


async def test_an_approved_proposal_is_checked_again_and_released(gate):
    run = await gate.hold()
    assert run["actions"][0]["state"] == "pending_approval"
    await until(lambda: gate.sql("SELECT 1 FROM checkpoint_writes WHERE channel = '__interrupt__'"))
    assert await gate.orders() == []

    assert (await gate.decide(run)).status_code == 200

    done = await gate.filled(run)
    (order,) = await gate.orders()
    assert order["approved_by"] == ["approver"]
    assert order["fingerprint"] == run["approval"]["fingerprint"]
    assert done["decision_path"][-4:] == ["voted", "approved", "checked", "completed"]


async def test_two_approvals_at_once_and_then_a_rejection_make_one_order(gate):
    run = await gate.hold()

    both = await asyncio.gather(gate.decide(run), gate.decide(run, user="approver2"))
    late = await gate.decide(run, "reject", "admin")

    assert sorted(response.status_code for response in both) == [200, 409]
    done = await gate.run(run)
    (order,) = await gate.orders()
    assert late.status_code == 409
    assert f"already approved by {order['approved_by'][0]}" in late.json()["detail"]
    assert done["decision_path"].count("decision_refused") == 2


async def test_an_edit_releases_the_edited_quantity(gate):
    run = await gate.hold()

    await gate.decide(run, edits={"a1": {"quantity": "20"}})

    assert (await gate.run(run))["status"] == "completed"
    (order,) = await gate.orders()
    assert (order["quantity"], order["notional_usd"]) == ("20", "2637.6")
    assert order["fingerprint"] != run["approval"]["fingerprint"]


async def test_an_edit_above_the_cap_keeps_the_request_open(gate):
    run = await gate.hold()

    refused = await gate.decide(run, edits={"a1": {"quantity": 500}})

    assert (refused.status_code, refused.json()["code"]) == (422, "edit_blocked")
    assert refused.json()["violations"][0]["max_quantity"] == "75"
    assert (await gate.decide(run)).status_code == 200
    assert (await gate.run(run))["orders"][0]["quantity"] == "50"


async def test_a_rejection_ends_the_run(gate):
    run = await gate.hold()

    await gate.decide(run, "reject", reason="Not today")

    done = await gate.run(run)
    assert (done["status"], done["detail"]) == ("rejected", "Not today")
    assert await gate.orders() == []
    assert len((await gate.get("/runs"))["items"]) == 1


async def test_a_subset_releases_only_what_was_kept(gate):
    run = await gate.invoke(action(requires_approval=True), action(5, id="a2", target="MSFT"))

    await gate.decide(run, action_ids=["a2"])

    done = await gate.filled(run)
    assert {a["id"]: a["state"] for a in done["actions"]} == {"a1": "denied", "a2": "succeeded"}
    assert [order["symbol"] for order in await gate.orders()] == ["MSFT"]


async def test_a_decision_that_cannot_be_used_is_refused_by_name_and_settles_nothing(gate):
    run = await gate.hold()
    faults = [
        ({"action_ids": []}, 422, "action_ids"),
        ({"action_ids": ["a9"]}, 422, "no action 'a9'"),
        ({"edits": {"a9": {"quantity": 1}}}, 422, "no action 'a9'"),
        ({"edits": {"a1": {"quantiy": 1}}}, 422, "did you mean 'quantity'"),
        ({"edits": {"a1": {"quantity": "NaN"}}}, 422, "edits.a1.quantity"),
        ({"edits": {"a1": {"quantity": 0}}}, 422, "positive"),
        ({"edits": {"a1": {"stop_loss": 140}}}, 422, "stop"),
        ({"edit": {}}, 422, "did you mean 'edits'"),
        ({"fingerprint": "another"}, 409, "fingerprint"),
        ({"user": "trader"}, 403, "approver"),
        ({"user": "viewer"}, 403, "approver"),
    ]

    for change, status, words in faults:
        response = await gate.decide(run, **change)
        assert (response.status_code, words in response.json()["detail"]) == (status, True), change

    assert (await gate.run(run, bool))["approval"] == run["approval"]


async def test_a_large_order_needs_two_approvers_and_neither_is_its_sender(stack):
    await stack.start()
    run = await stack.hold(LARGE, user="admin")

    assert (await stack.decide(run, user="admin")).status_code == 403
    assert (await stack.decide(run, user="admin", edits={"a1": {"quantity": 1}})).status_code == 403
    assert (await stack.decide(run)).json()["status"] == "pending"
    assert (await stack.decide(run)).json()["code"] == "already_voted"
    assert (await stack.decide(run, user="approver2")).json()["status"] == "approved"

    assert (await stack.run(run))["orders"][0]["approved_by"] == ["approver", "approver2"]


async def test_an_edit_voids_earlier_votes_and_the_old_fingerprint(stack):
    await stack.start()
    run = await stack.hold(LARGE)
    await stack.decide(run)

    edited = (await stack.decide(run, user="approver2", edits={"a1": {"quantity": 5900}})).json()

    assert (edited["status"], edited["votes"]) == ("pending", ["approver2"])
    assert (await stack.decide(run)).json()["code"] == "fingerprint_mismatch"
    assert (await stack.decide({"approval": edited})).status_code == 200
    assert (await stack.run(run))["orders"][0]["quantity"] == "5900"


@pytest.fixture
async def quoted(stack, lasting_quotes):
    """A stack whose price of BTC/USD the test sets."""
    stack.settings |= {"market_data": "bus", "as_of": None}

    def change(policy):
        policy["approval"]["two_approvers_above_usd"] = 100_000
        for validator in policy["output_validators"]:
            if validator["type"] == "price_collar":
                validator["config"]["max_drift_pct"] = 600

    stack.edit("trading_crypto", change)
    await stack.start()

    async def quote(price):
        async def is_in_use():
            body = {"symbol": "BTC/USD", "price": price, "time": in_seconds(0), "adv": 10**9}
            await stack.publish("market.quotes", body)
            run = await stack.invoke(action(1, target="BTC/USD"), dry_run=True)
            return run["actions"] and run["actions"][0]["reference_price"] == str(price)

        await until(is_in_use)

    stack.quote = quote
    await quote(50_000)
    return stack


async def test_a_price_that_passes_the_cap_after_the_request_blocks_the_approved_order(quoted):
    run = await quoted.invoke(action(1, target="BTC/USD", requires_approval=True))
    await quoted.quote(300_000)

    await quoted.decide(run)

    assert (await quoted.run(run))["status"] == "blocked"
    assert await quoted.orders() == []
    assert (await quoted.get(f"/approvals/{run['approval']['id']}"))["notional_usd"] == "50000"


async def test_a_price_far_from_the_one_that_the_approver_saw_blocks_even_an_edit(quoted):
    run = await quoted.invoke(action("0.1", target="BTC/USD", requires_approval=True))
    await quoted.quote(400_000)

    edit = await quoted.decide(run, edits={"a1": {"quantity": "0.01"}})
    await quoted.decide(run)

    assert edit.json()["violations"][0]["code"] == "price_drift"
    assert (await quoted.run(run))["status"] == "blocked"


async def test_a_price_that_calls_for_a_second_approver_reopens_the_request(quoted):
    run = await quoted.invoke(action(1, target="BTC/USD", requires_approval=True))
    await quoted.quote(120_000)

    await quoted.decide(run)

    again = (await quoted.run(run, lambda r: r["approval"]["approvers_needed"] == 2))["approval"]
    assert (again["status"], again["votes"]) == ("pending", ["approver"])
    assert again["expires_at"] == run["approval"]["expires_at"]
    await quoted.decide(run, user="approver2")
    assert (await quoted.run(run))["orders"][0]["notional_usd"] == "120000"


async def test_a_request_expires_at_its_deadline(gate):
    run = await gate.hold(expires_at=in_seconds(600))
    assert run["approval"]["expires_at"] == run["signal"]["expires_at"]
    (moved,) = await gate.sql("UPDATE approvals SET expires_at = now() + '1 s' RETURNING *")

    done = await gate.run(run)

    assert (done["status"], done["reason"]) == ("expired", "hitl_sla_expired")
    assert datetime.fromisoformat(done["ended_at"]) >= moved["expires_at"]
    assert "already expired" in (await gate.decide(run)).json()["detail"]


async def test_a_deadline_that_passed_while_everything_was_down_is_met(gate):
    late, waiting = await gate.hold(), await gate.hold()
    await gate.stop()
    await gate.sql("UPDATE approvals SET expires_at = now() WHERE run_id = %s", late["id"])

    await gate.start()

    assert (await gate.run(late))["reason"] == "hitl_sla_expired"
    await gate.decide(waiting)
    assert (await gate.run(waiting))["status"] == "completed"


async def test_a_late_approval_is_refused_even_with_sla_down(stack):
    await stack.start(all_but("sla"))
    run = await stack.hold()
    await stack.sql("UPDATE approvals SET expires_at = now()")

    assert (await stack.decide(run)).status_code == 409
    assert (await stack.run(run))["status"] == "expired"


async def test_a_decision_that_was_answered_unavailable_never_counts_later(stack):
    await stack.start(all_but("hitl"))
    run = await stack.hold()

    assert (await stack.decide(run)).status_code == 503
    await stack.start(["hitl"])

    await stack.drained("SUBMITTED")
    assert (await stack.run(run, bool))["approval"]["votes"] == []


async def test_a_forged_or_repeated_wake_releases_nothing(gate):
    waiting, approved = await gate.hold(), await gate.hold()
    await gate.decide(approved)

    for run in (waiting, approved) * 10:
        await gate.publish("approvals.decided", {"run_id": run["id"], "outcome": "approve"})

    await gate.drained("DECIDED")
    assert [order["run_id"] for order in await gate.orders()] == [approved["id"]]


@pytest.fixture
async def replicated(stack, monkeypatch):
    # On a busy machine, sixty decisions at once take longer than one may.
    monkeypatch.setattr("ordergate_api.routes.approvals._VALID_SECONDS", WAIT_SECONDS)
    await stack.start(all_but("gateway"))
    await stack.start(["orchestrator", "hitl", "sla"])
    return stack


async def test_approve_racing_reject_has_one_winner(replicated):
    stack = replicated
    runs = await asyncio.gather(*(stack.hold() for _ in range(30)))

    async def race(run, order):
        sent = {outcome: asyncio.create_task(stack.decide(run, outcome)) for outcome in order}
        return [outcome for outcome, task in sent.items() if (await task).status_code == 200]

    orders = [("approve", "reject"), ("reject", "approve")] * 15
    winners = await asyncio.gather(*map(race, runs, orders))

    ends = [(await stack.run(run))["status"] for run in runs]
    assert winners == [["approve" if end == "completed" else "reject"] for end in ends]
    released = sorted(run["id"] for run, end in zip(runs, ends, strict=True) if end == "completed")
    assert sorted(order["run_id"] for order in await stack.orders()) == released


async def test_approve_racing_expiry_has_one_winner(replicated):
    stack = replicated
    runs = await asyncio.gather(*(stack.hold() for _ in range(30)))
    # Deadlines that fall before, among and after the approvals.
    await stack.sql("UPDATE approvals SET expires_at = now() + (seq - 3) * interval '25 ms'")

    answers = await asyncio.gather(*map(stack.decide, runs))

    ends = [await stack.run(run) for run in runs]
    assert [a.status_code for a in answers] == [200 if e["orders"] else 409 for e in ends]
    assert {end["status"] for end in ends} <= {"completed", "expired"}
    assert not await stack.sql(
        "SELECT 1 FROM approvals WHERE status = 'approved' AND decided_at > expires_at"
    )
    assert len(await stack.orders()) == sum(end["status"] == "completed" for end in ends)


@pytest.mark.parametrize("outcome", ["approve", "reject"])
async def test_a_decision_racing_a_halt_has_one_winner(replicated, outcome):
    stack = replicated
    runs = await asyncio.gather(*(stack.hold() for _ in range(30)))

    deciding = [asyncio.create_task(stack.decide(run, outcome)) for run in runs]
    await asyncio.wait(deciding, return_when=asyncio.FIRST_COMPLETED)
    halt = await stack.halt()
    at_the_halt = await stack.messages("ORDERS")
    answers = [(await task).status_code for task in deciding]
    await stack.resume()

    assert (answers.count(409), answers.count(200)) == (
        halt["auto_rejected"],
        30 - answers.count(409),
    )
    await stack.until_none("outbox")
    await stack.drained("DECIDED")
    assert await stack.orders() == at_the_halt
    for run, answer in zip(runs, answers, strict=True):
        if answer == 409:
            assert (await stack.run(run))["reason"] == "kill_switch_activated"


async def test_a_signals_expires_at_shortens_the_deadline(gate):
    soon = in_seconds(120)

    response = await gate.post(
        "/agents/external/invoke", signal(action(requires_approval=True), expires_at=soon)
    )

    assert response.json()["approval"]["expires_at"] == soon.replace("+00:00", "Z")


async def test_the_vote_of_a_user_who_has_been_revoked_no_longer_counts(stack):
    await stack.start()
    run = await stack.hold(LARGE)
    await stack.decide(run)
    await stack.post("/users/approver/revoke", user="admin")
    assert (await stack.run(run, bool))["approval"]["votes"] == []

    await stack.decide(run, user="approver2")

    again = await stack.run(run, lambda r: r["approval"]["votes"] == ["approver2"])
    assert (again["status"], await stack.orders()) == ("awaiting_approval", [])


async def test_a_voter_who_is_revoked_between_approval_and_release_does_not_count(stack):
    await stack.start(all_but("orchestrator"))
    orchestrator = await stack.start(["orchestrator"])
    run = await stack.hold(LARGE)
    await orchestrator.aclose()
    for user in ("approver", "approver2"):
        await stack.decide(run, user=user)

    await stack.post("/users/approver/revoke", user="admin")
    await stack.start(["orchestrator"])

    again = await stack.run(run, lambda r: r["status"] != "running")
    assert (again["approval"]["votes"], await stack.orders()) == (["approver2"], [])


async def test_an_edit_can_be_checked_without_being_decided(gate):
    run = await gate.hold()
    path = f"/approvals/{run['approval']['id']}"
    body = {"fingerprint": run["approval"]["fingerprint"], "edits": {"a1": {"quantity": 500}}}

    verdict = (await gate.post(f"{path}/check", body, "approver")).json()
    in_the_query = await gate.post(f"{path}/decision", body, "approver", action_ids="a1")

    assert (verdict["outcome"], verdict["notional_usd"]) == ("blocked", "65940")
    assert "?action_ids" in in_the_query.json()["detail"]
    assert (await gate.run(run, bool))["decision_path"] == run["decision_path"]
