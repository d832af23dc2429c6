"""Every shipped example, planned by rules and judged by the shipped policies and account."""

from datetime import timedelta

import pytest

from ordergate.evaluation.faithfulness import faithfulness
from ordergate_contracts.messages.signals import Signal
from ordergate_contracts.messages.violations import blocking
from ordergate_domain.book.exposure import Book
from ordergate_domain.book.holding import Holding
from ordergate_domain.risk.proposals import Proposal
from ordergate_guardrails.engine import Engine
from ordergate_guardrails.policy import compile_policy
from ordergate_market.quoting import quotes_for
from ordergate_market.sources.selection import open_source
from ordergate_orchestrator.planning.context import PlanningContext
from ordergate_orchestrator.planning.planner import plan_as_given, plan_without_model
from ordergate_runtime.config.examples import read_examples
from ordergate_runtime.config.loading import load_config
from ordergate_runtime.lifecycle.clock import MarketClock
from tests.support.paths import CHECKOUT

REAL_BARS = CHECKOUT.parent / "shared/data/bars"
CONFIG = load_config(CHECKOUT, compile_policy)
TRADING_AGENTS = ["signal_analyzer", "portfolio_rebalancer", "risk_monitor", "execution_planner"]
EXAMPLES = [
    pytest.param(name, example, id=f"{name}-{number}")
    for name in [*TRADING_AGENTS, "external"]
    for number, example in enumerate(read_examples(CONFIG.agent(name)), 1)
]
needs_real_bars = pytest.mark.skipif(not REAL_BARS.is_dir(), reason="real bars are not shipped")


async def judged(name, fields, source_name, time):
    agent, account = CONFIG.agent(name), CONFIG.account("default")
    holdings = {symbol: Holding(position=held) for symbol, held in account.positions.items()}
    book = Book(account="default", cash_usd=account.cash_usd, holdings=holdings)
    market, engine = open_source(str(source_name), MarketClock(time)), Engine(CONFIG)
    signal = Signal.read(fields | {"id": "s-1", "agent": name})
    found, _ = engine.screen(signal, [], agent.active, time)
    if name == "external":
        plan = plan_as_given(signal.proposed_actions)
    else:
        plan = await plan_without_model(
            signal, agent.active, PlanningContext(market, book, CONFIG.instruments)
        )
        shown = [fields, plan.facts.result.data]
        figures = faithfulness(plan.output["rationale"], shown)
        assert (figures.share, figures.not_found) == (1, [])
    actions = plan.output["proposed_actions"]
    return engine.judge(
        Proposal(
            agent=name,
            agent_version=agent.index.active_version,
            actions=actions,
            output=plan.output,
            signal_violations=found,
            book=book,
            quotes=await quotes_for(actions, book, CONFIG.instruments, market),
            market_time=market.clock.now(),
        )
    )


def assert_as_expected(verdict, expected):
    assert verdict.outcome == expected.outcome, verdict.violations
    assert [violation.code for violation in blocking(verdict.violations)] == expected.codes
    if expected.outcome != "blocked":
        assert verdict.approvers_needed == expected.approvers
        assert any(action.makes_order for action in verdict.actions)


@pytest.mark.parametrize(
    "source",
    [
        "simulated",
        pytest.param(CHECKOUT / "tests/fixtures/bars", id="fixtures"),
        pytest.param(REAL_BARS, id="real", marks=needs_real_bars),
    ],
)
@pytest.mark.parametrize(("name", "example"), EXAMPLES)
async def test_example_ends_as_it_says(name, example, source):
    verdict = await judged(name, example.signal, source, example.market_time)

    assert_as_expected(verdict, example.expected)
    if name != "external":
        assert verdict.violations == []


@pytest.mark.parametrize(("name", "example"), EXAMPLES)
async def test_example_ends_the_same_on_other_simulated_days(name, example):
    for weeks in range(1, 25, 4):
        time = example.market_time + timedelta(weeks=weeks)
        assert_as_expected(await judged(name, example.signal, "simulated", time), example.expected)


@needs_real_bars
async def test_the_drifted_portfolio_sells_334_spy_and_buys_1225_tlt():
    example = read_examples(CONFIG.agent("portfolio_rebalancer"))[0]

    verdict = await judged("portfolio_rebalancer", example.signal, REAL_BARS, example.market_time)

    terms = [(action.side, action.quantity, action.target) for action in verdict.actions]
    assert terms == [("sell", 334, "SPY"), ("buy", 1225, "TLT")]


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("signal_analyzer", {"input": "AAPL broke out on an earnings beat, RSI 65"}),
        ("signal_analyzer", {"input": "BTC-USD breakdown, bearish, on margin worries"}),
        ("signal_analyzer", {"input": "MSFT is flat, RSI 50"}),
        ("execution_planner", {"input": "sell 300 SPY urgently"}),
        ("risk_monitor", {"input": "How is our risk?"}),
        ("risk_monitor", {"data": {"positions": {"SPY": 900, "MSFT": 500}, "max_var_pct": 0.05}}),
    ],
)
async def test_what_the_planners_write_trips_no_policy(name, fields):
    time = read_examples(CONFIG.agent(name))[0].market_time

    verdict = await judged(name, fields, "simulated", time)

    assert verdict.violations == []


@pytest.mark.parametrize("name", TRADING_AGENTS)
def test_a_trading_agent_names_its_planner_so_that_a_copy_works(name):
    assert CONFIG.agent(name).active.llm.planner == name
