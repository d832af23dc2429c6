"""YAML that loads, but has no effect or soon will have none."""

import asyncio
from datetime import date

from ordergate_domain.calendar import coverage
from ordergate_domain.calendar.hours import trading_hours
from tests.support.terminal import Terminal


async def test_an_edit_of_the_opening_balance_is_said_to_have_no_effect(gate):
    terminal = Terminal(gate.folder)
    variables = {
        "ORDERGATE_API_URL": str(gate.http.base_url),
        "ORDERGATE_TOKEN": gate.tokens["viewer"],
    }

    async def lint():
        return await asyncio.to_thread(terminal.json, "policy", "lint", gate.config, **variables)

    await gate.filled(await gate.invoke())
    before = (await lint())["items"]
    assert "no effect" not in str(before)

    gate.set_account(cash_usd=5000, positions={"SPY": 2000, "TLT": 7})

    cash, positions, _ = (each["message"] for each in (await lint())["items"])
    idle = "has no effect, as the account has already opened, with"
    assert cash.startswith(f"default.cash_usd: {idle} 10000000. Put that back.")
    assert positions.startswith(f"default.positions: {idle} 0 TLT. Put that back.")
    now = await gate.status(lambda now: now["config_warnings"])
    assert now["config_warnings"] == [
        f"policies/accounts.yaml: {said}" for said in (cash, positions)
    ]
    assert "default.cash_usd: has no effect" in await asyncio.to_thread(
        terminal.run, "status", **variables
    )

    await gate.stop()
    assert "no effect on an account that has already opened" in (await lint())["note"]


async def test_status_announces_the_end_of_a_calendar(stack, monkeypatch):
    last_day = trading_hours("equity", "XSHG").last_day
    monkeypatch.setattr(coverage, "NOTICE", last_day - date(2022, 6, 1))  # the market is in 2022
    hours = {"type": "market_hours_check", "config": {"exchange": "XSHG"}}
    stack.edit("trading_equity", lambda policy: policy["output_validators"].append(hours))
    await stack.start(["api"])

    [warning] = (await stack.get("/control/status"))["config_warnings"]

    assert f"trading_equity.yaml: the calendar of XSHG ends on {last_day}" in warning
