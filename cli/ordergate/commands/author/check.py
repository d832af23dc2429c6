"""`ordergate check`: judges proposals with no server."""

from typing import TYPE_CHECKING, Annotated

import typer

from ordergate.commands.options import AsJson, AsOf, ConfigFolder, MarketData, argument, option
from ordergate.views.terminal import out, print_json, state, text

if TYPE_CHECKING:
    from ordergate_contracts.messages.verdicts import Verdict


def check(
    file: Annotated[
        str,
        argument(
            "FILE",
            "One JSON object, or one per line, with any of input, proposed_actions and "
            "positions. - reads standard input.",
        ),
    ],
    agent: Annotated[
        str | None,
        option("NAME", "Whose policies, account and risk threshold apply. Default: external."),
    ] = None,
    config: ConfigFolder = None,
    market_data: MarketData = None,
    as_of: AsOf = None,
    as_json: AsJson = False,
) -> None:
    """Judge proposals offline, as guardrails would. Exits with 1 if any is blocked."""
    import asyncio
    from collections import Counter

    from ordergate.policy.check_input import read_inputs
    from ordergate.policy.offline_gate import OfflineGate
    from ordergate_contracts.errors import BadInput
    from ordergate_contracts.values import iso
    from ordergate_guardrails.policy import compile_policy
    from ordergate_market.sources.selection import close_source, open_source
    from ordergate_runtime.config.loading import find_folder, load_config
    from ordergate_runtime.config.settings import load_settings
    from ordergate_runtime.lifecycle.clock import MarketClock

    settings = load_settings(config=config, market_data=market_data, as_of=as_of)
    if settings.market_data == "bus":
        raise BadInput(
            "check cannot use the bus: give --market-data a folder of bars, alpaca or simulated"
        )
    loaded = load_config(find_folder(settings.config), compile_policy)
    source = open_source(settings.market_data or "simulated", MarketClock(settings.as_of), settings)
    inputs = read_inputs(file, loaded, agent)
    gate = OfflineGate(loaded, source)
    outcomes: Counter[str] = Counter()

    async def judge_each() -> None:
        for line, given in inputs:
            verdict = await gate.judge(given)
            outcomes[verdict.outcome] += 1
            if as_json:
                print_json(verdict.as_json())
            else:
                _show(verdict, f"line {line}: " if len(inputs) > 1 else "")
        await close_source(source)

    started = iso(source.clock.now().replace(microsecond=0))
    asyncio.run(judge_each())
    if not as_json:
        if len(inputs) > 1:
            out.print(", ".join(f"{count:,} {outcome}" for outcome, count in outcomes.items()))
        prices = "simulated" if source.name == "simulated" else f"from {settings.market_data}"
        out.print(text(f"Market time {started}; prices {prices}.", "dim"), soft_wrap=True)
    if outcomes["blocked"]:
        raise typer.Exit(1)


def _show(verdict: "Verdict", place: str) -> None:
    from ordergate.views.verdict_view import actions_table, violations_table
    from ordergate_contracts.values import usd

    heading = text(place, "dim") + state(verdict.outcome)
    if verdict.notional_usd:
        heading += text(f"  {usd(verdict.notional_usd)}, risk {verdict.risk_score}")
    if verdict.approvers_needed:
        heading += text(", two approvers" if verdict.approvers_needed > 1 else ", one approver")
    out.print(heading)
    for reason in verdict.approval_reasons:
        out.print(text(f"  {reason}"))
    shown = verdict.as_json()
    if verdict.actions:
        out.print("", actions_table(shown["actions"]))
    if verdict.violations:
        out.print("", violations_table(shown["violations"]))
    if verdict.actions or verdict.violations:
        out.print()
