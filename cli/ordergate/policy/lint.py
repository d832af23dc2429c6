"""A folder's errors and warnings, each at its file and line."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from ordergate.policy.cases import read_cases
from ordergate.policy.errors import find_errors
from ordergate.policy.folder import Folder
from ordergate.policy.warnings import LintWarning, find_warnings
from ordergate_contracts.errors import BadInput, each_of
from ordergate_domain.book.opening_balances import AccountOpening
from ordergate_runtime.config.yaml_file import read_yaml

Level = Literal["error", "warning"]

_LOCATION = re.compile(r"(.+?\.y[^./:]*ml)(?::(\d+))?: ")


@dataclass(frozen=True)
class Problem:
    level: Level
    file: str
    line: int | None  # None: it is about the whole file
    message: str


def lint(folder: Folder, now: datetime, openings: Iterable[AccountOpening]) -> list[Problem]:
    """Warnings compare one file with another, so they wait until every file loads."""
    errors = list(find_errors(folder))
    config = None
    if not errors:
        try:
            config = folder.load()
        except BadInput as error:
            errors.append(error)
    for path in folder.case_paths():
        errors += (each for each in read_cases(path, config) if isinstance(each, BadInput))
    problems = [_problem("error", each, folder) for error in errors for each in each_of(error)]
    if config:
        problems += (
            _warning(warning, folder) for warning in find_warnings(folder, config, now, openings)
        )
    return list(dict.fromkeys(problems))


def _warning(warning: LintWarning, folder: Folder) -> Problem:
    if not warning.field:
        return Problem("warning", str(warning.path), None, warning.cause)
    located = read_yaml(warning.path).locate(BadInput(warning.cause, warning.field))
    return _problem("warning", located, folder)


def _problem(level: Level, error: BadInput, folder: Folder) -> Problem:
    message = str(error)
    if not (place := _LOCATION.match(message)):
        return Problem(level, str(folder.policies), None, message)
    return Problem(level, place[1], int(place[2]) if place[2] else None, message[place.end() :])
