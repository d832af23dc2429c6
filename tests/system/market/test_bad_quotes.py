"""A feed that sends nothing but unusable quotes."""

import json
import re

from ordergate.stack.process import claim_port
from ordergate_runtime.bus import bad_messages
from tests.support.monitoring.prometheus import scrape
from tests.support.stack import action, all_but, in_seconds, until


async def test_a_flood_of_bad_quotes_is_counted_and_summarised_once_for_all_replicas(
    stack, monkeypatch, lasting_quotes
):
    monkeypatch.setattr(bad_messages, "_PERIOD_SECONDS", 2)
    stack.settings |= {"market_data": "bus", "as_of": None}
    await stack.start(all_but("sla", "gateway"), monitor_port=(port := claim_port(0)))
    await stack.start(["sla"])
    zero = json.dumps({"symbol": "BTC/USD", "price": 0, "time": in_seconds(0)}).encode()

    for _ in range(2999):
        await stack.nats.publish("market.quotes", zero)
    await stack.publish("market.quotes", b"ann@example.com")
    await stack.publish("market.quotes", {"symbol": "BTC/USD", "price": 123, "time": in_seconds(0)})

    async def letters_for_all():
        letters = await stack.sql("SELECT * FROM dead_letters")
        counts = [re.match(r"([\d,]+) more were refused", each["cause"]) for each in letters]
        total = sum(int(count[1].replace(",", "")) if count else 1 for count in counts)
        return total == 3000 and letters

    letters = await until(letters_for_all)
    periods = {each["received_at"].timestamp() // 2 for each in letters}
    assert len(letters) <= 6 * len(periods)
    assert any(re.search(r"until .*: price: .* \([\d,]+\)", each["cause"]) for each in letters)
    assert "ann@" not in str(letters)
    assert (await scrape(port))["ordergate_refused_messages_total", "market.quotes"] == 3000
    run = await stack.invoke(action(1, target="BTC/USD"), dry_run=True)
    assert run["actions"][0]["reference_price"] == "123"
