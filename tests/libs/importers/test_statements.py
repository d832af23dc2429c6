import io
import zipfile
from datetime import UTC, datetime
from decimal import Decimal

import openpyxl
import pytest

from ordergate_contracts.errors import BadInput
from ordergate_contracts.values import plain
from ordergate_importers.data_file import read_export
from ordergate_importers.read_options import ReadOptions
from ordergate_importers.statements.statement_file import read_statement


@pytest.fixture
def read(write):
    return lambda content, **options: read_statement(
        write(content), ReadOptions.read(options), "default"
    )


def told(statement):
    """Each entry's values, in the order of its keys."""
    left_out = {"id", "account", "time", "note"}
    return [
        " ".join(row.activity.model_dump(mode="json", exclude=left_out, exclude_none=True).values())
        for row in statement.activity
    ]


def ids(statement):
    return [row.activity.id for row in statement.activity]


def held(statement):
    return {symbol: plain(quantity) for symbol, quantity in statement.quantities().items()}


SCHWAB = """"Transactions for account Individual ...123 as of 06/14/2022 10:00:00 AM ET"
Date,Action,Symbol,Description,Quantity,Price,Fees & Comm,Amount
06/10/2022,Sell,KO,COCA-COLA,100,$60.00,$0.14,"$5,999.86"
06/10/2022,Assigned,KO 06/10/2022 60.00 C,CALL COCA-COLA,1,,,
06/09/2022,Foreign Tax Paid,TSM,TAIWAN SEMI,,,,-$1.30
06/08/2022,Reinvest Shares,SPY,SPDR,1.6531,$420.10,,-$694.48
06/08/2022,Reinvest Dividend,SPY,SPDR,,,,$694.48
06/07/2022,Reverse Split,GE,GENERAL ELECTRIC,13,,,
06/07/2022,Reverse Split,369604103,GENERAL ELECTRIC XXXREVERSE SPLIT,-104,,,
06/06/2022 as of 06/03/2022,Stock Split,AMZN,AMAZON,190,$122.35,,
06/03/2022,Sell to Open,KO 06/10/2022 60.00 C,CALL COCA-COLA,1,$1.50,$0.66,$149.34
06/02/2022,Buy,SWVXX,SCHWAB MONEY FUND,500,$1.00,,-$500.00
06/01/2022,MoneyLink Transfer,,Tfr BANK,,,,-$30.00
Transactions Total,,,,,,,"$5,617.90"
"""


def test_a_brokers_transactions_become_activity_oldest_first(read):
    statement = read(SCHWAB)

    assert told(statement) == [
        "withdrawal 30 USD",
        "trade KO220610C00060000 sell 1 1.5 USD 0.66 USD",
        "adjustment AMZN 190",
        "split GE 13 104",
        "dividend SPY 694.48 USD",
        "trade SPY buy 1.6531 420.1 USD 0.01 USD",
        "fee TSM 1.3 USD",
        "assignment KO220610C00060000 1 0.14 USD",
    ]
    assert [row.line for row in statement.activity if row.is_split] == [10]
    assert (statement.positions, statement.unread_activity) == (None, [])
    assert statement.activity[0].activity.time == datetime(2022, 6, 1, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    ("content", "entries"),
    [
        (
            "Run Date,Action,Symbol,Description,Type,Quantity,Price ($),Commission ($),Fees ($),"
            "Amount ($)\n"
            "06/01/2022,YOU BOUGHT SPLIT ROCK INTEREST (SR) (Cash),SR,X,Cash,10,5,1,0.5,-51.5\n"
            "06/02/2022,BUY CANCEL CXL (SR) (Cash),SR,X,Cash,-10,5,1,0.5,51.5\n"
            "06/03/2022,DIVIDEND RECEIVED FIDELITY MONEY (SPAXX),SPAXX,X,Cash,0,,,,2\n"
            "06/03/2022,REINVESTMENT FIDELITY MONEY (SPAXX),SPAXX,X,Cash,2,1,,,-2\n"
            "06/06/2022,EXPIRED PUT (IVV), -IVV220603P400,X,Cash,2,,,,\n",
            [
                "trade SR buy 10 5 USD 1.5 USD",
                "trade SR sell 10 5 USD -1.5 USD",
                "interest 2 USD",
                "expiry IVV220603P00400000 2 0",
            ],
        ),
        (
            "Activity Date,Instrument,Description,Trans Code,Quantity,Price,Amount\n"
            "6/1/2022,KO,KO 6/17/2022 Put $55.00,STO,2,$0.40,$79.92\n"
            "6/2/2022,KO,Coca-Cola,Buy,3,$60.00,($180.00)\n"
            "6/3/2022,,ACH Deposit,ACH,,,$500.00\n",
            [
                "trade KO220617P00055000 sell 2 0.4 USD 0.08 USD",
                "trade KO buy 3 60 USD",
                "deposit 500 USD",
            ],
        ),
        (
            "Action,Time,Ticker,No. of shares,Price / share,Currency (Price / share),Total,"
            "Currency (Total)\n"
            "Market buy,2022-06-01 14:30:03,VOD,1000,126.4,GBX,1270.32,GBP\n"
            "Market sell,2022-06-02 14:30:03,KO,10,60,USD,480,GBP\n",
            [
                "trade VOD.L buy 1000 126.4 GBX 6.32 GBP",
                "adjustment -600 USD",
                "adjustment 480 GBP",
                "trade KO sell 10 60 USD",
            ],
        ),
        (
            "Date;Symbol;Side;Quantity;Price;Currency;Amount\n"
            "13.06.2022;VOD;Buy;1000;126,40;GBP;-1.264,00\n",
            ["trade VOD.L buy 1000 1.264 GBP"],
        ),
        (
            "id,type,symbol,side,quantity,price,amount,new,old\n"
            "a,deposit,,,,,500,,\nb,trade,xom,sell,10,113.2,,,\nc,split,NVDA,,,,,10,1\n"
            "d,fee,,,,,-2,,\n",
            ["deposit 500", "trade XOM sell 10 113.2", "split NVDA 10 1", "fee -2"],
        ),
    ],
    ids=["fidelity", "robinhood", "trading 212", "pence beside pounds", "our own columns"],
)
def test_each_layout_is_known_by_its_headings(read, content, entries):
    statement = read(content)
    assert (told(statement), statement.unread_activity) == (entries, [])


def test_identical_trades_both_count_and_keep_their_ids_in_an_overlapping_file(read):
    head, twin = "Date,Action,Symbol,Quantity,Price\n", "2022-06-02,Buy,KO,5,60\n"
    first = ids(read(f"{head}2022-06-01,Buy,KO,5,60\n{twin}{twin}"))
    again = ids(read(f"{head}2022-06-03,Sell,KO,5,60\n" + '"Jun 2, 2022",BUY,ko,5.0,$60.00\n' * 3))

    assert len(set(first)) == 3
    assert again[:2] == first[1:]
    assert not set(again[2:]) & set(first)


def test_each_row_that_is_not_understood_is_named(read):
    statement = read(
        "Date,Action,Symbol,Quantity,Price,Amount\n"
        "2022-06-01,Buy,KO,5,60,-300\n"
        "2022-06-01,Gift,KO,5,60,\n"
        "2022-06-31,Buy,KO,5,60,-300\n"
        "2022-06-01,Buy,KO,five,60,-300\n"
        "2022-06-01,Buy,KO,5,60,-3000\n"
        "2022-06-01,Buy,,5,60,-300\n"
        "2022-06-01,Dividend,KO,,,\n"
        "2022-06-01,Stock Merger,171439102,-50,,\n"
    )

    assert len(statement.activity) == 1
    causes = ["'Gift'", "not a date", "'five'", "amount of 3000", "no symbol", "no amount", "CUSIP"]
    for line, (cause, unread) in enumerate(zip(causes, statement.unread_activity, strict=True), 3):
        assert unread.startswith(f"line {line}: ")
        assert cause in unread


def test_our_own_columns_are_checked_as_the_message_is(read):
    statement = read(
        "type,account,symbol,new,old\nsplit,,KO,0,1\nsplit,other,KO,2,1\nsplot,,KO,2,1"
    )
    assert [each[:20] for each in statement.unread_activity] == [
        "line 2: new: must be",
        "line 3: it is for th",
        "line 4: type: must b",
    ]


def test_dates_that_can_be_read_two_ways_are_not_guessed(read):
    content = "Date,Action,Symbol,Quantity,Price\n01/02/2022,Buy,KO,5,60"
    with pytest.raises(BadInput, match="--date-order"):
        read(content)
    assert read(content, date_order="dmy").activity[0].activity.time.month == 2


def test_positions_come_with_their_time_and_what_cannot_be_booked(read):
    content = (
        '"Positions for account X as of 04:05 PM ET, 06/01/2022"\n'
        "Symbol,Description,Quantity,Value\nKO,Coca-Cola,5,300\nT,AT&T,0,0\n"
        "VMFXX,Money Fund,40,40\n,Private Note,1,900\nCash,,,2"
    )
    statement = read(content)

    assert (held(statement), statement.cash, statement.activity) == ({"KO": "5"}, {"USD": 42}, None)
    assert statement.as_of == datetime(2022, 6, 1, 20, 5, tzinfo=UTC)
    assert statement.unread_positions[0].startswith("line 6: 'Private Note' has no symbol")
    assert held(read(content, read_as={"Private Note": "pn"})) == {"KO": "5", "PN": "1"}
    assert not read(content, read_as={"private note": "none"}).unread_positions


IBKR = """Statement,Header,Field Name,Field Value
Statement,Data,Period,"June 1, 2022 - June 13, 2022"
Cash Report,Header,Currency Summary,Currency,Total
Cash Report,Data,Ending Cash,Base Currency Summary,1600
Cash Report,Data,Ending Cash,EUR,100
Cash Report,Data,Ending Cash,USD,1500
Open Positions,Header,DataDiscriminator,Asset Category,Currency,Symbol,Quantity,Mult,Cost Price
Open Positions,Data,Summary,Stocks,EUR,SAPd,10,1,88.2
Trades,Header,DataDiscriminator,Asset Category,Currency,Symbol,Date/Time,Quantity,T. Price,Comm/Fee,Code
Trades,Data,Order,Stocks,EUR,SAPd,"2022-06-02, 04:00:00",10,88,-2,O
Trades,Data,Trade,Stocks,EUR,SAPd,"2022-06-02, 04:00:00",10,88,-2,O
Trades,SubTotal,,Stocks,EUR,SAPd,,10,,-2,
Trades,Data,Order,Forex,USD,EUR.USD,"2022-06-01, 09:00:00",982,1.05,0,
Trades,Data,Order,Equity and Index Options,USD,KO 10JUN22 60 P,"2022-06-10, 16:20:00",1,0,0,C;Ep
Dividends,Header,Currency,Date,Description,Amount
Dividends,Data,USD,2022-06-09,MSFT(US5949181045) Cash Dividend USD 0.62 per Share,62
Dividends,Data,Total,,,62
Corporate Actions,Header,Asset Category,Currency,Report Date,Date/Time,Description,Quantity,Proceeds,Code
Corporate Actions,Data,Stocks,USD,2022-06-06,"2022-06-03, 20:25:00","AMZN(US0231351067) Split 20 for 1 (AMZN, AMAZON, US0231351067)",190,0,
Financial Instrument Information,Header,Asset Category,Symbol,Description,Listing Exch
Financial Instrument Information,Data,Stocks,SAPd,SAP SE,IBIS
"""  # noqa: E501

FLEX = """<FlexQueryResponse queryName="all" type="AF"><FlexStatements count="1">
<FlexStatement accountId="U1" fromDate="20220601" toDate="20220613">
<CashReport><CashReportCurrency currency="BASE_SUMMARY" endingCash="1600"/>
<CashReportCurrency currency="EUR" endingCash="100"/>
<CashReportCurrency currency="USD" endingCash="1500"/></CashReport><OpenPositions>
<OpenPosition assetCategory="STK" symbol="SAPd" listingExchange="IBIS" currency="EUR" position="10"
 costBasisPrice="88.2" levelOfDetail="SUMMARY" aFieldOfNextYear="1"/>
<OpenPosition symbol="SAPd" currency="EUR" position="10" levelOfDetail="LOT"/></OpenPositions>
<Trades><Trade assetCategory="STK" symbol="SAPd" listingExchange="IBIS" currency="EUR"
 dateTime="20220602;040000" quantity="10" tradePrice="88" ibCommission="-2" notes="NewCode"/>
<Trade assetCategory="CASH" symbol="EUR.USD" currency="USD" dateTime="20220601;090000"
 quantity="982" tradePrice="1.05"/>
<Trade assetCategory="OPT" symbol="KO    220610P00060000" currency="USD" notes="Ep"
 dateTime="20220610;162000" quantity="1" tradePrice="0"/></Trades>
<CashTransactions><CashTransaction type="Dividends" symbol="MSFT" currency="USD" amount="62"
 dateTime="20220609"/></CashTransactions>
<CorporateActions><CorporateAction type="FS" symbol="AMZN" currency="USD" quantity="190"
 dateTime="20220603;202500" description="AMZN(US0231351067) SPLIT 20 FOR 1"/></CorporateActions>
</FlexStatement></FlexStatements></FlexQueryResponse>"""


@pytest.mark.parametrize("content", [IBKR, FLEX], ids=["csv", "flex"])
def test_interactive_brokers_statement_has_positions_cash_and_activity(read, content):
    statement = read(content)

    assert (held(statement), statement.cash) == ({"SAP.DE": "10"}, {"EUR": 100, "USD": 1500})
    assert statement.positions[0].cost[:2] == (Decimal("88.2"), "EUR")
    assert statement.as_of == datetime(2022, 6, 14, 3, 59, 59, tzinfo=UTC)
    assert told(statement) == [
        "adjustment 982 EUR",
        "adjustment -1031.1 USD",
        "trade SAP.DE buy 10 88 EUR 2 EUR",
        "split AMZN 20 1",
        "dividend MSFT 62 USD",
        "expiry KO220610P00060000 1 0",
    ]
    assert statement.activity[2].activity.time == datetime(2022, 6, 2, 8, tzinfo=UTC)
    assert not statement.unread_activity


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('tradePrice="88"', 'tradePrice="NaN"', "line 9: a figure is not a finite number"),
        ('tradePrice="88"', 'tradePrice="x"', "line 9: Trade.tradePrice"),
        ("20220602;040000", "02/06/2022;040000", "line 9: a date has slashes"),
        ('<Trade assetCategory="STK"', '<Trade assetCategory="CFD"', "line 9: SAP.DE is of the"),
    ],
)
def test_a_flex_element_that_is_not_understood_is_named(read, old, new, cause):
    [unread] = read(FLEX.replace(old, new)).unread_activity
    assert unread.startswith(cause)


OFX = """OFXHEADER:100
DATA:OFXSGML

<OFX><INVSTMTMSGSRSV1><INVSTMTTRNRS><INVSTMTRS><DTASOF>20220613170000[-4:EDT]<CURDEF>USD
<INVTRANLIST><DTSTART>20220601
<SELLSTOCK><INVSELL><INVTRAN><FITID>1<DTTRADE>20220602</INVTRAN><SECID><UNIQUEID>191216100</SECID>
<UNITS>-10<UNITPRICE>60<COMMISSION>1<TOTAL>599</INVSELL><SELLTYPE>SELLSHORT</SELLSTOCK>
<REINVEST><INVTRAN><FITID>2<DTTRADE>20220603<MEMO></INVTRAN><SECID><UNIQUEID>78462F103</SECID>
<INCOMETYPE>DIV<TOTAL>-200<UNITS>0.5<UNITPRICE>400</REINVEST>
<SPLIT><INVTRAN><FITID>3<DTTRADE>20220606</INVTRAN><SECID><UNIQUEID>78462F103</SECID>
<OLDUNITS>0.5<NEWUNITS>1<NUMERATOR>2<DENOMINATOR>1</SPLIT>
<INVBANKTRAN><STMTTRN><TRNTYPE>DEP<DTPOSTED>20220601<TRNAMT>1000<FITID>4</STMTTRN></INVBANKTRAN>
<INCOME><INVTRAN><FITID>5<DTTRADE>20220699</INVTRAN><TOTAL>1</INCOME>
</INVTRANLIST><INVPOSLIST>
<POSSTOCK><INVPOS><SECID><UNIQUEID>191216100</SECID><POSTYPE>SHORT<UNITS>10</INVPOS></POSSTOCK>
<POSSTOCK><INVPOS><SECID><UNIQUEID>GB00BH4HKS39</SECID><POSTYPE>LONG<UNITS>7
<CURRENCY><CURRATE>1.2<CURSYM>GBP</CURRENCY></INVPOS></POSSTOCK>
</INVPOSLIST><INVBAL><AVAILCASH>1599<MARGINBALANCE>-99</INVBAL></INVSTMTRS></INVSTMTTRNRS>
</INVSTMTMSGSRSV1><SECLIST>
<STOCKINFO><SECINFO><SECID><UNIQUEID>191216100</SECID><TICKER>KO</SECINFO></STOCKINFO>
<STOCKINFO><SECINFO><SECID><UNIQUEID>78462F103</SECID><TICKER>SPY</SECINFO></STOCKINFO>
<STOCKINFO><SECINFO><SECID><UNIQUEID>GB00BH4HKS39</SECID><TICKER>VOD</SECINFO></STOCKINFO>
</SECLIST></OFX>"""


def test_an_ofx_statement_has_positions_cash_and_activity(read):
    statement = read(OFX)

    assert (held(statement), statement.cash) == ({"KO": "-10", "VOD.L": "7"}, {"USD": 1500})
    assert statement.as_of == datetime(2022, 6, 13, 21, tzinfo=UTC)
    assert told(statement) == [
        "deposit 1000 USD",
        "trade KO sell 10 60 USD 1 USD",
        "dividend SPY 200 USD",
        "trade SPY buy 0.5 400 USD",
        "split SPY 2 1",
    ]
    assert statement.unread_activity == ["line 13: 5: '20220699' is not a date"]
    assert read(OFX, kind="positions").activity is None
    assert read(OFX, kind="activity").positions is None


def workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


def test_a_workbooks_sheets_are_read_with_their_own_numbers_and_dates(read):
    content = workbook(
        Notes=[["Prepared for you"]],
        Holdings=[["Symbol", "Quantity"], ["KO", 1.234], ["PG", "2,5"], ["T", 0.1 + 0.2]],
        Trades=[
            ["Date", "Action", "Symbol", "Quantity", "Price"],
            [datetime(2022, 2, 1), "Buy", "KO", 1, 60.125],  # noqa: DTZ001
        ],
    )
    statement = read(content)

    assert held(statement) == {"KO": "1.234", "PG": "2.5", "T": "0.3"}
    assert told(statement) == ["trade KO buy 1 60.125"]
    assert "the sheet 'Notes'" in " ".join(statement.warnings)


def zipped(name, content=b"x"):
    with zipfile.ZipFile(archive := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr(name, content)
    return archive.getvalue()


OTHER_FILES = {
    "a PDF": b"%PDF-1.7",
    r"old Excel workbook \(.xls\)": b"\xd0\xcf\x11\xe0\xa1\xb1",
    "OpenDocument": zipped("content.xml"),
    "Apple Numbers": zipped("Index/Document.iwa"),
    "a zip archive; unpack": zipped("positions.csv"),
    "workbook is damaged": zipped("xl/workbook.xml"),
    "unpacks to 20 MB": zipped("xl/workbook.xml", bytes(20 * 2**20)),
    "over 40,000 rows": "Date,Action,Amount\n" + "2022-06-01,Fee,1\n" * 50_000,
    "a web page": "<!DOCTYPE html>\n<html><table><tr><td>Symbol",
    "neither OFX nor": '<?xml version="1.0"?><positions/>',
    "JSON": '{"positions": {"KO": 5}}',
    "price bars": "Date,Open,High,Low,Close,Volume\n2022-06-01,1,2,1,2,100",
    "look like transactions": "Dag,Slag,Symbol,Antal\n2022-06-01,Köp,KO,5\n2022-06-02,Sälj,KO,5",
    "a bank's or a card's": "<OFX><STMTRS></STMTRS></OFX>",
    "OFX file is cut short": OFX[:600],
    "XML is damaged or cut short": FLEX[:600],
    "has no DOCTYPE": f'<!DOCTYPE x SYSTEM "y">{FLEX}',
    "with no statement": "<FlexStatementResponse><Status>Fail</Status></FlexStatementResponse>",
}


@pytest.mark.parametrize(("cause", "content"), OTHER_FILES.items(), ids=OTHER_FILES)
def test_a_file_that_is_not_read_is_named_for_what_it_is(read, cause, content):
    with pytest.raises(BadInput, match=cause):
        read(content)


def test_activity_is_not_inspected_as_positions(tmp_path):
    with pytest.raises(BadInput, match="ordergate book import"):
        read_export(tmp_path / "activity.csv", ReadOptions(kind="activity"))
