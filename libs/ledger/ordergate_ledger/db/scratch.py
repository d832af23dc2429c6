"""An empty database beside another, for work that must leave nothing behind."""

import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from urllib.parse import urlsplit

from ordergate_ledger.db.database import Connection


@asynccontextmanager
async def scratch_database(url: str) -> AsyncIterator[str]:
    """Gives its URL, and drops it afterwards."""
    name = f"scratch_{secrets.token_hex(8)}"
    async with await Connection.connect(url, autocommit=True) as connection:
        await connection.execute(f"CREATE DATABASE {name}".encode())
        try:
            yield urlsplit(url)._replace(path=f"/{name}").geturl()
        finally:
            await connection.execute(f"DROP DATABASE {name} WITH (FORCE)".encode())
