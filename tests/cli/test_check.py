import io
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from rich.console import Console

from ordergate.main import main
from ordergate.views.verdict_view import actions_table
from ordergate_runtime.config.loading import bundled_folder
from tests.support.guardrails import action

MONDAY = "2024-03-11T15:00:00Z"
BUY = {"proposed_actions": [action(notional_usd=1700)]}
FIRST_BUY = BUY | {"positions": {}}
BARS = """Date,Open,High,Low,Close,Volume
2024-03-07,169,171,168,169,60000000
2024-03-08,169,171,168,{},70000000
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("ORDERGATE_")]:
        monkeypatch.delenv(name)
    Path("bars").mkdir()
    Path("bars/AAPL.csv").write_text(BARS.format(170))


@pytest.fixture
def check(monkeypatch, capsys):
    def run(content, *options, as_of=MONDAY, prices="bars", file="asked.json"):
        if isinstance(content, list):
            content = "\n".join(map(json.dumps, content))
        raw = content.encode() if isinstance(content, str) else content
        Path("asked.json").write_bytes(raw)
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(raw)))
        source = ["--market-data", prices] if prices else []
        arguments = ["ordergate", "check", file, "--as-of", as_of, *source, *options]
        monkeypatch.setattr(sys, "argv", arguments)
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        verdicts = [json.loads(line) for line in out.splitlines() if "--json" in options]
        return SimpleNamespace(status=stop.value.code, out=out, err=err, verdicts=verdicts)

    return run


def own_config():
    for part in ("agents", "policies"):
        shutil.copytree(bundled_folder() / part, Path("own", part))
    return Path("own/policies/trading_equity.yaml")


def test_each_line_gets_its_verdict_in_order(check):
    large, over = ({"proposed_actions": [action(quantity=q, notional_usd=1)]} for q in (999, 9999))
    result = check([BUY, large, over, {"input": ""}], "--json")
    outcomes = [verdict["outcome"] for verdict in result.verdicts]
    assert (result.status, outcomes) == (1, ["pass", "needs_approval", "blocked", "pass"])
    refusal = result.verdicts[2]["violations"][0]
    figures = [refusal[key] for key in ("code", "observed", "limit", "max_quantity")]
    assert figures == ["max_notional", "1699830", "1000000", "5882"]


def test_needing_approval_is_not_a_refusal(check):
    result = check([{"proposed_actions": [action(notional_usd=1700, requires_approval=True)]}])
    assert (result.status, "asks for approval" in result.out) == (0, True)


@pytest.mark.parametrize("file", ["asked.json", "-"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_pretty_printed_object_is_read_as_editors_save_it(check, file, encoding):
    content = json.dumps(BUY, indent=2).replace("\n", "\r\n").encode(encoding)
    assert [v["notional_usd"] for v in check(content, "--json", file=file).verdicts] == ["1700"]


def test_prices_are_simulated_by_default_and_say_so(check):
    assert "prices simulated" in check([BUY], prices=None).out
    [verdict] = check([BUY], "--json", prices=None).verdicts
    assert verdict["actions"][0]["price_source"] == "simulated"


def test_positions_replace_the_accounts_for_their_own_line_only(check):
    close = {"proposed_actions": [action("CLOSE", "SPY", None)]}
    asked = [close | {"positions": {"spy": "60"}}, close, close | {"positions": {}}]
    verdicts = check(asked, "--json", prices=None).verdicts
    assert [v["actions"][0]["quantity"] for v in verdicts] == ["60", "2000", None]


@pytest.mark.parametrize("quantity", ["NaN", '"nan"', '"Infinity"', "1e999", "9" * 5000], ids=len)
def test_a_quantity_that_is_not_finite_gets_a_blocked_verdict(check, quantity):
    result = check(json.dumps(BUY).replace(": 10,", f": {quantity},"), "--json")
    [verdict] = result.verdicts
    assert (result.status, verdict["notional_usd"]) == (1, "0")
    assert ".quantity: " in verdict["violations"][0]["message"]


def test_a_last_bar_with_no_close_blocks_and_names_the_field(check):
    Path("bars/AAPL.csv").write_text(BARS.format("NaN"))
    [violation] = check([FIRST_BUY], "--json").verdicts[0]["violations"]
    assert (violation["code"], "close" in violation["message"].lower()) == ("no_price", True)


def test_fridays_bar_is_good_on_monday_but_not_a_year_later(check):
    assert check([BUY]).status == 0
    [verdict] = check([FIRST_BUY], "--json", as_of="2025-03-10T15:00Z").verdicts
    [violation] = verdict["violations"]
    assert (violation["code"], "2024-03-08" in violation["message"]) == ("stale_price", True)


def test_a_holding_with_no_price_warns_if_the_account_declares_one_and_else_blocks(check):
    declared, unknown = check([BUY, BUY | {"positions": {"MSFT": 5}}], "--json").verdicts
    assert [(v["code"], v["severity"]) for v in declared["violations"]] == [
        ("stale_price", "warning")
    ]
    assert [(v["code"], v["severity"]) for v in unknown["violations"]] == [("no_price", "block")]


def test_a_closed_market_is_listed_once(check):
    [verdict] = check([FIRST_BUY], "--json", as_of="2024-03-09T15:00Z").verdicts
    assert [(v["code"], v["action_id"]) for v in verdict["violations"]] == [("market_closed", "a1")]


def test_market_figures_are_not_personal_data_but_an_iban_is(check):
    figures = "Bar 1710169200000, volume 7621440012, ISIN US5949181045, CUSIP 594918104"
    asked = [{"input": figures}, {"input": "Pay DE89370400440532013000 for the order"}]
    clean, caught = check(asked, "--json").verdicts
    assert (clean["violations"], caught["violations"][0]["code"]) == ([], "pii_detected")


def test_personal_data_in_an_action_is_masked_before_it_is_shown(check):
    result = check([{"proposed_actions": [action(description="for ann@example.com")]}], "--json")
    assert (result.status, "ann@example.com" in result.out) == (1, False)
    assert result.verdicts[0]["actions"][0]["description"] == "for [EMAIL]"


def test_text_from_the_file_cannot_steer_the_terminal(check):
    result = check([{"proposed_actions": [action("HOLD", "[bold]x\x1b[2J")]}])
    assert r"[bold]x\x1b[2J" in result.out


def test_another_agent_brings_its_threshold_and_not_its_schema(check):
    risky = [{"proposed_actions": [action(notional_usd=1700, risk_score=3)]}]
    assert check(risky, "--json").verdicts[0]["outcome"] == "needs_approval"
    assert check(risky, "--json", "--agent", "execution_planner").verdicts[0]["outcome"] == "pass"


def test_config_names_the_policies_to_use(check):
    policy = own_config()
    policy.write_text(policy.read_text().replace("usd: 1000000}", "usd: 1000}"))
    assert check([BUY], "--config", "own").status == 1


def test_a_mistyped_validator_is_refused_with_its_line_and_the_right_name(check):
    policy = own_config()
    policy.write_text("name: trading_equity\noutput_validators:\n  - type: postion_size_limit\n")
    result = check([BUY], "--config", "own")
    assert result.status == 2
    assert "trading_equity.yaml:3: " in result.err
    assert "did you mean 'position_size_limit'?" in result.err


@pytest.mark.parametrize(
    ("content", "options", "said"),
    [
        ("", {}, "asked.json: is empty"),
        ("{}", {}, "asked.json:1: there is nothing to check"),
        ("[{}]", {}, "asked.json:1: must be an object, not a list"),
        ('{"input": "a"}\n\n{"input": ', {}, "asked.json:3: not valid JSON"),
        ('{"input": "a"}\n{"actions": []}', {}, "asked.json:2: actions: unknown key; did you"),
        ('{"input": "a", "positions": {"SPY": NaN}}', {}, "positions.SPY: must be a finite"),
        ('{"input": "a", "agent": "extrnal"}', {}, "did you mean 'external'?"),
        pytest.param('{"data":' + "[" * 9999, {}, "deeper than 32", id="deep"),
        ([BUY], {"file": "gone.json"}, "gone.json: No such file"),
        ([BUY], {"as_of": "noon"}, "--as-of: must be an ISO 8601 time"),
        ([BUY], {"prices": "bus"}, "check cannot use the bus"),
    ],
)
def test_unusable_input_exits_with_2_before_any_verdict(check, content, options, said):
    result = check(content, **options)
    assert (result.status, result.out) == (2, "")
    assert said in result.err


def test_the_hosts_time_zone_does_not_move_the_market():
    command = [sys.executable, "-m", "ordergate", "check", "-", "--as-of", "2023-03-10T13:45Z"]
    environment = os.environ | {"TZ": "Asia/Tokyo"}
    done = subprocess.run(
        command, input=json.dumps(BUY), env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0
    assert "closed at Fri 2023-03-10 08:45 EST" in done.stdout


def test_an_actions_state_is_shown_only_when_it_has_one():
    def shown(**extra):
        console = Console(file=io.StringIO(), width=120)
        console.print(actions_table([action(reference_price="1234.5", **extra)]))
        return console.file.getvalue().split()

    assert shown(state="authorized")[-2:] == ["1,234.50", "authorized"]
    assert "State" not in shown()
