"""The bytes that a finished run leaves behind, indexes included: with dead rows, and without."""

from benchmarks.speed import pacing
from benchmarks.speed.failure import until
from benchmarks.speed.ground import Ground
from benchmarks.speed.ours.stack import OUTSTANDING, Stack, open_desk
from benchmarks.speed.work import MODES, Json, Mode

_RUNS_PER_SECOND = 200  # of the window
_FEWEST_RUNS = 500  # tables grow a page at a time
_TABLE_SIZES = """
    SELECT json_object_agg(relname, pg_total_relation_size(relid)) FROM pg_stat_user_tables"""
_EVENT_SIZES = """
    SELECT json_object_agg(kind, bytes) FROM (
        SELECT kind, sum(pg_column_size(detail)) / {runs} AS bytes FROM events
        WHERE seq > {after} GROUP BY kind ORDER BY bytes DESC) AS kinds"""


async def measure(ground: Ground) -> Json:
    runs = max(round(ground.seconds * _RUNS_PER_SECOND), _FEWEST_RUNS)
    figures: Json = {}
    for mode in MODES:  # each on its own database, or one would fill the room that the other freed
        async with open_desk(ground) as stack:
            figures[mode] = await _growth(stack, mode, runs)
    return figures


async def _growth(stack: Stack, mode: Mode, runs: int) -> Json:
    await pacing.warm_up(stack, mode)
    await _sizes(stack)
    await stack.database.execute("VACUUM FULL")
    tables_before, nats_before = await _sizes(stack)
    last_event = await stack.value("SELECT max(seq) FROM events")
    await pacing.flat_out(stack, mode, OUTSTANDING, lambda started: started < runs)
    tables, nats = await _sizes(stack)
    await stack.database.execute("VACUUM FULL")
    live, _ = await _sizes(stack)
    grown = {name: (size - tables_before.get(name, 0)) / runs for name, size in tables.items()}
    return {
        "runs": runs,
        "postgres_bytes_per_run": sum(grown.values()),
        "live_bytes_per_run": (sum(live.values()) - sum(tables_before.values())) / runs,
        "event_details": await stack.value(_EVENT_SIZES.format(runs=runs, after=last_event)),
        "tables": {name: grown[name] for name in sorted(grown) if grown[name]},
        "nats_bytes_per_run": (nats - nats_before) / runs,
    }


async def _sizes(stack: Stack) -> tuple[dict[str, int], int]:
    await stack.sealed()
    await until(lambda: stack.value("SELECT NOT EXISTS (SELECT FROM checkpoints)"), "pruning", 0.1)
    streams = await stack.insider.jetstream().streams_info()
    return await stack.value(_TABLE_SIZES), sum(stream.state.bytes for stream in streams)
