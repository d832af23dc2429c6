"""A broker's export is booked once, whole or not at all."""

import io
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.commands import command
from tests.support.stack import action, until
from tests.support.system.book import differences, figures, held, on_bus_prices, quote

pytestmark = pytest.mark.usefixtures("lasting_quotes")
HEADINGS = "Date,Action,Symbol,Quantity,Price,Commission,Amount\n"


def ago(**span):
    return f"{datetime.now(UTC) - timedelta(**span):%Y-%m-%dT%H:%M:%SZ}"


async def test_positions_replace_the_book_and_later_activity_adds_to_it(stack, monkeypatch):
    on_bus_prices(stack, {"VOD.L": {"currency": "GBX"}}, cash_usd=1_000_000, positions={"SPY": 20})
    await stack.start()
    await quote(stack, {"GBP/USD": "1.25", "VOD.L": "130", "SPY": 400, "KO": 60, "AAPL": 130})
    ordergate = command(stack, monkeypatch)

    async def imported(content, options="--yes --json", exits=0):
        (stack.folder / "export.csv").write_text(content)
        return await ordergate(f"book import export.csv {options}", exits)

    positions = (
        f"Positions as of {ago(days=9)}\nSymbol,Quantity,Currency,Average Cost,Value\n"
        "KO,100,USD,50,6000\nVOD,5000,GBP,1.2,6500\nCash,,USD,,90000\nCash,,GBP,,10\n"
    )
    shown = await imported(f"{positions}912796ZY8,5000,USD,1,4990", "--dry-run")
    assert "SPY 20 0" in shown
    assert "there is no price for 912796ZY8," in shown
    monkeypatch.setattr("sys.stdin", io.StringIO(""))
    assert "--yes" in await imported(positions, "", exits=1)
    assert "line 7: BP.L is on XLON" in await imported(f"{positions}BP,1,GBP,4,4", "--yes", exits=2)
    assert await held(stack) == {"SPY": "20"}

    monkeypatch.setattr("sys.stdin", io.StringIO("y\n"))
    assert "Booked 5 entries" in await imported(positions, "")
    assert await held(stack) == {"KO": "100", "VOD.L": "5000"}
    cash, pnl, rows = await figures(stack, "cash", "daily_pnl_usd", "positions")
    assert (cash, pnl) == ({"USD": "90000", "GBP": "10"}, "0")
    assert {each["symbol"]: each["average_price"] for each in rows} == {"KO": "50", "VOD.L": "120"}

    await stack.invoke(action(10, target="AAPL"))

    async def is_filled():
        return (await held(stack)).get("AAPL") == "10"

    await until(is_filled)
    fill, *_ = (await stack.get("/accounts/default/journal?type=execution"))["items"]
    activity = (
        f"{HEADINGS}{ago(days=12)},Buy,KO,100,50,,-5000\n"
        f"{ago(days=5)},Stock Split,KO,100,,,\n"
        + f"{ago(days=3)},Sell,KO,10,30,,300\n"
        * 2
        + f"{fill['time']},Buy,AAPL,4,{fill['price']},1,\n"
        f"{fill['time']},Buy,AAPL,6,{fill['price']},,\n"
    )
    unread = f"{activity}{ago(days=1)},Gift,KO,1,,,"
    assert "line 8: 'Gift'" in await imported(unread, "--yes", exits=2)
    answer = await imported(unread, "--yes --skip-unread --json")
    assert (answer["in_positions"], answer["matched"], len(answer["skipped"])) == (1, 2, 1)
    assert answer["by_type"] == {"split": 1, "trade": 2, "fee": 1}
    expected = {"AAPL": "10", "KO": "180", "VOD.L": "5000"}
    assert await held(stack) == expected
    assert (await figures(stack, "cash"))[0] == {
        each["currency"]: each["after"] for each in answer["cash"]
    } | {"GBP": "10"}

    overlapping = await imported(f"{activity}{ago(days=2)},Dividend,KO,,,,44")
    assert (overlapping["by_type"], overlapping["repeated"]) == ({"dividend": 1}, 3)
    assert (await imported(positions))["booked"] == 0
    older = positions.replace(positions[16:20], "2001", 1)
    assert "--as-of now" in await imported(older, "--yes", exits=2)
    assert (await held(stack), await differences(stack)) == (expected, [])
