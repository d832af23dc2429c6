"""A broker's file of activity is read and booked, and then one with ten times the rows."""

import asyncio
import tempfile
import time
from datetime import date, timedelta
from pathlib import Path

from benchmarks.speed.failure import Failed
from benchmarks.speed.ground import Ground
from benchmarks.speed.ours.stack import open_desk
from benchmarks.speed.stalls.ratio import Ratio
from benchmarks.speed.work import Json
from ordergate_contracts.messages.statements import MAX_ROWS
from ordergate_importers.read_options import ReadOptions
from ordergate_importers.statements.statement_file import read_statement

_ROWS_PER_SECOND = 200  # of the window, in the smaller file
_SYMBOLS = ("AAPL", "MSFT", "SPY", "TLT", "XOM")


async def measure(ground: Ground) -> list[Ratio]:
    few = min(round(ground.seconds * _ROWS_PER_SECOND), MAX_ROWS // 10)
    small, large = [await _milliseconds(ground, rows) for rows in (few, 10 * few)]
    return [
        Ratio(
            name=f"{step} {10 * few:,} rows of a broker's file, against {few:,}",
            unit="ms",
            loaded=large[step],
            usual=small[step],
            most_times=13,
        )
        for step in small
    ]


async def _milliseconds(ground: Ground, rows: int) -> dict[str, float]:
    async with open_desk(ground) as stack:
        for count, year in ((20, 2015), (rows, 2016)):  # the first warms up
            with tempfile.TemporaryDirectory() as folder:
                (path := Path(folder) / "activity.csv").write_text(_transactions(count, year))
                started = time.perf_counter()
                body = await asyncio.to_thread(_read, path)
            read = time.perf_counter()
            answer = await stack.door.call(
                stack.admin_token, "POST", "/accounts/default/import", body
            )
            booked = time.perf_counter()
            if answer["booked"] != count:
                raise Failed(f"{answer['booked']:,} of {count:,} rows were booked")
    return {"Reading": 1000 * (read - started), "Booking": 1000 * (booked - read)}


def _read(path: Path) -> Json:
    statement = read_statement(path, ReadOptions(), "default")
    return statement.as_import().model_dump(mode="json", exclude_defaults=True)


def _transactions(count: int, year: int) -> str:
    """In Schwab's layout, newest first: ten rows a day, of which one is a dividend."""
    lines = []
    for number in range(count):
        day, symbol = date(year, 1, 1) + timedelta(number // 10), _SYMBOLS[number % len(_SYMBOLS)]
        action, sign = ("Buy", "-") if number // 10 % 2 == 0 else ("Sell", "")
        price = 100 + number % 50
        row = f"{action},{symbol},10,${price}.00,,{sign}${10 * price}.00"
        if number % 10 == 9:
            row = f"Cash Dividend,{symbol},,,,$12.50"
        lines.append(f"{day:%m/%d/%Y},{row}")
    return "\n".join(["Date,Action,Symbol,Quantity,Price,Fees & Comm,Amount", *reversed(lines)])
