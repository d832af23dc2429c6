"""The drill's own agent, policy, account, prices and settings."""

import secrets
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

import yaml

from ordergate_runtime.config.agent_versions import publish

NAME = "drill"  # of the agent, its policy and its account
MARKET_TIME = datetime(2022, 6, 14, 13, 30, tzinfo=UTC)

CASH_USD = 10**9
BROKER_TIMEOUT_SECONDS = 1.5

# The symbols that reach the limit stay at this price, so the judge knows their exposure exactly.
PRICE_USD = 100
# The others never go below it, so that too many shares are always too many dollars.
MOVING_PRICES_USD = [PRICE_USD + Decimal(cents) / 100 for cents in range(100)]
LIMIT_SHARES = 10_000
BURST_SHARES = 4_000  # two fit within the limit
LARGE_SHARES = 4_100  # needs two approvers
CAP_SHARES = 5_000  # the most that one order may be

PLAIN_SYMBOLS = ("ALFA", "BETA")
STOPS_SYMBOL, BURST_SYMBOL, LARGE_SYMBOL, RESTRICTED_SYMBOL = "STOP", "FULL", "HUGE", "NOPE"
SPLIT_SYMBOL = "SPLT"  # no agent trades it, so an order's terms stay as they were approved
MOVING_SYMBOLS = (*PLAIN_SYMBOLS, STOPS_SYMBOL)
SYMBOLS = (*MOVING_SYMBOLS, BURST_SYMBOL, LARGE_SYMBOL, RESTRICTED_SYMBOL, SPLIT_SYMBOL)

_TWO_APPROVERS_ABOVE_USD = BURST_SHARES * PRICE_USD
_POLICY = {
    "name": NAME,
    "output_validators": [
        {"type": "position_size_limit", "config": {"max_notional_usd": CAP_SHARES * PRICE_USD}},
        {"type": "forbidden_instruments", "config": {"instruments": [RESTRICTED_SYMBOL]}},
    ],
    "approval": {
        "always_above_usd": _TWO_APPROVERS_ABOVE_USD,
        "two_approvers_above_usd": _TWO_APPROVERS_ABOVE_USD,
    },
}
_ACCOUNT = {"cash_usd": CASH_USD, "limits": {"max_position_usd": LIMIT_SHARES * PRICE_USD}}
_AGENT = {"account": NAME, "guardrails": [NAME], "llm": {"provider": "external"}}


def write_config(home: Path) -> dict[str, Any]:
    """Write the files, and give the workers' settings, less the servers' addresses."""
    config = home / "config"
    for folder in (config / "agents", config / "policies"):
        folder.mkdir(parents=True)
    (config / "policies" / f"{NAME}.yaml").write_text(yaml.safe_dump(_POLICY))
    (config / "policies" / "accounts.yaml").write_text(yaml.safe_dump({NAME: _ACCOUNT}))
    (agent := home / "agent.yaml").write_text(yaml.safe_dump(_AGENT))
    publish(config, NAME, agent, message="For the drill", author=NAME)
    return {
        "home": str(home),
        "config": str(config),
        "market_data": "bus",
        "port": 0,
        "log_level": "warning",
        "admin_token": f"og_{secrets.token_urlsafe(32)}",
        "signing_key": secrets.token_hex(32),
        "signals_per_minute": 10**6,
        "broker": "alpaca",
        "alpaca_account": NAME,
        "broker_key_id": NAME,
        "broker_secret_key": secrets.token_hex(16),
        # Short, so that each recovery takes seconds.
        "ack_wait_seconds": 2,
        "broker_timeout_seconds": BROKER_TIMEOUT_SECONDS,
        "reconcile_seconds": 5,
        "order_lifetime_seconds": 120,
        "max_plans_in_flight": 12,
    }
