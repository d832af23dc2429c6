"""The exchanges that we know, and what feeds and terminals call them."""

import re
from dataclasses import dataclass

from ordergate_contracts.errors import BadInput, quoted


@dataclass(frozen=True)
class Exchange:
    mic: str
    currency: str  # that most of its prices are in
    suffix: str = ""  # Yahoo's. A US share and a future have none.
    prefixes: str = ""  # TradingView's and Google's
    bloomberg: str = ""
    calendar: str | None = None  # its name in exchange-calendars, where that is not its MIC
    tickers: str = r"(?!\d+$).*"
    several_units: str = "(?!)"  # the tickers that may be quoted in another unit than `currency`

    @property
    def names(self) -> list[str]:
        return [self.mic, *self.prefixes.split()]

    def lists(self, ticker: str) -> bool:
        return bool(re.fullmatch(self.tickers, ticker))

    def unit_of(self, ticker: str) -> str | None:
        return None if re.fullmatch(self.several_units, ticker) else self.currency


_ANY, _NUMBERED = ".*", r"\d.*"

_EXCHANGES = (
    Exchange("XNYS", "USD", "", "NYSE"),
    Exchange("XNAS", "USD", "", "NASDAQ NASDAQGS NASDAQGM NASDAQCM", calendar="XNYS"),
    Exchange("ARCX", "USD", "", "ARCA NYSEARCA", calendar="XNYS"),
    Exchange("XASE", "USD", "", "AMEX NYSEAMERICAN NYSEMKT", calendar="XNYS"),
    Exchange("BATS", "USD", calendar="XNYS"),
    Exchange("IEXG", "USD", "", "IEX", calendar="XNYS"),
    Exchange("XCBO", "USD", "", "CBOE", calendar="XNYS"),
    Exchange("OTCM", "USD", "", "OTC OTCMKTS", calendar="XNYS"),
    Exchange("XTSE", "CAD", "TO", "TSX TSE", "CN CT", several_units=".*-U"),
    Exchange("XTSX", "CAD", "V", "TSXV CVE", "CV", "XTSE", several_units=".*-U"),
    Exchange("XMEX", "MXN", "MX", "BMV", "MM MF"),
    Exchange("BVMF", "BRL", "SA", "BMFBOVESPA B3", "BZ BS"),
    Exchange("XSGO", "CLP", "SN", "BCS", "CI"),
    Exchange("XLON", "GBX", "L", "LSE LON", "LN", several_units=_ANY),
    Exchange("XDUB", "EUR", "IR", "ISE", "ID"),
    Exchange("XETR", "EUR", "DE", "XETRA ETR", "GY GR", tickers=_ANY),
    Exchange("XFRA", "EUR", "F", "FWB FRA", "GF", tickers=_ANY),
    Exchange("XPAR", "EUR", "PA", "EPA", "FP"),
    Exchange("XAMS", "EUR", "AS", "AMS", "NA"),
    Exchange("XBRU", "EUR", "BR", "EBR", "BB"),
    Exchange("XLIS", "EUR", "LS", "ELI", "PL"),
    Exchange("XMIL", "EUR", "MI", "MIL BIT MTAA", "IM"),
    Exchange("XMAD", "EUR", "MC", "BME", "SM SQ"),
    Exchange("XWBO", "EUR", "VI", "VIE", "AV"),
    Exchange("XHEL", "EUR", "HE", "OMXHEX HEL", "FH"),
    Exchange("ASEX", "EUR", "AT", "ATHEX XATH", "GA"),
    Exchange("XSWX", "CHF", "SW", "SIX SWX VTX", "SW SE VX"),
    Exchange("XSTO", "SEK", "ST", "OMXSTO STO", "SS"),
    Exchange("XCSE", "DKK", "CO", "OMXCOP CPH", "DC"),
    Exchange("XOSL", "NOK", "OL", "OSL", "NO", tickers=_ANY),
    Exchange("XWAR", "PLN", "WA", "GPW WSE", "PW"),
    Exchange("XBUD", "HUF", "BD", "BET", "HB"),
    Exchange("XIST", "TRY", "IS", "BIST IST", "TI"),
    Exchange("MISX", "RUB", "ME", "MOEX MCX", "RM RX", "XMOS"),
    Exchange("XTAE", "ILA", "TA", "TASE TLV", "IT", tickers=_ANY, several_units=_ANY),
    Exchange("XSAU", "SAR", "SR", "TADAWUL", "AB", tickers=_NUMBERED),
    Exchange("XJSE", "ZAC", "JO", "JSE", "SJ", several_units=_ANY),
    Exchange("XTKS", "JPY", "T", "TSE TYO JPX XJPX", "JP JT", tickers=_NUMBERED),
    # Its dollar and renminbi counters have numbers of their own, as China's B shares do.
    Exchange("XHKG", "HKD", "HK", "HKEX HKG SEHK", "HK", None, r"\d{4}|[1-9]\d{4}",
             r"9[0-58]\d\d|[48]\d{4}"),
    Exchange("XSHG", "CNY", "SS", "SSE SHA", "CG CH", None, r"[0569]\d{5}", r"9.*"),
    Exchange("XSHE", "CNY", "SZ", "SZSE SHE", "CS CH", "XSHG", r"[0-3]\d{5}", r"2.*"),
    Exchange("XKRX", "KRW", "KS", "KRX", "KS KP", tickers=_NUMBERED),
    Exchange("XKOS", "KRW", "KQ", "KOSDAQ", "KQ", "XKRX", _NUMBERED),
    Exchange("XTAI", "TWD", "TW", "TWSE TPE", "TT", tickers=_NUMBERED),
    Exchange("ROCO", "TWD", "TWO", "TPEX", "", "XTAI", _NUMBERED),
    Exchange("XNSE", "INR", "NS", "NSE", "IN IS", "XBOM"),
    Exchange("XBOM", "INR", "BO", "BSE BOM", "IB", tickers=_ANY),
    Exchange("XSES", "SGD", "SI", "SGX", "SP", tickers=_ANY),
    Exchange("XBKK", "THB", "BK", "SET BKK", "TB"),
    Exchange("XIDX", "IDR", "JK", "IDX", "IJ"),
    Exchange("XASX", "AUD", "AX", "ASX", "AU AT", tickers=_ANY),
    Exchange("XNZE", "NZD", "NZ", "NZX NZE", "NZ"),
)  # fmt: skip
_FUTURES_EXCHANGES = (
    Exchange("XCME", "USD", "", "CME", calendar="CMES"),
    Exchange("XCBT", "USD", "", "CBOT", calendar="CMES"),
    Exchange("XNYM", "USD", "", "NYMEX", calendar="CMES"),
    Exchange("XCEC", "USD", "", "COMEX", calendar="CMES"),
    Exchange("XCBF", "USD", "", "CFE"),
    Exchange("IFUS", "USD", "", "ICEUS", calendar="IEPA"),
    Exchange("XEUR", "EUR", "", "EUREX"),
)

BY_MIC = {each.mic: each for each in (*_EXCHANGES, *_FUTURES_EXCHANGES)}
BY_SUFFIX = {each.suffix: each for each in _EXCHANGES if each.suffix}


def with_prefix(prefix: str) -> list[Exchange]:
    """Of those that list shares. TSE is both Toronto and Tokyo, whose tickers tell them apart."""
    return [each for each in _EXCHANGES if prefix in each.names]


def with_bloomberg_code(code: str, ticker: str) -> Exchange | None:
    found = [each for each in _EXCHANGES if code in each.bloomberg.split()]
    # China's one code covers Shanghai and Shenzhen, where a leading zero is a share's.
    return next((each for each in reversed(found) if each.lists(padded(ticker, each))), None)


def padded(ticker: str, exchange: Exchange) -> str:
    """Hong Kong's 700 and 00700 are both 0700."""
    return f"{int(ticker):04}" if exchange.mic == "XHKG" and ticker.isdigit() else ticker


def market_identifier(name: str) -> str:
    """The MIC for a MIC or a usual name, such as LSE."""
    name = name.strip().upper()
    found = [each.mic for each in BY_MIC.values() if name in each.names]
    if len(found) == 1:
        return found[0]
    if found or not re.fullmatch("[A-Z0-9]{4}", name):
        examples = " or ".join(found or ("XNYS", "XLON"))
        raise BadInput(f"must be a market identifier code such as {examples}, not {quoted(name)}")
    return name
