"""Turns a broker's transactions, from any format, into the journal's activity."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, tzinfo
from decimal import Decimal
from typing import Any

from ordergate_contracts.currencies import major_unit, rounded
from ordergate_contracts.errors import BadInput, quoted
from ordergate_contracts.json_text import digest
from ordergate_contracts.messages.book import Activity
from ordergate_contracts.messages.statements import ROW_ID, ActivityRow
from ordergate_contracts.symbols import asset_class_of, canonical, option_terms, underlying
from ordergate_contracts.values import plain
from ordergate_importers.positions.cash import is_money_market
from ordergate_importers.positions.costs import Cost, average_price
from ordergate_importers.positions.listings import (
    CUSIP,
    Listing,
    currency_of,
    how_to_name,
)
from ordergate_importers.positions.positions_file import Position
from ordergate_importers.read_options import ReadOptions
from ordergate_importers.statements.actions import Kind
from ordergate_importers.tables.table import Row, Table

_RATIO = re.compile(r"\bSPLIT ([\d.]+) FOR ([\d.]+)", re.IGNORECASE)
_NOT_SHARES = re.compile(r"cfd|warrant|^war$|^f?s?fop|on futures|futures? options?|iopt")
_NOTHING = Decimal(0)
_Keys = dict[str, Any]


@dataclass(frozen=True)
class Transaction:
    line: int
    kind: Kind
    when: datetime | date  # as written, with a zone only if the file gives one
    listing: Listing  # its currency is that of the price
    quantity: Decimal | None = None
    price: Decimal | None = None
    amount: Decimal | None = None  # the change in cash, after fees
    currency: str = ""  # of the amount
    fees: Decimal = _NOTHING  # positive for a charge
    fee_currency: str = ""
    asset: str = ""  # the file's word for the kind of instrument
    ratio: tuple[Decimal, Decimal] | None = None  # a split's new and old
    reference: str = ""  # the broker's id
    note: str = ""

    @property
    def day(self) -> date:
        return self.when.date() if isinstance(self.when, datetime) else self.when


class Ids:
    """An id comes from a row's content, so it is the same in every file that has the row.

    Rows that are alike are numbered, so that two identical trades both count.
    """

    def __init__(self, layout: str) -> None:
        self._prefix = f"{ROW_ID}{layout}-"
        self._seen: Counter[str] = Counter()

    def next(self, *content: object) -> str:
        texts = [plain(each) if isinstance(each, Decimal) else str(each) for each in content]
        name = digest(texts)[-24:]
        self._seen[name] += 1
        return f"{self._prefix}{name}-{self._seen[name]}"


def time_of(when: datetime | date, zone: tzinfo | None) -> datetime:
    if not isinstance(when, datetime):
        # Noon falls on the same date almost everywhere.
        return datetime.combine(when, time(12), UTC)
    return when if when.tzinfo else when.replace(tzinfo=zone or UTC)


def activity_from(
    table: Table, transactions: list[Transaction], account: str, zone: tzinfo | None, layout: str
) -> list[ActivityRow]:
    """Oldest first. A transaction that cannot be booked is noted in the table as unread."""
    if transactions and transactions[0].day > transactions[-1].day:
        transactions = transactions[::-1]
    # A day's trades come after its split, where the file has no times to say otherwise.
    ordered = sorted(transactions, key=lambda t: (time_of(t.when, zone), t.kind != "split"))
    ids, rows = Ids(layout), []
    for each in _without_deliveries(table, _with_splits_joined(ordered)):
        if each.listing.is_left_out(table.options):
            table.warn(Row(each.line, []), "skipped: --read-as leaves it out")
            continue
        has_time = isinstance(each.when, datetime)
        if has_time and not zone and not getattr(each.when, "tzinfo", None):
            table.warn(Row(each.line, []), "the time is read as UTC; --timezone changes that")
        written = each.listing.ticker or each.listing.isin
        with suppress(BadInput):
            written = canonical(written)
        figures = (abs(figure or _NOTHING) for figure in (each.quantity, each.price, each.amount))
        is_out = (each.quantity or each.amount or 0) < 0 and each.kind not in ("buy", "sell")
        name = ids.next(account, each.reference, each.when, each.kind, written, is_out, *figures)
        common = {"account": account, "time": time_of(each.when, zone), "note": _note(each.note)}
        try:
            entries = [
                Activity.read(common | keys | {"id": f"{name}.{number}" if number else name})
                for number, keys in enumerate(_entries(each, table.options))
            ]
        except BadInput as error:
            table.leave_unread(Row(each.line, []), str(error))
            continue
        if not entries:
            table.warn(Row(each.line, []), "skipped: it changes neither cash nor a holding")
        is_split = each.kind == "split" and not each.ratio
        rows += [
            ActivityRow(line=each.line, activity=entry, has_time_of_day=has_time, is_split=is_split)
            for entry in entries
        ]
    return rows


def position_from(table: Table, holding: Transaction, cost: Cost | None) -> list[Position]:
    """A holding in Flex or OFX, which name it as they do in a transaction."""
    listing, quantity = holding.listing, holding.quantity or _NOTHING
    if listing.is_left_out(table.options):
        table.warn(Row(holding.line, []), "skipped: --read-as leaves it out")
        return []
    position = Position(None, quantity, listing.ticker, holding.line, cost=cost)
    try:
        return [replace(position, symbol=_symbol(holding, table.options))]
    except BadInput as error:
        return [replace(position, fault=str(error))]


def _note(text: str) -> str | None:
    return "".join(filter(str.isprintable, " ".join(text.split())))[:200] or None


def _entries(each: Transaction, options: ReadOptions) -> Iterator[_Keys]:
    is_trade = each.kind in ("buy", "sell", "trade")
    if each.kind == "sweep" or (is_trade and is_money_market(each.listing.ticker, each.price)):
        return
    if is_trade:
        yield from _exchange(each) if each.asset in ("cash", "forex") else _trade(each, options)
    elif each.kind in ("assignment", "exercise", "expiry"):
        yield _end_of_option(each, _symbol(each, options))
    elif each.kind == "split" and each.ratio:
        new, old = each.ratio
        yield {"type": "split", "symbol": _symbol(each, options), "new": new, "old": old}
    elif each.kind in ("split", "reorganisation") or (each.quantity and each.kind == "transfer"):
        yield from _shares_moved(each, options)
    elif each.amount is None:
        raise BadInput("it has no amount")
    elif each.amount:
        yield _cash_moved(each, each.amount, options)


def _symbol(each: Transaction, options: ReadOptions) -> str:
    written = each.listing.ticker or each.listing.isin
    if not written:
        raise BadInput("it names no symbol")
    try:
        symbol = each.listing.symbol(options)
        if _NOT_SHARES.search(each.asset) and written.upper() not in options.read_as:
            raise BadInput(f"{symbol} is of the kind {quoted(each.asset)}, and is no share")
        if each.asset.startswith(("opt", "equity and index")):
            if asset_class_of(symbol) != "option":
                raise BadInput(f"{symbol} does not name the option's expiry and strike")
        elif each.asset.startswith("fut") and asset_class_of(symbol) != "future":
            raise BadInput(f"{symbol} does not name the future's month")
    except BadInput as error:
        raise BadInput(f"{error.cause}; {how_to_name(written)}") from None
    return symbol


def _cash_moved(each: Transaction, amount: Decimal, options: ReadOptions) -> _Keys:
    keys: _Keys = {"currency": each.currency or each.listing.currency or "USD"}
    if each.kind in ("deposit", "withdrawal", "transfer"):
        return keys | {"type": "deposit" if amount > 0 else "withdrawal", "amount": abs(amount)}
    symbol = None
    with suppress(BadInput):  # the cash counts, whoever paid it
        symbol = None if is_money_market(each.listing.ticker) else _symbol(each, options)
    if each.kind == "fee":
        return keys | {"type": "fee", "amount": -amount, "symbol": symbol}
    if each.kind == "dividend" and symbol:
        return keys | {"type": "dividend", "amount": amount, "symbol": symbol}
    return keys | {"type": "interest", "amount": amount}


def _signed_quantity(each: Transaction) -> Decimal:
    if not each.quantity:
        raise BadInput("it has no quantity")
    if each.kind == "trade":
        return each.quantity
    return abs(each.quantity) if each.kind == "buy" else -abs(each.quantity)


def _trade(each: Transaction, options: ReadOptions) -> Iterator[_Keys]:
    symbol, quantity = _symbol(each, options), _signed_quantity(each)
    units = quantity * (100 if asset_class_of(symbol) == "option" else 1)
    price, fees, unit = each.price, each.fees, each.listing.currency
    cash_currency, scale = major_unit(unit) if unit else (currency_of(symbol), Decimal(1))
    if price is not None and each.asset.startswith(("bond", "bill", "debt")):
        price /= 100  # a bond is quoted in per cent of its face
    paid = None if each.amount is None else abs(each.amount) * (1 if quantity > 0 else -1)
    paid_in = each.currency or unit or cash_currency
    if paid is not None and major_unit(paid_in)[0] != cash_currency:
        if price is None:
            raise BadInput(f"it has no price in {cash_currency}")
        # The broker changed the money as it traded, so no balance in the listing's currency moves.
        gross = rounded(units * price * scale, cash_currency)
        yield {"type": "adjustment", "amount": gross, "currency": cash_currency}
        yield {"type": "adjustment", "amount": -paid, "currency": paid_in}
        fees = _NOTHING
    elif paid is not None and asset_class_of(symbol) != "future":
        paid *= major_unit(paid_in)[1]
        if major_unit(each.fee_currency or paid_in)[0] == cash_currency:
            price, fees = _as_paid(units * scale, price, fees, paid, cash_currency)
        unit = unit or cash_currency
    if price is None:
        raise BadInput("it has no price")
    keys = {"type": "trade", "symbol": symbol, "side": "buy" if quantity > 0 else "sell"}
    yield (
        keys
        | {"quantity": abs(quantity), "price": price, "currency": unit or None}
        | _fees(fees, each.fee_currency or cash_currency)
    )


def _as_paid(
    units: Decimal, price: Decimal | None, fees: Decimal, paid: Decimal, currency: str
) -> tuple[Decimal, Decimal]:
    """The price and the fees that come to what was paid. Prices are rounded, and fees left out."""
    if price is None:
        return average_price(paid - fees, units), fees
    # The second is for pence beside an amount in pounds, and for bonds.
    for each in (price, price / 100):
        rest = paid - rounded(units * each, currency)
        if abs(abs(rest) - abs(fees)) <= abs(units * each) / 50 + Decimal("0.02"):
            return each, rest
    rest = paid - rounded(units * price, currency)
    if 0 <= rest <= min(Decimal(25), abs(units * price)):  # a commission that has no column
        return price, rest
    raise BadInput(f"its amount of {plain(abs(paid))} is not its quantity times its price")


def _fees(fees: Decimal, currency: str) -> _Keys:
    return {"fees": fees, "fee_currency": currency} if fees else {}


def _exchange(each: Transaction) -> Iterator[_Keys]:
    """A trade in EUR.USD at Interactive Brokers changes two balances of cash."""
    bought, slash, sold = canonical(each.listing.ticker).partition("/")
    if not slash or each.price is None:
        raise BadInput("it names no pair of currencies with a rate")
    quantity = _signed_quantity(each)
    yield {"type": "adjustment", "amount": quantity, "currency": bought}
    yield {"type": "adjustment", "amount": rounded(-quantity * each.price, sold), "currency": sold}
    if each.fees:
        yield {"type": "fee", "amount": each.fees, "currency": each.fee_currency or sold}


def _end_of_option(each: Transaction, symbol: str) -> _Keys:
    if asset_class_of(symbol) != "option":
        raise BadInput(f"{symbol} is not an option")
    keys = {"type": each.kind, "symbol": symbol, "quantity": abs(each.quantity or 0) or None}
    if each.kind == "expiry":
        keys["price"] = _NOTHING  # it lapsed, whatever the market says that it was worth
    if each.amount and each.amount + each.fees:
        raise BadInput("it is settled in cash; book it as an expiry with a price")
    return keys | _fees(each.fees, each.fee_currency or each.currency or "USD")


def _shares_moved(each: Transaction, options: ReadOptions) -> Iterator[_Keys]:
    if each.quantity and not is_money_market(each.listing.ticker):
        symbol = _symbol(each, options)
        is_bond = each.asset in ("bond", "bill")
        if CUSIP.fullmatch(symbol) and each.kind != "transfer" and not is_bond:
            # The book knows the shares by the ticker that they had, and would go short of this.
            raise BadInput(f"the shares are named only by their CUSIP; {how_to_name(symbol)}")
        yield {"type": "adjustment", "symbol": symbol, "quantity": each.quantity}
    elif each.quantity:
        yield _cash_moved(replace(each, kind="transfer"), each.quantity, options)
    elif not each.amount:
        raise BadInput("it has no quantity")
    # Beside a quantity, most brokers' amount is what the shares are worth, and no cash moves.
    if each.amount and (not each.quantity or each.asset):
        yield {"type": "adjustment", "amount": each.amount, "currency": each.currency or "USD"}


def _with_splits_joined(transactions: list[Transaction]) -> list[Transaction]:
    """A split is often two rows: the old shares go, under a CUSIP or as X.OLD, and the new come."""
    going: dict[tuple[date, str], list[Transaction]] = defaultdict(list)
    for each in transactions:
        if each.kind == "split" and (each.quantity or 0) < 0:
            ticker = each.listing.ticker.removesuffix(".OLD")
            going[each.day, "" if CUSIP.fullmatch(ticker) else ticker].append(each)
    replaced: dict[int, Transaction | None] = {}
    for each in transactions:
        if each.kind != "split" or id(each) in replaced:
            continue
        stated = _RATIO.search(each.note)
        ratio = each.ratio
        with suppress(ArithmeticError):
            ratio = (Decimal(stated[1]), Decimal(stated[2])) if stated else ratio
        ticker = each.listing.ticker.removesuffix(".OLD")
        if (each.quantity or 0) > 0:
            # With two splits on one day, nothing says which CUSIP is whose.
            olds = going[each.day, ticker] or going[each.day, ""]
            if len(olds) == 1:
                old = olds.pop()
                replaced[id(old)] = None
                ratio = ratio or (each.quantity or _NOTHING, -(old.quantity or _NOTHING))
            elif ratio and ratio[0] < ratio[1]:
                ratio = None  # the new shares have another ticker, so the rows are booked as such
        elif each.listing.ticker.endswith(".OLD"):
            ratio = None
        kind: Kind = "split" if ratio or not stated else "reorganisation"
        replaced[id(each)] = replace(
            each, kind=kind, ratio=ratio, listing=replace(each.listing, ticker=ticker)
        )
    return [kept for each in transactions if (kept := replaced.get(id(each), each))]


def _without_deliveries(table: Table, transactions: list[Transaction]) -> list[Transaction]:
    """An exercise or an assignment delivers the shares, which brokers also list as a trade."""
    trades: dict[tuple[date, str, Decimal, Decimal], list[Transaction]] = defaultdict(list)
    for each in transactions:
        if each.kind in ("buy", "sell", "trade") and each.quantity and each.price:
            root = re.sub(r"\W", "", each.listing.ticker.upper())
            trades[each.day, root, abs(each.quantity), each.price].append(each)
    replaced: dict[int, Transaction | None] = {}
    for each in transactions:
        if each.kind not in ("assignment", "exercise") or not each.quantity:
            continue
        try:
            option = each.listing.symbol(table.options)
        except BadInput:
            continue
        if not (terms := option_terms(option)):
            continue
        strike, shares = terms.strike, abs(each.quantity) * 100
        if found := trades[each.day, underlying(option).replace(".", ""), shares, strike]:
            trade = found.pop()
            replaced[id(trade)] = None
            fees = trade.fees if trade.amount is None else abs(abs(trade.amount) - shares * strike)
            replaced[id(each)] = replace(each, amount=None, fees=each.fees + fees)
            note = "the shares of an exercise or an assignment, which is booked as one entry"
            table.warn(Row(trade.line, []), note)
        else:
            # The file has the shares in some other form, or the option is settled in cash.
            replaced[id(each)] = replace(each, kind="expiry")
    return [kept for each in transactions if (kept := replaced.get(id(each), each))]
