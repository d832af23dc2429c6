import asyncio

from ordergate_runtime.concurrency.fair_share import FairShare


class Jobs:
    """A job is named for its lane and number, and runs until it is cancelled."""

    def __init__(self, places):
        self.share, self.tasks, self.running = FairShare(places), {}, []

    async def add(self, lane, count=1, weight=1):
        for number in range(count):
            name = f"{lane}{number}"
            self.tasks[name] = asyncio.create_task(self._run(name, lane, weight))
        await asyncio.sleep(0)

    async def end(self, *names):
        for name in names:
            self.tasks[name].cancel()
        await asyncio.wait([self.tasks.pop(name) for name in names])
        await asyncio.sleep(0)

    async def _run(self, name, lane, weight):
        async with self.share.slot(lane, weight):
            self.running.append(name)
            try:
                await asyncio.Event().wait()
            finally:
                self.running.remove(name)


async def test_a_new_lane_starts_at_once_and_the_lanes_then_get_equal_shares():
    jobs = Jobs(places=8)
    await jobs.add("a", 20)
    assert jobs.running == [f"a{number}" for number in range(8)]

    await jobs.add("b", 20)
    assert jobs.running[8:] == ["b0", "b1", "b2", "b3"]
    await jobs.end("a0", "a1", "a2", "a3", "a4")
    assert sorted(jobs.running) == ["a5", "a6", "a7", "a8", "b0", "b1", "b2", "b3"]

    await jobs.end(*(f"b{number}" for number in range(20)))
    assert jobs.running == [f"a{number}" for number in range(5, 13)]


async def test_oversize_jobs_run_one_at_a_time_in_turn_and_small_ones_pass_them():
    jobs = Jobs(places=8)
    for lane in "abc":
        await jobs.add(lane, 2, weight=100)
    await jobs.add("small")

    for name in ("a0", "b0", "c0", "a1", "b1", "c1"):
        assert set(jobs.running) == {name, "small0"}
        await jobs.end(name)


async def test_a_job_that_is_cancelled_just_as_its_turn_comes_gives_its_place_back():
    jobs = Jobs(places=3)
    await jobs.add("a", 4, weight=3)

    jobs.tasks["a0"].cancel()
    await asyncio.sleep(0)
    await jobs.end("a1")

    assert jobs.running == ["a2"]
