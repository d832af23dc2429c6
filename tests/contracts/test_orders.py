from decimal import Decimal
from itertools import permutations
from typing import get_args

import pytest

from ordergate_contracts.messages.orders import STATE_OF, OrderReport, ReportStatus, after_report
from ordergate_contracts.states import TRANSITIONS, ActionState, move


def report(status, filled=0):
    return OrderReport(order_id="A", status=status, filled_quantity=filled, average_price=5)


def apply(reports):
    status, filled = "sent", Decimal(0)
    for each in reports:
        before = status
        status, filled = after_report(status, filled, Decimal(10), each)
        move(STATE_OF[before], STATE_OF[status])
    return status, filled


@pytest.mark.parametrize(
    ("reports", "end"),
    [
        (
            [("accepted",), ("partially_filled", 4), ("partially_filled", 7)],
            ("partially_filled", 7),
        ),
        ([("accepted",), ("partially_filled", 4), ("cancelled", 6)], ("cancelled", 6)),
        ([("uncertain",), ("cancelled",), ("filled", 10)], ("filled", 10)),
        ([("accepted",), ("rejected",)], ("rejected", 0)),
    ],
)
def test_reports_in_any_order_and_repeated_end_the_same(reports, end):
    assert {apply(each * 2) for each in permutations([report(*r) for r in reports])} == {end}


def test_no_run_of_reports_makes_an_illegal_move():
    every = [report(status, 10 if status == "filled" else 3) for status in get_args(ReportStatus)]

    assert {apply(each)[1] for each in permutations(every, 3)} == {3, 10}


def test_the_table_covers_every_state_and_refuses_other_moves():
    assert set(TRANSITIONS) == set(get_args(ActionState))
    with pytest.raises(RuntimeError, match="denied to authorized"):
        move("denied", "authorized")
