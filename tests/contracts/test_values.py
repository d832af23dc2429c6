from decimal import ROUND_DOWN, ROUND_UP, Decimal

import pytest

from ordergate_contracts.errors import BadInput
from ordergate_contracts.models import StrictModel
from ordergate_contracts.values import Positive, Time, to_step, ungrouped, usd


class Tick(StrictModel):
    price: Positive = Decimal(1)
    time: Time | None = None


@pytest.mark.parametrize(
    ("read", "written"),
    [(0.1, "0.1"), (" 125.50 ", "125.5"), ("1e3", "1000"), (1e-8, "0.00000001")],
)
def test_decimals_are_read_exactly_and_written_as_plain_strings(read, written):
    assert Tick.read({"price": read}).as_json()["price"] == written


@pytest.mark.parametrize(
    "price",
    [
        "4%",
        "$4",
        "1,000",
        "1_000",
        "٤",
        "",
        True,
        None,
        "nan",
        float("inf"),
        0,
        -1,
        "1e15",
        "1e-19",
    ],
)
def test_what_is_not_a_positive_number_in_range_is_refused_by_field(price):
    with pytest.raises(BadInput, match=r"^price: "):
        Tick.read({"price": price})


@pytest.mark.parametrize(
    "time", ["2022-06-14T15:00Z", "2022-06-14 15:00", "2022-06-14T11:00-04:00"]
)
def test_times_are_written_in_utc(time):
    assert Tick.read({"time": time}).as_json()["time"] == "2022-06-14T15:00:00Z"


@pytest.mark.parametrize("time", ["06/14/2022", 1655218800, "0001-01-01T00:00+01:00"])
def test_a_time_that_is_not_iso_8601_is_refused(time):
    with pytest.raises(BadInput, match=r"^time: "):
        Tick.read({"time": time})


@pytest.mark.parametrize(
    ("typed", "digits"),
    [("1,000", "1000"), (" 12,345,678.50", "12345678.50"), ("-$1,250", "-1250"), ("0.5", "0.5")],
)
def test_a_person_may_type_a_number_as_it_is_printed(typed, digits):
    assert ungrouped(typed, "quantity") == digits


@pytest.mark.parametrize("typed", ["1,5", "0,500", "1.000,50", "1000,000", "1,0000", ",100", "1,"])
def test_a_comma_that_may_be_a_decimal_one_is_refused_by_name(typed):
    with pytest.raises(BadInput, match=f"^quantity: the comma in '{typed}' is ambiguous"):
        ungrouped(typed, "quantity")


def test_a_step_need_not_be_a_power_of_ten():
    rounded = [to_step(Decimal("10.3"), Decimal("0.25"), way) for way in (ROUND_DOWN, ROUND_UP)]
    assert rounded == [Decimal("10.25"), Decimal("10.5")]


def test_dollars_show_cents_only_when_there_are_some():
    assert [usd(Decimal(n)) for n in ("1318800", "-12.5")] == ["$1,318,800", "-$12.50"]
