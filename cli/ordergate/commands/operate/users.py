"""`users add`, `list` and `revoke`."""

from typing import Annotated
from urllib.parse import quote

import typer

from ordergate.commands import options
from ordergate.commands.help_text import Command, Group
from ordergate.views.terminal import out, print_json, table, text

app = typer.Typer(help="Who may use the HTTP API.", no_args_is_help=True, cls=Group)

Name = Annotated[str, typer.Argument(metavar="NAME", help="The user.")]


@app.command(cls=Command)
def add(
    name: Name,
    role: Annotated[
        str, typer.Option(metavar="WORD", help="viewer, trader, approver or admin.")
    ] = "viewer",
    plan: Annotated[str, typer.Option(metavar="WORD", help="free, pro or premium.")] = "premium",
    agents: Annotated[
        list[str] | None,
        typer.Option(
            "--agent",
            "--agents",
            metavar="NAME",
            help="Only these agents may be addressed. Repeatable.",
        ),
    ] = None,
    user: options.As = None,
    home: options.Home = None,
    as_json: options.Json = False,
) -> None:
    """Add a user, and print a sign-in link and their token, once."""
    from ordergate.calls.api import connect

    allowed = [agent for given in agents or [] for agent in given.split(",")] or None
    body = {"name": name, "role": role, "plan": plan, "agents": allowed}
    added = connect(home, user, "admin").post("/users", body)
    if as_json:
        print_json(added)
        return
    out.print(f"Added {name} as {added['role']}. This link signs them in, once, within the hour:")
    out.print(text(added["sign_in_url"]), soft_wrap=True)
    out.print("Only a hash of their token is kept, so save it now:")
    out.print(text(added["token"], "bold"), soft_wrap=True)


@app.command("list", cls=Command)
def list_users(
    user: options.As = None, home: options.Home = None, as_json: options.Json = False
) -> None:
    """List the users."""
    from ordergate.calls.api import connect

    api = connect(home, user, "admin")
    listing = api.get("/users", limit=500)
    while listing["next"]:
        page = api.get("/users", limit=500, cursor=listing["next"])
        listing = {"items": listing["items"] + page["items"], "next": page["next"]}
    if as_json:
        print_json(listing)
        return
    rows = [
        [
            *(each["name"], each["role"], each["plan"], ", ".join(each["agents"] or ["all"])),
            text("revoked", "red") if each["revoked_at"] else text("active", "green"),
        ]
        for each in listing["items"]
    ]
    out.print(table("User", "Role", "Plan", "Agents", "Token", rows=rows))


@app.command(cls=Command)
def revoke(
    name: Name, user: options.As = None, home: options.Home = None, as_json: options.Json = False
) -> None:
    """End a user's token, at once."""
    from ordergate.calls.api import connect

    revoked = connect(home, user, "admin").post(f"/users/{quote(name, safe='')}/revoke")
    if as_json:
        print_json(revoked)
    else:
        out.print(f"The token of {revoked['name']} no longer works.")
