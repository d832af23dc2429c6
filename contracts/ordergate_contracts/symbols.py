"""One spelling for each symbol, and what its shape says about it."""

import re
import unicodedata
from functools import lru_cache
from typing import Annotated, Literal

from pydantic import AfterValidator

from ordergate_contracts.errors import BadInput, quoted

AssetClass = Literal["equity", "fx", "crypto", "option", "future"]

CURRENCIES = frozenset(
    """USD EUR JPY GBP CHF AUD NZD CAD SEK NOK DKK PLN CZK HUF RON TRY ILS ZAR MXN BRL CLP COP
    CNY CNH HKD SGD KRW TWD THB INR IDR AED SAR RUB XAU XAG""".split()  # noqa: SIM905
)
_COIN_QUOTES = ("USDT", "USDC", "BUSD", "USD", "EUR", "GBP", "JPY", "BTC", "ETH")

_VENUE = re.compile(r"^[A-Z_]{1,12}: ?|([-/_.]US|=X| U[SNWQ]| EQUITY| CURNCY)+$")
_PAIR = re.compile(r"([A-Z0-9]{2,12}) ?[-/_. ] ?([A-Z]{3,4})")
_OPTION = re.compile(r"\.?([A-Z]{1,6}[0-9]?|[A-Z]{1,5}[-/.][A-Z]) *([0-9]{6}[CP][0-9]{8})")
_SHARE = re.compile(r"([A-Z0-9]{1,10})(?:[-/_. ]([A-Z]{1,3}))?")
# US companies whose class is commonly written after a space. A and B are tickers too.
_WITH_CLASSES = frozenset(
    "AGM AKO BF BH BIO BRK CRD CWEN GEF GTN HEI HVT JW LEN LGF MOG PBR RDS UHAL WSO".split()  # noqa: SIM905
)
_ISSUE_SUFFIX = re.compile(r"PR[A-Z]?|WS[A-Z]?")  # preferred shares and warrants


def canonical(text: str) -> str:
    """`brk/b` is `BRK.B`, `EURUSD=X` is `EUR/USD`, and `BTC-USD` is `BTC/USD`."""
    if symbol := len(text) <= 100 and _canonical(text):
        return symbol
    raise BadInput(f"{quoted(text)} is not a symbol such as AAPL, BRK.B, EUR/USD or BTC/USD")


@lru_cache(maxsize=10_000)
def _canonical(text: str) -> str | None:
    normal = unicodedata.normalize("NFKC", text)
    visible = "".join(char for char in normal if unicodedata.category(char) != "Cf")
    name = _VENUE.sub("", " ".join(visible.upper().split()).removeprefix("$"))
    if option := _OPTION.fullmatch(name):
        return re.sub(r"\W", "", option[1]) + option[2]
    if pair := _split_pair(name):
        return f"{'BTC' if pair[0] == 'XBT' else pair[0]}/{pair[1]}"
    if share := _SHARE.fullmatch(name):
        return ".".join(part for part in share.groups() if part)
    return None


def _split_pair(name: str) -> tuple[str, str] | None:
    if (pair := _PAIR.fullmatch(name)) and (pair[2] in CURRENCIES or pair[2] in _COIN_QUOTES):
        return pair[1], pair[2]
    if name[:3] in CURRENCIES and name[3:] in CURRENCIES:
        return name[:3], name[3:]
    # Share tickers have five letters at most, so a longer name that ends in a currency is a pair.
    if 6 <= len(name) <= 16 and name.isascii() and name.isalnum():
        for quote in _COIN_QUOTES:
            if name.endswith(quote) and 3 <= len(name) - len(quote) <= 12:
                return name.removesuffix(quote), quote
    return None


def asset_class_of(symbol: str) -> AssetClass:
    base, slash, quote = symbol.partition("/")
    if slash:
        return "fx" if base in CURRENCIES and quote in CURRENCIES else "crypto"
    return "option" if _OPTION.fullmatch(symbol) else "equity"


def underlying(symbol: str) -> str:
    """An option's root, or the symbol itself. A root has no dot: BRKB for BRK.B."""
    option = _OPTION.fullmatch(symbol)
    return option[1].rstrip("0123456789") if option else symbol


def names_covering(symbol: str) -> list[str]:
    """A name covers its options, its share classes and each pair that holds it.

    They come without dots, as an option's root has none and some feeds write BRKB.
    """
    legs = symbol.split("/")
    names = (symbol, underlying(symbol), symbol.partition(".")[0], *legs, "/".join(legs[::-1]))
    return [name.replace(".", "") for name in names]


def listed(text: str) -> str:
    """An entry of a list, where `GME AMC` lacks a comma and would pass for the share GME.AMC."""
    symbol = canonical(text)
    first, second, *_ = (*re.split(r"[./]", symbol), "")
    written = " ".join(unicodedata.normalize("NFKC", text).upper().split())
    spaced = f"{first} {second}" in written
    if "/" in symbol:
        is_two = spaced and second in ("BTC", "ETH")
    elif _ISSUE_SUFFIX.fullmatch(second) or (first in _WITH_CLASSES and second in ("A", "B")):
        is_two = False
    else:
        is_two = bool(second) and (spaced or (len(second) == 3 and symbol not in written))
    if is_two:
        raise BadInput(
            f"{quoted(text)} is not a symbol; put a comma between {first} and {second}, "
            f"or write {symbol} if that is one"
        )
    return symbol


Symbol = Annotated[str, AfterValidator(canonical)]
ListedSymbol = Annotated[str, AfterValidator(listed)]
