from decimal import Decimal

import pytest

from ordergate_domain.book.exposure import Book
from ordergate_domain.book.holding import Holding
from ordergate_domain.book.jumps import Jump
from ordergate_domain.book.splits import Ratio, likely_split


@pytest.mark.parametrize(
    ("factor", "ratio"),
    [
        ("10", "10:1"),
        ("0.1", "1:10"),
        ("4.2", "4:1"),
        ("1.5", "3:2"),
        ("0.0213", "1:50"),
        ("1", None),
        ("1.43", None),  # a fall of 30%
        ("1.67", None),
        ("2.5", None),
        ("1000", None),
        ("0", None),
        ("-2", None),
    ],
)
def test_a_factor_near_a_usual_ratio_looks_like_that_split(factor, ratio):
    found = likely_split(Decimal(factor))
    assert (found and str(found)) == ratio


def test_a_jump_is_told_in_its_listings_own_prices():
    jump = Jump(before_usd="192.5", after_usd=66, quantity=1, price=60, currency="EUR")

    assert jump.describe("SAP.DE").startswith("SAP.DE has jumped from 175 to 60 EUR a share")


def test_the_old_price_after_a_booked_split_is_no_gain_whatever_the_ratio():
    split = Ratio(Decimal(9), Decimal(1))
    jump = Jump(before_usd=10, after_usd=90, quantity=1, booked_split=split)

    assert (jump.undoes(split), jump.undoes(split.inverse())) == (True, False)
    assert jump.carried(Decimal(90), Decimal(1)) == 10


def test_a_likely_split_is_left_out_of_the_value_but_later_moves_and_buys_count():
    def value(position, mark, jump=None):
        held = Holding(position=position, quoted_usd=100, jump=jump)
        book = Book(account="a", cash_usd=0, holdings={"ABC": held})
        return book.equity_usd({"ABC": Decimal(mark)})

    jump = Jump(before_usd=100, after_usd=25, quantity=10)
    assert [value(10, mark) for mark in (25, 1000, 40, 75)] == [1000, 1000, 400, 750]
    assert value(10, 20, jump) == 800
    assert value(20, 25, jump) == 1000 + 250
    assert value(10, 90, jump) == 900
