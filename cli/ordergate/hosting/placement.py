"""Where `serve` runs its services: beside a local stack, or on the servers that are named."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from ordergate.hosting.host import Host
from ordergate.stack.connection import Connection, read_connection
from ordergate_contracts.errors import BadInput
from ordergate_runtime.config.settings import KEY_VARIABLES, Settings
from ordergate_runtime.lifecycle.clock import MarketClock


class Placement(NamedTuple):
    host: Host
    nats_url: str
    postgres_url: str


def place(settings: Settings, services: Sequence[str], *, join: bool) -> Placement:
    """A local stack supplies its servers, and whatever else the settings leave open."""
    stack = _stack(settings, join=join)
    if stack is None:
        if not settings.nats_url:
            raise BadInput("set ORDERGATE_NATS_URL, or join a local stack with --home DIR")
        if not settings.postgres_url and list(services) != ["guardrails"]:
            raise BadInput("set ORDERGATE_POSTGRES_URL: only guardrails runs without it")
        return Placement(Host(settings, services), settings.nats_url, settings.postgres_url or "")
    shared = ("config", "market_data", "news", "llm_provider", "llm_model")
    taken = {name: getattr(stack, name) for name in shared if getattr(settings, name) is None}
    vendor = taken.get("llm_provider")
    if "orchestrator" in services and vendor in KEY_VARIABLES and vendor not in settings.vendors():
        needed = KEY_VARIABLES[vendor] + (" or OPENAI_BASE_URL" if vendor == "openai" else "")
        raise BadInput(f"the stack plans with {vendor}; set {needed} here too")
    settings = settings.model_copy(update=taken)
    offset = timedelta(seconds=stack.market_clock_offset_seconds)
    # The stack's clock has run on since its --as-of.
    clock = None if settings.as_of else MarketClock(datetime.now(UTC) + offset)
    host = Host(settings, services, clock)
    return Placement(host, stack.services_nats_url, settings.postgres_url or stack.postgres_url)


def _stack(settings: Settings, *, join: bool) -> Connection | None:
    if join and not settings.nats_url:
        return read_connection(settings.home)
    try:
        stack = read_connection(settings.home)
    except BadInput:
        return None
    return stack if settings.nats_url == stack.nats_url else None
