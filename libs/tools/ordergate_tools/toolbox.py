"""Every call of a tool: rights, rate limit, arguments, cache, timeout and confirmation."""

import asyncio
from typing import Any

import structlog
from pydantic_core import to_jsonable_python

from ordergate_contracts.errors import BadInput
from ordergate_contracts.json_text import parse_json, storable
from ordergate_contracts.messages.refusals import Problem
from ordergate_contracts.messages.signals import BUS_SENDER
from ordergate_contracts.messages.tool_results import Cleared, Unscreened
from ordergate_contracts.messages.tools import ToolResult, quota_of
from ordergate_contracts.models import Model
from ordergate_contracts.subjects import Subject
from ordergate_contracts.values import iso
from ordergate_ledger.chat import confirmations
from ordergate_ledger.db.database import Ledger
from ordergate_ledger.identity import rate_limits, rights
from ordergate_ledger.runs.runs import Run
from ordergate_market.sources.base import MarketSource
from ordergate_portfolio.books import Books
from ordergate_runtime.bus.delivery import compute
from ordergate_runtime.concurrency.expiring_cache import ExpiringCache
from ordergate_runtime.lifecycle.process import Process
from ordergate_runtime.lifecycle.transient_errors import RETRYABLE, describe
from ordergate_runtime.privacy.masking import mask, mask_text
from ordergate_tools.base import Change, Scope, Tool

log = structlog.get_logger()

_MAX_RESULT_BYTES = 100 * 1024
_SCREENING_TIMEOUT_SECONDS = 5


class Toolbox:
    def __init__(
        self, process: Process, ledger: Ledger, market: MarketSource, books: Books
    ) -> None:
        self._process = process
        self._ledger = ledger
        self._market = market
        self._books = books
        self._cache: ExpiringCache[Any] = ExpiringCache(seconds=5, max_size=256)

    def scope(self, user: str, account: str, run: Run | None = None) -> Scope:
        config, settings = self._process.config.current, self._process.settings
        return Scope(self._ledger, self._market, self._books, config, settings, user, account, run)

    def scope_of(self, run: Run) -> Scope:
        """The bus is nobody, so its signals act for their agent's owner."""
        owner = self._process.config.current.definition(run.agent, run.agent_version).owner
        return self.scope(owner if run.sender == BUS_SENDER else run.sender, run.account, run)

    async def call(self, tool: Tool[Any], arguments: object, scope: Scope) -> ToolResult:
        """Raises only TransientError, when the ledger cannot say whether the call is allowed."""
        run = scope.run
        caller = run.sender if run else scope.user
        try:
            async with self._ledger.transaction() as tx:
                agent, asked_at = (run.agent, run.received_at) if run else (None, None)
                await rights.require(tx, caller, agent, [tool.name], asked_at)
                limit = quota_of(tool.name).calls_per_minute
                await rate_limits.use(tx, caller, f"calls of {tool.name}", limit)
        except Problem as refusal:
            return _failed(str(refusal))
        try:
            async with asyncio.timeout(tool.timeout_seconds):
                data = await self._run(tool, tool.arguments.read(arguments), scope)
                if isinstance(data, Change):
                    data = await self._ask(tool, data, scope)
            return ToolResult(success=True, data=to_jsonable_python(data, inf_nan_mode="null"))
        except TimeoutError:
            return _failed(f"{tool.name} did not answer within {tool.timeout_seconds:g} s")
        except (BadInput, Problem, *RETRYABLE) as error:
            return _failed(describe(error))
        except Exception as error:
            log.exception("a tool crashed", tool=tool.name)
            return _failed(f"{tool.name} crashed with {type(error).__name__}; the log has the rest")

    async def screened(self, result: ToolResult, tool: str, agent: str, version: str) -> Cleared:
        """A result as a model may read it. Raises TransientError while guardrails is silent."""
        body = result.model_dump_json(warnings=False)
        try:
            if len(body) > _MAX_RESULT_BYTES:
                raise BadInput(f"is over {_MAX_RESULT_BYTES // 1024} KB; ask for less")
            plain, masked = await compute(len(body), lambda: mask(parse_json(body)))
            result = ToolResult.read(plain)
        except BadInput as error:
            result, masked = _failed(mask_text(f"the result of {tool}: {error}")[0]), []
        asked = Unscreened(
            agent=agent, agent_version=version, tool=tool, result=result, masked=masked
        )
        return await self._process.bus.request(
            Subject.TOOL_RESULTS, asked, Cleared, _SCREENING_TIMEOUT_SECONDS
        )

    async def _run(self, tool: Tool[Any], arguments: Model, scope: Scope) -> Any:
        if not tool.cached:
            return await tool.run(scope, arguments)
        key = tool.name, arguments.model_dump_json()
        return await self._cache.get(key, lambda: tool.run(scope, arguments))

    async def _ask(self, tool: Tool[Any], change: Change, scope: Scope) -> dict[str, Any]:
        if not (run := scope.run):
            raise BadInput("this would change something, which only an agent can ask for")
        if run.dry_run:
            return {"status": "dry_run", "would_ask_to_confirm": change.summary}
        async with self._ledger.transaction() as tx:
            await rights.require(tx, scope.user, None, ())
            asked = await confirmations.ask(
                tx,
                run,
                scope.user,
                tool.name,
                change.summary,
                change.arguments.model_dump(mode="json", exclude_none=True),
                scope.settings.confirmation_seconds,
            )
        return {
            "status": "awaiting_confirmation" if asked.status == "pending" else asked.status,
            "confirmation_id": asked.id,
            "summary": asked.summary,
            "expires_at": iso(asked.expires_at),
        }


def _failed(cause: str) -> ToolResult:
    return ToolResult(success=False, error=storable(cause))
