"""`users add`, `list` and `revoke`."""

from typing import Annotated
from urllib.parse import quote

from ordergate.commands.options import argument, option
from ordergate.commands.session import Session
from ordergate.views.terminal import table, text, unbroken

Name = Annotated[str, argument("NAME", "The user.")]


def add(
    session: Session,
    name: Name,
    role: Annotated[str, option("WORD", "viewer, trader, approver or admin.")] = "viewer",
    plan: Annotated[str, option("WORD", "free, pro or premium.")] = "premium",
    agents: Annotated[
        list[str] | None,
        option("NAME", "Only these agents may be addressed. Repeatable.", "--agent", "--agents"),
    ] = None,
) -> None:
    """Add a user, and print a sign-in link and their token, once."""
    allowed = [agent for given in agents or [] for agent in given.split(",")] or None
    body = {"name": name, "role": role, "plan": plan, "agents": allowed}
    added = session.connect("admin").post("/users", body)
    session.show(
        added,
        f"Added {name} as {added['role']}. This link signs them in, once, within the hour:",
        unbroken(added["sign_in_url"]),
        "Only a hash of their token is kept, so save it now:",
        unbroken(added["token"], "bold"),
    )


def list_(session: Session) -> None:
    """List the users."""
    users = list(session.connect("admin").items("/users"))
    rows = [
        [
            *(each["name"], each["role"], each["plan"], ", ".join(each["agents"] or ["all"])),
            text("revoked", "red") if each["revoked_at"] else text("active", "green"),
        ]
        for each in users
    ]
    view = table("User", "Role", "Plan", "Agents", "Token", rows=rows)
    session.show({"items": users, "next": None}, view)


def revoke(session: Session, name: Name) -> None:
    """End a user's token, at once."""
    revoked = session.connect("admin").post(f"/users/{quote(name, safe='')}/revoke")
    session.show(revoked, f"The token of {revoked['name']} no longer works.")
