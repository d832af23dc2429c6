from datetime import timedelta
from decimal import Decimal
from functools import partial

import pytest

from tests.support import planning
from tests.support.planning import NOW, Market, bars, book, terms

analyze = partial(planning.by_rules, "signal_analyzer")
refusal = partial(planning.refusal, "signal_analyzer")


@pytest.mark.parametrize(
    ("text", "instrument", "direction"),
    [
        ("AAPL broke out on an earnings beat, RSI 65", "AAPL", "BUY"),
        ("$aapl missed EPS and was downgraded", "AAPL", "SELL"),
        ("VIX at 28, cut equity", "SPY", "SELL"),
        ("EURUSD bearish divergence", "EUR/USD", "SELL"),
        ("Golden cross on BTC-USD.", "BTC/USD", "BUY"),
        ("AAPL beat, but was downgraded", "AAPL", "HOLD"),
        ("Do not buy AAPL, RSI(14) is 50", "AAPL", "HOLD"),
        ("AAPL failed to break out, RSI 50", "AAPL", "HOLD"),
        ("A rate cut helps SPY, RSI 50", "SPY", "HOLD"),
    ],
)
async def test_free_text_is_read_as_a_trader_means_it(text, instrument, direction):
    output = await analyze(text)

    assert (output["instrument"], output["direction"]) == (instrument, direction)
    assert text not in str(output)


@pytest.mark.parametrize(
    ("text", "order"),
    [
        ("buy 10 AAPL", ("BUY", "10", "AAPL")),
        ("Buy 1,500 shares of AAPL.", ("BUY", "1500", "AAPL")),
        ("buy $20k of AAPL", ("BUY", "100", "AAPL")),
        ("buy 0.25 BTC/USD", ("BUY", "0.25", "BTC/USD")),
        ("sell 10 AAPL", ("SHORT", "10", "AAPL")),
        ("trim SPY", ("SELL", "500", "SPY")),
    ],
)
async def test_a_typed_size_is_kept_and_a_cut_is_a_quarter(text, order):
    assert terms(await analyze(text)) == [order]


async def test_size_and_stop_follow_the_price_and_the_cash():
    usual = (await analyze("buy AAPL"))["proposed_actions"][0]
    dearer = await analyze("buy AAPL", market=Market({"AAPL": 400}))
    poorer = await analyze("buy AAPL", account=book(1_000_000))

    assert (usual["quantity"], usual["stop_loss"], usual["notional_usd"]) == ("375", "192", "75000")
    assert (terms(dearer)[0][1], terms(poorer)[0][1]) == ("187", "37")


async def test_a_wilder_history_widens_the_stop_and_shrinks_the_order():
    output = await analyze("buy AAPL", data={"bars": bars([97, 100] * 15)})

    (action,) = output["proposed_actions"]
    assert Decimal(action["stop_loss"]) == 200 * (1 - 2 * Decimal("0.03"))
    assert Decimal(action["quantity"]) < 375


async def test_bars_alone_can_decide_in_either_order():
    falling = bars([200 - n + 3 * (n % 2) for n in range(41)])

    output = await analyze(symbol="AAPL", data={"bars": falling})

    assert output["direction"] == "SELL"
    assert Decimal(output["proposed_actions"][0]["stop_loss"]) > 200
    assert await analyze(symbol="AAPL", data={"bars": falling[::-1]}) == output


async def test_bars_from_the_future_are_left_out_and_it_is_said():
    later = {"time": (NOW + timedelta(days=1)).isoformat(), "close": 999}

    output = await analyze("buy AAPL", data={"bars": [*bars([100] * 30), later]})

    assert "a last close at its 20-day average (+0)" in output["notes"][-1]
    assert "Left out 1" in output["notes"][0]


@pytest.mark.parametrize(
    ("text", "data", "note"),
    [
        ("buy AAPL", {"bid": 199, "ask": 201}, "spread is unusual: 100 bps"),
        ("buy AAPL", {"price": 150}, "far from ours"),
        ("buy 10 AAPL at 195", None, "a limit or a stop"),
        ("buy AAPL, 10 shares", None, "seems to set a size"),
        ("sell half of SPY", None, "seems to set a size"),
        ("Short AAPL 50", None, "seems to set a size"),
    ],
)
async def test_a_doubt_is_flagged_and_asks_for_a_person(text, data, note):
    output = await analyze(text, data=data)

    assert note in output["notes"][0]
    assert output["proposed_actions"][0]["requires_approval"] is True


@pytest.mark.parametrize(
    ("text", "data", "cause"),
    [
        ("things look good", None, "symbol: is required"),
        ("AAPL beat and TLT rallied", None, "names AAPL and TLT"),
        ("ZZZZ broke out", None, "no price for ZZZZ"),
        ("what about AAPL?", None, "nothing to judge AAPL by"),
        ("trim AAPL", None, "holds no AAPL"),
        ("buy 0.4 AAPL", None, "less than one lot"),
        ("sell 0.5 BTC", None, "write BTC/USD for the coin"),
        ("buy 1,5 AAPL", None, "size must read like"),
        ("sell 10% of SPY", None, "size must read like"),
        ("AAPL", {"rsii": 60}, "data.rsii: unknown key; did you mean 'rsi'?"),
        ("AAPL", {"rsi": 140}, "data.rsi"),
        ("AAPL", [1], "data: must be an object"),
    ],
)
async def test_too_little_or_too_unclear_says_what_is_missing(text, data, cause):
    assert cause in await refusal(text, data=data)
