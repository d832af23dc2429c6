"""The accounts that the gateway serves, and how each last compared with its broker."""

from psycopg.types.json import Json

from ordergate_contracts.models import Model
from ordergate_contracts.values import Time
from ordergate_domain.book.breaks import Break
from ordergate_domain.events.accounts import BreaksCleared, BreaksFound, BrokerSet
from ordergate_ledger.db.database import Session, Transaction
from ordergate_ledger.orders.orders import kept_reason


class Reconciliation(Model):
    account: str
    broker: str
    reconciled_at: Time | None
    failure: str | None  # why the last try could not compare them
    breaks: list[Break]


async def assign_broker(tx: Transaction, account: str, broker: str) -> None:
    """Orders released before `since` may have gone to someone else's OMS."""
    if await tx.execute(
        """INSERT INTO broker_accounts (account, broker) VALUES (%(account)s, %(broker)s)
           ON CONFLICT (account) DO UPDATE
           SET broker = excluded.broker, since = excluded.since, reconciled_at = NULL, breaks = '[]'
           WHERE broker_accounts.broker <> excluded.broker""",
        account=account,
        broker=broker,
    ):
        tx.record(None, BrokerSet(account=account, broker=broker), "gateway")


async def unassign_broker(session: Session, account: str) -> None:
    await session.execute("DELETE FROM broker_accounts WHERE account = %(a)s", a=account)


async def unassign_all(session: Session) -> None:
    await session.execute("DELETE FROM broker_accounts")


async def read_all(session: Session) -> list[Reconciliation]:
    rows = await session.rows("SELECT * FROM broker_accounts ORDER BY account")
    return [Reconciliation.model_validate(row) for row in rows]


async def last_breaks(session: Session, account: str) -> list[Break]:
    sql = "SELECT breaks FROM broker_accounts WHERE account = %(account)s"
    return [Break.model_validate(each) for each in await session.value(sql, account=account) or []]


async def fail(session: Session, account: str, cause: str) -> None:
    sql = "UPDATE broker_accounts SET failure = %(cause)s WHERE account = %(account)s"
    await session.execute(sql, account=account, cause=kept_reason(cause))


async def store(tx: Transaction, account: str, breaks: list[Break]) -> list[Break]:
    """Keep what a comparison found, and give the breaks that are new."""
    sql = "SELECT breaks FROM broker_accounts WHERE account = %(account)s FOR UPDATE"
    before = {
        (each["kind"], each["subject"]) for each in await tx.value(sql, account=account) or []
    }
    await tx.execute(
        """UPDATE broker_accounts SET reconciled_at = clock_timestamp(), failure = NULL,
                                      breaks = %(breaks)s
           WHERE account = %(account)s""",
        account=account,
        breaks=Json(breaks),
    )
    new = [each for each in breaks if (each.kind, each.subject) not in before]
    if new:
        tx.record(None, BreaksFound(account=account, breaks=new), "gateway")
    elif before and not breaks:
        tx.record(None, BreaksCleared(account=account), "gateway")
    return new
