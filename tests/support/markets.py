"""Small markets in folders of bars, and tools called on them with no ledger."""

import random
from datetime import date, timedelta
from functools import cache

import pytest
from pydantic_core import to_jsonable_python

from ordergate_contracts.errors import BadInput
from ordergate_contracts.values import to_time
from ordergate_market.sources.selection import open_source
from ordergate_runtime.config.loading import bundled_folder, load_policies
from ordergate_runtime.lifecycle.clock import MarketClock
from ordergate_tools.base import Scope
from ordergate_tools.catalog import find_tool

NOW = "2022-06-14T15:00:00Z"
LAST_SESSION = date(2022, 6, 13)


def days(count, last=LAST_SESSION, weekends=False):
    back = (last - timedelta(days=n) for n in range(2 * count + 2))
    return [day for day in back if weekends or day.weekday() < 5][:count][::-1]


def walk(count, seed, start=100):
    chance, prices = random.Random(seed), [start]
    for _ in range(count - 1):
        prices.append(round(prices[-1] * (1 + chance.gauss(0, 0.02)), 4))
    return prices


def write_bars(folder, name, closes, opens=None, dates=None):
    """BTC-USD trades every day, and the others on weekdays."""
    dates = dates or days(len(closes), weekends=name == "BTC-USD")
    rows = [
        f"{day},{start},{max(start, close)},{min(start, close)},{close},1000000\n"
        for day, start, close in zip(dates, opens or closes, closes, strict=True)
    ]
    folder.mkdir(exist_ok=True)
    (folder / f"{name}.csv").write_text("Date,Open,High,Low,Close,Volume\n" + "".join(rows))


@cache
def shipped_config():
    return load_policies(bundled_folder() / "policies")


def scope_on(source, now=NOW):
    market = open_source(str(source), StoppedClock(now))
    return Scope(None, market, None, shipped_config(), None, "trader", "default", None)


async def call(scope, name, /, **arguments):
    tool = find_tool(name)
    return to_jsonable_python(await tool.run(scope, tool.arguments.read(arguments)))


async def refusal(scope, name, /, **arguments):
    with pytest.raises(BadInput) as caught:
        await call(scope, name, **arguments)
    return str(caught.value)


class StoppedClock(MarketClock):
    def __init__(self, time):
        self.set(time)

    def set(self, time):
        self._time = to_time(time)

    def now(self):
        return self._time
