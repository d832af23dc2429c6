"""A server as a child process, and the ending of those that a killed stack left behind."""

import signal
import socket
import subprocess
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil

from ordergate_contracts.errors import BadInput

HOST = "127.0.0.1"

_START_SECONDS = 120  # recovery after a crash replays a log
_STOP_SECONDS = 20
_PROGRAMS = {"nats-server", "postgres", "initdb"}


@dataclass
class Server:
    """One server, which keeps its port and its data through any number of restarts."""

    name: str
    command: list[str]
    folder: Path
    log: Path
    ready_line: str
    owner: dict[str, Any] = field(default_factory=dict)  # Popen's user and groups, if not ours
    prepare: Callable[[], None] = lambda: None
    _process: subprocess.Popen[bytes] = field(init=False, repr=False)
    _log_start: int = field(init=False, repr=False)

    @property
    def pid(self) -> int:
        return self._process.pid

    def running(self) -> bool:
        return hasattr(self, "_process") and self._process.poll() is None

    def start(self) -> None:
        """Start the server unless it is running, and return when it takes connections."""
        if not self.running():
            self.launch()
        self.wait_until_ready()

    def launch(self) -> None:
        self.prepare()
        self._spawn(self.command)

    def wait_until_ready(self) -> None:
        # The log is asked, as an answer on the port could be another server's.
        def ready() -> bool:
            return self.ready_line in self._logged()

        _wait_until(lambda: ready() or not self.running(), _START_SECONDS)
        if not (ready() and self.running()):
            self.kill()
            raise self._failure("did not start")

    def run_step(self, command: list[str], stdin: str = "") -> None:
        """Run a set-up program to its end, as the server's user and into the server's log."""
        self._spawn(command, stdin)
        if self._process.wait() != 0:
            raise self._failure("could not be set up")

    def stop(self) -> None:
        """Shut down cleanly. Both servers take SIGINT to mean now, without waiting for clients."""
        if self.running():
            self._process.send_signal(signal.SIGINT)
            self._process.send_signal(signal.SIGCONT)
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_STOP_SECONDS)
            self.kill()

    def kill(self) -> None:
        """End the server and its workers as a crash would."""
        if self.running():
            with suppress(psutil.NoSuchProcess):
                server = psutil.Process(self.pid)
                server.suspend()  # so that it starts no worker after they are listed
                _signal_and_wait([server, *server.children(recursive=True)], signal.SIGKILL)
            self._process.wait()

    def _spawn(self, command: list[str], stdin: str = "") -> None:
        self.log.touch(mode=0o600)
        self._log_start = self.log.stat().st_size
        with self.log.open("ab") as log:
            self._process = subprocess.Popen(
                command,
                cwd=self.folder,
                # The user's locale and PG* variables must not reach it, nor their API keys.
                env={"LC_ALL": "C", "PATH": "/usr/bin:/bin"},
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **self.owner,
            )
        assert self._process.stdin
        with suppress(BrokenPipeError), self._process.stdin as pipe:
            pipe.write(stdin.encode())

    def _logged(self) -> str:
        with self.log.open("rb") as log:
            log.seek(self._log_start)
            return log.read().decode(errors="replace")

    def _failure(self, what: str) -> BadInput:
        tail = "".join(f"\n  {line}" for line in self._logged().splitlines()[-12:])
        return BadInput(f"{self.name} {what}. The end of {self.log}:{tail}")


def claim_port(port: int) -> int:
    """The port, or any free one for 0. Raises OSError if it cannot be listened on."""
    with socket.create_server((HOST, port)) as listener:
        return int(listener.getsockname()[1])


def stop_orphans(folders: Collection[Path]) -> None:
    """End the servers that work in these folders, whose lock the caller must hold.

    A process is known by its program and its folder. A pid file proves nothing, as pids are reused.
    """
    paths = {str(folder) for folder in folders}
    for sent in (signal.SIGINT, signal.SIGKILL):
        _signal_and_wait(
            [process for process in psutil.process_iter() if _works_in(process, paths)], sent
        )


def _works_in(process: psutil.Process, paths: set[str]) -> bool:
    try:
        if process.name() not in _PROGRAMS:
            return False
        # Workers have no arguments; in a container, root may not see another user's folder.
        return not paths.isdisjoint(process.cmdline()) or process.cwd() in paths
    except psutil.Error:
        return False


def _signal_and_wait(processes: list[psutil.Process], sent: signal.Signals) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(sent)
            process.resume()
    _wait_until(lambda: all(map(_has_ended, processes)), _STOP_SECONDS)


def _has_ended(process: psutil.Process) -> bool:
    try:
        # An orphan stays a zombie where nothing reaps it, and its other threads can outlast it.
        return not process.is_running() or (
            process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1
        )
    except psutil.NoSuchProcess:
        return True


def _wait_until(condition: Callable[[], bool], timeout_seconds: float) -> None:
    deadline = time.monotonic() + timeout_seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
