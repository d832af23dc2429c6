"""What an account opened with, which later edits of accounts.yaml cannot change."""

from collections.abc import Iterator
from decimal import Decimal

from ordergate_contracts.config.accounts import AccountDefinition
from ordergate_contracts.errors import BadInput
from ordergate_contracts.models import Model
from ordergate_contracts.values import Number, plain

_MOST_NAMED = 5


class AccountOpening(Model):
    account: str
    cash_usd: Number
    positions: dict[str, Number]


def ignored_edits(opening: AccountOpening, definition: AccountDefinition) -> Iterator[BadInput]:
    """Each key that no longer says what the account opened with."""
    if definition.cash_usd != opening.cash_usd:
        yield BadInput(
            f"has no effect, as the account has already opened, with {plain(opening.cash_usd)}. "
            "Put that back. To change the cash, use `ordergate book add`",
            (opening.account, "cash_usd"),
        )
    changed = [
        f"{plain(then)} {symbol}"
        for symbol in sorted({*opening.positions, *definition.positions})
        if (then := opening.positions.get(symbol, Decimal(0)))
        != definition.positions.get(symbol, 0)
    ]
    if changed:
        named = ", ".join(changed[:_MOST_NAMED]) + " and others" * (len(changed) > _MOST_NAMED)
        yield BadInput(
            f"has no effect, as the account has already opened, with {named}. Put that back. "
            "To take a broker's positions, use `ordergate book import`",
            (opening.account, "positions"),
        )
