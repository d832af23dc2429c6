from datetime import date
from decimal import Decimal

import pytest

from ordergate_contracts.errors import BadInput
from ordergate_contracts.values import to_time
from ordergate_domain.instruments.instrument import Instruments
from ordergate_market.freshness import is_fresh
from ordergate_market.sources.selection import open_source

find = Instruments().find
AAPL = find("AAPL")


def closes(*rows):
    lines = (f"{time},{close},{close},{close},{close},100\n" for time, close in rows)
    return "Date,Open,High,Low,Close,Volume\n" + "".join(lines)


@pytest.fixture
def folder(write, clock):
    def folder(content, name="AAPL.csv"):
        return open_source(str(write(content, name).parent), clock)

    return folder


@pytest.mark.parametrize(
    ("symbol", "close"), [("AAPL", "131.88"), ("BTCUSD", "22487.39"), ("eur/usd", "1.049")]
)
async def test_nothing_later_than_the_clock_is_visible(fixture_bars, clock, symbol, close):
    source = open_source(str(fixture_bars), clock)
    quote = await source.quote(find(symbol))
    assert (quote.price, quote.source) == (Decimal(close), "bars")
    assert is_fresh(quote, find(symbol), clock.now())
    bars = await source.daily_bars(find(symbol), 1000)
    assert (bars[-1].time.date(), bars[-1].close) == (date(2022, 6, 13), Decimal(close))


async def test_adv_is_the_mean_of_the_last_twenty_visible_bars(fixture_bars, clock):
    source = open_source(str(fixture_bars), clock)
    rows = [line.split(",") for line in (fixture_bars / "AAPL.csv").read_text().splitlines()[1:]]
    volumes = [int(row[5]) for row in rows if row[0] <= "2022-06-13"][-20:]
    assert (await source.quote(AAPL)).adv == Decimal(sum(volumes)) / 20
    assert (await source.quote(find("EURUSD"))).adv is None


@pytest.mark.parametrize(
    "clock_time", ["", " 00:00:00+00:00", "T00:00:00-04:00", "T04:00:00Z", "T13:30:00Z", " 16:00"]
)
async def test_a_daily_bar_appears_when_its_session_closes(folder, clock, clock_time):
    source = folder(closes((f"2022-06-13{clock_time}", 1), (f"2022-06-14{clock_time}", 2)))
    clock.set("2022-06-14T19:59:59Z")
    assert (await source.quote(AAPL)).price == 1
    clock.set("2022-06-14T20:00:00Z")
    assert (await source.quote(AAPL)).price == 2


async def test_a_file_that_ended_long_ago_gives_a_stale_price_with_its_date(folder, clock):
    source = folder(closes(("2024-03-07", 1), ("2024-03-08", 2)))
    for now, fresh in [("2024-03-11T15:00Z", True), ("2025-03-10T15:00Z", False)]:
        clock.set(now)
        quote = await source.quote(AAPL)
        assert quote.time == to_time("2024-03-08T21:00Z")
        assert is_fresh(quote, AAPL, clock.now()) is fresh


@pytest.mark.parametrize(
    ("name", "symbol"),
    [("brk-b.CSV", "BRK.B"), ("EURUSD=X.csv", "EUR/USD"), ("aapl.us.txt", "AAPL")],
)
async def test_a_file_is_found_in_any_spelling(folder, name, symbol):
    assert (await folder(closes(("2022-06-13", 7)), name).quote(find(symbol))).price == 7


async def test_another_quote_currency_is_another_instrument(fixture_bars, clock):
    assert await open_source(str(fixture_bars), clock).quote(find("BTC/USDT")) is None


async def test_two_files_for_one_symbol_are_refused(folder, write):
    write(closes(("2022-06-13", 1)), "BTCUSD.csv")
    with pytest.raises(BadInput, match=r"BTC-USD\.csv and BTCUSD\.csv both hold BTC/USD"):
        await folder(closes(("2022-06-13", 2)), "BTC-USD.csv").quote(find("BTC/USD"))


async def test_changed_new_and_removed_files_are_noticed(folder, write):
    source = folder(closes(("2022-06-13", 1)))
    assert (await source.quote(AAPL)).price == 1
    path = write(closes(("2022-06-13", 22)), "AAPL.csv")
    write(closes(("2022-06-13", 3)), "MSFT.csv")
    assert [(await source.quote(find(name))).price for name in ("AAPL", "MSFT")] == [22, 3]
    path.unlink()
    assert await source.quote(AAPL) is None


async def test_a_missing_close_is_refused_while_it_is_the_latest(folder, clock):
    source = folder(closes(("2022-06-10", 1), ("2022-06-13", "NaN"), ("2022-06-14", 3)))
    for attempt in (source.quote(AAPL), source.daily_bars(AAPL, 5)):
        with pytest.raises(BadInput, match=r"AAPL\.csv:3: close: must be a finite"):
            await attempt
    assert "NaN" in source.problems()["AAPL"]
    for now, price in [("2022-06-13T15:00Z", 1), ("2022-06-15T15:00Z", 3)]:
        clock.set(now)
        assert (await source.quote(AAPL)).price == price
    assert source.problems() == {}


async def test_an_empty_row_on_a_holiday_hides_nothing(folder, clock):
    clock.set("2022-06-21T15:00Z")
    source = folder(closes(("2022-06-17", 1), ("2022-06-20", "null")))
    assert (await source.quote(AAPL)).price == 1


async def test_monthly_bars_are_refused_because_their_closes_lie_ahead(folder):
    source = folder(closes(("2022-04-01", 1), ("2022-05-01", 2), ("2022-06-01", 3)))
    with pytest.raises(BadInput, match="needs daily or intraday bars"):
        await source.quote(AAPL)


@pytest.mark.parametrize("zone", ["-04:00", ""])
async def test_intraday_bars_are_joined_by_session_and_seen_once_ended(folder, clock, zone):
    times = ["13 09:30", "13 10:00", "13 10:30", "13 15:30", "14 10:00", "14 10:30", "14 11:00"]
    prices = [5, 9, 2, 6, 7, 8, 99]
    source = folder(closes(*zip((f"2022-06-{t}{zone}" for t in times), prices, strict=True)))
    clock.set("2022-06-14T15:10Z")
    quote = await source.quote(AAPL)
    assert quote.price == 8
    assert is_fresh(quote, AAPL, clock.now())
    [bar] = await source.daily_bars(AAPL, 5)
    assert (bar.open, bar.high, bar.low, bar.close, bar.volume) == (5, 9, 2, 6, 400)


async def test_intraday_times_that_fit_two_zones_ask_for_one(folder):
    source = folder(closes(("2022-06-13 14:00", 1), ("2022-06-13 14:05", 2)))
    with pytest.raises(BadInput, match=r"--timezone .*read-options\.yaml"):
        await source.quote(AAPL)


async def test_an_options_file_settles_ambiguity_for_the_folder_or_one_file(folder, write):
    source = folder(closes(("01/06/2022", 1)))
    write(closes(("01/06/2022", 1)), "MSFT.csv")
    with pytest.raises(BadInput, match="--date-order"):
        await source.quote(AAPL)
    write("date_order: dmy\nfiles:\n  MSFT.csv: {date_order: mdy}\n", "read-options.yaml")
    assert (await source.quote(AAPL)).time.date() == date(2022, 6, 1)
    assert (await source.quote(find("MSFT"))).time.date() == date(2022, 1, 6)


@pytest.mark.parametrize(
    ("options", "cause"),
    [("dateorder: dmy", "did you mean 'date_order'"), ("files: {APL.csv: {}}", "no such file")],
)
def test_a_mistake_in_the_options_file_is_refused_at_once(folder, write, options, cause):
    write(options, "read-options.yaml")
    with pytest.raises(BadInput, match=rf"read-options\.yaml:1: .*{cause}"):
        folder(closes(("2022-06-13", 1)))


def test_a_source_that_is_not_a_folder_of_bars_names_the_fix(tmp_path, fixture_bars, clock):
    for name, fix in [
        ("simulate", "use simulated, bus"),
        (fixture_bars / "AAPL.csv", "name the folder"),
        (tmp_path, "such as AAPL"),
    ]:
        with pytest.raises(BadInput, match=fix):
            open_source(str(name), clock)
