"""Reads any file that a person hands to a command."""

from pathlib import Path
from typing import Any, NamedTuple

from ordergate_contracts.errors import BadInput, quoted
from ordergate_contracts.json_text import parse_json
from ordergate_contracts.values import plain
from ordergate_importers.bars.bars_file import BarsFile, bars_in
from ordergate_importers.positions.positions_file import PositionsFile, positions_in
from ordergate_importers.positions.sections import holds_positions
from ordergate_importers.read_options import ReadOptions
from ordergate_importers.tables.table import read_table
from ordergate_runtime.config.text_file import read_text
from ordergate_runtime.config.yaml_file import read_yaml

# Two years of sessions, in a third of what a signal may hold.
MAX_SIGNAL_BARS = 500


class SignalData(NamedTuple):
    data: Any
    warnings: list[str]


def read_export(path: Path, options: ReadOptions) -> BarsFile | PositionsFile:
    if options.kind == "activity":
        raise BadInput("a file of activity is read only by `ordergate book import`")
    table = read_table(path, options)
    return positions_in(table) if holds_positions(table) else bars_in(table)


def read_signal_data(path: Path, options: ReadOptions) -> SignalData:
    """A signal's `data`: the content of JSON or YAML, or an export's positions or bars."""
    suffix = path.suffix.lower()
    if suffix in (".json", ".yaml", ".yml"):
        data = _read_json(path) if suffix == ".json" else read_yaml(path).data
        if data is None:
            raise BadInput(f"{path}: the file holds no data")
        return SignalData(data, [])
    export = read_export(path, options)
    return _bars(export) if isinstance(export, BarsFile) else _positions(export)


def _read_json(path: Path) -> Any:
    text = read_text(path)
    try:
        return parse_json(text)
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None


def _bars(file: BarsFile) -> SignalData:
    recent = [bar.as_json() for bar in file.bars[-MAX_SIGNAL_BARS:]]
    cut = [f"only the newest {len(recent)} of {len(file.bars):,} bars are sent"]
    return SignalData(
        {"bars": recent}, file.warnings + (cut if len(file.bars) > len(recent) else [])
    )


def _positions(file: PositionsFile) -> SignalData:
    held = {each.symbol: plain(each.quantity) for each in file.positions if each.symbol}
    unsent = [
        f"{plain(each.quantity)} of {quoted(each.name)} is not sent, as it has no symbol"
        for each in file.positions
        if not each.symbol
    ]
    data: dict[str, Any] = {"positions": held}
    if cash := {currency: plain(amount) for currency, amount in file.cash.items()}:
        data["cash"] = cash["USD"] if cash.keys() == {"USD"} else cash
    return SignalData(data, file.warnings + unsent)
