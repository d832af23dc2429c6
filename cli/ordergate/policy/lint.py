"""A folder's errors and warnings, each at its file and line."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from ordergate.policy.cases import read_cases
from ordergate.policy.errors import find_faults
from ordergate.policy.folder import Folder
from ordergate.policy.warnings import Doubt, find_doubts
from ordergate_contracts.errors import BadInput, each_of
from ordergate_domain.book.opening_balances import AccountOpening
from ordergate_runtime.config.yaml_file import read_yaml

Level = Literal["error", "warning"]

_PLACE = re.compile(r"(.+?\.y[^./:]*ml)(?::(\d+))?: ")


@dataclass(frozen=True)
class Remark:
    level: Level
    file: str
    line: int | None  # None: it is about the whole file
    message: str


def lint(folder: Folder, now: datetime, openings: Iterable[AccountOpening]) -> list[Remark]:
    """Warnings compare one file with another, so they wait until every file loads."""
    faults = list(find_faults(folder))
    config = None
    if not faults:
        try:
            config = folder.load()
        except BadInput as fault:
            faults.append(fault)
    for path in folder.case_paths():
        faults += (each for each in read_cases(path, config) if isinstance(each, BadInput))
    remarks = [_remark("error", each, folder) for fault in faults for each in each_of(fault)]
    if config:
        remarks += (_warning(doubt, folder) for doubt in find_doubts(folder, config, now, openings))
    return list(dict.fromkeys(remarks))


def _warning(doubt: Doubt, folder: Folder) -> Remark:
    if not doubt.field:
        return Remark("warning", str(doubt.path), None, doubt.cause)
    located = read_yaml(doubt.path).locate(BadInput(doubt.cause, doubt.field))
    return _remark("warning", located, folder)


def _remark(level: Level, fault: BadInput, folder: Folder) -> Remark:
    said = str(fault)
    if not (place := _PLACE.match(said)):
        return Remark(level, str(folder.policies), None, said)
    return Remark(level, place[1], int(place[2]) if place[2] else None, said[place.end() :])
