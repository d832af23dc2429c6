"""Postgres's locks, as a test sees them."""


async def are_waiting(stack, count=1, but=""):
    """Whether that many transactions are waiting for a lock."""
    sql = """SELECT 1 FROM pg_stat_activity
             WHERE datname = current_database() AND wait_event_type = 'Lock'
               AND query NOT LIKE %s"""
    return len(await stack.sql(sql, but)) >= count
