"""The `ordergate` command, run in the test's own process."""

import asyncio
import io
import json
import sys
from contextlib import redirect_stderr, redirect_stdout

import pytest

from ordergate.main import main
from tests.support.stack import ADMIN_TOKEN


def exit_status():
    with pytest.raises(SystemExit) as stop:
        main()
    return stop.value.code


def command(stack, monkeypatch):
    """`ordergate`, in this process. With --json, it gives the parsed answer."""
    monkeypatch.setenv("ORDERGATE_API_URL", f"http://127.0.0.1:{stack.port}")
    monkeypatch.setenv("ORDERGATE_TOKEN", ADMIN_TOKEN)
    monkeypatch.chdir(stack.folder)

    async def run(words, exits=0):
        monkeypatch.setattr(sys, "argv", ["ordergate", *words.split()])
        with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
            status = await asyncio.to_thread(exit_status)
        assert status == exits, (words, out.getvalue(), err.getvalue())
        if "--json" in words:
            return json.loads(out.getvalue())
        return " ".join((out.getvalue() + err.getvalue()).split())

    return run
