"""A check of a large account lists what it trades, and its limits still count everything."""

import itertools
import json
from datetime import UTC, datetime
from string import ascii_uppercase

from ordergate_portfolio import books
from tests.support.stack import action, all_but, in_seconds, until
from tests.support.system.limits import codes

SYMBOLS = ["Z" + "".join(each) for each in itertools.product(ascii_uppercase, repeat=2)][:600]
HELD = {"positions": dict.fromkeys(SYMBOLS, 10), "carried_at_usd": dict.fromkeys(SYMBOLS, 5)}
HELD_USD = 600 * 10 * 5


async def test_limits_count_every_holding_and_a_check_records_few(stack):
    stack.set_account(**HELD, limits={"max_gross_usd": HELD_USD + 2000})
    await stack.start()

    await stack.filled(await stack.invoke(action(10)))
    refused = await stack.invoke(action(10, target="MSFT"))

    assert codes(refused) == ["max_gross"]
    assert (await stack.invoke(action(5)))["status"] == "completed"  # 15 shares are $1,978.20
    assert codes(await stack.invoke(action(1))) == ["max_gross"]
    for row in await stack.sql("SELECT detail FROM events WHERE kind = 'checked'"):
        book = row["detail"]["book"]
        assert len(book["holdings"]) < 25
        assert len(json.dumps(row["detail"])) < 20_000


async def test_a_fall_in_prices_counts_at_the_next_check(stack, monkeypatch, lasting_quotes):
    monkeypatch.setattr(books, "_SECONDS_A_HOLDING", 600)
    monkeypatch.setattr(books, "_MOST_SECONDS", 600)
    held = HELD | {"positions": HELD["positions"] | {"MSFT": 1000}}
    at_noon = f"Etc/GMT{datetime.now(UTC).hour - 12:+d}"
    stack.set_account(**held, limits={"max_daily_loss_usd": 5000}, timezone=at_noon)
    stack.settings |= {"market_data": "bus", "as_of": None}

    async def quote(msft, btc):
        for symbol, price in (("MSFT", msft), ("BTC/USD", btc)):
            terms = {"symbol": symbol, "price": price, "adv": 10**7, "time": in_seconds(0)}
            await stack.publish("market.quotes", terms)

    async def checked_at(price):
        run = await stack.invoke(action(1, target="BTC/USD"), dry_run=True)
        return run["actions"][0]["reference_price"] == price and run

    await stack.start(["guardrails"])
    await quote(msft=200, btc=100)
    await stack.start(["api", "orchestrator"])
    assert codes(await checked_at("100")) == []

    await quote(msft=190, btc=101)

    assert codes(await until(lambda: checked_at("101"))) == ["max_daily_loss"]


async def test_closing_more_positions_than_a_proposal_holds_is_refused(stack):
    stack.set_account(**HELD)
    await stack.start(all_but("gateway"))

    run = await stack.invoke(action(None, "CLOSE", "all"))

    assert (run["status"], await stack.orders()) == ("blocked", [])


async def test_a_planner_is_told_of_the_largest_holdings_and_the_sum_of_the_rest(stack):
    stack.set_account(**HELD | {"positions": HELD["positions"] | {SYMBOLS[-1]: 1000, "AAPL": 1}})
    await stack.start(all_but("gateway"))

    signal = {"input": "AAPL is flat, RSI 50", "symbol": "AAPL"}
    run = (await stack.post("/agents/signal_analyzer/invoke", signal)).json()

    (row,) = await stack.sql("SELECT * FROM steps WHERE run_id = %s", run["id"])
    account = row["step"]["result"]["data"]["account"]
    assert len(account["holdings"]) == 200
    assert {"AAPL", SYMBOLS[-1]} <= account["holdings"].keys()
    assert account["other_holdings"] == {"count": 401, "value_usd": str(401 * 50)}
