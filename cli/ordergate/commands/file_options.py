"""The options that say how an export is read, for every command that takes one."""

from dataclasses import asdict, dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated

from ordergate.commands.options import option
from ordergate_contracts.errors import BadInput, quoted

if TYPE_CHECKING:
    from ordergate_importers.read_options import ReadOptions

_option = partial(option, rich_help_panel="Reading an export")


@dataclass(frozen=True)
class FileOptions:
    """Each field has its name in ReadOptions."""

    kind: Annotated[str | None, _option("KIND", "bars, positions, activity or news.", "--kind")] = (
        None
    )
    date_order: Annotated[str | None, _option("ORDER", "dmy, mdy or ymd.")] = None
    decimal: Annotated[str | None, _option("MARK", "point or comma.")] = None
    separator: Annotated[str | None, _option("CHAR", "A character, tab or space.")] = None
    encoding: Annotated[str | None, _option("NAME", "Such as utf-8 or cp1251.")] = None
    timezone: Annotated[
        str | None, _option("ZONE", "Of times that have none, such as Europe/Berlin.")
    ] = None
    columns: Annotated[
        list[str] | None,
        _option(
            "NAME=HEADING", "Where a column is: close=Last or close=5. Repeatable.", "--column"
        ),
    ] = None
    ticker: Annotated[
        str | None, _option("SYMBOL", "Whose bars to read, if the file holds several.")
    ] = None
    read_as: Annotated[
        list[str] | None,
        _option("NAME=SYMBOL", "Our symbol for a ticker or an ISIN, or none. Repeatable."),
    ] = None

    def parse(self) -> "ReadOptions":
        """An error names the option as it was typed."""
        from ordergate_importers.read_options import ReadOptions

        chosen = {}
        for column in self.columns or []:
            name, _, heading = column.partition("=")
            if not heading.strip():
                form = "write NAME=HEADING, as in close=Last"
                raise BadInput(f"--column: {form}, not {quoted(column)}")
            chosen[name.strip().lower()] = heading.strip()
        symbols = {}
        for pair in self.read_as or []:
            written, _, symbol = (part.strip() for part in pair.rpartition("="))
            if not written:
                form = "write NAME=SYMBOL, as in SAP=SAP.DE"
                raise BadInput(f"--read-as: {form}, not {quoted(pair)}")
            symbols[written] = symbol
        try:
            return ReadOptions.read(asdict(self) | {"columns": chosen, "read_as": symbols})
        except BadInput as error:
            flag = str(error.path[0]).replace("_", "-").replace("columns", "column")
            raise BadInput(f"--{flag}: {error.cause}") from None
