"""Edits to an account that has already opened."""

import asyncio

from tests.system.terminal import Terminal


async def test_an_edit_of_the_opening_balance_is_said_to_have_no_effect(gate):
    terminal = Terminal(gate.folder)
    stack = {"ORDERGATE_API_URL": str(gate.http.base_url), "ORDERGATE_TOKEN": gate.tokens["viewer"]}

    async def lint():
        return await asyncio.to_thread(terminal.json, "policy", "lint", gate.config, **stack)

    await gate.filled(await gate.invoke())
    before = (await lint())["items"]
    assert "no effect" not in str(before)

    gate.set_account(cash_usd=5000, positions={"SPY": 2000, "TLT": 7})

    cash, positions, _ = (each["message"] for each in (await lint())["items"])
    idle = "has no effect, as the account has already opened, with"
    assert cash.startswith(f"default.cash_usd: {idle} 10000000. Put that back.")
    assert positions.startswith(f"default.positions: {idle} 0 TLT. Put that back.")

    await gate.stop()
    assert "no effect on an account that has already opened" in (await lint())["note"]
