import json
import subprocess
import sys

import pytest


@pytest.fixture
def inspect(tmp_path):
    def inspect(content, *options):
        path = tmp_path / "export.csv"
        path.write_text(content)
        command = [sys.executable, "-m", "ordergate", "data", "inspect", path, *options]
        return subprocess.run(command, capture_output=True, text=True)

    return inspect


def test_bars_are_summarised_oldest_first(inspect):
    content = "Date,Open,High,Low,Close\n2022-06-14,2,3,1,2.50\n2022-06-13,1,2,1,1.5"
    bar = {"open": "1", "high": "2", "low": "1", "close": "1.5", "volume": None}
    assert json.loads(inspect(content, "--json").stdout) == {
        "kind": "bars",
        "rows": 2,
        "first": {**bar, "time": "2022-06-13T00:00:00Z"},
        "last": {**bar, "time": "2022-06-14T00:00:00Z", "open": "2", "high": "3", "close": "2.5"},
        "warnings": [],
    }
    assert "2022-06-14" in inspect(content).stdout


def test_an_ambiguous_file_is_refused_until_an_option_settles_it(inspect):
    refused = inspect("Symbol;Quantity\nAAPL;1.200")
    assert refused.returncode == 2
    assert "export.csv:2" in refused.stderr
    settled = inspect("Symbol;Quantity\nAAPL;1.200", "--decimal", "comma", "--json")
    assert json.loads(settled.stdout) == {
        "kind": "positions",
        "positions": [{"symbol": "AAPL", "quantity": "1200"}],
        "cash": "0",
        "cash_by_currency": {},
        "warnings": [],
    }


def test_a_files_text_cannot_steer_the_terminal(inspect):
    shown = inspect("Name,Symbol,Shares\n[red]Bond\x1b[2J,,5").stdout
    assert "[red]Bond\\x1b[2J" in shown
    assert "warning: line 2" in shown


@pytest.mark.parametrize(("option", "value"), [("--timezone", "Mars"), ("--column", "shut=3")])
def test_a_bad_option_is_named_as_it_was_typed(inspect, option, value):
    result = inspect("Date,Close\n2022-06-13,1", option, value)
    assert result.returncode == 2
    assert result.stderr.startswith(f"error: {option}: ")


def test_an_order_blocked_by_broken_bars_names_their_file_and_line(tmp_path):
    (tmp_path / "AAPL.csv").write_text("Date,Close\n2022-06-10,137\n2022-06-13,NaN\n")
    action = {"id": "a1", "action": "BUY", "target": "AAPL", "quantity": 1}
    (tmp_path / "order.json").write_text(json.dumps({"proposed_actions": [action]}))
    command = [sys.executable, "-m", "ordergate", "check", tmp_path / "order.json", "--json"]
    market = ["--market-data", tmp_path, "--as-of", "2022-06-14T15:00:00Z"]
    verdict = json.loads(subprocess.run(command + market, capture_output=True).stdout)
    messages = {each["code"]: each["message"] for each in verdict["violations"]}
    assert "AAPL.csv:3: close: must be a finite" in messages["no_price"]
