"""Calls tools for a run, as the planner's loop would, and answers their cards over HTTP."""

from contextlib import asynccontextmanager
from types import SimpleNamespace
from uuid import uuid4

from ordergate_contracts.messages.signals import Signal, SignalOrigin
from ordergate_ledger.db.database import Ledger
from ordergate_ledger.runs import runs
from ordergate_market.sources.selection import open_source
from ordergate_portfolio.books import Books
from ordergate_runtime.config.loading import LiveConfig
from ordergate_runtime.config.settings import Settings
from ordergate_runtime.lifecycle.clock import MarketClock
from ordergate_runtime.privacy.ingress import receive
from ordergate_tools.catalog import find_tool
from ordergate_tools.toolbox import Toolbox


class ModelCaller:
    def __init__(self, stack, ledger):
        self.stack = stack
        self.ledger = ledger
        settings = Settings(_env_file=None, **stack.settings)
        self.process = SimpleNamespace(config=LiveConfig(stack.config), settings=settings)
        self.market = open_source(settings.market_data, MarketClock(settings.as_of))
        self.toolbox = Toolbox(self.process, ledger, self.market, Books(ledger, self.market))

    async def new_run(self, user="trader", agent="assistant", status="completed", **mandate):
        signal = Signal(id=uuid4().hex, agent=agent, input="About my portfolio")
        found = self.process.config.current.agent(agent)
        async with self.ledger.transaction() as tx:
            now = await tx.now()
            received = receive(signal, user, found, now, SignalOrigin(**mandate))
            run, _ = await runs.accept(tx, received, 300)
            return runs.update(
                tx, run, status=status, ended_at=now if status == "completed" else None
            )

    async def call(self, tool, run=None, /, **arguments):
        await self.stack.sql("DELETE FROM rate_uses WHERE key LIKE '%calls of%'")
        scope = self.toolbox.scope_of(run or await self.new_run())
        return await self.toolbox.call(find_tool(tool), arguments, scope)

    async def error(self, tool, run=None, /, **arguments):
        result = await self.call(tool, run, **arguments)
        assert not result.success, result.data
        return result.error

    async def card(self, tool, run=None, /, **arguments):
        result = await self.call(tool, run, **arguments)
        assert result.success, result.error
        assert result.data["status"] == "awaiting_confirmation"
        return result.data

    async def answer(self, card, outcome="confirm", user="trader", **edits):
        path = f"/confirmations/{card['confirmation_id']}/decision"
        return await self.stack.post(path, {"outcome": outcome, "edits": edits}, user)

    async def confirm(self, card, user="trader", **edits):
        response = await self.answer(card, user=user, **edits)
        assert response.status_code == 200, response.text
        return response.json()

    async def read(self, card):
        return await self.stack.get(f"/confirmations/{card['confirmation_id']}", "admin")

    async def refused(self, card, user="trader", **edits):
        """The status and detail of a refusal that left the card pending."""
        response = await self.answer(card, user=user, **edits)
        assert (await self.read(card))["status"] == "pending", response.text
        return response.status_code, response.json()["detail"]


@asynccontextmanager
async def asking(stack):
    async with Ledger(stack.postgres_url) as ledger:
        yield ModelCaller(stack, ledger)
