"""Printing for people. Text from a signal, a model or a file is never read as markup."""

import json
import os
import shlex
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

from rich.console import Console, ConsoleOptions, Group, RenderableType
from rich.segment import Segment
from rich.text import Text

from ordergate.views.layout import Column, Facts, Table, segments, wrapped

Json = dict[str, Any]

_PIPE_WIDTH = 140  # a pipe has no edge to wrap at, unless COLUMNS gives it one


class _Screen(Console):
    """Rich's own wrapping cuts long words, and leaves spaces at the ends of lines."""

    def __init__(self, *, stderr: bool) -> None:
        super().__init__(markup=False, emoji=False, highlight=False, stderr=stderr)
        if not (self.is_terminal or os.environ.get("COLUMNS", "").isdecimal()):
            self.width = _PIPE_WIDTH

    def print(self, *objects: Any, **options: Any) -> None:
        options.setdefault("crop", False)
        super().print(*objects, **options)

    def render(
        self, renderable: RenderableType, options: ConsoleOptions | None = None
    ) -> Iterable[Segment]:
        options = options or self.options
        if not isinstance(renderable, Text):
            return super().render(renderable, options)
        is_whole = options.no_wrap or renderable.no_wrap
        lines = [renderable] if is_whole else wrapped(renderable, options.max_width)
        return segments(lines, self, renderable.end)


out = _Screen(stderr=False)
err = _Screen(stderr=True)

_COLOURS = {
    "green": "pass completed approved succeeded filled",
    "yellow": "needs_approval awaiting_approval pending pending_approval review warning expired",
    "red": "blocked block rejected failed denied halted uncertain",
    "cyan": "running authorized executing sent accepted partially_filled",
}
_STYLES = {word: colour for colour, words in _COLOURS.items() for word in words.split()}


def text(value: object, style: str = "") -> Text:
    """Any value as plain text, with the characters that could steer a terminal made visible."""
    shown = "".join(
        char
        if char == "\n" or unicodedata.category(char) not in ("Cc", "Cf", "Cs")
        else char.encode("unicode_escape").decode()
        for char in ("" if value is None else str(value))
    )
    return Text(shown, style)


def unbroken(line: str, style: str = "") -> Text:
    """A line that only the terminal may wrap, so that a command in it can be copied."""
    return Text.assemble(text(line, style), no_wrap=True)


def command(*words: str, home: Path | None = None) -> str:
    """A command to suggest, aimed at the same stack as the one that was typed."""
    return shlex.join(["ordergate", *words, *(["--home", str(home)] if home else [])])


def state(word: str) -> Text:
    """An outcome, a status or a severity, in its colour."""
    return text(word, _STYLES.get(word, "dim"))


def number(value: str | Decimal | None) -> str:
    return "" if value is None else f"{Decimal(value):,f}"


def dollars(digits: str | Decimal | None) -> str:
    from ordergate_contracts.values import usd  # slow to import, and --help does not need it

    return "" if digits is None else usd(Decimal(digits))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def timestamp(iso: str) -> str:
    """To the second, with a space for the T."""
    return iso[:19].replace("T", " ")


def table(*headings: str, rows: Sequence[Sequence[object]], note: Text | None = None) -> Table:
    """A table whose cells stay text. A heading that starts with > is aligned right."""
    columns = [
        Column(text(name.lstrip(">"), "bold"), [_cell(row[n]) for row in rows], name[:1] == ">")
        for n, name in enumerate(headings)
    ]
    return Table(columns, note)


def record_table(rows: Sequence[Mapping[str, object]], note: Text | None = None) -> Table:
    """A table of rows that are keyed by heading, without the columns that have no value."""
    headings = [name for name in (rows[0] if rows else ()) if any(row[name] for row in rows)]
    return table(*headings, rows=[[row[name] for name in headings] for row in rows], note=note)


def print_json(value: Any) -> None:
    print(json.dumps(value), flush=True)


def facts(rows: Mapping[str, object]) -> Facts:
    """Labels and values, without the rows that have no value."""
    return Facts([(text(label, "dim"), _cell(value)) for label, value in rows.items() if value])


def lines(*parts: RenderableType | None) -> Group:
    """The parts that there are, one under another. A string is plain text."""
    return Group(*(text(p) if isinstance(p, str) else p for p in parts if p is not None))


def sections(*parts: RenderableType | None) -> Group:
    """The parts that there are, with an empty line between them."""
    spaced = [item for part in parts if part is not None for item in (part, Text())]
    return Group(*spaced[:-1])


def _cell(value: object) -> Text:
    return value if isinstance(value, Text) else text(value)
