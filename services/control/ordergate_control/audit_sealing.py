"""Seals the events into a signed chain. A seal is one INSERT, so no crash leaves half of one."""

import asyncio
from datetime import UTC, datetime

import structlog

from ordergate_domain.audit.chain import NO_SEAL, Record, Seal, event_digest
from ordergate_domain.events.audit import SealLost
from ordergate_ledger.audit import events, keys, seals
from ordergate_ledger.db.database import Ledger, Session
from ordergate_runtime.signing import Signer

log = structlog.get_logger()

_BATCH = 500


class Sealer:
    def __init__(self, ledger: Ledger, signer: Signer) -> None:
        self._ledger = ledger
        self._signer = signer
        self._seen: Seal | None = None

    async def register(self, on: Session | None = None) -> None:
        async with self._ledger.transaction(on) as tx:
            await keys.register(tx, self._signer, "seals")

    async def run_once(self) -> int:
        """How many events it sealed, if more are waiting."""
        async with self._ledger.session() as session:
            last = await seals.last(session)
            await self._notice_loss(session, last)
            after = last.last_seq if last else 0
            if await events.latest(session) <= after:
                return 0
            if (committed := await seals.committed_seq(session)) is None:
                return 0
            # Asked only now, so that a key never seals the event of its own retirement.
            if self._signer.key_id not in await keys.in_use(session):
                await self.register(session)
            if not (rows := await events.stored(session, after, committed, _BATCH)):
                return 0
            seal = await asyncio.to_thread(self._seal, rows, last)
            if not await seals.add(session, seal):
                return 0
        self._seen = seal
        # Under a steady load, going on at once would make many small seals.
        return len(seal.digests) if seal.last_seq < committed else 0

    def _seal(self, rows: list[Record], last: Seal | None) -> Seal:
        first_seq = rows[0]["seq"]
        digests = []
        for place, row in enumerate(rows):
            if row["seq"] != first_seq + place:
                break
            digests.append(event_digest(row | {"detail": events.parsed(row["detail"])}))
        seal = Seal(
            first_seq=first_seq,
            # Not the database's time, which whoever holds the database could choose.
            at=datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
            previous=last.hash() if last else NO_SEAL,
            digests=digests,
            key_id=self._signer.key_id,
        )
        _, _, signature = self._signer.sign_seal(seal.statement()).partition(".")
        return seal.model_copy(update={"signature": signature})

    async def _notice_loss(self, session: Session, last: Seal | None) -> None:
        """Whoever removes the last seals gets their events sealed afresh, but not in silence."""
        if (seen := self._seen) and seen != last:
            now = await seals.covering(session, [seen.first_seq])
            if [Seal.model_validate(each) for each in now] != [seen]:
                log.error(
                    "a seal is gone: the database was restored or tampered with",
                    last_seq=seen.last_seq,
                )
                async with self._ledger.transaction(session) as tx:
                    tx.record(None, SealLost(last_seq=seen.last_seq, hash=seen.hash()))
        self._seen = last
