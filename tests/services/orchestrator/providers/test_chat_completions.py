import json

from ordergate_contracts.codes import Reason
from ordergate_orchestrator.planning.llm.model_output import answer_schema
from tests.support.providers import PRICE_TOOL
from tests.support.stand_ins.model_server import Reply

SCHEMA = answer_schema(
    {
        "properties": {"target_price": {"type": ["number", "null"], "minimum": 0}},
        "required": ["target_price"],
    }
)


def whole(message, finish_reason="stop", **more):
    choice = {"message": message, "finish_reason": finish_reason}
    return Reply(body=json.dumps({"choices": [choice]} | more).encode())


async def test_each_model_is_sent_only_what_it_takes(gpt, server):
    server.always(Reply(text="Hi"))
    for model, expected in (
        ("gpt-4.1", {"max_completion_tokens", "temperature"}),
        ("gpt-5.4", {"max_completion_tokens"}),
        ("o3", {"max_completion_tokens"}),
        ("gpt-oss:20b", {"max_tokens", "temperature"}),
    ):
        await gpt(model=model, temperature=0)

        assert server.requests[-1].body.keys() == {"model", "messages", *expected}
    assert len(server.requests) == 4


async def test_a_local_model_with_tools_gets_the_schema_in_words_alone(gpt, server):
    server.always(Reply({}))

    await gpt(model="qwen3", schema=SCHEMA)
    await gpt(model="qwen3", schema=SCHEMA, tools=[PRICE_TOOL])

    assert ["response_format" in sent.body for sent in server.requests] == [True, False]
    assert all("target_price" in sent.body["messages"][0]["content"] for sent in server.requests)


async def test_what_a_server_says_it_cannot_take_is_left_out_from_then_on(gpt, server):
    complaints = [
        "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.",
        "'temperature' does not support 0 with this model",
        "unknown field stream_options",
        "response_format is not supported",
    ]
    server.queue(*(Reply(status=400, text=text) for text in complaints))
    server.always(Reply({}))

    for _ in range(2):
        await gpt(model="mine", schema=SCHEMA, temperature=0, on_progress=lambda *_: None)

    assert len(server.requests) == len(complaints) + 2
    assert server.requests[-1].body.keys() == {
        *("model", "messages", "stream", "max_completion_tokens")
    }


async def test_a_complaint_that_stays_ends_the_call(gpt, server):
    server.always(Reply(status=400, text="reasoning_effort does not support 'none'"))

    failure = await gpt.failure(tools=[PRICE_TOOL])

    assert (failure.reason, len(server.requests)) == (Reason.MODEL_ERROR, 2)


async def test_openais_own_refusals_are_not_worth_another_try(gpt, server):
    def error(status, code):
        return Reply(status=status, body=json.dumps({"error": {"code": code}}).encode())

    server.queue(
        whole({"content": None, "refusal": "I cannot help with that."}),
        error(400, "content_filter"),
        error(429, "insufficient_quota"),
    )

    refusal, filtered, unpaid = await gpt(), await gpt.failure(), await gpt.failure()

    assert (refusal.stop, refusal.text) == ("refused", "I cannot help with that.")
    assert (filtered.reason, unpaid.retryable) == (Reason.MODEL_REFUSED, False)


async def test_the_habits_of_compatible_servers_are_understood(gpt, server):
    call = {"function": {"name": "get_price", "arguments": {"symbol": "AAPL"}}}
    deltas = [{"tool_calls": [call | {"index": 0, "id": name}]} for name in "ab"]
    chunks = [{"delta": delta} for delta in deltas] + [{"finish_reason": "stop"}]
    server.queue(
        whole(
            {"content": "<think>\nHmm.\n</think>\n\nHi"},
            usage={"prompt_tokens": 0, "completion_tokens": 0},
        ),
        whole({"reasoning": "Hmm.", "tool_calls": [call, call]}),
        Reply(
            body="".join(f"data:{json.dumps({'choices': [c]})}\r\n\r\n" for c in chunks).encode()
        ),
    )

    inline, without_ids, one_index = [await gpt() for _ in range(3)]

    assert (inline.text, inline.reasoning, inline.tokens) == ("Hi", "Hmm.", None)
    assert without_ids.reasoning == "Hmm."
    for reply in (without_ids, one_index):
        assert (reply.stop, len({call.id for call in reply.calls})) == ("tools", 2)
        assert [call.arguments for call in reply.calls] == [{"symbol": "AAPL"}] * 2
