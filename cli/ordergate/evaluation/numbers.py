"""Reads the numbers in a text as a person would."""

import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

Unit = Literal["usd", "percent", "bps", "times"]

_MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?"
    r"|Sep(?:t|tember)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)\b"
)
_YEAR = r"(?:19|20)\d\d"
_DAY = r"[0-3]?\d(?:st|nd|rd|th)?"
_AVERAGE = r"(?:[SED]MA|MA|moving average)"
_USUAL_PERIOD = r"(?:5|9|10|12|20|21|26|50|100|200)"
_SPAN = r"(?i:minute|hour|day|week|month|year|period|bar|session)"
_ENDS = r"(?![\w%]|[.,]\d)"

# Digits that name something, or say when, and so claim nothing about the market.
_NOT_CLAIMS = re.compile(
    r"(?<![\w.$])(?:"
    + "|".join(
        [
            r"https?://\S+",
            r"(?i:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})",
            r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?)?",
            rf"\d\d?/\d\d?/{_YEAR}{_ENDS}",
            rf"(?:[01]?\d|2[0-3]):[0-5]\d(?::[0-5]\d)?{_ENDS}|\d\d?(?::\d\d)? ?(?i:[ap]m)\b",
            rf"{_DAY} {_MONTH}(?:,? {_YEAR}{_ENDS})?",
            rf"{_MONTH} (?:{_YEAR}|{_DAY}(?:,? {_YEAR})?){_ENDS}",
            rf"(?:Q[1-4]|H[12]|FY|fiscal|in|since) {_YEAR}{_ENDS}",
            r"[A-Za-z]{1,20}-\d+(?![\d%]|[.,]\d)",  # RSI-14
            r"[A-Z]{2,10}\(\d{1,3}(?:, ?\d{1,3}){0,3}\)",  # MACD(12, 26, 9)
            rf"{_AVERAGE} {_USUAL_PERIOD}{_ENDS}|{_USUAL_PERIOD} {_AVERAGE}\b",
            rf"\d+(?:- and \d+|/\d+)?-{_SPAN}\b",
            rf"(?i:in|over|within|last|past|next) \d{{1,3}} {_SPAN}s?\b",
            r"\d+m (?:chart|bar|candle|timeframe)",
            r"\d+-[KQ]\b|\d{4,6}\.[A-Z]{1,2}\b",  # a filing, and a ticker such as 0700.HK
            r"(?i:S&P|Nasdaq|Russell|FTSE|Nikkei|DAX|CAC|Stoxx|Dow) "
            rf"(?:30|40|50|100|225|250|500|600|[123]000){_ENDS}",
            r"9[059]% (?i:(?:one-day |1-day |daily )?(?:VaR|value at risk))",
            r"#\d+",
            r"(?m:^\d\d?[.)] )",  # an item of a list
        ]
    )
    + ")"
)
_CLAIM = re.compile(
    r"""(?<![\w.])
    (?:(?P<rise>up|rose|gained|climbed|jumped)\ (?:by\ )?
      |(?P<fall>down|fell|lost|dropped|slid)\ (?:by\ )?)?
    (?P<sign>(?<![%)])[-+])? (?P<currency>(?:US)?\$|[€£¥])? (?P<late_sign>(?<=\$)-)?
    (?P<digits>(?>(?:\d{1,3}(?:,\d{3}){1,6}(?!\d)|\d{1,20})(?:\.\d{1,20})?|\.\d{1,20}))
    (?:(?P<letter>k|mm|m|bn|b|t)|\ ?(?P<word>thousand|million|billion|trillion|bn))?
    (?:[ -]?(?P<percent>%|(?:percent|per\ cent|percentage\ points?|pct|pp)\b)
      |[ -]?(?P<bps>(?:bps?|basis\ points?)\b)
      |(?P<times>x\b|\u00d7)
      |(?!\w|\.\d))""",
    re.VERBOSE | re.IGNORECASE,
)
_POWERS = {
    **dict.fromkeys(["k", "thousand"], 3),
    **dict.fromkeys(["m", "mm", "million"], 6),
    **dict.fromkeys(["b", "bn", "billion"], 9),
    **dict.fromkeys(["t", "trillion"], 12),
}
_TYPOGRAPHY = str.maketrans("\u2212\u2013\u2011\u00a0\u202f", "---  ")


@dataclass(frozen=True)
class WrittenNumber:
    written: str
    value: Decimal  # its exponent is that of the last digit shown
    unit: Unit | None = None
    is_signed: bool = False

    @property
    def digits(self) -> int:
        return len(self.value.as_tuple().digits)

    @property
    def step(self) -> Decimal:
        """What the last digit shown is worth."""
        return Decimal(1).scaleb(int(self.value.as_tuple().exponent))


def numbers_in(text: str) -> list[WrittenNumber]:
    plain = _NOT_CLAIMS.sub(" ; ", text.translate(_TYPOGRAPHY))
    return [_read_number(found) for found in _CLAIM.finditer(plain)]


def _read_number(found: re.Match[str]) -> WrittenNumber:
    power = _POWERS.get((found["letter"] or found["word"] or "").lower(), 0)
    value = Decimal(found["digits"].replace(",", "")).scaleb(power)
    sign = found["sign"] or found["late_sign"]
    units: dict[Unit, str | None] = {
        "percent": found["percent"],
        "bps": found["bps"],
        "times": found["times"],
        "usd": found["currency"],
    }
    return WrittenNumber(
        found[0],
        -value if sign == "-" or (found["fall"] and not sign) else value,
        next((unit for unit, mark in units.items() if mark), None),
        # A fall is often recorded by its size, as a drawdown is, but a rise never as a negative.
        is_signed=bool(sign or found["rise"]),
    )
