"""Exports that a careless reader would get wrong without a word."""

from decimal import Decimal

import pytest

from ordergate_contracts.errors import BadInput
from ordergate_importers.data_file import read_export
from ordergate_importers.read_options import ReadOptions


@pytest.fixture
def read(write):
    return lambda content, **options: read_export(write(content), ReadOptions.read(options))


def held(file):
    return {each.symbol or each.name: each.quantity for each in file.positions}


@pytest.mark.parametrize(
    "content",
    [
        "Symbol,Qty,Type\nKO,7,Margin\nF,3,Short",
        "Symbol,Qty,Type\nKO,7,buy\nF,3,sell",
        "Symbol,Qty,L/S\nKO,7,L\nF,3,S",
        "Symbol,Qty,Book\nKO,7,L\nF,3,S",
        "Instrument,Market Position,Qty\nKO,Long,7\nF,Short,3",
        "Symbol,Qty,Side\nKO,7,Buy\nF,1,Sell Short\nF,2,SS",
        "Symbol,Qty,Market Value\nKO,7,420\nF,3,($36.00)",
        "Symbol,Qty,Mark Value\nKO,7,420\nF,3,-36",
        "Symbol,Qty,Short\nKO,7,No\nF,3,Yes",
        "symbol,qty,side\nKO,7,PositionSide.LONG\nF,-3,PositionSide.SHORT",
        "Symbol,Long Qty,Short Qty\nKO,7,0\nF,,3",
        "Long Positions\nSymbol,Qty\nKO,7\nShort Positions (1)\nSymbol,Qty\nF,3",
        "Symbol,Qty\nEquities - Short\nF,3\nTotal Short,3\nKO,7",
        "Short positions are shown with a minus\nSymbol,Qty\nKO,7\nF,-3",
        "Symbol,Qty,Holding Period,Rating\nKO,7,Short,Sell\nF,-3,Long,Buy",
        "Symbol,Qty\nShort-Term Holdings\nKO,7\nF,-3",
    ],
)
def test_a_short_is_negative_however_it_is_marked(read, content):
    assert held(read(content)) == {"KO": 7, "F": -3}


def test_signs_that_disagree_are_reported(read):
    first, second = read("Symbol,Qty,Value\nKO,7,-420\nF,-3,36").warnings
    assert first == "line 2: read as a short, since its value is negative"
    assert second.startswith("line 3: read as a short")


@pytest.mark.parametrize(
    ("content", "cause", "options"),
    [
        ("Symbol,Qty,Side\nF,3,Hedge", ":2: side: 'Hedge'.*side=none", {"side": "none"}),
        ("Symbol,Qty,Kind\nF,3,S", ":2: .*side=3", {"side": "none"}),
        ("Symbol,Qty,Side,Value\nF,3,Long,-9", ":2: marked long.*value=none", {"value": "none"}),
        ("Symbol,Qty\nShorts\nKO,1\nFunds\nF,3", ":5: the title on line 2", {"side": "none"}),
    ],
)
def test_a_doubtful_side_is_refused_until_an_option_settles_it(read, content, cause, options):
    with pytest.raises(BadInput, match=cause):
        read(content)
    assert held(read(content, columns=options))["F"] == 3


@pytest.mark.parametrize(
    "content",
    [
        "Symbol,SecType,Expiry,Strike,Right,Position\nKO,STK,,0,0,7\nKO,OPT,20230317,62.5,P,-2",
        "Symbol,Qty,Exp,Strike,Type\nKO,7,,,STOCK\nKO,-2,17 MAR 23,62.5,PUT",
        "Symbol,Qty,Exp Date,Strike Price,Call/Put\nKO,7\nKO,-2,3/17/2023,$62.50,Put",
        "Symbol,Class,Local,Qty\nKO,STK,KO,7\nKO,OPT,KO    230317P00062500,-2",
    ],
)
def test_an_option_under_its_underlying_gets_its_own_symbol(read, content):
    assert held(read(content)) == {"KO": 7, "KO230317P00062500": -2}


@pytest.mark.parametrize(
    "content",
    [
        *(
            f"Symbol,Sec Typ,Qty\nKO,STK,7\nKO,{kind},2\nKO,{kind},-2"
            for kind in ("OPT", "FUT", "FOP", "Warrant", "BOND", "Fixed Income", "CFD")
        ),
        "Symbol,Qty,Type\nKO,7,Stock\nKO,2,Equity Option (Call)\nKO,-2,ContractFutures",
        "Symbol,Qty,Maturity\nKO,7,\nKO,2,2030-06-01\nKO,-2,2031-06-01",
        "Symbol,Qty,Exp,Strike,Right\nKO,7\nKO,2,Mar 2023,60,C\nKO,-2,Mar 2023,60,C",
        "Symbol,Name,Qty\nKO,Coca-Cola,7\nKO,KO Mar 60 Call,2\nKO,KO 2.5% due 2040,-2",
        "Stocks\nSymbol,Qty\nKO,7\nOptions\nSymbol,Qty\nKO,2\nKO,-2",
    ],
)
def test_contracts_with_too_few_terms_are_never_merged(read, content):
    positions = [(each.symbol, each.quantity) for each in read(content).positions]
    assert positions == [("KO", 7), (None, 2), (None, -2)]


def test_funds_of_bonds_and_options_keep_their_tickers(read):
    file = read(
        "Symbol,Name,Asset Class,Qty\nTLT,,Fixed Income,1\nBND,Total Bond ETF,Bond,2\n"
        "XYLD,S&P 500 Call Writing ETF,,3\nWT,WisdomTree,,4"
    )
    assert held(file) == {"TLT": 1, "BND": 2, "XYLD": 3, "WT": 4}


def test_an_expiry_that_reads_two_ways_needs_the_date_order(read):
    content = "Symbol,Qty,Expiry,Strike,Right\nKO,1,03/02/2023,60,C"
    with pytest.raises(BadInput, match=r":2: expiry.*--date-order"):
        read(content)
    assert held(read(content, date_order="dmy")) == {"KO230203C00060000": 1}


@pytest.mark.parametrize(
    "row",
    [
        "Bitcoin Cash,4,900",
        "Cash Cows ETF,4,220",
        "Metro Cash,4,",
        "CASH,4,200",
        "COP,4,",
        "NOK,4,",
    ],
)
def test_a_holding_that_sounds_like_cash_stays_a_holding(read, row):
    file = read(f"Name,Quantity,Value\n{row}")
    assert (list(held(file).values()), file.cash) == ([4], {})


@pytest.mark.parametrize("row", ["Bank Sweep,90,90", "USD,90,", "Cash Balance,1,90", "EUR,90,97"])
def test_a_balance_with_a_quantity_is_cash(read, row):
    file = read(f"Name,Quantity,Value\n{row}")
    assert (file.positions, list(file.cash.values())) == ([], [90])


@pytest.mark.parametrize(
    ("top", "volume"),
    [
        ("Date,Close,Volume (000s)", 1500),
        ("Date,Close,Vol ('000)", 1500),
        ("Date,Close,Volume in thousands", 1500),
        ("Date,Close,Volume x1000", 1500),
        ("Date,Close,Volume (x100)", 150),
        ("Date,Close,Volume (M)", 1_500_000),
        ("Date,Close,Volume [mln shares]", 1_500_000),
        ("日期,收盘,成交量(万股)", 15_000),
        ("Volume in millions\nDate,Close,Volume", 1_500_000),
        ("Date,Close,Volume\n,,(000s)", 1500),
        ("Date,Close,Volume (BTC)", Decimal("1.5")),
    ],
)
def test_volume_is_scaled_by_its_unit(read, top, volume):
    (bar,) = read(f"{top}\n2022-06-13,9.5,1.5").bars
    assert (bar.close, bar.volume) == (Decimal("9.5"), volume)


def test_a_unit_given_twice_counts_once(read):
    assert read("Date,Close,Volume (M)\n2022-06-13,9,1.5M").bars[0].volume == 1_500_000


@pytest.mark.parametrize("top", ["Date,Close,Volume (lots)", "In thousands\nDate,Close,Volume"])
def test_an_unknown_unit_is_refused_unless_the_column_is_left_out(read, top):
    content = f"{top}\n2022-06-13,9,15"
    with pytest.raises(BadInput, match=r":1: .*volume=none"):
        read(content)
    assert read(content, columns={"volume": "none"}).bars[0].volume is None


def test_quantities_and_cash_are_scaled_too(read):
    file = read("Symbol,Shares (000s),Value ($M)\nKO,1.5,0.09\nCash,,2")
    assert (held(file), file.cash) == ({"KO": 1500}, {"USD": 2_000_000})


def test_dated_lots_under_a_position_are_not_counted_again(read):
    assert held(read("Symbol,Quantity\nKO,7\n02/15/2021,3\n04/16/2021,4")) == {"KO": 7}


def test_fixed_point_prices_are_scaled(read):
    file = read("ts_event,close,volume\n1655078400000000000,61250000000,40")
    assert (file.bars[0].close, file.bars[0].volume) == (Decimal("61.25"), 40)


def test_bars_with_no_headings_in_another_order_are_refused(read):
    with pytest.raises(BadInput, match=r":1: .*not in the order.*--column"):
        read("1655078400,10,14,11,13,5\n1655164800,12,16,13,15,5")


@pytest.mark.parametrize(
    "content",
    [
        "Symbol,Qty,Status\nKO,7,Open\nF,3,Closed",
        "Closed Positions\nSymbol,Qty\nF,3\nOpen Positions\nSymbol,Qty\nKO,7",
        "Symbol,Qty\nKO,7\nWorking Orders\nSymbol,Qty\nF,3",
    ],
)
def test_what_is_not_held_is_skipped_with_a_warning(read, content):
    file = read(content)
    assert held(file) == {"KO": 7}
    assert any("not an open position" in warning for warning in file.warnings)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("Symbol,Qty,As Of\nKO,7,2022-06-13\nKO,8,2022-06-14", ":3: .*another date"),
    ],
)
def test_rows_that_must_not_be_added_up_refuse_the_file(read, content, cause):
    with pytest.raises(BadInput, match=cause):
        read(content)
