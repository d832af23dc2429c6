"""What the command says when things go wrong, against a scripted API."""

import json
import signal
import subprocess
import sys

import httpx
import pytest

from ordergate.calls.api import Api
from ordergate.failures import Refused
from ordergate.main import main

ACCEPTED = httpx.Response(202, json={"id": "run_1", "signal_id": "s", "status": "running"})
AWAY = httpx.Response(503, json={"code": "unavailable", "detail": "the database is away"})


@pytest.fixture
def ordergate(monkeypatch, capsys):
    """Runs a command with --json. Each answer, or exception, meets one request after the first."""
    monkeypatch.setenv("ORDERGATE_API_URL", "http://127.0.0.1:1")
    monkeypatch.setenv("ORDERGATE_TOKEN", "og_test")

    def run(words, *answers):
        script = iter([httpx.Response(200, json={"llm": {"provider": "rules"}}), *answers])
        sent = []

        def request(self, method, path, **parts):
            sent.append(parts["json"])
            if isinstance(answer := next(script), BaseException):
                raise answer
            return answer

        monkeypatch.setattr(httpx.Client, "request", request)
        monkeypatch.setattr(sys, "argv", ["ordergate", *words.split(), "--json"])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, json.loads(capsys.readouterr().out), sent

    return run


@pytest.mark.parametrize(
    "answers",
    [
        [httpx.ReadError("reset")],
        [AWAY],
        [httpx.Response(502, text="<html>")],
        [KeyboardInterrupt()],
        [ACCEPTED, AWAY],
        [ACCEPTED, httpx.ConnectError("refused")],
        [ACCEPTED, KeyboardInterrupt()],
    ],
)
def test_an_unknown_outcome_names_the_id_that_makes_a_retry_safe(ordergate, answers):
    status, problem, sent = ordergate("run analyst buy", *answers)

    assert (status, problem["code"]) == (1, "outcome_unknown")
    assert problem["signal_id"] == sent[1]["id"]
    assert f"ordergate runs --id {sent[1]['id']}" in problem["detail"]


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (httpx.Response(503, json={"code": "halted", "detail": "halted"}), (1, "halted")),
        (httpx.Response(422, json={"code": "bad_input", "detail": "no"}), (2, "bad_input")),
        (httpx.ConnectError("refused"), (2, "unreachable")),
    ],
)
def test_a_signal_that_was_surely_not_taken_is_a_plain_failure(ordergate, answer, expected):
    status, problem, _ = ordergate("run analyst buy", answer)

    assert (status, problem["code"]) == expected


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        (httpx.ReadTimeout("silence"), "outcome_unknown"),
        (httpx.Response(504, text="<html>"), "outcome_unknown"),
        (httpx.Response(502, json={"message": "a proxy's"}), "outcome_unknown"),
        (AWAY, "unavailable"),
    ],
)
def test_any_command_without_an_answer_may_have_gone_through(monkeypatch, answer, code):
    def request(*_, **__):
        if isinstance(answer, Exception):
            raise answer
        return answer

    monkeypatch.setattr(httpx.Client, "request", request)

    with pytest.raises(Refused) as failure:
        Api("http://127.0.0.1:1", "og_test").post("/approvals/apr_1/decision")

    assert failure.value.problem["code"] == code


@pytest.mark.parametrize(
    ("words", "code"),
    [
        ("runs --nope", "bad_usage"),
        ("runs --limit 0", "bad_input"),
        ("halt --agent a --symbol SPY", "bad_input"),
    ],
)
def test_unusable_arguments_are_json_too(ordergate, words, code):
    status, problem, sent = ordergate(words)

    assert (status, problem["code"], sent) == (2, code, [])


def test_help_is_plain_and_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "ordergate", "up", "--help"]

    done = subprocess.run(command, capture_output=True, text=True, check=True)

    assert ("--port N" in done.stdout, "<" in done.stdout) == (True, False)
    loaded = {line.split()[-1] for line in done.stderr.splitlines()}
    assert loaded.isdisjoint({"asyncio", "httpx", "ordergate_contracts.values", "psycopg", "nats"})


def test_only_the_command_keeps_an_early_interrupt_quiet():
    script = """
import sys, ordergate, ordergate.__main__ as entry
assert sys.excepthook is sys.__excepthook__ and "Client" in dir(ordergate)

class Interrupts:
    def find_spec(self, name, *_):
        if name == "typer":
            print("interrupting", flush=True)
            raise KeyboardInterrupt

sys.meta_path.insert(0, Interrupts())
entry.main()
"""

    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)

    assert (done.stdout, done.stderr) == ("interrupting\n", "")
    assert done.returncode == -signal.SIGINT
