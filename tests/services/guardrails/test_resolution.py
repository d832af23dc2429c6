from decimal import Decimal

import pytest

from ordergate_domain.book.holding import Holding
from tests.support.guardrails import Guardrails, action, codes, quote

guardrails = Guardrails()


def terms(verdict):
    return [(a.id, a.target, a.side, a.quantity) for a in verdict.actions]


@pytest.mark.parametrize("quantity", [float("nan"), "nan", "Infinity", "1e999", 0, -5, True, "1,0"])
def test_a_quantity_that_is_not_a_positive_number_is_refused_by_name(quantity):
    verdict = guardrails.judge(action(quantity=quantity), action(id="a2"))
    [violation] = verdict.violations
    assert (violation.code, violation.action_id) == ("malformed_action", "a1")
    assert "proposed_actions[0].quantity" in violation.message
    assert (verdict.outcome, verdict.notional_usd) == ("blocked", Decimal("1318.80"))


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("buy AAPL", "must be an object"),
        (action(verb="PURCHASE"), ".action: must be"),
        (action(target="not a symbol"), ".target:"),
        (action(qty=3), "did you mean 'quantity'?"),
        (action(side="sell"), ".side: is sell, but BUY is a buy"),
        (action("HEDGE"), ".side: is required"),
        (action(quantity=None), ".quantity: is required"),
        (action(not_before="2022-07-16T16:00:00Z"), ".not_before: 2022-07-16T16:00:00Z is more"),
        (action(not_before="after lunch"), ".not_before: must be an ISO 8601 time"),
        (action(limit_price="0.00001"), ".limit_price: once resolved"),
        (action("BUY", "portfolio", None), ".target: BUY needs one instrument"),
        (action("SELL", "$portfolio"), "is not one instrument"),
        (action("SELL", "all", 5), ".quantity: cannot apply to every position"),
    ],
)
def test_a_malformed_action_blocks_and_names_its_field(written, said):
    verdict = guardrails.judge(written)
    assert codes(verdict) == ["malformed_action"]
    assert said in verdict.violations[0].message


@pytest.mark.parametrize(
    ("verb", "target", "written", "resolved"),
    [
        ("BUY", "AAPL", "131.877", "131.87"),
        ("SELL", "PENNY", "1.0234", "1.03"),
        ("BUY", "PENNY", "0.9612", "0.9612"),
    ],
)
def test_a_limit_goes_to_the_tick_in_the_cautious_direction(verb, target, written, resolved):
    [resolved_action] = guardrails.judge(action(verb, target, limit_price=written)).actions
    assert resolved_action.limit_price == Decimal(resolved)


def test_the_stop_and_the_reference_go_to_the_tick():
    [order] = guardrails.judge(action(stop_loss="125.504"), prices={"AAPL": "131.880005"}).actions
    assert (order.stop_loss, order.reference_price) == (Decimal("125.5"), Decimal("131.88"))


def test_a_quantity_goes_down_to_the_lot_and_nothing_is_refused():
    assert guardrails.judge(action(quantity="10.9")).actions[0].quantity == 10
    assert codes(guardrails.judge(action(quantity="0.4"))) == ["below_lot"]
    assert codes(guardrails.judge(action(quantity=None, notional_usd=100))) == ["below_lot"]
    fractional = Guardrails(instruments={"AAPL": {"lot": "0.1"}})
    assert fractional.judge(action(quantity="0.45")).actions[0].quantity == Decimal("0.4")


def test_a_derived_quantity_never_costs_more_than_the_notional():
    by_dollars = action(quantity=None, notional_usd=10_000)
    assert guardrails.judge(by_dollars).actions[0].quantity == 75
    assert guardrails.judge(by_dollars | {"limit_price": 200}).actions[0].quantity == 50


def test_close_takes_what_is_left_after_working_and_earlier_orders():
    held = {"AAPL": Holding(position=60, working_sells=10), "TLT": -7}
    verdict = guardrails.judge(
        action("SELL", quantity=20),
        action("CLOSE", "aapl", None, id="a2"),
        action("CLOSE", "TLT", None, id="a3"),
        held=held,
    )
    assert verdict.outcome == "pass"
    assert terms(verdict)[1:] == [("a2", "AAPL", "sell", 30), ("a3", "TLT", "buy", 7)]


@pytest.mark.parametrize(
    "written",
    [
        action("CLOSE", quantity=61),
        action("CLOSE", "TLT", None),
        action("CLOSE", side="buy"),
        action("COVER"),
        action("COVER", "all", None),
    ],
)
def test_close_and_cover_never_open_a_position(written):
    assert codes(guardrails.judge(written, held={"AAPL": 60})) == ["not_reducing"]


@pytest.mark.parametrize(
    ("verb", "expected"),
    [
        ("SELL", [("a1.AAPL", "AAPL", "sell", 60)]),
        ("COVER", [("a1.TLT", "TLT", "buy", 7)]),
        ("CLOSE", [("a1.AAPL", "AAPL", "sell", 60), ("a1.TLT", "TLT", "buy", 7)]),
    ],
)
def test_everything_expands_into_one_action_for_each_position(verb, expected):
    verdict = guardrails.judge(action(verb, "*", None), held={"AAPL": 60, "TLT": -7, "SPY": 0})
    assert (verdict.outcome, terms(verdict)) == ("pass", expected)


def test_the_notional_stated_for_everything_is_shared_by_value():
    written = action("SELL", "all", None, notional_usd=970)
    verdict = guardrails.judge(written, held={"SPY": 2, "TLT": 2})
    assert [a.stated_notional_usd for a in verdict.actions] == [750, 220]


def test_all_in_capitals_is_allstate():
    assert terms(guardrails.judge(action("SELL", "ALL"), held={"SPY": 5})) == [
        ("a1", "ALL", "sell", 10)
    ]


def test_five_hundred_actions_is_the_limit_expanded_ones_included():
    holds = [action("HOLD", id=f"h{n}") for n in range(500)]
    assert guardrails.judge(*holds).outcome == "pass"
    assert codes(guardrails.judge(*holds, action())) == ["too_many_actions"]
    expanded = guardrails.judge(*holds[1:], action("SELL", "all", None), held={"SPY": 1, "TLT": 1})
    assert codes(expanded) == ["too_many_actions"]


def test_too_many_positions_to_close_are_refused_before_any_is_valued(monkeypatch):
    monkeypatch.delattr("ordergate_guardrails.valuation.Market.price")
    held = {f"Q{n}": 1 for n in range(501)}
    assert codes(guardrails.judge(action("CLOSE", "all", None), held=held)) == ["too_many_actions"]


def test_a_repeated_id_blocks():
    assert codes(guardrails.judge(action(), action(target="SPY"))) == ["duplicate_action_id"]
    clash = guardrails.judge(action("SELL", "all", None), action(id="a1.SPY"), held={"SPY": 1})
    assert codes(clash) == ["duplicate_action_id"]


def test_a_hold_needs_no_price_and_may_say_zero():
    verdict = guardrails.judge(action("HOLD", "tech stocks", 0, notional_usd=0, not_before=None))
    assert (verdict.outcome, terms(verdict)) == ("pass", [("a1", "tech stocks", None, None)])


def test_everything_leaves_out_and_names_a_holding_with_no_fresh_price():
    held, stale = {"AAPL": 60, "FB": 5, "NONE": 7}, quote("FB", 196, age_seconds=3600)
    verdict = guardrails.judge(action("CLOSE", "all", None), held=held, quotes=[stale])
    assert (verdict.outcome, terms(verdict)) == ("pass", [("a1.AAPL", "AAPL", "sell", 60)])
    assert codes(verdict, "warning") == ["position_left_open"] * 2
    assert verdict.violations[0].message.startswith("FB is left open, as the last price of FB")
    assert verdict.violations[1].message == "NONE is left open, as there is no price for NONE"


def test_everything_is_blocked_if_no_holding_has_a_price():
    assert codes(guardrails.judge(action("CLOSE", "all", None), held={"NONE": 7})) == ["no_price"]
