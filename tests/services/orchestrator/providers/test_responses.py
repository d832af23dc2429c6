import json

import openai
from openai.types.responses import ResponseStreamEvent
from pydantic import TypeAdapter

from ordergate_contracts.codes import Reason
from ordergate_contracts.config.llm import Endpoint
from tests.support.providers import KEY, NEWEST_GPT, PRICE_TOOL, request, result, said
from tests.support.stand_ins.model_server import Call, Reply
from tests.support.stand_ins.model_wires import output_message, response_events

THINKS = Reply(text="One moment.", reasoning="I need a price.", calls=[Call("get_price")])
SENT_ELSEWHERE = "To use function tools, use /v1/responses or set reasoning_effort to 'none'."


def whole(*output, status="completed", **more):
    return Reply(body=json.dumps({"status": status, "output": output} | more).encode())


def apis(server):
    return [sent.api for sent in server.requests]


def kinds(sent):
    return [item.get("type") or item["role"] for item in sent.turns]


def test_the_stand_in_answers_as_the_sdk_describes(server):
    server.queue(THINKS)
    asked = {"input": [], "max_output_tokens": 99, "reasoning": {"summary": "auto"}}

    with (
        openai.OpenAI(api_key=KEY, base_url=server.openai_url) as client,
        client.responses.stream(model=NEWEST_GPT, **asked) as stream,
    ):
        assert stream.get_final_response().output_text == "One moment."

    events = list(response_events(THINKS, server.requests[0]))
    TypeAdapter(list[ResponseStreamEvent]).validate_python(events)


async def test_each_model_is_called_where_it_takes_tools(gpt, server):
    server.always(Reply(text="Hi"))
    older = ["gpt-4.1", "gpt-35-turbo", "gpt-5.4", "gpt-5.5", "o3", "qwen3", "gemini-3-pro"]
    newest = ["gpt-5.6-terra", "gpt-6-astra", "gpt-6.2-sol", "gpt-5.5-pro", "o3-pro"]

    for model in older + newest:
        await gpt(model=model, tools=[PRICE_TOOL], temperature=0)

    assert apis(server) == ["completions"] * len(older) + ["responses"] * len(newest)
    body = server.requests[-1].body
    assert (body["store"], body["instructions"]) == (False, "Be careful.")
    assert (body["max_output_tokens"], body["tools"][0]["strict"]) == (4000, False)


async def test_a_deployment_moves_to_responses_when_its_server_says_so(gpt, server):
    server.always(Reply(text="Hi"))
    for model, status, complaint in (
        ("mine", 400, SENT_ELSEWHERE),
        ("yours", 404, "This model is only supported in v1/responses"),
    ):
        server.queue(Reply(status=status, text=complaint))

        for _ in range(2):
            await gpt(model=model, tools=[PRICE_TOOL])

    assert apis(server) == ["completions", "responses", "responses"] * 2


async def test_a_proxy_without_responses_is_asked_for_tools_with_reasoning_off(gpt, server):
    server.queue(Reply(status=404))
    server.always(Reply(text="Hi"))

    for _ in range(2):
        await gpt(model="gpt-5.6-terra", tools=[PRICE_TOOL])

    assert apis(server) == ["responses", *["completions"] * 3]
    assert server.requests[-1].body["reasoning_effort"] == "none"


async def test_what_a_server_cannot_take_is_left_out_from_then_on(newest_gpt, server):
    complaints = [
        "Your organization must be verified to generate reasoning summaries.",
        "Invalid parameter: 'text.format' of type 'json_schema' is not supported with this model.",
    ]
    server.queue(*(Reply(status=400, text=text) for text in complaints))
    server.always(Reply({}))

    for _ in range(2):
        await newest_gpt(schema=PRICE_TOOL.schema, reasoning=True)

    assert apis(server) == ["responses"] * 4
    assert not server.requests[-1].body.keys() & {"text", "reasoning"}
    assert "symbol" in server.requests[-1].body["instructions"]


async def test_reasoning_goes_back_whole_and_only_to_where_it_was_written(
    newest_gpt, providers, server
):
    server.always(THINKS)
    first = await newest_gpt(tools=[PRICE_TOOL], on_progress=lambda *_: None)
    turns = ["Hello", said(first), result(first.calls[0], 7)]
    elsewhere = Endpoint(provider="openai", model=NEWEST_GPT, base_url=f"{server.url}/other")

    await newest_gpt(*turns)
    await newest_gpt(*turns, model="gpt-6-luna")
    await (await providers.open(elsewhere)).complete(request(NEWEST_GPT, *turns))
    await newest_gpt("Hello", said(first, replay=[]), turns[2])

    same, *others = server.requests[1:]
    assert first.reasoning == ""
    assert kinds(same) == ["user", "reasoning", "message", "function_call", "function_call_output"]
    assert same.turns[2]["phase"] == "commentary"
    for sent in others:
        assert kinds(sent) == ["user", "assistant", "function_call", "function_call_output"]


async def test_commentary_is_never_the_answer(newest_gpt, server):
    draft = output_message('{"quantity": 500}', "commentary")
    server.queue(whole(draft, output_message('{"quantity": 5}', "final_answer")), whole(draft))

    answered, unfinished = await newest_gpt(), await newest_gpt()

    assert (answered.stop, answered.text) == ("end", '{"quantity": 5}')
    assert unfinished.stop == "pause"


async def test_a_stream_whose_last_event_has_no_items_is_read_from_the_others(newest_gpt, server):
    events = [
        {"type": "response.output_item.done", "item": output_message("Hi", None)},
        {"type": "response.completed", "response": {"id": "resp_1", "status": "completed"}},
    ]
    server.queue(Reply(body="".join(f"data: {json.dumps(each)}\n\n" for each in events).encode()))

    reply = await newest_gpt()

    assert (reply.stop, reply.text, reply.metadata.id) == ("end", "Hi", "resp_1")


async def test_a_200_that_holds_no_whole_answer_makes_no_call(newest_gpt, server):
    call = {"type": "function_call", "call_id": "c", "name": "get_price", "arguments": "{}"}
    refusal = {"type": "message", "content": [{"type": "refusal", "refusal": "I cannot."}]}

    def failed(code):
        return whole(call, status="failed", error={"code": code, "message": f"No, {KEY}"})

    for reply, stop in (
        (whole(refusal, call), "refused"),
        (failed("misalignment_policy_violation"), "refused"),
        (whole(call | {"status": "incomplete"}), "truncated"),
    ):
        server.queue(reply)
        answer = await newest_gpt()
        assert (answer.stop, answer.calls) == (stop, [])

    for reply, reason, cause in (
        (failed("server_error"), Reason.MODEL_UNAVAILABLE, "No, [API key]"),
        (failed("data_residency_mismatch"), Reason.MODEL_ERROR, "data_residency_mismatch"),
        (whole(call, status="cancelled"), Reason.MODEL_ERROR, "cancelled"),
    ):
        server.queue(reply)
        failure = await newest_gpt.failure()
        assert (failure.reason, failure.maybe_billed) == (reason, True)
        assert cause in failure.detail
