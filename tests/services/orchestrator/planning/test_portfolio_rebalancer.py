from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ordergate_contracts.errors import BadInput
from ordergate_domain.book.exposure import Book
from ordergate_domain.book.holding import Holding
from tests.support.planning import PRICES, Market, book, by_rules, refusal, terms

SIXTY_FORTY = {"SPY": 0.6, "TLT": 0.4}


async def rebalance(weights=SIXTY_FORTY, *, market=None, account=None, **data):
    data["target_weights"] = weights
    return await by_rules("portfolio_rebalancer", data=data, market=market, account=account)


@pytest.mark.parametrize(
    "data",
    [
        {"positions": {"SPY": 1800, "TLT": 2800}},
        {"positions": {"nyse:spy": "1800", "TLT US": "2800.0", "AAPL": 0}, "cash": "0"},
        {"positions": [{"symbol": s, "quantity": q} for s, q in [("SPY", 900), ("TLT", 1400)] * 2]},
    ],
)
async def test_72_28_goes_to_60_40_however_the_positions_are_written(data):
    output = await rebalance(**data)

    assert terms(output) == [("SELL", "300", "SPY"), ("BUY", "1200", "TLT")]
    assert output["rebalance_summary"]["total_moved_usd"] == "240000"
    assert 48 < Decimal(output["rebalance_summary"]["estimated_cost_usd"]) < 240


async def test_a_plan_stops_at_the_500_orders_of_a_proposal():
    def account(count):
        holdings = {f"Q{n}": Holding(position=10) for n in range(count)}
        return Book(account="default", cash_usd=0, holdings=holdings)

    market = Market({"SPY": 100} | {f"Q{n}": 100 for n in range(500)})

    assert len(terms(await rebalance({"SPY": 1}, market=market, account=account(499)))) == 500
    # Most of the 2,000 have no price, which it must not get as far as to see.
    for count in (500, 2000):
        with pytest.raises(BadInput, match="more than 500 orders"):
            await rebalance({"SPY": 1}, market=market, account=account(count))


async def test_other_prices_give_other_orders():
    output = await rebalance(market=Market({"SPY": 500, "TLT": 80}))

    assert terms(output) == [("SELL", "800", "SPY"), ("BUY", "5000", "TLT")]


async def test_the_accounts_working_orders_count_so_that_a_repeat_trades_nothing():
    holdings = {"SPY": Holding(position=2000, working_sells=800), "TLT": Holding(working_buys=3200)}

    output = await rebalance(account=Book(account="default", cash_usd=0, holdings=holdings))

    assert terms(output) == []


@pytest.mark.parametrize("data", [{"positions": {}, "cash": 1e5}, {"positions": {"cash": 1e5}}])
async def test_cash_is_invested(data):
    output = await rebalance({"SPY": 0.6, "TLT": 0.3, "cash": 0.1}, **data)

    assert terms(output) == [("BUY", "150", "SPY"), ("BUY", "300", "TLT")]


@pytest.mark.parametrize("weights", [{"TLT": 1}, {"TLT": 1, "AAPL": 0}])
async def test_a_holding_that_is_dropped_is_sold_with_its_fraction(weights):
    output = await rebalance(weights, account=book(AAPL="37.7573"))

    assert terms(output)[0] == ("SELL", "37.7573", "AAPL")


@pytest.mark.parametrize("rate", [{"USD/CHF": 0.8}, {"CHF/USD": 1.25}])
async def test_cash_in_another_currency_is_converted(rate):
    market = Market({"SPY": 100} | rate)

    output = await rebalance(
        {"SPY": 1}, market=market, positions={}, cash={"CHF": 8000, "USD": 500}
    )

    assert terms(output) == [("BUY", "105", "SPY")]


async def test_cash_with_no_exchange_rate_is_not_taken_for_dollars():
    with pytest.raises(BadInput, match="cash in CHF cannot be valued without a price for CHF/USD"):
        await rebalance({"SPY": 1}, market=Market({"SPY": 100}), positions={}, cash={"CHF": 8000})


async def test_a_position_without_a_target_is_closed_and_it_is_said():
    output = await rebalance({"TLT": 1}, account=book(AAPL=10))

    assert terms(output) == [("SELL", "10", "AAPL"), ("BUY", "20", "TLT")]
    assert "AAPL has no target weight" in output["notes"][0]


async def test_selling_what_the_account_lacks_asks_for_a_person():
    output = await rebalance({"TLT": 1}, positions={"AAPL": 10})

    assert output["proposed_actions"][0]["requires_approval"] is True
    assert "opens a short" in output["notes"][-1]


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(
    st.dictionaries(st.sampled_from(["AAPL", "SPY", "TLT"]), st.integers(1, 5000), min_size=1),
    st.integers(0, 100),
    st.integers(0, 50_000),
)
async def test_it_never_overspends_or_oversells_and_lands_near_the_target(held, percent, cash):
    weights = {"SPY": percent / 100, "TLT": (100 - percent) / 100}
    total = cash + sum(PRICES[symbol] * quantity for symbol, quantity in held.items())

    output = await rebalance(weights, positions=held, cash=cash, tolerance_pct=0)

    after = dict.fromkeys(weights, 0) | held
    for verb, quantity, symbol in terms(output):
        after[symbol] += int(quantity) * (1 if verb == "BUY" else -1)
    assert min(after.values()) >= 0
    assert sum(PRICES[symbol] * quantity for symbol, quantity in after.items()) <= total
    for symbol, quantity in after.items():
        assert PRICES[symbol] * quantity == pytest.approx(weights.get(symbol, 0) * total, abs=650)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (None, "data: is required, such as"),
        ({"positions": {"SPY": 1}}, "data.target_weights: is required"),
        ({"target_weights": {"SPY": 60, "TLT": 40}}, "must sum to 1, not 100"),
        ({"target_weights": {"SPY": 1.5, "TLT": -0.5}}, "TLT: must not be negative"),
        ({"target_weights": {"SPY": 0.5, "spy": 0.5}}, "SPY is listed twice"),
        ({"target_weights": {"ZZZZ": 1}}, "no price for ZZZZ"),
        ({"target_weights": {"SPY": 1}, "positions": {"SPY": "NaN"}}, "data.positions.SPY"),
        ({"target_weights": {"SPY": 1}, "positions": {}}, "worth $0"),
    ],
)
async def test_unusable_data_is_refused_by_field(data, cause):
    assert cause in await refusal("portfolio_rebalancer", "rebalance", data=data)
