from ordergate_domain.book.exposure import Book
from ordergate_domain.book.holding import Holding
from ordergate_domain.instruments.instrument import Instruments
from ordergate_market.quoting import quotes_for
from ordergate_market.sources.selection import open_source


async def quoted(source, *actions, held=()):
    holdings = {symbol: Holding(position=5) for symbol in held}
    book = Book(account="default", cash_usd=0, holdings=holdings)
    return set(await quotes_for(list(actions), book, Instruments(), source))


async def test_junk_and_unknown_symbols_are_left_out(clock):
    junk = [None, 3, "AAPL", {}, {"target": ["x"]}, {"target": "??"}, {"target": "APPL"}]
    assert await quoted(open_source("simulated", clock), *junk, {"target": "brk/b"}) == {"BRK.B"}


async def test_everything_means_each_holding_but_allstate_does_not(clock):
    source = open_source("simulated", clock)
    assert await quoted(source, {"target": "portfolio"}, held=["SPY"]) == {"SPY"}
    assert await quoted(source, {"target": "all"}) == set()
    assert await quoted(source, {"target": "ALL"}) == {"ALL"}


async def test_every_holding_is_quoted_with_its_exchange_rates_whatever_is_traded(clock):
    source = open_source("simulated", clock)
    symbols = await quoted(source, {"target": "AAPL"}, held=["SPY", "EUR/JPY"])
    assert symbols == {"AAPL", "SPY", "EUR/JPY", "USD/JPY", "JPY/USD"}


async def test_a_cross_brings_its_exchange_rates(clock):
    symbols = await quoted(open_source("simulated", clock), {"target": "EURJPY"})
    assert symbols == {"EUR/JPY", "USD/JPY", "JPY/USD"}


async def test_one_broken_file_spoils_no_other_and_its_cause_is_kept(write, clock):
    write("Date,Close\n2022-06-10,1\n2022-06-13,NaN\n", "AAPL.csv")
    source = open_source(str(write("Date,Close\n2022-06-13,2\n", "SPY.csv").parent), clock)
    assert await quoted(source, {"target": "AAPL"}, {"target": "SPY"}) == {"SPY"}
    assert "AAPL.csv:3: close:" in source.problems()["AAPL"]
