"""What a person can say about a file when it does not say so itself."""

from typing import Annotated, Literal
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator

from ordergate_contracts.errors import quoted
from ordergate_contracts.models import StrictModel
from ordergate_contracts.symbols import Symbol, canonical

DateOrder = Literal["dmy", "mdy", "ymd"]
DecimalMark = Literal["point", "comma"]
ColumnName = Literal[
    "date",
    "time",
    "open",
    "high",
    "low",
    "close",
    "volume",
    "symbol",
    "quantity",
    "value",
    "side",
    "type",
    "cost",
    "basis",
    "currency",
    "exchange",
    "price",
    "amount",
    "fees",
]

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


def _separator(text: str) -> str:
    separator = _SEPARATOR_NAMES.get(text.lower(), text)
    if len(separator) != 1 or separator in '"\r\n':
        raise ValueError(f"must be one character, tab or space, not {quoted(text)}")
    return separator


def _encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise ValueError(f"{quoted(name)} is not an encoding such as utf-8 or cp1251") from None
    return name


def _timezone(name: str) -> str:
    known = {zone.lower(): zone for zone in available_timezones()}
    if name.lower() not in known:
        raise ValueError(f"{quoted(name)} is not a time zone such as UTC or America/New_York")
    return known[name.lower()]


def _read_as(symbols: dict[str, str]) -> dict[str, str]:
    return {
        written.upper(): symbol if symbol.lower() == "none" else canonical(symbol)
        for written, symbol in symbols.items()
    }


class ReadOptions(StrictModel):
    kind: Literal["bars", "positions", "activity", "news"] | None = None
    date_order: DateOrder | None = None
    decimal: DecimalMark | None = None
    separator: Annotated[str, AfterValidator(_separator)] | None = None
    encoding: Annotated[str, AfterValidator(_encoding)] | None = None
    timezone: Annotated[str, AfterValidator(_timezone)] | None = None
    # A heading, or a number counted from 1, for each column that is not recognised.
    columns: dict[ColumnName, str | int] = {}
    # Whose bars to read, from a file that holds several symbols.
    ticker: Symbol | None = None
    # Our symbol, or "none", for a ticker, an ISIN or a name as the file writes it.
    read_as: Annotated[dict[str, str], AfterValidator(_read_as)] = {}

    @property
    def zone(self) -> ZoneInfo | None:
        return ZoneInfo(self.timezone) if self.timezone else None
