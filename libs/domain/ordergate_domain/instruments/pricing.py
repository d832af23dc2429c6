"""What a price makes an instrument worth in dollars."""

from collections.abc import Iterable, Mapping
from decimal import Context, Decimal

from ordergate_contracts.currencies import NO_CURRENCY, major_unit
from ordergate_contracts.messages.quotes import Quote
from ordergate_contracts.symbols import CURRENCIES
from ordergate_domain.book.entries import ContractSpec, contract_spec
from ordergate_domain.instruments.instrument import Instrument, Instruments

# Drops the last digits of a division, so that one USD/JPY is worth exactly a dollar.
_SIGNIFICANT = Context(prec=24)


def conversion_pairs(instrument: Instrument) -> tuple[str, ...]:
    """The pairs that can turn an instrument's price into dollars. Either one is enough."""
    currency, _ = major_unit(instrument.currency)
    if instrument.unidentified or currency == "USD" or instrument.symbol == f"USD/{currency}":
        return ()
    return f"{currency}/USD", f"USD/{currency}"


def point_value_usd(
    instrument: Instrument, price: Decimal, quotes: Mapping[str, Quote]
) -> Decimal | None:
    """Dollars for each unit of quantity and of price. None without a known unit, or its rate."""
    if instrument.unidentified:
        return None
    currency, unit = major_unit(instrument.currency)
    point = instrument.multiplier * unit
    if currency == "USD":
        return point
    if not (pairs := conversion_pairs(instrument)):
        return point / price
    if direct := quotes.get(pairs[0]):
        return point * direct.price
    if inverse := quotes.get(pairs[1]):
        return point / inverse.price
    return None


def unit_value_usd(
    instrument: Instrument, price: Decimal, quotes: Mapping[str, Quote]
) -> Decimal | None:
    point = point_value_usd(instrument, price, quotes)
    return None if point is None else _SIGNIFICANT.multiply(price, point)


def marks_from(quotes: Mapping[str, Quote], instruments: Instruments) -> dict[str, Decimal]:
    """What one unit of each quoted symbol is worth, however old its quote."""
    marks = {}
    for symbol, quote in quotes.items():
        instrument = instruments.find(symbol)
        price = instrument.to_tick(quote.price) or quote.price
        if usd := unit_value_usd(instrument, price, quotes):
            marks[symbol] = usd
    return marks


def spec_of(instrument: Instrument) -> ContractSpec:
    return contract_spec(instrument.currency, instrument.multiplier, instrument.asset_class)


def rate_symbols(currencies: Iterable[str]) -> list[str]:
    """The pairs whose quotes `rates_from` can use."""
    foreign = {major_unit(each)[0] for each in currencies} - {"USD", NO_CURRENCY}
    inverse = [f"USD/{each}" for each in foreign & CURRENCIES]
    return [*(f"{each}/USD" for each in foreign), *inverse]


def rates_from(quotes: Mapping[str, Quote], currencies: Iterable[str]) -> dict[str, Decimal]:
    """Dollars for one unit of each currency that has a rate."""
    rates = {"USD": Decimal(1)}
    for currency in {major_unit(each)[0] for each in currencies}:
        if direct := quotes.get(f"{currency}/USD"):
            rates[currency] = direct.price
        elif inverse := quotes.get(f"USD/{currency}"):
            rates[currency] = 1 / inverse.price
    return rates
