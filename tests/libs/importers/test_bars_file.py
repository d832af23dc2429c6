from contextlib import suppress
from decimal import Decimal

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ordergate_contracts.errors import BadInput
from ordergate_importers.bars.bars_file import bars_in
from ordergate_importers.data_file import read_export
from ordergate_importers.read_options import ReadOptions
from ordergate_importers.tables.table import read_table

HEAD = "Date,Open,High,Low,Close,Volume\n"
GOOD = "2022-06-13,1200.5,1250,1190,1234.5,1500000\n"
BAR = {
    "time": "2022-06-13T00:00:00Z",
    "open": "1200.5",
    "high": "1250",
    "low": "1190",
    "close": "1234.5",
    "volume": "1500000",
}


@pytest.fixture
def read(write):
    def read(content, encoding="utf-8", /, **options):
        return bars_in(read_table(write(content, encoding=encoding), ReadOptions.read(options)))

    return read


LAYOUTS = {
    "nasdaq": "Date,Close/Last,Volume,Open,High,Low\n"
    '06/13/2022,"$1,234.50",1.5M,$1200.5,$1250,$1190',
    "german": "Datum;Erster;Hoch;Tief;Schlusskurs;Volumen\n"
    "13.06.2022;1.200,50 €;1.250,00 €;1.190,00 €;1.234,50 €;1.500.000",
    "french": "Date\tDernier\tOuv.\tPlus Haut\tPlus Bas\tVol.\n"
    "13 juin 2022\t1\u202f234,5\t1 200,5\t1 250\t1 190\t1,5M",
    "spanish": '"Fecha","Último","Apertura","Máximo","Mínimo","Vol.","% var."\n'
    '"13.06.2022","1.234,5","1.200,5","1.250,0","1.190,0","1,50M","-2,1%"',
    "swiss": "sep=;\nDate;Open;High;Low;Close;Volume\n13.06.2022;1'200.5;1'250;1'190;1'234.5;1.5E6",
    "stooq": "<TICKER>,<PER>,<DATE>,<TIME>,<OPEN>,<HIGH>,<LOW>,<CLOSE>,<VOL>\n"
    "X.US,D,20220613,000000,1200.5,1250,1190,1234.5,1500000",
    "metatrader": "<DATE>\t<OPEN>\t<HIGH>\t<LOW>\t<CLOSE>\t<TICKVOL>\t<VOL>\n"
    "2022.06.13\t1200.5\t1250\t1190\t1234.5\t1500000\t0",
    "metatrader without headings": "2022.06.13,00:00,1200.5,1250,1190,1234.5,1500000",
    "binance": "1655078400000,1200.5,1250,1190,1234.5,1500000,1655164799999,9.1,77,1,1,0",
    "yfinance": "Price,Adj Close,Close,High,Low,Open,Volume\nTicker,X,X,X,X,X,X\nDate,,,,,,\n"
    "2022-06-13,1100,1234.5,1250,1190,1200.5,1500000",
    "quantmod": '"","X.Open","X.High","X.Low","X.Close","X.Volume","X.Adjusted"\n'
    '"2022-06-13",1200.5,1250,1190,1234.5,1500000,1100',
    "alpha vantage": "date,1. open,2. high,3. low,4. close,5. volume\n" + GOOD,
    "polygon": "v,vw,o,c,h,l,t,n\n1500000,1220,1200.5,1234.5,1250,1190,1655078400000,9",
    "pandas index": "," + HEAD + "0," + GOOD,
    "crypto data download": "Downloaded from a vendor\nunix,date,symbol,open,high,low,close,"
    "Volume BTC,Volume USD\n1655078400,2022-06-13 00:00:00,BTC/USD,1200.5,1250,1190,1234.5,1.5M,9",
    "title and footer": "Prices, daily\n\n" + HEAD + GOOD + "Total,,,,1234.5,9\nSource: a vendor\n",
    "dividend row": HEAD + GOOD + "2022-06-13,0.23 Dividend\n",
    "spaces": (HEAD + GOOD).replace(",", "   "),
    "markdown": f"|{HEAD}|---|---|\n|{GOOD}".replace(",", "|"),
}


@pytest.mark.parametrize("content", LAYOUTS.values(), ids=LAYOUTS)
def test_vendors_layouts_give_the_same_bar(write, content):
    assert [bar.as_json() for bar in read_export(write(content), ReadOptions()).bars] == [BAR]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_unicode_and_western_files_need_no_option(read, encoding):
    file = read(f"Séance,Ouverture,Haut,Bas,Clôture,Volume\r\n{GOOD}", encoding)

    assert file.bars[0].as_json() == BAR
    assert ["--encoding" in warning for warning in file.warnings] == [True] * (encoding == "cp1252")


@pytest.mark.parametrize(
    ("headings", "encoding"),
    [
        ("Дата,Открытие,Максимум,Минимум,Закрытие,Объём", "cp1251"),
        ("Date,Open,High,Low,Close,Volume (шт)", "cp1251"),
        ("日期,开盘价,最高价,最低价,收盘价,成交量", "gb18030"),
        ("日付,始値,高値,安値,終値,出来高", "cp932"),
        ("날짜,시가,고가,저가,종가,거래량", "cp949"),
        ("Data,Otwarcie,Najwyższy,Najniższy,Zamknięcie,Wolumen", "cp1250"),
        (HEAD.strip(), "utf-16-be"),
    ],
)
def test_a_file_in_another_encoding_asks_for_the_option(read, headings, encoding):
    content = f"{headings}\r\n{GOOD}"
    try:
        said = " ".join(read(content, encoding).warnings)
    except BadInput as error:
        said = str(error)

    assert "--encoding" in said
    assert read(content, encoding, encoding=encoding).bars[0].as_json() == BAR


@pytest.mark.parametrize(
    ("stamp", "time"),
    [
        ("Jun 13, 2022", "00:00"),
        ("Monday, June 13, 2022", "00:00"),
        ("13-Jun-22", "00:00"),
        ("13 de junio de 2022", "00:00"),
        ("2022年6月13日", "00:00"),
        ("6/13/22", "00:00"),
        ("44725", "00:00"),
        ("44725.5", "12:00"),
        ("1655130600", "14:30"),
        ("1655130600000000000", "14:30"),
        ("20220613 143000", "14:30"),
        ("202206131430", "14:30"),
        ("6/13/2022 2:30 PM", "14:30"),
        ("2022-06-13 02-PM", "14:00"),
        ("13.06.2022 16:30:00.000 GMT+0200", "14:30"),
        ("20220613 10:30:00 US/Eastern", "14:30"),
    ],
)
def test_dates_are_read_as_vendors_write_them(read, stamp, time):
    [bar] = read(f"Date;Close\n{stamp};5").bars
    assert bar.time == bar.time.fromisoformat(f"2022-06-13T{time}Z")


@pytest.mark.parametrize(
    ("stamps", "newest"),
    [
        (["06/06/2022", "07/06/2022", "08/06/2022", "09/06/2022"], "2022-06-09"),
        (["02/01/2022", "01/01/2022", "12/01/2021"], "2022-02-01"),
        (["13.06.22", "14.06.22", "15.06.22"], "2022-06-15"),
    ],
)
def test_a_date_order_that_only_the_spacing_shows_is_used_and_reported(read, stamps, newest):
    file = read("Date,Close\n" + "".join(f"{stamp},5\n" for stamp in stamps))
    assert str(file.bars[-1].time.date()) == newest
    assert "--date-order" in " ".join(file.warnings)


@pytest.mark.parametrize(
    ("content", "refusal", "options", "field", "value"),
    [
        (
            "Date,Close\n01/02/2022,5\n01/03/2022,5",
            ":2: .*--date-order dmy or --date-order mdy",
            {"date_order": "dmy"},
            "time",
            "2022-03-01T00:00:00Z",
        ),
        ("Date;Close\n2022-06-13;1.234", ":2: .*--decimal", {"decimal": "comma"}, "close", "1234"),
        ("Tag,Mid\n2022-06-13,7", "--column", {"columns": {"close": "Mid"}}, "close", "7"),
        ("Date,Close,Close\n2022-06-13,1,2", "close=3", {"columns": {"close": 3}}, "close", "2"),
        (
            "Date,Ticker,Close\n2022-06-13,AAPL,1\n2022-06-13,BRK-B,2",
            "AAPL, BRK.B; choose one with --ticker",
            {"ticker": "brk/b"},
            "close",
            "2",
        ),
        (
            "Price,Close,Close\nTicker,AAPL,SPY\nDate,,\n2022-06-13,1,2",
            "--ticker",
            {"ticker": "SPY"},
            "close",
            "2",
        ),
    ],
)
def test_ambiguity_names_the_option_that_settles_it(read, content, refusal, options, field, value):
    with pytest.raises(BadInput, match=refusal):
        read(content)
    assert read(content, **options).bars[-1].as_json()[field] == value


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        *(
            (f"2022-06-14,1,2,1,{close},5", "close: must be a finite, positive number")
            for close in ("NaN", "inf", "null", "", "0", "-1.5")
        ),
        ("2022-06-14,1,2,1,1e999,5", "close: must be between"),
        ("2022-06-14,1,2,1,4%,5", "close: '4%' is not a number"),
        ("2022-06-14,130,133,129,13", "close: is far outside"),
        ("2022-06-14,1,1,2,1.5,5", "high: must not be below"),
        ("2022-06-14,1,2,1,1.5,-5", "volume: must not be negative"),
        ("2022-06-14,1,200.5,1250,1190,1234.5,9", "7 values where line 1 has 6"),
        ("2022-06-31,1,2,1,1.5,5", "time: '2022-06-31' is not a date"),
        ("#VALUE!,1,2,1,1.5,5", "time: .* is not a date"),
        (",1,2,1,1.5,5", "time: '' is not a date"),
        ("2022-0", "time: .* is not a date"),
        ("2022-06-13,1,2,1,1.5,5", "line 2 has another bar"),
        ('2022-06-14,"1,2,1,1.5,5\n2022-06-15,1,2,1,1.5,5', "a quote opens here"),
    ],
)
def test_a_broken_newest_bar_is_refused_by_line_and_field(read, row, cause):
    with pytest.raises(BadInput, match=rf"export\.csv:3: {cause}"):
        read(HEAD + GOOD + row)


def test_rows_are_sorted_and_each_one_left_out_is_reported(read):
    file = read(HEAD + GOOD + GOOD + "2022-06-10,null,null,null,null,null\n2022-06-09,1,2,1,2,5\n")
    assert [bar.close for bar in file.bars] == [2, Decimal("1234.5")]
    assert [warning[:16] for warning in file.warnings] == ["line 3: skipped:", "line 4: skipped:"]


def test_the_timezone_option_places_times_that_have_none(read):
    content = "Time,Close\n2022-06-13 09:30,1\n2022-06-13 09:35,1"
    assert "--timezone" in " ".join(read(content).warnings)
    assert read(content, timezone="america/new_york").bars[0].time.hour == 13


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "empty"), (b"PK\x03\x04", "save its table as CSV"), (HEAD, "no bars")],
)
def test_a_file_with_no_bars_says_what_it_is(read, content, cause):
    with pytest.raises(BadInput, match=cause):
        read(content)


PIECES = [*HEAD.split(","), *GOOD.split(","), *',,,;\t\n\n\n" -.:()é٣²', "Symbol", "Quantity"]
PIECES += ["Ticker", "Time", "Name", "Cash", "AAPL", "1/2/22", "9" * 20, "NaN", "Header", "Amount"]


@settings(derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    st.sampled_from([*LAYOUTS.values(), "Symbol,Name,Quantity,Value\nAAPL,Apple,5,6\nCash,,,7\n"]),
    st.lists(st.tuples(st.integers(0, 150), st.integers(0, 9), st.sampled_from(PIECES))),
)
def test_a_damaged_file_is_read_or_refused_but_never_crashes(write, content, edits):
    for start, length, piece in edits:
        content = content[:start] + piece + content[start + length :]
    with suppress(BadInput):
        export = read_export(write(content), ReadOptions())
        assert all(bar.close > 0 for bar in getattr(export, "bars", []))


@pytest.mark.parametrize(
    ("headings", "second_close", "split", "found"),
    [
        ("close,divCash,splitFactor", 100, "4.0", ["4:1", "0.5"]),
        ("close,dividend_amount,split_coefficient", 1200, "0.333333", ["1:3", "0.5"]),
        ("Close,Dividends,Stock Splits", 100, "4:1", ["4:1", "0.5"]),
        ("Close,Dividend,Split", 401, "4", ["0.5"]),  # the prices contain the split
        ("Close,Dividends,Stock Splits", 401, "4", []),  # and yfinance's the dividend too
        ("Adj Close,Dividend,Split", 401, "0", []),
        ("Close,Dividend,Split", 100, "soon", ["0.5"]),
    ],
)
def test_only_the_splits_and_dividends_that_prices_lack_are_kept(
    read, headings, second_close, split, found
):
    file = read(f"Date,{headings}\n2022-06-13,400,0,0\n2022-06-14,{second_close},0.5,{split}\n")
    assert [str(each.split or each.dividend) for each in file.actions] == found
