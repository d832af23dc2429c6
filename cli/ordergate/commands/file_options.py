"""The options that settle how an export is read, for every command that takes one."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from ordergate_contracts.errors import BadInput, quoted

if TYPE_CHECKING:
    from ordergate_importers.read_options import ReadOptions


def _option(name: str, metavar: str, help: str) -> Any:
    return typer.Option(
        name, metavar=metavar, help=help, show_default=False, rich_help_panel="Reading an export"
    )


Kind = Annotated[str | None, _option("--kind", "KIND", "bars, positions or news.")]
DateOrder = Annotated[str | None, _option("--date-order", "ORDER", "dmy, mdy or ymd.")]
DecimalMark = Annotated[str | None, _option("--decimal", "MARK", "point or comma.")]
Separator = Annotated[str | None, _option("--separator", "CHAR", "A character, tab or space.")]
Encoding = Annotated[str | None, _option("--encoding", "NAME", "Such as utf-8 or cp1251.")]
Timezone = Annotated[
    str | None, _option("--timezone", "ZONE", "Of times that have none, such as Europe/Berlin.")
]
Columns = Annotated[
    list[str] | None,
    _option("--column", "NAME=HEADING", "Where a column is: close=Last or close=5. Repeatable."),
]
Ticker = Annotated[
    str | None, _option("--ticker", "SYMBOL", "Whose bars to read, if the file holds several.")
]


def read_options(*, columns: list[str] | None = None, **options: str | None) -> "ReadOptions":
    """Pass each option under its name in ReadOptions; a refusal names it as it was typed."""
    from ordergate_importers.read_options import ReadOptions

    chosen = {}
    for column in columns or []:
        name, _, heading = column.partition("=")
        if not heading.strip():
            raise BadInput(f"--column: write NAME=HEADING, as in close=Last, not {quoted(column)}")
        chosen[name.strip().lower()] = heading.strip()
    try:
        return ReadOptions.read({**options, "columns": chosen})
    except BadInput as error:
        flag = str(error.path[0]).replace("_", "-").removesuffix("s")
        raise BadInput(f"--{flag}: {error.cause}") from None
