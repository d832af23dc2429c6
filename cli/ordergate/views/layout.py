"""Fits text and tables to a width. Lines break only at spaces, so no figure or id is ever cut."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.segment import Segment
from rich.text import Text

_GAP = 2
_LONGEST_LABEL = 20  # a longer cell with a space in it is prose, which may wrap
_NARROWEST_PROSE = 32


def wrapped(text: Text, width: int) -> list[Text]:
    """The lines of a text. A word that is longer than the width overhangs it."""
    lines = []
    for paragraph in text.split(allow_blank=True):
        plain, start, end, hang = paragraph.plain, 0, 0, ""
        for word in re.finditer(r"\S+", plain):
            if end > start and cell_len(hang + plain[start : word.end()]) > width:
                lines.append(Text.assemble(hang, paragraph[start:end]))
                start, hang = word.start(), "  " if plain.startswith(("• ", "  ")) else ""
            end = word.end()
        lines.append(Text.assemble(hang, paragraph[start:end]))
    return lines


def segments(lines: Sequence[Text], console: Console, end: str = "\n") -> Iterator[Segment]:
    yield from Text("\n").join(lines).render(console)
    yield Segment(end)


@dataclass(frozen=True)
class Column:
    heading: Text
    cells: list[Text]
    is_right: bool = False

    @property
    def width(self) -> int:
        return max(cell_len(line) for c in (self.heading, *self.cells) for line in _lines(c))

    @property
    def is_prose(self) -> bool:
        return any(" " in c.plain and c.cell_len > _LONGEST_LABEL for c in self.cells)

    @property
    def least_width(self) -> int:
        if not self.is_prose:
            return self.width
        longest = max(cell_len(word) for cell in self.cells for word in ["", *cell.plain.split()])
        return max(longest, self.heading.cell_len, min(self.width, _NARROWEST_PROSE))


@dataclass(frozen=True)
class Table:
    """Columns that do not fit move to a line under their row: prose first, then the last."""

    columns: list[Column]
    note: Text | None = None

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        if not self.columns:
            return
        kept, room = list(self.columns), options.max_width
        while len(kept) > 1 and _span([column.least_width for column in kept]) > room:
            kept.pop(max(range(1, len(kept)), key=lambda index: (kept[index].is_prose, index)))
        moved = [column for column in self.columns if not any(column is each for each in kept)]
        widths = _widths(kept, room)
        rights = [column.is_right for column in kept]
        lines = _row([column.heading for column in kept], widths, rights)
        for index in range(len(kept[0].cells)):
            lines += _row([column.cells[index] for column in kept], widths, rights)
            lines += [Text(" " * _GAP) + line for line in _under(moved, index, room - _GAP)]
        rule = max(_span(widths), *(line.cell_len for line in lines))
        lines.insert(1, Text("─" * min(rule, room), "dim"))
        yield from segments([*lines, *(wrapped(self.note, room) if self.note else [])], console)


@dataclass(frozen=True)
class Facts:
    rows: list[tuple[Text, Text]]

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        labels = max((label.cell_len for label, _ in self.rows), default=0)
        widths = [labels, max(options.max_width - labels - _GAP, 1)]
        for row in self.rows:
            yield from segments(_row(row, widths, [False, False]), console)


@dataclass(frozen=True)
class Indented:
    content: RenderableType
    spaces: int

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        inner = options.update_width(options.max_width - self.spaces)
        for line in Segment.split_lines(console.render(self.content, inner)):
            yield from (Segment(" " * self.spaces if line else ""), *line, Segment.line())


def _lines(cell: Text) -> list[str]:
    return cell.plain.split("\n")


def _span(widths: Sequence[int]) -> int:
    return sum(widths) + _GAP * (len(widths) - 1)


def _widths(columns: Sequence[Column], room: int) -> list[int]:
    """The least that each column needs, with what is left shared among the prose."""
    widths = [column.least_width for column in columns]
    wanted = [column.width - least for column, least in zip(columns, widths, strict=True)]
    spare = max(room - _span(widths), 0)
    for place, index in enumerate(sorted(range(len(columns)), key=wanted.__getitem__)):
        more = min(wanted[index], spare // (len(columns) - place))
        widths[index], spare = widths[index] + more, spare - more
    return widths


def _row(cells: Sequence[Text], widths: Sequence[int], rights: Sequence[bool]) -> list[Text]:
    stacks = [wrapped(cell, width) for cell, width in zip(cells, widths, strict=True)]
    lines = []
    for depth in range(max(map(len, stacks))):
        parts = []
        for stack, width, is_right in zip(stacks, widths, rights, strict=True):
            part = stack[depth] if depth < len(stack) else Text()
            padding = " " * (width - part.cell_len)
            parts.append(Text.assemble(padding, part) if is_right else Text.assemble(part, padding))
        lines.append(Text(" " * _GAP).join(parts))
        lines[-1].rstrip()
    return lines


def _under(moved: Sequence[Column], index: int, width: int) -> Iterator[Text]:
    """A row's moved cells. Prose speaks for itself; any other value keeps its heading."""
    filled = [(column, column.cells[index]) for column in moved if column.cells[index]]
    labelled: list[Text] = []
    for column, cell in filled:
        if not column.is_prose:
            pair = Text.assemble((f"{column.heading.plain} ".lstrip(), "dim"), cell)
            if labelled and labelled[-1].cell_len + _GAP + pair.cell_len <= width:
                pair = Text.assemble(labelled.pop(), " " * _GAP, pair)
            labelled.append(pair)
    yield from labelled
    for column, cell in filled:
        if column.is_prose:
            yield from wrapped(cell, width)
