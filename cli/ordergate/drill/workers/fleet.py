"""Two processes for each service, each started again whenever it ends."""

import asyncio
import json
import os
import signal
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ordergate.drill.stall_detector import until
from ordergate_contracts.errors import BadInput
from ordergate_contracts.services import SERVICES

WORKERS = tuple(f"{service}-{replica}" for service in SERVICES for replica in (1, 2))

# All that Python needs to find the package. The user's settings, keys and proxies stay behind.
_INHERITED = ("PATH", "HOME", "PYTHON", "LD_LIBRARY_PATH", "DYLD_")
# A process with threads cannot safely fork.
_ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
# The second outlasts a frozen worker's share of the halt lock, and both its messages' ack window.
_FREEZE_SECONDS = (2.5, 5)
_RESTART_SECONDS = 0.2


@contextmanager
def fork_server(home: Path) -> Iterator["subprocess.Popen[bytes]"]:
    inherited = {name: value for name, value in os.environ.items() if name.startswith(_INHERITED)}
    with (home / "logs" / "fork_server.log").open("wb") as log:
        process = subprocess.Popen(
            [sys.executable, "-m", "ordergate.drill.workers.fork_server"],
            cwd=home,
            env=inherited | _ONE_THREAD,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            bufsize=0,
            start_new_session=True,
        )
    with process:
        try:
            yield process
        finally:
            stop_fork_server(process)


def stop_fork_server(parent: "subprocess.Popen[bytes]") -> None:
    """Returns once the fork server and every worker are gone."""
    assert parent.stdin
    parent.stdin.close()
    parent.terminate()  # which has an effect only while it is still importing
    parent.wait()


class Fleet:
    def __init__(
        self, parent: "subprocess.Popen[bytes]", settings: dict[str, Any], fired: Counter[str]
    ) -> None:
        self._parent = parent
        self._settings = settings
        self._fired = fired
        self.ready: dict[str, str | None] = {}  # with its address, if it is an api
        self.crashes: Counter[str] = Counter()
        self.unexpected_exits: list[str] = []
        self._being_killed: dict[str, str | None] = {}  # with the point, if it is crashing at one
        self._has_started = False

    async def start(self) -> None:
        """Needs `watch` to be running."""
        for name in WORKERS:
            self._command(name, "start", self._settings)
        await self.wait_until_ready()
        self._has_started = True

    async def wait_until_ready(self) -> None:
        await until(lambda: len(self.ready) == len(WORKERS) and not self._being_killed)

    async def kill(self, name: str) -> None:
        await until(lambda: name in self.ready and name not in self._being_killed)
        self._being_killed[name] = None
        self._command(name, "signal", signal.SIGKILL)
        await until(lambda: name not in self._being_killed)

    async def watch(self) -> None:
        reader, loop = asyncio.StreamReader(), asyncio.get_running_loop()
        pipe, _ = await loop.connect_read_pipe(
            lambda: asyncio.StreamReaderProtocol(reader), self._parent.stdout
        )
        try:
            async for line in reader:
                self._on_event(*json.loads(line))
        finally:
            pipe.close()
        raise self._failure("fork_server")

    def _on_event(self, name: str, event: str, detail: Any) -> None:
        later = asyncio.get_running_loop().call_later
        match event:
            case "ready":
                self.ready[name] = detail
            case "crashing":
                self._being_killed[name] = detail
            case "repeating":
                self._fired["repeat_message"] += 1
            case "frozen":
                seconds = _FREEZE_SECONDS[self._fired["freeze_worker"] % len(_FREEZE_SECONDS)]
                self._fired["freeze_worker"] += 1
                later(seconds, self._command, name, "signal", signal.SIGCONT)
            case "ended":
                self._on_exit(name, detail)
                later(_RESTART_SECONDS, self._command, name, "start", self._settings)

    def _on_exit(self, name: str, status: int) -> None:
        if not self._has_started:
            raise self._failure(name)
        if name in self._being_killed and status == -signal.SIGKILL:
            point = self._being_killed[name]
            self._fired["crash_at_point" if point else "kill_service"] += 1
            self.crashes.update([point] if point else [])
        elif name in self.ready:  # one that starts while a server is down gives up, as it should
            self.unexpected_exits.append(f"{name} stopped by itself, with status {status}")
        self._being_killed.pop(name, None)
        self.ready.pop(name, None)

    def _command(self, name: str, command: str, detail: object) -> None:
        assert self._parent.stdin
        with suppress(BrokenPipeError, ValueError):  # `watch` reports a fork server that has gone
            self._parent.stdin.write(f"{json.dumps([name, command, detail])}\n".encode())

    def _failure(self, name: str) -> BadInput:
        log = Path(self._settings["home"]) / "logs" / f"{name}.log"
        tail = "".join(f"\n  {line}" for line in log.read_text(errors="replace").splitlines()[-12:])
        return BadInput(f"the drill's {name} stopped. The end of its log:{tail}")
