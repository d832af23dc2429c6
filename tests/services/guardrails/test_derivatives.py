"""Options and futures count as what they can oblige."""

from decimal import Decimal

import pytest

from ordergate_domain.book.exposure import Book
from ordergate_domain.book.holding import Cost, Holding
from tests.support.guardrails import Guardrails, action, codes, policy, quote, shipped

CALL, HIGH_CALL = "AAPL220715C00140000", "AAPL220715C00150000"
PUT, LOW_PUT = "AAPL220715P00100000", "AAPL220715P00095000"
PRICES = {"AAPL": "131.88", "SPY": "375", CALL: "2", HIGH_CALL: "1", PUT: "0.60", LOW_PUT: "0.40"}
ES = {"asset_class": "future", "multiplier": 50, "tick": "0.25", "expiry": "2022-09-16"}
SHIPPED = Guardrails(*shipped("trading_equity", "trading_options"))
COVERED = {"AAPL": 2500, CALL: -25}


def judge(*actions, gate=None, cash=10**9, held=None, prices=PRICES, **more):
    holdings = {
        symbol: each if isinstance(each, Holding) else Holding(position=each)
        for symbol, each in (held or {}).items()
    }
    book = Book(account="default", cash_usd=cash, holdings=holdings)
    numbered = [each | {"id": f"a{n}"} for n, each in enumerate(actions, 1)]
    return (gate or Guardrails()).judge(*numbered, book=book, prices=prices, **more)


def sell(symbol, quantity, **more):
    return action("SELL", symbol, quantity, **{"notional_usd": 1000} | more)


def close(symbol, **more):
    return action("CLOSE", symbol, None, **more)


def blocks(verdict):
    return [(v.code, v.max_quantity) for v in verdict.violations if v.severity == "block"]


def test_a_written_put_needs_its_strike_in_cash():
    verdict = judge(sell(PUT, 400), cash=100_000)

    assert (verdict.notional_usd, blocks(verdict)) == (4_000_000, [("insufficient_cash", 10)])
    assert "needs $4,000,000 of cash" in verdict.violations[0].message
    assert blocks(judge(sell(PUT, 7), cash=100_000, held={PUT: -4})) == [("insufficient_cash", 6)]


def test_calls_pass_as_far_as_shares_cover_them():
    covered, beyond = (judge(sell(CALL, n), gate=SHIPPED, held={"AAPL": 2500}) for n in (25, 2000))

    assert (covered.outcome, covered.notional_usd) == ("pass", 0)
    assert (beyond.outcome, beyond.notional_usd) == ("blocked", 1975 * 13_188)
    assert ("max_notional", 100) in blocks(beyond)


def test_a_policy_that_says_nothing_of_options_caps_them_and_asks_about_uncovered_calls():
    gate = Guardrails(*shipped("default"))

    assert codes(judge(sell(CALL, 2942), gate=gate)) == ["max_notional"]
    assert judge(sell(CALL, 1), gate=gate).approvers_needed == 1
    lenient = Guardrails(policy(approval={"uncovered_calls": False}))
    assert judge(sell(CALL, 1), gate=lenient).outcome == "pass"
    assert codes(judge(sell(CALL, 1), gate=Guardrails(*shipped()))) == ["no_policy"]


def test_a_person_can_release_the_exit_of_an_option_that_no_policy_covers():
    verdict = judge(close(CALL), gate=Guardrails(*shipped()), held=COVERED)

    assert verdict.outcome == "needs_approval"
    assert verdict.approval_reasons[0].startswith("policy: no policy")


def test_the_options_on_a_restricted_share_are_restricted():
    option = "GME220715C00140000"
    order = action("BUY", option, 1, notional_usd=200)

    assert codes(judge(order, gate=SHIPPED, prices={option: 2})) == ["restricted_instrument"]


@pytest.mark.parametrize(
    ("held", "symbol", "counts_as"),
    [
        ({LOW_PUT: 10}, PUT, 5000),
        ({LOW_PUT: 4}, PUT, 2000 + 60_000),
        ({PUT: 10}, LOW_PUT, 0),
        ({"AAPL": -1000}, PUT, 100_000),
        ({HIGH_CALL: 10}, CALL, 10_000),
        ({CALL: 4}, CALL, 800 + 6 * 13_188),  # four are closed, at their premium
        ({"AAPL": 1000, HIGH_CALL: -4}, CALL, 4 * 13_188),
        ({"AAPL": Holding(working_buys=1000)}, CALL, 131_880),
        ({"AAPL": Holding(position=1000, working_sells=100, stopped=100)}, CALL, 2 * 13_188),
        ({"AAPL": 1000, HIGH_CALL: Holding(position=-10, working_buys=10)}, CALL, 131_880),
    ],
)
def test_what_ten_written_options_count_as(held, symbol, counts_as):
    assert judge(sell(symbol, 10), held=held).notional_usd == counts_as


def test_the_actions_of_a_proposal_cannot_use_the_same_cover():
    verdict = judge(sell(CALL, 20), sell(HIGH_CALL, 20), held={"AAPL": 2500})

    assert [each.uncovered_quantity for each in verdict.actions] == [0, 15]
    assert blocks(judge(sell(CALL, 20), sell("AAPL", 501), held={"AAPL": 2500})) == [
        ("cover_needed", 500)
    ]


def test_a_covered_call_needs_no_room_and_other_options_share_their_underlyings():
    full = {"max_position_usd": 329_700, "max_gross_usd": 0, "max_daily_notional_usd": 0}
    gate, held = Guardrails(limits=full), {"AAPL": 2500}

    assert judge(sell(CALL, 25), gate=gate, held=held, cash=0).outcome == "pass"
    assert {most for _, most in blocks(judge(sell(CALL, 26), gate=gate, held=held))} == {25}

    gate = Guardrails(limits={"max_position_usd": 40_000})
    held = {PUT: -3, CALL: 10}  # $32,000
    assert blocks(judge(action("BUY", "AAPL", 61), gate=gate, held=held)) == [("max_position", 60)]
    orders = action("BUY", HIGH_CALL, 50), action("BUY", CALL, 16)
    assert blocks(judge(*orders, gate=gate, held=held)) == [("max_position", 15)]


@pytest.mark.parametrize(
    ("held", "orders", "most"),
    [
        (COVERED, [close("AAPL")], 0),
        (COVERED, [close("AAPL"), close(CALL)], None),
        (COVERED, [close(CALL, limit_price="2.05"), close("AAPL")], None),
        (COVERED, [close(CALL, limit_price="1.50"), close("AAPL")], 0),
        (COVERED, [close(CALL, not_before="2022-06-15T15:00:00Z"), close("AAPL")], 0),
        (COVERED, [action("BUY", CALL, 10), sell("AAPL", 600), sell("AAPL", 600)], 400),
        (COVERED | {PUT: -50}, [close(PUT), close("AAPL")], 0),
        ({"AAPL": 2500, CALL: Holding(position=-25, working_buys=25)}, [close("AAPL")], 0),
        ({"AAPL": 2500, "AAPL220610C00140000": -25}, [close("AAPL")], None),
        ({PUT: -10, LOW_PUT: 12}, [close(LOW_PUT)], 2),
        ({PUT: -10, LOW_PUT: 12}, [close(LOW_PUT), close(PUT)], None),
        ({PUT: -10, LOW_PUT: 12}, [close(PUT)], None),
    ],
)
def test_cover_is_sold_only_with_what_it_covers(held, orders, most):
    expected = [] if most is None else [("cover_needed", most)]

    assert blocks(judge(*orders, held=held, cash=0)) == expected


def test_closing_everything_buys_back_first_and_leaves_only_cover_that_must_stay():
    held = {"AAPL": 3000, CALL: -25, "SPY": 10}

    def orders(verdict):
        assert verdict.outcome == "pass"
        return [(each.target, each.quantity) for each in verdict.actions]

    assert orders(judge(close("all"), held=held)) == [(CALL, 25), ("AAPL", 3000), ("SPY", 10)]
    unpriced = {symbol: PRICES[symbol] for symbol in ("AAPL", "SPY")}
    for verdict in (
        judge(sell("all", None), held=held),
        judge(close("all"), held=held, prices=unpriced),
    ):
        assert orders(verdict) == [("AAPL", 500), ("SPY", 10)]
        assert "2500 AAPL is left open" in verdict.violations[-1].message
    assert blocks(judge(sell("all", None), held=COVERED)) == [("cover_needed", 0)]


@pytest.mark.parametrize(
    ("symbol", "stated"), [(PUT, 60), (PUT, 10_000), (CALL, 200), (CALL, 0), (CALL, 14_000)]
)
def test_an_author_may_state_the_premium_or_the_obligation(symbol, stated):
    verdict = judge(sell(symbol, 1, notional_usd=stated), gate=SHIPPED, held={"AAPL": 100})

    assert (verdict.outcome, verdict.violations) == ("pass", [])


def test_dollars_alone_do_not_size_a_written_option():
    assert codes(judge(sell(PUT, None))) == ["malformed_action"]


def test_only_an_uncovered_call_needs_a_fresh_price_of_its_underlying():
    market = {"prices": {CALL: 2, HIGH_CALL: 1}, "quotes": [quote("AAPL", 130, age_seconds=10**6)]}

    assert codes(judge(sell(CALL, 1), **market)) == ["stale_price"]
    assert codes(judge(sell(CALL, 1), held={HIGH_CALL: 1}, **market)) == []


def test_a_foreign_strike_is_converted_and_without_a_rate_nothing_opens():
    terms = {"underlying": "SAP.DE", "expiry": "2022-07-15", "strike": 80, "right": "put"}
    gate = Guardrails(instruments={"SAPP": {"asset_class": "option", "currency": "EUR"} | terms})
    prices = {"SAPP": 1, "EUR/USD": "1.05"}
    held = {"SAPP": Holding(position=-1, carried_at_usd=105)}

    assert judge(sell("SAPP", 1), gate=gate, prices=prices).notional_usd == 8400
    assert codes(judge(action(), gate=gate, held=held)) == ["no_price"]


@pytest.mark.parametrize(("margin", "most"), [({"margin": 12_000}, 48), ({}, 1)])
@pytest.mark.parametrize("position", [1, -1])
def test_a_future_counts_as_its_value_and_needs_its_margin_and_its_loss(margin, most, position):
    gate = Guardrails(instruments={"ESU22": ES | margin})
    paid = Decimal(265_000 + 10_000 * position)
    held = Holding(position=position, is_future=True, cost=Cost(usd=paid, price=paid / 50))
    order = action("BUY" if position > 0 else "SELL", "ESU22", 50)

    verdict = judge(order, gate=gate, cash=600_000, held={"ESU22": held}, prices={"ESU22": 5300})

    assert (verdict.notional_usd, blocks(verdict)) == (13_250_000, [("insufficient_cash", most)])


def test_one_future_covers_one_call_on_it():
    terms = {"underlying": "ESU22", "strike": 5400, "right": "call", "asset_class": "option"}
    gate = Guardrails(instruments={"ESU22": ES, "ESCALL": ES | terms})
    prices = {"ESU22": 5300, "ESCALL": 20}

    verdict = judge(sell("ESCALL", 3), gate=gate, held={"ESU22": 2}, prices=prices)

    assert verdict.notional_usd == 265_000
