"""The one place where the bytes of a user's file become text."""

from pathlib import Path
from typing import NamedTuple

from charset_normalizer import from_bytes

from ordergate_contracts.errors import BadInput


class Decoded(NamedTuple):
    text: str
    encoding_assumed: bool  # true if it is not Unicode, as any code page may fit


def decode(raw: bytes, source: Path | str) -> Decoded:
    """Unicode with a byte-order mark, or else UTF-8, or else Windows-1252."""
    # With no sample to score, the library goes by the mark and by what is valid. Its scoring
    # suits prose: in a table, it takes a UTF-8 "€100" for the letters of some code page.
    match = from_bytes(
        raw,
        steps=1,
        chunk_size=0,
        cp_isolation=["utf_8", "utf_16", "utf_32", "cp1252"],
        preemptive_behaviour=False,
    ).best()
    if match is None:
        raise BadInput(f"{source}: not a text file; save it as UTF-8")
    return Decoded(str(match), match.encoding == "cp1252")


def read_bytes(path: Path, max_bytes: int | None = None) -> bytes:
    try:
        with path.open("rb") as file:
            raw = file.read(max_bytes + 1 if max_bytes else -1)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
    if max_bytes and len(raw) > max_bytes:
        raise BadInput(f"{path}: too large: its size is over the limit of {max_bytes // 2**20} MB")
    return raw


def read_text(path: Path, max_bytes: int | None = None) -> str:
    return decode(read_bytes(path, max_bytes), path).text
