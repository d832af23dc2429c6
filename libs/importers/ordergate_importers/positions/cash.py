"""Tells a balance of cash from a holding whose name or ticker only sounds like one."""

import re
from decimal import Decimal

from ordergate_contracts.symbols import CURRENCIES

_WORDS = (
    "cash|money market|sweep|bargeld|barbestand|guthaben|liquidität|verrechnungskonto|espèces"
    "|liquidités|efectivo|liquidez|liquidità|contanti|caixa|contant|kontanter|денежные"
)
_CASH = re.compile(rf"\b({_WORDS})\b|现金|現金|\*\*$", re.IGNORECASE)
_BALANCE = re.compile(
    rf"(\W*({_WORDS}|现金|現金|средства|and|in|balances?|investments|equivalents|available|settled"
    rf"|free|account|us|dollars?|euros?|{'|'.join(sorted(CURRENCIES))})\b)+\W*",
    re.IGNORECASE,
)
_HOLDING = re.compile(r"\b(bitcoin|etf|etn|inc|corp|plc|ltd)\b", re.IGNORECASE)
# Nokia, ConocoPhillips and others trade under a currency's code.
_ALSO_TICKERS = {"NOK", "COP", "SAR", "INR", "ILS"}


def is_cash_without_quantity(label: str, name: str, is_ticker: bool) -> bool:
    # The tickers of money-market funds end in XX.
    by_name = (label.endswith("XX") or not is_ticker) and bool(_CASH.search(name))
    return (_says_cash(label) or by_name) and not _HOLDING.search(label)


def cash_with_quantity(
    label: str, name: str, quantity: Decimal, price: Decimal | None, value: Decimal | None
) -> Decimal | None:
    """The amount, if the row is worth its quantity or is plainly a currency balance."""
    if not _says_cash(label) or _HOLDING.search(label):
        return None
    if value == quantity or (value is None and price == 1):
        return quantity
    named_so = name not in ("", label) and bool(_BALANCE.fullmatch(name))
    if not _BALANCE.fullmatch(label) or (label in _ALSO_TICKERS and not named_so):
        return None
    if label in CURRENCIES - {"USD"}:
        # Its price is an exchange rate, and its value is in another currency.
        return quantity
    # CASH and USD are tickers too. Some exports write a balance as one unit at its own price.
    if quantity == 1 and (name in ("", label) or named_so) and (value or price) is not None:
        return price if value is None else value
    if label in ("CASH", "USD") and quantity and not named_so:
        return quantity if value is None and price is None and name in ("", label) else None
    return quantity if value is None else value


def is_money_market(ticker: str, price: Decimal | None = None) -> bool:
    """A US money-market fund, such as VMFXX, whose shares are a dollar each."""
    return price in (None, 0, 1) and re.fullmatch(r"[A-Z]{3}XX\**", ticker) is not None


def _says_cash(label: str) -> bool:
    return bool(_CASH.search(label)) or label in CURRENCIES
