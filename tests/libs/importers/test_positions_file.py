from decimal import Decimal

import pytest

from ordergate_contracts.errors import BadInput
from ordergate_importers.data_file import read_export
from ordergate_importers.positions.positions_file import positions_in
from ordergate_importers.read_options import ReadOptions
from ordergate_importers.tables.table import read_table


@pytest.fixture
def read(write):
    return lambda content, **options: positions_in(
        read_table(write(content), ReadOptions.read(options))
    )


def held(file):
    return {each.symbol or each.name: each.quantity for each in file.positions}


LAYOUTS = {
    "plain": "ticker,shares\nbrk-b,1200\nON,-2.5\nCASH,300.25",
    "title, groups and total": "Holdings as of 06/13/2022\n\nSymbol,Qty (Quantity),Mkt Val ($)\n"
    'Equities\nBRK/B,"1,200","$9,000.00"\nON,(2.5),($140.00)\n'
    "Cash & Cash Investments,--,$300.25\nAccount Total,--,$9160.25\nPrices are delayed.",
    "german": "Bezeichnung;Symbol;Stück;Kurs;Wert in USD\nBerkshire;BRK B;1.200;270,10;324.120,00\n"
    "ON Semi;ON;2,5-;55,00;-137,50\nGuthaben;;;;300,25\nSumme;;1.197,5;;324.282,75",
    "sides": "Instrument\tSide\tQty\tValue\nBRK.B\tLong\t1200\t1\n"
    "ON\tShort\t2.5\t1\nUSD\t\t\t300.25",
    "two accounts": "Symbol,Quantity,Value\nBRK.B,1000,1\nFCASH**,,100\n\n"
    "Symbol,Quantity,Value\nBRK.B,200,1\nON,-2.5,1\nCash,,200.25",
    "then transactions": "Symbol,Shares,Total Value\nBRK.B,1200,1\nON,-2.5,1\nCash,,300.25\n\n"
    "Trade Date,Transaction Type,Symbol,Shares\n06/01/2022,Buy,MSFT,5",
    "activity statement": """Statement,Header,Field Name,Field Value
Statement,Data,Title,Activity Statement
Cash Report,Header,Currency Summary,Currency,Total
Cash Report,Data,Starting Cash,Base Currency Summary,9
Cash Report,Data,Ending Cash,Base Currency Summary,300.25
Open Positions,Header,DataDiscriminator,Asset Category,Currency,Symbol,Quantity,Close Price,Value
Open Positions,Data,Summary,Stocks,USD,BRK B,"1,200",270.1,324120
Open Positions,Data,Lot,Stocks,USD,BRK B,"1,200",270.1,324120
Open Positions,Data,Summary,Stocks,USD,ON,-2.5,55,-137.5
Open Positions,Total,,Stocks,USD,,,,323982.5
Transfers,Header,Asset Category,Currency,Symbol,Date,Qty
Transfers,Data,Stocks,USD,MSFT,2022-06-01,5""",
}


@pytest.mark.parametrize("content", LAYOUTS.values(), ids=LAYOUTS)
def test_brokers_layouts_give_the_same_holdings(write, content):
    file = read_export(write(content), ReadOptions())
    assert held(file) == {"BRK.B": 1200, "ON": Decimal("-2.5")}
    assert file.cash == {"USD": Decimal("300.25")}


def test_tickers_that_look_like_other_words_stay_holdings(read):
    tickers = ["CASH", "USD", "NA", "NAN", "SUM", "TOT", "OPEN", "V", "TRUE", "0700"]
    file = read("Symbol,Quantity,Price\n" + "".join(f"{name},5,40.10\n" for name in tickers))
    assert (held(file), file.cash) == (dict.fromkeys(tickers, 5), {})


def test_a_holding_with_no_ticker_is_kept_and_reported(read):
    file = read("Name,Symbol,Units\nTotal Return Bond,,5\nAcme,XS0000000009,6\nCall,X 1/2/23 9 C,7")
    assert held(file) == {"Total Return Bond": 5, "XS0000000009": 6, "X230102C00009000": 7}
    assert sum("cannot be priced" in warning for warning in file.warnings) == 2


def test_cash_in_different_currencies_is_not_added_up(read):
    file = read("Name,Quantity,Currency,Value\nCash,,USD,10\nCash,,EUR,20")
    assert file.cash == {"USD": 10, "EUR": 20}


@pytest.mark.parametrize("title", ["IRA", "ROTH IRA", "X12345678", "12345678", "Individual ...123"])
def test_an_accounts_title_on_a_row_of_its_own_is_skipped(read, title):
    file = read(f"Symbol,Quantity\n{title},\nKO,5\nJOHN,\nSymbol,Quantity\nKO,2")
    assert held(file) == {"KO": 7}


@pytest.mark.parametrize("row", ["CASH,,1,,2500", "CASH,Cash,1,2500,2500", "USD,,1,2500,"])
def test_a_balance_written_as_one_unit_is_cash(read, row):
    file = read(f"Symbol,Name,Quantity,Price,Value\n{row}\nCASH,Pathward Financial,1,45,45")
    assert (held(file), file.cash) == ({"CASH": 1}, {"USD": 2500})


def test_an_exponent_is_read_with_either_decimal_mark(read):
    file = read('Symbol,Quantity,Value\nKO,6.5E+01,"3,50"\nPG,"1,5E+01","7,25"\nT,"2,5","1,00"')
    assert held(file) == {"KO": 65, "PG": 15, "T": Decimal("2.5")}


def test_a_coin_is_not_taken_for_the_fund_with_its_ticker(read):
    file = read("Symbol,Name,Quantity,Type\nBTC,Bitcoin,2,Crypto\nBTC,Mini Trust ETF,5,Crypto")
    assert held(file) == {"BTC/USD": 2, "BTC": 5}


def test_options_are_read_as_brokers_spell_them(read):
    file = read("Symbol,Quantity\nAAPL 06/21/2024 195.00 C,2\n -AEHR261120C80,-1\nAAPL,5")
    assert held(file) == {"AAPL240621C00195000": 2, "AEHR261120C00080000": -1, "AAPL": 5}


@pytest.mark.parametrize(
    ("row", "symbol"),
    [
        ("VOD,,,USD", "VOD"),
        ("VOD,NASDAQ,GB00BH4HKS39,", "VOD"),
        ("VOD,,,GBP", "VOD.L"),
        ("VOD,,,GBp", "VOD.L"),
        ("VOD,,,£", "VOD.L"),
        ("VODl,LSE,,GBP", "VOD.L"),
        ("VOD,XLON,,", "VOD.L"),
        ("VUSD,LSEETF,,USD", "VUSD.L"),
        ("BT.A,,,GBX", "BT-A.L"),
        ("SAP,IBIS,,EUR", "SAP.DE"),
        ("SAP,,DE0007164600,EUR", "SAP.DE"),
        ("T,TSE,,CAD", "T.TO"),
        ("700,,,HKD", "0700.HK"),
        ("AAPL,NASDAQ,,CAD", "AAPL"),
        ("SAP,,,EUR", None),
        ("AAPL,,US0378331005,CHF", None),
        ("VOD,Somewhere,,", None),
    ],
)
def test_a_foreign_listing_is_never_taken_for_the_us_one(read, row, symbol):
    [position] = read(f"Quantity,Symbol,Exchange,ISIN,Currency\n5,{row}").positions
    assert position.symbol == symbol
    assert symbol or "--read-as" in position.fault


@pytest.mark.parametrize(
    ("content", "cost"),
    [
        ("Symbol,Quantity,Average Cost\nKO,10,55.5", ("55.5", "")),
        ("Symbol,Quantity,Price,Cost Basis\nKO,10,60,555", ("55.5", "USD")),
        ("Symbol,Quantity,Price,Cost Basis\nKO,10,60,55.5", ("55.5", "")),
        ("Symbol,Quantity,Value,Cost\nKO,10,600,555", ("55.5", "USD")),
        ("Symbol,Quantity,Cost\nKO,10,55.5", ("55.5", "")),
        ("Symbol,Quantity,Cost Basis\nKO220715C00060000,-2,-300", ("1.5", "USD")),
        ("Symbol,Quantity,Avg Cost\nKO,10,50\nKO,30,60", ("57.5", "")),
        ("Code,Units,Price (pence),Cost (£)\nVOD,1000,126.4,1200", ("1.2", "GBP")),
        ("Symbol,Qty,Currency,Avg Cost,Price,Value\nVOD,1000,GBP,120,126.4,1264", ("1.2", "GBP")),
        ("Symbol,Qty,Currency,Avg Cost\nVOD,1000,GBX,120", ("120", "GBX")),
    ],
)
def test_a_cost_is_read_as_an_average_price_with_its_unit(read, content, cost):
    [position] = read(content).positions
    assert position.cost[:2] == (Decimal(cost[0]), cost[1])


def test_a_total_cost_with_no_multiplier_is_known_to_be_for_each_contract(read):
    [future] = read("Symbol,Quantity,Cost Basis\nESM24,2,510000").positions
    assert future.cost == (255_000, "USD", True)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("Symbol,Quantity\nAAPL,NaN", ":2: quantity of AAPL: must be a finite number"),
        ("Symbol,Quantity\nSPY,1\nAAPL", ":3: quantity of AAPL"),
        ("Symbol,Quantity\nAAPL,ten", ":2: quantity: 'ten' is not a number"),
        ("Symbol,Quantity,\nAAPL,1,200,", ":2: 3 values where line 1 has 2"),
        ("Symbol;Quantity\nAAPL;1.200", ":2: .*--decimal"),
        ("Symbol,Value\nAAPL,1200", ":1: no column of quantities"),
        ("Symbol,Amount\nAAPL,$1200", ":1: no column of quantities"),
        ("Symbol,Action,Quantity\nAAPL,Sell,5", ":1: these look like transactions"),
        ("Symbol,Quantity,Currency\nVOD,5,Sterling", ":2: 'Sterling' is not a currency"),
        ("AAPL,5", "--column symbol=1 --column quantity=2"),
    ],
)
def test_a_holding_that_cannot_be_read_refuses_the_file(read, content, cause):
    with pytest.raises(BadInput, match=cause):
        read(content)


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("AAPL,5", {"columns": {"symbol": 1, "quantity": 2}}),
        ("Papier,Mine\nAAPL,5", {"columns": {"symbol": "Papier", "quantity": "mine"}}),
        ("Symbol,Action,Quantity\nAAPL,View,5", {"kind": "positions"}),
    ],
)
def test_options_settle_what_the_headings_do_not(read, content, options):
    assert held(read(content, **options)) == {"AAPL": 5}
