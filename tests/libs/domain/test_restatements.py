"""An order after a split, and reports on it in the old shares, the new ones, or both."""

from datetime import UTC, datetime
from decimal import Decimal

import pytest

from ordergate_contracts.messages.orders import OrderReport
from ordergate_domain.book.splits import Ratio
from ordergate_domain.instruments.instrument import Instruments
from ordergate_domain.orders.restatements import Change, Fills
from ordergate_domain.orders.ticket import Ticket

BUY = Ticket(
    client_id="o1",
    symbol="ABC",
    asset_class="equity",
    side="buy",
    quantity=100,
    order_type="limit",
    limit_price=500,
    time_in_force="day",
    reference_price=510,
    point_value_usd=1,
)


def split(new, old=1):
    ratio = Ratio(Decimal(new), Decimal(old))
    return Change("e1", datetime.now(UTC), ratio, Instruments().find("ABC"), "it has split")


def fills(quantity, price=500):
    return Fills(Decimal(quantity), Decimal(price) if quantity else None)


@pytest.mark.parametrize(
    ("ratio", "before", "told", "shares"),
    [
        ((4, 1), 0, ("filled", 100, "500"), 400),
        ((4, 1), 0, ("filled", 400, "125"), 400),
        ((4, 1), 0, ("filled", 100, "110"), 100),  # the broker never adjusted it
        ((4, 1), 40, ("partially_filled", 40, "500"), 160),  # a repeat
        ((4, 1), 40, ("partially_filled", 10, "500"), 40),  # an older one
        ((4, 1), 40, ("partially_filled", 200, "125"), 200),
        ((4, 1), 40, ("partially_filled", 50, "500"), 200),
        ((4, 1), 40, ("partially_filled", 80, "312.5"), 200),  # 40 old ones and 40 new
        ((4, 1), 1, ("filled", 397, "125.94"), 400),
        ((4, 1), 1, ("partially_filled", 300, "126"), 300),
        ((1, 10), 0, ("filled", 100, "500"), 10),
        ((1, 10), 0, ("cancelled", 5, "4900"), 5),
        ((21, 20), 0, ("filled", 100, "500"), 105),
        ((21, 20), 0, ("filled", 105, "476.19"), 105),
    ],
)
def test_a_report_is_read_in_the_shares_that_its_value_fits(ratio, before, told, shares):
    ticket, known, restatement = split(*ratio).apply(BUY, fills(before), None)
    status, quantity, price = told
    report = OrderReport(
        order_id="o1", status=status, filled_quantity=quantity, average_price=price
    )

    read = restatement.convert(report, ticket, known)

    assert read.filled_quantity == shares
    assert round(shares * read.average_price, 6) == quantity * Decimal(price)


def test_a_fill_in_the_new_shares_that_came_before_the_split_is_not_multiplied():
    assert split(4).apply(BUY, fills(60, 124), None)[1] == fills(60, 124)
    assert split(4).apply(BUY, fills(60, 496), None)[1] == fills(240, 124)


def test_a_limit_is_never_made_worse_and_comes_back_exactly():
    sale = BUY.model_copy(update={"side": "sell"})
    assert split(3).apply(sale, fills(0), None)[0].limit_price == Decimal("166.67")
    ticket, known, restatement = split(3).apply(BUY, fills(0), None)
    assert ticket.limit_price == Decimal("166.66")
    assert split(1, 3).apply(ticket, known, restatement)[0] == BUY
