"""Sealing, erasing, replaying and tampering with the record."""

import asyncio

from ordergate.calls.api import Api
from ordergate.policy import record
from ordergate.policy.folder import open_folder
from ordergate.policy.summary import summarise
from ordergate_contracts.values import to_time
from ordergate_control.audit_erasure import Eraser
from ordergate_control.audit_sealing import Sealer
from ordergate_ledger.db.database import Ledger
from ordergate_runtime.signing import Signer

SEED = "11" * 32
OTHER_SEED = "22" * 32
OURS = Signer(bytes.fromhex(SEED))
THEIRS = Signer(bytes.fromhex(OTHER_SEED))
TABLES = ("events", "seals", "steps", "signing_keys")
AS_SUPERUSER = "SET session_replication_role = replica;"  # no trigger fires


async def seal_all(stack, signer=OURS):
    async with Ledger(stack.postgres_url) as ledger:
        sealer = Sealer(ledger, signer)
        while await sealer.run_once():
            pass


async def tamper(stack, statement):
    """Undoes the last tampering first."""
    copy = "CREATE TABLE IF NOT EXISTS kept_{0} AS TABLE {0}; DELETE FROM {0};"
    restore = "INSERT INTO {0} OVERRIDING SYSTEM VALUE TABLE kept_{0};"
    await stack.sql(AS_SUPERUSER + "".join((copy + restore).format(t) for t in TABLES) + statement)


AT_ONCE = 1e-9  # days


async def erase(stack, days=AT_ONCE, signer=OURS):
    """With three replicas. Gives the ids of all the runs that have been erased."""

    async def replica(eraser):
        while await eraser.run_once():
            pass

    async with Ledger(stack.postgres_url) as ledger:
        await asyncio.gather(*(replica(Eraser(ledger, signer, days)) for _ in range(3)))
    return {row["id"] for row in await stack.sql("SELECT id FROM runs WHERE erased_at IS NOT NULL")}


LONG_AGO = "2000-01-01"


async def replay(stack, folder, since=LONG_AGO, dry=False, active=False):
    def run():
        api = Api(str(stack.http.base_url), stack.tokens["viewer"])
        runs = record.recorded_runs(api, to_time(since), dry)
        return summarise(runs, open_folder(folder).load(), to_time(since), active)

    return await asyncio.to_thread(run)
