"""The cheapest sharing of cover, against a search of every way to share it."""

import random
from datetime import date
from decimal import Decimal
from functools import cache

import pytest

from ordergate_contracts.messages.actions import Action
from ordergate_domain.book.cover import Option, shared_out
from ordergate_domain.book.exposure import Book
from ordergate_domain.book.holding import Holding
from ordergate_domain.risk.obligations import Obligations, total_usd, uncovering

PRICE = 25
MARKS = {"X": Decimal(PRICE)}
CHAIN = {
    f"{right}{month}-{strike}": Option(
        underlying="X", right=right, expiry=date(2030, month, 1), delivers=100, strike_usd=strike
    )
    for right in ("call", "put")
    for month in (1, 2, 3)
    for strike in (10, 20, 30, 50)
}


def least_usd(holdings):
    """One contract at a time, with every working sell filled and no working buy."""
    left = {s: int(each.position - each.working_sells) for s, each in holdings.items()}
    left["X"] //= 100
    written = [CHAIN[s] for s, count in left.items() if s != "X" for _ in range(-count)]
    covers = [s for s, count in left.items() if count > 0]

    def cost(option, cover):
        if cover == "X":
            return 0 if option.right == "call" else None
        bought = CHAIN[cover]
        if bought.right != option.right or bought.expiry < option.expiry:
            return None
        low, high = (option, bought) if option.right == "call" else (bought, option)
        return max(high.strike_usd - low.strike_usd, 0)

    @cache
    def search(place, free):
        if place == len(written):
            return 0
        option = written[place]
        ways = [(PRICE if option.right == "call" else option.strike_usd) + search(place + 1, free)]
        for n, cover in enumerate(covers):
            if free[n] and (usd := cost(option, cover)) is not None:
                ways.append(usd + search(place + 1, (*free[:n], free[n] - 1, *free[n + 1 :])))
        return min(ways)

    return 100 * search(0, tuple(left[each] for each in covers))


@pytest.mark.parametrize("right", ["call", "put", ""])
def test_a_book_and_each_sale_from_it_oblige_the_least_that_any_sharing_gives(right):
    draw = random.Random(f"cover {right}")
    chain = [symbol for symbol in CHAIN if symbol.startswith(right)]
    for _ in range(120):
        holdings = {"X": Holding(position=100 * draw.randint(-1, 3))} | {
            symbol: Holding(
                option=CHAIN[symbol], position=draw.randint(-2, 2), working_buys=draw.randint(0, 1)
            )
            for symbol in draw.sample(chain, 7)
        }
        book = Book(account="a", cash_usd=0, holdings=holdings)
        obliged = sum(book.obligations_usd(holdings, MARKS).values())
        assert obliged == least_usd(holdings)

        account = Obligations(book, MARKS)
        for symbol in draw.choices(list(holdings), k=3):
            quantity = Decimal(draw.randint(1, 3) * (100 if symbol == "X" else 1))
            obliged += total_usd(account.selling(symbol, quantity))
            obliged += total_usd(account.writing(symbol, quantity))
            account.add(symbol, "sell", quantity)
            holdings[symbol] = holdings[symbol].with_order("sell", quantity)
            assert obliged == account_usd(account) == least_usd(holdings)

        shorts = {s: -each.position for s, each in holdings.items() if each.position < 0}
        back = {s: Decimal(draw.randint(1, int(n))) for s, n in shorts.items() if s != "X"}
        for symbol, quantity in back.items():
            position = holdings[symbol].position + quantity
            holdings[symbol] = holdings[symbol].model_copy(update={"position": position})
        assert account_usd(account.after_buying_back([back])) == least_usd(holdings)
        assert account_usd(account) == obliged


@pytest.mark.parametrize(("shares", "uncovered"), [(500, None), (450, 1), (200, 3), (0, 5)])
def test_calls_that_have_lost_their_cover_are_counted(shares, uncovered):
    holdings = {s: Holding(option=CHAIN[s], position=-5) for s in ("call1-30", "put1-20")}
    book = Book(account="a", cash_usd=0, holdings=holdings | {"X": Holding(position=shares)})

    assert book.uncovered_calls(MARKS) == ({"call1-30": uncovered} if uncovered else {})


def account_usd(account):
    put = next((s for s in CHAIN if s.startswith("put") and account.holding(s).option), None)
    return account.usd("X") + (account.usd(put) if put else 0)


def test_closing_a_long_chain_shares_its_cover_out_once():
    holdings, actions = {}, []
    for strike in range(100):
        option = CHAIN["call1-10"].model_copy(update={"strike_usd": Decimal(10 + strike)})
        side, position = ("buy", -1) if strike % 2 else ("sell", 1)
        holdings[f"C{strike}"] = Holding(option=option, position=position)
        terms = {"action": side.upper(), "side": side, "target": f"C{strike}", "quantity": 1}
        actions.append(Action(id=str(strike), **terms))
    book = Book(account="a", cash_usd=0, holdings=holdings)
    shared_out.cache_clear()

    assert list(uncovering(actions, book, MARKS)) == []
    assert shared_out.cache_info().misses == 1
    assert [most for _, most in uncovering(actions[:-1], book, MARKS)] == [0]


def test_an_underlying_and_its_options_are_listed_or_summed_together():
    holdings = {
        "X": Holding(position=100),
        "call1-30": Holding(option=CHAIN["call1-30"], position=-3, carried_at_usd=1),
        "Y": Holding(position=1, carried_at_usd=7),
    }
    book = Book(account="a", cash_usd=0, holdings=holdings)

    for symbol, listed in (("X", 2), ("call1-30", 2), ("Y", 1)):
        narrowed = book.narrowed([symbol], MARKS)
        assert len(narrowed.holdings) == listed
        assert narrowed.total(MARKS).gross_usd == 300 * PRICE + 7
        assert narrowed.total(MARKS).committed_usd == 200 * PRICE
