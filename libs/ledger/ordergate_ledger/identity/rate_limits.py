"""Limits on how often something may be done, shared by all replicas."""

import math

from ordergate_contracts.messages.refusals import Problem
from ordergate_ledger.db.database import Transaction


async def use(tx: Transaction, user: str, what: str, per_minute: int) -> None:
    """Count one use, or refuse it if the last minute has had them all."""
    key = f"{user} {what}"
    await tx.execute("SELECT pg_advisory_xact_lock(hashtextextended(%(key)s, 1))", key=key)
    wait_seconds = await tx.value(
        """WITH aged AS (
               DELETE FROM rate_uses
               WHERE key = %(key)s AND at <= statement_timestamp() - interval '1 minute'
           ), oldest AS (
               SELECT at FROM rate_uses
               WHERE key = %(key)s AND at > statement_timestamp() - interval '1 minute'
               ORDER BY at DESC OFFSET %(limit)s - 1 LIMIT 1
           ), counted AS (
               INSERT INTO rate_uses
               SELECT %(key)s, statement_timestamp() WHERE NOT EXISTS (SELECT FROM oldest))
           SELECT 60 - extract(epoch FROM statement_timestamp() - at)::float FROM oldest""",
        key=key,
        limit=per_minute,
    )
    if wait_seconds is not None:
        seconds = max(math.ceil(wait_seconds), 1)
        raise Problem(
            "rate_limited",
            f"{user} may make {per_minute:,} {what} a minute; try again in {seconds} s",
            retry_after_seconds=seconds,
        )
