"""The folder that holds a stack's state: its private files and its lock."""

import fcntl
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from ordergate_contracts.errors import BadInput
from ordergate_contracts.json_text import parse_json
from ordergate_contracts.models import Model

M = TypeVar("M", bound=Model)


@contextmanager
def file_errors(home: Path) -> Iterator[None]:
    """Turn a refusal by the file system into one that names the fix."""
    try:
        yield
    except OSError as error:
        raise BadInput(
            f"cannot use {error.filename or home}: {error.strerror}; "
            "fix that, or choose another folder with --home"
        ) from None


def write_private(path: Path, text: str) -> None:
    """Replace a file in one step that survives a power cut. Only its owner can read it."""
    with file_errors(path.parent):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
        with os.fdopen(descriptor, "w", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(descriptor)
        Path(draft).replace(path)
        sync_folder(path.parent)


def read_private(path: Path, model: type[M], remedy: str) -> M | None:
    """What `write_private` stored, or None when there is no such file."""
    with file_errors(path.parent):
        try:
            return model.read(parse_json(path.read_bytes()))
        except FileNotFoundError:
            return None
        except BadInput as error:
            raise BadInput(f"{path} is damaged ({error}); {remedy}") from None


def sync_folder(folder: Path) -> None:
    with _opened(folder) as descriptor:
        os.fsync(descriptor)


@contextmanager
def locked(folder: Path, refusal: str | None = None) -> Iterator[None]:
    """Hold a folder. If another has it, raise BadInput with the refusal, or wait if there is none.

    The kernel lets go when we die, and the processes that we start do not inherit the lock.
    """
    with _opened(folder) as descriptor:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | (fcntl.LOCK_NB if refusal else 0))
        except BlockingIOError:
            raise BadInput(str(refusal)) from None
        yield


@contextmanager
def _opened(folder: Path) -> Iterator[int]:
    with file_errors(folder):
        descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
