"""A large move between two quotes of a share that is held, which may be a split nobody booked."""

from datetime import timedelta
from decimal import Decimal

from ordergate_contracts.models import Model
from ordergate_contracts.values import Number, Time, grouped
from ordergate_domain.book.splits import Ratio, distance, likely_split
from ordergate_domain.wording.book_words import unit_suffix

# Just under the smallest usual split, of 3:2.
_LARGE = Decimal("1.45")
_NEAR = Decimal("1.1")
# A split that is older than this is history, unless an order or a quote is older still.
RECENT = timedelta(days=7)


def is_large(factor: Decimal) -> bool:
    return distance(factor, Decimal(1)) >= _LARGE


class Jump(Model):
    before_usd: Number
    after_usd: Number
    quantity: Number  # that was held
    # The rest is added as it is recorded. The times are on the market clock.
    time: Time | None = None
    quoted_at: Time | None = None
    price: Number | None = None  # that it jumped to, as it is quoted
    currency: str = "USD"
    booked_split: Ratio | None = None  # if it only went back to the price from before that

    def undoes(self, split: Ratio) -> bool:
        return distance(self.after_usd / self.before_usd, split.factor) <= _NEAR

    @property
    def likely_split(self) -> Ratio | None:
        if self.booked_split:
            return self.booked_split.inverse()
        return likely_split(self.before_usd / self.after_usd)

    def carried(self, mark: Decimal, position: Decimal) -> Decimal:
        """The mark without what looks like a split. Later moves count, and so do later buys."""
        if not self.likely_split or position * self.quantity <= 0:
            return mark
        without = mark * self.before_usd / self.after_usd
        return mark + (without - mark) * min(self.quantity / position, Decimal(1))

    def describe(self, symbol: str) -> str:
        if split := self.booked_split:
            return f"the {split} split of {symbol} is booked, but quotes are still at the old price"
        unit = unit_suffix(self.currency)
        price, sign = (self.price, "") if self.price and unit else (self.after_usd, "$")
        prices = (price * self.before_usd / self.after_usd, price)
        before, after = (sign + grouped(round(each, 4)) for each in prices)
        told = f"{symbol} has jumped from {before} to {after}{unit} a share"
        if not (ratio := self.likely_split):
            return f"{told}, which fits no usual split"
        held, left = (grouped(round(abs(self.quantity) * f, 4)) for f in (1, ratio.factor))
        return f"{told}, which looks like a {ratio} split: a position of {held} would now be {left}"
