"""`ordergate chat`."""

import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import RenderableType

from ordergate.commands.options import argument, option
from ordergate.commands.session import Session
from ordergate.failures import Refused, Unusable
from ordergate.views.terminal import Json, err, out, table, text, timestamp
from ordergate_contracts.errors import BadInput

if TYPE_CHECKING:
    from ordergate.calls.chat import Chat


def chat(
    session: Session,
    message: Annotated[
        str | None, argument("MESSAGE", "Send this alone. Default: talk until Ctrl-D.")
    ] = None,
    continue_: Annotated[
        bool, typer.Option("--continue", "-c", help="Go on with your last conversation.")
    ] = False,
    conversation: Annotated[str | None, option("ID", "Go on with this conversation.")] = None,
    listing: Annotated[bool, typer.Option("--list", help="List your conversations.")] = False,
    agent: Annotated[
        str | None, option("NAME", "For a new conversation. Default: assistant.")
    ] = None,
) -> None:
    """Talk to the assistant, which trades a paper account."""
    from ordergate.calls.chat import Chat

    if sum([continue_, conversation is not None, listing, agent is not None]) > 1:
        raise BadInput("give only one of --continue, --conversation, --list and --agent")
    if listing and message is not None:
        raise BadInput("--list takes no message")
    if conversation == "":
        raise BadInput("--conversation: is empty")
    api = session.connect("trader")
    if listing:
        found = list(api.items("/conversations"))
        session.show_all(found, _conversations, "You have no conversations yet.")
        return
    if continue_:
        if not (last := api.get("/conversations", limit=1)["items"]):
            raise BadInput("--continue: you have no conversation yet")
        conversation = last[0]["id"]
    dialog = Chat(api, agent or "assistant", conversation, session.home, session.as_json)
    at_terminal = sys.stdin.isatty() and not session.as_json
    if conversation:
        dialog.load_history(print_recent=message is None and not session.as_json)
    if message is None and at_terminal:
        _converse(dialog)
        return
    for line in [message] if message is not None else filter(str.strip, sys.stdin):
        turn = dialog.send(line.strip())
        with suppress(EOFError):
            dialog.print_updates(may_ask=at_terminal)
        if turn["status"] != "completed":
            raise typer.Exit(1)


def _converse(dialog: "Chat") -> None:
    with suppress(ImportError):
        import readline  # gives input() its editing keys and history

        # Or each line of a pasted document would be a message, and its "y" would confirm a card.
        readline.parse_and_bind("set enable-bracketed-paste on")

    out.print(text("Paper account. Nothing changes until you confirm it. Ctrl-D leaves.", "dim"))
    with suppress(EOFError):
        while True:
            dialog.print_updates(may_ask=True)
            out.print()
            if (line := input("you> ").strip()) in ("exit", "quit"):
                break
            try:
                if line:
                    dialog.send(_with_paste_quoted(line))
            except KeyboardInterrupt:
                out.print("Stopped.")
            except (Refused, Unusable) as failure:
                err.print(text(failure, "red"))
    if dialog.conversation:
        out.print(text(f"\nTo go on: {dialog.resume_command()}", "dim"), soft_wrap=True)


def _with_paste_quoted(typed: str) -> str:
    """Enter sends, so several lines were pasted. Only the first can hold what was typed."""
    first, *pasted = typed.splitlines()
    return "\n".join([first, *(f"> {line}" for line in pasted)])


def _conversations(items: list[Json]) -> RenderableType:
    rows = [(each["id"], timestamp(each["spoken_at"])[:-3], each["title"]) for each in items]
    return table("Conversation", "Last message (UTC)", "Began with", rows=rows)
