"""One agent sends many dry runs, each with as many actions as a signal may have."""

from benchmarks.speed import work
from benchmarks.speed.ground import Ground
from benchmarks.speed.stalls.bystander import add_agent, wait_behind
from benchmarks.speed.stalls.ratio import Ratio

_AGENT = "backtester"
_RUNS = 200
_ACTIONS = 500


async def measure(ground: Ground) -> list[Ratio]:
    add_agent(ground, _AGENT, {"provider": "external"})
    # Of one share each, so that together they stay under every cap.
    actions = [
        work.signal(number, "auto")["proposed_actions"][0]
        | {"id": f"a{number}", "action": "BUY", "quantity": 1, "notional_usd": 50}
        for number in range(_ACTIONS)
    ]
    backlog = [
        {"id": f"dry-{number}", "agent": _AGENT, "dry_run": True, "proposed_actions": actions}
        for number in range(_RUNS)
    ]
    return [await wait_behind(ground, f"{_RUNS} dry runs of {_ACTIONS} actions", backlog)]
