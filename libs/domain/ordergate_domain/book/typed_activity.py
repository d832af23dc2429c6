"""Reads an activity as a person types it, at the command line or into a form."""

from collections.abc import Callable, Mapping

from ordergate_contracts.errors import BadInput
from ordergate_contracts.messages.book import Activity
from ordergate_contracts.values import ungrouped

# Each figure, with the key that gives its currency.
_FIGURES = {
    "amount": "currency",
    "price": "currency",
    "cost": "currency",
    "fees": "fee_currency",
    "quantity": None,
    "new": None,
    "old": None,
}


def read_typed(typed: Mapping[str, str | None]) -> Activity:
    """A blank is left out. A figure with a $ is in US dollars, so it is never booked as pence."""
    fields = {key: value.strip() for key, value in typed.items() if value and value.strip()}
    for key, unit_key in _FIGURES.items():
        if key not in fields:
            continue
        if "$" in fields[key]:
            if not unit_key:
                raise BadInput("is a count, so it takes no $", (key,))
            if (unit := fields.get(unit_key, "USD").upper()) != "USD":
                raise BadInput(f"has a $, but is said to be in {unit[:10]}", (key,))
            if key != "amount" or "symbol" in fields:  # any other is in dollars anyway
                fields[unit_key] = unit
        fields[key] = ungrouped(fields[key], key)
    return Activity.read(fields)


def require_currency(typed: Activity, quoted_in: Callable[[str], str]) -> None:
    """Whoever types an amount for a foreign listing may well not mean dollars."""
    if typed.amount and typed.symbol and not typed.currency and quoted_in(typed.symbol) != "USD":
        raise BadInput(f"is required, as {typed.symbol} is not quoted in US dollars", ("currency",))
