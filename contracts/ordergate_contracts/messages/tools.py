"""The tools that ship, who may call them, and what a call gives back."""

from typing import Any, Literal, NamedTuple

from ordergate_contracts.models import Model
from ordergate_contracts.users import Plan
from ordergate_contracts.values import Time


class Quota(NamedTuple):
    plan: Plan
    calls_per_minute: int


TOOLS: dict[str, Quota] = {
    "get_price": Quota("free", 60),
    "get_ohlcv": Quota("free", 30),
    "get_indicators": Quota("free", 30),
    "get_news": Quota("free", 10),
    "get_watchlist": Quota("free", 60),
    "manage_watchlist": Quota("free", 60),
    "calculate": Quota("free", 100),
    "get_ml_signals": Quota("pro", 30),
    "get_portfolio": Quota("pro", 30),
    "create_paper_order": Quota("pro", 10),
    "cancel_paper_order": Quota("pro", 20),
    "create_alert": Quota("pro", 20),
    "manage_alerts": Quota("pro", 30),
    "backtest_strategy": Quota("premium", 5),
    "get_correlations": Quota("premium", 10),
    "portfolio_analysis": Quota("premium", 10),
    "export_data": Quota("premium", 5),
}
# For each tool of an agent's own MCP servers.
REMOTE_QUOTA = Quota("free", 60)


def quota_of(tool: str) -> Quota:
    return TOOLS.get(tool, REMOTE_QUOTA)


class ToolResult(Model):
    success: bool
    data: Any = None  # plain JSON
    error: str | None = None


ConfirmationStatus = Literal["pending", "confirmed", "declined", "expired"]


class Confirmation(Model):
    """A change that a tool was asked for. Nothing happens unless its user confirms it in time."""

    id: str
    run_id: str  # the run that asked
    user: str
    conversation: str | None
    tool: str
    summary: str
    arguments: dict[str, Any]  # as they stand, after any edit
    asked_arguments: dict[str, Any]
    status: ConfirmationStatus
    result: dict[str, Any] | None  # what confirming it did; an order's has `run_id`
    asked_at: Time
    expires_at: Time
    settled_at: Time | None
