"""The fields with which an admin books each type of entry."""

from collections.abc import Mapping
from dataclasses import dataclass

from ordergate_contracts.messages.book import ActivityType


@dataclass(frozen=True)
class EntryForm:
    type: ActivityType
    title: str
    about: str
    fields: Mapping[str, str]  # each key of the activity, with its placeholder


_CASH = {"amount": "", "currency": "USD"}
_CASH_OF_SYMBOL = {"amount": "", "currency": "USD for a US listing"}
_FEES = {"fees": "None", "fee_currency": "As the symbol"}
_CONTRACTS = {"symbol": "AAPL220715C00140000", "quantity": "All that are held"}
_NO_PNL = "It is neither profit nor loss."

ENTRY_FORMS = {
    "deposit": EntryForm("deposit", "Deposit", _NO_PNL, _CASH),
    "withdrawal": EntryForm("withdrawal", "Withdrawal", _NO_PNL, _CASH),
    "dividend": EntryForm(
        "dividend",
        "Dividend",
        "The whole amount, not the amount for each share. It is negative if it was paid out.",
        {"symbol": ""} | _CASH_OF_SYMBOL,
    ),
    "interest": EntryForm("interest", "Interest", "It is negative if it was paid out.", _CASH),
    "fee": EntryForm("fee", "Fee", "A rebate is negative.", _CASH | {"symbol": "None"}),
    "trade": EntryForm(
        "trade",
        "Trade made elsewhere",
        "The price is as the symbol is quoted, which may be in pence, unless you name a currency.",
        {"symbol": "", "side": "", "quantity": "", "price": "", "currency": "As quoted"}
        | {"agent": "None"}
        | _FEES,
    ),
    "split": EntryForm(
        "split",
        "Split",
        "In a 10:1 split, there are 10 new shares for 1 old one.",
        {"symbol": "", "new": "", "old": ""},
    ),
    "symbol_change": EntryForm(
        "symbol_change",
        "Symbol change",
        "The position keeps its cost.",
        {"symbol": "", "new_symbol": ""},
    ),
    "exercise": EntryForm(
        "exercise",
        "Exercise",
        "A bought option ends, and its underlying trades at the strike.",
        _CONTRACTS | _FEES,
    ),
    "assignment": EntryForm(
        "assignment",
        "Assignment",
        "A written option ends, and its underlying trades at the strike.",
        _CONTRACTS | _FEES,
    ),
    "expiry": EntryForm(
        "expiry",
        "Expiry",
        "An option ends worthless unless you give a price. A future needs its final price.",
        _CONTRACTS | {"price": "None"} | _FEES,
    ),
    "position": EntryForm(
        "adjustment",
        "Adjustment of a position",
        f"The quantity is the change, and the cost is the average price afterwards. {_NO_PNL}",
        {"symbol": "", "quantity": "No change", "cost": "No change", "currency": "As quoted"},
    ),
    "cash": EntryForm(
        "adjustment",
        "Adjustment of cash",
        f"The amount is the change, and may be negative. {_NO_PNL}",
        _CASH,
    ),
    "reversal": EntryForm(
        "reversal",
        "Reversal",
        "It takes back an entry that was booked by mistake. The journal gives the ids.",
        {"reverses": "Its id"},
    ),
}
