"""A command that is said to have failed never counts, and one that may have counted says so."""

import psutil
import pytest

from ordergate.client import AsyncClient, Unavailable
from ordergate_contracts.subjects import Subject
from ordergate_runtime.bus.client import Bus
from ordergate_runtime.lifecycle.transient_errors import TransientError
from tests.support.commands import command
from tests.support.stack import ADMIN_TOKEN, action, signal, until


async def hang_up_at(stack, table, moment):
    """Postgres drops whoever writes to the table: IMMEDIATE, or DEFERRED to the commit."""
    await stack.sql(
        f"""CREATE OR REPLACE FUNCTION hang_up() RETURNS trigger LANGUAGE plpgsql AS
                'BEGIN PERFORM pg_terminate_backend(pg_backend_pid()); RETURN NULL; END';
            DROP TRIGGER IF EXISTS hang_up ON {table};
            CREATE CONSTRAINT TRIGGER hang_up AFTER INSERT OR UPDATE ON {table}
                INITIALLY {moment} FOR EACH ROW EXECUTE FUNCTION hang_up()"""
    )


def outcome(response):
    return response.status_code, response.json().get("code")


async def test_a_decision_that_failed_while_nats_stalled_never_counts(fragile, monkeypatch):
    monkeypatch.setattr(
        "ordergate_api.routes.approvals._VALID_SECONDS", 600
    )  # so that no clock saves it
    await fragile.start()
    run = await fragile.hold()
    server = psutil.Process(fragile.servers.nats.pid)

    server.suspend()
    try:
        failed = await fragile.decide(run)
    finally:
        server.resume()

    assert outcome(failed) == (503, "unavailable")
    assert "did not count" in failed.json()["detail"]

    async def has_arrived():
        return (await fragile.js.stream_info("SUBMITTED")).state.last_seq

    await until(has_arrived)
    await fragile.drained("SUBMITTED")
    assert (await fragile.run(run, bool))["approval"]["votes"] == []
    assert (await fragile.decide(run)).json()["status"] == "approved"


async def test_a_decision_whose_answer_was_lost_is_looked_up_in_the_ledger(gate, monkeypatch):
    request = Bus.request

    async def losing_the_answer(bus, subject, *more):
        answer = await request(bus, subject, *more)
        if subject == Subject.APPROVALS_SUBMITTED:
            raise TransientError("the hitl service did not answer")
        return answer

    monkeypatch.setattr(Bus, "request", losing_the_answer)
    approved, rejected, edited, doubted = [await gate.hold() for _ in range(4)]

    assert (await gate.decide(approved)).json()["status"] == "approved"
    assert (await gate.decide(rejected, "reject")).json()["status"] == "rejected"
    over_the_cap = await gate.decide(edited, edits={"a1": {"quantity": 9000}})
    assert outcome(over_the_cap) == (503, "unavailable")
    assert (await gate.decide(edited, edits={"a1": {"quantity": 5}})).json()["status"] == "approved"
    await hang_up_at(gate, "approvals", "IMMEDIATE")
    assert outcome(await gate.decide(doubted)) == (503, "outcome_unknown")


async def test_a_commit_that_gets_no_answer_is_unknown_and_an_earlier_fault_is_a_no(
    stack, monkeypatch
):
    await stack.start(["api"])
    commands = {
        "runs": ("/signals", signal()),
        "users": ("/users", {"name": "new", "role": "viewer"}),
        "webhooks": ("/webhooks", {"name": "chart", "agent": "external"}),
        "halts": ("/control/halt", None),
    }
    for table, (path, body) in commands.items():
        for moment, code in (("IMMEDIATE", "unavailable"), ("DEFERRED", "outcome_unknown")):
            await hang_up_at(stack, table, moment)
            assert outcome(await stack.post(path, body, "admin")) == (503, code), (path, moment)

    ordergate = command(stack, monkeypatch)
    assert "outcome unknown" in await ordergate("users add new --role viewer", exits=1)


async def test_a_command_whose_result_cannot_be_read_is_not_said_to_have_failed(stack, monkeypatch):
    async def away(*_):
        raise TransientError("Postgres: away")

    await stack.start(["api"])
    run_id = await stack.accept(signal(action()))
    with monkeypatch.context() as patch:
        patch.setattr("ordergate_api.routes.runs.run_record", away)

        assert outcome(await stack.post(f"/runs/{run_id}/cancel")) == (503, "outcome_unknown")
        read = await stack.http.get(f"/runs/{run_id}", headers=stack.headers("trader"))
        assert outcome(read) == (503, "unavailable")

    assert (await stack.run(run_id))["status"] == "cancelled"


async def test_the_client_tells_an_unknown_outcome_from_a_no(stack):
    await stack.start(["api"])
    await stack.halt()
    async with AsyncClient(str(stack.http.base_url), ADMIN_TOKEN) as client:
        for moment, code in (("IMMEDIATE", "unavailable"), ("DEFERRED", "outcome_unknown")):
            await hang_up_at(stack, "halts", moment)
            with pytest.raises(Unavailable) as failure:
                await client.resume()
            assert failure.value.code == code
