from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ordergate_contracts.config.accounts import by_symbol
from ordergate_contracts.config.instruments import InstrumentDefinition
from ordergate_contracts.errors import BadInput
from ordergate_contracts.messages.actions import means_everything
from ordergate_contracts.symbols import asset_class_of, canonical, listed, underlying
from ordergate_domain.instruments.instrument import Instruments


@pytest.mark.parametrize(
    ("symbol", "asset_class", "spellings"),
    [
        ("AAPL", "equity", [" aapl ", "$AAPL", "NASDAQ:AAPL", "AAPL US Equity", "AA\u200bPL"]),
        ("GME", "equity", ["GME.US", "GME-US", "\uff27\uff2d\uff25"]),
        ("BRK.B", "equity", ["BRK-B", "brk/b", "BRK B", "NYSE:BRK.B"]),
        ("EUR/USD", "fx", ["EURUSD", "EURUSD=X", "eur_usd", "FX:EURUSD", "EURUSD Curncy"]),
        ("BTC/USD", "crypto", ["BTCUSD", "BTC-USD", "XBT/USD"]),
        ("BTC/USDT", "crypto", ["BINANCE:BTCUSDT"]),
        ("BRKB220715C00300000", "option", ["BRKB  220715C00300000", "O:BRK.B220715C00300000"]),
        ("USD/JPY", "fx", ["JPY=X", "USDJPY=X"]),
        (
            "VOD.L",
            "equity",
            ["LSE:VOD", "lon:vod", "XLON:VOD", "VOD LN", "VOD LN Equity", "LSE:VOD.L"],
        ),
        ("BP.L", "equity", ["LSE:BP.", "BP/ LN Equity", "BP..L"]),
        ("BT-A.L", "equity", ["bt-a.l", "LSE:BT.A", "BT/A LN", "BT.A.L"]),
        ("NOVO-B.CO", "equity", ["NOVO-B.CO", "OMXCOP:NOVO_B", "NOVO B.CO", "CPH:NOVO-B"]),
        ("SAP.DE", "equity", ["XETR:SAP", "SAP GY", "ETR:SAP"]),
        ("RY.TO", "equity", ["TSX:RY", "TSE:RY", "RY CN"]),
        ("7203.T", "equity", ["TSE:7203", "TYO:7203", "7203 JP Equity", "7203 t"]),
        ("0700.HK", "equity", ["HKEX:700", "700 HK", "HKG:00700"]),
        ("600519.SS", "equity", ["SSE:600519", "600519 CH", "600519 SS"]),
        ("000001.SZ", "equity", ["SZSE:000001", "000001 CH"]),
        ("VOLV-B.ST", "equity", ["VOLV B SS", "OMXSTO:VOLV_B"]),
        ("M&M.NS", "equity", ["NSE:M&M", "m&m.ns"]),
        ("BAC.PRA", "equity", ["BAC-PA", "BAC PRA"]),
        ("ESU22", "future", ["/ESU22", "CME_MINI:ESU22", "ESU22 Index"]),
        ("ES=F", "future", ["/ES", "CME_MINI:ES1!", "es=f"]),
        ("AEHR261120C00080000", "option", [" -AEHR261120C80", ".AEHR261120C80"]),
        ("F240621P00012500", "option", ["-F240621P12.5", "F 06/21/2024 12.50 P"]),
        (
            "AAPL240621C00195000",
            "option",
            [
                *("AAPL 06/21/2024 195.00 C", "AAPL 21JUN24 195 C", "AAPL Jun 21 '24 $195 Call"),
                *(
                    "AAPL US 06/21/24 C195 Equity",
                    "AAPL 2024-06-21 195 call",
                    "AAPL Jun 21, 2024 195 C",
                ),
            ],
        ),
    ],
)
def test_usual_spellings_give_one_symbol(symbol, asset_class, spellings):
    assert {canonical(spelling) for spelling in spellings} == {symbol}
    assert asset_class_of(symbol) == asset_class


@pytest.mark.parametrize(
    "text",
    [
        "",
        "*",
        "buy some AAPL",
        "NYSE:VOD.L",
        "LSE:SAP.DE",
        "AAPL 21/06/2024 195 C",
        "SPX Index",
        "G\u041cE",
        "G" + "\u200b" * 99 + "ME",
    ],
)
def test_what_is_not_a_symbol_is_refused(text):
    with pytest.raises(BadInput, match="is not a symbol"):
        canonical(text)


pieces = st.sampled_from(
    [
        *"A1-/._ :$",
        "US",
        "USD",
        "EUR",
        "XBT",
        "=X",
        "ABCDEF",
        "220715C00300000",
        "LSE:",
        "HKEX:",
        "700",
        ".L",
        " LN",
        "U22",
        "PA",
        "=F",
        "NYSE:",
        "&",
    ]
)


@settings(derandomize=True, max_examples=3000, deadline=None, database=None)
@given(st.lists(pieces, min_size=1, max_size=5).map("".join))
def test_a_written_symbol_reads_back_as_itself(text):
    try:
        symbol = canonical(text)
    except BadInput:
        return
    assert canonical(symbol) == symbol


@pytest.mark.parametrize("symbol", ["VOD.LN", "700.HK", "BAC.PA", "ESU2022", "JPY", "ABC.XYZ"])
def test_a_symbol_that_an_earlier_release_stored_reads_back_as_itself(symbol):
    assert canonical(symbol) == symbol


def test_an_adjusted_option_keeps_its_underlying():
    assert (underlying("GME1220715C00030000"), underlying("GME")) == ("GME", "GME")


def test_everything_is_told_from_allstate():
    whole = ["all", " All ", "*", "PORTFOLIO", "a\u200bll", "Everything", "ENTIRE_PORTFOLIO"]
    assert [target for target in (*whole, "ALL", "ALLY") if means_everything(target)] == whole


def test_a_definition_overrides_only_what_it_states():
    definition = InstrumentDefinition.read({"currency": "jpy", "lot": 100})
    toyota = Instruments({"7203.T": definition}).find("7203 t")
    assert (toyota.asset_class, toyota.currency) == ("equity", "JPY")
    assert toyota.to_lot(Decimal(299)) == 200


@pytest.mark.parametrize(
    "text",
    [
        "GME AMC",
        "gme  f",
        "GME B",
        "GME GE",
        "GME\u00a0AMC",
        "GME/AMC",
        "NYSE:GME AMC",
        "BTC ETH",
        "GME BB",
    ],
)
def test_two_symbols_without_their_comma_are_no_entry_of_a_list(text):
    with pytest.raises(BadInput, match="is not a symbol; put a comma between"):
        listed(text)


@pytest.mark.parametrize(
    "text",
    [
        *("GME", "BRK B", "brk/b", "BAC PRL", "GME WS", "6488.TWO", "AAPL US Equity", "NYSE: GME"),
        *(
            "VOD LN Equity",
            "LSE:VOD",
            "NOVO-B.CO",
            "AAPL US",
            "EUR USD",
            "BTC USDT",
            "ETH/BTC",
            "AAPL  220715C00140000",
        ),
    ],
)
def test_a_list_takes_every_spelling_that_is_clearly_one_symbol(text):
    assert listed(text) == canonical(text)


def test_holdings_may_be_named_as_brokers_write_options_but_not_by_isin():
    written = {"AAPL 06/21/2024 195.00 C": 1, " -AEHR261120C80": -2, "F 21JUN24 12 PUT": 3}
    symbols = ["AAPL240621C00195000", "AEHR261120C00080000", "F240621P00012000"]
    assert list(by_symbol(written)) == symbols
    with pytest.raises(BadInput, match="US0378331005: an ISIN names no one listing"):
        by_symbol({"US0378331005": 1})
