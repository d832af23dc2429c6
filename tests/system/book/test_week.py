"""A week of a small fund behind its own OMS, through the documented interfaces alone."""

from collections import Counter
from decimal import Decimal
from uuid import uuid4

from tests.support.commands import command
from tests.support.stack import action, all_but, until
from tests.support.system.book import declare, differences, held

SHARES = """AAPL MSFT NVDA XOM AMZN GOOG META JPM JNJ PG KO PEP WMT HD MRK PFE CVX BAC CSCO INTC VZ
DIS NKE MCD IBM""".split()  # noqa: SIM905
CALL, FUTURE = "AAPL220617C00110000", "ESU22"
INSTRUMENTS = {
    "VOD.L": {"currency": "GBX"},
    FUTURE: {"asset_class": "future", "multiplier": 50, "expiry": "2022-09-16", "margin": 12000},
}
POINT = {"VOD.L": Decimal("0.01"), CALL: 100, FUTURE: 50}
CURRENCY = {"VOD.L": "GBP", "SAP.DE": "EUR"}


class Fund:
    """Its broker's books, its prices, and the OMS and the back office that tell the gate."""

    def __init__(self, stack):
        self.stack = stack
        self.prices = dict.fromkeys(SHARES, Decimal(100)) | {"NVDA": Decimal(1000)}
        others = {"VOD.L": "126.4", "SAP.DE": "88.2", "BTC/USD": 22000, CALL: 2, FUTURE: 3750}
        others |= {"GBP/USD": "1.21", "EUR/USD": "1.05"}
        self.prices |= {symbol: Decimal(price) for symbol, price in others.items()}
        self.positions = Counter(dict.fromkeys(SHARES, 2500) | {"NVDA": 250, "VOD.L": 100_000})
        self.cash = Counter(USD=1_500_000, GBP=20_000, EUR=60_000)
        self.future_paid = 0  # as if futures were paid for in full
        self.working = set()

    def equity(self):
        def usd(amount, currency):
            return amount * self.prices.get(f"{currency}/USD", 1)

        values = (
            usd(quantity * self.prices[symbol] * POINT.get(symbol, 1), CURRENCY.get(symbol, "USD"))
            for symbol, quantity in self.positions.items()
        )
        cash = (usd(amount, currency) for currency, amount in self.cash.items())
        return sum(values) + sum(cash) - self.future_paid

    def trade(self, symbol, quantity, price):
        self.positions[symbol] += quantity
        if symbol == FUTURE:
            self.future_paid += quantity * price * 50
        else:
            self.cash[CURRENCY.get(symbol, "USD")] -= quantity * price * POINT.get(symbol, 1)

    async def open(self, day, change="1", others=()):
        """Nothing has run since the evening before."""
        await self.stack.stop()
        self.opening_equity, self.time = self.equity(), f"2022-06-{day}T14:00:00Z"
        for symbol in SHARES:
            self.prices[symbol] = round(self.prices[symbol] * Decimal(change), 2)
        self.prices |= {symbol: Decimal(price) for symbol, price in dict(others).items()}
        await self.stack.start(all_but("gateway"), as_of=self.time)
        await self.quote(*self.prices)

    async def quote(self, *symbols):
        for symbol in symbols:
            body = {"symbol": symbol, "price": str(self.prices[symbol]), "time": self.time}
            await self.stack.publish("market.quotes", body | {"adv": 10**9})

        async def is_in_use():
            run = await self.stack.invoke(action(1, target=symbol), dry_run=True)
            return run["actions"][0]["price_time"] == self.time

        await until(is_in_use)

    async def order(self, verb, quantity, symbol, **more):
        worth = (quantity or 1) * self.prices[symbol] * POINT.get(symbol, 1)
        run = await self.stack.invoke(
            action(quantity and str(quantity), verb, symbol, notional_usd=str(worth), **more)
        )
        if run["status"] == "awaiting_approval":
            await self.stack.decide(run)
            run = await self.stack.run(run)
        assert run["status"] == "completed", run["detail"]
        return (await self.stack.orders())[-1]

    async def report(self, order_id, status, **figures):
        body = {"order_id": order_id, "status": status} | {k: str(v) for k, v in figures.items()}
        await self.stack.publish("orders.reported", body)
        await self.stack.drained("REPORTS")
        (self.working.add if status == "accepted" else self.working.discard)(order_id)

    async def fill(self, order, **fees):
        quantity, price = Decimal(order["quantity"]), self.prices[order["symbol"]]
        self.trade(order["symbol"], quantity if order["side"] == "buy" else -quantity, price)
        await self.report(
            order["order_id"], "filled", filled_quantity=quantity, average_price=price, **fees
        )

    async def tell(self, type, **keys):
        body = {"id": uuid4().hex, "account": "default", "type": type}
        await self.stack.publish("account.activity", body | {k: str(v) for k, v in keys.items()})
        await self.stack.drained("ACTIVITY")

    async def compare(self):
        snapshot = {
            "account": "default",
            "positions": {symbol: str(each) for symbol, each in self.positions.items() if each},
            "cash": {currency: str(amount) for currency, amount in self.cash.items()},
            "working_orders": list(self.working),
        }
        before = await self.stack.get("/accounts/default/reconciliation")
        await self.stack.publish("account.snapshot", snapshot)

        async def compared():
            now = await self.stack.get("/accounts/default/reconciliation")
            return now["reconciled_at"] != before["reconciled_at"] and now

        return await until(compared)

    async def close(self, transferred=0):
        """The day's P&L is the broker's, and the two books agree."""
        compared = await self.compare()
        assert (compared["state"], compared["breaks"]) == ("agreed", [])
        equity = round(self.equity(), 2)
        pnl = round(self.equity() - self.opening_equity - transferred, 2)

        async def is_recorded():
            day = (await self.stack.get("/accounts/default/equity"))["days"][-1]
            return Decimal(day["equity_usd"]) == equity

        portfolio = await self.stack.get("/portfolio")
        assert [Decimal(portfolio[key]) for key in ("equity_usd", "daily_pnl_usd")] == [equity, pnl]
        await until(is_recorded)
        assert (await self.stack.get("/control/status"))["halts"] == []


async def monday(fund, ordergate):
    await fund.open(13)
    rows = [f"{symbol},{quantity}," for symbol, quantity in fund.positions.items()]
    rows += [f"CASH,{amount},{currency}" for currency, amount in fund.cash.items()]
    (fund.stack.folder / "positions.csv").write_text("\n".join(["Symbol,Quantity,Currency", *rows]))
    await ordergate("book import positions.csv --yes")
    assert await held(fund.stack) == {symbol: str(n) for symbol, n in fund.positions.items()}

    naked = await fund.stack.invoke(action(2000, "SELL", CALL, notional_usd=400_000))
    assert naked["status"] == "blocked"
    await fund.fill(await fund.order("SELL", 25, CALL))
    await fund.fill(await fund.order("BUY", 5000, "VOD.L"))
    await fund.fill(await fund.order("BUY", 500, "SAP.DE"), fees=12, fee_currency="EUR")
    fund.cash["EUR"] -= 12
    coins = await fund.order("BUY", Decimal("0.5"), "BTC/USD")
    await fund.fill(coins, fees="0.0005", fee_currency="BTC")
    fund.positions["BTC/USD"] -= Decimal("0.0005")
    await fund.fill(await fund.order("SHORT", 1, FUTURE))
    await fund.close()


async def tuesday(fund):
    await fund.open(14, "1.01", {FUTURE: 3740, "GBP/USD": "1.22"})
    fund.cash["USD"] += 500_000 + 1550
    await fund.tell("deposit", amount=500_000)
    await fund.tell("dividend", symbol="MSFT", amount=1550)
    fund.trade("XOM", -1000, Decimal("101.2"))
    await fund.tell("trade", symbol="XOM", side="sell", quantity=1000, price="101.2")
    await fund.close(transferred=500_000)


async def wednesday(fund):
    await fund.open(15)
    entry = await fund.order("BUY", 50, "NVDA", stop_loss=900)
    await fund.fill(entry)
    await fund.report(entry["stop_order_id"], "accepted")
    resting = await fund.order("BUY", 20, "NVDA", limit_price=990)
    await fund.report(resting["order_id"], "accepted")

    fund.positions["NVDA"] *= 10
    fund.prices["NVDA"] /= 10
    await fund.tell("split", symbol="NVDA", new=10, old=1)
    fund.time = (await fund.stack.get("/accounts/default/journal", type="split"))["items"][0][
        "time"
    ]
    await fund.quote("NVDA")

    stop = await fund.stack.get(f"/orders/{entry['stop_order_id']}")
    assert (stop["quantity"], stop["stop_price"]) == ("500", "90")
    fund.trade("NVDA", 200, 99)
    await fund.report(resting["order_id"], "filled", filled_quantity=200, average_price=99)
    await fund.close()


async def thursday(fund):
    await fund.open(16, "0.99")
    busted = await fund.order("BUY", 500, "KO")
    await fund.fill(busted)
    fund.trade("KO", -500, fund.prices["KO"])
    await fund.report(busted["order_id"], "cancelled", filled_quantity=0, revision=1)

    fund.trade("PFE", -700, fund.prices["PFE"])  # and nobody tells the gate
    compared = await fund.compare()
    sides = {each["subject"]: (each["ours"], each["theirs"]) for each in compared["breaks"]}
    assert sides["PFE"] == ("2500", "1800")
    settlement = {"fingerprint": compared["fingerprint"], "reason": "It is on the blotter"}
    settled = await fund.stack.post("/reconciliations/default/settle", settlement, "admin")
    assert settled.json()["breaks"] == []
    await fund.stack.resume(scope={"account": "default"})
    await fund.close()


async def friday(fund):
    await fund.open(17, "0.98", {"AAPL": 112})
    fund.positions[CALL] = 0
    fund.trade("AAPL", -2500, 110)
    await fund.tell("assignment", symbol=CALL, quantity=25)
    closing = await fund.order("CLOSE", None, "XOM")
    assert closing["quantity"] == "1500"
    await fund.fill(closing)
    await fund.close()


async def test_the_book_agrees_with_the_broker_on_each_day(stack, lasting_quotes, monkeypatch):
    stack.settings |= {"market_data": "bus", "broker": "none"}
    stack.set_account(limits={"max_position_usd": 5_000_000, "max_daily_loss_usd": 250_000})
    declare(stack, INSTRUMENTS)
    fund = Fund(stack)

    await monday(fund, command(stack, monkeypatch))
    for day in (tuesday, wednesday, thursday, friday):
        await day(fund)

    assert await differences(stack) == []
    assert (await stack.get("/dead-letters"))["items"] == []
