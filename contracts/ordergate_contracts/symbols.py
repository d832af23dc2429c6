"""One spelling for each symbol, and what its shape says about it."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from functools import lru_cache
from typing import Annotated, Literal, NamedTuple

from pydantic import AfterValidator

from ordergate_contracts import exchanges
from ordergate_contracts.errors import BadInput, quoted
from ordergate_contracts.exchanges import Exchange

AssetClass = Literal["equity", "fx", "crypto", "option", "future"]
Right = Literal["call", "put"]

CURRENCIES = frozenset(
    """USD EUR JPY GBP CHF AUD NZD CAD SEK NOK DKK PLN CZK HUF RON TRY ILS ZAR MXN BRL CLP COP
    CNY CNH HKD SGD KRW TWD THB INR IDR AED SAR RUB XAU XAG""".split()  # noqa: SIM905
)
# The best-known coins. Written alone, each of these names is a share's ticker.
COINS = frozenset(
    "ADA ATOM AVAX BCH BNB BTC DOGE DOT ETH LINK LTC SHIB SOL SUI TRX UNI XBT XLM XRP".split()  # noqa: SIM905
)
_COIN_QUOTES = ("USDT", "USDC", "BUSD", "USD", "EUR", "GBP", "JPY", "BTC", "ETH")

_PREFIX = re.compile(r"([A-Z_][A-Z0-9_]{0,11}): ?(.*)")
_ENDING = re.compile(r"([-/_.]US|=X| U[SNWQ]| EQUITY| CURNCY| INDEX| COMDTY)+$")
_PAIR = re.compile(r"([A-Z0-9]{2,12}) ?[-/_. ] ?([A-Z]{3,4})")
_SHARE = re.compile(r"([A-Z0-9]{1,10})(?:([-/_. ])([A-Z]{1,3}))?")
_TICKER = re.compile(r"[A-Z0-9][A-Z0-9&]{0,11}(?:[-/_.][A-Z0-9]{1,4}| [A-Z]){0,2}")
_ISIN = re.compile(r"[A-Z]{2}[A-Z0-9]{9}[0-9]")
_FUTURE = re.compile(r"([A-Z0-9]{0,3}[A-Z][A-Z0-9]?)(?:[FGHJKMNQUVXZ](?:[0-9]{1,2}|20[0-9]{2})|=F)")
_FRONT_MONTH = re.compile(r"/([A-Z0-9]{1,4})|([A-Z0-9]{1,4})1!")

_ROOT = r"[-+.]?(?P<root>[A-Z]{1,6}[0-9]?|[A-Z]{1,5}[-/. ][A-Z])"
_STRIKE = r"\$?(?P<strike>[0-9]{1,5}(?:\.[0-9]{1,3})?)"
_RIGHT = r"(?P<right>C|P|CALL|PUT)"
_DAY = r"(?P<day>[0-9A-Z][-0-9A-Z/ ,']{4,11}[0-9])"
_OCC = re.compile(_ROOT + r" *(?P<day>[0-9]{6})(?P<right>[CP])(?P<mills>[0-9]{8})")
_WRITTEN_OPTIONS = (
    re.compile(rf"{_ROOT} ?(?P<day>[0-9]{{6}}) ?{_RIGHT} ?{_STRIKE}"),
    re.compile(rf"{_ROOT}(?: US)? {_DAY} {_STRIKE} ?{_RIGHT}"),
    re.compile(rf"{_ROOT}(?: US)? {_DAY} {_RIGHT} ?{_STRIKE}"),
)
# Only US options have such symbols, so the month comes first.
_DAY_FORMATS = (
    *("%y%m%d", "%m/%d/%y", "%m/%d/%Y", "%Y-%m-%d"),
    *("%d%b%y", "%d%b%Y", "%d %b %y", "%d %b %Y", "%b %d %y", "%b %d %Y"),
)

# US companies whose class is commonly written after a space. A and B are tickers too.
_WITH_CLASSES = frozenset(
    "AGM AKO BF BH BIO BRK CRD CWEN GEF GTN HEI HVT JW LEN LGF MOG PBR RDS UHAL WSO".split()  # noqa: SIM905
)
_ISSUE_SUFFIX = re.compile(r"PR[A-Z]?|WS[A-Z]?")  # preferred shares and warrants
_US_CLASS = re.compile(r"[ABCKPRUW]|P[A-QS-Z]|PR[A-Z]|WS[A-Z]?|WT|WI|RT")
_US_CLASSES_LIKE_SUFFIXES = frozenset({"MKC.V", "STZ.V"})
# The roots of options that are not simply their share's ticker, or its class without the dot.
_OPTION_ROOTS = {"SPXW": "SPX", "NDXP": "NDX", "RUTW": "RUT", "VIXW": "VIX"} | {
    name + letter: f"{name}.{letter}"
    for name in _WITH_CLASSES
    for letter in "AB"
    if name + letter not in ("BHB", "BIOA")  # other companies
}


class OptionTerms(NamedTuple):
    root: str  # with a digit after it once a corporate action has changed what it delivers
    expiry: date | None  # None: the symbol holds no real date
    right: Right
    strike: Decimal


def canonical(text: str) -> str:
    """`brk/b` is `BRK.B`, `LSE:VOD` is `VOD.L`, `EURUSD=X` is `EUR/USD` and `BTC-USD` `BTC/USD`.

    Positions are stored under what this returns, so that must always read back as itself.
    """
    if symbol := len(text) <= 100 and _canonical(text):
        return symbol
    raise BadInput(f"{quoted(text)} is not a symbol such as AAPL, BRK.B, EUR/USD or BTC/USD")


@lru_cache(maxsize=10_000)
def _canonical(text: str) -> str | None:
    name, prefix = _tidied(text).removeprefix("$"), ""
    if prefixed := _PREFIX.fullmatch(name):
        prefix, name = prefixed.groups()
    if name.endswith("=X") and name[:-2] in CURRENCIES - {"USD"}:
        name = f"USD{name}"
    venues = exchanges.with_prefix(prefix) if prefix else []
    if abroad := [each for each in venues if each.suffix]:
        return _on_one_of(abroad, name)
    is_index = name.endswith((" INDEX", " COMDTY"))
    name = _ENDING.sub("", name)
    if is_index:  # as Bloomberg writes a future
        return name if _FUTURE.fullmatch(name) else None
    if symbol := _option(name) or _pair(name) or _future(name):
        return symbol  # whoever's prefix it had, it names its own currency or contract
    if _ISIN.fullmatch(name):
        return name
    if not (symbol := _share(name)) or prefix in ("", "US"):
        return symbol
    if venues:
        return None if exchange_of(symbol) else symbol
    return f"{prefix}:{symbol}"


def _tidied(text: str) -> str:
    normal = unicodedata.normalize("NFKC", text)
    visible = "".join(char for char in normal if unicodedata.category(char) != "Cf")
    return " ".join(visible.upper().split())


def _option(name: str) -> str | None:
    if occ := _OCC.fullmatch(name):
        return re.sub(r"\W", "", occ["root"]) + occ["day"] + occ["right"] + occ["mills"]
    for form in _WRITTEN_OPTIONS:
        if (written := form.fullmatch(name)) and (day := _day(written["day"])):
            root, mills = re.sub(r"\W", "", written["root"]), Decimal(written["strike"]) * 1000
            return f"{root}{day:%y%m%d}{written['right'][0]}{int(mills):08}"
    return None


def _day(text: str) -> date | None:
    for form in _DAY_FORMATS:
        with suppress(ValueError):
            day = datetime.strptime(re.sub("[,']", "", text), form).date()  # noqa: DTZ007
            return day if 2000 <= day.year < 2069 else None
    return None


def _pair(name: str) -> str | None:
    pair = _split_pair(name)
    return pair and f"{'BTC' if pair[0] == 'XBT' else pair[0]}/{pair[1]}"


def _future(name: str) -> str | None:
    """`/ESU22` is `ESU22`. `/ES` and `ES1!`, which name no month, are `ES=F`."""
    if _FUTURE.fullmatch(contract := name.removeprefix("/")):
        return contract
    front = _FRONT_MONTH.fullmatch(name)
    return _future(f"{front[1] or front[2]}=F") if front else None


def _share(name: str) -> str | None:
    ticker, _, code = name.rpartition(" ")
    if exchange := _TICKER.fullmatch(ticker.rstrip("/")) and exchanges.with_bloomberg_code(
        code, ticker
    ):
        return _listing(ticker, exchange)
    if share := _SHARE.fullmatch(name):
        if share[2] == "-" and share[3] == "PA":  # a preferred share, which is not in Paris
            return f"{share[1]}.PRA"
        return f"{share[1]}.{share[3]}" if share[3] else name
    ticker, _, suffix = name.rpartition(".")
    exchange = exchanges.BY_SUFFIX.get(suffix)
    return _listing(ticker, exchange) if exchange else None


def _on_one_of(venues: list[Exchange], name: str) -> str | None:
    ticker, dot, suffix = name.rpartition(".")
    if dot and suffix in exchanges.BY_SUFFIX:
        venues, name = [each for each in venues if each.suffix == suffix], ticker
    fitting = (each for each in venues if each.lists(exchanges.padded(name, each)))
    exchange = next(fitting, None) if name.isascii() else None
    return _listing(name, exchange) if exchange else None


def _listing(ticker: str, exchange: Exchange) -> str | None:
    """A class goes after a dash, as in `BT-A.L`. London's `BP.` has a dot for padding."""
    if not _TICKER.fullmatch(ticker := ticker.rstrip("./")):
        return None
    return f"{exchanges.padded(re.sub('[/_. ]', '-', ticker), exchange)}.{exchange.suffix}"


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
    return "option" if _OCC.fullmatch(symbol) else "future" if future_root(symbol) else "equity"


def is_isin(symbol: str) -> bool:
    return bool(_ISIN.fullmatch(symbol))


def exchange_of(symbol: str) -> Exchange | None:
    """Where its suffix says that a share is listed. None for a US share, and for the unknown."""
    ticker, _, suffix = symbol.rpartition(".")
    exchange = exchanges.BY_SUFFIX.get(suffix)
    if not ticker or ":" in symbol or symbol in _US_CLASSES_LIKE_SUFFIXES:
        return None
    return exchange if exchange and exchange.lists(ticker) else None


def is_us_share(symbol: str) -> bool:
    """Whether a share's symbol is a bare ticker, or one with a class such as `BRK.B`."""
    ticker, _, suffix = symbol.partition(".")
    if ticker.isdigit() or not ticker.isalnum() or is_isin(symbol) or exchange_of(symbol):
        return False
    return not suffix or bool(_US_CLASS.fullmatch(suffix)) or symbol in _US_CLASSES_LIKE_SUFFIXES


def respelt(symbol: str) -> str:
    """The listing that a symbol of no known exchange most likely means: `VOD.L` for `VOD.LN`."""
    name = symbol.rpartition(":")[2]
    if "." not in name or exchange_of(name) or is_us_share(name):
        return name
    return _canonical(name.replace(".", " ")) or name


def future_root(symbol: str) -> str | None:
    future = _FUTURE.fullmatch(symbol)
    return future and future[1]


def option_terms(symbol: str) -> OptionTerms | None:
    if not (occ := _OCC.fullmatch(symbol)):
        return None
    right: Right = "call" if occ["right"] == "C" else "put"
    return OptionTerms(occ["root"], _day(occ["day"]), right, Decimal(occ["mills"]) / 1000)


def underlying(symbol: str) -> str:
    """The share that an option's root stands for, or else the symbol itself."""
    if not (occ := _OCC.fullmatch(symbol)):
        return symbol
    root = occ["root"].rstrip("0123456789")
    return _OPTION_ROOTS.get(root, root)


def comparable(symbol: str) -> str:
    """As lists and halts compare it: feeds also write BRK.B as BRKB, and NOVO-B.CO as NOVOB.CO."""
    symbol = respelt(symbol)
    return symbol.replace("-" if exchange_of(symbol) else ".", "")


def names_covering(symbol: str, related: Iterable[str] = ()) -> list[str]:
    """The `comparable` names that stop a symbol when they are restricted or halted.

    A name covers its options, its share classes, each pair that holds it and each listing with
    that ticker. `ES=F` covers every month of ES.
    """
    return [name for each in (symbol, *related) for name in _names_covering(each)]


@lru_cache(maxsize=10_000)
def _names_covering(symbol: str) -> tuple[str, ...]:
    share, legs = respelt(underlying(symbol)), symbol.split("/")
    ticker = share.partition(".")[0]
    company = ticker.partition("-")[0]
    names = [symbol, share, ticker.replace("-", "."), company, *legs, "/".join(legs[::-1])]
    if exchange := exchange_of(share):
        names += [f"{company}.{exchange.suffix}", ticker.lstrip("0")]
    if root := future_root(symbol):
        names.append(f"{root}=F")
    if option := _OCC.fullmatch(symbol):
        names.append(option["root"].rstrip("0123456789"))
    return tuple(dict.fromkeys(map(comparable, names)))


def listed(text: str) -> str:
    """An entry of a list, where `GME AMC` lacks a comma and would pass for the share GME.AMC."""
    symbol, written = canonical(text), _tidied(text)
    words = _ENDING.sub("", written.rpartition(":")[2].strip().removeprefix("$"))
    share = _SHARE.fullmatch(words)
    first, separator, second = share.groups() if share else ("", None, None)
    if not second or written.endswith(" EQUITY"):
        is_two = False
    elif "/" in symbol:
        is_two = separator == " " and second in ("BTC", "ETH")
    elif _ISSUE_SUFFIX.fullmatch(second) or (first in _WITH_CLASSES and second in ("A", "B")):
        is_two = False
    else:
        is_two = separator == " " or (len(second) == 3 and separator != ".")
    if is_two:
        raise BadInput(
            f"{quoted(text)} is not a symbol; put a comma between {first} and {second}, "
            f"or write {symbol} if that is one"
        )
    return symbol


Symbol = Annotated[str, AfterValidator(canonical)]
ListedSymbol = Annotated[str, AfterValidator(listed)]
