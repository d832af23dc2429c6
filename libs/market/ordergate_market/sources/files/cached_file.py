"""A file in a market-data folder, which is parsed again only when it changes."""

import asyncio
import os
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

from ordergate_contracts.errors import BadInput
from ordergate_importers.read_options import ReadOptions
from ordergate_market.sources.files.folder_options import OPTIONS_FILE, folder_options

T = TypeVar("T")


class CachedFile(Generic[T]):
    """A refusal is kept too, so that a broken file is not parsed for every order."""

    def __init__(self, parse: Callable[[Path, ReadOptions], T]) -> None:
        self._parse = parse
        self._version: object = None
        self._content: T | str = ""
        self._loading = asyncio.Lock()

    async def read(self, path: Path) -> T:
        file = str(path)  # it is asked for every price, and pathlib costs more than the calls do
        async with self._loading:
            version = _version(file), _version(file.removesuffix(path.name) + OPTIONS_FILE)
            if version != self._version:
                self._content = await asyncio.to_thread(self._load, path)
                self._version = version
        if isinstance(self._content, str):
            raise BadInput(self._content)
        return self._content

    def _load(self, path: Path) -> T | str:
        try:
            return self._parse(path, folder_options(path.parent).of(path))
        except BadInput as error:
            # A reader's refusal names flags, which a running service does not have.
            hint = f" (a market-data folder takes options in {OPTIONS_FILE})"
            return f"{error}{hint if ' --' in str(error) else ''}"


def _version(file: str) -> object:
    try:
        status = os.stat(file)  # noqa: PTH116
    except OSError:
        return None
    return file, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
