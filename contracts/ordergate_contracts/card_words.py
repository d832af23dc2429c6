"""A card's summary: the phrases that tools write it in, and reading them back."""

import re
from decimal import Decimal
from typing import NamedTuple

from ordergate_contracts.refusals import Problem
from ordergate_contracts.values import plain

FIRES_AT_ONCE = "it fires at once"

_WARNING = re.compile(rf"this sells [\d.]+ short|{FIRES_AT_ONCE}")
_ORDER = re.compile(r"((?:Buy|Sell) .*?), (about .*?)(?:;.*)?")
_DELETIONS = re.compile(r"(Delete [\d,]+ alerts), for (.*)")


class Summary(NamedTuple):
    headline: str
    details: list[str]
    warning: str | None


def order_terms(
    side: str, quantity: Decimal, symbol: str, limit_price: Decimal | None, stop: Decimal | None
) -> str:
    at = f"limit {plain(limit_price)}" if limit_price else "market"
    protected = f", stop {plain(stop)}" if stop else ""
    return f"{side.title()} {plain(quantity)} {symbol} at {at}{protected}"


def sells_short(quantity: Decimal) -> str:
    return f"this sells {plain(quantity)} short"


def deletions(conditions: list[str]) -> str:
    which = "the alert" if len(conditions) == 1 else f"{len(conditions)} alerts,"
    return f"Delete {which} for {'; '.join(f'when {each}' for each in conditions)}"


def warning_in(summary: str) -> str | None:
    return found[0] if (found := _WARNING.search(summary)) else None


def read_summary(summary: str) -> Summary:
    warning = warning_in(summary)
    if parts := _ORDER.fullmatch(summary) or _DELETIONS.fullmatch(summary):
        return Summary(parts[1], parts[2].split("; "), warning)
    return Summary(summary, [], warning)


def require_seen(summary: str, seen: str) -> None:
    """Refuse a change whose summary has a warning that the one shown to its user lacked."""
    warning = warning_in(summary)
    if warning and warning != warning_in(seen):
        detail = f"nothing was done, as you had not been warned that {warning}"
        raise Problem("fingerprint_mismatch", f"{detail}. Confirm again to go ahead")
