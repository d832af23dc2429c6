"""Dates and times as exports write them."""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from datetime import time as TimeOfDay
from itertools import pairwise
from typing import get_args
from zoneinfo import ZoneInfo

from ordergate_contracts.errors import quoted
from ordergate_importers.read_options import DateOrder
from ordergate_importers.tables.headings import folded
from ordergate_importers.tables.table import Row, Table

# How each month's name begins in the commoner European languages.
_MONTH_NAMES = """jan ene gen sty янв, feb fev lut фев, mar mrz maa mrt мар, apr avr abr kwi апр,
    may mai mag mei maj мая май, jun juin giu cze июн, jul juil lug lip июл, aug aou ago sie авг,
    sep set wrz сен, oct okt ott out paz окт, nov lis ноя, dec dez dic gru дек"""
_MONTHS = {
    folded(start): number
    for number, starts in enumerate(_MONTH_NAMES.split(","), 1)
    for start in starts.split()
}
_ZONE_HOURS = {"Z": 0, "UTC": 0, "GMT": 0, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9}
_ZONE_HOURS |= {"EST": -5, "EDT": -4, "CDT": -5, "PST": -8, "PDT": -7, "BST": 1, "MSK": 3}

_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d[\d:.]*(Z|[+-][\d:]+)?)?")
_NUMBER = re.compile(r"(\d{5}|\d{9,19})([.,]\d{1,12})?")
_COMPACT = re.compile(r"(\d{4}|\d\d)(\d\d)(\d\d)(?:[ T]?(\d\d)(\d\d)(\d\d)?(Z)?)?")
_CLOCK = re.compile(
    r"(?:[ ,T_-]+| at )(\d\d?)(?::(\d\d)(?::(\d\d)(?:[.,]\d+)?)?|(?=[ -]?[AP]M))"
    r"[ -]?(?:([AP])\.?M\b\.?)? ?(.*)",
    re.IGNORECASE,
)
_OFFSET = re.compile(r"(?:UTC|GMT)? ?([+-])(\d\d?):?(\d\d)?")
_EXCEL_EPOCH = datetime(1899, 12, 30)  # noqa: DTZ001
_ORDERS: tuple[DateOrder, ...] = get_args(DateOrder)
_LONGEST_CLOSURE = timedelta(days=11)


def is_stamp(text: str) -> bool:
    return any(_parse(text, order) for order in _ORDERS)


def names_a_day(text: str) -> bool:
    """A month alone can date a monthly bar, but not an expiry or an item of news."""
    return is_stamp(text) and not re.fullmatch(r"\D*\d{4}([-/]\d\d)?", text)


def days_by_order(text: str, chosen: DateOrder | None) -> dict[DateOrder, date]:
    """The day that a text names in each order that it fits."""
    return {order: time.date() for order, time in times_by_order(text, chosen).items()}


def times_by_order(text: str, chosen: DateOrder | None) -> dict[DateOrder, datetime]:
    if not names_a_day(text):
        return {}
    orders = [chosen] if chosen else _ORDERS
    return {order: time for order in orders if (time := _parse(text, order))}


def read_stamps(
    table: Table, stamps: list[tuple[Row, str]], *, evenly_spaced: bool = True
) -> list[datetime]:
    """A column's times, all in one date order. They are naive where the file gives no zone."""
    orders = [table.options.date_order] if table.options.date_order else _ORDERS
    if all(_ISO.fullmatch(text) for _, text in stamps):
        orders = orders[:1]
    readings: dict[DateOrder, list[datetime]] = {}
    furthest = 0
    for order in orders:
        times = []
        for _, text in stamps:
            if not (time := _parse(text, order)):
                break
            times.append(time)
        furthest = max(furthest, len(times))
        if len(times) == len(stamps) and times not in readings.values():
            readings[order] = times
    if not readings:
        row, text = stamps[furthest]
        cause = "is not a date"
        if is_stamp(text):
            cause = "does not fit the date order; correct it, or use --date-order"
        raise table.refusal(row, f"time: {quoted(text)} {cause}")
    if len(readings) == 1:
        return readings.popitem()[1]
    return _likeliest(table, stamps, readings, evenly_spaced)


def _likeliest(
    table: Table,
    stamps: list[tuple[Row, str]],
    readings: dict[DateOrder, list[datetime]],
    evenly_spaced: bool,
) -> list[datetime]:
    """The one reading that makes a series of bars, when every date can be read several ways."""
    first, second, *_ = readings.values()
    index = next(index for index in range(len(stamps)) if first[index] != second[index])
    row, text = stamps[index]
    regular = [order for order, times in readings.items() if _is_series(times)]
    if len(regular) != 1 or not evenly_spaced:
        dates = " or ".join(f"{times[index]:%d %B %Y}" for times in readings.values())
        options = " or ".join(f"--date-order {order}" for order in readings)
        raise table.refusal(row, f"{quoted(text)} could be {dates}; use {options}")
    times = readings[regular[0]]
    table.warn(
        row,
        f"{quoted(text)} is read as {times[index]:%d %B %Y}, since only that order spaces the "
        "bars evenly; --date-order changes it",
    )
    return times


def _is_series(times: list[datetime]) -> bool:
    days = sorted({time.date() for time in times})
    steps = [later - earlier for earlier, later in pairwise(days)]
    if all(step <= _LONGEST_CLOSURE for step in steps):
        return True
    monthly = all(day.day == 1 for day in days) and max(steps).days <= 31
    return monthly and len(days) == len(times)


def _parse(text: str, order: DateOrder) -> datetime | None:
    with suppress(ValueError, OverflowError, OSError, KeyError):
        time = _parse_or_raise(text, order) if len(text) <= 80 else None
        if time and 1900 <= time.year <= 2200:
            return time
    return None


def _parse_or_raise(text: str, order: DateOrder) -> datetime:
    if _ISO.fullmatch(text):
        return datetime.fromisoformat(text)
    text = " ".join(unicodedata.normalize("NFKC", text).split())
    # Twelve or fourteen digits are a date and a time; ten or thirteen are a Unix time.
    if (number := _NUMBER.fullmatch(text)) and not re.fullmatch(r"(19|20)(\d{10}|\d{12})", text):
        return _from_serial(number[1], float(text.replace(",", ".")))
    text = re.sub(r"^(\d{4}|\d\d)(\d\d)(\d\d)(?=[ T]+\d\d?:)", r"\1-\2-\3", text)
    if compact := _COMPACT.fullmatch(text):
        year, month, day, hour, minute, second, zone = compact.groups("")
        text = f"{year}-{month}-{day} {hour or 0}:{minute or '00'}:{second or '00'}{zone}"
    clock = _CLOCK.search(text)
    if not clock:
        return datetime.combine(_date(text, order), TimeOfDay())
    hours = int(clock[1])
    if clock[4]:
        hours = hours % 12 + (12 if clock[4].upper() == "P" else 0)
    time = TimeOfDay(hours, int(clock[2] or 0), int(clock[3] or 0))
    return datetime.combine(_date(text[: clock.start()], order), time, _zone(clock[5]))


def _from_serial(whole: str, number: float) -> datetime:
    """A spreadsheet's day number, or a Unix time in any unit from seconds to nanoseconds."""
    if len(whole) == 5:
        if not 20_000 <= number < 70_000:
            raise ValueError(whole)
        return _EXCEL_EPOCH + timedelta(seconds=round(number * 86_400))
    return datetime.fromtimestamp(round(number / 1000 ** ((len(whole) - 9) // 3)), UTC)


def _date(text: str, order: DateOrder) -> date:
    if not re.fullmatch(r"[\w\s.,/'()-]+", text):
        raise ValueError(text)
    numbers = re.findall(r"\d+", text)
    words = [folded(word) for word in re.findall(r"[^\W\d_]+", text)]
    months = [month for word in words if (month := _MONTHS.get(word[:4]) or _MONTHS.get(word[:3]))]
    if months and len(numbers) == 1 and len(numbers[0]) == 4 and len(words) == 1:
        return date(int(numbers[0]), months[0], 1)
    if months and len(numbers) == 2 and len(words) <= 4:
        day, year = reversed(numbers) if len(numbers[0]) == 4 else numbers
        # The last, since a weekday can look like a month: "mardi 14 juin".
        return date(_year(year), months[-1], int(day))
    if re.fullmatch(r"\d{4}[-/]\d\d", text):
        numbers.append("1")
    if len(numbers) != 3 or sum(len(word) > 3 and word.isascii() for word in words) > 1:
        raise ValueError(text)
    parts = dict(zip("ymd" if len(numbers[0]) == 4 else order, numbers, strict=True))
    return date(_year(parts["y"]), int(parts["m"]), int(parts["d"]))


def _year(digits: str) -> int:
    if len(digits) == 2:
        return int(digits) + (2000 if int(digits) < 69 else 1900)
    return int(digits)


def _zone(text: str) -> tzinfo | None:
    if not text:
        return None
    if text.upper() in _ZONE_HOURS:
        return timezone(timedelta(hours=_ZONE_HOURS[text.upper()]))
    if offset := _OFFSET.fullmatch(text):
        size = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(-size if offset[1] == "-" else size)
    return ZoneInfo("America/New_York" if text in ("ET", "US/Eastern") else text)
