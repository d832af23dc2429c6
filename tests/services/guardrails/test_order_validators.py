from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.guardrails import Guardrails, action, codes, policy, shipped, validator


def guardrails(kind, **config):
    return Guardrails(policy(validator(kind, **config)))


def sizes(verdict):
    refusals = (v for v in verdict.violations if v.severity == "block")
    return [(v.action_id, v.code, v.observed, v.limit, v.max_quantity) for v in refusals]


CAPPED = guardrails("position_size_limit", max_notional_usd=10_000)


@pytest.mark.parametrize(
    ("written", "observed", "max_quantity"),
    [
        (action(quantity=70, limit_price=200), 14_000, 50),
        (action(quantity=5000, notional_usd=100), 659_400, 75),
        (action("HEDGE", quantity=5000, side="buy"), 659_400, 75),
        (action("SELL", quantity=5000), 659_400, 75),
        (action(target="USD/JPY", quantity=10_001), 10_001, 10_000),
    ],
)
def test_a_size_refusal_says_what_would_pass(written, observed, max_quantity):
    assert sizes(CAPPED.judge(written)) == [("a1", "max_notional", observed, 10_000, max_quantity)]


def test_actions_on_one_symbol_and_side_are_summed_whatever_their_verbs():
    verdict = CAPPED.judge(
        action("SELL", "spy", 20),
        action("BUY", "SPY", 20, id="a2"),
        action("SHORT", "NYSE:SPY", 20, id="a3"),
    )
    assert sizes(verdict) == [("a3", "max_notional", 15_000, 10_000, 6)]


def test_max_quantity_fits_both_caps():
    both = guardrails("position_size_limit", max_notional_usd=10_000, max_quantity=40)
    assert sizes(both.judge(action(quantity=100))) == [
        ("a1", "max_notional", 13_188, 10_000, 40),
        ("a1", "max_quantity", 100, 40, 40),
    ]


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.sampled_from(["AAPL", "EUR/JPY", "BTC/USD"]), st.lists(st.integers(1, 9000), max_size=4))
def test_cutting_each_action_to_its_max_quantity_passes(target, quantities):
    written = [action("BUY", target, q, id=f"a{n}") for n, q in enumerate(quantities)]
    cuts = {v.action_id: v.max_quantity for v in CAPPED.judge(*written).violations if v.limit}
    cut = [each | {"quantity": cuts.get(each["id"], each["quantity"])} for each in written]
    assert CAPPED.judge(*(each for each in cut if each["quantity"])).outcome == "pass"


@pytest.mark.parametrize(
    ("stated", "warnings"), [(None, ["notional_missing"]), (100, ["notional_mismatch"]), (1300, [])]
)
def test_a_doubtful_stated_notional_only_warns(stated, warnings):
    verdict = CAPPED.judge(action(notional_usd=stated))
    assert (verdict.outcome, codes(verdict, "warning")) == ("pass", warnings)


@pytest.mark.parametrize(
    ("listed", "target", "restricted"),
    [
        *(("BRK.B", s, True) for s in ("BRK-B", "brk/b", "BRK B", "NYSE:BRK.B", "BRKB")),
        ("brk-b", "BRKB  220715C00300000", True),
        ("BRK.B", "BRK.A", False),
        ("GME", "GME.WS", True),
        ("GME", "GMED", False),
        ("LUNA", "luna-usdt", True),
        ("RUB", "USDRUB", True),
        ("USD/TRY", "TRY/USD", True),
        ("BTC/USD", "BTC/USDT", False),
    ],
)
def test_a_restriction_holds_in_any_spelling_and_with_no_price(listed, target, restricted):
    verdict = guardrails("forbidden_instruments", instruments=[listed]).judge(action(target=target))
    assert ("restricted_instrument" in codes(verdict)) == restricted


def test_an_equity_policy_restricts_options_that_another_policy_covers():
    symbol = "GME220715C00140000"
    both = Guardrails(*shipped("trading_equity"), policy(applies_to=["option"]))
    assert codes(both.judge(action(target=symbol), prices={symbol: 1})) == ["restricted_instrument"]


@pytest.mark.parametrize(
    "config", [{"allow_only": ["spy", "BTC"]}, {"instruments": ["spy", "BTC"], "allow_only": True}]
)
def test_allow_only_refuses_the_rest(config):
    targets = ["SPY", "BTCUSD", "SPY220715P00350000", "AAPL", "ETH/BTC"]
    verdict = guardrails("forbidden_instruments", **config).judge(
        *(action(target=target, id=target) for target in targets)
    )
    refused = [v.action_id for v in verdict.violations if v.code == "restricted_instrument"]
    assert refused == ["AAPL", "ETH/BTC"]


@pytest.mark.parametrize(
    ("written", "found"),
    [
        (action(stop_loss="125.50"), []),
        (action(stop_loss="4%"), ["malformed_action"]),
        (action(stop_loss="N/A"), ["malformed_action"]),
        (action(stop_loss=0), ["malformed_action"]),
        (action(stop_loss=140), ["stop_wrong_side"]),
        (action(stop_loss=Decimal("131.88")), ["stop_wrong_side"]),
        (action(stop_loss=4), ["stop_too_far"]),
        (action(stop_loss=125, limit_price=120), ["stop_wrong_side"]),
        (action(stop_loss=135, limit_price=140), ["stop_wrong_side"]),
        (action("SELL", stop_loss=140), []),
        (action("HEDGE", side="sell", stop_loss=125), ["stop_wrong_side"]),
    ],
)
def test_a_stop_is_a_price_on_the_losing_side_and_near(written, found):
    assert codes(guardrails("stop_loss_check", max_distance_pct=20).judge(written)) == found


@pytest.mark.parametrize(
    ("config", "target", "time", "is_open"),
    [
        ({}, "AAPL", "2023-03-10T13:45Z", False),
        ({}, "AAPL", "2023-03-13T13:45Z", True),
        ({}, "AAPL", "2023-01-10T20:30Z", True),
        ({}, "AAPL", "2025-01-09T15:00Z", False),
        ({}, "AAPL", "2023-11-24T18:30Z", False),
        ({}, "AAPL", "2021-12-31T15:00Z", True),
        ({"extra_closures": ["2023-01-10"]}, "AAPL", "2023-01-10T20:30Z", False),
        ({"exchange": "XLON"}, "AAPL", "2023-01-10T09:00Z", True),
        ({"timezone": "Europe/London"}, "AAPL", "2023-01-10T20:30Z", False),
        ({"asset_class": "forex"}, "EUR/USD", "2023-01-13T21:59Z", True),
        ({"asset_class": "forex"}, "EUR/USD", "2023-01-13T22:00Z", False),
        ({"asset_class": "equity"}, "EUR/USD", "2023-01-14T12:00Z", True),
        ({}, "BTC/USD", "2023-01-14T12:00Z", True),
    ],
)
def test_market_hours_on_actions(config, target, time, is_open):
    verdict = guardrails("market_hours_check", **config).judge(action(target=target), time=time)
    assert codes(verdict) == ([] if is_open else ["market_closed"])


@pytest.mark.parametrize(
    ("written", "found"),
    [
        (action(rollback_plan="Stop loss at 125"), ["stop_missing"]),
        (action(stop_loss=125), []),
        (action(stop_loss=140), ["stop_wrong_side"]),
        (action("SELL", quantity=100), []),
        (action("SELL", quantity=101), ["stop_missing"]),
        (action("HOLD"), []),
    ],
)
def test_a_required_stop_is_a_price_on_each_order_that_adds_risk(written, found):
    verdict = guardrails("stop_loss_check", required=True).judge(written, held={"AAPL": 100})
    assert codes(verdict) == found


def test_a_stop_on_an_order_that_only_reduces_says_that_it_places_none():
    strict = guardrails("stop_loss_check", required=True)
    sale = action("SELL", quantity=2, stop_loss=135)

    verdict = strict.judge(sale, held={"AAPL": 100})
    beside_a_buy = strict.judge(sale, action(id="a2"), held={"AAPL": 100})

    [warning] = verdict.violations
    assert (verdict.outcome, warning.code) == ("pass", "stop_not_placed")
    assert "only reduces the position in AAPL" in warning.message
    assert codes(beside_a_buy) == ["stop_missing"]
    assert strict.judge(sale, held={"AAPL": 1}).violations == []


def test_a_hold_with_a_stop_says_that_it_places_none_and_spoils_no_slices():
    written = [action("HOLD", "SPY", id="h", stop_loss=350), action()]
    slices = [{"time": "2022-06-14T16:00Z", "quantity": 5}] * 2

    verdict = Guardrails().judge(*written, output={"proposed_actions": written, "slices": slices})

    [warning] = verdict.violations
    assert (verdict.outcome, warning.code, warning.action_id) == ("pass", "stop_not_placed", "h")
    assert "places no stop at 350" in warning.message
    assert [each.id for each in verdict.actions] == ["h", "a1.1", "a1.2"]
