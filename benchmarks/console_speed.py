"""How fast the console answers, empty and with many runs stored, and how soon a request shows.

Usage, from the checkout: python -m benchmarks.console_speed [RUNS]
"""

import asyncio
import statistics
import sys
import tempfile
import time
from pathlib import Path

import httpx

from ordergate_contracts.values import to_time
from ordergate_runtime.observability.telemetry import start_logging
from tests.support.servers import backing_servers
from tests.support.stack import Stack, action, in_seconds
from tests.support.system.browser import People, chromium

SAMPLES = 30
PENDING = 200
# Columns that must differ between the copies of a row.
NUMBERED = {"id", "run_id", "signal_id", "order_id"}


async def copy_run(stack, run, copies):
    """Store real runs' rows many times over, a day in the past."""
    for table in ("runs", "approvals", "orders", "events"):
        rows = await stack.sql(
            """SELECT column_name, data_type FROM information_schema.columns
               WHERE table_name = %s AND is_identity = 'NO'""",
            table,
        )
        values = [
            f"{name} || n" if name in NUMBERED else f"{name} - interval '1 day'" if past else name
            for name, past in (
                (row["column_name"], row["column_name"] in ("released_at", "ended_at"))
                for row in rows
            )
        ]
        await stack.sql(
            f"""INSERT INTO {table} ({", ".join(row["column_name"] for row in rows)})
                SELECT {", ".join(values)} FROM {table}, generate_series(1, {copies}) n
                WHERE {"id" if table == "runs" else "run_id"} = %s""",
            run["id"],
        )


async def page_times_ms(client, paths):
    times = {}
    for name, path in paths.items():
        samples = []
        for _ in range(SAMPLES + 1):
            started = time.perf_counter()
            (await client.get(path)).raise_for_status()
            samples.append(1000 * (time.perf_counter() - started))
        times[name] = (statistics.median(samples[1:]), max(samples[1:]))
    return times


async def arrival_times_ms(stack):
    """From a request's row being written to its appearing in an open page."""
    async with chromium() as browser:
        page = await People(browser, stack).signed_in("approver")
        await page.evaluate(
            """() => new MutationObserver(() => {
                for (const row of queue.children) row.dataset.seen ??= Date.now();
            }).observe(queue, {childList: true})"""
        )
        times = []
        for count in range(SAMPLES):
            await asyncio.sleep(count % 7 / 10)  # at any point of the page's pulse
            request = (await stack.hold(expires_at=in_seconds(600)))["approval"]
            seen = await page.locator(f"#row-{request['id']}[data-seen]").get_attribute("data-seen")
            times.append(int(seen) - 1000 * to_time(request["requested_at"]).timestamp())
        return statistics.median(times), max(times)


async def main(servers, folder, count):
    async with Stack(servers.nats_url, servers.postgres_url, folder) as stack:
        await stack.start()
        filled = await stack.filled(await stack.invoke())
        blocked = await stack.invoke(action(target="GME"))
        waiting = await stack.hold()
        paths = {
            "Approvals": "approvals",
            "History": "runs",
            "History, filtered": "runs?status=blocked&agent=external",
            "History, no match": "runs?status=completed&agent=risk_monitor",
            "History, dry runs": "runs?dry=1",
            "History, oldest page": "runs?cursor=55",
            "One run": f"runs/{filled['id']}",
            "Book": "book",
            "Run an agent": "run",
            "Agents": "agents",
        }
        url = f"http://127.0.0.1:{stack.port}/console/"
        async with httpx.AsyncClient(base_url=url, trust_env=False, timeout=60) as client:
            await client.get((await stack.post("/sign-in-links", user="admin")).json()["url"])
            before = await page_times_ms(client, paths)
            await copy_run(stack, blocked, count // 10)
            await copy_run(stack, filled, count - count // 10 - PENDING)
            await copy_run(stack, waiting, PENDING)
            await stack.sql("ANALYZE")
            after = await page_times_ms(client, paths)
        print(f"{'Page':22}{'3 runs':>9}{f'{count:,} runs':>15}{'slowest':>10}{'ratio':>7}")
        for name, (median, slowest) in after.items():
            was = before[name][0]
            print(f"{name:22}{was:6.0f} ms{median:12.0f} ms{slowest:7.0f} ms{median / was:7.1f}")
        median, slowest = await arrival_times_ms(stack)
        print(f"A new request shows after {median:.0f} ms; the slowest took {slowest:.0f} ms")


if __name__ == "__main__":
    start_logging("error", for_people=True)
    with backing_servers() as servers, tempfile.TemporaryDirectory() as folder:
        asyncio.run(main(servers, Path(folder), int(sys.argv[1]) if sys.argv[1:] else 100_000))
