"""Runs that pay a model, through the real SDK to a loopback server."""

import asyncio

import pytest

from tests.support.stack import all_but, until
from tests.support.stand_ins.model_server import Reply
from tests.support.system.model_answers import ASK, answer


async def test_a_models_order_is_released_with_its_tokens_and_cost(stack, model):
    usage = {
        "input_tokens": 100,
        "output_tokens": 200,
        "cache_read_input_tokens": 3000,
        "cache_creation_input_tokens": 400,
    }
    model.queue(Reply(answer(), usage=usage))
    await stack.start()

    run = await stack.run(
        await stack.accept(ASK | {"input": "AAPL broke out, call +1 212 736 5000"})
    )

    assert run["status"] == "completed", run["detail"]
    assert run["usage"] == {
        "provider": "anthropic",
        "model": "claude-sonnet-4-6",
        "input_tokens": 100,
        "output_tokens": 200,
        "cache_read_tokens": 3000,
        "cache_write_tokens": 400,
        "cost_usd": "0.0057",
        "iterations": 1,
        "tool_calls": 0,
        "fell_back_from": None,
    }
    assert "736 5000" not in str(model.requests[0].body)


async def test_a_slow_model_is_called_once_by_two_orchestrators(stack, model):
    stack.settings["ack_wait_seconds"] = 1
    slow = model.always(Reply(answer(requires_approval=True), held=True))
    await stack.start()
    await stack.start(["orchestrator"])

    await stack.publish("signals.in", ASK)
    await asyncio.to_thread(model.wait_for_request)
    began = await stack.sql("SELECT held_until FROM plan_leases")
    # The lease is renewed, and three ack windows pass.
    sql = "SELECT 1 FROM plan_leases WHERE held_until > %s + interval '3 seconds'"
    await until(lambda: stack.sql(sql, began[0]["held_until"]))
    await stack.publish("signals.in", ASK)
    await stack.drained("SIGNALS", "SCREENED")
    slow.release()

    assert (len(await stack.listed("/approvals")), len(model.requests)) == (1, 1)
    await stack.publish("signals.in", ASK | {"id": "s-2"})
    await stack.listed("/approvals", 2)
    assert len(model.requests) == 2


@pytest.mark.parametrize("stop", ["halt", "cancel"])
async def test_a_call_in_flight_is_abandoned(stack, model, stop):
    model.queue(Reply(answer(), held=True))
    await stack.start()
    run_id = await stack.accept(ASK)
    request = await asyncio.to_thread(model.wait_for_request)

    await (stack.halt() if stop == "halt" else stack.post(f"/runs/{run_id}/cancel"))

    await until(request.hung_up.is_set)
    run = await stack.run(run_id, lambda run: run["usage"])
    assert (run["usage"]["cost_usd"], run["orders"]) == (None, [])


async def test_a_stored_plan_is_not_bought_again_after_a_restart(stack, model):
    held = model.always(Reply(answer(), held=True))
    await stack.start(all_but("guardrails", "orchestrator"))
    guardrails, orchestrator = (
        await stack.start(["guardrails"]),
        await stack.start(["orchestrator"]),
    )
    run_id = await stack.accept(ASK)
    await asyncio.to_thread(model.wait_for_request)
    await guardrails.aclose()
    held.release()
    await stack.run(run_id, lambda run: run["final_output"])
    await orchestrator.aclose()
    assert await stack.orders() == []

    await stack.start(["guardrails", "orchestrator"])

    assert (await stack.run(run_id))["status"] == "completed"
    assert len(model.requests) == 1


async def test_personal_data_in_a_models_answer_is_masked_and_blocks(stack, model):
    model.queue(Reply(answer() | {"rationale": "Ask desk.head@example.com"}))
    await stack.start()

    run = await stack.run(await stack.accept(ASK))

    assert (run["status"], run["final_output"]["rationale"]) == ("blocked", "Ask [EMAIL]")
    assert "desk.head" not in await stack.everything_stored()


async def test_with_no_key_and_no_word_to_use_rules_a_run_fails(stack):
    await stack.start(llm_provider=None)

    run = await stack.run(await stack.accept(ASK))

    assert (run["reason"], "ANTHROPIC_API_KEY" in run["detail"]) == ("model_unavailable", True)
