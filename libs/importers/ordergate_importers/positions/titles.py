"""What a title such as "Short Positions" or "Options" says about the rows under it."""

import re
from dataclasses import dataclass, replace
from typing import Literal

from ordergate_importers.tables.numbers import is_figure
from ordergate_importers.tables.table import Row, Table

Side = Literal["long", "short"]

_IGNORED = re.compile(r"\b(as (of|at)|for account)\b.*|(short|long)[ -](term|duration)|\w*\d\w*")
_TITLE_WORDS = re.compile(
    r"(long|short|position|holding|stock|share|sale|option|future|warrant|bond|etf|fund)s?"
    r"|equity|equities|securities|common|sold|open|book|account|us|and|fixed|income"
)
_NOT_HELD = re.compile(r"closed positions|(open |working |pending )?orders|watch ?list")


@dataclass(frozen=True)
class Title:
    line: int = 0
    side: Side | None = None
    certain: bool = True  # that the side reaches as far as this row
    group: str = ""  # the words of the nearest title, other than the side
    is_held: bool = True  # unlike closed positions, orders or a watchlist


def titles_by_line(table: Table, headers: set[int]) -> dict[int, Title]:
    titles = {}
    title, has_rows = Title(), False
    for row in table.rows:
        words = re.findall(r"[^\W\d]+", _IGNORED.sub("", " ".join(row.cells).lower()))
        if words[:1] == ["total"] and title.side in words:
            title = Title()
        elif any(map(is_figure, row.cells)):
            titles[row.line], has_rows = title, True
        else:
            if has_rows:
                title, has_rows = replace(title, certain=False, group=""), False
            if row.line not in headers:
                title = _after(title, row, words)
    return titles


def _after(earlier: Title, row: Row, words: list[str]) -> Title:
    if _NOT_HELD.fullmatch(" ".join(words)):
        return Title(row.line, is_held=False)
    known = all(map(_TITLE_WORDS.fullmatch, words))
    sides: list[Side] = [side for side in ("long", "short") if {side, f"{side}s"} & set(words)]
    rest = [word for word in words if not word.startswith(("long", "short", "position", "open"))]
    group = " ".join(rest) if known and rest else earlier.group
    # A sentence that mentions shorts is a remark.
    if len(sides) == 1 and (known or len(words) <= 5):
        return Title(row.line, sides[0], known, group)
    return replace(
        earlier, group=group, is_held=earlier.is_held or "positions" in words or "holdings" in words
    )
