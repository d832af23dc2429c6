import csv
import subprocess
import sys
import time
from datetime import date, datetime, timedelta
from itertools import islice

import pytest

from ordergate_contracts.errors import BadInput
from ordergate_contracts.values import to_time
from ordergate_domain.calendar.hours import trading_hours


@pytest.fixture
def host_in_tokyo(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "Asia/Tokyo")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.usefixtures("host_in_tokyo")
@pytest.mark.parametrize(
    ("asset_class", "moment", "is_open"),
    [
        ("equity", "2023-03-10T13:45Z", False),  # before the clocks change
        ("equity", "2023-03-13T13:45Z", True),
        ("equity", "2023-01-10T20:30Z", True),
        ("equity", "2025-01-09T15:00Z", False),  # a day of mourning
        ("equity", "2023-11-24T18:30Z", False),  # a half day
        ("equity", "2021-12-31T15:00Z", True),
        ("equity", "2001-09-12T15:00Z", False),
        ("equity", "2000-01-03T15:00Z", True),
        ("equity", "2041-07-04T15:00Z", False),
        ("equity", "2041-07-05T15:00Z", True),
        ("option", "2022-06-14T13:30:00Z", True),
        ("option", "2022-06-14T19:59:59Z", True),
        ("option", "2022-06-14T20:00:00Z", False),
        ("fx", "2022-06-17T20:59:59Z", True),
        ("fx", "2022-06-17T21:00Z", False),
        ("fx", "2022-06-19T20:59:59Z", False),
        ("fx", "2022-06-19T21:00Z", True),
        ("fx", "2022-06-14T21:00Z", True),
        ("fx", "2023-01-08T21:30Z", False),
        ("crypto", "2022-12-25T00:00Z", True),
    ],
)
def test_markets_open_by_their_own_clock(asset_class, moment, is_open):
    assert trading_hours(asset_class).is_open(to_time(moment)) is is_open


def test_sessions_begin_with_the_one_in_progress_and_skip_holidays():
    sessions = trading_hours("equity").sessions_from(to_time("2023-11-22T16:00Z"))
    assert list(islice(sessions, 2)) == [
        (to_time("2023-11-22T14:30Z"), to_time("2023-11-22T21:00Z")),
        (to_time("2023-11-24T14:30Z"), to_time("2023-11-24T18:00Z")),
    ]


def test_another_exchange_has_its_own_zone_and_lunch_break():
    tokyo = trading_hours("equity", "xtks")
    assert tokyo.timezone.key == "Asia/Tokyo"
    moments = ["2022-06-14T01:00Z", "2022-06-14T03:00Z", "2022-06-14T04:00Z"]
    assert [tokyo.is_open(to_time(moment)) for moment in moments] == [True, False, True]


def test_past_its_known_holidays_an_exchange_keeps_its_usual_hours():
    shanghai = trading_hours("equity", "XSHG")
    times = ["2090-06-14T02:00Z", "2090-06-14T04:00Z", "2090-06-14T08:00Z", "2090-06-17T02:00Z"]
    assert [shanghai.is_open(to_time(each)) for each in times] == [True, False, False, False]
    assert not shanghai.knows(to_time(times[0]))


def test_an_unknown_exchange_gets_a_suggestion():
    with pytest.raises(BadInput, match="did you mean 'nasdaq'"):
        trading_hours("equity", "NASDAC")


def test_a_time_with_no_zone_is_not_read_in_the_hosts():
    with pytest.raises(ValueError, match="no zone"):
        trading_hours("fx").is_open(datetime.fromisoformat("2022-06-14T15:00"))


def test_the_calendar_is_not_imported_until_it_is_needed():
    script = (
        "import sys, ordergate_market.sources.selection, ordergate_domain.calendar.hours as hours;"
        "hours.trading_hours('equity', 'NYSE'); print('pandas' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


def test_nyse_agrees_with_an_independent_calendar_on_every_date(public_data):
    with (public_data / "calendar/nyse_2020_2027.csv").open() as file:
        closes = {row["date"]: row["close_new_york"] for row in csv.DictReader(file)}
    hours = trading_hours("equity")
    for day in (date(2020, 1, 1) + timedelta(days) for days in range(2922)):
        close = closes.get(str(day), "16:00" if day.weekday() < 5 else "")
        session = hours.session_on(day)
        times = [f"{t.astimezone(hours.timezone):%H:%M}" for t in session[1:3]] if session else []
        assert times == (["09:30", close] if close else []), day
