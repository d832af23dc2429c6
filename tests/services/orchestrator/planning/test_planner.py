import json
from contextlib import suppress
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import settings as search
from hypothesis import strategies as st

from ordergate_contracts.errors import BadInput
from ordergate_contracts.json_text import parse_json
from ordergate_orchestrator.planning.planner import plan_as_given
from tests.support.planning import NOW, PRICES, Market, by_rules, refusal


def test_external_actions_pass_through_untouched_even_when_malformed():
    actions = [{"id": "a1", "quantity": "NaN"}, "junk", None]

    result = plan_as_given(actions)

    assert result.output == {"proposed_actions": actions}
    assert (result.usage.provider, result.usage.cost_usd) == ("external", 0)


async def test_a_copy_under_another_name_uses_the_planner_that_it_names():
    output = await by_rules("mine", "buy AAPL", planner="signal_analyzer")

    assert output["direction"] == "BUY"


async def test_an_unknown_planner_suggests_the_nearest():
    assert "did you mean 'risk_monitor'" in await refusal("risk_monitr", "check")


async def test_a_stale_price_is_not_planned_with():
    market = Market()
    market.quote_fields["time"] = NOW - timedelta(days=30)

    assert "from 2022-05-15" in await refusal("signal_analyzer", "buy AAPL", market=market)


FIGURES = st.sampled_from([0, 1, -1, 7, 0.5, "1e-18", "9e14", "-9e14", 100, 2000])
SYMBOLS = st.sampled_from([*PRICES, "NONE"])
BARS = st.lists(FIGURES.filter(lambda n: float(n) > 0), min_size=25, max_size=25).map(
    lambda closes: [{"time": f"2022-05-{n:02}", "close": c} for n, c in enumerate(closes, 1)]
)


def shape(required, *figures, **optional):
    return st.fixed_dictionaries(required, optional=dict.fromkeys(figures, FIGURES) | optional)


HELD = st.dictionaries(SYMBOLS, FIGURES, max_size=3)
SHAPES = {
    "signal_analyzer": shape({"symbol": SYMBOLS}, "price", "bid", "ask", "vix", bars=BARS),
    "portfolio_rebalancer": shape(
        {"target_weights": SYMBOLS.map(lambda symbol: {symbol: 0.7, "cash": 0.3})},
        "cash",
        positions=HELD,
    ),
    "risk_monitor": shape({"positions": HELD}, "cash", "max_var_pct", "peak_value_usd", bars=BARS),
    "execution_planner": shape(
        {"symbol": SYMBOLS, "quantity": FIGURES},
        "adv",
        "slices",
        "horizon_minutes",
        strategy=st.sampled_from(["TWAP", "VWAP", "IS", "POV"]),
        bars=BARS,
    ),
}


@pytest.mark.parametrize("name", SHAPES)
@search(derandomize=True, deadline=None, max_examples=120, database=None)
@given(st.data())
async def test_any_figures_give_a_storable_plan_or_a_refusal(name, draws):
    market = Market(closes={symbol: [10, 11, 9] * 20 for symbol in PRICES})
    with suppress(BadInput):
        output = await by_rules(name, "buy", data=draws.draw(SHAPES[name]), market=market)
        assert parse_json(json.dumps(output)) == output
