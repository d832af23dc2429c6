"""What a tool is, and what it may look at."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from ordergate_contracts.messages.tools import Confirmation
from ordergate_contracts.models import Model
from ordergate_ledger.db.database import Ledger, Transaction
from ordergate_ledger.identity import users
from ordergate_ledger.runs.runs import Run
from ordergate_market.sources.base import MarketSource
from ordergate_portfolio import portfolio
from ordergate_portfolio.books import Books
from ordergate_portfolio.portfolio import Valued
from ordergate_runtime.config.loading import Config
from ordergate_runtime.config.settings import Settings

A = TypeVar("A", bound=Model)


@dataclass(frozen=True)
class Scope:
    """Whom a call is for, and the world that it sees."""

    ledger: Ledger
    market: MarketSource
    books: Books
    config: Config
    settings: Settings
    user: str  # owns the watchlist, alerts and confirmations: the sender, or the agent's owner
    account: str
    run: Run | None  # None for a call that a user makes directly

    async def valued(self) -> Valued:
        """Its account at the latest prices."""
        return await portfolio.value(self.books, self.market, self.config, self.account)

    async def agents(self) -> list[str] | None:
        """The only agents whose orders its user may read, if their token is tied to any."""
        async with self.ledger.session() as session:
            user = await users.find(session, self.user)
        return user.agents if user else None


@dataclass(frozen=True)
class Change:
    """What `run` returns in place of changing anything. Its user is asked to confirm it."""

    summary: str  # one line for that user, in our words: "Buy 10 AAPL at market, about $1,319"
    arguments: Model  # of the tool's own type


Handler = Callable[[Scope, A], Awaitable[Any]]
Apply = Callable[[Transaction, Scope, A, Confirmation], Awaitable[dict[str, Any]]]


@dataclass
class Tool(Generic[A]):
    name: str
    description: str  # for a model
    arguments: type[A]  # a StrictModel, whose fields have descriptions
    # Gives data that pydantic can write as JSON, or a Change. BadInput, Problem and TransientError
    # become the result's error. It changes nothing itself.
    run: Handler[A]
    # Makes a confirmed change, in the transaction that records the confirmation.
    apply: Apply[A] | None = None
    editable: tuple[str, ...] = ()  # the arguments that a user may edit before confirming
    cached: bool = False  # its result depends only on its arguments and the market
    timeout_seconds: float = 15
    schema: dict[str, Any] | None = None  # of the arguments, where their type cannot say it

    def input_schema(self) -> dict[str, Any]:
        return self.schema or self.arguments.model_json_schema()

    def on_confirm(self, apply: Apply[A]) -> Apply[A]:
        self.apply = apply
        return apply


def tool(arguments: type[A], **options: Any) -> Callable[[Handler[A]], Tool[A]]:
    """Makes a tool of a function, with its name. A model reads its docstring."""

    def decorate(run: Handler[A]) -> Tool[A]:
        description = " ".join((run.__doc__ or "").split())
        return Tool(run.__name__, description, arguments, run, **options)

    return decorate
