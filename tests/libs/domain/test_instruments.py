import re
from datetime import date
from decimal import Decimal

import pytest
import yaml

from ordergate_contracts.config.instruments import InstrumentDefinition
from ordergate_contracts.currencies import major_unit
from ordergate_contracts.errors import BadInput
from ordergate_contracts.exchanges import BY_MIC, BY_SUFFIX
from ordergate_contracts.symbols import CURRENCIES
from ordergate_contracts.values import to_time
from ordergate_domain.instruments.instrument import Instruments
from ordergate_domain.instruments.pricing import unit_value_usd
from tests.support.paths import CHECKOUT

VODAFONE = "GB00BH4HKS39"


def declared(text=""):
    entries = yaml.safe_load(text) or {}
    return Instruments(
        {str(name): InstrumentDefinition.read(each) for name, each in entries.items()}
    )


@pytest.mark.parametrize(
    ("symbol", "exchange", "currency"),
    [
        *((symbol, None, "USD") for symbol in ("AAPL", "BRK.B", "BF.A", "MKC.V", "BAC-PA", "F")),
        ("SAP.DE", "XETR", "EUR"),
        ("BMW.F", "XFRA", "EUR"),
        ("NOVO-B.CO", "XCSE", "DKK"),
        ("NFG.V", "XTSX", "CAD"),
        ("7203.T", "XTKS", "JPY"),
        ("0700.HK", "XHKG", "HKD"),
        ("PETR4.SA", "BVMF", "BRL"),
        ("RELIANCE.NS", "XNSE", "INR"),
    ],
)
def test_a_suffix_settles_the_exchange_and_currency_unless_it_is_a_us_class(
    symbol, exchange, currency
):
    found = declared().identify(symbol)
    assert (found.exchange, found.currency) == (exchange, currency)


def test_every_exchange_has_a_calendar_and_a_currency_that_can_be_converted():
    import exchange_calendars

    calendars = exchange_calendars.get_calendar_names()
    for each in BY_MIC.values():
        assert (each.calendar or each.mic) in calendars
        assert major_unit(each.currency)[0] in CURRENCIES


@pytest.mark.parametrize(
    "symbol",
    [
        *("VOD.L", "NPN.JO", "TEVA.TA", "DLR-U.TO", "80700.HK", "900901.SS"),
        *("ABC.XY", "RY.T", "7203", "700.HK", "VOD.LN", "EURONEXT:AIR"),
        *("ESU22", "ES=F", "QQZ4", "GME1220715C00030000"),
    ],
)
def test_what_a_symbol_leaves_open_is_refused_with_a_line_that_settles_it(symbol):
    unknown = declared().find(symbol)
    assert unit_value_usd(unknown, Decimal(100), {}) is None
    with pytest.raises(BadInput, match=r"instruments\.yaml") as refusal:
        declared().identify(symbol)
    (line,) = re.findall("`(.*)`", str(refusal.value))
    filled = line.replace("MIC", "XPAR").replace("CODE", "EUR").replace("NUMBER", "10")
    assert declared(filled).identify(symbol).symbol == symbol


def test_an_isin_names_the_one_listing_that_declares_it():
    with pytest.raises(BadInput, match=f"`SYMBOL: {{isin: {VODAFONE}}}`"):
        declared().identify(VODAFONE)
    london = f"VOD.L: {{currency: GBp, isin: {VODAFONE}}}\n"
    found = declared(london).identify(VODAFONE.lower())
    assert (found.symbol, found.currency) == ("VOD.L", "GBX")
    with pytest.raises(BadInput, match=r"VOD\.L and VODI\.DE; name one"):
        declared(london + f"VODI.DE: {{isin: {VODAFONE}}}").identify(VODAFONE)


def test_an_option_has_its_symbols_terms_and_its_shares_sector():
    option = declared("BRK.B: {sector: Financials, tags: [value]}").find("BRKB220715P00302500")
    assert (option.underlying, option.expiry, option.right, option.strike) == (
        "BRK.B",
        date(2022, 7, 15),
        "put",
        Decimal("302.5"),
    )
    assert (option.multiplier, option.sector, option.tags) == (100, "Financials", ("value",))
    assert declared().find("BHB220715P00030000").underlying == "BHB"


def test_a_contract_expires_at_its_own_exchanges_close():
    known = declared("ESU22: {asset_class: future, multiplier: 50, expiry: 2022-09-16}")
    future, option = known.identify("ESU22"), known.identify("AAPL220916C00140000")
    times = [to_time(f"2022-09-16T{each}Z") for each in ("19:59", "20:00", "21:00")]
    assert [option.has_expired(each) for each in times] == [False, True, True]
    assert [future.has_expired(each) for each in times] == [False, False, True]
    assert future.exchange == "XCME"
    assert not known.find("AAPL").has_expired(times[2])


@pytest.mark.parametrize(
    ("entry", "fault"),
    [
        ("AAPL: {isin: US0378331006}", "isin: .* check its digits"),
        ("AAPL: {expiry: 2022-09-16}", "expiry: is only for asset_class option or future"),
        ("ESU22: {expiry: September}", "expiry: must be a date"),
        ("AAPL220715C00140000: {strike: 150}", "strike: the symbol says 140"),
        ("AAPL: {exchange: London}", "exchange: must be a market identifier code"),
        ("AAPL: {exchange: TSE}", "XTSE or XTKS"),
        ("AAPL: {exchange: XXYZ}", "exchange: unknown exchange .* `calendar`"),
        ("AAPL: {calendar: MARS}", "calendar: unknown exchange"),
    ],
)
def test_an_entry_that_cannot_be_right_is_refused_by_its_key(entry, fault):
    with pytest.raises(BadInput, match=fault):
        declared(entry).check(entry.partition(":")[0])


def test_the_reference_lists_every_exchange_as_it_is_read():
    page = (CHECKOUT / "docs/reference/instruments.md").read_text()
    for each in BY_SUFFIX.values():
        names = (", ".join(text.split()) for text in (each.prefixes, each.bloomberg))
        row = f"| {each.mic} | `.{each.suffix}` | {' | '.join(names)} |"
        assert " ".join(row.split()) in page
