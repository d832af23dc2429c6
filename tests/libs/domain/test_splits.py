from decimal import Decimal

import pytest

from ordergate_domain.book.splits import likely_split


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
