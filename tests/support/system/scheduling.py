"""Orders that wait for their time, on a market clock that the tests move."""

from datetime import timedelta

from ordergate_contracts.values import iso, to_time
from tests.support.stack import AS_OF, action


class MovedClock:
    minutes = 0


def at(minutes):
    return iso(to_time(AS_OF) + timedelta(minutes=minutes))


def later(minutes, quantity=10, *terms, **more):
    return action(quantity, *terms, id=f"at{minutes}", not_before=at(minutes), **more)


async def reaches(stack, run, *statuses):
    run = await stack.run(run, lambda r: tuple(o["status"] for o in r["orders"]) == statuses)
    return [order["reason"] for order in run["orders"]]
