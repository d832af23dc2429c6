"""What orders add to the obligations of an account's written options, and what cover they take."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal

from ordergate_contracts.messages.actions import Action
from ordergate_contracts.messages.terms import Side
from ordergate_contracts.symbols import Right
from ordergate_domain.book.cover import Cover, Step
from ordergate_domain.book.exposure import Book, Holding, Marks, with_holdings

_NOTHING = Decimal(0)
_QUANTITIES = ("position", "working_buys", "working_sells", "stopped")


def total_usd(steps: Iterable[Step], quantity: Decimal = Decimal("Inf")) -> Decimal:
    """Of the first `quantity` units."""
    total = _NOTHING
    for step in steps:
        total += min(quantity, step.quantity) * step.unit_usd
        quantity = max(quantity - step.quantity, _NOTHING)
    return total


def quantity_within(steps: Iterable[Step], room_usd: Decimal) -> Decimal:
    quantity = _NOTHING
    for step in steps:
        if step.quantity * step.unit_usd > room_usd:
            return quantity + room_usd / step.unit_usd
        quantity += step.quantity
        room_usd -= step.quantity * step.unit_usd
    return quantity


def uncovered_quantity(steps: Iterable[Step]) -> Decimal:
    return sum((step.quantity for step in steps if step.is_uncovered), _NOTHING)


class Obligations:
    """An account's holdings as orders are added in turn, so that no two use the same cover."""

    def __init__(self, book: Book, marks: Marks) -> None:
        self._book = book.model_copy(update={"holdings": dict(book.holdings)})
        self._marks = marks
        self._covers: dict[tuple[str, Right], Cover] = {}

    def holding(self, symbol: str) -> Holding:
        return self._book.holdings.get(symbol) or Holding()

    def writing(self, symbol: str, quantity: Decimal) -> list[Step]:
        """What it would add to sell this much of an option, for the part that writes it."""
        return self._sell(self._cover(symbol).copy(), symbol, quantity)[1]

    def selling(self, symbol: str, quantity: Decimal) -> list[Step]:
        """What it would add to sell this much of a holding, for the cover that is lost."""
        return self._sell(self._cover(symbol).copy(), symbol, quantity)[0]

    def usd(self, symbol: str) -> Decimal:
        """The obligation of all the options that this symbol could cover."""
        return sum((usd for _, usd in self._cover(symbol).obligations_usd()), _NOTHING)

    def add(self, symbol: str, side: Side, quantity: Decimal) -> None:
        if side == "sell" and (cover := self._covers.get(self._book.cover_key(symbol))):
            self._sell(cover, symbol, quantity)
        self._book.holdings[symbol] = self.holding(symbol).with_order(side, quantity)

    def after_buying_back(self, quantities: Mapping[str, Decimal]) -> "Obligations":
        filled = dict(self._book.holdings)
        for symbol, quantity in quantities.items():
            held = filled[symbol]
            filled[symbol] = held.model_copy(update={"position": held.position + quantity})
        return Obligations(self._book.model_copy(update={"holdings": filled}), self._marks)

    def _cover(self, symbol: str) -> Cover:
        book = self._book
        if (key := book.cover_key(symbol)) not in self._covers:
            options = [s for s, h in book.holdings.items() if h.option and book.cover_key(s) == key]
            self._covers[key] = book.cover(*key, options, self._marks).copy()
        return self._covers[key]

    def _sell(self, cover: Cover, symbol: str, quantity: Decimal) -> tuple[list[Step], list[Step]]:
        holding = self.holding(symbol)
        opening = holding.opens("sell", quantity)
        if not (option := holding.option):
            return cover.sell(symbol, quantity - opening), []
        size, uncovered_usd = option.delivers, self._book.uncovered_usd(symbol, self._marks)
        sold = cover.sell(symbol, (quantity - opening) * size)
        written = cover.write(symbol, option, uncovered_usd, opening * size)
        return _in_contracts(sold, size), _in_contracts(written, size)


def _in_contracts(steps: list[Step], size: Decimal) -> list[Step]:
    return [Step(each.quantity / size, each.unit_usd * size, each.is_uncovered) for each in steps]


def written_by(actions: Sequence[Action], book: Book, marks: Marks) -> dict[str, list[Step]]:
    """By id, what each order that writes an option obliges."""
    if not book.has_options:
        return {}
    account, written = Obligations(book, marks), {}
    for order, holding in with_holdings(actions, book.holdings):
        side, quantity = order.side_and_quantity()
        if holding.option and side == "sell" and holding.opens(side, quantity):
            written[order.id] = account.writing(order.target, quantity)
        account.add(order.target, side, quantity)
    return written


def with_less_cover(
    actions: Sequence[Action], before: Mapping[str, Holding], book: Book, marks: Marks
) -> list[Action]:
    """The orders that oblige more now than with the holdings `before`, at the same prices."""
    if not (now := written_by(actions, book, marks)):
        return []
    holdings = dict(before)
    for symbol, held in book.holdings.items():
        was = before.get(symbol) or Holding()
        holdings[symbol] = held.model_copy(update={key: getattr(was, key) for key in _QUANTITIES})
    then = written_by(actions, book.model_copy(update={"holdings": holdings}), marks)
    return [
        action
        for action in actions
        if total_usd(now.get(action.id, ())) > total_usd(then.get(action.id, ()))
    ]


def uncovering(
    actions: Sequence[Action], book: Book, marks: Marks
) -> Iterator[tuple[Action, Decimal]]:
    """Each sale of cover that a written option needs, with the most of it that can be sold.

    A proposal may sell the cover of what it also buys back. An option that has expired cannot be
    bought back, so it holds nothing up.
    """
    if not book.has_options:
        return
    live = {s: h for s, h in book.holdings.items() if not (h.option and h.option.has_expired)}
    book = book.model_copy(update={"holdings": live})
    orders, account = list(with_holdings(actions, live)), Obligations(book, marks)
    # What the sales that were let through add, until what is bought back with them has filled.
    pending_usd: dict[tuple[str, Right], Decimal] = defaultdict(Decimal)
    for order, holding in orders:
        symbol, (side, quantity) = order.target, order.side_and_quantity()
        is_cover = side == "sell" and holding.cover
        if is_cover and total_usd(alone := account.selling(symbol, quantity)):
            key, relieved = book.cover_key(symbol), account
            alike = (each for each in orders if book.cover_key(each[0].target) == key)
            if bought_back := _bought_back_with(order, alike):
                relieved = account.after_buying_back(bought_back)
            room_usd = max(account.usd(symbol) - pending_usd[key] - relieved.usd(symbol), _NOTHING)
            if total_usd(together := relieved.selling(symbol, quantity)) > room_usd:
                quantity = order.whole_lots(quantity_within(together, room_usd))
                yield order, quantity
            pending_usd[key] += total_usd(alone, quantity)
        account.add(symbol, side, quantity)


def _bought_back_with(sale: Action, orders: Iterable[tuple[Action, Holding]]) -> dict[str, Decimal]:
    """One that would rest, or leave later, might never fill, and so does not count."""
    quantities: dict[str, Decimal] = defaultdict(Decimal)
    for order, holding in orders:
        side, quantity = order.side_and_quantity()
        rests = order.limit_price and order.limit_price < (order.reference_price or 0)
        is_later = order.not_before and not (
            sale.not_before and order.not_before <= sale.not_before
        )
        if holding.option and side == "buy" and not (rests or is_later):
            quantities[order.target] += min(quantity, holding.reducible(side))
    return quantities
