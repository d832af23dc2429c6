"""Which listing a row means, from its ticker and what it says of exchange, ISIN and currency."""

import re
from contextlib import suppress
from dataclasses import dataclass

from ordergate_contracts.currencies import major_unit
from ordergate_contracts.errors import BadInput, quoted
from ordergate_contracts.symbols import asset_class_of, canonical, exchange_of
from ordergate_importers.read_options import ReadOptions

ISIN = re.compile(r"[A-Z]{2}[A-Z0-9]{9}\d")
CUSIP = re.compile(r"\d{3}[A-Z0-9]{5}\d")


def _pairs(text: str) -> dict[str, str]:
    return dict(pair.split("=") for pair in text.split())


# Interactive Brokers' own names for exchanges.
_BY_EXCHANGE = _pairs(
    """LSEETF=XLON IBIS=XETR IBIS2=XETR FWB2=XFRA SBF=XPAR AEB=XAMS ENEXT.BE=XBRU BVL=XLIS BVME=XMIL
    BVME.ETF=XMIL BM=XMAD EBS=XSWX VSE=XWBO SFB=XSTO OSE=XOSL HEX=XHEL VENTURE=XTSX MEXI=XMEX
    TSEJ=XTKS"""
)
# Currencies that have one main exchange, and the countries of the euro.
_BY_CURRENCY = _pairs(
    "GBP=XLON CHF=XSWX SEK=XSTO DKK=XCSE NOK=XOSL CAD=XTSE JPY=XTKS HKD=XHKG AUD=XASX"
)
_BY_COUNTRY = _pairs("DE=XETR FR=XPAR NL=XAMS BE=XBRU PT=XLIS IT=XMIL ES=XMAD AT=XWBO FI=XHEL")
_US_EXCHANGE = re.compile(
    r"NYSE.*|XNYS|XNAS|ARCX|XASE|NASDAQ.*|AMEX|ARCA|BATS|CBOE|IEX|PINK|OTC.*|SMART|ISLAND|NMS|NYQ|USA?|VALUE"
)


@dataclass(frozen=True)
class Listing:
    """As a file writes it. What the file does not say is empty."""

    ticker: str
    exchange: str = ""
    isin: str = ""
    currency: str = ""
    is_coin: bool = False

    def is_left_out(self, options: ReadOptions) -> bool:
        return self._chosen(options).lower() == "none"

    def symbol(self, options: ReadOptions) -> str:
        """Raises BadInput rather than take a foreign listing for the US one."""
        if chosen := self._chosen(options):
            return canonical(chosen)
        written = self.ticker or self.isin
        if ISIN.fullmatch(written) or CUSIP.fullmatch(written):
            return written
        currency = major_unit(self.currency)[0]
        if currency not in ("", "USD"):
            # IBKR marks a listing with a small letter, as in VODl, and London writes BP as BP.
            written = re.sub(r"(?<=[A-Z0-9]{2})[a-z]$|\.$", "", written)
        symbol = canonical(written.rstrip("*"))
        if asset_class_of(symbol) != "equity" or exchange_of(symbol) or ":" in symbol:
            return symbol
        if self.is_coin:
            return canonical(f"{symbol}/{currency or 'USD'}")
        exchange = self.exchange.upper()
        if currency in ("", "USD") and (not exchange or _US_EXCHANGE.fullmatch(exchange)):
            return symbol
        if found := self._abroad(symbol, exchange, currency):
            return found
        if _US_EXCHANGE.fullmatch(exchange) or currency == "USD":
            return symbol  # the currency is the account's, or the exchange only a venue
        where = f"in {self.currency}" if currency else f"on {quoted(self.exchange)}"
        raise BadInput(f"{symbol} {where} is not the US listing, and its exchange is not clear")

    def _chosen(self, options: ReadOptions) -> str:
        names = (self.ticker.upper(), self.isin.upper())
        return next((options.read_as[name] for name in names if name in options.read_as), "")

    def _abroad(self, symbol: str, exchange: str, currency: str) -> str | None:
        venues = [_BY_EXCHANGE.get(exchange, ""), exchange]
        # A US share in francs may be the US listing, valued in the account's currency.
        if not _US_EXCHANGE.fullmatch(exchange) and not self.isin.startswith("US"):
            by_country = _BY_COUNTRY.get(self.isin[:2]) if currency == "EUR" else None
            venues.append(by_country or _BY_CURRENCY.get(currency, ""))
        for venue in filter(None, venues):
            with suppress(BadInput):
                found = canonical(f"{venue}:{symbol}")
                # London also lists funds in dollars and in euros.
                fits = currency in ("", currency_of(found)) or found.endswith(".L")
                if exchange_of(found) and fits:
                    return found
        return None


def currency_of(symbol: str) -> str:
    """The currency that a listing's cash moves in, as far as its symbol says."""
    exchange = exchange_of(symbol)
    return major_unit(exchange.currency)[0] if exchange else symbol.partition("/")[2] or "USD"


def how_to_name(written: str) -> str:
    word = written if re.fullmatch(r"[\w./-]+", written) else quoted(written)
    return f"use --read-as {word}=SYMBOL, or =none to leave it out"
