from ordergate_contracts.codes import Reason
from tests.support.providers import PRICE_TOOL, result, said
from tests.support.stand_ins.model_server import Call, Reply

HAIKU = "claude-haiku-4-5-20251001"
THINKS = Reply(reasoning="I need a price.", calls=[Call("get_price", {"symbol": "AAPL"})])
SCHEMA = {"type": "object", "properties": {"at": {"type": "string", "format": "date-time"}}}


def kinds(sent):
    answers = [each for each in sent.body["messages"] if each["role"] == "assistant"]
    return [[block["type"] for block in answer["content"]] for answer in answers]


async def test_each_model_is_sent_only_the_temperature_and_thinking_that_it_takes(claude, server):
    server.always(Reply(text="Hi"))
    adaptive = {"type": "adaptive", "display": "summarized"}
    for model, options, temperature, thinking in (
        ("claude-sonnet-4-6", {}, 0, None),
        (HAIKU, {}, 0, None),
        ("claude-opus-4-7", {}, None, None),
        ("claude-sonnet-5", {"reasoning": True}, None, adaptive),
        ("claude-sonnet-4-6", {"reasoning": True}, None, adaptive),
        (HAIKU, {"reasoning": True}, None, {"type": "enabled", "budget_tokens": 2000}),
        (HAIKU, {"reasoning": True, "max_output_tokens": 1500}, 0, None),
    ):
        await claude(model=model, temperature=0, **options)

        body = server.requests[-1].body
        assert (body.get("temperature"), body.get("thinking")) == (temperature, thinking), model
    assert body["system"] == [
        {"type": "text", "text": "Be careful.", "cache_control": {"type": "ephemeral"}}
    ]


async def test_signed_thinking_goes_back_only_while_all_before_it_is_unchanged(claude, server):
    server.always(THINKS)
    options = {"tools": [PRICE_TOOL], "reasoning": True}
    first = await claude("Hello", **options)
    turns = ["Hello", said(first), result(first.calls[0], {"b": 1, "a": 2})]
    second = await claude(*turns, **options)
    later = [said(second), result(second.calls[0], 3)]

    # The ledger gives keys back in its own order.
    await claude(*turns[:2], result(first.calls[0], {"a": 2, "b": 1}), *later, **options)
    await claude(*turns, *later, **options | {"system": "Be bold."})
    await claude("Hello", said(first, replay=[]), turns[2], *later, **options)

    resumed, changed, masked = server.requests[2:]
    assert kinds(resumed) == [["thinking", "tool_use"]] * 2
    assert kinds(changed) == kinds(masked) == [["tool_use"]] * 2


async def test_an_older_model_stops_thinking_in_a_loop_that_lost_its_thinking(claude, server):
    server.always(THINKS)
    options = {"model": HAIKU, "tools": [PRICE_TOOL], "reasoning": True}
    reply = await claude(**options)

    for replay in (reply.replay, []):
        await claude("Hello", said(reply, replay=replay), result(reply.calls[0]), **options)

    assert ["thinking" in sent.body for sent in server.requests] == [True, True, False]


async def test_a_paused_answer_is_sent_back_to_be_finished(claude, server):
    server.queue(Reply(text="So far", stop_reason="pause_turn"), Reply(text="Done"))

    paused = await claude()
    await claude("Hello", said(paused))

    assert paused.stop == "pause"
    assert server.requests[1].body["messages"][-1] == {
        "role": "assistant",
        "content": [{"type": "text", "text": "So far"}],
    }


async def test_a_reply_that_failed_its_schema_is_discarded_with_its_calls(claude, server):
    server.always(Reply({}, calls=[Call("get_price")], stop_reason="schema_enforcement_failed"))
    for on_progress in (None, lambda *_: None):
        reply = await claude(tools=[PRICE_TOOL], schema=SCHEMA, on_progress=on_progress)

        assert (reply.stop, reply.text, reply.calls, reply.replay) == ("invalid", "", [], [])
        assert reply.tokens.output_tokens == 200


async def test_a_schema_with_more_unions_than_the_api_takes_goes_in_the_prompt(claude, server):
    server.always(Reply({}))
    for optional in (16, 17):
        properties = {f"p{n}": {"type": "number"} for n in range(optional)}
        await claude(schema={"type": "object", "properties": properties})

    assert [bool(sent.enforced_schema) for sent in server.requests] == [True, False]
    assert "p16" in str(server.requests[1].body["system"])


async def test_a_schema_that_the_api_refuses_goes_in_the_prompt_from_then_on(claude, server):
    server.queue(Reply(status=400, text="Schema is too complex for compilation."))
    server.always(Reply({}))

    for schema in (SCHEMA, SCHEMA, SCHEMA | {"title": "Another agent's"}):
        await claude(schema=schema)

    assert [bool(sent.enforced_schema) for sent in server.requests] == [True, False, False, True]
    assert "date-time" in str(server.requests[2].body["system"])
    at, _null = server.requests[3].enforced_schema["properties"]["at"]["anyOf"]
    assert at == {"type": "string", "format": "date-time"}


async def test_a_refusal_that_stays_is_not_blamed_on_the_schema(claude, server):
    server.queue(*[Reply(status=400, text="tools.0: JSON schema is invalid")] * 2, Reply({}))

    failure = await claude.failure(schema=SCHEMA)
    await claude(schema=SCHEMA)

    assert failure.reason == Reason.MODEL_ERROR
    assert [bool(sent.enforced_schema) for sent in server.requests] == [True, False, True]
