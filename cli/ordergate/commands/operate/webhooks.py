"""`webhooks add`, `list` and `revoke`."""

from typing import Annotated
from urllib.parse import quote, urlsplit

from rich.console import RenderableType
from rich.text import Text

from ordergate.commands.options import argument, option
from ordergate.commands.session import Session
from ordergate.views.terminal import Json, counted, lines, table, text, timestamp, unbroken

Name = Annotated[str, argument("NAME", "The webhook.")]


def add(
    session: Session,
    name: Name,
    agent: Annotated[str, option("NAME", "The one agent that it may address.", "--agent")],
) -> None:
    """Add a webhook that acts as you, and print its secret URL once."""
    added = session.connect("trader").post("/webhooks", {"name": name, "agent": agent})
    about_port = (
        "TradingView calls only ports 80 and 443. Put a proxy with TLS in front, and use its "
        "address with this path. ORDERGATE_PUBLIC_URL sets the address shown here."
    )
    session.show(
        added,
        f"Added {name}, which sends signals to {agent} as {added['creator']}.",
        "Whoever has this URL can send them. Only a hash of it is kept, so save it now:",
        unbroken(added["url"], "bold"),
        None if urlsplit(added["url"]).port in (None, 80, 443) else about_port,
    )


def list_(session: Session) -> None:
    """List the webhooks, and why each last refused a message."""
    hint = session.command("webhooks", "add", "NAME", "--agent", "AGENT")
    empty = unbroken(f"There are no webhooks. To add one: {hint}")
    session.show_all(list(session.connect("admin").items("/webhooks")), _listing, empty)


def _listing(webhooks: list[Json]) -> RenderableType:
    rows = [
        [w["name"], w["agent"], w["creator"], _state(w), timestamp(w["last_used_at"] or "never")]
        for w in webhooks
    ]
    refusals = [
        text(f"{each['name']} refused its last message: ", "yellow") + text(each["last_refusal"])
        for each in webhooks
        if each["active"] and each["last_refusal"]
    ]
    headings = ("Webhook", "Agent", "Acts as", "State", "Last used (UTC)")
    return lines(table(*headings, rows=rows), *refusals)


def revoke(session: Session, name: Name) -> None:
    """End a webhook at once, and cancel its waiting runs."""
    revoked = session.connect("admin").post(f"/webhooks/{quote(name, safe='')}/revoke")
    count = revoked["cancelled_runs"]
    cancelled = f" Cancelled {counted(count, 'waiting run')}." if count else ""
    session.show(revoked, f"The webhook {revoked['name']} no longer works.{cancelled}")


def _state(webhook: Json) -> Text:
    if webhook["active"]:
        return text("active", "green")
    return text("revoked" if webhook["revoked_at"] else "creator revoked", "red")
