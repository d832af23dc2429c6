"""A tool as the MCP server offers it, and who is calling."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from ordergate_api.context import Context
from ordergate_ledger.identity.users import User

DEFAULT_AGENT = "external"


@dataclass(frozen=True)
class Caller:
    context: Context
    user: User
    traceparent: str | None

    @property
    def agent(self) -> str:
        """Whose account the caller sees, and whose policy screens what it reads."""
        agents = self.user.agents
        return agents[0] if agents and DEFAULT_AGENT not in agents else DEFAULT_AGENT


@dataclass(frozen=True)
class Offer:
    name: str
    description: str
    schema: dict[str, Any]
    answer: Callable[[Caller, object], Awaitable[dict[str, Any]]]
    trades: bool = False
