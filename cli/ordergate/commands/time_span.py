"""`--since` and `--until`."""

import re
from datetime import UTC, datetime, timedelta

from ordergate_contracts.errors import BadInput, quoted
from ordergate_contracts.values import iso, to_time

_SPAN = re.compile(r"(\d{1,9})([smhdw])", re.ASCII)
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def read_since(text: str, now: datetime) -> datetime:
    try:
        if span := _SPAN.fullmatch(text.strip()):
            return to_time(now - timedelta(**{_UNITS[span[2]]: int(span[1])}))
        since = to_time(text.strip())
    except (ValueError, OverflowError):
        raise BadInput(
            "--since: must be a date, an ISO 8601 time such as 2026-03-02T14:30:00Z, or a span "
            f"such as 90m, 12h, 7d or 2w, not {quoted(text)}"
        ) from None
    if since > now:
        raise BadInput(f"--since: {iso(since)} is in the future; a time with no offset is UTC")
    return since


def read_span(since: str | None, until: str | None) -> dict[str, str | None]:
    """As the routes take it."""
    start = None if since is None else read_since(since, datetime.now(UTC))
    try:
        end = None if until is None else to_time(until)
    except ValueError as error:
        raise BadInput(f"--until: {error}") from None
    if start and end and end <= start:
        raise BadInput("--until: must be later than --since")
    return {"since": iso(start) if start else None, "until": iso(end) if end else None}
