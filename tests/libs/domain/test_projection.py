from datetime import UTC, datetime
from decimal import Decimal

from ordergate_domain.book.entries import ContractSpec, Entry
from ordergate_domain.book.projection import in_effect, project


def entry(day, type, **keys):
    time, spec = datetime(2022, 6, day, tzinfo=UTC), ContractSpec("USD", Decimal(1))
    return Entry(account="a", type=type, time=time, source="oms", symbol="KO", spec=spec, **keys)


def test_a_corrected_fill_is_still_split_though_its_fees_came_after_the_split():
    booked = [
        entry(1, "execution", order_id="o", quantity=100, price=60),
        entry(2, "split", new=4, old=1),
        entry(3, "execution", order_id="o", fees=1),
    ]
    for day, price in ((4, 62), (5, 64)):
        booked.append(entry(day, "correction", order_id="o", quantity=100, price=price, fees=1))
        held = project(in_effect(booked))["KO"]

        assert (held.quantity, held.cost_price * 4) == (400, price)
        assert held.cash == {"USD": -100 * price - 1}
