"""What `book add` refuses before it calls the stack."""

import sys
from typing import get_args

import pytest

from ordergate.commands.operate import book_add
from ordergate_contracts.errors import BadInput
from ordergate_contracts.messages.book import Activity, ActivityType
from ordergate_domain.book.typed_activity import read_typed, require_currency
from tests.support.commands import exit_status


def test_every_type_and_key_of_an_activity_can_be_typed():
    assert set(book_add._WORDS) == set(get_args(ActivityType))
    assert {*book_add.Fields.__annotations__, "type", "account"} == set(Activity.model_fields)


def test_a_foreign_listings_amount_is_in_dollars_only_if_it_says_so():
    dividend = {"id": "1", "account": "a", "type": "dividend", "symbol": "SAP.DE"}

    require_currency(read_typed(dividend | {"amount": "$5"}), lambda _: "EUR")
    with pytest.raises(BadInput, match="currency: is required"):
        require_currency(read_typed(dividend | {"amount": "5"}), lambda _: "EUR")


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("add deposite 5", "did you mean 'deposit'?"),
        ("add deposit", "amount: is required"),
        ("add deposit -5", "amount: must be positive"),
        ("add deposit 1,50", "amount: the comma in '1,50' is ambiguous"),
        ("add deposit $5 EUR", "amount: has a $, but is said to be in EUR"),
        ("add deposit 5 EUR today", "'today' is one word too many"),
        ("add deposit 5 --amount 6", "amount: is given twice"),
        ("add deposit 5 --currency=", "currency: is empty"),
        ("add deposit 5 --acount paper", "did you mean '--account'?"),
        ("add deposit 5 --price 3", "price: does not apply"),
        ("add trade buy $500 XOM 100", "quantity: is a count"),
        ("add split NVDA 10", "NEW:OLD"),
        ("add split NVDA 0:1", "new: must be positive"),
        ("add deposit 5 --account ..", "is not an account's name"),
        ("--account paper add deposit 5", "put the options after `add`"),
    ],
)
def test_a_slip_is_named(words, said, monkeypatch, capsys, tmp_path):
    monkeypatch.setattr(sys, "argv", ["ordergate", "book", *words.split(), "--home", str(tmp_path)])

    assert exit_status() == 2
    assert said in capsys.readouterr().err
