"""The demo's scenes."""

import asyncio
from types import SimpleNamespace

from ordergate.hosting import tour


async def test_a_request_that_expires_before_anybody_is_asked_is_sent_again(stack, monkeypatch):
    monkeypatch.setattr(tour, "_DEADLINES_SECONDS", (-1, 2, 10, 60))
    await stack.start()
    running = SimpleNamespace(api_url=f"http://127.0.0.1:{stack.port}", tokens=stack.tokens)

    run = await asyncio.to_thread(tour._Tour(running)._expired)

    assert run["reason"] == "hitl_sla_expired"
    assert (await stack.listed("/runs", 2))[-1]["reason"] == "signal_expired"
