"""Keeps slow HTTP clients from using up a process's open files."""

import asyncio
import resource
from contextlib import suppress

_WANTED_OPEN_FILES = 10_240  # macOS may refuse more


def raise_open_files_limit() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _WANTED_OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _WANTED_OPEN_FILES)
    if 0 <= soft < wanted:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


class Connections:
    """Those of one server. When it is full, the one that has waited longest for its client goes."""

    def __init__(self, share_of_files: float) -> None:
        files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        self.most = int(share_of_files * (files if files > 0 else _WANTED_OPEN_FILES))
        self._open: set[asyncio.WriteTransport] = set()
        self._waiting: dict[asyncio.WriteTransport, None] = {}  # the longest first

    @property
    def served(self) -> int:
        """How many are waiting for us."""
        return len(self._open) - len(self._waiting)

    def add(self, transport: asyncio.WriteTransport) -> None:
        self._open.add(transport)
        self._waiting[transport] = None
        # However many are being served, a new client has time to say what it wants.
        if len(self._open) > self.most and len(self._waiting) > self.most / 8:
            self.discard(longest := next(iter(self._waiting)))
            longest.abort()

    def discard(self, transport: asyncio.WriteTransport) -> None:
        self._open.discard(transport)
        self._waiting.pop(transport, None)

    def set_waiting(self, transport: asyncio.WriteTransport, for_client: bool) -> None:
        if not for_client:
            self._waiting.pop(transport, None)
        elif transport in self._open:
            self._waiting[transport] = None
