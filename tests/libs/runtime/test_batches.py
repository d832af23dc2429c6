import asyncio

import pytest

from ordergate_runtime.concurrency.batches import Batches
from ordergate_runtime.lifecycle.transient_errors import TransientError


def recording(seen, result=lambda item: item * 2):
    async def handle(items):
        seen.append(items)
        await asyncio.sleep(0)
        return [result(item) for item in items]

    return handle


async def outcomes(batches, items):
    return await asyncio.gather(*map(batches.do, items), return_exceptions=True)


async def test_what_comes_together_is_done_together_but_never_one_key_twice():
    seen = []

    results = await outcomes(Batches(recording(seen), key=abs), [1, 2, -1, 3, 1])

    assert (results, seen) == ([2, 4, -2, 6, 2], [[1, 2, 3], [-1], [1]])


async def test_an_item_that_trips_a_bug_fails_alone():
    first, failed, last = await outcomes(Batches(recording([], lambda n: 6 // n)), [2, 0, 3])

    assert (first, type(failed), last) == (3, ZeroDivisionError, 2)


async def test_an_outage_fails_the_batch_without_a_try_for_each():
    seen = []

    def away(_):
        raise TransientError("away")

    results = await outcomes(Batches(recording(seen, away)), [1, 2])

    assert ([type(each) for each in results], seen) == ([TransientError, TransientError], [[1, 2]])


async def test_a_stuck_lane_holds_up_no_other_and_a_cancelled_item_is_left_out():
    seen, unstuck = [], asyncio.Event()

    async def handle(items):
        seen.append(items)
        if "stuck" in items:
            await unstuck.wait()
        return items

    batches = Batches(handle)
    stuck = asyncio.create_task(batches.do("stuck", lane=1))
    assert await batches.do("free", lane=2) == "free"
    behind = asyncio.create_task(batches.do("unwanted", lane=1))
    await asyncio.sleep(0)
    behind.cancel()
    unstuck.set()

    assert await stuck == "stuck"
    with pytest.raises(asyncio.CancelledError):
        await behind
    assert sorted(seen) == [["free"], ["stuck"]]


async def test_heavy_items_make_short_batches():
    seen = []

    await outcomes(Batches(recording(seen), weight=lambda item: item), [500, 20, 20, 1, 1])

    assert seen == [[500], [20, 20], [1, 1]]
