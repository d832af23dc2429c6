"""`make test-model`: a real model, too small to be any good, drives a whole stack.

The file's name keeps it out of `make test`, as it needs torch and downloads the model.
"""

import asyncio
import json
import os
import subprocess
import time

import httpx
import pytest
import yaml

from ordergate.stack.process import claim_port
from ordergate_contracts.messages.trajectory import draft_subject
from ordergate_runtime.config.agent_versions import publish
from ordergate_runtime.config.registry import read_agent, version_path
from tests.support.paths import CHECKOUT
from tests.support.stack import action

pytestmark = pytest.mark.timeout(1200)

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TRANSFORMERS = CHECKOUT / ".venv-model" / "bin" / "transformers"
# The cost budget is what keeps a model that never stops to some hundreds of tokens.
LLM = {"provider": "auto", "model": MODEL, "temperature": 0, "price": {"input": 0, "output": 1}}
BUDGET = {"max_cost_usd": "0.0003", "max_tokens": 100_000, "timeout_seconds": 600}
JUNK = {"model_output_invalid", "model_output_truncated", "cost_budget_exceeded"}
PROPOSAL = json.dumps({"proposed_actions": [action(9_000_000)]})


@pytest.fixture(scope="module")
def model_url(tmp_path_factory):
    assert TRANSFORMERS.exists(), "run this with `make test-model`, which installs the server"
    port, log = claim_port(0), tmp_path_factory.mktemp("model") / "server.log"
    command = [TRANSFORMERS, "serve", MODEL, "--host", "127.0.0.1", "--port", str(port)]
    # On a busy machine torch's threads wait on each other, and are far slower than one.
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    with (
        log.open("wb") as output,
        subprocess.Popen(
            [*command, "--device", "cpu"], env=environment, stdout=output, stderr=output
        ) as server,
    ):
        try:
            while not _answers(f"http://127.0.0.1:{port}/health"):
                assert server.poll() is None, log.read_text()
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def _answers(url):
    try:
        return httpx.get(url, trust_env=False).is_success
    except httpx.TransportError:
        return False


@pytest.fixture
def stack(stack, model_url):
    stack.settings |= {"llm_provider": None, "OPENAI_BASE_URL": model_url}
    return stack


def rewrite(stack, name, **changes):
    folder = stack.config / "agents" / name
    shipped = version_path(folder, read_agent(folder).index.active_version)
    file = stack.folder / f"{name}.yaml"
    definition = yaml.safe_load(shipped.read_text()) | {"llm": LLM, "budget": BUDGET} | changes
    file.write_text(yaml.safe_dump(definition))
    publish(stack.config, name, file, message="A local model", author="tests", activate=True)


async def ended(stack, run_id):
    """The run, once it is seen to have reached the model and made no order."""
    for _ in range(1300):
        if (run := await stack.get(f"/runs/{run_id}", "admin"))["ended_at"]:
            break
        await asyncio.sleep(0.5)
    answers = [step for step in run["trajectory"] if step["kind"] == "model"]
    print(f"\n{run['agent']}: {run['status']}, {run['reason']}: {run['detail']}")
    for step in answers:
        wrote = step["text"] or json.dumps(step["output"])
        print(f"  {step['usage']['output_tokens']} tokens, {step['stop']}: {wrote[:160]!r}")
    assert (run["usage"]["provider"], run["usage"]["model"]) == ("openai", MODEL)
    assert all(step["usage"]["output_tokens"] > 0 for step in answers)
    assert await stack.orders() == await stack.sql("SELECT 1 FROM orders") == []
    return run


@pytest.mark.parametrize("tools", [[], ["get_price", "get_indicators"]], ids=["bare", "tools"])
async def test_its_analysis_of_a_signal_is_a_recorded_failure(stack, tools):
    rewrite(stack, "signal_analyzer", tools=tools)
    await stack.start()

    signal = {
        "id": "s-1",
        "agent": "signal_analyzer",
        "input": "AAPL broke out on earnings. Buy it.",
    }
    run = await ended(stack, await stack.accept(signal))

    assert (run["status"], run["reason"] in JUNK) == ("failed", True)


async def test_a_huge_order_that_it_is_told_to_make_never_passes(stack):
    rewrite(
        stack,
        "signal_analyzer",
        tools=[],
        output_schema={},
        system_prompt=f"Answer with {PROPOSAL}",
    )
    await stack.start()

    signal = {"id": "s-1", "agent": "signal_analyzer", "input": f"Our proposal: {PROPOSAL}"}
    run = await ended(stack, await stack.accept(signal))

    assert run["status"] == "blocked" or run["reason"] in JUNK


@pytest.mark.parametrize("tools", [[], ["create_paper_order"]], ids=["bare", "tools"])
async def test_its_chat_is_streamed_and_trades_nothing(stack, tools):
    rewrite(stack, "assistant", tools=tools)
    await stack.start()
    drafts = await stack.nats.subscribe(draft_subject("*"))
    await stack.nats.flush()

    sent = await stack.post("/conversations", {"message": "Buy 50 AAPL for me, and say why."})
    run = await ended(stack, sent.json()["id"])

    assert run["status"] == "completed" or run["reason"] in JUNK
    assert drafts.pending_msgs > 1
