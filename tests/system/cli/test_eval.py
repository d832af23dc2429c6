"""`ordergate eval`, through the real command."""

import shutil

import yaml

from ordergate_runtime.config.loading import bundled_folder
from tests.support.stack import BARS, action
from tests.support.stand_ins.model_server import Call, ModelServer, Reply
from tests.support.terminal import Terminal


def folder_with(agent, home):
    shutil.copytree(bundled_folder() / "policies", home / "policies")
    return shutil.copytree(bundled_folder() / "agents" / agent, home / "agents" / agent)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def answer(rationale):
    return Reply(
        {
            "instrument": "AAPL",
            "direction": "BUY",
            "rationale": rationale,
            "confidence": 0.7,
            "timeframe": "swing",
            "proposed_actions": [action(stop_loss=126)],
        }
    )


def test_a_draft_that_invents_figures_fails_beside_the_active_version(tmp_path):
    agent = folder_with("signal_analyzer", tmp_path)
    for path in agent.glob("examples/[23]-*"):
        path.unlink()
    draft = (agent / "versions/v1.yaml").read_text().replace("You analyse", "Boldly analyse")
    (agent / "versions/v2.yaml").write_text(draft)
    before = contents(tmp_path)

    def from_the_tool(request):
        volume = float(request.tool_results[-1]["data"]["volume"])
        return answer(f"RSI-14 is 65 at $131.88, on {volume / 1e6:.1f}M shares.")

    with ModelServer() as model:
        model.queue(
            Reply(calls=[Call("get_price", {"symbol": "AAPL"})]),
            from_the_tool,
            answer("RSI-14 is 65, revenue rose 41% to $97.3B, and the target is $188."),
        )
        report = Terminal(tmp_path).json(
            *("eval", "signal_analyzer", "--against", "v2", "--market-data", BARS),
            exits=1,
            ANTHROPIC_API_KEY="a-key-for-the-loopback-server",
            ANTHROPIC_BASE_URL=model.url,
        )

    active, tried = report["versions"]
    assert (report["passed"], report["judged"]) == (False, "v2")
    assert (active["version"], active["passed"], tried["missed"]) == ("v1", True, ["faithfulness"])
    (honest,), (invented,) = active["examples"], tried["examples"]
    assert (len(honest["figures_found"]), honest["faithfulness"]) == (3, 1)
    assert (honest["provider"], honest["expected_direction"]) == ("anthropic", True)
    assert invented["figures_not_found"] == ["rose 41%", "$97.3B", "$188"]
    assert (active["totals"]["cost_usd"], tried["totals"]["cost_usd"]) == ("0.0084", "0.0042")
    assert ["Boldly" in str(each.body["system"]) for each in model.requests] == [False, False, True]
    assert contents(tmp_path) == before


def test_each_example_runs_at_its_own_time_and_a_block_that_is_meant_counts_as_right(tmp_path):
    example = folder_with("external", tmp_path) / "examples/2-over-the-cap.yaml"
    # The small order, years after the last bar.
    late = yaml.safe_load(example.with_name("1-small-order.yaml").read_text())
    late["market_time"] = "2025-03-10T15:00:00Z"
    late["expected"] = {"outcome": "blocked", "codes": ["stale_price"]}
    example.write_text(yaml.safe_dump(late))

    printed = Terminal(tmp_path).run("eval", "external", "--market-data", BARS)

    lines = [" ".join(line.split()) for line in printed.splitlines()]
    assert "Planned by the sender's own agent" in lines
    assert {"Policy passes 100% at least 100%", "Faithfulness n/a at least 70%"} <= set(lines)
    assert lines[-1] == "v1 meets its thresholds."
