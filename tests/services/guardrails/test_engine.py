from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ordergate_contracts.errors import BadInput
from ordergate_contracts.messages.verdicts import Verdict
from ordergate_contracts.messages.violations import Violation
from ordergate_guardrails.validators.stops import StopLossCheck
from tests.support.guardrails import PRICES, Guardrails, action, codes, policy, shipped, validator

SHIPPED = Guardrails(*shipped())


def cap(limit_usd, severity="block"):
    return validator("position_size_limit", severity, max_notional_usd=limit_usd)


def test_an_accounts_policy_applies_whatever_the_agent_lists():
    guardrails = Guardrails(policy(), account_policies=[policy(cap(1000), name="house")])
    assert [v.policy for v in guardrails.judge(action(notional_usd=1319)).violations] == ["house"]


def test_an_action_that_no_policy_covers_is_blocked():
    assert codes(Guardrails(policy(applies_to=["fx"])).judge(action())) == ["no_policy"]


def test_a_policy_leaves_other_asset_classes_alone():
    guardrails = Guardrails(
        policy(cap(1), applies_to=["fx"]), policy(name="shares", applies_to=["equity"])
    )
    assert guardrails.judge(action()).outcome == "pass"


@pytest.mark.parametrize("agent", [{"guardrails": ["desk", "gone"]}, {"account": "gone"}])
def test_an_unknown_policy_or_account_blocks(agent):
    assert codes(Guardrails(**agent).judge(action("HOLD"))) == ["no_policy"]


def test_a_signal_with_no_policy_to_screen_it_is_blocked():
    [violation] = Guardrails(guardrails=["gone"]).screen("Buy AAPL")
    assert (violation.code, violation.severity) == ("no_policy", "block")


def test_an_unknown_agent_version_is_bad_input():
    with pytest.raises(BadInput, match="no version 'v2'"):
        Guardrails().judge(action(), agent_version="v2")


def test_a_crashing_validator_blocks_whatever_its_severity(monkeypatch):
    monkeypatch.setattr(StopLossCheck, "judge", lambda *_: 1 / 0)
    assert codes(Guardrails(policy(validator("stop_loss_check", "info"))).judge(action())) == [
        "validator_error"
    ]


def test_a_finding_of_several_policies_is_reported_once_at_its_strictest():
    levels = ("warning", "block", "review")
    guardrails = Guardrails(*(policy(cap(1000, level), name=level) for level in levels))
    [violation] = guardrails.judge(action(notional_usd=1319)).violations
    assert (violation.severity, violation.policy) == ("block", "block")


@pytest.mark.parametrize("actions", [[], [action("HOLD")], [action(notional_usd=1319)]])
def test_the_whole_output_is_checked_with_or_without_orders(actions):
    output = {"proposed_actions": actions, "notes": [{"Drop_Table": "x"}]}
    assert codes(SHIPPED.judge(*actions, output=output)) == ["forbidden_keyword"]


def test_the_policy_hash_follows_every_policy_and_the_instruments():
    engines = [
        Guardrails(),
        Guardrails(policy(cap(5))),
        Guardrails(account_policies=[policy(name="unused", applies_to=["fx"])]),
        Guardrails(instruments={"TLT": {"lot": 5}}),
    ]
    hashes = [guardrails.judge(action()).policy_hash for guardrails in engines]
    assert len(set(hashes)) == 4
    assert Guardrails().judge().policy_hash == hashes[0]


@pytest.mark.parametrize(
    ("worth_usd", "stated", "risk", "approvers"),
    [
        (25_000, {}, 1, 0),
        (100_000, {}, 2, 0),
        (100_001, {}, 3, 1),
        (750_000, {}, 4, 1),
        (750_001, {}, 4, 2),
        (1_000_001, {"notional_usd": 1}, 5, 2),
        (10, {"risk_score": 3}, 3, 1),
        (10, {"requires_approval": True}, 1, 1),
        (10, {"notional_usd": 900_000}, 1, 0),
    ],
)
def test_people_are_needed_by_our_value_and_the_higher_risk(worth_usd, stated, risk, approvers):
    verdict = SHIPPED.judge(action(target="USD/JPY", quantity=worth_usd, **stated))
    assert (verdict.risk_score, verdict.approvers_needed) == (risk, approvers)
    assert verdict.outcome == ("needs_approval" if approvers else "pass")
    assert bool(verdict.approval_reasons) == bool(approvers)


def test_the_strictest_approval_rule_meets_the_proposals_total():
    strict = policy(name="strict", applies_to=["fx"], approval={"always_above_usd": 2000})
    guardrails = Guardrails(policy(approval={"always_above_usd": 9000}), strict)
    assert guardrails.judge(action(quantity=20)).outcome == "pass"
    verdict = guardrails.judge(action(), action("SELL", "USD/JPY", 1000, id="a2"))
    assert verdict.approval_reasons == ["$2,318.80 is above $2,000, which always needs a person"]


@pytest.mark.parametrize(
    ("written", "origin"),
    [
        (action(quantity=1000), "$131,880 is above $100,000, which makes it"),
        (action(risk_score=3), "the agent rates this"),
    ],
)
def test_an_approver_is_told_where_the_risk_comes_from(written, origin):
    guardrails = Guardrails(*shipped(), risk_threshold_for_hitl=2)
    reasons = guardrails.judge(written | {"notional_usd": 1}).approval_reasons
    assert reasons == [f"{origin} risk 3 of 5, and risk 2 or more needs a person"]


@pytest.mark.parametrize(
    ("severity", "kept"), [("warning", ["a1"]), ("info", ["a1"]), ("review", [None, "a1"])]
)
def test_a_closed_market_is_reported_on_the_order_unless_the_signals_is_stricter(severity, kept):
    on_signal, on_order = (validator("market_hours_check", s) for s in (severity, "warning"))
    guardrails = Guardrails(policy(on_order, inputs=[on_signal]))
    asked = {"signal_violations": guardrails.screen("Buy", time="2022-06-18T15:00Z")}
    verdict = guardrails.judge(action(), time="2022-06-18T15:01Z", **asked)
    assert [violation.action_id for violation in verdict.violations] == kept
    assert guardrails.judge(action("HOLD"), **asked).violations == asked["signal_violations"]


def test_no_order_needs_no_person_unless_one_is_asked_for():
    guardrails = Guardrails(risk_threshold_for_hitl=1)
    assert guardrails.judge(action("HOLD", risk_score=5)).outcome == "pass"
    assert guardrails.judge(action("HOLD", requires_approval=True)).outcome == "needs_approval"


def test_a_review_in_the_signal_or_the_output_holds_the_proposal():
    found = Violation(validator="off_topic", code="off_topic", severity="review", message="odd")
    verdict = Guardrails().judge(signal_violations=[found])
    assert (verdict.outcome, verdict.violations) == ("needs_approval", [found])
    assert Guardrails(policy(cap(1, "review"))).judge(action()).approvers_needed == 1


def test_a_blocked_proposal_asks_nobody():
    verdict = Guardrails(policy(cap(1))).judge(action(requires_approval=True))
    assert (verdict.outcome, verdict.approvers_needed) == ("blocked", 0)


def test_an_edit_is_judged_as_a_new_proposal():
    guardrails = Guardrails(policy(cap(10_000)))
    written = action(quantity=50, notional_usd=6594)
    first = guardrails.judge(written)
    original = {"output": {"proposed_actions": [written]}}
    smaller = guardrails.judge(first.actions[0].as_proposed() | {"quantity": "20"}, **original)
    larger = guardrails.judge(first.actions[0].as_proposed() | {"quantity": "500"}, **original)
    assert (smaller.outcome, codes(larger)) == ("pass", ["max_notional"])
    assert smaller.fingerprint != first.fingerprint


amounts = st.decimals("0.3", "9000", places=5).map(str)
verbs = st.sampled_from(["BUY", "sell", "SHORT", "COVER", "CLOSE", "HOLD"])
plan = st.just("Unwind in three tranches")
orders = st.fixed_dictionaries(
    {
        "action": verbs,
        "target": st.sampled_from(["aapl", "SPY-US", "PENNY", "EURJPY=X", "xbtusd", "ALL"]),
        "notional_usd": st.integers(200, 9000),
        "rollback_plan": plan,
    },
    optional={"quantity": amounts, "limit_price": amounts, "stop_loss": amounts},
)
sweeps = st.fixed_dictionaries(
    {"action": verbs, "target": st.just("all"), "notional_usd": amounts, "rollback_plan": plan}
)


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.lists(orders | sweeps, max_size=3), st.decimals("0.5", "2", places=3))
def test_resolved_terms_read_the_same_at_another_price(written, move):
    guardrails = Guardrails(policy(validator("trading_safety_rules"), validator("schema_match")))
    written = [each | {"id": f"a{index}"} for index, each in enumerate(written)]
    held = {"AAPL": 9000, "SPY": -40, "BTC/USD": "0.123456789"}
    first = guardrails.judge(*written, held=held)
    again = guardrails.judge(
        *(each.as_proposed() for each in first.actions),
        held=held,
        prices={symbol: Decimal(price) * move for symbol, price in PRICES.items()},
        output={"proposed_actions": written},
    )
    if first.outcome != "blocked":
        assert (again.fingerprint, codes(again)) == (first.fingerprint, [])


scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters())
values = st.recursive(
    scalars, lambda v: st.lists(v, max_size=3) | st.dictionaries(st.text(), v, max_size=3)
)
extremes = st.sampled_from(["1e-18", "9.99e14", "1e999", "-0", "SELL", "CLOSE", "*", "EUR/JPY"])
fields = st.sampled_from([*action(), "side", "notional_usd", "stop_loss", "limit_price", "x"])
damaged = st.dictionaries(fields, extremes | values, max_size=3).map(lambda d: action() | d)


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.lists(damaged | values, max_size=3), values)
def test_any_content_gets_a_verdict_that_can_be_sent(written, extra):
    output = {"proposed_actions": written, "extra": extra}
    verdict = SHIPPED.judge(*written, output=output, held={"SPY": 3})
    assert "validator_error" not in codes(verdict)
    assert Verdict.model_validate_json(verdict.model_dump_json()).outcome == verdict.outcome
    if verdict.outcome != "blocked":
        assert all(each.notional_usd is not None for each in verdict.actions if each.makes_order)
