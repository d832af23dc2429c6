import pytest

from tests.support.markets import call, refusal, scope_on, write_bars

SIZE = {"operation": "position_size", "risk_usd": 1000}
REWARD = {"operation": "risk_reward", "entry_price": 100}


def convert(amount, one, other):
    terms = {"amount": amount, "from_currency": one, "to_currency": other}
    return {"operation": "convert_currency"} | terms


@pytest.fixture
def scope(tmp_path):
    prices = {"AAPL": 130, "EURUSD": 1.25, "USDJPY": 125, "EURJPY": 160, "BTC-USD": 20000}
    prices |= {"GBPUSD": 1.2, "SAP.DE": 80}
    for name, price in prices.items():
        write_bars(tmp_path, name, [price] * 3)
    return scope_on(tmp_path)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (
            SIZE | {"symbol": "AAPL", "stop_loss": 127},
            {"quantity": "333", "loss_at_stop_usd": "999", "notional_usd": "43290"},
        ),
        (
            SIZE
            | {"risk_usd": None, "risk_pct": 2, "capital_usd": 50000, "entry_price": 50}
            | {"stop_loss": 52},
            {"quantity": "500", "direction": "short", "risk_usd": "1000"},
        ),
        (SIZE | {"symbol": "BTC/USD", "stop_loss": 17000}, {"quantity": "0.33333333"}),
        # At the stop, 25 yen are 25 cents.
        (
            SIZE | {"symbol": "USD/JPY", "stop_loss": 100},
            {"quantity": "4000", "notional_usd": "4000"},
        ),
        (SIZE | {"symbol": "EUR/JPY", "stop_loss": 159}, {"quantity": "125000"}),
        (
            SIZE | {"symbol": "AAPL220715C00130000", "entry_price": 5, "stop_loss": 3},
            {"quantity": "5", "notional_usd": "2500"},
        ),
        (
            SIZE | {"symbol": "AAPL", "stop_loss": 100, "risk_usd": 10},
            {"quantity": "0", "notes": ["Even one lot would lose more than $10 at the stop."]},
        ),
        (
            REWARD | {"stop_loss": 95, "target_price": 115, "quantity": 10},
            {"reward_to_risk": 3, "breakeven_win_rate_pct": 25, "gain_at_target_usd": "150"},
        ),
        (
            REWARD | {"stop_loss": 104, "target_price": 98},
            {"reward_to_risk": 0.5, "direction": "short", "loss_at_stop_usd": None},
        ),
        (convert(100, "eur", "usd"), {"converted": "125", "rate": "1.25"}),
        (convert(100, "GBp", "USD"), {"converted": "1.2"}),
        (convert(12, "USD", "GBX"), {"converted": "1000"}),
        (
            SIZE | {"symbol": "SAP.DE", "stop_loss": 72},
            {"quantity": "100", "notional_usd": "10000"},
        ),
        (convert(100, "USD", "EUR"), {"converted": "80"}),
        (convert(100, "EUR", "JPY"), {"converted": "16000"}),
        (convert(1000, "EUR", "BTC"), {"converted": "0.0625"}),
        (convert("0.1", "USD", "USD"), {"converted": "0.1", "quotes": []}),
    ],
)
async def test_the_arithmetic_is_exact(scope, arguments, expected):
    result = await call(scope, "calculate", **arguments)
    assert {key: result[key] for key in expected} == expected


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"operation": "2 + 2"}, "operation: must be 'position_size'"),
        (SIZE | {"expression": "2 + 2"}, "expression: unknown key"),
        (SIZE | {"symbol": "AAPL", "stop_loss": "130 * 0.9"}, "stop_loss: must be a plain number"),
        (SIZE | {"symbol": "AAPL", "stop_loss": "NaN"}, "stop_loss: must be a finite number"),
        (SIZE | {"symbol": "AAPL"}, "stop_loss: is required for position_size"),
        (SIZE | {"symbol": "AAPL", "stop_loss": 130}, "stop_loss: must differ"),
        (SIZE | {"stop_loss": 1}, "entry_price: it or symbol is required"),
        (SIZE | {"stop_loss": 1, "risk_pct": 1}, "risk_pct: give it or risk_usd, not both"),
        (SIZE | {"stop_loss": 1, "side": "buy"}, "side: is not used by position_size"),
        (SIZE | {"symbol": "MSFT", "stop_loss": 1}, "has no price for MSFT"),
        (REWARD | {"stop_loss": 95, "target_price": 90}, "target_price: must be above"),
        (convert(1, "CHF", "EUR"), "has no price for CHF/USD or USD/CHF"),
        (convert(1, "EUR", "=1+1"), "to_currency: must be a currency"),
    ],
)
async def test_bad_input_names_its_field(scope, arguments, cause):
    assert cause in await refusal(scope, "calculate", **arguments)


async def test_a_stale_price_is_not_calculated_with(scope):
    scope.market.clock.set("2022-07-14T15:00:00Z")

    assert "is stale" in await refusal(scope, "calculate", **convert(1, "USD", "EUR"))
    assert "is stale" in await refusal(scope, "calculate", **SIZE, symbol="AAPL", stop_loss=1)


async def test_simulated_prices_are_labelled():
    result = await call(scope_on("simulated"), "calculate", **convert(1, "JPY", "USD"))

    assert result["quotes"][0]["symbol"] == "USD/JPY"
    assert result["source"] == "simulated"
    assert "simulated" in result["notes"][0]
