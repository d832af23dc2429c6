from decimal import Decimal

import pytest

from ordergate_contracts.messages.actions import Action, fingerprint
from ordergate_domain.book.holding import Holding, with_holdings


def close(quantity, action_id="a1", **fields):
    terms = {"action": "CLOSE", "target": "BTC/USD", "side": "sell", "quantity": quantity}
    return Action(id=action_id, **terms | fields)


@pytest.mark.parametrize(
    ("holding", "side", "quantity", "effect"),
    [
        (Holding(position=60), "sell", 60, "close"),
        (Holding(position=60), "sell", 70, "reverse"),
        (Holding(position=60), "buy", 1, "open"),
        (Holding(position=-60), "buy", 60, "close"),
        (Holding(position=60, working_sells=60), "sell", 60, "open"),
        (Holding(working_buys=60), "sell", 60, "open"),
    ],
)
def test_an_order_reduces_only_what_is_filled_and_not_spoken_for(holding, side, quantity, effect):
    assert holding.effect(side, Decimal(quantity)) == effect


def test_closes_add_up_exactly():
    closes = [close(0.1), close(0.2, "a2"), close("0.00000001", "a3")]
    turns = with_holdings(closes, {"BTC/USD": Holding(position=0.3)})
    assert [holding.reducible("sell") for _, holding in turns] == [
        Decimal("0.3"),
        Decimal("0.2"),
        0,
    ]


def test_a_fingerprint_covers_the_account_and_terms_but_no_price():
    approved = fingerprint("a", [close("1.0")])
    assert fingerprint("a", [close(1, reference_price=5, notional_usd=5)]) == approved
    others = [close(2), close(1, side="buy"), close(1, limit_price=5), close(1, stop_loss=5)]
    assert approved not in {fingerprint("b", [close(1)]), *(fingerprint("a", [o]) for o in others)}
