"""The tools that ship, who may call them, and what a call gives back."""

from typing import Any, Literal, NamedTuple

from ordergate_contracts.models import Model
from ordergate_contracts.users import Plan
from ordergate_contracts.values import Time


class Terms(NamedTuple):
    plan: Plan
    calls_per_minute: int


TOOLS: dict[str, Terms] = {
    "get_price": Terms("free", 60),
    "get_ohlcv": Terms("free", 30),
    "get_indicators": Terms("free", 30),
    "get_news": Terms("free", 10),
    "get_watchlist": Terms("free", 60),
    "manage_watchlist": Terms("free", 60),
    "calculate": Terms("free", 100),
    "get_ml_signals": Terms("pro", 30),
    "get_portfolio": Terms("pro", 30),
    "create_paper_order": Terms("pro", 10),
    "cancel_paper_order": Terms("pro", 20),
    "create_alert": Terms("pro", 20),
    "manage_alerts": Terms("pro", 30),
    "backtest_strategy": Terms("premium", 5),
    "get_correlations": Terms("premium", 10),
    "portfolio_analysis": Terms("premium", 10),
    "export_data": Terms("premium", 5),
}
# For each tool of an agent's own MCP servers.
REMOTE_TERMS = Terms("free", 60)


def terms_of(tool: str) -> Terms:
    return TOOLS.get(tool, REMOTE_TERMS)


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
