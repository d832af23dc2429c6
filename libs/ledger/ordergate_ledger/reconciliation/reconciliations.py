"""The accounts that the gateway serves, and how each account last compared with its broker."""

from collections.abc import Collection
from datetime import datetime

from ordergate_contracts.config.accounts import PAPER_ACCOUNT
from ordergate_contracts.models import Model
from ordergate_contracts.values import Time
from ordergate_domain.events.accounts import BrokerSet
from ordergate_domain.reconciliation.breaks import Difference
from ordergate_ledger.db.database import Session, Transaction
from ordergate_ledger.orders.orders import kept_reason
from ordergate_ledger.reconciliation import breaks

# What one broker said of an account says nothing of the next.
_FORGET = """forgotten AS (DELETE FROM reconciliations WHERE account IN (TABLE changed))
    , closed AS (DELETE FROM breaks WHERE account IN (TABLE changed)
                   AND kind NOT IN ('report', 'refused'))
    SELECT count(*) FROM changed"""


class Reconciliation(Model):
    account: str
    broker: str | None  # if the gateway serves the account
    source: str | None  # of the last comparison: a broker, `oms`, or an admin
    reconciled_at: Time | None
    as_of: Time | None  # on the market clock: when the other side's figures were true
    failure: str | None  # why the last try could not compare them
    cash_lacks_gains: bool | None  # it has agreed without the gains of its open futures
    differences: list[Difference]

    @property
    def breaks(self) -> list[Difference]:
        return [each for each in self.differences if not each.is_in_flight]


async def assign_broker(tx: Transaction, account: str, broker: str) -> None:
    """Orders released before `since` may have gone to someone else's OMS."""
    if await tx.value(
        f"""WITH changed AS (
                INSERT INTO broker_accounts (account, broker) VALUES (%(account)s, %(broker)s)
                ON CONFLICT (account) DO UPDATE SET broker = excluded.broker, since = excluded.since
                WHERE broker_accounts.broker <> excluded.broker RETURNING account
            ), {_FORGET}""",
        account=account,
        broker=broker,
    ):
        tx.record(None, BrokerSet(account=account, broker=broker), "gateway")


async def unassign_broker(session: Session, account: str | None = None) -> None:
    """Of one account, or of all."""
    await session.execute(
        f"""WITH changed AS (
                DELETE FROM broker_accounts WHERE account = coalesce(%(account)s, account)
                RETURNING account
            ), {_FORGET}""",
        account=account,
    )


async def read(session: Session, account: str) -> Reconciliation:
    return (await read_all(session, [account]))[0]


async def read_all(session: Session, accounts: Collection[str]) -> list[Reconciliation]:
    rows = await session.rows(
        """SELECT * FROM unnest(%(accounts)s::text[]) AS account
           LEFT JOIN broker_accounts USING (account) LEFT JOIN reconciliations USING (account)
           ORDER BY account""",
        accounts=list(accounts),
    )
    found = await breaks.read_all(session, accounts)
    return [
        Reconciliation.model_validate(row | {"differences": found[row["account"]]}) for row in rows
    ]


async def behind_oms(session: Session, accounts: Collection[str]) -> list[str]:
    """Those that an own OMS may report on, the likeliest first."""
    served = {row["account"] for row in await session.rows("SELECT account FROM broker_accounts")}
    return sorted(accounts, key=lambda a: (a == PAPER_ACCOUNT, a in served, a != "default", a))


async def fail(session: Session, account: str, cause: str) -> None:
    await session.execute(
        """INSERT INTO reconciliations (account, failure) VALUES (%(account)s, %(cause)s)
           ON CONFLICT (account) DO UPDATE SET failure = excluded.failure""",
        account=account,
        cause=kept_reason(cause),
    )


async def note(
    tx: Transaction, account: str, source: str, as_of: datetime, *, cash_lacks_gains: bool
) -> None:
    await tx.execute(
        """INSERT INTO reconciliations (account, source, as_of, reconciled_at, cash_lacks_gains)
           VALUES (%(account)s, %(source)s, %(as_of)s, clock_timestamp(), %(lacks)s)
           ON CONFLICT (account) DO UPDATE
           SET (source, as_of, reconciled_at, failure, cash_lacks_gains)
               = (excluded.source, excluded.as_of, excluded.reconciled_at, NULL, %(lacks)s)""",
        account=account,
        source=source,
        as_of=as_of,
        lacks=cash_lacks_gains,
    )
