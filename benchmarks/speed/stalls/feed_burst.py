"""A feed sends thousands of signals for one agent: with their actions, and then to be planned."""

from benchmarks.speed import work
from benchmarks.speed.ground import Ground
from benchmarks.speed.stalls.bystander import add_agent, wait_behind
from benchmarks.speed.stalls.ratio import Ratio

_SIGNALS = 3000
_FIRST = 10_000  # beyond the other agent's signals, so that no order repeats one of theirs


async def measure(ground: Ground) -> list[Ratio]:
    add_agent(ground, "screener", {"provider": "external"})
    add_agent(ground, "analyst", {"provider": "rules", "planner": "signal_analyzer"})
    signals = [work.signal(_FIRST + number, "auto") for number in range(_SIGNALS)]
    given = [signal | {"agent": "screener"} for signal in signals]
    planned = [
        {"id": each["id"], "agent": "analyst", "input": "KO is flat, RSI 50", "symbol": "KO"}
        for each in signals
    ]
    return [
        await wait_behind(ground, f"{_SIGNALS:,} signals with actions", given),
        await wait_behind(ground, f"{_SIGNALS:,} signals to plan", planned),
    ]
