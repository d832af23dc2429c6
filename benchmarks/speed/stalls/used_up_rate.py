"""One agent uses up the account's orders for the minute, and another has a position to exit."""

import statistics

from benchmarks.speed import pacing, work
from benchmarks.speed.failure import until
from benchmarks.speed.ground import Ground
from benchmarks.speed.ours.stack import Stack, open_desk
from benchmarks.speed.stalls import account
from benchmarks.speed.stalls.bystander import add_agent
from benchmarks.speed.stalls.ratio import Ratio
from benchmarks.speed.work import Json

_LIMIT = 120
_EXITS = 20


async def measure(ground: Ground) -> list[Ratio]:
    add_agent(ground, "looper", {"provider": "external"})
    with account.changed(ground, 2 * _EXITS, max_orders_per_minute=_LIMIT) as held:
        async with open_desk(ground) as stack:
            usual = await _exit_ms(stack, held[:_EXITS])
            for _ in range(_LIMIT - _EXITS):
                await stack.send(stack.next_signal("auto") | {"agent": "looper"})
            await until(lambda: stack.value(f"SELECT count(*) = {_LIMIT} FROM orders"), "the rate")
            loaded = await _exit_ms(stack, held[_EXITS:])
    name = "An exit when the minute's orders are used up"
    return [Ratio(name=name, unit="ms", loaded=loaded, usual=usual, most_times=3)]


async def _exit_ms(stack: Stack, symbols: list[str]) -> float:
    return 1000 * statistics.median([await pacing.timed(stack, _exit(each)) for each in symbols])


def _exit(symbol: str) -> Json:
    signal = work.signal(0, "auto")
    sale = {"action": "SELL", "target": symbol, "quantity": 10, "notional_usd": 610}
    return signal | {"id": symbol, "proposed_actions": [signal["proposed_actions"][0] | sale]}
