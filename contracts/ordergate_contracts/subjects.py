"""Every subject on the bus."""

from enum import StrEnum


class Subject(StrEnum):
    # Outside roles publish or read these.
    SIGNALS_IN = "signals.in"
    MARKET_QUOTES = "market.quotes"
    MARKET_NEWS = "market.news"
    APPROVED_ACTIONS = "approved_actions"
    ORDERS_CANCEL = "orders.cancel"
    ORDERS_REPORTED = "orders.reported"
    ACCOUNT_ACTIVITY = "account.activity"
    ACCOUNT_SNAPSHOT = "account.snapshot"
    CONTROL_HALT = "control.halt"
    CONTROL_STATE = "control.state"
    # These run between our own services, and their bodies may change.
    SIGNALS_ACCEPTED = "signals.accepted"
    SIGNALS_SCREENED = "signals.screened"
    PROPOSALS = "proposals"
    TOOL_RESULTS = "tool_results"
    PAPER_ORDERS = "paper.orders"
    PAPER_CANCELS = "paper.cancels"
    APPROVALS_REQUESTED = "approvals.requested"
    APPROVALS_SUBMITTED = "approvals.submitted"
    APPROVALS_DECIDED = "approvals.decided"
    DEAD_LETTERS = "dead_letters"
    LEDGER_MARK = "ledger.mark"
