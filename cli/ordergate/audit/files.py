"""Writes exports and heads."""

import csv
import json
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from ordergate.audit.verifying import Verification
from ordergate_contracts.csv_text import without_formulas
from ordergate_contracts.errors import BadInput
from ordergate_contracts.json_text import storable
from ordergate_domain.audit.chain import Record

_COLUMNS = ("at", "run_id", "kind", "actor")


@contextmanager
def replacing(path: Path) -> Iterator[IO[str]]:
    """The file, which only its owner may read, appears whole or not at all."""
    if path.exists() and not path.is_file():
        raise BadInput(f"{path}: is not an ordinary file")
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".ordergate-") as folder:
            (temporary := Path(folder, "draft")).touch(0o600)
            with temporary.open("w", encoding="utf-8", newline="") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            temporary.replace(path)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None


def write_json_lines(records: Iterable[Record], file: IO[str]) -> int:
    count = 0
    for record in records:
        file.write(json.dumps(record, separators=(",", ":")) + "\n")
        count += record["type"] == "event"
    return count


def write_csv(records: Iterable[Record], file: IO[str]) -> int:
    checked = Verification(records).events()
    writer, count = csv.writer(file), 0
    writer.writerow(["seq", *_COLUMNS, "seal", "detail"])
    for event, seal_state in checked:
        detail = json.dumps(event["detail"], ensure_ascii=False)
        cells = [*(event[name] or "" for name in _COLUMNS), seal_state, detail]
        writer.writerow([event["seq"], *(without_formulas(storable(cell)) for cell in cells)])
        count += 1
    return count
