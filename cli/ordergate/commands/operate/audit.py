"""`audit verify`, `export`, `explain` and `keys`."""

import re
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

import typer

from ordergate.commands import options
from ordergate.commands.options import argument, option
from ordergate.commands.session import Session
from ordergate.views.terminal import Json, err, table, text
from ordergate_contracts.errors import BadInput, quoted


def verify(
    session: Session,
    file: Annotated[
        Path | None, argument("[FILE]", "An export to check offline. Default: the stack.")
    ] = None,
    head: Annotated[
        Path | None, option("FILE", "A saved head, which the record must still hold.")
    ] = None,
    save_head: Annotated[
        Path | None, option("FILE", "If the record is intact, save its head here.")
    ] = None,
    key_ids: Annotated[
        list[str] | None, option("ID", "Trust only this key, and the head's. Repeatable.", "--key")
    ] = None,
    extract: Annotated[
        bool, typer.Option("--extract", help="Accept a filtered export, which may lack events.")
    ] = False,
) -> None:
    """Check each event against its seal, and name the first that was tampered with."""
    from ordergate.audit import files, sources, verifying

    for key_id in key_ids or []:
        if not re.fullmatch("[0-9a-f]{32}", key_id):
            raise BadInput(f"--key: must be a key's id of 32 hex digits, not {quoted(key_id)}")
    saved = sources.read_head(head) if head else None
    records = sources.from_file(file) if file else sources.from_api(session.connect("admin"))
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
    view = verifying.in_words(result, "\n".join(notes))
    session.show(result | {"head": latest and latest.as_json()}, view)
    if not result["ok"] or (save_head and not latest):
        raise typer.Exit(1)


def export(
    session: Session,
    output: Annotated[
        Path | None, option("FILE", "Default: standard output.", "--output", "-o")
    ] = None,
    form: Annotated[
        str | None, option("WORD", "jsonl or csv. Default: jsonl, or csv for a .csv.", "--format")
    ] = None,
    since: options.Since = None,
    until: options.Until = None,
    run: Annotated[str | None, option("ID", "Only this run.")] = None,
) -> None:
    """Write the record as JSON Lines, which can be verified offline, or as CSV."""
    from ordergate.audit import files, sources
    from ordergate.commands.time_span import read_span

    writers = {"jsonl": files.write_json_lines, "csv": files.write_csv}
    form = form or ("csv" if output and output.suffix.lower() == ".csv" else "jsonl")
    if form not in writers:
        raise BadInput(f"--format: must be jsonl or csv, not {quoted(form)}")
    if session.as_json and form == "csv" and not output:
        raise BadInput("--json: with CSV, give --output too")
    span = read_span(since, until)
    records = sources.from_api(session.connect("admin"), run_id=run, **span)
    withheld = 0

    def counting() -> Iterator[Json]:
        nonlocal withheld
        for record in records:
            withheld += bool(record.get("withheld"))
            yield record

    with files.replacing(output) if output else nullcontext(sys.stdout) as file:
        count = writers[form](counting(), file)
    if output:
        written = {"events": count, "withheld": withheld, "file": str(output)}
        session.show(written, f"Wrote {count:,} events to {output}.")
    if withheld:
        lack = f"The words of {withheld:,} events were withheld as other people's chat."
        err.print(text(f"{lack} For a whole copy, export as an admin.", "yellow"))


def explain(
    session: Session, order_id: Annotated[str, argument("ORDER_ID", "An order's, or a stop's.")]
) -> None:
    """Tell an order's whole story, from the sealed events."""
    from ordergate.audit import sources, story, story_view

    # A broker knows a stop that was placed again by its id with -2 or -3 on the end.
    order_id = re.sub(r"-\d+$", "", order_id.strip().upper())
    result = story.story_of(order_id, sources.from_api(session.connect("admin"), order_id=order_id))
    session.show(result, story_view.in_words)
    if result["fault"]:
        raise typer.Exit(1)


def keys(
    session: Session,
    retire: Annotated[
        str | None, option("ID", "Accept no more orders or seals from this key.")
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Retire it even if that stops trading.")
    ] = False,
    reason: options.Reason = None,
) -> None:
    """List the keys that sign orders and seals, or retire one."""
    if retire is not None:
        path = f"/keys/{quote(retire, safe='')}/retire"
        key = session.connect("admin").post(path, {"reason": reason, "force": force})
        session.show(key, f"{key['key_id']} is retired. Its seals so far still verify.")
        stopped = f"No {' or '.join(key['signs'])} will pass until you restart with a new key."
        replicas = "A replica that still holds it cannot seal, and its orders are refused."
        err.print(text(stopped if key["signs"] else replicas, "yellow"))
        return
    if force or reason:
        raise BadInput("--force and --reason go with --retire ID")
    listing = session.connect("viewer").get("/keys")
    rows = [[k["key_id"], k["public_key"], k["added_at"][:10], _use(k)] for k in listing["items"]]
    session.show(listing, table("Key", "Public key", "Added", "State", rows=rows))


def _use(key: Json) -> object:
    if key["retired_at"]:
        return text(f"retired {key['retired_at'][:10]}", "dim")
    return text(f"signs {' and '.join(key['signs'])}", "green") if key["signs"] else "still trusted"
