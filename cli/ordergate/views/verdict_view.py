"""Actions and violations as tables, from their JSON forms."""

from typing import Any

from rich.text import Text

from ordergate.views.layout import Table
from ordergate.views.terminal import dollars, number, state, table, text

PRICE_LABELS = {
    "alpaca": "from Alpaca",
    "simulated": "simulated, not real",
    "bus": "from market.quotes",
    "bars": "from a folder of bars",
}

_GRAVEST_FIRST = ["block", "review", "warning", "info"]


def priced_by(priced: list[dict[str, Any]]) -> Text:
    """Where the prices in a table came from, for the line under it."""
    sources = sorted({source for each in priced if (source := each.get("price_source"))})
    labels = "; ".join(PRICE_LABELS.get(source, source) for source in sources)
    return text(labels and f"Prices: {labels}.", "yellow" if "simulated" in sources else "dim")


def actions_table(actions: list[dict[str, Any]]) -> Table:
    states = {action.get("state") for action in actions}
    shared = states.pop() if len(actions) > len(states) == 1 else None
    note = [Text.assemble("All are ", state(shared), ".") if shared else None, priced_by(actions)]
    return _without_empty_columns(
        [
            {
                "Action": action["id"],
                "Verb": _verb(action),
                "Symbol": action["target"],
                ">Quantity": number(action.get("quantity")),
                ">Price": price(action.get("reference_price")),
                ">Value": dollars(action.get("notional_usd")),
                ">Limit": price(action.get("limit_price")),
                ">Stop": price(action.get("stop_loss")),
                "Not before (UTC)": leaves(action.get("not_before")),
                "State": None if shared else action.get("state") and state(action["state"]),
            }
            for action in actions
        ],
        Text(" ").join(filter(None, note)),
    )


def violations_table(violations: list[dict[str, Any]]) -> Table:
    return _without_empty_columns(
        [
            {
                "Severity": state(violation["severity"]),
                "Action": violation.get("action_id"),
                "Code": violation["code"],
                "Message": violation["message"],
            }
            for violation in sorted(violations, key=lambda v: _GRAVEST_FIRST.index(v["severity"]))
        ]
    )


def _verb(action: dict[str, Any]) -> str:
    verb, side = action["action"], action.get("side")
    return f"{verb} ({side})" if side and verb in ("HEDGE", "CLOSE") else str(verb)


def leaves(time: str | None) -> str:
    """06-14 15:30, with its seconds if it has any."""
    return time[5:19].replace("T", " ").removesuffix(":00") if time else ""


def price(digits: str | None) -> str:
    if digits is None:
        return ""
    whole, _, fraction = number(digits).partition(".")
    return f"{whole}.{fraction:0<2}"


def _without_empty_columns(rows: list[dict[str, Any]], note: Text | None = None) -> Table:
    headings = [name for name in (rows[0] if rows else ()) if any(row[name] for row in rows)]
    return table(*headings, rows=[[row[name] for name in headings] for row in rows], note=note)
