"""Rows that are waiting to be written. However many there are, they go in one statement."""

from collections import defaultdict
from functools import lru_cache
from typing import Any

from pydantic_core import to_json

Row = dict[str, Any]
# A table, the columns that find a row (none for new rows), and all the columns that are given.
Shape = tuple[str, tuple[str, ...], tuple[str, ...]]


class Writes:
    def __init__(self) -> None:
        self._new: dict[str, list[Row]] = defaultdict(list)
        self._changed: dict[tuple[str, tuple[str, ...]], dict[Any, Row]] = defaultdict(dict)

    def __bool__(self) -> bool:
        return bool(self._new or self._changed)

    def insert(self, table: str, row: Row) -> None:
        self._new[table].append(row)

    def update(self, table: str, key: Row, columns: Row) -> None:
        # One statement cannot write a row twice, so its changes are merged.
        new = reversed(self._new.get(table, ()))
        row = next((row for row in new if key.items() <= row.items()), None)
        row = row or self._changed[table, tuple(key)].setdefault(tuple(key.values()), dict(key))
        row.update(columns)

    def take(self) -> tuple[str, dict[str, Any]]:
        """The statement that writes them all, and its values."""
        groups: dict[Shape, list[Row]] = defaultdict(list)
        for table, rows in self._new.items():
            for row in rows:
                groups[table, (), tuple(row)].append(row)
        for (table, by), changed in self._changed.items():
            for row in changed.values():
                groups[table, by, tuple(row)].append(row)
        self._new.clear()
        self._changed.clear()
        values = {f"rows{n}": to_json(rows).decode() for n, rows in enumerate(groups.values())}
        return _statement(tuple(groups)), values


@lru_cache(maxsize=500)
def _statement(shapes: tuple[Shape, ...]) -> str:
    parts = []
    for n, (table, by, columns) in enumerate(shapes):
        given = f"json_populate_recordset(NULL::{table}, %(rows{n})s::json)"
        if by:
            sets = ", ".join(f"{name} = given.{name}" for name in columns if name not in by)
            # Said twice, so that no plan that was made for an empty table scans a full one.
            found = " AND ".join(
                f"{table}.{name} = given.{name} "
                f"AND {table}.{name} = ANY(ARRAY(SELECT {name} FROM given{n}))"
                for name in by
            )
            parts.append(f"given{n} AS MATERIALIZED (SELECT * FROM {given})")
            parts.append(
                f"write{n} AS (UPDATE {table} SET {sets} FROM given{n} AS given WHERE {found})"
            )
        else:
            names = ", ".join(columns)
            parts.append(f"write{n} AS (INSERT INTO {table} ({names}) SELECT {names} FROM {given})")
    return f"WITH {', '.join(parts)} SELECT"
