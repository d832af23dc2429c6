"""The record as one stream: a `start`, the keys, the seals and events, and an `end`."""

import json
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from ordergate.calls.api import Api
from ordergate_contracts.errors import BadInput
from ordergate_contracts.json_text import parse_json
from ordergate_domain.audit.chain import Head, Record
from ordergate_runtime.config.text_file import read_text

FORMAT = 3  # 2 had no salts; 1 had no digest of an event's words, and no erasure
_MAX_LINE_BYTES = 64 * 1024 * 1024
_TYPES = ("key", "seal", "event", "end")


def from_api(api: Api, **filters: str | None) -> Iterator[Record]:
    given = {name: value for name, value in filters.items() if value is not None}
    page = api.get("/audit/records", **given)
    yield {"type": "start", "format": FORMAT, "filters": given}
    # After the first page, which fixes the last seal, so that no seal is by a newer key.
    for key in api.get("/keys")["items"]:
        yield {"type": "key"} | key
    seal = None
    while True:
        for record in page["items"]:
            # With a filter, each page brings the seals that it needs.
            if not (given and record == seal):
                yield record
            seal = record if record["type"] == "seal" else seal
        if not page["next"]:
            break
        page = api.get("/audit/records", **given, cursor=page["next"])
    yield {"type": "end"}


def from_file(path: Path) -> Iterator[Record]:
    last: Record | None = None
    try:
        with path.open("rb") as file:
            for number in count(1):
                if not (line := file.readline(_MAX_LINE_BYTES)):
                    break
                try:
                    last = _read_line(line, last)
                except BadInput as error:
                    raise BadInput(f"{path}:{number}: {error}") from None
                yield last
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
    if not last:
        raise BadInput(f"{path}: is empty")


def _read_line(line: bytes, last: Record | None) -> Record:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        raise BadInput("is not a JSON object; only an export in JSON Lines can be verified")
    if not last:
        if record.get("type") != "start" or record.get("format") not in (1, 2, FORMAT):
            raise BadInput("is not the start of an export that this release can read")
    elif last["type"] == "end":
        raise BadInput("comes after the end of the export")
    elif record.get("type") not in _TYPES:
        raise BadInput(f"must be one of {', '.join(_TYPES)}", ("type",))
    elif record["type"] == "event" and type(record.get("seq")) is not int:
        raise BadInput("must be a whole number", ("seq",))
    return record


def read_head(path: Path) -> Head:
    text = read_text(path)
    try:
        return Head.read(parse_json(text))
    except BadInput as error:
        raise BadInput(f"--head: {path} is not a saved head ({error})") from None
