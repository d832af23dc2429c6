"""The real command, in a process of its own."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

from tests.support.stack import clean_environment

COMMAND = [sys.executable, "-m", "ordergate"]


def wait_for(check, seconds=120):
    give_up = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < give_up, "the condition never held"
        time.sleep(0.05)
    return value


class Terminal:
    def __init__(self, home):
        self.home = home
        self.environment = clean_environment(ORDERGATE_HOME=str(home)) | {"COLUMNS": "140"}

    def run(self, *arguments, **more):
        done = self._finished(*arguments, **more)
        return done.stdout + done.stderr

    def json(self, *arguments, **more):
        return json.loads(self._finished(*arguments, "--json", **more).stdout)

    def _finished(self, *arguments, exits=0, answer=None, **variables):
        """With an `answer`, standard input is a terminal on which that has been typed."""
        keyboard, tty = os.openpty()
        os.write(keyboard, f"{answer}\n".encode())
        try:
            done = subprocess.run(
                [*COMMAND, *map(str, arguments)],
                env=self.environment | variables,
                cwd=self.home,
                stdin=tty if answer else subprocess.DEVNULL,
                capture_output=True,
                text=True,
            )
        finally:
            os.close(keyboard)
            os.close(tty)
        assert done.returncode == exits, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done

    def connection(self):
        return json.loads((self.home / "connection.json").read_text())

    def up(self, *arguments):
        return self.started("up", "--port", 0, "--nats-port", 0, *arguments, until="is ready")

    @contextmanager
    def started(self, name, *arguments, until=""):
        """A command that stays, once it has printed `until` to NAME.log in the home."""
        log = self.home / f"{name}.log"
        with log.open("w") as output:
            process = subprocess.Popen(
                [*COMMAND, name, *map(str, arguments)],
                env=self.environment,
                cwd=self.home,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                # A shell starts its background jobs deaf to Ctrl-C, and their children inherit it.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
        try:
            wait_for(lambda: until in log.read_text() or process.poll() is not None)
            assert process.poll() is None, log.read_text()
            yield process
        finally:
            process.terminate()
            process.wait(60)
