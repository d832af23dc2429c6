from decimal import Decimal

import pytest

from ordergate_contracts.codes import Reason
from ordergate_contracts.config.llm import ModelPrice
from ordergate_contracts.messages.usage import Usage
from ordergate_orchestrator.planning.llm.cost import (
    RemainingBudget,
    at_most,
    bound,
    cost_usd,
    output_allowance,
)
from ordergate_orchestrator.planning.plan import PlanFailed

TOKENS = {
    "input_tokens": 1000,
    "output_tokens": 500,
    "cache_read_tokens": 2000,
    "cache_write_tokens": 4000,
}


def call(model="claude-sonnet-4-6", **tokens):
    return Usage(provider="anthropic", model=model, **tokens)


def dollars(limit, used=0):
    return RemainingBudget("the budget", Reason.COST_BUDGET_EXCEEDED, Decimal(limit), Decimal(used))


@pytest.mark.parametrize(
    ("model", "price", "expected"),
    [
        ("claude-sonnet-4-6", None, "0.0261"),  # $3 in, $15 out, $0.30 read and $3.75 written
        ("claude-opus-5-6", None, "0.0344"),
        ("claude-sonnet-5-6", None, "0.0172"),
        ("unheard-of", None, None),
        ("unheard-of", {"input": 1, "output": 2}, "0.0072"),
        (
            "claude-sonnet-4-6",
            {"input": 1, "output": 2, "cache_read": 0, "cache_write": 0},
            "0.002",
        ),
    ],
)
def test_cost_includes_the_cache(model, price, expected):
    assert cost_usd(call(model, **TOKENS), price and ModelPrice.read(price)) == (
        expected and Decimal(expected)
    )


@pytest.mark.parametrize("model", ["claude-sonnet-4-6", "unheard-of"])
@pytest.mark.parametrize(("limit", "used"), [("0.1", 0), ("0.3", 0), (2, 0), (2, "1.9"), (50, 0)])
def test_the_longest_answer_allowed_fits_what_is_left(model, limit, used):
    budget = dollars(limit, used)

    allowance, _ = output_allowance(call(model), 1000, None, [budget])

    assert 256 <= allowance <= 16_000
    assert bound(at_most(call(model), 1000, allowance), None).cost_usd <= budget.left


def test_a_model_with_no_price_is_not_free_and_the_fix_is_named():
    with pytest.raises(PlanFailed, match=r"set llm\.price"):
        output_allowance(call("unheard-of"), 1000, None, [dollars("0.05")])


def test_a_model_priced_at_nothing_fits_any_budget():
    free = ModelPrice(input=0, output=0)

    assert output_allowance(call("local"), 1000, free, [dollars("0.0001")]) == (16_000, None)
