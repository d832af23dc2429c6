"""Refuses a pooler that shares one server connection between clients.

The ledger relies on a session's settings, prepared statements and locks.
"""

from psycopg.rows import dict_row

from ordergate_contracts.errors import BadInput
from ordergate_ledger.db.database import Connection

_ROUNDS = 10


async def require_own_session(url: str, connection: Connection) -> None:
    # Postgres tells a client its process at login, whereas a pooler makes up a number.
    if await _server_process(connection) == connection.info.backend_pid:
        return
    async with await Connection.connect(
        url, autocommit=True, row_factory=dict_row, connect_timeout=5
    ) as other:
        ours, others = set(), set()
        for _ in range(_ROUNDS):
            # Twice, or a pool of two that takes turns would give each client one of its own.
            ours |= {await _server_process(connection), await _server_process(connection)}
            others.add(await _server_process(other))
    if len(ours) > 1 or len(others) > 1 or ours == others:
        raise BadInput(
            "ORDERGATE_POSTGRES_URL leads to a pooler in transaction or statement mode, such as "
            "PgBouncer with pool_mode = transaction, and Ordergate needs a session of its own "
            "for each connection. Connect to Postgres itself, or set pool_mode = session"
        )


async def _server_process(connection: Connection) -> int:
    cursor = await connection.execute("SELECT pg_backend_pid() AS pid", prepare=False)
    return int((await cursor.fetchall())[0]["pid"])
