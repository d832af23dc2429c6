"""`approvals`, `approve` and `reject`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import quote

import typer

from ordergate.commands import options
from ordergate.failures import outcome_unknown
from ordergate.views.run_view import approval_summary, check_summary, is_last_approval, run_summary
from ordergate.views.terminal import Refused, command, dollars, err, out, print_json, text
from ordergate_contracts.errors import BadInput, quoted

if TYPE_CHECKING:
    from ordergate.calls.api import Api

Id = Annotated[
    str | None,
    typer.Argument(metavar="ID", help="Of the request or its run. Default: the only one pending."),
]
Fingerprint = Annotated[
    str | None,
    typer.Option(metavar="START", help="Decide only the proposal whose fingerprint starts so."),
]


def approvals(
    limit: options.Limit = 20,
    user: options.As = None,
    home: options.Home = None,
    as_json: options.Json = False,
) -> None:
    """List what is waiting for a person."""
    from ordergate.calls.api import connect

    listing = connect(home, user, "viewer").get("/approvals", limit=limit)
    if as_json:
        print_json(listing)
        return
    for approval in listing["items"]:
        out.print(approval_summary(approval))
        out.print()
    if listing["next"]:
        out.print("There are older ones too; raise --limit to see them.")
    hint = f"To decide (or use reject): {command('approve', 'ID', home=home)}"
    out.print(
        text(hint if listing["items"] else "Nothing is waiting for approval."), soft_wrap=True
    )


def approve(
    approval_id: Id = None,
    edit: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ACTION.FIELD=VALUE",
            help="Change quantity, limit_price, stop_loss or not_before: a1.quantity=20."
            " Repeatable.",
        ),
    ] = None,
    keep: Annotated[
        list[str] | None,
        typer.Option(metavar="ACTION", help="Keep only these actions. Repeatable."),
    ] = None,
    reason: options.Reason = None,
    fingerprint: Fingerprint = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    user: options.As = None,
    home: options.Home = None,
    as_json: options.Json = False,
) -> None:
    """Approve a proposal, or an edit or a part of it."""
    from ordergate.calls.api import connect

    changes: dict[str, Any] = {"action_ids": keep, "edits": _edits(edit)}
    api = connect(home, user, "approver")
    approval = _find(api, approval_id, fingerprint)
    if not yes and sys.stdin.isatty() and approval["status"] == "pending":
        changes["expects"] = _confirm(api, approval, changes)
    _decide(api, approval, {"outcome": "approve", "reason": reason} | changes, home, as_json)


def _confirm(api: "Api", approval: dict[str, Any], changes: dict[str, Any]) -> str:
    """Show the orders at the current prices, and return what approving them was said to do."""
    body = changes | {"fingerprint": approval["fingerprint"]}
    shown = api.post(f"/approvals/{approval['id']}/check", body)
    amends = any(changes.values())
    if shown["outcome"] == "blocked":
        err.print(check_summary(approval, shown, amends=amends), "")
        blocks = [each for each in shown["violations"] if each["severity"] == "block"]
        detail = f"policy blocks this {'edit' if amends else 'now'}. The request is still open"
        raise Refused(detail, code="edit_blocked", violations=blocks)
    err.print(approval_summary(approval), "")
    err.print(check_summary(approval, shown, amends=amends), "")
    count = sum(action["action"] != "HOLD" for action in shown["actions"])
    orders = f"{count} order{'' if count == 1 else 's'} worth {dollars(shown['notional_usd'])}"
    if not typer.confirm(f"Approve {orders}?", err=True):
        raise Refused("nothing was decided", code="not_confirmed")
    return "release" if is_last_approval(approval, shown, amends=amends) else "vote"


def reject(
    approval_id: Id = None,
    reason: options.Reason = None,
    fingerprint: Fingerprint = None,
    user: options.As = None,
    home: options.Home = None,
    as_json: options.Json = False,
) -> None:
    """Reject a proposal."""
    from ordergate.calls.api import connect

    api = connect(home, user, "approver")
    approval = _find(api, approval_id, fingerprint)
    _decide(api, approval, {"outcome": "reject", "reason": reason}, home, as_json)


def _find(api: "Api", given: str | None, fingerprint: str | None) -> dict[str, Any]:
    if given is None:
        pending = api.get("/approvals", limit=2)["items"]
        if len(pending) != 1:
            raise BadInput(
                "more than one is waiting; give an ID from `ordergate approvals`"
                if pending
                else "nothing is waiting for approval"
            )
        approval: dict[str, Any] = pending[0]
    else:
        name = quote(given, safe="")
        if name.startswith("run_"):
            if not (request := api.get(f"/runs/{name}")["approval"]):
                raise BadInput(f"{name} has not asked for approval")
            name = request["id"]
        approval = api.get(f"/approvals/{name}")
    if not approval["fingerprint"].startswith(fingerprint or ""):
        raise Refused(
            "the proposal is not the one with that fingerprint; look at it again",
            code="fingerprint_mismatch",
        )
    return approval


def _edits(given: list[str] | None) -> dict[str, dict[str, str]] | None:
    from ordergate_contracts.values import ungrouped

    edits: dict[str, dict[str, str]] = {}
    for each in given or []:
        target, _, value = each.rpartition("=")
        action_id, _, field = target.rpartition(".")
        if not (action_id and field and value):
            raise BadInput(f"--edit: write it as a1.quantity=20, not {quoted(each)}")
        if field in edits.setdefault(action_id, {}):
            raise BadInput(f"--edit: {target} is given twice")
        edits[action_id][field] = value if field == "not_before" else ungrouped(value, "--edit")
    return edits or None


def _decide(
    api: "Api", approval: dict[str, Any], decision: dict[str, Any], home: Path | None, as_json: bool
) -> None:
    from ordergate.calls.sending import follow

    run_id, body = approval["run_id"], decision | {"fingerprint": approval["fingerprint"]}
    advice = f"To see where it stands: {command('show', run_id, home=home)}"
    with outcome_unknown(advice, ("unavailable",), is_accepted=False, run_id=run_id):
        api.post(f"/approvals/{approval['id']}/decision", body)
    with outcome_unknown(f"Your decision is recorded. {advice}", is_accepted=True, run_id=run_id):
        run = follow(api, run_id)
    if as_json:
        print_json(run)
    else:
        out.print(run_summary(run))
        if run["status"] == "awaiting_approval":
            out.print("\nIt needs another approver. On the local stack: --as approver2")
    if decision["outcome"] == "approve" and run["reason"]:
        raise typer.Exit(1)
