"""One page of a long table of symbols, as its URL asks for it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from starlette.datastructures import QueryParams

_ROWS = 50
_Row = TypeVar("_Row")


@dataclass(frozen=True)
class Listed(Generic[_Row]):
    rows: Sequence[_Row]
    first: int  # the place of the first row, from 1
    matching: int
    is_long: bool  # there is more than a page before any search
    page: int
    find: str
    sort: str
    sorts: Sequence[str]

    @property
    def last(self) -> int:
        return self.first + len(self.rows) - 1


def listed(
    rows: Sequence[_Row], query: QueryParams, sorts: Mapping[str, Callable[[Any], Any]]
) -> Listed[_Row]:
    """They are in order of symbol unless a sort is asked for, so that none moves with its price."""
    find, sort, page = (query.get(name, "").strip() for name in ("find", "sort", "page"))
    found = [each for each in rows if find.upper() in _symbol(each)]
    found.sort(key=sorts.get(sort, _symbol))
    pages = max(-(-len(found) // _ROWS), 1)
    number = min(max(int(page[:9]), 1), pages) if page.isdecimal() else 1
    start = (number - 1) * _ROWS
    shown = found[start : start + _ROWS]
    return Listed(shown, start + 1, len(found), len(rows) > _ROWS, number, find, sort, list(sorts))


def _symbol(row: Any) -> str:
    return row.symbol or ""
