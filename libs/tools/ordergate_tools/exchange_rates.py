"""Exchange rates from the market source."""

from decimal import Context, Decimal
from typing import Any

from ordergate_contracts.currencies import major_unit
from ordergate_contracts.errors import BadInput
from ordergate_contracts.messages.quotes import Quote
from ordergate_contracts.symbols import CURRENCIES
from ordergate_contracts.values import iso, plain
from ordergate_tools.base import Scope
from ordergate_tools.market_data import Stale, fresh_quote

_SHOWN = Context(prec=10)
_WIDE = Context(prec=120)


async def convert_currency(
    scope: Scope, amount: Decimal, from_currency: str, to_currency: str
) -> dict[str, Any]:
    exchange, quotes = await rate(scope, from_currency, to_currency)
    is_money = major_unit(to_currency)[0] in CURRENCIES - {"XAU", "XAG"}
    converted = _WIDE.quantize(amount * exchange, Decimal("0.01" if is_money else "1e-8"))
    return {
        "amount": plain(amount),
        "from_currency": from_currency,
        "converted": plain(converted),
        "to_currency": to_currency,
        "rate": plain(_SHOWN.plus(exchange)),
        "quotes": [
            {"symbol": quote.symbol, "price": plain(quote.price), "time": iso(quote.time)}
            for quote in quotes
        ],
    }


async def rate(scope: Scope, base: str, currency: str) -> tuple[Decimal, list[Quote]]:
    """What one of `base` costs, by its own pair or else through dollars, and the quotes used."""
    (base, given), (currency, wanted) = major_unit(base), major_unit(currency)
    exchange, quotes = await _major_rate(scope, base, currency)
    return exchange * given / wanted, quotes


async def _major_rate(scope: Scope, base: str, currency: str) -> tuple[Decimal, list[Quote]]:
    if base == currency:
        return Decimal(1), []
    through_dollars = "USD" not in (base, currency)
    try:
        quote = await _either_way(scope, base, currency)
    except BadInput:
        if not through_dollars:
            raise
        first, bought = await rate(scope, base, "USD")
        second, sold = await rate(scope, "USD", currency)
        return first * second, bought + sold
    return quote.price if quote.symbol == f"{base}/{currency}" else 1 / quote.price, [quote]


async def _either_way(scope: Scope, one: str, other: str) -> Quote:
    # Money is never priced in a coin.
    pairs = [
        f"{base}/{currency}"
        for base, currency in ((one, other), (other, one))
        if currency in CURRENCIES or base not in CURRENCIES
    ]
    quotes, stale = [], None
    for pair in pairs:
        try:
            quotes.append(await fresh_quote(scope.market, scope.config.instruments.find(pair)))
        except Stale as error:
            stale = error
        except BadInput:
            if cause := scope.market.problems().get(pair):
                raise BadInput(cause) from None
    if not quotes:
        missing = f"the market source '{scope.market.name}' has no price for {' or '.join(pairs)}"
        raise stale or BadInput(missing)
    # USD/JPY has more digits than JPY/USD.
    return max(quotes, key=lambda quote: quote.price)
