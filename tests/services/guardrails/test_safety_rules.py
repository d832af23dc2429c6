import pytest

from tests.support.guardrails import Guardrails, action, codes, policy, shipped, validator

WAY_OUT = "no_order_without_stop_loss"
HEDGE = "no_leveraged_action_without_hedge"
TRANCHE = "no_mass_liquidation_without_tranche"
NOTIONAL = "require_notional_on_trade_actions"


def rules(**config):
    return Guardrails(policy(validator("trading_safety_rules", **config)))


@pytest.mark.parametrize(
    "plan", [None, "", " - ", "n/a", "N.A.", "None", "none needed", "TBD", "no aplica", "xxx", "0"]
)
@pytest.mark.parametrize("verb", ["BUY", "SELL"])
def test_a_placeholder_is_no_plan(plan, verb):
    assert codes(rules(**{WAY_OUT: True}).judge(action(verb, rollback_plan=plan))) == [WAY_OUT]


@pytest.mark.parametrize(
    "plan", ["sell", "Stop loss at 125", "No later than 3pm, buy back", "止损"]
)
def test_a_real_plan_passes(plan):
    assert rules(**{WAY_OUT: True}).judge(action(rollback_plan=plan)).outcome == "pass"


@pytest.mark.parametrize(
    ("words", "leveraged"),
    [
        ("Buy on margin", True),
        ("3x LEVERAGED long", True),
        ("Use 2:1 leverage", True),
        ("No hedge, use leverage", True),
        ("with borrowed funds", True),
        ("Compra apalancada", True),
        ("gross margin rose", False),
        ("a wide margin of safety", False),
        ("Pressure on margin is easing", False),
        ("Strong operating leverage", False),
        ("a leveraged buyout target", False),
        ("Cash only, no leverage", False),
        ("Do not buy on margin", False),
        ("non-leveraged, sin apalancamiento", False),
    ],
)
def test_leverage_is_told_from_talk_of_margins(words, leveraged):
    guardrails = rules(**{HEDGE: True})
    in_rationale = guardrails.judge(action(), output={"rationale": words})
    for verdict in (guardrails.judge(action(description=words)), in_rationale):
        assert codes(verdict) == ([HEDGE] if leveraged else [])


def test_only_a_hedge_that_is_another_trade_offsets_leverage():
    guardrails, risky = rules(**{HEDGE: True}), action(description="on margin")
    assert codes(guardrails.judge(risky, action("HEDGE", "SPY", side="sell", id="h"))) == []
    assert codes(guardrails.judge(risky, action("HEDGE", "AAPL", side="buy", id="h"))) == [HEDGE]
    assert codes(guardrails.judge(risky, action("SELL", "SPY", id="h"))) == [HEDGE]
    assert codes(guardrails.judge(risky | {"action": "HEDGE", "side": "buy"})) == [HEDGE]


def test_a_sell_is_leveraged_only_if_it_opens_a_short():
    guardrails, sell = rules(**{HEDGE: True}), action("SELL", description="leveraged position")
    assert codes(guardrails.judge(sell, held={"AAPL": 10})) == []
    assert codes(guardrails.judge(sell, held={"AAPL": 9})) == [HEDGE]


@pytest.mark.parametrize("target", ["all", "All", "*", "PORTFOLIO", "everything", "all_positions"])
@pytest.mark.parametrize("verb", ["SELL", "CLOSE", "SHORT"])
@pytest.mark.parametrize("held", [{}, {"SPY": 5}, {"EUR/USD": 5}])
def test_selling_everything_at_once_is_named_whatever_is_held(target, verb, held):
    guardrails = Guardrails(*shipped())
    assert TRANCHE in codes(guardrails.judge(action(verb, target, None, notional_usd=9), held=held))


@pytest.mark.parametrize(
    ("plan", "found"),
    [("In 4 tranches", []), ("Vender por tramos", []), ("At once, without tranches", [TRANCHE])],
)
def test_a_plan_of_tranches_lets_everything_be_sold(plan, found):
    written = action("SELL", "all", None, notional_usd=1875, rollback_plan=plan)
    assert codes(rules().judge(written, held={"SPY": 5})) == found


def test_every_order_but_close_is_sized_in_dollars():
    verdict = rules(**{NOTIONAL: True}).judge(
        action(id="absent"),
        action("SELL", id="zero", notional_usd=0),
        action(id="sized", notional_usd=1319),
        action("CLOSE", "SPY", None, id="close"),
        action("HOLD", id="hold"),
        held={"SPY": 5},
    )
    assert [violation.action_id for violation in verdict.violations] == ["absent", "zero"]


@pytest.mark.parametrize(
    ("config", "found"),
    [
        ({}, [WAY_OUT, NOTIONAL]),
        ({NOTIONAL: True}, [NOTIONAL]),
        ({NOTIONAL: False}, [WAY_OUT]),
        ({"rules": [NOTIONAL]}, [NOTIONAL]),
    ],
)
def test_the_switches_choose_the_rules(config, found):
    assert codes(rules(**config).judge(action(rollback_plan=None))) == found
