"""`ordergate chat`."""

import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ordergate.commands import options
from ordergate.failures import Unusable
from ordergate.views.terminal import Refused, err, out, print_json, table, text
from ordergate_contracts.errors import BadInput

if TYPE_CHECKING:
    from ordergate.calls.chatting import Chat

_PAGE = 500


def chat(
    message: Annotated[
        str | None,
        typer.Argument(metavar="MESSAGE", help="Send this alone. Default: talk until Ctrl-D."),
    ] = None,
    go_on: Annotated[
        bool, typer.Option("--continue", "-c", help="Go on with your last conversation.")
    ] = False,
    conversation: Annotated[
        str | None, typer.Option(metavar="ID", help="Go on with this conversation.")
    ] = None,
    listing: Annotated[bool, typer.Option("--list", help="List your conversations.")] = False,
    agent: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="For a new conversation. Default: assistant."),
    ] = None,
    user: options.As = None,
    home: options.Home = None,
    as_json: options.Json = False,
) -> None:
    """Talk to the assistant, which trades a paper account."""
    from ordergate.calls.api import connect
    from ordergate.calls.chatting import Chat

    if sum([go_on, conversation is not None, listing, agent is not None]) > 1:
        raise BadInput("give only one of --continue, --conversation, --list and --agent")
    if listing and message is not None:
        raise BadInput("--list takes no message")
    if conversation == "":
        raise BadInput("--conversation: is empty")
    api = connect(home, user, "trader")
    if listing:
        page = api.get("/conversations", limit=_PAGE)
        while page["next"]:
            older = api.get("/conversations", limit=_PAGE, cursor=page["next"])
            page = older | {"items": page["items"] + older["items"]}
        _print_list(page, as_json)
        return
    if go_on:
        if not (last := api.get("/conversations", limit=1)["items"]):
            raise BadInput("--continue: you have no conversation yet")
        conversation = last[0]["id"]
    talk = Chat(api, agent or "assistant", conversation, home, as_json)
    at_terminal = sys.stdin.isatty() and not as_json
    if conversation:
        talk.recall(aloud=message is None and not as_json)
    if message is None and at_terminal:
        _converse(talk)
        return
    for line in [message] if message is not None else filter(str.strip, sys.stdin):
        turn = talk.say(line.strip())
        with suppress(EOFError):
            talk.catch_up(may_ask=at_terminal)
        if turn["status"] != "completed":
            raise typer.Exit(1)


def _converse(talk: "Chat") -> None:
    with suppress(ImportError):
        import readline  # gives input() its editing keys and history

        # Or each line of a pasted document would be a message, and its "y" would confirm a card.
        readline.parse_and_bind("set enable-bracketed-paste on")

    out.print(text("Paper account. Nothing changes until you confirm it. Ctrl-D leaves.", "dim"))
    with suppress(EOFError):
        while True:
            talk.catch_up(may_ask=True)
            out.print()
            if (line := input("you> ").strip()) in ("exit", "quit"):
                break
            try:
                if line:
                    talk.say(_with_paste_quoted(line))
            except KeyboardInterrupt:
                out.print("Stopped.")
            except (Refused, Unusable) as failure:
                err.print(text(failure, "red"))
    if talk.conversation:
        out.print(text(f"\nTo go on: {talk.resume_command()}", "dim"), soft_wrap=True)


def _with_paste_quoted(typed: str) -> str:
    """Enter sends, so several lines were pasted. Only the first can hold what was typed."""
    first, *pasted = typed.splitlines()
    return "\n".join([first, *(f"> {line}" for line in pasted)])


def _print_list(listing: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(listing)
    elif rows := [
        (each["id"], each["spoken_at"][:16].replace("T", " "), each["title"])
        for each in listing["items"]
    ]:
        out.print(table("Conversation", "Last message (UTC)", "Began with", rows=rows))
    else:
        out.print("You have no conversations yet.")
