"""`orders`, and `orders resolve`, `cancel` and `reconcile`."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated
from urllib.parse import quote

import typer

from ordergate.commands import options
from ordergate.commands.options import argument, option
from ordergate.commands.session import Session
from ordergate.failures import Refused, Unusable
from ordergate.views import order_view
from ordergate.views.status_view import resume_command
from ordergate.views.terminal import Json, lines, out, print_json, text
from ordergate_contracts.errors import BadInput, quoted

if TYPE_CHECKING:
    from ordergate.calls.api import Api


OrderId = Annotated[str, argument("ORDER_ID", "`ordergate orders` lists them.")]

CANCEL_WAIT_SECONDS = 4
_OPTIONS = {
    "status": "--status",
    "filled_quantity": "--quantity",
    "average_price": "--price",
    "reason": "--reason",
}


def orders(
    context: typer.Context,
    session: Session,
    status: Annotated[str | None, option("WORD", "Such as uncertain, scheduled or filled.")] = None,
    working: Annotated[
        bool, typer.Option("--working", help="Only those that can still fill.")
    ] = False,
    account: Annotated[str | None, option("NAME", "Only this account's.")] = None,
    symbol: Annotated[str | None, option("TICKER", "Only this symbol.")] = None,
    run: Annotated[str | None, option("ID", "Only this run's.")] = None,
    limit: options.Limit = 20,
) -> None:
    """List orders, newest first; or resolve, cancel and reconcile them."""
    wanted = {"status": status, "working": working or None, "account": account}
    wanted |= {"symbol": symbol, "run_id": run}
    if name := context.invoked_subcommand:
        # An ignored --home would aim the command at another stack.
        if any(wanted.values()) or session != Session():
            raise BadInput(f"put the options after `{name}`")
        return

    api = session.connect("viewer")
    if account:
        api.get("/portfolio", account=account)  # a mistyped name must not read as "no orders"
    empty = "No order matches." if any(wanted.values()) else "There are no orders yet."
    session.show_page(api.get("/orders", limit=limit, **wanted), order_view.orders_table, empty)


def resolve(
    session: Session,
    order_id: OrderId,
    status: Annotated[
        str,
        option(
            "WORD",
            "filled, cancelled or rejected; or, if it is still working, accepted or "
            "partially_filled.",
        ),
    ],
    reason: Annotated[str, option("TEXT", "How you know. It goes on the record.")],
    quantity: Annotated[
        str | None,
        option("N", "All that has filled. For filled: the order's.", callback=options.digits),
    ] = None,
    price: Annotated[
        str | None,
        option("N", "The average price of all that has filled.", callback=options.digits),
    ] = None,
) -> None:
    """Resolve an uncertain order with what you found at the OMS or the broker."""
    found = {"status": "accepted" if status == "working" else status.replace("-", "_")}
    fields = {"filled_quantity": quantity, "average_price": price, "reason": reason}
    api = session.connect("approver")
    with _naming_options():
        order = api.post(f"{_path(order_id)}/resolve", found | fields)
    session.show(order, order_view.orders_table([order]))


def cancel(session: Session, order_id: OrderId, reason: options.Reason = None) -> None:
    """Cancel an order or a protective stop. Exits with 1 unless it is seen to end unfilled."""
    api = session.connect("approver")
    with _naming_options():
        api.post(f"{_path(order_id)}/cancel", {"reason": reason})
    (order,) = after_cancelling(api, [order_id])
    is_cancelled = not order_view.is_working(order) and order["status"] != "filled"
    if order_view.is_working(order):
        session.show(order, order_view.not_cancelled([order]))
    else:
        said = text("Cancelled", "bold") if is_cancelled else text("It filled first", "bold yellow")
        session.show(order, said, order_view.orders_table([order]))
    raise typer.Exit(0 if is_cancelled else 1)


def after_cancelling(api: "Api", order_ids: list[str]) -> list[Json]:
    """The orders once they have all ended, or as they stand after a short wait."""
    deadline = time.monotonic() + CANCEL_WAIT_SECONDS

    def latest(order_id: str) -> Json:
        while order_view.is_working(order := api.get(_path(order_id))):
            if time.monotonic() > deadline:
                break
            time.sleep(0.1)
        return dict(order)

    return [latest(order_id) for order_id in order_ids]


def reconcile(
    session: Session,
    account: Annotated[str | None, option("NAME", "Only this account.")] = None,
    adopt: Annotated[
        str | None,
        option(
            "FINGERPRINT", "Take the broker's positions, for the breaks that were shown with this."
        ),
    ] = None,
    reason: options.Reason = None,
) -> None:
    """Show how each account last compared with its broker. Exits with 1 unless all agree."""
    if (adopt is None) != (reason is None):
        raise BadInput("--adopt and --reason go together")
    api = session.connect("viewer" if adopt is None else "admin")
    now = api.get("/control/status")
    found = [each for each in now["reconciliations"] if account in (None, each["account"])]
    if account and not found:
        raise BadInput(f"--account: the gateway has no broker for {quoted(account)}")
    if adopt is not None:
        _adopt(api, found, {"fingerprint": adopt, "reason": reason}, session)
        return
    is_stale = bool(found) and "gateway" in now["missing_services"]
    views = [order_view.reconciliation(last, session.home) for last in found]
    if is_stale:
        views.append(text("The gateway is not running, so nothing is compared now.", "yellow"))
    empty = "Nothing is compared, as the gateway has served no account."
    session.show_all(found, lambda _: lines(*views), empty)
    raise typer.Exit(0 if all(map(order_view.agrees, found)) and not is_stale else 1)


def _adopt(api: "Api", found: list[Json], asked: Json, session: Session) -> None:
    if not (last := next((r for r in found if r["fingerprint"] == asked["fingerprint"]), None)):
        detail = "no account has those figures now; run `ordergate orders reconcile` again"
        raise Refused(detail, code="fingerprint_mismatch")
    with _naming_options():
        after = api.post(f"/reconciliations/{last['account']}/adopt", asked)
    if session.as_json:
        print_json(after)
        return
    for each in last["breaks"]:
        if each["kind"] == "position":
            out.print(text(f"{each['subject']}: {each['ours']} → {each['theirs']}", "bold"))
    out.print("Booked at the latest prices, so equity and today's P&L are as they were.")
    if after["breaks"]:
        out.print(order_view.reconciliation(after, session.home))
    else:
        lift = resume_command({"account": last["account"]}, session.home, "--reduce-only")
        out.print(text(f"To let it open positions again: {lift}"), soft_wrap=True)


def _path(order_id: str) -> str:
    if not order_id.strip("./"):
        raise BadInput(f"{quoted(order_id)} is not an order's id")
    return f"/orders/{quote(order_id, safe='')}"


@contextmanager
def _naming_options() -> Iterator[None]:
    try:
        yield
    except Unusable as error:
        field, _, cause = str(error).partition(": ")
        if field not in _OPTIONS:
            raise
        raise Unusable(**error.problem | {"detail": f"{_OPTIONS[field]}: {cause}"}) from None
