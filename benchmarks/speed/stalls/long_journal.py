"""Releases on an account with a million journal entries and on a new one, in turns."""

from benchmarks.speed import pacing
from benchmarks.speed.full_ledger import lull, rates_in_turns
from benchmarks.speed.ground import Ground, prepared
from benchmarks.speed.ours.stack import open_desk
from benchmarks.speed.stalls.ratio import Ratio

_ENTRIES = 1_000_000
# Copies of real executions, in the symbols that are traded. Each pair of them nets to nothing.
_FILL_JOURNAL = f"""
    WITH examples AS (
        SELECT array_agg(entry::jsonb) AS entries FROM (
            SELECT DISTINCT ON (symbol) entry FROM journal WHERE run_id IS NOT NULL) AS each
    ), added AS (
        INSERT INTO events (kind, actor, detail)
        SELECT 'journal_entry', 'oms', (entries[1 + n / 2 % cardinality(entries)] - 'order_id'
            || jsonb_build_object('id', 'copy_' || n, 'quantity', (1 - n % 2 * 2)::text))::json
        FROM examples, generate_series(0, {_ENTRIES - 1}) AS n
        RETURNING 1)
    SELECT count(*) FROM added"""


async def measure(ground: Ground) -> list[Ratio]:
    async with open_desk(ground) as stack:
        await pacing.warm_up(stack, "auto")
        await stack.finish()
        entries = await stack.value(_FILL_JOURNAL)
        await stack.sealed()
        await lull(stack)
        with prepared(ground.seconds) as second:
            async with open_desk(second) as new:
                rates = await rates_in_turns({"new": new, "long": stack}, ground.seconds)
    return [
        Ratio(
            name=f"1,000 signals after {entries:,} journal entries, against none",
            unit="ms",
            loaded=1e6 / rates["long"]["runs_per_second"],
            usual=1e6 / rates["new"]["runs_per_second"],
            most_times=1.15,
        )
    ]
