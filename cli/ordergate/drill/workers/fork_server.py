"""The parent of every worker. It imports everything once and forks, so a restart costs little.

It reads commands on standard input and writes events on standard output, a line of JSON each.
Only it signals a worker, so no reused pid is ever hit. When its input closes, it kills them all.
"""

import gc
import json
import os
import select
import signal
import sys
import traceback
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn

from pydantic import BaseModel, PydanticUserError

from ordergate.drill.setup import MARKET_TIME
from ordergate.drill.workers.worker import send_event, work
from ordergate_contracts.models import Model
from ordergate_contracts.services import SERVICES
from ordergate_domain.calendar import hours
from ordergate_runtime.config.settings import Settings
from ordergate_runtime.lifecycle.clock import MarketClock

_REAP_SECONDS = 0.05
_LOADED_ON_FIRST_USE = ("httpcore", "uvicorn.protocols.http.auto")


def main() -> None:
    pipe = os.dup(1)
    os.dup2(2, 1)  # whatever a library prints must not be taken for an event
    _warm_up()
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    workers: dict[str, int] = {}
    unread = b""
    try:
        while True:
            _reap(workers, pipe)
            if not select.select([0], [], [], _REAP_SECONDS)[0]:
                continue
            if not (more := os.read(0, 65536)):
                return
            *lines, unread = (unread + more).split(b"\n")
            for name, command, detail in map(json.loads, lines):
                if command == "start":
                    workers[name] = os.fork() or _run_worker(name, detail, pipe)
                elif name in workers:
                    os.kill(workers[name], detail)
    finally:
        for pid in workers.values():
            os.kill(pid, signal.SIGKILL)
        for pid in workers.values():
            os.waitpid(pid, 0)


def _warm_up() -> None:
    for service in SERVICES:
        import_module(f"ordergate_{service}.service")
    for module in _LOADED_ON_FIRST_USE:
        with suppress(ImportError):
            import_module(module)
    hours.warm_up(MARKET_TIME)
    _build(Model)
    gc.freeze()


def _build(base: type[BaseModel]) -> None:
    """Models are built when first used, which each worker would otherwise do again."""
    for model in base.__subclasses__():
        with suppress(PydanticUserError):
            model.model_rebuild(raise_errors=False)
        _build(model)


def _run_worker(name: str, settings: dict[str, Any], pipe: int) -> NoReturn:
    try:
        # As if started by itself. Linux shares the CPU out by session, and on a busy machine
        # fourteen workers with one share between them would starve.
        os.setsid()
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        log = os.open(Path("logs") / f"{name}.log", os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        os.dup2(log, 1)
        os.dup2(log, 2)
        # One market clock for all, which a restart does not set back.
        offset = timedelta(seconds=settings.pop("clock_offset_seconds"))
        work(name, Settings(**settings), MarketClock(datetime.now(UTC) + offset), pipe)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def _reap(workers: dict[str, int], pipe: int) -> None:
    for name, pid in list(workers.items()):
        found, status = os.waitpid(pid, os.WNOHANG | os.WUNTRACED)
        if found and os.WIFSTOPPED(status):
            send_event(pipe, name, "frozen")
        elif found:
            del workers[name]
            send_event(pipe, name, "ended", os.waitstatus_to_exitcode(status))


if __name__ == "__main__":
    main()
    sys.stderr.flush()
    os._exit(0)  # unloading all that was imported takes a second
