from decimal import Decimal

from hypothesis import given, settings
from hypothesis import strategies as st

from ordergate_domain.book.cost_basis import Cost, Fill

trades = st.lists(st.tuples(st.integers(-50, 50).filter(bool), st.integers(100, 200)), min_size=1)


def test_the_cost_is_averaged_up_kept_on_the_way_down_and_new_past_flat():
    def after(position, quantity):
        fill = Fill(Decimal(quantity), Decimal(130), Decimal(1), is_foreign_pair=False)
        return fill.cost_after(Decimal(position), Cost(usd=100, price=100)).usd

    assert [after(30, 10), after(30, -10), after(30, -40), after(0, 5)] == [107.5, 100, 130, 130]


@settings(derandomize=True, deadline=None)
@given(trades=trades, foreign=st.booleans())
def test_once_flat_the_cash_is_what_was_sold_less_what_was_bought(trades, foreign):
    """At a fixed exchange rate, a foreign pair's accounts must agree with plain arithmetic."""
    rate = Decimal("1.25")
    trades = [*trades, (-sum(quantity for quantity, _ in trades), 150)]
    position, cost, cash = Decimal(0), None, Decimal(0)

    for quantity, price in trades:
        fill = Fill(Decimal(quantity), Decimal(price), rate, foreign)
        cash -= fill.paid_usd(position, cost)
        position, cost = position + quantity, fill.cost_after(position, cost)

    assert round(cash, 6) == -rate * sum(quantity * price for quantity, price in trades)
