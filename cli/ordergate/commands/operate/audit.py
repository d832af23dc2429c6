"""`audit verify`, `export`, `explain` and `keys`."""

import re
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote

import typer

from ordergate.commands import options
from ordergate.commands.help_text import Command, Group
from ordergate.views.terminal import err, out, print_json, table, text
from ordergate_contracts.errors import BadInput, quoted

app = typer.Typer(help="Check, export and explain the record.", no_args_is_help=True, cls=Group)


def _option(*names: str, metavar: str, help: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, show_default=False)


@app.command(cls=Command)
def verify(
    file: Annotated[
        Path | None,
        typer.Argument(metavar="[FILE]", help="An export to check offline. Default: the stack."),
    ] = None,
    head: Annotated[
        Path | None,
        _option("--head", metavar="FILE", help="A saved head, which the record must still hold."),
    ] = None,
    save_head: Annotated[
        Path | None,
        _option("--save-head", metavar="FILE", help="If the record is intact, save its head here."),
    ] = None,
    key_ids: Annotated[
        list[str] | None,
        _option("--key", metavar="ID", help="Trust only this key, and the head's. Repeatable."),
    ] = None,
    extract: Annotated[
        bool, typer.Option("--extract", help="Accept a filtered export, which may lack events.")
    ] = False,
    user: options.As = None,
    home: options.Home = None,
    as_json: options.Json = False,
) -> None:
    """Check each event against its seal, and name the first that was tampered with."""
    from ordergate.audit import files, sources, verifying
    from ordergate.calls.api import connect

    for key_id in key_ids or []:
        if not re.fullmatch("[0-9a-f]{32}", key_id):
            raise BadInput(f"--key: must be a key's id of 32 hex digits, not {quoted(key_id)}")
    saved = sources.read_head(head) if head else None
    records = sources.from_file(file) if file else sources.from_api(connect(home, user, "admin"))
    verification = verifying.Verification(records, saved, key_ids or [])
    if save_head and verification.check.is_extract:
        raise BadInput("--save-head: needs the whole record, and this export was filtered")
    if verification.check.is_extract and not extract:
        raise BadInput("this export says that it was filtered; if you expect that, add --extract")
    result = verification.run()
    latest = verification.check.head()
    notes = [f"the record still holds {head}"] if head and result["ok"] else []
    if save_head and latest:
        with files.replacing(save_head) as new:
            print(latest.model_dump_json(), file=new)
        notes.append(f"saved to {save_head}; keep it out of the database's reach")
    elif save_head:
        notes.append("not saved")
    if as_json:
        print_json(result | {"head": latest and latest.as_json()})
    else:
        out.print(verifying.in_words(result, "\n".join(notes)))
    if not result["ok"] or (save_head and not latest):
        raise typer.Exit(1)


@app.command(cls=Command)
def export(
    output: Annotated[
        Path | None,
        _option("--output", "-o", metavar="FILE", help="Default: standard output."),
    ] = None,
    form: Annotated[
        str | None,
        _option(
            "--format", metavar="WORD", help="jsonl or csv. Default: jsonl, or csv for a .csv."
        ),
    ] = None,
    since: Annotated[
        str | None,
        _option(
            "--since", metavar="TIME", help="From this date or ISO time, or a span such as 7d."
        ),
    ] = None,
    until: Annotated[
        str | None, _option("--until", metavar="TIME", help="Before this date or ISO time.")
    ] = None,
    run: Annotated[str | None, _option("--run", metavar="ID", help="Only this run.")] = None,
    user: options.As = None,
    home: options.Home = None,
    as_json: options.Json = False,
) -> None:
    """Write the record as JSON Lines, which can be verified offline, or as CSV."""
    from ordergate.audit import files, sources
    from ordergate.calls.api import connect
    from ordergate.commands.time_span import read_span

    writers = {"jsonl": files.write_json_lines, "csv": files.write_csv}
    form = form or ("csv" if output and output.suffix.lower() == ".csv" else "jsonl")
    if form not in writers:
        raise BadInput(f"--format: must be jsonl or csv, not {quoted(form)}")
    if as_json and form == "csv" and not output:
        raise BadInput("--json: with CSV, give --output too")
    span = read_span(since, until)
    records = sources.from_api(connect(home, user, "admin"), run_id=run, **span)
    withheld = 0

    def counted() -> Iterator[dict[str, Any]]:
        nonlocal withheld
        for record in records:
            withheld += bool(record.get("withheld"))
            yield record

    with files.replacing(output) if output else nullcontext(sys.stdout) as file:
        count = writers[form](counted(), file)
    if output and as_json:
        print_json({"events": count, "withheld": withheld, "file": str(output)})
    elif output:
        out.print(text(f"Wrote {count:,} events to {output}."))
    if withheld:
        lack = f"The words of {withheld:,} events were withheld as other people's chat."
        err.print(text(f"{lack} For a whole copy, export as an admin.", "yellow"))


@app.command(cls=Command)
def explain(
    order_id: Annotated[str, typer.Argument(metavar="ORDER_ID", help="An order's, or a stop's.")],
    user: options.As = None,
    home: options.Home = None,
    as_json: options.Json = False,
) -> None:
    """Tell an order's whole story, from the sealed events."""
    from ordergate.audit import sources, story, story_view
    from ordergate.calls.api import connect

    # A broker knows a stop that was placed again by its id with -2 or -3 on the end.
    order_id = re.sub(r"-\d+$", "", order_id.strip().upper())
    told = story.tell(order_id, sources.from_api(connect(home, user, "admin"), order_id=order_id))
    if as_json:
        print_json(told)
    else:
        out.print(story_view.in_words(told))
    if told["fault"]:
        raise typer.Exit(1)


@app.command(cls=Command)
def keys(
    retire: Annotated[
        str | None,
        _option("--retire", metavar="ID", help="Accept no more orders or seals from this key."),
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Retire it even if that stops trading.")
    ] = False,
    reason: options.Reason = None,
    user: options.As = None,
    home: options.Home = None,
    as_json: options.Json = False,
) -> None:
    """List the keys that sign orders and seals, or retire one."""
    from ordergate.calls.api import connect

    if retire is not None:
        path = f"/keys/{quote(retire, safe='')}/retire"
        key = connect(home, user, "admin").post(path, {"reason": reason, "force": force})
        if as_json:
            print_json(key)
        else:
            out.print(text(f"{key['key_id']} is retired. Its seals so far still verify."))
        stopped = f"No {' or '.join(key['signs'])} will pass until you restart with a new key."
        doubt = "A replica that still holds it cannot seal, and its orders are refused."
        err.print(text(stopped if key["signs"] else doubt, "yellow"))
        return
    if force or reason:
        raise BadInput("--force and --reason go with --retire ID")
    listing = connect(home, user, "viewer").get("/keys")
    if as_json:
        print_json(listing)
        return
    rows = [[k["key_id"], k["public_key"], k["added_at"][:10], _use(k)] for k in listing["items"]]
    out.print(table("Key", "Public key", "Added", "State", rows=rows))


def _use(key: dict[str, Any]) -> object:
    if key["retired_at"]:
        return text(f"retired {key['retired_at'][:10]}", "dim")
    return text(f"signs {' and '.join(key['signs'])}", "green") if key["signs"] else "still trusted"
