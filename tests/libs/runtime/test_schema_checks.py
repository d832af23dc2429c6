"""No schema can stall the process that checks with it."""

import json
import os
import signal

import pytest

from ordergate_contracts.errors import BadInput
from ordergate_orchestrator.planning.llm.model_output import read_output
from ordergate_runtime.config.schema_checks import _end_idle, check, check_apart
from tests.support.paths import CHECKOUT

WORDS, SENTENCE = r"^(\w+\s?)+$", "Apple broke out on very strong earnings, and then some more."
DOUBLING = {f"d{n}": {"anyOf": [{"$ref": f"#/$defs/d{n + 1}"}] * 2} for n in range(60)}
SLOW = {
    "pattern": {"properties": {"why": {"pattern": WORDS}}},
    "patternProperties": {"patternProperties": {WORDS: {}}},
    "propertyNames": {"propertyNames": {"pattern": WORDS}},
    "references": {"$ref": "#/$defs/d0", "$defs": DOUBLING | {"d60": False}},
}


def read(schema, why):
    return read_output(json.dumps({"why": why, why: 1, "proposed_actions": []}), schema)


def process_id(schema, value):
    return os.getpid()


def die(schema, value):
    os.kill(os.getpid(), signal.SIGKILL)


@pytest.mark.parametrize("schema", SLOW.values(), ids=SLOW)
def test_a_slow_check_of_an_answer_is_stopped_and_not_made_again(schema, monkeypatch):
    with pytest.raises(BadInput, match=r"takes over 0\.2 s to check"):
        read(schema, "a" * 60 + SENTENCE)

    monkeypatch.delattr("ordergate_runtime.config.schema_checks._take")
    with pytest.raises(BadInput, match="takes over"):
        read(schema, "a" * 60 + SENTENCE)


def test_lookarounds_and_backreferences_work():
    schema = {"properties": {"why": {"pattern": r"^(?!no)(\w+) \1(?<!x)$"}}}

    assert read(schema, "buy buy")["why"] == "buy buy"
    for why in ("no no", "buy sell", "fx fx"):
        with pytest.raises(BadInput, match="breaks the schema's rule pattern") as refused:
            read(schema, why)
        assert refused.value.path == ("why",)


def test_a_process_serves_many_checks_and_is_replaced_if_it_dies(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(CHECKOUT), os.pathsep)
    _end_idle()  # those cannot import this file
    first = check_apart({}, None, process_id)
    with pytest.raises(BadInput, match="takes over"):
        read(SLOW["references"], "")
    assert check_apart({}, None, process_id) == first != os.getpid()

    with pytest.raises(BadInput, match="cannot be checked"):
        check_apart({}, None, die)
    assert check_apart({}, None, process_id) != first


def test_a_plain_schema_needs_no_other_process():
    assert check({"required": ["why"]}, {}, process_id) == os.getpid()
