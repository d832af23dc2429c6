"""Brings a database up to date from the numbered files in migrations/."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.resources import files

import psycopg
from psycopg.rows import dict_row

from ordergate_contracts.errors import BadInput
from ordergate_ledger.db.database import Connection, Session
from ordergate_ledger.db.poolers import require_own_session
from ordergate_runtime.lifecycle.transient_errors import describe
from ordergate_runtime.privacy.redaction import without_passwords

_LOCK = "hashtextextended('ordergate.schema', 0)"
_LOCK_TIMEOUT_SECONDS = 600


@asynccontextmanager
async def schema_lock(url: str) -> AsyncIterator[Connection]:
    """A connection that alone may change the schema."""
    try:
        connection = await Connection.connect(
            url, autocommit=True, row_factory=dict_row, connect_timeout=5
        )
    except psycopg.Error as error:
        raise BadInput(
            f"cannot connect to Postgres: {without_passwords(describe(error))} "
            "Check ORDERGATE_POSTGRES_URL"
        ) from None
    async with connection:
        await require_own_session(url, connection)
        # Polled, because CREATE INDEX CONCURRENTLY deadlocks with a statement that waits.
        async with asyncio.timeout(_LOCK_TIMEOUT_SECONDS):
            while not await Session(connection).value(f"SELECT pg_try_advisory_lock({_LOCK})"):
                await asyncio.sleep(0.05)
        yield connection


async def migrate(url: str) -> None:
    scripts = {
        int(script.name.partition("_")[0]): script
        for script in files("ordergate_ledger.db").joinpath("migrations").iterdir()
        if script.name.endswith(".sql")
    }
    async with schema_lock(url) as connection:
        session = Session(connection)
        await session.execute(
            """CREATE TABLE IF NOT EXISTS migrations (
                   version integer PRIMARY KEY, applied_at timestamptz NOT NULL DEFAULT now())"""
        )
        applied = {row["version"] for row in await session.rows("SELECT version FROM migrations")}
        if (latest := max(applied, default=0)) > max(scripts):
            raise BadInput(
                f"the database is at version {latest}, but this release of ordergate knows only "
                f"up to {max(scripts)}; upgrade ordergate"
            )
        for version in sorted(scripts.keys() - applied):
            async with connection.transaction():
                await connection.execute(scripts[version].read_bytes())
                await session.execute("INSERT INTO migrations VALUES (%(v)s)", v=version)
