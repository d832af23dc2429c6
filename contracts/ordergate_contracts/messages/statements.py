"""A broker's statement, once it has been read from its file, as it is sent to be booked."""

from typing import Annotated

from pydantic import Field

from ordergate_contracts.currencies import Currency
from ordergate_contracts.messages.book import Activity
from ordergate_contracts.models import StrictModel
from ordergate_contracts.symbols import Symbol
from ordergate_contracts.values import Amount, NotNegative, Time

MAX_ROWS = 20_000
# How an id begins that was made from a row's content. The file's layout and a dash come next.
ROW_ID = "import-"


class PositionRow(StrictModel):
    line: int
    symbol: Symbol
    quantity: Amount
    cost: NotNegative | None = None  # the average price
    currency: Currency | None = None  # of the cost, if it is not the unit of the symbol's quotes
    is_cost_per_contract: bool = False  # it has yet to be divided by the multiplier


class ActivityRow(StrictModel):
    line: int
    activity: Activity
    has_time_of_day: bool = True  # if not, its time is noon UTC
    # A split that the file gives only as the shares that it added. Its activity is an adjustment,
    # and the ratio is worked out from the book.
    is_split: bool = False


class StatementImport(StrictModel):
    """What it leaves out is not changed."""

    positions: Annotated[list[PositionRow], Field(max_length=MAX_ROWS)] | None = None
    cash: dict[Currency, Amount] | None = None
    as_of: Time | None = None  # of the positions and the cash; now, if it is left out
    activity: Annotated[list[ActivityRow], Field(max_length=MAX_ROWS)] = []
    dry_run: bool = False
    skip_refused: bool = False  # book the other rows, even if some cannot be booked
    fingerprint: str | None = None  # a dry run's, so that only what it showed is booked
