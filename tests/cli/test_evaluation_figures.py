"""How figures are read, and when one counts as found."""

import random
from decimal import Decimal

import pytest

from ordergate.evaluation.faithfulness import faithfulness
from ordergate.evaluation.numbers import numbers_in


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("Worth $1.2M, or 1,200 shares at $131.88.", "1200000 1200 131.88"),
        ("3 billion, 2.5bn, $20k, .5 and 1.8x", "3000000000 2500000000 20000 0.5 1.8"),
        ("65%, 12 bps, 25bp and a 5-percent stop", "65 12 25 5"),
        ("MACD -0.0012, -$12.50, $-3, \u22124 and +7", "-0.0012 -12.5 -3 -4 7"),
        ("From 130-135, 2%-3%, 1\u20132, a 60/40 mix", "130 135 2 3 1 2 60 40"),
        ("It fell 3.2% and rose 1%", "-3.2 1"),
        ("RSI-14 is 65, RSI(14) 66, RSI 67", "65 66 67"),
        ("The 20-day SMA 131.2 is over SMA 50 and the 200 EMA; MACD(12, 26, 9)", "131.2"),
        ("a1 v2 Q3 run_7f3 0700.HK US0378331005 10-K 1st #12 1.2.3", ""),
        ("S&P 500, Russell 2000, a 52-week high, the 5m chart, 95% VaR", ""),
        ("2022-06-14T15:00:00Z, 14 June 2022, June 13, 09:30, 4pm, Q2 2022, 6/14/2022", ""),
        ("On June 13 it closed at 131.88, in March 15% lower", "131.88 15"),
        ("Up 2% in 24 hours, after 7 days of losses", "2 7"),
        ("1. Buy 10\n2. Sell 2000", "10 2000"),
    ],
)
def test_figures_are_read_as_a_person_would(text, values):
    assert [figure.value for figure in numbers_in(text)] == list(map(Decimal, values.split()))


@pytest.mark.parametrize(
    ("written", "source", "is_found"),
    [
        ("$1.2M", {"notional_usd": "1234567.89"}, True),
        ("$1.3M", {"notional_usd": "1234567.89"}, False),
        ("$1,200,000", {"notional_usd": "1234567.89"}, False),
        ("1,200", "Sell 1200 shares", True),
        ("$132", {"price": "131.88"}, True),
        ("131.9", {"price": 131.88}, True),
        ("131.90", {"price": 131.88}, False),
        ("65%", {"weight": 0.65}, True),
        ("0.65", "a 65% chance", True),
        ("65", {"weight": 0.65}, False),
        ("25 bps", {"spread_pct": 0.25}, True),
        ("6%", {"surprise_pct": 6.2}, True),
        ("620%", {"surprise_pct": 6.2}, False),
        ("132%", {"price": 131.88}, False),
        ("2", {"volume_ratio": 1.8}, False),
        ("2%", {"volume_ratio": 1.8}, False),
        ("2x", {"volume_ratio": 1.8}, True),
        ("-3.2%", {"change_pct": -3.21}, True),
        ("+3.2%", {"change_pct": -3.21}, False),
        ("fell 3.2%", {"change_pct": -3.21}, True),
        ("rose 3.2%", {"change_pct": -3.21}, False),
        ("-3.2%", "It fell 3.2% today", True),
        ("0.00001", {"tick": 1e-05}, True),
        ("14", {"time": "2022-06-14T15:00:00Z", "name": "RSI-14", "rsi_14": 50}, False),
        ("1", {"ok": True, "odd": "NaN", "huge": "1e999999"}, False),
    ],
)
def test_a_figure_is_found_only_where_a_source_says_it(written, source, is_found):
    result = faithfulness(f"It is {written} now.", [source])

    assert (result.found, result.not_found) == (([written], []) if is_found else ([], [written]))


def test_no_figures_earn_nothing_and_repeating_one_earns_no_more():
    assert faithfulness("Momentum looks strong on RSI-14.", [{"rsi": 14}]).share == 0
    assert faithfulness("RSI 65, 65, yes 65; target 999.", [{"rsi": 65}]).share == 0.5


@pytest.mark.parametrize("shape", ["objects", "rows", "column", "csv", "by day"])
def test_a_long_table_does_not_vouch_for_invented_figures(shape):
    chance = random.Random(1)
    closes = [round(chance.uniform(120, 180), 4) for _ in range(250)]
    table = {
        "objects": [{"close": close} for close in closes],
        "rows": [["2022-06-14", close] for close in closes],
        "column": {"close": closes},
        "csv": "\n".join(f"2022-06-14,{close}" for close in closes),
        "by day": {f"day {day}": close for day, close in enumerate(closes)},
    }[shape]
    round_ones = " ".join(f"${price}" for price in range(121, 180))
    precise_ones = " ".join(f"${chance.uniform(120, 180):.2f}" for _ in range(100))

    assert faithfulness(round_ones, [table]).share < 0.1
    assert faithfulness(precise_ones, [table]).share < 0.1
    assert faithfulness(f"It closed at {closes[100]:.2f}.", [table]).share == 1


def test_a_long_tables_ends_and_extremes_may_be_rounded():
    bars = [{"close": 140.26 + day % 7, "volume": 70_123_456 + day} for day in range(30)]
    bars[9]["close"] = 171.42

    result = faithfulness("From $140, high $171, last $141 on 70M; once $144.", [{"bars": bars}])

    assert (result.found, result.not_found) == (["$140", "$171", "$141", "70M"], ["$144"])
