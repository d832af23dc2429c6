"""`webhooks add`, `list` and `revoke`."""

from typing import Annotated, Any
from urllib.parse import quote, urlsplit

import typer
from rich.text import Text

from ordergate.commands import options
from ordergate.commands.help_text import Command, Group
from ordergate.views.terminal import command, out, print_json, table, text, unbroken

app = typer.Typer(
    help="URLs that let TradingView send signals to one agent.", no_args_is_help=True, cls=Group
)

Name = Annotated[str, typer.Argument(metavar="NAME", help="The webhook.")]


@app.command(cls=Command)
def add(
    name: Name,
    agent: Annotated[
        str, typer.Option("--agent", metavar="NAME", help="The one agent that it may address.")
    ],
    user: options.As = None,
    home: options.Home = None,
    as_json: options.Json = False,
) -> None:
    """Add a webhook that acts as you, and print its secret URL once."""
    from ordergate.calls.api import connect

    added = connect(home, user, "trader").post("/webhooks", {"name": name, "agent": agent})
    if as_json:
        print_json(added)
        return
    out.print(text(f"Added {name}, which sends signals to {agent} as {added['creator']}."))
    out.print("Whoever has this URL can send them. Only a hash of it is kept, so save it now:")
    out.print(text(added["url"], "bold"), soft_wrap=True)
    if urlsplit(added["url"]).port not in (None, 80, 443):
        out.print(
            "TradingView calls only ports 80 and 443. Put a proxy with TLS in front, and use its "
            "address with this path. ORDERGATE_PUBLIC_URL sets the address shown here."
        )


@app.command("list", cls=Command)
def list_webhooks(
    user: options.As = None, home: options.Home = None, as_json: options.Json = False
) -> None:
    """List the webhooks, and why each last refused a message."""
    from ordergate.calls.api import connect

    api = connect(home, user, "admin")
    listing = api.get("/webhooks", limit=500)
    while listing["next"]:
        page = api.get("/webhooks", limit=500, cursor=listing["next"])
        listing = {"items": listing["items"] + page["items"], "next": page["next"]}
    if as_json:
        print_json(listing)
        return
    if not listing["items"]:
        hint = command("webhooks", "add", "NAME", "--agent", "AGENT", home=home)
        out.print(unbroken(f"There are no webhooks. To add one: {hint}"))
        return
    rows = [
        [
            *(each["name"], each["agent"], each["creator"], _state(each)),
            (each["last_used_at"] or "never")[:19].replace("T", " "),
        ]
        for each in listing["items"]
    ]
    out.print(table("Webhook", "Agent", "Acts as", "State", "Last used (UTC)", rows=rows))
    for each in listing["items"]:
        if each["active"] and each["last_refusal"]:
            heading = text(f"{each['name']} refused its last message: ", "yellow")
            out.print(heading + text(each["last_refusal"]))


@app.command(cls=Command)
def revoke(
    name: Name, user: options.As = None, home: options.Home = None, as_json: options.Json = False
) -> None:
    """End a webhook at once, and cancel its waiting runs."""
    from ordergate.calls.api import connect

    revoked = connect(home, user, "admin").post(f"/webhooks/{quote(name, safe='')}/revoke")
    if as_json:
        print_json(revoked)
        return
    count = revoked["cancelled_runs"]
    cancelled = f" Cancelled {count} waiting run{'s' * (count != 1)}." if count else ""
    out.print(text(f"The webhook {revoked['name']} no longer works.{cancelled}"))


def _state(webhook: dict[str, Any]) -> Text:
    if webhook["active"]:
        return text("active", "green")
    return text("revoked" if webhook["revoked_at"] else "creator revoked", "red")
