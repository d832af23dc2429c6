"""The same steps as a DBOS workflow, which waits for its approval with `recv`.

It is synchronous and runs on threads, which took less CPU a run than an async workflow.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

from dbos import DBOS, SetWorkflowID
from psycopg_pool import ConnectionPool

from benchmarks.speed.failure import WAIT_SECONDS
from benchmarks.speed.rivals.steps import AUDIT_ROW, Steps, audit_values
from benchmarks.speed.work import Json

_POOL_SIZE = 20
_THREADS = 128  # one for each run outstanding, and one for its approver


@asynccontextmanager
async def running(url: str, steps: Steps) -> AsyncIterator[Callable[[Json], Awaitable[Json]]]:
    loop = asyncio.get_running_loop()
    threads = ThreadPoolExecutor(_THREADS)
    audits = ConnectionPool(url, kwargs={"autocommit": True}, min_size=_POOL_SIZE, open=False)
    held: dict[str, asyncio.Event] = {}

    @DBOS.step()
    def input_check(signal: Json) -> Json:
        return steps.check_input(signal)

    @DBOS.step()
    def plan(signal: Json) -> Json:
        return steps.plan(signal)

    @DBOS.step()
    def output_check(output: Json, shown: Json | None) -> Json:
        return steps.check_output(output, shown)

    @DBOS.step()
    def finalise(signal: Json, verdict: Json, approver: str | None) -> Json:
        return steps.finalise(signal, verdict, approver)

    @DBOS.step()
    def audit(signal: Json, verdict: Json, order: Json) -> None:
        with audits.connection() as connection:
            connection.execute(AUDIT_ROW, audit_values(signal, verdict, order))

    @DBOS.workflow()
    def gate(signal: Json) -> Json:
        signal = input_check(signal)
        output = plan(signal)
        verdict, approver = output_check(output, None), None
        if verdict["outcome"] == "needs_approval":
            loop.call_soon_threadsafe(held[signal["id"]].set)
            approver = DBOS.recv("decision", WAIT_SECONDS)
            verdict = output_check(output, verdict)
        order = finalise(signal, verdict, approver)
        audit(signal, verdict, order)
        return order

    async def approve(signal_id: str) -> None:
        await held[signal_id].wait()
        await loop.run_in_executor(threads, DBOS.send, signal_id, "approver", "decision")

    def call(signal: Json) -> Json:
        with SetWorkflowID(signal["id"]):
            return gate(signal)

    async def run(signal: Json) -> Json:
        held[signal["id"]] = asyncio.Event()
        approving = asyncio.create_task(approve(signal["id"]))
        try:
            return await loop.run_in_executor(threads, call, signal)
        finally:
            approving.cancel()
            del held[signal["id"]]

    DBOS(config={"name": "bench", "system_database_url": url, "log_level": "WARNING"})
    DBOS.launch()
    with audits:
        yield run
