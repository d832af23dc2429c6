"""The cells of an .xlsx workbook, as the text that a CSV file would hold."""

import io
import warnings
from datetime import date, datetime, time
from decimal import Decimal
from itertools import islice
from pathlib import Path

from ordergate_contracts.errors import BadInput

_MAX_COLUMNS = 200
_BLANK_ROW = (None,) * _MAX_COLUMNS
_MAX_ROWS = 1_048_576  # Excel's own limit


class NumberCell(str):
    """A cell that was stored as a number, so that its decimal mark is not in question."""


def sheets_in(
    path: Path, raw: bytes, most_rows: int | None
) -> dict[str, list[tuple[int, list[str]]]]:
    """The rows that are not blank, with their numbers, for each sheet that is not hidden."""
    import openpyxl

    sheets = {}
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
            book = openpyxl.load_workbook(io.BytesIO(raw), read_only=True, data_only=True)
            for sheet in book.worksheets:
                if sheet.sheet_state == "visible":
                    # The size that a sheet declares is often wrong, so the bounds are ours.
                    rows = sheet.iter_rows(1, _MAX_ROWS, 1, _MAX_COLUMNS, values_only=True)
                    filled = (each for each in enumerate(rows, 1) if tuple(each[1]) != _BLANK_ROW)
                    sheets[sheet.title] = [
                        (number, ["" if value is None else _text(value) for value in row])
                        for number, row in islice(filled, most_rows)
                    ]
    except Exception as error:  # openpyxl lets through whatever its parsers raise
        cause = f"this workbook is damaged ({type(error).__name__})"
        raise BadInput(f"{path}: {cause}; save it again, or as CSV") from None
    return sheets


def _text(value: object) -> str:
    if isinstance(value, int | float) and not isinstance(value, bool):
        # Excel shows 15 digits, and the rest is the noise of binary fractions.
        return NumberCell(f"{Decimal(f'{value:.15g}'):f}")
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    return value.isoformat() if isinstance(value, date | time) else str(value).strip()
