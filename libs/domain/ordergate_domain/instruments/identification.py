"""What a symbol leaves open, and the line of instruments.yaml that would settle it."""

from collections.abc import Sequence

from ordergate_contracts import symbols
from ordergate_contracts.config.instruments import InstrumentDefinition
from ordergate_contracts.currencies import major_unit
from ordergate_contracts.exchanges import BY_MIC
from ordergate_domain.instruments.futures import PRODUCTS


def why_unidentified(
    symbol: str, known: InstrumentDefinition, listings: Sequence[str]
) -> str | None:
    """None if it can be valued. For an ISIN, `listings` are the symbols that declare it."""
    if symbols.is_isin(symbol):
        if listings:
            return f"{symbol} is the ISIN of {' and '.join(listings)}; name one of them"
        return f"{symbol} is an ISIN that no listing declares; {_add('SYMBOL', f'isin: {symbol}')}"
    if known.exchange and known.exchange not in BY_MIC and not known.currency:
        terms = f"exchange: {known.exchange}, currency: CODE"
        return f"the currency of {symbol} is not known; {_add(symbol, terms)}"
    match known.asset_class or symbols.asset_class_of(symbol):
        case "future":
            return None if known.multiplier else _of_future(symbol)
        case "option":
            return _of_option(symbol, known)
        case "equity":
            return None if known.currency else _of_share(symbol, known)
    return None


def _add(symbol: str, terms: str) -> str:
    return f"in instruments.yaml, write `{symbol}: {{{terms}}}`"


def _of_future(symbol: str) -> str:
    product = PRODUCTS.get(symbols.future_root(symbol) or "")
    size = "multiplier: NUMBER, currency: CODE"
    if product:
        size = f"multiplier: {product.multiplier}, tick: {product.tick}"
    line = _add(symbol, f"asset_class: future, {size}")
    return f"{symbol} reads as a future whose size is not declared; {line}, with its expiry"


def _of_option(symbol: str, known: InstrumentDefinition) -> str | None:
    if not (option := symbols.option_terms(symbol)):
        if known.underlying and known.expiry and known.strike and known.right:
            return None
        terms = "underlying: SYMBOL, expiry: DATE, strike: NUMBER, right: call"
        line = _add(symbol, f"asset_class: option, {terms}")
        return f"the terms of the option {symbol} are not known; {line}"
    if not option.expiry:
        return f"{symbol} has no real date of expiry; an option's symbol gives it as YYMMDD"
    if option.root[-1].isdigit() and not known.multiplier:
        line = _add(symbol, "multiplier: NUMBER")
        return f"{symbol} is an adjusted option, which may not be for 100 shares; {line}"
    return None


def _of_share(symbol: str, known: InstrumentDefinition) -> str | None:
    exchange = BY_MIC[known.exchange] if known.exchange else symbols.exchange_of(symbol)
    if exchange:
        if exchange.unit_of(symbol.partition(".")[0]):
            return None
        major, unit = major_unit(exchange.currency)
        if unit == 1:
            line = _add(symbol, "currency: CODE")
        else:
            line = _add(symbol, f"currency: {exchange.currency}")
            line += f" if its prices are in hundredths of {major}, or else name their currency"
        return f"{symbol} is on {exchange.mic}, which quotes in several units; {line}"
    if symbols.is_us_share(symbol):
        return None
    meant = symbols.respelt(symbol)
    other = meant if symbols.exchange_of(meant) else "its listing, as in SAP.DE or XETR:SAP"
    line = _add(symbol, "exchange: MIC, currency: CODE")
    return f"the exchange of {symbol} is not known; name {other}, or {line}"
