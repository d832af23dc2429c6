"""Where this ledger lives and how far it has come, by which a restored copy is told from it."""

from contextlib import suppress
from dataclasses import dataclass

from psycopg import errors

from ordergate_contracts.models import Model
from ordergate_ledger.db.database import Session, Transaction

# A restore makes the table anew, even under connections that stay open.
NOT_REPLACED = "NOT EXISTS (SELECT FROM lineage WHERE table_oid <> tableoid)"

_DATABASE_OID = "(SELECT oid FROM pg_database WHERE datname = current_database())"
_WITHHELD = (
    errors.InsufficientPrivilege,
    errors.FeatureNotSupported,
    errors.UndefinedFunction,
    errors.ObjectNotInPrerequisiteState,
)


class Mark(Model):
    """A message on `ledger.mark`. It only ever grows, unless the ledger has gone back in time."""

    generation: int = 0  # a new or a restored ledger starts one above all that came before it
    step: int = 0

    def __lt__(self, other: "Mark") -> bool:
        return (self.generation, self.step) < (other.generation, other.step)


@dataclass(frozen=True)
class Server:
    """Each is None where a managed Postgres withholds it."""

    cluster: str | None
    timeline: str | None


class RestoreMarker(Mark):
    cluster: str | None
    timeline: str | None
    has_moved: bool
    has_new_events: bool  # since its last step
    stream_id: str | None

    @property
    def mark(self) -> Mark:
        return Mark(generation=self.generation, step=self.step)

    def sign_of_restore(self, server: Server, seen: Mark) -> str | None:
        """`seen` must date from before this was read."""
        if self.has_moved or _differ(self.cluster, server.cluster):
            return "it is not where it was written"
        if _differ(self.timeline, server.timeline):
            return "its server is a recovered backup or a promoted standby"
        if self.mark < seen:
            return "it is older than the ledger that was last in use"
        return None


def _differ(stored: str | None, found: str | None) -> bool:
    return bool(stored and found and stored != found)


async def read_server(session: Session) -> Server:
    async def ask(sql: str) -> str | None:
        with suppress(*_WITHHELD):
            return str(await session.value(sql))
        return None

    return Server(
        await ask("SELECT system_identifier FROM pg_control_system()"),
        await ask("SELECT left(pg_walfile_name(pg_current_wal_lsn()), 8)"),
    )


async def read(session: Session) -> RestoreMarker | None:
    row = await session.row(
        f"""SELECT *, table_oid <> tableoid OR database_oid <> {_DATABASE_OID}
                      OR count(*) OVER () > 1 AS has_moved,
                   event_seq <> (SELECT coalesce(max(seq), 0) FROM events) AS has_new_events
            FROM lineage ORDER BY generation DESC LIMIT 1"""
    )
    return RestoreMarker.model_validate(row) if row else None


async def begin(tx: Transaction, server: Server, generation: int, *, restored: bool) -> None:
    """Make this database the ledger's home."""
    await tx.execute("DELETE FROM lineage")
    await tx.execute(
        f"""INSERT INTO lineage
                (cluster, timeline, database_oid, table_oid, generation, restored_at)
            VALUES (%(cluster)s, %(timeline)s, {_DATABASE_OID}, 'lineage'::text::regclass,
                    %(generation)s, CASE WHEN %(restored)s THEN clock_timestamp() END)""",
        **vars(server),
        generation=generation,
        restored=restored,
    )


async def advance(session: Session, known: Mark) -> Mark:
    row = await session.row(
        """UPDATE lineage SET step = step + 1,
                              event_seq = (SELECT coalesce(max(seq), 0) FROM events)
           WHERE generation = %(generation)s AND step >= %(step)s RETURNING generation, step""",
        **dict(known),
    )
    return Mark.model_validate(row) if row else known


async def change_stream(tx: Transaction, old: str | None, new: str) -> bool:
    """False if a replica has done so first."""
    sql = "UPDATE lineage SET stream_id = %(new)s WHERE stream_id IS NOT DISTINCT FROM %(old)s"
    return bool(await tx.execute(sql, old=old, new=new))


async def awaits_review(session: Session) -> bool:
    """Whether the ledger was restored, and nobody has resumed trading since."""
    return bool(
        await session.value(
            """SELECT EXISTS (SELECT FROM lineage WHERE restored_at IS NOT NULL AND NOT EXISTS (
                   SELECT FROM halts WHERE scope = 'null' AND mode = 'halt'
                                       AND resumed_at > restored_at))"""
        )
    )
