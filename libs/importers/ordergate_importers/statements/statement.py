"""What a broker's export says of an account, whatever its format."""

from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal

from ordergate_contracts.messages.statements import ActivityRow, StatementImport
from ordergate_importers.positions.positions_file import Position


@dataclass
class Statement:
    # None if the file lists no holdings. Each has a symbol, and a quantity that is not zero.
    positions: list[Position] | None = None
    cash: dict[str, Decimal] | None = None  # by major currency; None if the file has no balance
    as_of: datetime | None = None  # of the positions and the cash
    activity: list[ActivityRow] | None = None  # oldest first; None if the file lists none
    # Each names a line that was not understood, and so is missing above.
    unread_positions: list[str] = field(default_factory=list)
    unread_activity: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def quantities(self) -> dict[str, Decimal]:
        return {each.symbol: each.quantity for each in self.positions or [] if each.symbol}

    def as_import(self) -> StatementImport:
        body: dict[str, object] = {"activity": self.activity or []}
        if self.positions is not None:
            rows = [
                {"line": each.line, "symbol": each.symbol, "quantity": each.quantity}
                | (
                    {"cost": each.cost.price, "currency": each.cost.currency or None}
                    | {"is_cost_per_contract": each.cost.is_per_contract}
                    if each.cost
                    else {}
                )
                for each in self.positions
            ]
            body |= {"positions": rows, "cash": self.cash, "as_of": self.as_of}
        return StatementImport.read(body)
