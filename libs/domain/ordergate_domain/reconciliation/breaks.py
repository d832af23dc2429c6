"""A difference between our book and the broker's, and what would settle it."""

from collections.abc import Iterable
from decimal import Decimal
from typing import Literal, Self

from ordergate_contracts.json_text import digest
from ordergate_contracts.messages.orders import OrderReport
from ordergate_contracts.models import Model
from ordergate_contracts.values import Number, Time, grouped
from ordergate_domain.wording.book_words import amount_in

Kind = Literal[
    "position",
    "cash",
    "unknown_order",
    "missing_order",
    "missing_stop",
    "report",  # an execution report that contradicts the book, or has a doubtful field
    "refused",  # a message that told of the account, and could not be taken in
]
Key = tuple[Kind, str]
# Those that an admin may choose in place of a break's own.
Choice = Literal["trade", "adjustment", "split", "dismiss"]

_NOTHING = Decimal(0)


class Break(Model):
    """One thing on which the ledger and the broker disagree."""

    kind: Kind
    subject: str  # a symbol, a currency, or the id of an order or a message
    message: str
    ours: Number | None = None
    theirs: Number | None = None
    cause: str | None = None  # the likely one


class Remedy(Model):
    """What settling a break books."""

    how: Literal[
        Choice, "symbol_change", "exercise", "assignment", "expiry", "fill", "correction", "cancel"
    ]
    symbol: str | None = None
    new_symbol: str | None = None
    quantity: Number | None = None
    price: Number | None = None
    new: Number | None = None
    old: Number | None = None
    order_id: str | None = None
    report: OrderReport | None = None  # a correction's totals


class Difference(Break):
    """A break as it is kept. While it is in flight, it is not a break yet."""

    as_of: Time  # on the market clock: when `theirs` was true
    remedy: Remedy | None = None
    split: Remedy | None = None  # the one that would explain its figures, however unlikely
    restricts: bool = False  # it keeps the account reduce-only
    is_in_flight: bool = False
    order_ids: list[str] = []  # whose fills the other side may have counted before we did
    tolerance: Number = _NOTHING
    traded_since: Number = _NOTHING  # after `as_of`; both figures include it
    # Of a fill that was not reported: the price to book it at, and the unit of that price.
    estimate: tuple[Number, str] | None = None
    # Of a report: the position that it puts in doubt, and what it would add to it.
    symbol: str | None = None
    shares: Number | None = None
    found_at: Time | None = None

    @property
    def key(self) -> Key:
        return self.kind, self.subject

    @property
    def gap(self) -> Decimal:
        return (self.theirs or _NOTHING) - (self.ours or _NOTHING)

    def with_figures(self, ours: Decimal, theirs: Decimal, subject: str | None = None) -> Self:
        """Of a position or of cash."""
        subject = subject or self.subject
        figures = {"subject": subject, "ours": ours, "theirs": theirs}
        message = both_sides(self.kind, subject, ours, theirs)
        return self.model_copy(update=figures | {"message": message})

    def after_trading(self, quantity: Decimal) -> Self:
        """A later trade moves both sides alike."""
        moved = self.with_figures((self.ours or 0) + quantity, (self.theirs or 0) + quantity)
        return moved.model_copy(update={"traded_since": self.traded_since + quantity})


def both_sides(kind: Kind, subject: str, ours: Decimal, theirs: Decimal) -> str:
    if kind == "cash":
        here, there = amount_in(ours, subject), amount_in(theirs, subject)
        return f"the ledger has {here} in cash, and the broker {there}"
    return f"the ledger has {grouped(ours)} {subject}, and the broker {grouped(theirs)}"


def fingerprint(account: str, breaks: Iterable[Difference]) -> str | None:
    """Of the figures that an admin sees, and of what settling them would book."""
    figures = [
        each.model_dump(mode="json", include={"kind", "subject", "message", "remedy"})
        for each in sorted(breaks, key=lambda each: each.key)
    ]
    return digest([account, figures])[:12] if figures else None


def choices(found: Difference) -> list[Choice]:
    """What an admin may settle it with, in place of its own remedy."""
    possible: list[Choice] = []
    if found.kind == "position":
        possible = ["trade", "adjustment", *(["split"] if found.split else [])]  # type: ignore[list-item]
    elif found.kind != "cash" and found.remedy:
        possible = ["dismiss"]
    return [each for each in possible if not found.remedy or each != found.remedy.how]


def takes_price(remedy: Remedy | None) -> bool:
    if remedy and remedy.report:
        return bool(remedy.report.filled_quantity)
    return bool(remedy and remedy.how in ("trade", "fill"))


def disputed(position: Decimal, gap: Decimal) -> Decimal:
    """The part of a position that the other side, which has `gap` more, does not have."""
    return min(abs(gap), abs(position)) if position * gap < 0 else _NOTHING
