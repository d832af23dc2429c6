"""Adds events to the running totals, each once, long after the run that wrote them has moved on."""

from collections import defaultdict
from decimal import Decimal

from ordergate_ledger.db.database import Session

BATCH = 5000
# The upper bounds of each histogram's buckets, in seconds. A count names its bucket by the bound.
BOUNDS = {
    "stage": (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300),
    "approval_wait": (1, 5, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 14400, 86400),
}
CURSOR = "coalesce((SELECT value::bigint FROM tallies WHERE name = 'cursor'), 0)"

Counts = dict[str, dict[tuple[str, ...], Decimal]]


def readable(column: str) -> str:
    """Postgres stores JSON that holds a NUL, but then refuses to read any key of it."""
    return rf"""CASE WHEN strpos({column}::text, '\u0000') = 0 THEN {column}
                     ELSE replace({column}::text, '\u0000', '\u0020')::json END"""


def _array(bounds: tuple[float, ...]) -> str:
    return f"ARRAY[{', '.join(map(str, bounds))}]::numeric[]"


_ENDS = "'completed', 'blocked', 'rejected', 'cancelled', 'expired', 'failed'"

# Each LATERAL has a LIMIT, which makes it a look-up by index whatever the statistics say.
_ADD = f"""
WITH page AS MATERIALIZED (
    SELECT seq, run_id, at, kind, agent, received_at,
           CASE WHEN kind IN ('model_called', 'order_sent', 'order_checked', 'order_refused')
                THEN {readable("detail")} END AS detail
    FROM events, LATERAL (SELECT agent, received_at FROM runs
                          WHERE id = run_id AND NOT dry_run LIMIT 1) AS run
    WHERE seq > %(after)s AND seq <= %(last)s
      AND kind IN ({_ENDS}, 'screened', 'planned', 'checked', 'approved', 'model_called',
                   'order_authorized', 'order_sent', 'order_checked', 'order_refused')),
ended AS MATERIALIZED (
    SELECT page.seq, run_id, at, agent, kind, run.* FROM page, LATERAL (
        SELECT reason, coalesce({readable("verdict")} -> 'violations',
                                {readable("signal_violations")}) AS violations
        FROM runs WHERE id = run_id LIMIT 1) AS run
    WHERE kind IN ({_ENDS})),
violations AS (
    SELECT found FROM ended, json_array_elements(violations) AS found
    WHERE json_typeof(violations) = 'array'
    UNION ALL
    SELECT found
    FROM page, json_array_elements(coalesce(detail -> 'violations',
                                            detail -> 'verdict' -> 'violations')) AS found
    WHERE kind IN ('order_checked', 'order_refused') AND found ->> 'severity' = 'block'),
decided AS MATERIALIZED (
    SELECT agent, step.at - asked.at AS waited,
           CASE WHEN step.kind = 'approved' AND EXISTS (
                    SELECT FROM events WHERE run_id = step.run_id AND kind = 'edited'
                                         AND seq BETWEEN asked.seq AND step.seq LIMIT 1 OFFSET 0)
                THEN 'edited'
                WHEN reason = 'kill_switch_activated' THEN 'halted'
                WHEN step.kind IN ('approved', 'rejected', 'expired') THEN step.kind
                ELSE 'cancelled' END AS outcome
    FROM (SELECT seq, run_id, at, agent, kind, reason FROM ended WHERE kind <> 'completed'
          UNION ALL
          SELECT seq, run_id, at, agent, kind, NULL FROM page WHERE kind = 'approved') AS step,
         LATERAL (SELECT seq, at, kind FROM events
                  WHERE run_id = step.run_id AND seq < step.seq
                    AND kind IN ('approval_requested', 'approved')
                  ORDER BY seq DESC LIMIT 1) AS asked
    WHERE asked.kind = 'approval_requested'),
timed (name, label, took) AS (
    SELECT 'approval_wait', outcome, waited FROM decided
    UNION ALL
    SELECT 'stage', 'intake', at - received_at FROM page WHERE kind = 'screened'
    UNION ALL
    SELECT 'stage', stage, page.at - before.at
    FROM page,
         LATERAL (SELECT at, kind FROM events
                  WHERE run_id = page.run_id AND seq < page.seq
                    AND kind IN ('screened', 'planned', 'checked', 'approved')
                  ORDER BY seq DESC LIMIT 1) AS before,
         (VALUES ('plan', 'screened', 'planned'), ('check', 'planned', 'checked'),
                 ('recheck', 'approved', 'checked')) AS stages (stage, opens, closes)
    WHERE page.kind IN ('planned', 'checked') AND (before.kind, page.kind) = (opens, closes)
    UNION ALL
    SELECT 'stage', stage, at - since
    FROM page,
         LATERAL (SELECT released_at, not_before IS NULL AND replaces IS NULL AND NOT EXISTS (
                      SELECT FROM approvals WHERE run_id = page.run_id OFFSET 0) AS direct
                  FROM orders WHERE order_id = detail ->> 'order_id' LIMIT 1) AS sent,
         LATERAL (VALUES ('publish', released_at),
                         ('signal_to_order', CASE WHEN direct THEN received_at END)
                 ) AS stages (stage, since)
    WHERE kind = 'order_sent' AND since IS NOT NULL),
observed AS MATERIALIZED (
    -- The api's clock may be ahead of the database's.
    SELECT name, label, greatest(extract(epoch FROM took), 0) AS seconds FROM timed),
calls AS (SELECT agent, detail -> 'usage' AS usage FROM page WHERE kind = 'model_called'),
added (name, labels, value) AS (
    SELECT 'cursor', '{{}}'::text[], (%(last)s::bigint - %(after)s::bigint)::numeric
    UNION ALL
    SELECT 'runs', ARRAY[agent, kind, coalesce(reason, 'none')], 1 FROM ended
    UNION ALL
    SELECT 'violations', ARRAY[found ->> 'code', found ->> 'severity'], 1 FROM violations
    UNION ALL
    SELECT 'approvals', ARRAY[agent, outcome], 1 FROM decided
    UNION ALL
    SELECT 'orders_released', ARRAY[agent], 1 FROM page WHERE kind = 'order_authorized'
    UNION ALL
    SELECT 'model_cost_usd', ARRAY[agent], coalesce((usage ->> 'cost_usd')::numeric, 0) FROM calls
    UNION ALL
    SELECT 'model_calls_unpriced', ARRAY[agent], 1 FROM calls
    WHERE json_typeof(usage -> 'cost_usd') = 'null'
    UNION ALL
    SELECT name, ARRAY[label, 'sum'], seconds FROM observed
    UNION ALL
    SELECT name, ARRAY[label, coalesce(bound::text, 'inf')], 1 FROM observed, LATERAL (
        SELECT min(bound) AS bound
        FROM unnest(CASE name WHEN 'stage' THEN {_array(BOUNDS["stage"])}
                              ELSE {_array(BOUNDS["approval_wait"])} END) AS bound
        WHERE bound >= seconds) AS bucket)
INSERT INTO tallies SELECT name, labels, sum(value) FROM added GROUP BY name, labels
ON CONFLICT (name, labels) DO UPDATE SET value = tallies.value + excluded.value
"""


async def advance(session: Session, committed_seq: int) -> bool:
    """Count one batch of the events up to a number, and say whether more are waiting for us."""
    async with session.connection.transaction():
        lock = "SELECT pg_try_advisory_xact_lock(hashtextextended('ordergate.tallies', 0))"
        if not await session.value(lock):
            return False
        after = await session.value(f"SELECT {CURSOR}")
        last = await session.value(
            f"""SELECT max(seq) FROM (SELECT seq FROM events WHERE seq > %(after)s
                                      AND seq <= %(end)s ORDER BY seq LIMIT {BATCH}) AS page""",
            after=after,
            end=committed_seq,
        )
        if last is None:
            return False
        # Compiling this statement takes longer than running it.
        await session.execute("SET LOCAL jit = off")
        await session.execute(_ADD, after=after, last=last)
    return bool(last < committed_seq)


async def read(session: Session) -> Counts:
    counts: Counts = defaultdict(dict)
    for row in await session.rows("SELECT * FROM tallies"):
        counts[row["name"]][tuple(row["labels"])] = row["value"]
    return counts
