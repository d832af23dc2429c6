"""The real command, on a stack of its own."""

import signal
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from ordergate.drill.faults import KINDS
from ordergate.drill.judge import COUNTS
from tests.support.terminal import Terminal, wait_for


@pytest.fixture
def terminal(tmp_path):
    """Its settings would ruin a drill that read them, and it must find its TMPDIR empty after."""
    (tmp_path / ".env").write_text("ORDERGATE_MAX_WAIT_SECONDS=never\n")
    terminal = Terminal(tmp_path)
    with tempfile.TemporaryDirectory() as scratch:
        terminal.scratch = Path(scratch).resolve()
        terminal.environment |= {"TMPDIR": scratch, "ORDERGATE_FEED_AGENTS": "none"}
        yield terminal
        assert list(terminal.scratch.iterdir()) == []


def working_in(folder):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.cwd().startswith(str(folder)):
                found.append(process)
    return found


@pytest.mark.timeout(900)
def test_a_short_drill_fires_every_kind_of_fault_and_every_promise_holds(terminal):
    result = terminal.json("drill", "--signals", 80, "--seed", 1)

    assert list(result)[:10] == ["signals", "faults", "orders", *COUNTS]
    assert [result[name] for name in COUNTS] == [0] * 7
    assert [kind for kind, count in result["faults_by_kind"].items() if count] == list(KINDS)
    assert result["faults"] == sum(result["faults_by_kind"].values())
    assert result["signals"] == 80
    assert result["orders"] >= 20
    assert result["blocked_at_limit"]
    assert working_in(terminal.scratch) == []


def test_sigterm_leaves_no_process_or_file(terminal):
    with terminal.started("drill") as drill:
        wait_for(lambda: list(terminal.scratch.glob("*/logs/gateway-2.log")))
        started = psutil.Process(drill.pid).children(recursive=True)

        drill.send_signal(signal.SIGTERM)

        assert drill.wait(60) == 130
    assert len(started) > 14
    assert [process for process in started if process.is_running()] == []
    assert "Traceback" not in (terminal.home / "drill.log").read_text()
