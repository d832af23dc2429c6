"""How `get_ml_signals` and the backtests do on real bars, each beside its baseline.

Usage, from the checkout: python -m benchmarks.ml_accuracy FOLDER [AS_OF]
"""

import asyncio
import sys
from datetime import UTC, datetime
from pathlib import Path

from ordergate_contracts.errors import BadInput
from ordergate_contracts.values import to_time
from ordergate_domain.instruments.instrument import Instruments
from ordergate_market.sources.selection import open_source
from ordergate_runtime.lifecycle.clock import MarketClock
from ordergate_tools.analytics.backtest import backtest, buy_and_hold
from ordergate_tools.analytics.backtest_strategies import STRATEGIES
from ordergate_tools.analytics.prediction import track_record, walk_forward

COST = 0.001
BACKTEST_DAYS = 3 * 365


def accuracy(name, calls):
    record = track_record(calls)
    return f"| {name} | {record.sessions:,} | {record.accuracy:.1%} | {record.always_up:.1%} |"


def backtests(bars):
    first = sum((bars[-1].time - bar.time).days > BACKTEST_DAYS for bar in bars)
    strategies = [kind() for kind in STRATEGIES.values()]
    first = max(first, *(each.bars_needed for each in strategies))
    replays = [backtest(bars, first, each, COST) for each in strategies]
    replays.append(buy_and_hold(bars[first:], COST))
    return "".join(f" {replay.total_return:+.0%} |" for replay in replays)


async def main(folder, as_of=None):
    market = open_source(folder, MarketClock(to_time(as_of) if as_of else datetime.now(UTC)))
    names = " | ".join(f"`{name}`" for name in STRATEGIES)
    print(f"| Symbol | Days called | Model | Always up | {names} | Buy and hold |")
    print("|---" * (5 + len(STRATEGIES)) + "|")
    every_call = []
    for path in sorted(Path(folder).glob("*.csv")):
        try:
            instrument = Instruments().find(path.stem)
            bars = await market.daily_bars(instrument, 100_000)
            calls = walk_forward(bars)
        except BadInput as error:
            print(f"{path.name}: {error}", file=sys.stderr)
            continue
        every_call += calls
        print(accuracy(instrument.symbol, calls) + backtests(bars))
    if not every_call:
        sys.exit("no file has enough bars")
    print(accuracy("All", every_call) + " |" * (1 + len(STRATEGIES)))


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    try:
        asyncio.run(main(*sys.argv[1:]))
    except ValueError as error:
        sys.exit(str(error))
