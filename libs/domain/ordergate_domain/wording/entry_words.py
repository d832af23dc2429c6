"""A journal entry in words, for the terminal and the console."""

from decimal import Decimal
from typing import Any

from ordergate_domain.wording.book_words import unit_suffix

Json = dict[str, Any]


def entry_gist(entry: Json) -> str:
    """What it did, from its stored keys. Its type is not named."""
    parts = [_of_position(entry)] if entry.get("symbol") else []
    if entry.get("amount"):
        parts.append(f"{_figure(entry['amount'], '+')} {entry['currency']}")
    if entry.get("fees"):
        parts.append(f"fees {_figure(entry['fees'])} {entry.get('fee_currency') or 'USD'}")
    if entry["type"] == "reversal":
        parts = [f"of the {entry['reversed_type'].replace('_', ' ')} {entry['reverses']}"]
    return ", ".join(parts) + (f"; {entry['note']}" if entry.get("note") else "")


def _of_position(entry: Json) -> str:
    symbol, quantity = entry["symbol"], entry.get("quantity")
    unit = unit_suffix(entry.get("price_currency"))
    at = f" at {_figure(entry['price'])}{unit}" if entry.get("price") else ""
    match entry["type"]:
        case "execution" | "correction" | "trade" if quantity and Decimal(quantity):
            verb = "sold" if quantity.startswith("-") else "bought"
            return f"{verb} {_figure(quantity.lstrip('-'))} {symbol}{at}"
        case "opening" | "adjustment":
            cost = f" at a cost of {_figure(entry['cost'])}{unit}" if entry.get("cost") else ""
            return f"{_figure(quantity, '+')} {symbol}{cost}" if quantity else f"{symbol}{cost}"
        case "split":
            return f"{symbol} {entry['new']} for {entry['old']}"
        case "symbol_change":
            return f"{symbol} to {entry['to_symbol']}"
        case "exercise" | "assignment" | "expiry":
            into = f" into {entry['to_symbol']}" if entry.get("to_symbol") else ""
            return f"{_figure(quantity) if quantity else 'all'} {symbol}{into}{at}"
    return f"{symbol}{at}"


def _figure(digits: str, sign: str = "") -> str:
    return f"{round(Decimal(digits), 8).normalize():{sign},f}"
