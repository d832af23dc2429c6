"""`ordergate data`: see how a file will be read before anything trades on it."""

from pathlib import Path
from typing import Annotated, Any

from ordergate.commands.file_options import FileOptions
from ordergate.commands.options import AsJson, argument
from ordergate.views.terminal import number, out, print_json, table, text


def inspect(
    file: Annotated[Path, argument("FILE", "Bars, positions or news.")],
    file_options: FileOptions,
    as_json: AsJson = False,
) -> None:
    """Show what Ordergate reads in a vendor's bars, a broker's positions or a file of news."""
    from ordergate_contracts.values import plain
    from ordergate_importers.bars.bars_file import BarsFile
    from ordergate_importers.data_file import read_export
    from ordergate_importers.news_file import NewsFile, holds_news, read_news

    options = file_options.parse()
    export = read_news(file, options) if holds_news(file, options) else read_export(file, options)
    summary: dict[str, Any]
    if isinstance(export, BarsFile):
        first, last = export.bars[0].as_json(), export.bars[-1].as_json()
        summary = {"kind": "bars", "rows": len(export.bars), "first": first, "last": last}
    elif isinstance(export, NewsFile):
        summary = {"kind": "news", "items": [item.as_json() for item in export.items]}
    else:
        positions = [position.as_json() for position in export.positions]
        cash = {currency: plain(amount) for currency, amount in export.cash.items()}
        summary = {"kind": "positions", "positions": positions, "cash": cash.get("USD", "0")}
        summary["cash_by_currency"] = cash
    if as_json:
        print_json({**summary, "warnings": export.warnings})
        return
    {"bars": _show_bars, "news": _show_news, "positions": _show_positions}[summary["kind"]](summary)
    for warning in export.warnings:
        out.print(text("warning: ", "yellow") + text(warning), soft_wrap=True)


def _show_bars(summary: dict[str, Any]) -> None:
    ends = {end: summary[end] for end in ("first", "last")}
    rows: list[list[object]] = [["time", *(bar["time"] for bar in ends.values())]]
    for name in ("open", "high", "low", "close", "volume"):
        rows.append([name, *(number(bar[name]) for bar in ends.values())])
    out.print(text(f"Bars: {summary['rows']:,}", "bold"))
    out.print(table("", ">Oldest", ">Newest", rows=rows))


def _show_news(summary: dict[str, Any]) -> None:
    items = summary["items"]
    newest = items[::-1][:10]
    rows = [[each["time"], ", ".join(each["symbols"]), each["headline"]] for each in newest]
    cut = f", of which the newest {len(newest)}:" if len(items) > len(newest) else ""
    out.print(text(f"News: {len(items):,}{cut}", "bold"))
    out.print(table("Time", "Symbols", "Headline", rows=rows))


def _show_positions(summary: dict[str, Any]) -> None:
    held = summary["positions"]
    rows = [[each["symbol"] or each["name"], number(each["quantity"])] for each in held]
    balances = summary["cash_by_currency"].items()
    cash = ", ".join(f"{number(amount)} {currency}" for currency, amount in balances)
    out.print(text(f"Positions: {len(held):,}   Cash: {cash or 'not in the file'}", "bold"))
    out.print(table("Symbol", ">Quantity", rows=rows))
