"""Splits a workbook, or a delimited text file with any separator, into rows."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ordergate_contracts.errors import BadInput, quoted, suggest
from ordergate_importers.read_options import ReadOptions
from ordergate_importers.tables.file_kinds import MAX_BYTES, is_workbook, refuse_markup
from ordergate_importers.tables.headings import folded, meanings
from ordergate_importers.tables.workbook import sheets_in
from ordergate_runtime.config.text_file import decode, read_bytes

_OPTIONAL_COLUMNS = ("volume", "value", "side", "type", "cost", "basis", "currency", "exchange")
_SAMPLE_CHARACTERS = 20_000
# The comma comes late because it is also a decimal mark, and the space last.
_SEPARATORS = "\t;|, "
_INVISIBLE = re.compile("[\ufeff\u200b\u200e\u200f\u202a-\u202e\u2060\x1a]")
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?(?=\n)', re.IGNORECASE)
_NOT_UTF8 = "the file is not UTF-8, and is read as Windows-1252; --encoding changes that"


class Row(NamedTuple):
    line: int
    cells: list[str]  # with no blanks at the end
    width: int = 0  # counting those blanks

    def cell(self, index: int | None) -> str:
        return self.cells[index] if index is not None and index < len(self.cells) else ""

    def columns(self) -> set[str]:
        """The columns that this row names, if it is a row of headings."""
        return {column for cell in self.cells for column in meanings(cell)}


@dataclass
class Table:
    path: Path
    options: ReadOptions
    separator: str
    rows: list[Row]
    encoding_assumed: bool
    _notes: dict[str, list[int]] = field(default_factory=dict)
    _unread: list[tuple[int, str]] = field(default_factory=list)

    def __post_init__(self) -> None:
        if self.encoding_assumed:
            for row in self.rows:
                if not "".join(row.cells).isascii():
                    self.warn(row, _NOT_UTF8)

    def located(self, row: Row, cause: str) -> str:
        return f"{self.path}:{row.line}: {cause}"

    def refusal(self, row: Row, cause: str) -> BadInput:
        note = f" ({_NOT_UTF8})" if self.encoding_assumed else ""
        return BadInput(self.located(row, cause + note))

    def warn(self, row: Row, note: str) -> None:
        self._notes.setdefault(note, []).append(row.line)

    def leave_unread(self, row: Row, cause: str) -> None:
        self._unread.append((row.line, cause))

    def unread(self) -> list[str]:
        return [f"line {line}: {cause}" for line, cause in sorted(self._unread)]

    def warnings(self) -> list[str]:
        """Each note once, with the lines that it applies to."""
        notes = sorted(self._notes.items(), key=lambda note: min(note[1]))
        return [f"{_lines(sorted(set(lines)))}: {note}" for note, lines in notes]

    def column(self, header: Row, name: str) -> int | None:
        """Where a column is: where the options say, or else under its likeliest heading."""
        for chosen, wanted in self.options.columns.items():
            if chosen == name:
                if name in _OPTIONAL_COLUMNS and str(wanted).lower() == "none":
                    return None
                return self._chosen_column(header, name, str(wanted))
        ranks = {
            index: rank
            for index, cell in enumerate(header.cells)
            if (rank := meanings(cell).get(name)) is not None
        }
        best = [index for index, rank in ranks.items() if rank == min(ranks.values())]
        if len(best) > 1 and name in ("open", "high", "low", "close", "volume", "quantity"):
            raise self.refusal(
                header,
                f"columns {best[0] + 1} and {best[1] + 1} could both be the {name}; "
                f"use --column {name}={best[0] + 1} or --column {name}={best[1] + 1}",
            )
        return best[0] if best else None

    def columns_named(self, row: Row) -> set[str]:
        """The columns that a row names, counting headings given in the options."""
        cells = {folded(cell) for cell in row.cells}
        chosen = self.options.columns.items()
        return row.columns() | {
            name for name, wanted in chosen if isinstance(wanted, str) and folded(wanted) in cells
        }

    def check_width(self, row: Row, model: Row) -> None:
        """Refuse a row that spills past the headings, since its values have shifted."""
        if len(row.cells) > len(model.cells) and row.width > model.width:
            raise self.refusal(
                row,
                f"{len(row.cells)} values where line {model.line} has {len(model.cells)}; "
                f"put quotes around any value that holds {self.separator!r}",
            )

    def _chosen_column(self, header: Row, name: str, wanted: str) -> int:
        headings = [folded(cell) for cell in header.cells]
        if folded(wanted) and folded(wanted) in headings:
            return headings.index(folded(wanted))
        if wanted in map(str, range(1, max(len(row.cells) for row in self.rows) + 1)):
            return int(wanted) - 1
        hint = suggest(wanted, (cell[:40].lower() for cell in header.cells[:30] if cell))
        raise self.refusal(header, f"--column {name}: no column {quoted(wanted)}; {hint}")


def read_lines(path: Path, options: ReadOptions) -> Table:
    """A table whose rows are the lines that are not blank, each as one cell."""
    raw = read_bytes(path, MAX_BYTES)
    if is_workbook(path, raw):
        raise BadInput(f"{path}: this is a workbook; save its table as CSV")
    text, encoding_assumed = text_in(path, raw, options.encoding)
    rows = [Row(number, [line]) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    return Table(path, options, "", rows, encoding_assumed)


def read_table(path: Path, options: ReadOptions) -> Table:
    return table_in(path, read_bytes(path, MAX_BYTES), options)


def table_in(path: Path, raw: bytes, options: ReadOptions, most_rows: int | None = None) -> Table:
    """It reads no further than `most_rows`, on each sheet."""
    if is_workbook(path, raw):
        return _sheets_as_table(path, raw, options, most_rows)
    text, encoding_assumed = text_in(path, raw, options.encoding)
    refuse_markup(path, text)
    if declared := _SEPARATOR_LINE.match(text):
        text = text[declared.end() :]
    separator = options.separator or (declared[1] if declared else _likely_separator(text))
    try:
        rows = list(islice(_rows(text, separator), most_rows))
    except BadInput as error:
        raise BadInput(f"{path}:{error}") from None
    if not rows:
        raise BadInput(f"{path}: the file is empty")
    return Table(path, options, separator, rows, encoding_assumed)


def _sheets_as_table(path: Path, raw: bytes, options: ReadOptions, most_rows: int | None) -> Table:
    """The sheets, one under another, as some exports stack their tables."""
    table = Table(path, options, "", [], encoding_assumed=False)
    sheets = {name: rows for name, rows in sheets_in(path, raw, most_rows).items() if rows}
    last = 0
    for name, numbered in sheets.items():
        rows = [row for number, cells in numbered if (row := _row(last + number, cells)).cells]
        if not rows:
            continue
        if len(sheets) > 1 and not any(len(table.columns_named(row)) > 1 for row in rows[:100]):
            table.warn(rows[0], f"skipped: the sheet {quoted(name)} has no headings that we know")
            continue
        if last:
            table.warn(rows[0], f"line {last + 1} is the first row of the sheet {quoted(name)}")
        table.rows += rows
        last = rows[-1].line
    if not table.rows:
        raise BadInput(f"{path}: no sheet of this workbook holds a table with headings")
    return table


def text_in(path: Path, raw: bytes, encoding: str | None) -> tuple[str, bool]:
    """The text, and whether its encoding had to be assumed."""
    advice = "save it as UTF-8, or name its encoding, as in --encoding cp1251"
    try:
        text, assumed = (raw.decode(encoding), False) if encoding else decode(raw, path)
    except (BadInput, UnicodeError):
        raise BadInput(f"{path}: not {encoding or 'UTF-8'} text; {advice}") from None
    if "\0" in text:
        raise BadInput(f"{path}: not a text file; save it as CSV, or use --encoding")
    return _INVISIBLE.sub("", text).replace("\r\n", "\n").replace("\r", "\n"), assumed


def _likely_separator(text: str) -> str:
    """The one that reveals the most headings or, with none, that splits most lines."""

    def score(separator: str) -> tuple[int, bool]:
        rows: list[Row] = []
        with suppress(BadInput):  # the sample may end inside a quoted value
            for row in _rows(text[:_SAMPLE_CHARACTERS], separator):
                rows.append(row)
        split = [row for row in rows if len(row.cells) > 1]
        splits_most = len(split) * 2 > len(rows)
        known = max((len(row.columns()) for row in split), default=0)
        return (known if known > 1 else 0), splits_most

    best = max(_SEPARATORS[:-1], key=score)
    # Any sentence splits at its spaces into words that may be headings.
    return best if any(score(best)) or not score(" ")[1] else " "


def _rows(text: str, separator: str) -> Iterator[Row]:
    lines = io.StringIO(text).readlines()
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    while (start := reader.line_num) < len(lines):
        try:
            cells = next(reader)
        except csv.Error:
            if len(lines[start]) > csv.field_size_limit():
                raise BadInput(f"{start + 1}: this line is too long for a table") from None
            if reader.line_num > start + 1 or lines[start].count('"') % 2:
                raise BadInput(f"{start + 1}: a quote opens here and is never closed") from None
            cells = next(csv.reader([lines[start]], delimiter=separator, skipinitialspace=True))
        cells = [
            _without_text_marks(cell) if cell.startswith(("=", "'")) else cell.strip()
            for cell in cells
        ]
        if (row := _row(start + 1, cells)).cells:
            yield row


def _row(line: int, cells: list[str]) -> Row:
    end = len(cells)
    while end and not cells[end - 1]:
        end -= 1
    return Row(line, cells[:end], len(cells))


def _without_text_marks(cell: str) -> str:
    """A value without the marks that keep a spreadsheet from changing it: ="0700" or '0700."""
    return cell.strip().removeprefix("=").strip("\"'")


def _lines(lines: list[int]) -> str:
    if len(lines) == 1:
        return f"line {lines[0]}"
    if lines[-1] - lines[0] == len(lines) - 1:
        return f"lines {lines[0]} to {lines[-1]}"
    more = f" and {len(lines) - 5:,} more" if len(lines) > 5 else ""
    return f"lines {', '.join(map(str, lines[:5]))}{more}"
