"""Checks with a remote server's JSON Schema, in a process that can be stopped.

A pattern, a web of references or a wide union can each take hours, and a thread would not do:
nothing stops one, and `re` keeps the interpreter's lock while it matches.
"""

import asyncio
import contextlib
import json
import signal
import sys
from collections import deque
from textwrap import shorten
from typing import Any
from weakref import WeakValueDictionary

from jsonschema.exceptions import best_match

from ordergate_contracts.errors import BadInput
from ordergate_contracts.json_text import digest
from ordergate_runtime.output_schema import compile_schema

Json = dict[str, Any]

# Of processor time, so that a busy machine refuses nothing more than an idle one.
_CHECK_SECONDS = 1
_PROCESSES_PER_SERVER = 2

_places: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()
_usable: deque[str] = deque(maxlen=1024)


async def check_schemas(url: str, schemas: dict[str, Json]) -> None:
    """Raises BadInput, whose path starts with the name of the first that is unusable."""
    async with _places_of(url):
        new = {name: schema for name, schema in schemas.items() if digest(schema) not in _usable}
        faults = await _faults([(schema, None) for schema in new.values()]) if new else []
        for (name, schema), fault in zip(new.items(), faults, strict=False):
            if fault:
                raise fault.under(name)
            _usable.append(digest(schema))


async def check_arguments(url: str, schema: Json, arguments: Json) -> None:
    """Raises BadInput if they do not fit, or if that cannot be told in time."""
    async with _places_of(url):
        if fault := (await _faults([(schema, arguments)]))[0]:
            raise fault


def _places_of(url: str) -> asyncio.Semaphore:
    return _places.setdefault(url, asyncio.Semaphore(_PROCESSES_PER_SERVER))


async def _faults(checks: list[tuple[Json, Json | None]]) -> list[BadInput | None]:
    """The result of each check, as far as the one that ended the process."""
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", __name__),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.DEVNULL,
        start_new_session=True,  # a terminal's Ctrl-C is for the service
    )
    try:
        written, _ = await process.communicate(json.dumps(checks).encode())
    finally:
        with contextlib.suppress(ProcessLookupError):
            process.kill()
        await process.wait()
    results = [json.loads(line) for line in written.splitlines()]
    faults = [BadInput(each["cause"], tuple(each["path"])) if each else None for each in results]
    if process.returncode == -signal.SIGPROF:
        faults.append(BadInput(f"the tool's schema takes over {_CHECK_SECONDS} s to check"))
    elif process.returncode:
        faults.append(BadInput("the tool's schema cannot be checked"))
    return faults


def _check(schema: Json, arguments: Json | None) -> None:
    validator = compile_schema(schema)
    if arguments is not None and (error := best_match(validator.iter_errors(arguments))):
        raise BadInput(shorten(error.message, 200), tuple(error.absolute_path))


def _main() -> None:
    signal.signal(signal.SIGPROF, signal.SIG_DFL)  # which ends the process
    for schema, arguments in json.load(sys.stdin):
        signal.setitimer(signal.ITIMER_PROF, _CHECK_SECONDS)
        result = None
        try:
            _check(schema, arguments)
        except BadInput as fault:
            result = {"cause": fault.cause, "path": fault.path}
        signal.setitimer(signal.ITIMER_PROF, 0)
        sys.stdout.write(f"{json.dumps(result)}\n")
        sys.stdout.flush()


if __name__ == "__main__":
    _main()
