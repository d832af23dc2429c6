"""Numbers as exports write them: $1,234.50, 1.234,50 €, (12), 1.2M."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from decimal import Decimal

from ordergate_contracts.currencies import currency_code
from ordergate_contracts.errors import quoted
from ordergate_contracts.symbols import CURRENCIES
from ordergate_importers.read_options import DecimalMark
from ordergate_importers.tables.headings import currency_in
from ordergate_importers.tables.table import Row, Table
from ordergate_importers.tables.workbook import NumberCell

_MISSING = re.compile(
    r"[-\u2013\u2014.?]*|[+-]?(nan|inf|infinity)|null|none|nil|n[/.]?[ad]\.?|<na>|\\n|#.*",
    re.IGNORECASE,
)
_PLAIN = re.compile(r"\d{1,15}(\.\d{1,30})?", re.ASCII)
_MONEY = "|".join([r"(?:US|CA?|AU?|NZ|HK|S|R)?\$", "[€£¥₹₽₩₺₪円元]|zł|kr\\.?", *sorted(CURRENCIES)])
_SCALES = {"k": 3, "m": 6, "mm": 6, "mn": 6, "mio": 6, "b": 9, "bn": 9, "mrd": 9, "t": 12}
_SCALES |= {"тыс": 3, "млн": 6, "млрд": 9, "万": 4, "萬": 4, "亿": 8, "億": 8}
_FIGURE = re.compile(
    rf"(?P<before>[+-]?) ?(?:{_MONEY})? ?(?P<after>[+-]?)(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?)"
    rf"(?:e(?P<exponent>[+-]?\d{{1,3}}))? ?(?:(?P<scale>{'|'.join(_SCALES)})\.?)?"
    rf" ?(?:{_MONEY})?(?P<last>-?)",
    re.IGNORECASE,
)
_LOOKALIKES = str.maketrans({"\u2212": "-", "\u2013": "-", "\u2019": "'"})
# Groups of three, or of two before the last three as in India.
_DIGITS: dict[DecimalMark, re.Pattern[str]] = {
    "point": re.compile(r"(\d*|[1-9]\d{0,2}(?:[,' ]\d{2,3})*[,' ]\d{3})(?:\.(\d*))?"),
    "comma": re.compile(r"(\d*|[1-9]\d{0,2}(?:[.' ]\d{3})+)(?:,(\d*))?"),
}
_SIGNS = {"€": "EUR", "£": "GBP", "₹": "INR", "₩": "KRW", "US$": "USD", "HK$": "HKD"}
_SIGNS |= {"CA$": "CAD", "C$": "CAD", "AU$": "AUD", "A$": "AUD", "R$": "BRL", "zł": "PLN"}
_SIGN = re.compile("|".join([*map(re.escape, _SIGNS), *sorted(CURRENCIES)]))
_PENCE = re.compile(r"\(p\)|\bpence\b", re.IGNORECASE)
_LARGEST = Decimal("1e15")
_SMALLEST = Decimal("1e-18")


def is_missing(cell: str) -> bool:
    return _MISSING.fullmatch(cell) is not None


def is_figure(cell: str) -> bool:
    return parse_figure(cell, "point") is not None or parse_figure(cell, "comma") is not None


def has_scale(cell: str) -> bool:
    figure = _FIGURE.fullmatch(cell)
    return bool(figure and figure["scale"])


def currency_named(cell: str) -> str:
    """The currency in a column of them, or nothing. Raises BadInput for what is no currency."""
    text = unicodedata.normalize("NFKC", cell).strip(" .")
    if is_missing(text) or text == "$":
        return ""
    return _SIGNS.get(text) or currency_code(text)


def currency_shown(heading: str, cell: str) -> str:
    """The currency that a figure or its heading names, if any. A bare $ may be anyone's."""
    if _PENCE.search(heading):
        return "GBX"
    sign = _SIGN.search(cell)
    if not sign and (named := currency_in(heading)):
        return named
    sign = sign or _SIGN.search(heading)
    return _SIGNS.get(sign[0], sign[0]) if sign else ""


def read_figure(table: Table, row: Row, cell: str, name: str, mark: DecimalMark) -> Decimal | None:
    """A cell's number, or None where the file says that there is none."""
    number = parse_figure(cell, mark)
    if number is None:
        if is_missing(cell):
            return None
        hint = f" with a decimal {mark}; correct it, or use --decimal" if is_figure(cell) else ""
        raise table.refusal(row, f"{name}: {quoted(cell)} is not a number{hint}")
    if number and not _SMALLEST <= abs(number) < _LARGEST:
        raise table.refusal(row, f"{name}: must be between 1e-18 and 1e15, not {quoted(cell)}")
    return number


def decimal_mark(
    table: Table, rows: list[Row], columns: Iterable[int | None], usual: DecimalMark | None
) -> DecimalMark:
    """The mark that these columns show or, failing that, the others. `usual` breaks a tie."""
    if table.options.decimal:
        return table.options.decimal
    indexes = list(columns)
    cells = ((row, row.cell(index)) for row in rows for index in indexes)
    votes: Counter[DecimalMark] = Counter()
    ambiguous = None
    for row, cell in cells:
        point, comma = parse_figure(cell, "point"), parse_figure(cell, "comma")
        if (point is None) != (comma is None):
            votes["comma" if point is None else "point"] += 1
            if votes.total() == 100:
                break
        elif point != comma:
            ambiguous = ambiguous or (row, f"{quoted(cell)} could be {point:f} or {comma:f}")
    if votes:
        return votes.most_common(1)[0][0]
    if not ambiguous:
        return "point"
    if len(shown := _marks_shown(rows)) == 1:
        return shown.pop()
    row, question = ambiguous
    if not usual:
        raise table.refusal(row, f"{question}; use --decimal point or --decimal comma")
    table.warn(row, f"{question}; read with a decimal {usual}, which --decimal changes")
    return usual


def _marks_shown(rows: list[Row]) -> set[DecimalMark]:
    shown: set[DecimalMark] = set()
    for cell in (cell for row in rows for cell in row.cells):
        fitting = [mark for mark in _DIGITS if parse_figure(cell, mark) is not None]
        if len(fitting) == 1:
            shown.update(fitting)
    return shown


def parse_figure(cell: str, mark: DecimalMark) -> Decimal | None:
    if isinstance(cell, NumberCell) or (mark == "point" and _PLAIN.fullmatch(cell)):
        return Decimal(cell)
    if len(cell) > 60:
        return None
    text = unicodedata.normalize("NFKC", cell).translate(_LOOKALIKES)
    if bracketed := re.fullmatch(rf"(?:{_MONEY})? ?\((.*)\)", text):
        text = f"-{bracketed[1].strip()}"
    figure = _FIGURE.fullmatch(text)
    if figure and figure["exponent"]:  # what comes before an exponent has no thousands
        mark = "comma" if "," in figure["digits"] else "point"
    digits = figure and _DIGITS[mark].fullmatch(figure["digits"])
    if not figure or not digits:
        return None
    sign = figure["before"] + figure["after"] + figure["last"]
    if len(sign) > 1:
        return None
    whole = re.sub(r"\D", "", digits[1]) or "0"
    exponent = int(figure["exponent"] or 0) + _SCALES.get((figure["scale"] or "").lower(), 0)
    return Decimal(f"{sign}{whole}.{digits[2] or ''}e{exponent}")
