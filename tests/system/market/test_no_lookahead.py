"""Whatever happens to the future, no tool's answer about the past changes."""

import json
from dataclasses import replace
from datetime import date, timedelta

from ordergate_contracts.messages.tools import TOOLS
from ordergate_ledger.chat import watchlists
from ordergate_ledger.db.migrate import migrate
from ordergate_market.sources.files.history import History
from ordergate_portfolio.books import Books
from ordergate_tools.analytics.backtest_strategies import STRATEGIES
from ordergate_tools.catalog import find_tool
from tests.support.markets import LAST_SESSION, call, days, scope_on, walk, write_bars
from tests.support.system.tool_calls import asking

LATER = "2022-06-30"
ORDER = {"symbol": "AAPL", "side": "buy", "quantity": 50_000}
EUROS = {"amount": 1, "from_currency": "EUR", "to_currency": "USD"}
CALLS = [
    ("get_price", {"symbol": "AAPL"}),
    ("get_price", {"symbol": "BTC/USD"}),
    ("get_ohlcv", {"symbol": "AAPL", "end": LATER}),
    ("get_indicators", {"symbol": "EUR/USD", "end": LATER}),
    ("get_news", {"symbol": "AAPL", "end": LATER}),
    ("get_watchlist", {}),
    ("calculate", {"operation": "order_impact"} | ORDER),
    ("calculate", {"operation": "convert_currency"} | EUROS),
    ("get_ml_signals", {"symbol": "AAPL"}),
    ("get_portfolio", {}),
    *(("backtest_strategy", {"symbol": "AAPL", "strategy": s, "end": LATER}) for s in STRATEGIES),
    ("get_correlations", {"symbols": ["AAPL", "SPY", "BTC/USD"]}),
    ("portfolio_analysis", {}),
    ("export_data", {"dataset": "bars", "symbol": "BTC/USD"}),
    ("export_data", {"dataset": "positions"}),
]


def market(folder, future_factor):
    """The same past each time. With no factor, it has no future."""
    for seed, name in enumerate(["AAPL", "SPY", "EURUSD", "BTC-USD"]):
        dates = days(230, date.fromisoformat(LATER), weekends=name == "BTC-USD")
        bars = {
            day: price * (1 if day <= LAST_SESSION else future_factor)
            for day, price in zip(dates, walk(230, seed), strict=True)
            if day <= LAST_SESSION or future_factor
        }
        write_bars(folder, name, list(bars.values()), dates=list(bars))
    news = {"2022-06-13T18:00:00Z": "Apple opens a shop"}
    if future_factor:
        news["2022-06-14T18:00:00Z"] = f"Apple opens {future_factor} more"
    items = [{"symbols": ["AAPL"], "time": time, "headline": text} for time, text in news.items()]
    (folder / "news.jsonl").write_text("\n".join(map(json.dumps, items)))
    return scope_on(folder).market


def test_every_tool_that_only_reads_is_covered():
    assert {name for name, _ in CALLS} == {name for name in TOOLS if not find_tool(name).apply}


async def test_changing_or_deleting_the_future_changes_no_result(stack, tmp_path, monkeypatch):
    stack.set_account(cash_usd=10_000, positions={"AAPL": 100, "BTC/USD": 5})
    await migrate(stack.postgres_url)
    await stack.sql(
        "INSERT INTO users (name, role, plan, token_hash) VALUES ('trader', 'trader', 'pro', 'x')"
    )
    markets = [market(tmp_path / str(factor), factor) for factor in (1, 2, None)]

    async with asking(stack) as asker:
        async with asker.ledger.transaction() as tx:
            await watchlists.add(tx, "trader", "AAPL")

        async def results(source):
            scope = replace(
                asker.toolbox.scope("trader", "default"),
                market=source,
                books=Books(asker.ledger, source),
            )
            return [await call(scope, name, **arguments) for name, arguments in CALLS]

        original, changed, deleted = [await results(source) for source in markets]
        assert original == changed == deleted

        # The comparison can fail: one bar too many shows in every result that rests on bars.
        honest = History.daily_bars
        monkeypatch.setattr(
            History, "daily_bars", lambda self, now, n: honest(self, now + timedelta(days=1), n)
        )
        leaked = [await results(source) for source in markets[:2]]
        assert differing(*leaked) >= {
            "get_ohlcv",
            "get_indicators",
            "calculate",
            "get_ml_signals",
            "backtest_strategy",
            "get_correlations",
            "portfolio_analysis",
            "export_data",
        }

        # And with the clock a day on, it shows in those that rest on a price or on news.
        monkeypatch.undo()
        for source in markets:
            source.clock.set("2022-06-15T15:00:00Z")
        a_day_on = [await results(source) for source in markets[:2]]
        assert differing(*a_day_on) == {name for name, _ in CALLS}


def differing(results, others):
    return {name for (name, _), a, b in zip(CALLS, results, others, strict=True) if a != b}
