"""`orders`, and `orders resolve`, `cancel` and `reconcile`."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import quote

import typer

from ordergate.commands import options
from ordergate.commands.help_text import Command, Group
from ordergate.failures import Unusable
from ordergate.views import order_view
from ordergate.views.status_view import resume_command
from ordergate.views.terminal import Refused, out, print_json, text
from ordergate_contracts.errors import BadInput, quoted

if TYPE_CHECKING:
    from ordergate.calls.api import Api

app = typer.Typer(cls=Group, invoke_without_command=True, subcommand_metavar="[COMMAND]")

OrderId = Annotated[str, typer.Argument(metavar="ORDER_ID", help="`ordergate orders` lists them.")]

CANCEL_WAIT_SECONDS = 4
_OPTIONS = {
    "status": "--status",
    "filled_quantity": "--quantity",
    "average_price": "--price",
    "reason": "--reason",
}


@app.callback()
def orders(
    context: typer.Context,
    status: Annotated[
        str | None, typer.Option(metavar="WORD", help="Such as uncertain, scheduled or filled.")
    ] = None,
    working: Annotated[
        bool, typer.Option("--working", help="Only those that can still fill.")
    ] = False,
    account: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this account's.")
    ] = None,
    symbol: Annotated[str | None, typer.Option(metavar="TICKER", help="Only this symbol.")] = None,
    run: Annotated[str | None, typer.Option(metavar="ID", help="Only this run's.")] = None,
    limit: options.Limit = 20,
    user: options.As = None,
    home: options.Home = None,
    as_json: options.Json = False,
) -> None:
    """List orders, newest first; or resolve, cancel and reconcile them."""
    wanted = {"status": status, "working": working or None, "account": account}
    wanted |= {"symbol": symbol, "run_id": run}
    if name := context.invoked_subcommand:
        # An ignored --home would aim the command at another stack.
        if any([*wanted.values(), user, home, as_json]):
            raise BadInput(f"put the options after `{name}`")
        return
    from ordergate.calls.api import connect

    api = connect(home, user, "viewer")
    if account:
        api.get("/portfolio", account=account)  # a mistyped name must not read as "no orders"
    listing = api.get("/orders", limit=limit, **wanted)
    if as_json:
        print_json(listing)
    elif not listing["items"]:
        out.print("No order matches." if any(wanted.values()) else "There are no orders yet.")
    else:
        out.print(order_view.orders_table(listing["items"]))
        if listing["next"]:
            out.print("There are older ones too; raise --limit to see them.")


@app.command(cls=Command)
def resolve(
    order_id: OrderId,
    status: Annotated[
        str,
        typer.Option(
            metavar="WORD",
            help="filled, cancelled or rejected; or, if it is still working, accepted or "
            "partially_filled.",
        ),
    ],
    reason: Annotated[
        str, typer.Option(metavar="TEXT", help="How you know. It goes on the record.")
    ],
    quantity: Annotated[
        str | None,
        typer.Option(
            metavar="N",
            callback=options.digits,
            help="All that has filled. For filled: the order's.",
        ),
    ] = None,
    price: Annotated[
        str | None,
        typer.Option(
            metavar="N", callback=options.digits, help="The average price of all that has filled."
        ),
    ] = None,
    user: options.As = None,
    home: options.Home = None,
    as_json: options.Json = False,
) -> None:
    """Settle an uncertain order with what you found at the OMS or the broker."""
    from ordergate.calls.api import connect

    found = {"status": "accepted" if status == "working" else status.replace("-", "_")}
    figures = {"filled_quantity": quantity, "average_price": price, "reason": reason}
    api = connect(home, user, "approver")
    with _naming_options():
        order = api.post(f"{_path(order_id)}/resolve", found | figures)
    if as_json:
        print_json(order)
    else:
        out.print(order_view.orders_table([order]))


@app.command(cls=Command)
def cancel(
    order_id: OrderId,
    reason: options.Reason = None,
    user: options.As = None,
    home: options.Home = None,
    as_json: options.Json = False,
) -> None:
    """Cancel an order or a protective stop. Exits with 1 unless it is seen to end unfilled."""
    from ordergate.calls.api import connect

    api = connect(home, user, "approver")
    with _naming_options():
        api.post(f"{_path(order_id)}/cancel", {"reason": reason})
    (order,) = after_cancelling(api, [order_id])
    is_cancelled = not order_view.is_working(order) and order["status"] != "filled"
    if as_json:
        print_json(order)
    elif order_view.is_working(order):
        out.print(order_view.not_cancelled([order]))
    else:
        said = text("Cancelled", "bold") if is_cancelled else text("It filled first", "bold yellow")
        out.print(said, order_view.orders_table([order]))
    raise typer.Exit(0 if is_cancelled else 1)


def after_cancelling(api: "Api", order_ids: list[str]) -> list[dict[str, Any]]:
    """The orders once they have all ended, or as they stand after a short wait."""
    give_up = time.monotonic() + CANCEL_WAIT_SECONDS
    found: dict[str, dict[str, Any]] = {}
    for order_id in order_ids:
        while order_view.is_working(order := api.get(_path(order_id))):
            if time.monotonic() > give_up:
                break
            time.sleep(0.1)
        found[order_id] = order
    return list(found.values())


@app.command(cls=Command)
def reconcile(
    account: Annotated[str | None, typer.Option(metavar="NAME", help="Only this account.")] = None,
    adopt: Annotated[
        str | None,
        typer.Option(
            metavar="FINGERPRINT",
            help="Take the broker's positions, for the breaks that were shown with this.",
        ),
    ] = None,
    reason: options.Reason = None,
    user: options.As = None,
    home: options.Home = None,
    as_json: options.Json = False,
) -> None:
    """Show how each account last compared with its broker. Exits with 1 unless all agree."""
    from ordergate.calls.api import connect

    if (adopt is None) != (reason is None):
        raise BadInput("--adopt and --reason go together")
    api = connect(home, user, "viewer" if adopt is None else "admin")
    now = api.get("/control/status")
    found = [each for each in now["reconciliations"] if account in (None, each["account"])]
    if account and not found:
        raise BadInput(f"--account: the gateway has no broker for {quoted(account)}")
    if adopt is not None:
        _adopt(api, found, {"fingerprint": adopt, "reason": reason}, home, as_json)
        return
    is_stale = bool(found) and "gateway" in now["missing_services"]
    if as_json:
        print_json({"items": found, "next": None})
    else:
        for last in found:
            out.print(order_view.reconciliation(last, home))
        if is_stale:
            out.print(text("The gateway is not running, so nothing is compared now.", "yellow"))
        if not found:
            out.print("Nothing is compared, as the gateway has served no account.")
    raise typer.Exit(0 if all(map(order_view.agrees, found)) and not is_stale else 1)


def _adopt(
    api: "Api", found: list[dict[str, Any]], asked: dict[str, Any], home: Path | None, as_json: bool
) -> None:
    if not (last := next((r for r in found if r["fingerprint"] == asked["fingerprint"]), None)):
        detail = "no account has those figures now; run `ordergate orders reconcile` again"
        raise Refused(detail, code="fingerprint_mismatch")
    with _naming_options():
        after = api.post(f"/reconciliations/{last['account']}/adopt", asked)
    if as_json:
        print_json(after)
        return
    for each in last["breaks"]:
        if each["kind"] == "position":
            out.print(text(f"{each['subject']}: {each['ours']} → {each['theirs']}", "bold"))
    out.print("Booked at the latest prices, so equity and today's P&L are as they were.")
    if after["breaks"]:
        out.print(order_view.reconciliation(after, home))
    else:
        lift = resume_command({"account": last["account"]}, home, "--reduce-only")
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
