"""The reads that nearly every request makes. Requests that come together share a statement."""

from datetime import datetime

from ordergate_ledger.approvals import approvals
from ordergate_ledger.approvals.approvals import Approval
from ordergate_ledger.db.database import Ledger
from ordergate_ledger.identity import users
from ordergate_ledger.identity.users import User
from ordergate_ledger.runs.runs import Run
from ordergate_runtime.concurrency.batches import Batches


class Lookups:
    """Each is read after it was asked for, so nothing here is ever out of date."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger.by_key()
        self.user_with_token = Batches(self._users).do
        self.approval = Batches(self._approvals).do
        self._times = Batches(self._now)

    async def now(self) -> datetime:
        return await self._times.do(None)

    async def _users(self, tokens: list[str]) -> list[User | None]:
        async with self._ledger.session() as session:
            found = {token: await users.authenticate(session, token) for token in set(tokens)}
        return [found[token] for token in tokens]

    async def _approvals(self, ids: list[str]) -> list[tuple[Approval, Run] | None]:
        async with self._ledger.session() as session:
            found = await approvals.with_runs(session, ids)
        return [found.get(each) for each in ids]

    async def _now(self, askers: list[None]) -> list[datetime]:
        async with self._ledger.session() as session:
            return [await session.now()] * len(askers)
