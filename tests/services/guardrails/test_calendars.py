from datetime import UTC, datetime, time, timedelta

import pytest

from ordergate_domain.calendar.coverage import ending_calendars
from ordergate_domain.calendar.hours import trading_hours
from tests.support.guardrails import Guardrails, action, codes, policy, validator

HOURS = validator("market_hours_check", exchange="XSHG")


def from_the_end(days, hour=2):
    """Shanghai is open at 02:00 UTC."""
    last_day = trading_hours("equity", "XSHG").last_day
    return datetime.combine(last_day, time(hour), UTC) + timedelta(days=days)


def judged(checks, written, at):
    guardrails = Guardrails(checks)
    found = guardrails.screen("An order for AAPL", time=at.isoformat())
    assert [each for each in found if each.severity == "block"] == []
    return guardrails.judge(
        written, held={"AAPL": 100}, time=at.isoformat(), signal_violations=found
    )


@pytest.mark.parametrize(
    "checks", [policy(HOURS), policy(inputs=[HOURS]), policy(HOURS, inputs=[HOURS])]
)
def test_past_the_calendar_an_exit_passes_and_a_person_decides_the_rest(checks):
    later = from_the_end(5)

    closing = judged(checks, action("SELL", quantity=100), later)
    reversing = judged(checks, action("SELL", quantity=101), later)

    assert (closing.outcome, codes(closing, "warning")) == ("pass", ["calendar_unknown"])
    assert (reversing.outcome, codes(reversing, "review")) == (
        "needs_approval",
        ["calendar_unknown"],
    )


def test_a_check_that_only_warns_does_no_more_past_the_calendar():
    verdict = judged(policy(HOURS | {"severity": "warning"}), action(), from_the_end(5))
    assert (verdict.outcome, codes(verdict, "warning")) == ("pass", ["calendar_unknown"])


def test_the_evening_of_the_last_day_is_known_to_be_closed():
    verdict = judged(policy(HOURS), action(), from_the_end(0, hour=12))
    assert codes(verdict) == ["market_closed"]


@pytest.mark.parametrize(("days", "said"), [(-90, []), (-89, ["ends"]), (1, ["ended"])])
def test_the_end_is_announced_once_from_ninety_days_before(days, said):
    checks = policy(validator("market_hours_check"), HOURS, inputs=[HOURS])

    notices = list(ending_calendars(checks, from_the_end(days)))

    assert [each.cause.split()[4] for each in notices] == said
    assert {each.path for each in notices} <= {("output_validators", 1, "config", "exchange")}
