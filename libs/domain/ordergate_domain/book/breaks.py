"""A difference between our book and the broker's."""

from typing import Literal

from ordergate_contracts.models import Model
from ordergate_contracts.values import Number


class Break(Model):
    """One thing on which the ledger and the broker disagree."""

    kind: Literal["position", "unknown_order", "missing_order", "missing_stop"]
    subject: str  # a symbol for a position, and otherwise an order's id
    message: str
    ours: Number | None = None
    theirs: Number | None = None
