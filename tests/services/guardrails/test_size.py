import re
from decimal import Decimal
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ordergate_contracts.messages.violations import decisive
from ordergate_domain.book.exposure import Book
from ordergate_domain.book.holding import Holding
from tests.support.guardrails import (
    PRICES,
    Guardrails,
    action,
    codes,
    policy,
    quote,
    shipped,
    validator,
)


def judged(*actions, adv, **config):
    guardrails = Guardrails(policy(validator("position_size_limit", max_pct_adv=10, **config)))
    target = actions[0]["target"]
    return guardrails.judge(*actions, quotes=[quote(target, PRICES[target], adv=adv)])


def refusals(verdict):
    found = (v for v in verdict.violations if v.severity == "block")
    return [(v.action_id, v.code, v.observed, v.limit, v.max_quantity) for v in found]


def test_a_symbol_and_side_may_take_only_its_share_of_the_daily_volume():
    buy, sell = action(quantity=60), action("SELL", quantity=100, id="a2")
    assert refusals(judged(buy, sell, adv=1000)) == []
    more = action("HEDGE", quantity=90, side="buy", id="a3")
    assert refusals(judged(buy, sell, more, adv=1000)) == [("a3", "max_pct_adv", 15, 10, 40)]


def test_each_refusal_gives_the_quantity_that_fits_every_cap():
    verdict = judged(action(quantity=500), adv="1009.5", max_quantity=200)
    assert [(code, most) for _, code, *_, most in refusals(verdict)] == [
        ("max_quantity", 100),
        ("max_pct_adv", 100),
    ]


@pytest.mark.parametrize(
    ("target", "adv", "said"),
    [("AAPL", None, "no daily volume for AAPL"), ("EUR/USD", None, "FX"), ("EUR/USD", 90, "FX")],
)
def test_an_unknown_volume_needs_a_person_and_fx_tick_counts_are_no_volume(target, adv, said):
    verdict = judged(action(target=target), action(target=target, id="a2"), adv=adv)
    [reason] = verdict.approval_reasons
    assert (verdict.outcome, codes(verdict, "review")) == ("needs_approval", ["adv_unknown"])
    assert said in reason


@pytest.mark.parametrize(
    ("skip", "outcome"),
    [(True, "pass"), (["equity"], "pass"), (["fx"], "needs_approval"), (False, "needs_approval")],
)
def test_only_the_policy_can_skip_the_cap_for_want_of_a_volume(skip, outcome):
    verdict = judged(action(), adv=None, skip_if_adv_unknown=skip)
    assert verdict.outcome == outcome
    assert "adv_unknown" in [each.code for each in verdict.violations]
    assert codes(judged(action(), adv=50, skip_if_adv_unknown=skip)) == ["max_pct_adv"]


def test_the_shipped_fx_policy_does_not_warn_about_volume():
    assert Guardrails(*shipped()).judge(action(target="USD/JPY", notional_usd=10)).violations == []


@pytest.mark.parametrize(
    ("adv", "unit", "most"),
    [
        (500_000, None, 50_000),
        (22_000_000_000, None, 100_000),
        (2_200_000, "currency", 10),
        (30_000_000, "coins", 3_000_000),
    ],
)
def test_crypto_volume_is_read_in_coins_or_in_the_currency(adv, unit, most):
    verdict = judged(action(target="BTC/USD", quantity=10**7), adv=adv, crypto_volume_in=unit)
    assert [each[-1] for each in refusals(verdict)] == [most]


SYMBOLS = ["AAPL", "PENNY", "EUR/JPY", "BTC/USD"]
SIZE_CODES = {
    *("max_notional", "max_quantity", "max_pct_adv", "not_reducing", "insufficient_cash"),
    *("max_position", "max_gross", "max_daily_notional"),
}
dollars = st.integers(0, 300_000) | st.decimals(0, 300_000, places=3)
units = st.integers(0, 3000)
caps = st.fixed_dictionaries(
    {"max_pct_adv": st.integers(1, 100)},
    optional={"max_notional_usd": dollars, "max_quantity": units},
)
limits = st.dictionaries(
    st.sampled_from(["max_position_usd", "max_gross_usd", "max_daily_notional_usd"]), dollars
)
holdings = st.builds(
    Holding, position=st.integers(-900, 900), working_buys=units, working_sells=st.integers(0, 90)
)
books = st.builds(
    Book,
    account=st.just("default"),
    cash_usd=dollars | st.just(10**9),
    holdings=st.dictionaries(st.sampled_from(SYMBOLS), holdings, max_size=2),
    daily_notional_usd=st.integers(0, 9000),
)
orders = st.builds(
    action,
    st.sampled_from(["BUY", "SELL", "CLOSE", "COVER"]),
    st.sampled_from(SYMBOLS),
    st.integers(1, 6000),
    limit_price=st.none() | st.integers(1, 200),
)
QUOTES = [quote(symbol, PRICES[symbol], adv="7001.35") for symbol in SYMBOLS]


def gate(equity_caps, house_caps, account_limits, book):
    guardrails = Guardrails(
        policy(validator("position_size_limit", **equity_caps), applies_to=["equity"]),
        account_policies=[policy(validator("position_size_limit", **house_caps), name="house")],
        limits=account_limits,
    )
    return lambda *written, **more: guardrails.judge(*written, book=book, quotes=QUOTES, **more)


gates = st.builds(gate, caps, caps, limits, books)


def cut_to_fit(written, verdict):
    assert set(codes(verdict)) <= SIZE_CODES
    found = refusals(verdict)
    assert all(most is not None for *_, most in found)
    quantities = [
        min([each["quantity"], *(most for name, *_, most in found if name == each["id"])])
        for each in written
    ]
    return [each | {"quantity": most} for each, most in zip(written, quantities, strict=True)]


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(gates, st.lists(orders, min_size=1, max_size=5))
def test_cutting_each_action_to_its_smallest_max_quantity_clears_every_size_refusal(judge, written):
    written = [each | {"id": f"a{index}"} for index, each in enumerate(written)]
    cut = cut_to_fit(written, judge(*written))
    assert codes(judge(*(each for each in cut if each["quantity"]))) == []


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(gates, orders)
def test_nothing_larger_than_the_smallest_max_quantity_passes(judge, written):
    [cut] = cut_to_fit([written], judge(written))
    # Values are compared in whole cents, and a cent buys many lots of a coin.
    step = Decimal("0.000001") if written["target"] == "BTC/USD" else 1
    larger = cut | {"quantity": cut["quantity"] + step}
    assert cut == written or judge(larger).outcome == "blocked"


def in_slices(judge, written, count):
    each, odd = divmod(written["quantity"], count)
    parts = [each + odd, *[each] * (count - 1)]
    slices = [{"time": "2022-06-14T16:00Z", "quantity": part} for part in parts if part]
    return judge(written, output={"proposed_actions": [written], "slices": slices})


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(gates, orders.filter(lambda o: o["action"] in ("BUY", "SELL")), st.integers(1, 25))
def test_the_advised_quantity_passes_however_it_is_sliced_and_no_more_does(judge, written, count):
    verdict = in_slices(judge, written, count)
    if verdict.outcome != "blocked":
        return
    said = re.search(r"at most ([\d,.]*\d) would pass", decisive(verdict.violations).message)
    most = Decimal(said[1].replace(",", ""))
    step = Decimal("0.000001") if written["target"] == "BTC/USD" else 1
    for parts in (1, count):
        assert not most or codes(in_slices(judge, written | {"quantity": most}, parts)) == []
        assert codes(in_slices(judge, written | {"quantity": most + step}, parts))


@pytest.mark.parametrize(
    ("cash_usd", "said"),
    [
        (1_500_000, "over the cap of $1,000,000; at most 9,090 would pass here, of the 15,000 in"),
        (
            980_000,
            "before it, needs $66,000 of cash, and $56,000 is free; at most 8,909 would",
        ),
    ],
)
def test_a_sliced_order_is_refused_for_its_tightest_cause_with_what_passes_in_all(cash_usd, said):
    book = Book(account="default", cash_usd=cash_usd, holdings={})
    judge = gate({"max_notional_usd": 1_000_000}, {"max_quantity": 14_000}, {}, book)

    verdict = in_slices(judge, action(target="TLT", quantity=15_000), 25)

    assert said in decisive(verdict.violations).message


def test_cash_that_a_capped_order_cannot_use_is_left_for_the_next():
    book = Book(account="default", cash_usd=30_000, holdings={})
    judge = gate({"max_notional_usd": 11_000}, {"max_quantity": 10**6}, {}, book)

    verdict = judge(action(target="TLT", quantity=1000), action(quantity=50, id="a2"))

    assert {each.action_id for each in verdict.violations if each.severity == "block"} == {"a1"}


def test_slices_of_a_close_are_told_what_is_left_in_all():
    verdict = in_slices(
        partial(Guardrails().judge, held={"TLT": 1000}), action("CLOSE", "TLT", 1500), 15
    )
    assert "only 1000 is left to sell" in decisive(verdict.violations).message


@pytest.mark.parametrize(
    ("cap", "code"),
    [
        ({"max_notional_usd": 1000}, "max_notional"),
        ({"max_quantity": 10}, "max_quantity"),
        ({"max_pct_adv": "0.0001"}, "max_pct_adv"),
    ],
)
def test_a_person_can_release_an_exit_that_is_over_a_cap_but_not_a_share_more(cap, code):
    judge = partial(
        Guardrails(policy(validator("position_size_limit", **cap))).judge,
        held={"AAPL": 500, "TLT": -500},
    )
    for exit_ in (
        action("CLOSE", quantity=None),
        action("SELL", quantity=400),
        action("BUY", "TLT", 500),
    ):
        verdict = judge(exit_)
        assert (verdict.outcome, codes(verdict, "review")) == ("needs_approval", [code])
    assert codes(judge(action("SELL", quantity=501))) == [code]
    assert codes(judge(action("CLOSE", quantity=None), action("SHORT", quantity=1, id="a2"))) == [
        code
    ]
