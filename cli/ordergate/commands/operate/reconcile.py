"""`orders reconcile`: compare an account with its broker, and settle the breaks."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from urllib.parse import quote

import typer

from ordergate.commands import options
from ordergate.commands.file_options import FileOptions
from ordergate.commands.options import option
from ordergate.commands.session import Session
from ordergate.failures import Refused, naming_options
from ordergate.views import order_view
from ordergate.views.status_view import resume_command
from ordergate.views.terminal import Json, lines, number, out, print_json, text
from ordergate_contracts.errors import BadInput, quoted, suggest

if TYPE_CHECKING:
    from ordergate.calls.api import Api

_OPTIONS = {"reason": "--reason", "how": "--how", "price": "--price", "time": "--time"}


def reconcile(
    session: Session,
    file_options: FileOptions,
    account: Annotated[
        str | None, option("NAME", "Only this account. For a statement: default.")
    ] = None,
    statement: Annotated[
        Path | None, option("FILE", "First compare with this export of the broker's positions.")
    ] = None,
    time: Annotated[
        str | None, option("TIME", "When the statement was true. Default: its own date, or now.")
    ] = None,
    settle: Annotated[
        str | None,
        option("FINGERPRINT", "Settle the breaks that were shown with this.", "--adopt"),
    ] = None,
    how: Annotated[
        str | None, option("WORD", "For one break: trade, adjustment, split or dismiss.")
    ] = None,
    price: Annotated[
        str | None, option("N", "For one break: the true price.", callback=options.digits)
    ] = None,
    reason: options.Reason = None,
) -> None:
    """Show how each account compares with its broker. Exits with 1 unless all agree."""
    if (settle is None) != (reason is None):
        raise BadInput("--adopt and --reason go together")
    if settle is None and (how or price):
        raise BadInput("--how and --price go with --adopt")
    if statement and settle:
        raise BadInput("--statement and --adopt are two steps: compare first, and then settle")
    if not statement and (time or file_options != FileOptions()):
        raise BadInput("--time and the options for reading an export go with --statement")
    api = session.connect("admin" if settle or statement else "viewer")
    now = api.get("/control/status")
    found = [each for each in now["reconciliations"] if account in (None, each["account"])]
    if account and not found:
        known = suggest(account, (each["account"] for each in now["reconciliations"]))
        raise BadInput(f"--account: there is no account {quoted(account)}; {known}")
    if statement:
        _compare(api, account or "default", statement, file_options, time, session)
    elif settle is not None:
        asked = {"fingerprint": settle, "reason": reason, "how": how, "price": price}
        _settle(api, found, asked, session)
    else:
        is_stale = "gateway" in now["missing_services"] and any(r["broker"] for r in found)
        views = [order_view.reconciliation(last, session.home) for last in found]
        if is_stale:
            views.append(text("The gateway is not running, so nothing is compared now.", "yellow"))
        session.show_all(found, lambda _: lines(*views), "There is no account.")
        raise typer.Exit(0 if all(map(order_view.agrees, found)) and not is_stale else 1)


def _compare(
    api: "Api", account: str, file: Path, read: FileOptions, time: str | None, session: Session
) -> None:
    from ordergate_contracts.values import iso, plain
    from ordergate_importers.statements.statement_file import read_statement

    said = read_statement(file, read.parse(), account)
    if said.positions is None:
        raise BadInput(f"{file} lists activity, but no positions; `ordergate book import` books it")
    if unread := said.unread_positions:
        # A holding that is left out would show as sold.
        raise BadInput(
            "\n".join([f"{file} is not compared, as some holdings were not read:", *unread])
        )
    snapshot = {
        "time": time or (said.as_of and iso(said.as_of)),
        "positions": {symbol: plain(held) for symbol, held in said.quantities().items()},
        "cash": {code: plain(amount) for code, amount in (said.cash or {}).items()} or None,
    }
    with naming_options(_OPTIONS):
        last = api.post(f"/accounts/{quote(account)}/snapshot", snapshot)
    notes = [*said.warnings, *([] if said.cash else ["it has no cash, so cash was not compared"])]
    if not last["is_latest"]:
        notes.append("a newer comparison stands, so this one was not kept")
    warnings = [text("warning: ", "yellow") + text(note) for note in notes]
    shown = order_view.reconciliation(last, session.home)
    session.show(last | {"warnings": notes}, shown, *warnings)
    raise typer.Exit(1 if last["breaks"] or last["pending"] else 0)


def _settle(api: "Api", found: list[Json], asked: Json, session: Session) -> None:
    for last in found:
        is_all = last["fingerprint"] == asked["fingerprint"]
        settled = [
            each
            for each in last["breaks"]
            if each["fingerprint"] == asked["fingerprint"] or (is_all and each["fingerprint"])
        ]
        if settled:
            break
    else:
        detail = "no account has those figures now; run `ordergate orders reconcile` again"
        raise Refused(detail, code="fingerprint_mismatch")
    with naming_options(_OPTIONS):
        after = api.post(f"/reconciliations/{last['account']}/settle", asked)
    if session.as_json:
        print_json(after)
        return
    for each in settled:
        is_balance = each["kind"] in ("position", "cash")
        figures = f"{number(each['ours'])} → {number(each['theirs'])}" if is_balance else "settled"
        out.print(text(f"{each['subject']}: {figures}", "bold"))
    if after["breaks"] or after["pending"]:
        out.print(order_view.reconciliation(after, session.home))
    if any(each["restricts"] for each in settled) and not any(
        each["restricts"] for each in after["breaks"]
    ):
        lift = resume_command({"account": last["account"]}, session.home, "--reduce-only")
        out.print(text(f"To let it open positions again: {lift}"), soft_wrap=True)
