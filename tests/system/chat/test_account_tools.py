import csv
import io
import json
from dataclasses import replace

import numpy as np
import pytest

from ordergate_ledger.db.migrate import migrate
from tests.support.markets import call, refusal, walk, write_bars
from tests.support.stack import action
from tests.support.system.tool_calls import asking


def table(export):
    return list(csv.DictReader(io.StringIO(export["csv"])))


async def trade(stack, proposed, signal_id, filled, price):
    run = await stack.invoke(proposed, id=signal_id)
    order_id = (await stack.orders())[-1]["order_id"]
    status = "filled" if filled == proposed["quantity"] else "partially_filled"
    fill = {"status": status, "filled_quantity": filled, "average_price": price}
    await stack.publish("orders.reported", {"order_id": order_id} | fill)
    await stack.run(run, lambda run: run["orders"][0]["status"] == status)


async def test_the_portfolio_and_its_exports_follow_what_the_account_traded(stack):
    stack.set_account(cash_usd=100_000, positions={})
    await stack.start(["api", "guardrails", "orchestrator"])
    formula = '=HYPERLINK("x");+1'
    await trade(stack, action(30), formula, filled=30, price=133)
    await trade(stack, action(15, "SELL"), "-2+3", filled=10, price=135)

    async with asking(stack) as asker:
        scope = asker.toolbox.scope("trader", "default")
        book = await call(scope, "get_portfolio")
        paper = await call(replace(scope, account="paper"), "get_portfolio")
        trades = await call(scope, "export_data", dataset="trades")
        older = await call(scope, "export_data", dataset="trades", offset=1)
        positions = await call(scope, "export_data", dataset="positions")

    # 30 bought at 133, 10 sold at 135, and 20 still held at 131.88.
    assert (book["cash_usd"], book["equity_usd"]) == ("97360", "99997.6")
    assert (book["realised_pnl_usd"], book["unrealised_pnl_usd"]) == ("20", "-22.4")
    assert book["total_pnl_usd"] == book["daily_pnl_usd"] == "-2.4"
    (held,) = book["positions"]
    assert (held["quantity"], held["price"], held["value_usd"]) == ("20", "131.88", "2637.6")
    assert [(o["quantity"], o["filled_quantity"]) for o in book["open_orders"]] == [("15", "10")]
    assert [(t["side"], t["quantity"]) for t in book["trades"]] == [("sell", "10"), ("buy", "30")]
    assert book["trades"][0]["filled_at"] > book["trades"][1]["filled_at"]
    assert book["open_orders"][0]["own"]
    assert "HYPERLINK" not in json.dumps(book)
    assert paper["positions"] == paper["open_orders"] == paper["trades"] == []

    assert [row["signal_id"] for row in table(trades)] == ["'=HYPERLINK(\"x\");'+1", "'-2+3"]
    assert table(older) == table(trades)[:1]
    # A negative number is still a number.
    assert table(positions)[0]["unrealised_pnl_usd"] == "-22.4"


async def test_risk_and_an_orders_impact_agree_with_numpy(stack, tmp_path):
    closes = {"SPY": walk(60, 1), "AAPL": walk(60, 2), "TLT": walk(60, 3)}
    closes = {name: [round(price, 2) for price in each] for name, each in closes.items()}
    for name, each in (closes | {"MSFT": [100] * 3}).items():
        write_bars(tmp_path / "bars", name, each)
    stack.set_account(cash_usd=50_000, positions={"AAPL": 300, "TLT": -100})
    for name, held in {"young": {"MSFT": 1, "AAPL": 1}, "unpriced": {"GME": 1}}.items():
        account = {name: {"cash_usd": 0, "positions": held}}
        stack.edit("accounts", lambda accounts, account=account: accounts.update(account))
    stack.settings["market_data"] = str(tmp_path / "bars")
    await migrate(stack.postgres_url)

    async with asking(stack) as asker:
        scope = asker.toolbox.scope("trader", "default")
        found = await call(scope, "portfolio_analysis", sessions=40)
        no_beta = await call(scope, "portfolio_analysis", benchmark="QQQ", sessions=40)
        young = await call(replace(scope, account="young"), "portfolio_analysis")
        empty = await call(replace(scope, account="paper"), "portfolio_analysis")
        unpriced = await refusal(replace(scope, account="unpriced"), "portfolio_analysis")
        book = await call(scope, "get_portfolio")
        order = {"symbol": "AAPL", "side": "sell", "quantity": 10_000}
        impact = await call(scope, "calculate", operation="order_impact", **order)
        terms = {"entry_price": 10, "stop_loss": 9, "risk_pct": 1}
        size = await call(scope, "calculate", operation="position_size", **terms)

    spy, aapl, tlt = (np.array(each[-41:]) for each in closes.values())
    market, aapl_moves, tlt_moves = (np.diff(each) / each[:-1] for each in (spy, aapl, tlt))
    equity = 50_000 + 300 * aapl - 100 * tlt
    profits = 300 * aapl[-1] * aapl_moves - 100 * tlt[-1] * tlt_moves
    drawdown = 100 * (1 - equity / np.maximum.accumulate(equity)).max()
    risk = found["risk"]
    assert float(risk["var_95_1d_usd"]) == pytest.approx(-np.percentile(profits, 5), abs=0.01)
    assert risk["max_drawdown_pct"] == pytest.approx(drawdown, abs=0.01)
    assert found["beta"] == pytest.approx(np.polyfit(market, profits / equity[-1], 1)[0], abs=0.001)
    gross = 300 * aapl[-1] + 100 * tlt[-1]
    assert [each["pct_of_gross"] for each in found["concentration"]["largest"]] == pytest.approx(
        [30_000 * aapl[-1] / gross, 10_000 * tlt[-1] / gross], abs=0.01
    )

    assert (no_beta["risk"], no_beta["beta"]) == (risk, None)
    assert no_beta["notes"][0].startswith("No beta: the bars source has no 1d bars of QQQ")
    assert young["risk"] is None
    assert "MSFT has 3" in young["notes"][0]
    assert empty["notes"] == ["The account holds no positions."]
    assert unpriced == "there is no price for GME"
    assert book["total_pnl_usd"] == "0"  # what it opened with cost its first price

    # 1% of ADV: half a spread of 4 bps, and (1 + 0.1)/2 * volatility * 0.1.
    cost = 2 + 0.55 * aapl_moves[-20:].std(ddof=1) * 0.1 * 10_000
    assert impact["market_impact"]["estimated_cost_bps"] == pytest.approx(cost, abs=0.01)
    assert impact["account"]["position_after"] == "-9700"
    assert float(impact["account"]["cash_after_usd"]) == pytest.approx(50_000 + 10_000 * aapl[-1])
    assert int(size["quantity"]) == int(equity[-1] / 100)
