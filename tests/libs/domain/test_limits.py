from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ordergate_contracts.config.accounts import Limits
from ordergate_contracts.messages.actions import Action
from ordergate_domain.book.exposure import Book
from ordergate_domain.risk.limits import check_limits

MARKS = {"AAPL": Decimal(100), "MSFT": Decimal(200)}


def order(side, quantity, target="AAPL", verb=None, unit=None, id="a1"):
    return Action(
        id=id,
        action=verb or side.upper(),
        target=target,
        side=side,
        quantity=quantity,
        unit_value_usd=unit or MARKS[target],
        lot=1,
    )


def book(cash=1_000_000, used=None, **holdings):
    return Book.read({"account": "a", "cash_usd": cash, "holdings": holdings} | (used or {}))


def refusals(orders, account, marks=MARKS, **limits):
    found = check_limits(orders, account, Limits.read(limits), marks)
    return [(violation.code, violation.max_quantity) for violation in found]


FULL = {
    "max_position_usd": 6000,
    "max_gross_usd": 6000,
    "max_daily_notional_usd": 0,
    "max_daily_loss_usd": 1,
}
LOSING = {"opening_equity_usd": 60 * 110}


def test_an_order_that_only_reduces_passes_every_exposure_limit():
    assert refusals([order("sell", 60)], book(0, LOSING, AAPL={"position": 60}), **FULL) == []
    assert refusals([order("buy", 60)], book(-5, AAPL={"position": -600}), **FULL) == []


@pytest.mark.parametrize(("working", "quantity", "largest"), [(0, 70, 60), (60, 60, 0)])
def test_what_goes_past_flat_is_new_exposure(working, quantity, largest):
    account = book(0, LOSING, AAPL={"position": 60, "working_sells": working})

    assert refusals([order("sell", quantity)], account, **FULL) == [
        ("insufficient_cash", largest),
        ("max_daily_notional", largest),
        ("max_daily_loss", largest),
    ]


@pytest.mark.parametrize(("position", "largest"), [(0, 100), (100, 0)])
def test_a_resting_sell_makes_no_room_for_a_buy(position, largest):
    account = book(AAPL={"position": position, "working_sells": 100})

    found = refusals([order("buy", 200)], account, max_position_usd=10_000)

    assert found == [("max_position", largest)]


def test_gross_counts_longs_and_shorts_and_the_worse_side_of_each():
    account = book(AAPL={"working_buys": 30, "working_sells": 20}, MSFT={"position": -10})

    assert refusals([order("sell", 10)], account, max_gross_usd=5000) == []
    assert refusals([order("buy", 11)], account, max_gross_usd=6000) == [("max_gross", 10)]


def test_a_working_limit_order_counts_at_its_limit_price():
    account = book(10_000, AAPL={"working_buys": 40, "working_buys_usd": 8000})

    assert refusals([order("buy", 30)], account) == [("insufficient_cash", 20)]


def test_the_proceeds_of_a_short_buy_nothing():
    after_shorting_5000 = book(10_000 + 5000, AAPL={"position": -50})

    found = refusals([order("buy", 26, "MSFT")], after_shorting_5000)

    assert found == [("insufficient_cash", 25)]


def test_close_and_cover_must_reduce():
    account = book(AAPL={"position": 60, "working_sells": 20})

    assert refusals([order("sell", 40, verb="CLOSE")], account) == []
    assert refusals([order("sell", 41, verb="CLOSE")], account) == [("not_reducing", 40)]
    assert refusals([order("buy", 1, verb="COVER")], account) == [("not_reducing", 0)]


def test_the_duplicate_window_holds_even_for_an_order_that_reduces():
    recent = [{"symbol": "AAPL", "side": "sell", "quantity": "10.0", "age_seconds": 9}]
    account = book(0, {"recent_orders": recent}, AAPL={"position": 60})

    assert refusals([order("sell", 10)], account, duplicate_window_seconds=9) == []
    assert refusals([order("sell", 10)], account, duplicate_window_seconds=10) == [
        ("duplicate_order", None)
    ]


def test_a_holding_with_no_price_is_never_counted_as_nothing():
    unknown, carried = {"position": 50}, {"position": 50, "carried_at_usd": 100}
    buy = [order("buy", 10)]

    assert refusals(buy, book(XYZ=unknown), max_gross_usd=10**9) == [("no_price", None)]
    assert refusals(buy, book(XYZ=carried), max_gross_usd=5500) == [("max_gross", 5)]
    assert refusals(buy, book(XYZ=unknown), max_position_usd=1000) == []


def test_a_holdings_first_price_of_the_day_is_not_a_loss():
    opening = {"opening": {"cash_usd": 0, "positions": {"AAPL": 10}, "marks": {}}}
    account = book(0, opening, AAPL={"position": 10, "carried_at_usd": 700})

    assert (account.daily_loss_usd({}), account.daily_loss_usd(MARKS)) == (0, 0)


holdings = st.fixed_dictionaries(
    {
        "position": st.integers(-80, 80),
        "working_buys": st.integers(0, 40),
        "working_sells": st.integers(0, 40),
    }
)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    account=st.builds(book, st.integers(0, 60_000), AAPL=holdings, MSFT=holdings),
    side=st.sampled_from(["buy", "sell"]),
    unit=st.sampled_from(["100", "103.37"]),
    limits=st.dictionaries(st.sampled_from(list(FULL)[:3]), st.integers(0, 40_000)),
)
def test_max_quantity_passes_and_one_more_does_not(account, side, unit, limits):
    def refused(quantity):
        return refusals([order(side, quantity, unit=unit)], account, **limits)

    largest = min(quantity for _, quantity in refused(10_000))

    assert not refused(largest)
    assert refused(largest + 1)
