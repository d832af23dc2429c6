from decimal import Decimal

import pytest

from tests.support.guardrails import Guardrails, action, codes, quote

guardrails = Guardrails()


@pytest.mark.parametrize(
    ("written", "worth_usd"),
    [
        (action(quantity=70, limit_price=200), "14000"),
        (action(quantity=70, limit_price=100), "9231.60"),
        (action("SELL", quantity=70, limit_price=1), "9231.60"),
        (action(quantity=5000, notional_usd=100), "659400"),
        (action(target="USDJPY", quantity=100_000), "100000"),
        (action(target="USDJPY", quantity=100_000, limit_price=150), "100000"),
        (action(target="EUR/USD", quantity=100_000), "104000"),
        (action(target="EUR/JPY", quantity=1347), "1400"),
        (action(target="BTC-USD", quantity="0.25"), "5500"),
    ],
)
def test_an_order_is_worth_its_quantity_at_the_higher_price_in_dollars(written, worth_usd):
    assert guardrails.judge(written).notional_usd == Decimal(worth_usd)


def test_an_option_is_worth_a_hundred_times_its_price():
    symbol = "AAPL220715C00140000"
    assert (
        guardrails.judge(action(target=symbol, quantity=2), prices={symbol: "3"}).notional_usd
        == 600
    )


def test_a_price_from_the_author_values_nothing():
    assert codes(guardrails.judge(action(target="XYZ", limit_price=5, notional_usd=50))) == [
        "no_price"
    ]


def test_a_price_below_the_tick_values_nothing():
    assert codes(guardrails.judge(action(), prices={"AAPL": "0.00001"})) == ["no_price"]


@pytest.mark.parametrize(("age_seconds", "found"), [(15, []), (16, ["stale_price"])])
def test_the_quote_and_the_exchange_rate_must_both_be_fresh(age_seconds, found):
    for old in (quote(s, 140, age_seconds=age_seconds) for s in ("EUR/JPY", "USD/JPY")):
        assert codes(guardrails.judge(action(target="EUR/JPY"), quotes=[old])) == found


def test_a_stale_rate_is_passed_over_for_a_fresh_inverse():
    stale = quote("JPY/USD", "0.0001", age_seconds=600)
    assert (
        guardrails.judge(action(target="EUR/JPY", quantity=1347), quotes=[stale]).notional_usd
        == 1400
    )


def test_a_missing_exchange_rate_is_named():
    [violation] = guardrails.judge(action(target="EUR/JPY"), prices={"EUR/JPY": 140}).violations
    assert (violation.code, "USD/JPY" in violation.message) == ("no_price", True)
