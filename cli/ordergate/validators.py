"""All that a validator of your own needs. These names are stable; nothing behind them is.

Subclass `InputValidator` or `OutputValidator`, and list the class in the entry-point group
`ordergate.validators`. See "Your own validators" in docs/reference/policies.md.
"""

from ordergate_guardrails.custom import (
    Finding,
    InputValidator,
    Order,
    OutputValidator,
    Proposal,
    Signal,
)

__all__ = ["Finding", "InputValidator", "Order", "OutputValidator", "Proposal", "Signal"]
