"""Finds the symbols that a signal speaks of."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ordergate_contracts.errors import BadInput
from ordergate_contracts.exchanges import BY_MIC, BY_SUFFIX
from ordergate_contracts.symbols import CURRENCIES, canonical
from ordergate_domain.instruments.futures import PRODUCTS

_PREFIXES = "|".join(name for each in BY_MIC.values() for name in each.names)
_CANDIDATE = re.compile(
    r"(?<![\w$/.&'])(?:"
    rf"(?:{_PREFIXES}):[A-Z0-9&]+(?:[-_.][A-Z0-9]+)*"  # LSE:VOD
    rf"|\$?[A-Z0-9][A-Z0-9&]*(?:-[A-Z0-9]+)?\.(?:{'|'.join(BY_SUFFIX)})"  # NOVO-B.CO
    r"|[A-Z]{1,6} ?\d{6}[CP]\d{8}"  # an option
    rf"|(?:{'|'.join(PRODUCTS)})[FGHJKMNQUVXZ]\d\d?"  # a future
    r"|\$[A-Za-z]{1,5}(?:\.[A-Za-z])?|[A-Z]{2,6}[/-][A-Z]{3,4}"
    r"|[A-Z]{1,5}\.[A-Z]|[A-Z]{2,8})(?![\w&'])"
)
# Capitals that traders write and do not mean as tickers. `$ALL` or `symbol` names the ticker.
_JARGON = CURRENCIES | frozenset(
    """ADV ADX AI ALL AM AND ASAP AT ATH ATR BOE BOJ BPS BUY CEO CFO CLOSE COVER CPI DMA ECB EMA
    EOD EPS ET ETF EU EXIT FDA FED FOMC FOR FX FY GDP HEDGE HOLD IN IPO IS ISM IV LONG MA MACD
    NASDAQ NFP NOT NOW NYSE OBV OF OK ON OR PE PM PMI POV PPI PT QE QOQ RSI SEC SELL SHORT SMA
    STOP THE TO TWAP UK UP URGENT US USA UTC VAR VIX VWAP YOY YTD
    EMAIL IBAN PHONE U.S U.K""".split()  # noqa: SIM905
)
_SYMBOL_KEYS = {"symbol", "symbols", "ticker", "instrument", "target", "hedge_with"}
_KEYED_BY_SYMBOL = {"positions", "target_weights"}


def symbols_in_text(text: str) -> list[str]:
    """Tickers and pairs written in capitals or after a dollar sign, in order and once each."""
    found = _readable(word for word in _CANDIDATE.findall(text) if word not in _JARGON)
    return list(dict.fromkeys(found))


def symbols_in_data(data: Any) -> list[str]:
    return list(dict.fromkeys(_readable(_names(data, ""))))


def _names(value: Any, key: str) -> Iterator[str]:
    if isinstance(value, dict):
        for name, item in value.items():
            if name.lower() != "cash" and (key in _KEYED_BY_SYMBOL or name.isupper()):
                yield name
            yield from _names(item, name)
    elif isinstance(value, list):
        for item in value:
            yield from _names(item, key)
    elif isinstance(value, str) and key in _SYMBOL_KEYS:
        yield value


def _readable(names: Iterator[str]) -> Iterator[str]:
    for name in names:
        with suppress(BadInput):
            yield canonical(name)
