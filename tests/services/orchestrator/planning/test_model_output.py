import json

import pytest

from ordergate_contracts.errors import BadInput
from ordergate_orchestrator.planning.llm.model_output import read_output

ANSWER = {"why": 'a "}" and ``` here', "proposed_actions": [{"id": "a1", "quantity": 120}]}
TEXT = json.dumps(ANSWER)
QUANTITY = {"required": ["id"], "properties": {"quantity": {"type": "number", "minimum": 1}}}
SCHEMA = {"properties": {"confidence": {"type": "number", "maximum": 1}}}
SCHEMA["properties"]["proposed_actions"] = {"items": QUANTITY}


def read(text):
    return read_output(text, SCHEMA)


@pytest.mark.parametrize(
    "text",
    [
        TEXT,
        f"Recent closes [137.1, 131.9].\n```json\n{TEXT}\n```",
        f"Recent closes [137.1, 131.9]. ```json {TEXT} ``` Done.",
        f'It is in [130, 140), a 5" move.\n```\n{TEXT}\n```\nAsk me more :[',
        f'Given {{"rsi": 65}} and {{braces}}, I propose {TEXT}.',
        f"{TEXT}\nOnce more:\n{json.dumps(ANSWER, indent=2)}",
    ],
)
def test_json_is_found_in_prose_and_fences(text):
    assert read(text) == ANSWER


def test_no_truncation_is_ever_repaired_or_read_from_within():
    whole = json.dumps({"draft": ANSWER, "proposed_actions": [{"id": "a1", "quantity": 50}]})
    for length in range(len(whole)):
        with pytest.raises(BadInput):
            read(f"```json\n{whole[:length]}")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f'{{"result": {TEXT}}}', "no JSON object"),
        (f"[{TEXT}]", "no JSON object"),
        (f"{{result: {TEXT}}}", "not valid JSON"),
        (f'{TEXT} No, rather {{"proposed_actions": []}}', "several"),
        (f'{TEXT} No, rather {{"proposed_actions": [', "stops before"),
        ('{"proposed_actions": [], "proposed_actions": []}', "appears twice"),
        ('{"proposed_actions": {}}', "must be a list"),
        ('{"proposed_actions": [], "confidence": 7}', "confidence: 7 breaks"),
        ('{"proposed_actions": [], "confidence": NaN}', "confidence: must be a finite"),
        ('{"proposed_actions": [{}]}', "'id' is a required"),
        ('{"proposed_actions": [], "why": "\\u0000"}', "NUL"),
        pytest.param("[" * 9999 + '"proposed_actions"' + "]" * 9999, "nested", id="deep"),
    ],
)
def test_a_doubtful_answer_is_refused_with_its_cause(text, cause):
    with pytest.raises(BadInput, match=cause):
        read(text)


@pytest.mark.parametrize(("written", "kept"), [("NaN", "NaN"), ("1e999", "1e999"), ("-5", -5)])
def test_a_bad_figure_in_an_action_is_left_for_guardrails(written, kept):
    output = read(f'{{"proposed_actions": [{{"id": "a1", "quantity": {written}}}]}}')

    assert output["proposed_actions"][0]["quantity"] == kept
