"""Currencies, and the minor units that some exchanges quote prices in."""

from decimal import ROUND_HALF_EVEN, Decimal
from typing import Annotated

from pydantic import AfterValidator

from ordergate_contracts.errors import BadInput, quoted
from ordergate_contracts.symbols import CURRENCIES
from ordergate_contracts.values import cents, to_step

NO_CURRENCY = "XXX"  # ISO 4217's code for none, which stands for a unit that is not known

# Pence, South African cents and agorot. Each is a hundredth of its currency.
_MINOR_UNITS = {"GBX": "GBP", "ZAC": "ZAR", "ILA": "ILS"}
_SMALLEST_COIN = Decimal("1e-8")


def currency_code(text: str) -> str:
    """`usd` is USD. `GBp` is how feeds write pence, so it is GBX and not GBP."""
    code = "GBX" if text.strip() == "GBp" else text.strip().upper()
    if not (code.isascii() and code.isalnum() and 3 <= len(code) <= 5):
        raise BadInput(f"{quoted(text)} is not a currency code such as USD")
    return code


def major_unit(currency: str) -> tuple[str, Decimal]:
    """The currency that cash is held in, and how much of it one of these units is."""
    if major := _MINOR_UNITS.get(currency):
        return major, Decimal("0.01")
    return currency, Decimal(1)


def rounded(amount: Decimal, currency: str) -> Decimal:
    """As a broker would book it: money to the cent, and a coin to eight places."""
    if currency in CURRENCIES:
        return cents(amount)
    return to_step(amount, _SMALLEST_COIN, ROUND_HALF_EVEN)


Currency = Annotated[str, AfterValidator(currency_code)]
