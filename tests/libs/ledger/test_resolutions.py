"""What a person may say of an uncertain order."""

from decimal import Decimal
from types import SimpleNamespace

import pytest

from ordergate_contracts.errors import BadInput
from ordergate_ledger.orders.resolutions import Resolution, as_report


def said(status, quantity=None, price=None, booked=0):
    order = SimpleNamespace(
        order_id="A" * 20,
        message=SimpleNamespace(
            quantity=Decimal(10), reference_price=Decimal(130), stop_price=None
        ),
        filled_quantity=Decimal(booked),
        average_price=Decimal(129) if booked else None,
    )
    found = {"status": status, "filled_quantity": quantity, "average_price": price, "reason": "x"}
    report = as_report(order, Resolution.read(found), "approver")
    return report.filled_quantity, report.average_price


def test_what_is_left_out_is_the_whole_order_or_what_was_booked():
    assert said("filled", price=131) == (10, 131)
    assert said("cancelled") == (0, None)
    assert said("cancelled", booked=4) == said("partially_filled", booked=4) == (4, 129)


@pytest.mark.parametrize(
    ("found", "fault"),
    [
        (("filled", 11, 130), "filled_quantity: 11 is more"),
        (("filled", 9, 130), "filled_quantity: a filled order has all 10"),
        (("cancelled", 10, 130), "filled_quantity: with all 10"),
        (("cancelled", 3, 130, 4), "filled_quantity: 4 have already"),
        (("partially_filled",), "filled_quantity: is needed"),
        (("rejected", 3, 130), "filled_quantity: .* not rejected"),
        (("accepted", 3, 130), "filled_quantity: .* partly filled"),
        (("cancelled", None, 130), "average_price: would price nothing"),
        (("filled", None, 1300), "average_price: 1300 is too far"),
        (("filled", None, 13), "average_price: 13 is too far"),
        (("filled", None, "NaN"), "average_price: must be a finite"),
        (("uncertain",), "status: must be"),
    ],
)
def test_figures_that_contradict_the_order_or_each_other_are_refused(found, fault):
    with pytest.raises(BadInput, match=fault):
        said(*found)
