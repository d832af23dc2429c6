"""Orders, and how each account compares with its broker, for a person, from their JSON forms."""

from decimal import Decimal
from pathlib import Path

from rich.console import Group, RenderableType

from ordergate.views.layout import Table
from ordergate.views.terminal import (
    Json,
    command,
    dollars,
    number,
    record_table,
    sections,
    state,
    text,
    timestamp,
    unbroken,
)
from ordergate.views.verdict_view import price, priced_by
from ordergate_domain.wording.order_words import broker_name, qualifiers, reasons

_MAX_ROWS = 20


def is_working(order: Json) -> bool:
    return order["state"] in ("authorized", "executing", "uncertain")


def orders_table(orders: list[Json]) -> Table:
    several_accounts = len({order["account"] for order in orders}) > 1
    rows = [
        {
            "Order": order["order_id"],
            "Account": order["account"] if several_accounts else "",
            "Side": order["side"],
            "Symbol": order["symbol"],
            ">Quantity": number(order["quantity"]),
            ">Filled": number(order["filled_quantity"]),
            ">At": price(order["average_price"]),
            "Status": state(order["status"]),
            "Type": _type(order),
            ">Fees": dollars(order["fees_usd"]) if Decimal(order["fees_usd"]) else "",
            "Note": _note(order),
        }
        for order in orders
    ]
    return record_table(rows, priced_by(orders))


def _type(order: Json) -> str:
    level = order["stop_price"] or order["limit_price"]
    kind = [f"{order['order_type']} {price(level)}"] if level else []
    return ", ".join([*kind, *qualifiers(order)])


def _note(order: Json) -> str:
    is_timed = order["status"] == "scheduled" and not order.get("replaces")
    notes = [
        f"what is left of {order['replaces']}" if order.get("replaces") else "",
        f"leaves at {timestamp(order['not_before'])} UTC" if is_timed else "",
        "asked to cancel" if order["cancel_requested_at"] and is_working(order) else "",
        *(" ".join(each.split()) for each in reasons(order["reason"], order["cancel_reason"])),
    ]
    return "; ".join(filter(None, notes))


def _titled(title: str, style: str, orders: list[Json]) -> RenderableType | None:
    if not orders:
        return None
    more = f" (the first {_MAX_ROWS} are shown)" if len(orders) > _MAX_ROWS else ""
    return Group(text(f"{title}: {len(orders):,}{more}", style), orders_table(orders[:_MAX_ROWS]))


def not_cancelled(orders: list[Json]) -> RenderableType | None:
    if not (listed := _titled("NOT cancelled", "bold red", orders)):
        return None
    advice = "These can still fill. If they stay, cancel them at the OMS or the broker."
    return Group(listed, text(advice, "red"))


def after_halt(orders: list[Json]) -> RenderableType:
    ended = [order for order in orders if not is_working(order)]
    return sections(
        _titled("Cancelled", "bold", [order for order in ended if order["status"] != "filled"]),
        _titled("Filled first", "bold yellow", [o for o in ended if o["status"] == "filled"]),
        not_cancelled([order for order in orders if is_working(order)]),
    )


def agrees(last: Json) -> bool:
    return bool(last["reconciled_at"]) and not last["breaks"] and not last["failure"]


def reconciliation(last: Json, home: Path | None) -> RenderableType:
    name, broker = f"Account {last['account']}", broker_name(last["broker"])
    when = last["reconciled_at"] and f"at {timestamp(last['reconciled_at'])} UTC"
    lines = []
    if last["failure"]:
        cause = " ".join(last["failure"].split())
        lines.append(text(f"{name} cannot be compared with {broker}: {cause}", "bold red"))
    if last["breaks"]:
        lines.append(text(f"{name} differed from {broker} {when}", "bold red"))
        lines += [text(f"• {' '.join(each['message'].split())}") for each in last["breaks"]]
    elif when:
        lines.append(text(f"{name} agreed with {broker} {when}", "green" if agrees(last) else ""))
    elif not last["failure"]:
        lines.append(text(f"{name} has yet to be compared with {broker}", "yellow"))
    if last["fingerprint"]:
        adopt = command(
            *("orders", "reconcile", "--adopt", last["fingerprint"], "--reason", "WHY"), home=home
        )
        lines.append(unbroken(f"If the broker's positions are right: {adopt}"))
    return Group(*lines)
