"""The entries of an account's journal, from which its positions, cash and P&L are worked out."""

from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import Any, Literal
from uuid import uuid4

from pydantic import Field

from ordergate_contracts.currencies import major_unit
from ordergate_contracts.messages.book import ActivityType
from ordergate_contracts.values import Number, Time
from ordergate_domain.events.base import Event

EntryType = Literal[
    ActivityType,
    "opening",  # a balance from before the journal began
    "execution",  # a fill of one of our orders, or its fees
    "correction",  # an order's new totals, in place of its earlier entries
    "valuation",  # a position's first price, which is its cost if none is known
    "redefinition",  # instruments.yaml has changed how a symbol's price becomes cash
]
# What these do to equity is neither profit nor loss.
TRANSFERS = ("opening", "deposit", "withdrawal", "adjustment", "valuation", "redefinition")
RESTRUCTURING = ("split", "symbol_change", "exercise", "assignment", "expiry")
PAPER_BROKER = "paper"  # the source of what it does by itself
NO_SYMBOL = ""  # the position that holds what belongs to no symbol, such as a deposit


@dataclass(frozen=True)
class ContractSpec:
    """How a symbol's price becomes cash."""

    currency: str
    point_value: Number  # cash for one unit of quantity and of price
    is_future: bool = False  # only its gain or loss is paid, when it is closed


@lru_cache(maxsize=1000)
def contract_spec(quoted_in: str, multiplier: Decimal, asset_class: str) -> ContractSpec:
    currency, scale = major_unit(quoted_in)
    return ContractSpec(currency, multiplier * scale, asset_class == "future")


class Entry(Event):
    kind = "journal_entry"

    id: str = Field(default_factory=lambda: f"ent_{uuid4().hex[:16]}")
    account: str
    type: EntryType
    time: Time  # when it happened, on the market clock
    source: str
    agent: str | None = None
    order_id: str | None = None
    symbol: str = NO_SYMBOL
    spec: ContractSpec | None = None
    # The change in the position. For an option or a future that ends, the number of contracts.
    quantity: Number | None = None
    price: Number | None = None
    cost: Number | None = None
    amount: Number | None = None  # the change in cash
    currency: str | None = None
    fees: Number | None = None
    fee_currency: str | None = None
    new: Number | None = None
    old: Number | None = None
    to_symbol: str | None = None  # the new symbol, or what an option delivers
    to_spec: ContractSpec | None = None
    delivers: Number | None = None  # shares to the holder of one contract; negative for a put
    # Of a correction: the split or change of symbol whose shares it is in.
    restated_at: Time | None = None
    reverses: str | None = None
    reversed_type: EntryType | None = None
    note: str | None = None
    content_hash: str | None = None  # of the activity that it was made from
    run_id: str | None = Field(None, exclude=True)
    # Nobody said when it happened, so `time` is when we were told.
    time_is_estimate: bool = Field(False, exclude=True)
    # Of a split or its reversal: when it showed in the account's prices, if that was not at `time`.
    priced_at: Time | None = Field(None, exclude=True)

    @property
    def symbols(self) -> tuple[str, ...]:
        return (self.symbol, self.to_symbol) if self.to_symbol else (self.symbol,)

    @property
    def is_fill(self) -> bool:
        return self.type in ("execution", "trade")

    @property
    def is_transfer(self) -> bool:
        return (self.reversed_type or self.type) in TRANSFERS

    def as_detail(self) -> dict[str, Any]:
        detail = self.model_dump(mode="json", exclude_defaults=True)
        if self.time_is_estimate and self.type != "execution":  # as every execution's is
            detail["time_is_estimate"] = True
        return detail
