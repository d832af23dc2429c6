"""An answer's schema, as each API is sent it."""

import json

import pytest
from jsonschema import Draft202012Validator

from ordergate_orchestrator.planning.llm.model_output import answer_schema, read_output
from ordergate_runtime.config.loading import bundled_folder
from ordergate_runtime.config.output_schema import check_schema
from ordergate_runtime.config.registry import read_agent
from tests.support.stand_ins.model_server import Reply

NUMBER, TEXT, NULL = {"type": "number"}, {"type": "string"}, {"type": "null"}


def record(*required, **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def ref(name):
    return {"$ref": f"#/$defs/{name}"}


def optional_keys(schema):
    if isinstance(schema, list):
        return [key for each in schema for key in optional_keys(each)]
    if not isinstance(schema, dict):
        return []
    own = [key for key in schema.get("properties", ()) if key not in schema["required"]]
    return own + optional_keys(list(schema.values()))


async def test_every_shipped_schema_is_enforced_and_has_no_key_to_skip(ask, server):
    server.always(Reply({}))
    folders = (bundled_folder() / "agents").iterdir()

    for schema in [{}, *(read_agent(folder).active.output_schema for folder in folders)]:
        await ask(schema=answer_schema(schema))

        sent = server.requests[-1]
        assert optional_keys(sent.enforced_schema) == []
        action = sent.enforced_schema["properties"]["proposed_actions"]["items"]["properties"]
        for key in ("limit_price", "stop_loss", "not_before", "quantity"):
            assert NULL in action[key]["anyOf"]
        assert NULL not in action["target"].get("anyOf", [])
        assert "JSON Schema" not in str(sent.body)


async def test_a_users_optional_keys_are_nullable_and_their_nulls_are_taken_out(ask, server):
    limit = record("kind", limit_price=NUMBER, note=ref("Note"), kind={"const": "limit"})
    hold = record("kind", "note", note={"type": ["string", "null"]}, kind={"const": "hold"})
    answer = record(
        *("proposed_actions", "target_price"),
        horizon={"anyOf": [{"enum": ["day", "week"]}, NULL], "default": None},
        target_price={"type": ["number", "null"], "minimum": 0},
        proposed_actions={"type": "array", "items": {"oneOf": [ref("Limit"), hold]}},
    )
    definitions = {"Answer": answer, "Limit": limit, "Note": record(text=TEXT, source=TEXT)}
    schema = ref("Answer") | {"$defs": definitions}
    actions = [
        {"limit_price": 131.5, "note": {"text": "é", "source": None}, "kind": "limit"},
        {"limit_price": None, "note": None, "kind": "limit"},
        {"note": None, "kind": "hold"},
    ]
    written = {"horizon": None, "target_price": None, "proposed_actions": actions}
    server.queue(Reply(written))

    reply = await ask(schema=schema)

    (sent,) = server.requests
    assert optional_keys(sent.enforced_schema) == []
    Draft202012Validator(sent.enforced_schema).validate(written)
    assert read_output(reply.text, schema) == {
        "target_price": None,
        "proposed_actions": [
            {"limit_price": 131.5, "note": {"text": "é"}, "kind": "limit"},
            {"kind": "limit"},
            {"note": None, "kind": "hold"},
        ],
    }


@pytest.mark.parametrize("union", ["anyOf", "oneOf"])
async def test_a_null_stays_or_goes_by_the_choice_that_was_written(ask, server, union):
    optional = record("k", a=NUMBER, k={"const": "x"})
    nullable = record("k", "a", a={"type": ["number", "null"]}, k={"enum": ["y", 2]})
    schema = record("w", w={union: [optional, nullable]})
    for kind, kept in (("y", {"a": None}), (2, {"a": None}), ("x", {})):
        server.queue(Reply({"w": {"a": None, "k": kind}}))

        assert json.loads((await ask(schema=schema)).text) == {"w": kept | {"k": kind}}


async def test_taking_nulls_out_changes_no_number_and_mends_nothing(ask, server):
    schema = record(a=NUMBER, b=NUMBER)
    for written, read in (
        ('{"a": null, "b": 0.33333333333333333333}', '{"b": 0.33333333333333333333}'),
        ('{"a": 1, "a": null}', None),
        ('{"a": null, "b": 12', None),
        ('{"a": {"odd": null}, "b": [null], "c": null}', None),
    ):
        server.queue(Reply(text=written))

        assert (await ask(schema=schema)).text == (read or written)


DOUBLING = {f"d{n}": record(a=ref(f"d{n + 1}"), b=ref(f"d{n + 1}")) for n in range(14)}
UNENFORCEABLE = {
    "no type": record(anything={}),
    "a map": record(weights={"type": "object", "additionalProperties": NUMBER}),
    "any object": record(extra={"type": "object"}),
    "more keys": record(a=NUMBER) | {"additionalProperties": {}},
    "keys by pattern": record(a=NUMBER) | {"patternProperties": {"^[A-Z]+$": NUMBER}},
    "a required key of no shape": record("b", a=NUMBER),
    "a map in a union": record(a={"anyOf": [{"type": "object"}, NULL]}),
    "a map in $defs": record(a=ref("Map")) | {"$defs": {"Map": {"type": "object"}}},
    "definitions": record(a={"$ref": "#/definitions/A"}) | {"definitions": {"A": NUMBER}},
    "a pointer": record(a=NUMBER, b={"$ref": "#/properties/a"}),
    "itself": record(child={"$ref": "#"}),
    "a cycle": record(a=ref("A")) | {"$defs": {"A": record(b=ref("B")), "B": record(a=ref("A"))}},
    "too large written out": record(a=ref("d0")) | {"$defs": DOUBLING | {"d14": NUMBER}},
    "keys beside a union": record(a=NUMBER, b=NUMBER) | {"anyOf": [{"required": ["a"]}]},
    "allOf": {"allOf": [record(a=NUMBER), record(b=NUMBER)]},
    "a tuple": record(a={"type": "array", "prefixItems": [TEXT], "items": NUMBER}),
}


@pytest.mark.parametrize("schema", UNENFORCEABLE.values(), ids=UNENFORCEABLE)
async def test_a_schema_that_would_be_spoiled_or_refused_goes_in_the_prompt(
    claude, gpt, newest_gpt, server, schema
):
    check_schema(schema)
    server.always(Reply({"a": None}))

    replies = [await ask(schema=schema) for ask in (claude, gpt, newest_gpt)]

    assert [sent.enforced_schema for sent in server.requests] == [None] * 3
    message, completion, response = (sent.body for sent in server.requests)
    prompts = message["system"][0]["text"], completion["messages"][0]["content"]
    assert all(json.dumps(schema) in prompt for prompt in (*prompts, response["instructions"]))
    assert {reply.text for reply in replies} == {'{"a": null}'}
