"""Slices, and actions that wait for their time."""

from decimal import Decimal

import pytest

from ordergate_domain.book.exposure import Book
from tests.support.guardrails import AMPLE_CASH_USD, Guardrails, action, codes, policy, validator


def at(clock):
    return f"2022-06-14T{clock}:00Z"


def cut(*quantities):
    return [
        {"time": at(f"16:{10 * place:02}"), "quantity": quantity, "venue": "SMART"}
        for place, quantity in enumerate(quantities)
    ]


def judge(slices, *actions, guardrails=None, **more):
    output = {"slices": slices, "proposed_actions": list(actions)}
    return (guardrails or Guardrails()).judge(*actions, output=output, **more)


def test_slices_replace_their_order_once_in_order_of_time():
    other = action("SELL", "TLT", 7, id="a2")
    slices, parent = cut(60, 30, 10)[::-1], action(quantity=100, notional_usd=13000, stop_loss=120)

    first = judge(slices, parent, other)

    assert [(a.id, a.quantity, a.as_json()["not_before"]) for a in first.actions] == [
        ("a1.1", 60, at("16:00")),
        ("a1.2", 30, at("16:10")),
        ("a1.3", 10, at("16:20")),
        ("a2", 7, None),
    ]
    assert [a.stated_notional_usd for a in first.actions[:3]] == [7800, 3900, 1300]
    assert {a.stop_loss for a in first.actions[:3]} == {120}
    output = {"slices": slices, "proposed_actions": [parent, other]}
    again = Guardrails().judge(
        *(a.as_proposed() for a in first.actions), output=output, time=at("16:15")
    )
    assert (again.outcome, again.fingerprint) == ("pass", first.fingerprint)


@pytest.mark.parametrize(
    ("slices", "actions", "cause"),
    [
        (cut(5, 4), [action()], "they sum to 9, but the order is for 10"),
        (cut(5, 6), [action()], "they sum to 11, but the order is for 10"),
        (cut(5, 5), [], "no order is for that quantity"),
        (cut(5, 5), [action(quantity=5), action(quantity=5, id="a2")], "no order is for that"),
        (cut(5, 5), [action(), action(target="aapl", quantity=5, id="s1")], "on top of them"),
        (cut(10), [action(), action(id="s1", not_before=at("16:00"))], "on top of them"),
        (cut(5, 5), [action(), action(target="TLT", id="a2")], "fits both"),
        (cut("4.5", "5.5"), [action()], "4.5 is not a whole number of lots"),
        (cut("0.5", "9.5"), [action()], "0.5 is not a whole number of lots"),
        (cut(15, -5), [action()], "slices[1].quantity: must be positive"),
        ([{"quantity": 10}], [action()], "slices[0].time: is required"),
        ([{"time": "2023-01-01", "quantity": 10}], [action()], "more than 31 days"),
        ([cut(10)[0] | {"limit_price": 1}], [action()], "slices[0].limit_price: unknown key"),
        (8, [action()], "slices: must be a list"),
        (cut(5, 5), [action("CLOSE", "all", None)], "cannot apply to every position"),
    ],
)
def test_slices_that_are_not_exactly_one_order_block(slices, actions, cause):
    verdict = judge(slices, *actions, held={"SPY": 10})

    assert codes(verdict) == ["slices_mismatch"]
    assert cause in verdict.violations[0].message


def test_a_fraction_that_is_held_can_be_closed_by_the_last_slice():
    verdict = judge(cut(5, "5.5"), action("CLOSE", quantity=None), held={"AAPL": "10.5"})

    assert (verdict.outcome, [a.quantity for a in verdict.actions]) == ("pass", [5, Decimal("5.5")])


def test_the_cap_and_the_approval_rules_see_the_sum():
    cap = validator("position_size_limit", max_notional_usd=10_000)
    guardrails = Guardrails(policy(cap, approval={"always_above_usd": 5000}))

    assert (
        judge(cut(20, 20), action(quantity=40), guardrails=guardrails).outcome == "needs_approval"
    )
    assert codes(judge(cut(40, 40), action(quantity=80), guardrails=guardrails)) == ["max_notional"]


def test_the_time_is_among_the_approved_terms():
    times = (None, at("16:00"), at("16:01"))

    assert len({Guardrails().judge(action(not_before=time)).fingerprint for time in times}) == 3


def test_market_hours_are_judged_when_the_order_would_leave():
    guardrails = Guardrails(policy(validator("market_hours_check")))

    assert codes(guardrails.judge(action(not_before=at("21:00")))) == ["market_closed"]
    assert codes(guardrails.judge(action(not_before=at("14:00")), time=at("12:00"))) == []
    assert codes(guardrails.judge(action(not_before=at("14:00")), time=at("21:00"))) == [
        "market_closed"
    ]


@pytest.mark.parametrize(
    ("clocks", "found"),
    [
        (["15:00", "16:00", "16:00", "16:01", "16:01"], []),
        (["14:00", "15:00"], ["max_orders_per_minute"]),
        (["16:00"] * 3, ["max_orders_per_minute"]),
    ],
)
def test_an_order_counts_in_the_minute_that_it_leaves(clocks, found):
    book = Book(account="default", cash_usd=AMPLE_CASH_USD, holdings={}, orders_last_minute=1)
    actions = [action(id=f"a{n}", not_before=at(clock)) for n, clock in enumerate(clocks)]

    assert (
        codes(Guardrails(limits={"max_orders_per_minute": 2}).judge(*actions, book=book)) == found
    )


def test_a_hedge_counts_only_if_it_leaves_no_later():
    guardrails = Guardrails(
        policy(validator("trading_safety_rules", no_leveraged_action_without_hedge=True))
    )
    geared = action(description="Buy on margin", not_before=at("16:00"))

    def hedge(clock):
        return action("HEDGE", "SPY", 3, id="h", side="sell", not_before=at(clock))

    assert codes(guardrails.judge(geared, hedge("16:00"))) == []
    assert codes(guardrails.judge(geared, hedge("16:01"))) == ["no_leveraged_action_without_hedge"]
