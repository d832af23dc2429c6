from datetime import datetime, timedelta
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ordergate_domain.calendar.hours import trading_hours
from tests.support.planning import NOW, Market, by_rules, refusal, terms

BEFORE_THE_OPEN = Market(time=NOW.replace(hour=12))


async def work(market=None, symbol="AAPL", **data):
    data = {"side": "buy", "quantity": 8000} | data
    return await by_rules("execution_planner", symbol=symbol, data=data, market=market)


def sizes(output):
    return [Decimal(each["quantity"]) for each in output["slices"]]


@settings(derandomize=True, deadline=None, max_examples=80, database=None)
@given(
    st.sampled_from([("AAPL", "equity"), ("EUR/USD", "fx"), ("BTC/USD", "crypto")]),
    st.sampled_from(["TWAP", "VWAP", "IS", "POV"]),
    st.integers(1, 300_000),
    st.integers(0, 7 * 24 * 60),
    st.integers(1, 2000),
)
async def test_slices_sum_to_the_one_order_and_fall_in_market_hours(
    traded, strategy, quantity, minutes_on, horizon
):
    symbol, asset_class = traded
    market = Market(time=NOW + timedelta(minutes=minutes_on))

    output = await work(
        market, symbol, quantity=quantity, strategy=strategy, horizon_minutes=horizon
    )

    assert terms(output) == [("BUY", str(quantity), symbol)]
    assert sum(sizes(output)) == quantity
    assert min(sizes(output)) > 0
    times = [datetime.fromisoformat(each["time"]) for each in output["slices"]]
    assert market.time < times[0]
    assert times == sorted(set(times))
    assert all(trading_hours(asset_class).is_open(time) for time in times)


async def test_twap_is_even():
    assert sizes(await work(strategy="twap")) == [1000] * 8
    assert sizes(await work(strategy="twap", quantity=60, slices=6)) == [10] * 6


async def test_vwap_is_heaviest_at_the_open_and_the_close():
    first, *middle, last = sizes(await work(BEFORE_THE_OPEN, strategy="VWAP", horizon_minutes=390))

    assert min(first, last) > max(middle)


async def test_pov_keeps_to_its_share_of_each_day():
    output = await work(BEFORE_THE_OPEN, quantity=250_000)

    first_day = [each for each in output["slices"] if each["time"].startswith("2022-06-14")]
    assert output["execution_strategy"] == "POV"
    assert 99_900 < sum(sizes({"slices": first_day})) <= 100_000
    assert output["slices"][-1]["time"].startswith("2022-06-16")
    assert output["notes"] == []


async def test_is_front_loads_more_with_urgency():
    calm, urgent = [sizes(await work(strategy="IS", urgency=each)) for each in ("low", "high")]

    assert urgent == sorted(urgent, reverse=True)
    assert urgent[0] > calm[0] > 1000


async def test_impact_grows_with_size_over_adv():
    plans = [await work(strategy="TWAP", adv=adv) for adv in (10**8, 10**6, 10**5)]

    small, medium, large = (plan["estimated_market_impact_bps"] for plan in plans)
    assert small < medium < large
    assert "over the cap of 10%" in plans[-1]["notes"][0]
    assert plans[-1]["proposed_actions"][0]["requires_approval"] is True


@pytest.mark.parametrize(
    ("text", "order", "strategy"),
    [
        ("sell 1,500 SPY urgently", ("SELL", "1500", "SPY"), "IS"),
        ("Buy $2m of AAPL, not urgent", ("BUY", "10000", "AAPL"), "VWAP"),
        ("buy 5000 TLT by TWAP", ("BUY", "5000", "TLT"), "TWAP"),
        ("buy 100k USD/JPY", ("BUY", "100000", "USD/JPY"), "POV"),
    ],
)
async def test_an_order_can_be_typed(text, order, strategy):
    output = await by_rules("execution_planner", text)

    assert (terms(output), output["execution_strategy"]) == ([order], strategy)


@pytest.mark.parametrize(
    ("text", "data", "cause"),
    [
        ("work this order", None, "symbol: is required"),
        ("AAPL", None, "data.side: is required"),
        ("buy AAPL", None, "data.quantity: is required"),
        ("buy 5 AAPL or sell 9", None, "data.side: is required"),
        ("buy 500 AAPL limit 195", None, "data.limit_price"),
        ("buy AAPL", {"quantity": 1, "notional_usd": 1}, "not both"),
        ("buy AAPL", {"quantity": 10**9}, "raise data.max_participation_pct"),
    ],
)
async def test_an_unclear_order_says_what_is_missing(text, data, cause):
    assert cause in await refusal("execution_planner", text, data=data)


async def test_without_volume_it_asks_for_adv():
    assert "data.adv" in await refusal("execution_planner", "buy 5 AAPL", market=Market(adv=None))
