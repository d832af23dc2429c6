import json

import pytest

from ordergate.commands.author.data import inspect
from ordergate.commands.file_options import FileOptions
from ordergate_contracts.errors import BadInput
from ordergate_contracts.messages.news import NewsItem
from ordergate_contracts.values import iso
from ordergate_domain.instruments.instrument import Instruments
from ordergate_importers.news_file import holds_news, read_news
from ordergate_importers.read_options import ReadOptions
from ordergate_market.news import NewsQuery
from ordergate_market.sources.bus.bus_news import BusNews
from ordergate_market.sources.selection import open_source
from ordergate_runtime.config.settings import Settings
from ordergate_tools.analytics.sentiment import read_headline
from tests.support.paths import FIXTURES

SAMPLE = FIXTURES / "news.csv"
BARS = "Date,Close\n2022-06-13,2\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "Title,Tickers,Published At\nUp; again,AAPL.;brk b,2022-06-14 09:00 -0400\n"),
        ("a.csv", 'News\n\nDate;Time;Symbol;Headline\n14.06.2022;13:00;aapl, BRK-B;"Up; again"\n'),
        (
            "a.csv",
            "pubDate\tstocks\ttitle\nTue, 14 Jun 2022 13:00:00 GMT\t['AAPL', 'BRK.B']\tUp; again",
        ),
        (
            "a.jsonl",
            '\n{"datetime": 1655211600, "related": ["AAPL", "BRK.B"], "title": "Up; again"}',
        ),
    ],
)
def test_usual_layouts_give_the_same_item(write, name, content):
    path = write(content, name, "utf-16")
    [item] = read_news(path, ReadOptions()).items
    assert holds_news(path, ReadOptions())
    assert (iso(item.time), item.symbols) == ("2022-06-14T13:00:00Z", ["AAPL", "BRK.B"])
    assert item.headline == "Up; again"


def test_what_is_doubtful_is_withheld_or_late_and_has_a_warning(write):
    rows = "2022-06-14,A,Day,7\nyesterday,A,Vague,\n2022-06,A,Month,\n2022-06-14 09:00,A,,\n"
    file = read_news(write(f"date,symbol,headline,sentiment\n{rows}"), ReadOptions())
    [item] = file.items
    assert (iso(item.time), item.sentiment) == ("2022-06-15T03:59:59Z", None)
    assert [warning.partition(",")[0] for warning in file.warnings] == [
        "line 2: no time of day",
        "line 2: the sentiment is no label or score from -1 to 1",
        "lines 3 to 4: withheld: no date that can be read",
        "line 5: skipped: no headline",
    ]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", BARS, "found no headings of news"),
        ("a.csv", "time,headline\n01/06/2022 10:00,A\n02/06/2022 10:00,B\n", ":2: .* --date-order"),
        ("a.csv", "time,headline\n2022-06-01T10:00Z,Up, then down\n", ":2: 3 values"),
        ("a.jsonl", '{"headline": "A"}\n{"headline": ', ":2: not valid JSON"),
        ("a.jsonl", "[]", ":1: each line must be one JSON object"),
    ],
)
def test_a_file_that_could_be_misread_is_refused(write, name, content, cause):
    with pytest.raises(BadInput, match=cause):
        read_news(write(content, name), ReadOptions())


def test_data_inspect_shows_news_and_what_is_withheld(capsys):
    inspect(SAMPLE, FileOptions(), as_json=True)
    shown = json.loads(capsys.readouterr().out)
    assert (shown["kind"], len(shown["items"])) == ("news", 5)
    assert shown["warnings"] == ["line 7: withheld: no date that can be read"]


async def test_a_folders_news_follows_its_file_and_options(write, clock):
    source = open_source(str(write(BARS, "AAPL.csv").parent), clock)
    query = NewsQuery(None, None, clock.now(), 5)
    with pytest.raises(BadInput, match=r"there is no news source: .* has no news\.csv"):
        await source.news.find(query)
    write("time,headline\n2022-06-14 12:00,Noon\n", "news.csv")
    assert [item.headline for item in await source.news.find(query)] == ["Noon"]
    assert await source.quote(Instruments().find("NEWS")) is None
    write("files: {news.csv: {timezone: America/New_York}}", "read-options.yaml")
    assert await source.news.find(query) == []
    write("", "news.jsonl")
    with pytest.raises(BadInput, match="both hold news"):
        await source.news.find(query)


async def test_the_setting_gives_any_source_its_news(clock):
    source = open_source("simulated", clock, Settings(_env_file=None, news=str(SAMPLE)))
    assert len(await source.news.find(NewsQuery(None, None, clock.now(), 10))) == 4
    with pytest.raises(BadInput, match="ORDERGATE_NEWS: there is no file 'buss'"):
        open_source("simulated", clock, Settings(_env_file=None, news="buss"))


async def test_the_bus_keeps_each_item_once_and_only_so_many(clock):
    bus = BusNews(max_items=2)
    for hour in (10, 11, 12, 12):
        item = {"headline": f"At {hour}", "symbol": "btc", "time": f"2022-06-14T{hour}:00Z"}
        bus.add(NewsItem.read(item))
    items = await bus.find(NewsQuery(Instruments().find("BTC/USD"), None, clock.now(), 10))
    assert [item.headline for item in items] == ["At 12", "At 11"]
    with pytest.raises(BadInput, match="time: must have a time of day"):
        NewsItem.read({"headline": "A", "time": "2022-06-14"})


@pytest.mark.parametrize(
    ("headline", "sentiment", "high_impact"),
    [
        ("Acme tops revenue estimates, raises guidance", "positive", True),
        ("Acme's losses narrow", "positive", False),
        ("Costs rise at Acme", "negative", False),
        ("Acme slips from record high", "negative", False),
        ("Acme rallies despite weak sales", "positive", False),
        ("Acme isn't a good bet", "negative", False),
        ("Acme files for bankruptcy", "negative", True),
        ("Acme sets up an office in Lisbon", "neutral", False),
        ("Will Acme rally?", "neutral", False),
    ],
)
def test_a_headline_is_read_as_a_trader_would(headline, sentiment, high_impact):
    assert read_headline(headline) == (sentiment, high_impact)
