"""Tells a file's format from its content, since its name may say anything."""

import io
import re
import zipfile
from pathlib import Path

from ordergate_contracts.errors import BadInput

MAX_BYTES = 100 * 1024 * 1024

_MAX_COMPRESSION = 200  # a sheet of like rows packs about twenty to one
_SAVE = "save its table as CSV or .xlsx"
_BINARY = {
    b"%PDF": "a PDF; download the same report as CSV, .xlsx or OFX",
    b"\xd0\xcf\x11\xe0": f"an old Excel workbook (.xls), or one with a password; {_SAVE}",
    b"\x1f\x8b": "compressed with gzip; unpack it first",
    b"7z\xbc\xaf": "a 7-Zip archive; unpack it first",
    b"Rar!\x1a": "a RAR archive; unpack it first",
    b"PAR1": f"a Parquet file; {_SAVE}",
    b"SQLite format": f"an SQLite database; {_SAVE}",
    b"\x89PNG": "a PNG image; download the report as CSV, .xlsx or OFX",
    b"\xff\xd8\xff": "a JPEG image; download the report as CSV, .xlsx or OFX",
}
_MEMBERS = {
    "xl/workbook.bin": "a binary Excel workbook (.xlsb)",
    "content.xml": "an OpenDocument file (.ods)",
    "Index/Document.iwa": "an Apple Numbers file (.numbers)",
    "Index.zip": "an Apple Numbers file (.numbers)",
    "word/document.xml": "a Word document",
}
OFX = re.compile(r"\s*OFXHEADER|\s*(<[?!][^>]*>\s*)*<OFX>", re.IGNORECASE)
FLEX = re.compile(r"\s*(<[?!][^>]*>\s*)*<Flex(Query|Statement)Response\b")
_ONLY_STATEMENTS = "which only `book import` and `orders reconcile` read"
_MARKUP = {
    OFX: f"an OFX statement, {_ONLY_STATEMENTS}",
    FLEX: f"an Interactive Brokers Flex statement, {_ONLY_STATEMENTS}",
    re.compile(r"\s*(<[?!][^>]*>\s*)*<(html|head|body|table|div|meta|style)\b", re.IGNORECASE): (
        f"a web page (HTML), whatever its name says; {_SAVE}"
    ),
    re.compile(r"\s*<\?xml"): f"XML, but neither OFX nor a Flex statement; {_SAVE}",
    re.compile(r"\{\\rtf"): f"rich text (RTF); {_SAVE}",
    re.compile(r'\s*(\[\s*)?\{\s*"'): "JSON, not a table; export it as CSV",
    re.compile(r"\s*!(Type:|Account|Option:)"): "a Quicken QIF file; download it as OFX or QFX",
}


def is_workbook(path: Path, raw: bytes) -> bool:
    """Whether it is .xlsx rather than text. Raises BadInput that names any other format."""
    for magic, kind in _BINARY.items():
        if raw.startswith(magic):
            raise BadInput(f"{path}: this is {kind}")
    if not raw.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return False
    try:
        members = zipfile.ZipFile(io.BytesIO(raw)).infolist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise BadInput(f"{path}: this is a damaged workbook or zip archive; {_SAVE}") from None
    names = {member.filename for member in members}
    for name, kind in _MEMBERS.items():
        if name in names:
            raise BadInput(f"{path}: this is {kind}; {_SAVE}")
    if "xl/workbook.xml" not in names:
        raise BadInput(f"{path}: this is a zip archive; unpack it first")
    # zipfile never unpacks a member to more than the size that it declares.
    size = sum(member.file_size for member in members)
    if size > min(MAX_BYTES, max(_MAX_COMPRESSION * len(raw), 2**22)):
        raise BadInput(
            f"{path}: too large: it unpacks to {size // 2**20:,} MB; save its table as CSV"
        )
    return True


def refuse_markup(path: Path, text: str) -> None:
    for start, kind in _MARKUP.items():
        if start.match(text, endpos=2000):
            raise BadInput(f"{path}: this is {kind}")
