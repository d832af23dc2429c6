"""The chain of seals over the events."""

import asyncio

from psycopg.rows import DictRow

from ordergate_contracts.signatures import decoded, encoded
from ordergate_domain.audit.chain import Record, Seal
from ordergate_ledger.audit import events
from ordergate_ledger.db.database import Session

_WRITER_POLLS = 50
_WRITER_POLL_SECONDS = 0.02
_COLUMNS = f"first_seq, {events.AT_AS_TEXT}, previous, key_id, signature, digests"


async def committed_seq(session: Session) -> int | None:
    """A number up to which no event can still appear. None while a slow writer may yet add one.

    Numbers are drawn before the commit, so a gap may be a rollback or a transaction under way. An
    INSERT locks the table before it draws, and until it has ended. So whoever holds a lower number
    than the newest is among those who hold that lock now. They are watched, and never held up.
    """
    newest = await events.latest(session)
    writers = await _writers(session)
    for _ in range(_WRITER_POLLS):
        if not writers:
            return newest
        await asyncio.sleep(_WRITER_POLL_SECONDS)
        writers &= await _writers(session)
    return None


async def _writers(session: Session) -> set[str]:
    rows = await session.rows(
        """SELECT virtualtransaction FROM pg_locks
           WHERE relation = 'events'::regclass AND mode = 'RowExclusiveLock'
             AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"""
    )
    return {row["virtualtransaction"] for row in rows}


async def last(session: Session) -> Seal | None:
    row = await session.row(f"SELECT {_COLUMNS} FROM seals ORDER BY first_seq DESC LIMIT 1")
    return Seal.model_validate(_record(row)) if row else None


async def add(session: Session, seal: Seal) -> bool:
    """False if another replica was first."""
    return bool(
        await session.execute(
            """INSERT INTO seals VALUES (%(first)s, %(at)s, %(previous)s, %(key)s, %(signature)s,
                                         %(digests)s) ON CONFLICT DO NOTHING""",
            first=seal.first_seq,
            at=seal.at,
            previous=bytes.fromhex(seal.previous),
            key=seal.key_id,
            signature=decoded(seal.signature),
            digests=bytes.fromhex("".join(seal.digests)),
        )
    )


async def between(session: Session, after: int, last_seq: int, limit: int) -> list[Record]:
    """Those that begin after one number and no later than the other."""
    rows = await session.rows(
        f"""SELECT {_COLUMNS} FROM seals WHERE first_seq > %(after)s AND first_seq <= %(last)s
            ORDER BY first_seq FETCH FIRST {limit:d} ROWS WITH TIES""",
        after=after,
        last=last_seq,
    )
    return [_record(row) for row in rows]


async def covering(session: Session, seqs: list[int]) -> list[Record]:
    """For each number, the seal that begins at it or last before it."""
    rows = await session.rows(
        f"""SELECT {_COLUMNS} FROM seals WHERE first_seq IN (
                SELECT (SELECT max(first_seq) FROM seals WHERE first_seq <= seq)
                FROM unnest(%(seqs)s::bigint[]) AS seq)
            ORDER BY first_seq""",
        seqs=seqs,
    )
    return [_record(row) for row in rows]


def _record(row: DictRow) -> Record:
    digests = row["digests"] or b""
    return row | {
        "previous": (row["previous"] or b"").hex(),
        "signature": encoded(row["signature"] or b""),
        "digests": [digests[start : start + 32].hex() for start in range(0, len(digests), 32)],
    }
