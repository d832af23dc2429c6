from datetime import timedelta

import pytest

from tests.support.planning import NOW, Market, book, refusal

HELD = {"AAAA": 1, "SPY": 5, "BBBB": 2, "CCCC": 3}


@pytest.mark.parametrize(
    ("agent", "data"),
    [
        ("portfolio_rebalancer", {"target_weights": {"AAAA": 1}}),
        ("risk_monitor", {"positions": HELD}),
        ("signal_analyzer", {"vix": 40}),
    ],
)
async def test_every_unpriced_symbol_is_named_at_once(agent, data):
    said = await refusal(agent, data=data, account=book(**HELD))
    assert said == "market source 'test' has no price for AAAA, BBBB, CCCC"


async def test_stale_and_missing_prices_are_told_together():
    market = Market()
    market.quote_fields["time"] = NOW - timedelta(days=9)

    said = await refusal("risk_monitor", "Check", market=market, account=book(SPY=1, AAAA=1, TLT=1))

    assert "the latest price for SPY, TLT is from 2022-06-05" in said
    assert said.endswith("has no price for AAAA")
