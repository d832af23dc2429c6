"""Prices, balances and ages in words. A figure that is not in dollars always names its unit."""

from datetime import datetime
from decimal import Decimal

NO_AGENT = "Openings and outside activity"

_SIGNIFICANT_DIGITS = 7
_AGES = (("d", 2 * 86400, 86400), ("h", 2 * 3600, 3600), ("min", 120, 60))


def price_in(price: Decimal | str | None, currency: str | None) -> str:
    """131.88, or 126.40 GBX. An average that does not end is rounded."""
    if price is None:
        return ""
    figure = Decimal(price)
    places = max(_SIGNIFICANT_DIGITS - 1 - figure.adjusted(), 2)
    return _padded(f"{figure:,.{places}f}") + unit_suffix(currency)


def unit_suffix(currency: str | None) -> str:
    return "" if currency in (None, "USD") else f" {currency}"


def amount_in(amount: Decimal | str, currency: str) -> str:
    """1,500.00 USD, or 0.0005 BTC."""
    return f"{_padded(f'{Decimal(amount):,.8f}')} {currency}"


def _padded(digits: str) -> str:
    whole, _, fraction = digits.partition(".")
    return f"{whole}.{fraction.rstrip('0'):0<2}"


def age(time: datetime, now: datetime) -> str:
    seconds = max(int((now - time).total_seconds()), 0)
    return next(
        (f"{seconds // size:,} {unit}" for unit, least, size in _AGES if seconds >= least),
        f"{seconds} s",
    )
