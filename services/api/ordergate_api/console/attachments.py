"""Reads a file that is attached to the Run form, and advises in that form's own labels."""

import asyncio
import hashlib
import re
import tempfile
from pathlib import Path
from typing import Any

from starlette.datastructures import UploadFile

from ordergate_api.console.visits import Form
from ordergate_contracts.errors import BadInput, quoted
from ordergate_contracts.json_text import digest
from ordergate_contracts.messages.refusals import Problem
from ordergate_importers.data_file import SignalData, read_signal_data
from ordergate_importers.read_options import ReadOptions

# The form has a field for each of the ReadOptions: its label, and an example or its choices.
FIELDS: dict[str, tuple[str, str | dict[str, str]]] = {
    "decimal": ("Decimal mark", {"point": "Point", "comma": "Comma"}),
    "date_order": ("Dates", {"dmy": "Day first", "mdy": "Month first", "ymd": "Year first"}),
    "kind": ("Holds", {"positions": "Positions", "bars": "Bars"}),
    "columns": ("Columns", "symbol=1, quantity=Held"),
    "separator": ("Separator", "A character, tab or space"),
    "encoding": ("Encoding", "cp1251"),
    "timezone": ("Time zone", "Europe/Berlin"),
    "ticker": ("Bars of", "AAPL"),
    "read_as": ("Read as", "SAP=SAP.DE, XYZ=none"),
}

_COLUMNS = re.compile(r"--column \w+(?:=\w+)?(?: --column \w+=\w+)*")
_FLAG = re.compile(r"--([a-z-]+)(?: (point|comma|dmy|mdy|ymd|positions|bars|[A-Z][\w/+=-]*))?")


async def read_attached(upload: UploadFile, form: Form) -> Any:
    """Warnings are accepted for one file, read one way: `despite_warnings` must name them."""
    name = re.sub(r"[^\w. -]", "_", upload.filename or "")[-80:].lstrip(". ") or "file"
    content, options = await upload.read(), _options(form)
    data, warnings = await asyncio.to_thread(_read, name, content, options)
    warned = digest([hashlib.sha256(content).hexdigest(), options.as_json()])
    if warnings and form.text("despite_warnings") != warned:
        raise _refusal(f"{name}: {'; '.join(warnings)}", warned=warned)
    return data


def in_labels(advice: str) -> str:
    """The readers advise a command's flags."""
    advice = _COLUMNS.sub(
        lambda flags: f"“Columns: {', '.join(flags[0].split()[1::2])}”",
        advice,
    )
    return _FLAG.sub(_label, advice)


def _label(flag: re.Match[str]) -> str:
    if not (field := FIELDS.get(flag[1].replace("-", "_"))):
        return flag[0]
    label, choices = field
    value = choices.get(flag[2], flag[2]) if isinstance(choices, dict) else flag[2]
    return f"“{label}: {value}”" if value else f"“{label}”"


def _refusal(advice: str, **more: str) -> Problem:
    said = in_labels(advice)
    return Problem("bad_input", said, names_option=said != advice, **more)


def _options(form: Form) -> ReadOptions:
    columns = {}
    # A heading may hold a comma, so only one that comes before a name ends it.
    for column in filter(None, re.split(r"\s*,\s*(?=\w+\s*=|$)", form.text("columns"))):
        name, _, heading = column.partition("=")
        if not heading.strip():
            raise BadInput(f"write them as close=Last, date=1, not {quoted(column)}", ("Columns",))
        columns[name.strip().lower()] = heading.strip()
    pairs = [pair.rpartition("=") for pair in form.text("read_as").split(",") if pair.strip()]
    if not all(written.strip() for written, _, _ in pairs):
        raise BadInput("write them as SAP=SAP.DE, XYZ=none", ("Read as",))
    read_as = {written.strip(): symbol.strip() for written, _, symbol in pairs}
    try:
        given = {name: form.text(name) or None for name in FIELDS}
        return ReadOptions.read(given | {"columns": columns, "read_as": read_as})
    except BadInput as fault:
        raise BadInput(fault.cause, (FIELDS[str(fault.path[0])][0],)) from None


def _read(name: str, content: bytes, options: ReadOptions) -> SignalData:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / name).write_bytes(content)
        try:
            return read_signal_data(path, options)
        except BadInput as fault:
            raise _refusal(str(fault).replace(f"{folder}/", "")) from None
