from decimal import Decimal

import pytest

from tests.support.guardrails import Guardrails, action, codes, policy, shipped, validator

COLLARED = Guardrails(policy(validator("price_collar", max_deviation_pct=10, max_drift_pct=2)))


@pytest.mark.parametrize("verb", ["BUY", "SELL"])
@pytest.mark.parametrize(
    ("limit_price", "observed"),
    [(None, []), (110, []), (90, []), ("110.01", ["10.01"]), ("89.99", ["10.01"]), (1000, [900])],
)
def test_a_limit_price_stays_near_the_market_on_both_sides(verb, limit_price, observed):
    verdict = COLLARED.judge(action(verb, limit_price=limit_price), prices={"AAPL": 100})
    found = [(v.code, v.observed, v.limit) for v in verdict.violations]
    assert found == [("price_deviation", Decimal(pct), 10) for pct in observed]


@pytest.mark.parametrize(
    ("price", "found"), [(102, []), (98, []), ("102.01", ["price_drift"]), (97, ["price_drift"])]
)
def test_the_market_stays_near_the_price_that_approvers_saw(price, found):
    verdict = COLLARED.judge(action(), prices={"AAPL": price}, seen_prices={"AAPL": 100, "SPY": 1})
    assert codes(verdict) == found


def test_a_drift_names_both_prices_and_never_reads_as_equal_to_its_limit():
    verdict = COLLARED.judge(action(), prices={"AAPL": "1020.01"}, seen_prices={"AAPL": 1000})
    [violation] = verdict.violations
    assert "2.01% since approval was asked for, from 1000 to 1020.01" in violation.message


def test_an_order_with_no_price_is_left_to_valuation():
    verdict = COLLARED.judge(action(limit_price=5), prices={}, seen_prices={"AAPL": 100})
    assert codes(verdict) == ["no_price"]


@pytest.mark.parametrize("name", ["trading_equity", "default"])
@pytest.mark.parametrize(
    ("verb", "target", "written", "resolved"),
    [
        ("BUY", "AAPL", "131.877", "131.87"),
        ("SELL", "PENNY", "1.0234", "1.03"),
        ("BUY", "PENNY", "0.9612", "0.9612"),
    ],
)
def test_the_shipped_collars_pass_ordinary_limits(name, verb, target, written, resolved):
    verdict = Guardrails(*shipped(name)).judge(
        action(verb, target, limit_price=written, notional_usd=1)
    )
    assert (verdict.outcome, verdict.actions[0].limit_price) == ("pass", Decimal(resolved))


@pytest.mark.parametrize("names", [(), ("default",)])
@pytest.mark.parametrize(
    ("target", "slipped"), [("AAPL", "13.19"), ("EUR/USD", "10.4"), ("BTC/USD", 2200)]
)
def test_every_shipped_policy_stops_a_slipped_digit_and_a_stale_approval(names, target, slipped):
    order = action(target=target, quantity=1, limit_price=slipped, notional_usd=1)
    verdict = Guardrails(*shipped(*names)).judge(order, seen_prices={target: slipped})
    assert codes(verdict) == ["price_deviation", "price_drift"]
