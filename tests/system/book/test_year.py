"""A year of mixed events, repeated and out of order, against a model of a broker's books."""

import random
from collections import Counter
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from tests.support.system.book import differences, held, on_bus_prices, quote

CALL, FUTURE, COIN = "AAA491217C00040000", "ESZ49", "BTC/USD"
INSTRUMENTS = {
    "VOD.L": {"currency": "GBX"},
    FUTURE: {"asset_class": "future", "multiplier": 50, "expiry": "2049-12-17"},
    **{name: {"lot": 1} for name in ("AAA", "BBB", "BBC", "BBD")},
}
POINT = {"VOD.L": Decimal("0.01"), CALL: 100, FUTURE: 50}
RATE = {"USD": 1, "GBP": Decimal("1.25")}


class Broker:
    """It keeps running totals, and hears of everything in the order in which it happens."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.cash, self.positions, self.transferred_usd = (
            Counter(USD=1_000_000),
            Counter(),
            1_000_000,
        )
        self.future_paid = 0  # as if futures were paid for in full
        self.names = ["BBB", "BBC", "BBD"]

    def amount(self, most):
        return Decimal(self.random.randint(1, most * 100)) / 100

    def trade(self):
        symbol = self.random.choice(["AAA", self.names[0], "VOD.L", CALL, FUTURE, COIN])
        sign, quantity = self.random.choice([1, -1]), self.random.randint(1, 60)
        price, fees = self.amount(80), self.amount(2) - Decimal("0.5")
        currency = "GBP" if symbol == "VOD.L" else "USD"
        paid = round(sign * quantity * price * POINT.get(symbol, 1), 2)
        self.positions[symbol] += sign * quantity
        if symbol == FUTURE:
            self.future_paid += paid
        else:
            self.cash[currency] -= paid
        if symbol == COIN:
            self.positions[symbol] -= fees
        else:
            self.cash[currency] -= fees
        terms = {"symbol": symbol, "quantity": quantity, "price": price, "fees": fees}
        side = "buy" if sign > 0 else "sell"
        return {"type": "trade", "side": side, **terms} | (
            {"fee_currency": "BTC"} if symbol == COIN else {}
        )

    def transfer(self):
        kind, currency = (
            self.random.choice(["deposit", "withdrawal"]),
            self.random.choice(list(RATE)),
        )
        amount = self.random.randint(1, 50_000)
        self.cash[currency] += (signed := amount if kind == "deposit" else -amount)
        self.transferred_usd += signed * RATE[currency]
        return {"type": kind, "amount": amount, "currency": currency}

    def income(self):
        kind, amount = self.random.choice(["dividend", "interest", "fee"]), self.amount(500)
        self.cash["USD"] += -amount if kind == "fee" else amount
        return {"type": kind, "amount": amount} | ({"symbol": "AAA"} if kind == "dividend" else {})

    def split(self):
        new, old = self.random.choice([(2, 1), (3, 2), (1, 2)])
        self.positions[self.names[0]] *= Decimal(new) / old
        return {"type": "split", "symbol": self.names[0], "new": new, "old": old}

    def rename(self):
        if not self.names[1:]:
            return self.trade()
        old = self.names.pop(0)
        self.positions[self.names[0]] = self.positions.pop(old, 0)
        return {"type": "symbol_change", "symbol": old, "new_symbol": self.names[0]}

    def end_option(self):
        contracts = self.positions.pop(CALL, 0)
        if not contracts or self.random.random() < 0.4:
            return {"type": "expiry", "symbol": CALL}
        self.positions["AAA"] += 100 * contracts
        self.cash["USD"] -= 100 * contracts * 40
        kind = "exercise" if contracts > 0 else "assignment"
        return {"type": kind, "symbol": CALL, "quantity": abs(contracts)}

    def end_future(self):
        price = self.amount(80)
        self.cash["USD"] += self.positions.pop(FUTURE, 0) * price * 50 - self.future_paid
        self.future_paid = 0
        return {"type": "expiry", "symbol": FUTURE, "price": price}

    def year(self):
        kinds = [self.trade, self.transfer, self.income, self.split, self.rename, self.end_option]
        chosen = self.random.choices(kinds, [60, 8, 10, 2, 1, 5], k=249)
        first = datetime.now(UTC) - timedelta(days=367)
        return [
            {key: str(value) for key, value in happen().items()}
            | {"id": f"e{n}", "time": (first + timedelta(days=n * 365 / 250)).isoformat()}
            for n, happen in enumerate([*chosen, self.end_future])
        ]


@pytest.mark.parametrize("seed", [1, 2])
async def test_the_book_agrees_with_the_broker_to_the_cent(stack, lasting_quotes, seed):
    broker = Broker(seed)
    events = broker.year()
    on_bus_prices(stack, INSTRUMENTS, cash_usd=1_000_000)
    await stack.start(["api", "guardrails", "orchestrator"])
    prices = dict.fromkeys((CALL, COIN, *INSTRUMENTS), 40)
    await quote(stack, {"GBP/USD": RATE["GBP"]} | prices)

    sent = events + broker.random.sample(events, 50)
    broker.random.shuffle(sent)
    while sent:
        count = broker.random.choice([1, 1, 3, 25])
        response = await stack.post("/accounts/default/activity", sent[:count], "admin")
        assert response.status_code == 200, response.text
        del sent[:count]

    portfolio, pnl = await stack.get("/portfolio"), await stack.get("/accounts/default/pnl")
    positions = {symbol: quantity for symbol, quantity in broker.positions.items() if quantity}
    assert {symbol: Decimal(each) for symbol, each in (await held(stack)).items()} == positions
    cash = {currency: Decimal(amount) for currency, amount in portfolio["cash"].items()}
    assert cash == broker.cash
    equity = sum(amount * RATE[currency] for currency, amount in broker.cash.items())
    for symbol, quantity in positions.items():
        equity += quantity * 40 * POINT.get(symbol, 1) * RATE["GBP" if symbol == "VOD.L" else "USD"]
    # Trades in pence are rounded in the cash, and not in the gains.
    assert abs(Decimal(pnl["total_pnl_usd"]) - (equity - broker.transferred_usd)) < Decimal("0.1")
    by_agent = sum(Decimal(each["total_pnl_usd"]) for each in pnl["agents"])
    assert abs(by_agent - Decimal(pnl["total_pnl_usd"])) <= Decimal("0.01")
    assert portfolio["daily_pnl_usd"] == "0"  # it all happened before today
    assert await differences(stack) == []
