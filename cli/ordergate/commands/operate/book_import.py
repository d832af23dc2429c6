"""`ordergate book import`: load a broker's positions or activity into the book."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import RenderableType

from ordergate.commands.file_options import FileOptions
from ordergate.commands.operate.book import Account, account_path
from ordergate.commands.options import argument, option
from ordergate.commands.session import Session
from ordergate.failures import Refused, Unusable
from ordergate.views.terminal import Json, counted, err, lines, number, sections, table, text
from ordergate_contracts.errors import BadInput

if TYPE_CHECKING:
    from ordergate_importers.statements.statement import Statement

_MOST_NAMED = 30
_SKIP = "Mend them, or use --skip-unread to book the rest."
_LEFT_OUT = {
    "repeated": "Imported before",
    "matched": "In the journal already, as fills or other entries",
    "in_positions": "Included in a statement of positions",
    "unreported": "Left for the reports of working orders",
}


def import_(
    file: Annotated[Path, argument("FILE", "A broker's export: CSV, .xlsx, Flex XML or OFX.")],
    session: Session,
    file_options: FileOptions,
    account: Account = "default",
    as_of: Annotated[
        str | None,
        option("TIME", "When the positions were held, or now. Default: as the file says."),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only show what would change.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Book it without asking.")] = False,
    skip_unread: Annotated[
        bool, typer.Option("--skip-unread", help="Book the rest, if some rows cannot be booked.")
    ] = False,
) -> None:
    """Load a broker's positions or activity into the book, after showing what would change."""
    from ordergate_importers.statements.statement_file import read_statement

    path = account_path(account, "import")
    statement = read_statement(file, file_options.parse(), account)
    # Activity that was not understood still shows in a statement's positions, if it has them.
    unread = (
        statement.unread_activity if statement.positions is None else statement.unread_positions
    )
    if unread and not skip_unread:
        more = [f"and {len(unread) - _MOST_NAMED:,} more"] * (len(unread) > _MOST_NAMED)
        first = f"{file}: {counted(len(unread), 'row')} cannot be read, so nothing was booked:"
        detail = "\n".join([first, *unread[:_MOST_NAMED], *more, _SKIP])
        raise Unusable(detail, code="bad_input", unread=unread)
    body = _body(file, statement, as_of) | {"skip_refused": skip_unread}
    api = session.connect("admin")

    def send(**more: object) -> Json:
        try:
            answer: Json = api.post(path, body | more)
        except Unusable as error:
            if "refused" not in error.problem:
                raise
            rename = " --read-as NAME=SYMBOL gives a row another symbol."
            detail = f"{file}: {error}\n{_SKIP}{rename}"
            raise Unusable(**error.problem | {"detail": detail}) from None
        skipped = [*statement.unread_positions, *statement.unread_activity, *answer.pop("refused")]
        return answer | {"skipped": skipped, "warnings": statement.warnings + answer["warnings"]}

    answer = send(dry_run=dry_run or not yes)
    if yes or dry_run or not answer["booked"]:
        session.show(answer | {"dry_run": dry_run}, _changes, _outcome)
        return
    err.print(_changes(answer), "")
    question = f"Book {_entries(answer)} in the account {account}?"
    if not _confirmed(question):
        raise Refused("nothing was booked; --yes books it without asking", code="not_confirmed")
    session.show(send(fingerprint=answer["fingerprint"]), _outcome)


def _confirmed(question: str) -> bool:
    try:
        return typer.confirm(question, err=True)
    except typer.Abort:
        if sys.stdin.isatty():
            raise
        err.print()
        return False  # a script, with no answer to give


def _body(file: Path, statement: "Statement", as_of: str | None) -> Json:
    from ordergate_contracts.messages.statements import MAX_ROWS
    from ordergate_contracts.values import to_time

    if (count := max(len(statement.activity or []), len(statement.positions or []))) > MAX_ROWS:
        raise BadInput(
            f"{file}: it has {count:,} entries, and one import books up to {MAX_ROWS:,}; "
            "export a shorter period at a time"
        )
    time = statement.as_of
    try:
        time = time if as_of is None else None if as_of == "now" else to_time(as_of)
    except ValueError as error:
        raise BadInput(f"--as-of: {error}") from None
    return replace(statement, as_of=time).as_import().model_dump(mode="json", exclude_defaults=True)


def _changes(answer: Json) -> RenderableType:
    from ordergate_domain.wording.book_words import amount_in

    held = [
        [each["symbol"], *(number(each[key]) for key in ("before", "after", "cost_after"))]
        for each in answer["positions"]
    ]
    cash = [
        [each["currency"], *(amount_in(each[key], each["currency"]) for key in ("before", "after"))]
        for each in answer["cash"]
    ]
    notes = [
        *(
            text(f"{words}: {counted(answer[key], 'row')}")
            for key, words in _LEFT_OUT.items()
            if answer[key]
        ),
        *(text("skipped: ", "red") + text(each) for each in answer["skipped"]),
        *(text("warning: ", "yellow") + text(each) for each in answer["warnings"]),
    ]
    return sections(
        table("Symbol", ">Before", ">After", ">Average cost", rows=held) if held else None,
        table("Cash", ">Before", ">After", rows=cash) if cash else None,
        lines(*notes) if notes else None,
    )


def _entries(answer: Json) -> str:
    kinds = ", ".join(
        f"{kind.replace('_', ' ')} {count:,}" for kind, count in answer["by_type"].items()
    )
    return f"{answer['booked']:,} {'entry' if answer['booked'] == 1 else 'entries'} ({kinds})"


def _outcome(answer: Json) -> RenderableType:
    if not answer["booked"]:
        return text("There is nothing to book.", "bold")
    verb = "Would book" if answer["dry_run"] else "Booked"
    return text(f"{verb} {_entries(answer)} in the account {answer['account']}.", "bold")
