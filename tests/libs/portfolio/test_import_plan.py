from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from ordergate_contracts.config.instruments import InstrumentDefinition
from ordergate_contracts.messages.orders import ApprovedAction
from ordergate_contracts.messages.statements import StatementImport
from ordergate_domain.book.entries import ContractSpec, Entry
from ordergate_domain.book.projection import in_effect, project
from ordergate_domain.instruments.instrument import Instruments
from ordergate_domain.orders.order import Order
from ordergate_portfolio.activity import Priced
from ordergate_portfolio.imports.plan import POSITIONS_ID, Journal, Planner, cash_of

NOW = datetime(2022, 6, 14, 15, tzinfo=UTC)
INSTRUMENTS = Instruments({"AMZN": InstrumentDefinition(isin="US0231351067")})


class Account:
    def __init__(self, *entries, working=()):
        self.working = working
        self.entries = list(entries)

    @property
    def positions(self):
        return project(in_effect(self.entries))

    @property
    def held(self):
        return {symbol: each.quantity for symbol, each in self.positions.items() if each.quantity}

    def take(self, *rows, layout="import-table-", **keys):
        activity = [
            {"line": line, "activity": {"id": f"{layout}{line}", "account": "default"} | row}
            for line, row in enumerate(rows, 1)
        ]
        statement = StatementImport.read({"activity": activity} | keys)
        activities = [row.activity for row in statement.activity]
        ids = {each.id for each in activities}
        journal = Journal(
            NOW,
            dict(self.positions),
            self.entries,
            {each.id: each for each in self.entries if each.id.removesuffix(".fees") in ids},
            {each.id: each.time for each in self.entries if each.id.startswith(POSITIONS_ID)},
            self.working,
        )
        plan = Planner(
            statement, journal, Priced("default", activities, INSTRUMENTS, {}, ())
        ).plan()
        self.entries = self.entries + plan.entries
        return plan


def fill(quantity, price, order="o1", hours=0):
    return Entry(
        account="default",
        type="execution",
        time=NOW - timedelta(hours=hours),
        source="oms",
        order_id=order,
        symbol="KO",
        spec=ContractSpec("USD", Decimal(1)),
        quantity=quantity,
        price=price,
    )


def buy(quantity, price, day=14):
    time = f"2022-06-{day:02}T12:00:00Z"
    return {"type": "trade", "time": time, "symbol": "KO", "side": "buy"} | {
        "quantity": quantity,
        "price": price,
    }


def holding(quantity, symbol="KO", **more):
    return [{"line": 1, "symbol": symbol, "quantity": quantity} | more]


@pytest.mark.parametrize(
    ("fills", "rows", "new"),
    [
        ([fill(100, 60)], [buy(100, 60), buy(100, 60)], [100]),
        ([fill(40, 60), fill(60, 61)], [buy(100, "60.6")], []),
        ([fill(100, "60.6")], [buy(7, 60), buy(40, 60), buy(60, 61)], [7]),
        ([fill(40, 60), fill(60, 61, "o2")], [buy(100, "60.6")], []),
        ([fill(40, 60, hours=24), fill(60, 60)], [buy(40, 60, 13), buy(60, 60)], []),
        ([fill(100, 60)], [buy(100, 60, 13)], [100]),
        ([fill(-100, 60)], [buy(100, 60)], [100]),
    ],
    ids=["a twin", "one row", "many rows", "two orders", "two days", "another day", "a sale"],
)
def test_only_trades_that_are_not_our_own_fills_are_booked(fills, rows, new):
    account = Account(*fills)

    assert [each.quantity for each in account.take(*rows).entries] == new
    assert account.take(*rows).entries == []


def working(quantity, filled=0, side="buy", **prices):
    terms = {"symbol": "KO", "side": side, "quantity": Decimal(quantity), "price_time": NOW}
    return Order(
        order_id="o1",
        run_id="R",
        message=ApprovedAction.model_construct(**terms, **prices),
        point_value_usd=1,
        opening_quantity=0,
        status="accepted",
        filled_quantity=filled,
    )


@pytest.mark.parametrize(
    ("fills", "order", "rows", "new"),
    [
        ([], working(100), [buy(40, 60), buy(60, 61), buy(5, 60)], [5]),
        ([fill(40, 60)], working(100, 40), [buy(100, 60)], []),
        ([fill(40, 60)], working(100, 40), [buy(40, 60), buy(70, 60)], [70]),
        ([], working(100, limit_price=Decimal(50)), [buy(100, 60), buy(9, 50)], [100]),
        ([], working(100, stop_price=Decimal(70)), [buy(100, 60), buy(9, 71)], [100]),
        ([], working(100, side="sell"), [buy(100, 60)], [100]),
        ([], working(100), [buy(100, 60, 13)], [100]),
    ],
    ids=["its size", "half reported", "too large", "a limit", "a stop", "a sale", "before it"],
)
def test_a_trade_that_a_working_order_may_yet_report_is_left_out(fills, order, rows, new):
    plan = Account(*fills, working=[order]).take(*rows)

    assert [each.quantity for each in plan.entries] == new
    assert any("fill of o1" in each for each in plan.warnings) == ("unreported" in plan.left_out)


@pytest.mark.parametrize("fills", [[], [fill(100, 60)]], ids=["cancelled", "filled"])
@pytest.mark.parametrize("is_activity", [True, False])
def test_a_trade_is_booked_once_however_the_order_that_it_waited_for_ends(fills, is_activity):
    account = Account(working=[working(100)])
    rows = [buy(100, 60)] * is_activity
    keys = {} if is_activity else {"positions": holding(100), "cash": {"USD": -6000}}

    assert "fill of o1" in account.take(*rows, **keys).warnings[0]
    assert (account.held, cash_of(account.positions)) == ({}, {})

    account.entries, account.working = account.entries + fills, []
    account.take(*rows, **keys)
    assert (account.held, cash_of(account.positions)) == ({"KO": 100}, {"USD": -6000})


def test_a_trade_that_is_only_like_a_fill_is_booked_with_a_warning():
    plan = Account(fill(100, 60)).take(buy(100, 61))

    assert len(plan.entries) == 1
    assert plan.warnings[0].startswith("line 1: booked as a new trade")


def test_what_an_oms_or_another_format_has_told_is_not_booked_again():
    dividend = {"type": "dividend", "time": "2022-06-10T12:00:00Z", "symbol": "KO", "amount": 44}
    split = {"type": "split", "time": "2022-06-08T12:00:00Z", "symbol": "KO", "new": 2, "old": 1}
    account = Account()
    account.take(buy(5, 60, 1), layout="import-ofx-")
    account.take(split | {"time": "2022-06-06T00:00:00Z"}, dividend, layout="oms")

    plan = account.take(buy(5, 60, 1), split, dividend, dividend)

    assert (plan.left_out, [each.type for each in plan.entries]) == ({"matched": 3}, ["dividend"])


def test_fills_after_a_statement_count_on_top_of_it():
    account = Account(fill(10, 60, hours=48), fill(5, 60, "o2"))

    account.take(positions=holding(100), cash={"USD": 1000}, as_of="2022-06-13T20:00:00Z")

    assert (account.held, cash_of(account.positions)) == ({"KO": 105}, {"USD": 700})


def test_a_statement_with_both_books_its_activity_only_from_the_last_one():
    account = Account()
    first = account.take(buy(5, 60, 1), positions=holding(50), as_of="2022-06-02T00:00:00Z")
    second = account.take(
        buy(5, 60, 1), buy(7, 60, 3), positions=holding(58), as_of="2022-06-04T00:00:00Z"
    )

    assert [(each.type, each.quantity) for each in first.entries] == [("adjustment", 50)]
    assert [(e.type, e.quantity) for e in second.entries] == [("trade", 7), ("adjustment", 1)]


@pytest.mark.parametrize("as_of", [None, "2024-01-01T00:00:00Z"])
def test_positions_that_change_nothing_still_account_for_older_activity(as_of):
    account = Account(fill(100, 60))
    account.take(positions=holding(100), as_of=as_of)
    older = buy(5, 60, 1) | ({"time": "2023-01-01T00:00:00Z"} if as_of else {})

    assert account.take(positions=holding(100), as_of=as_of).entries == []
    assert account.take(older).left_out == {"in_positions": 1}


def test_current_positions_undo_a_statement_that_was_dated_in_the_future_by_mistake():
    account = Account()
    account.take(positions=holding(100), as_of="2032-01-01T00:00:00Z")
    account.take(positions=holding(100))

    assert len(account.take(buy(5, 60, 15)).entries) == 1


def test_an_imported_cost_is_for_one_unit_and_leaves_an_agent_its_own():
    call = "AAPL220715C00150000"
    account = Account(fill(10, 60).model_copy(update={"agent": "bot"}))

    account.take(
        positions=holding(100, cost=51) + holding(2, call, cost=300, is_cost_per_contract=True)
    )

    lots = account.positions["KO"].lots
    assert (lots["bot"].cost_price, lots[""].cost_price) == (60, 50)
    assert account.positions[call].cost_price == 3


def test_an_isin_is_its_listing_and_a_cost_in_another_currency_is_left_out():
    account = Account()
    positions = holding(3, "US0231351067", cost=90, currency="CHF")

    assert "the cost is in CHF" in account.take(positions=positions).warnings[0]
    assert (account.held, account.positions["AMZN"].cost_price) == ({"AMZN": 3}, None)
    assert account.take(positions=positions).entries == []


def test_an_id_of_the_users_own_cannot_be_given_other_content():
    account = Account()
    account.take(buy(5, 60), layout="x")

    assert account.take(buy(6, 60), layout="x").refused == [
        "line 1: the id 'x1' has been booked with other content"
    ]
