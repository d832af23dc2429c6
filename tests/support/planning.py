"""A small market and account for planners to work on."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from ordergate_contracts.config.agents import AgentDefinition
from ordergate_contracts.errors import BadInput
from ordergate_contracts.messages.quotes import Quote
from ordergate_contracts.messages.signals import Signal
from ordergate_domain.book.exposure import Book
from ordergate_domain.book.holding import Holding
from ordergate_domain.instruments.instrument import Instruments
from ordergate_market.bars import Bar
from ordergate_orchestrator.planning.context import PlanningContext
from ordergate_orchestrator.planning.planner import plan_without_model

NOW = datetime(2022, 6, 14, 15, tzinfo=UTC)
PRICES = {"AAPL": 200, "SPY": 400, "TLT": 100, "EUR/USD": 1.05, "USD/JPY": 135, "BTC/USD": 20000}


class Market:
    """Set prices, on a clock that stands still."""

    name = "test"

    def __init__(self, prices=PRICES, closes=None, time=NOW, **quote_fields):
        self.prices, self.closes, self.time = prices, closes or {}, time
        self.quote_fields = {"time": time, "adv": 1_000_000} | quote_fields
        self.clock = self

    def now(self):
        return self.time

    async def quote(self, instrument):
        if (price := self.prices.get(instrument.symbol)) is None:
            return None
        return Quote(symbol=instrument.symbol, price=price, source=self.name, **self.quote_fields)

    async def daily_bars(self, instrument, count):
        closes = [Decimal(str(close)) for close in self.closes.get(instrument.symbol, [])]
        return [
            Bar(self.time - timedelta(days=len(closes) - n), *[close] * 4, Decimal(0))
            for n, close in enumerate(closes)
        ][-count:]


def book(cash_usd=10_000_000, **positions):
    holdings = {symbol: Holding(position=held) for symbol, held in positions.items()}
    return Book(account="default", cash_usd=cash_usd, holdings=holdings)


def bars(closes):
    """Closes as `data.bars`, ending yesterday."""
    days = (NOW - timedelta(days=len(closes) - n) for n in range(len(closes)))
    return [
        {"time": day.date().isoformat(), "close": close}
        for day, close in zip(days, closes, strict=True)
    ]


async def by_rules(agent, text="", *, market=None, account=None, planner=None, **fields):
    context = PlanningContext(market or Market(), account or book(SPY=2000), Instruments())
    signal = Signal(id="s-1", agent=agent, input=text, **fields)
    definition = AgentDefinition.read({"llm": {"planner": planner}})
    return (await plan_without_model(signal, definition, context)).output


async def refusal(*args, **fields):
    """What a rules planner says is wrong with a signal."""
    with pytest.raises(BadInput) as failure:
        await by_rules(*args, **fields)
    return str(failure.value)


def terms(output):
    actions = output["proposed_actions"]
    return [(action["action"], action.get("quantity"), action["target"]) for action in actions]
