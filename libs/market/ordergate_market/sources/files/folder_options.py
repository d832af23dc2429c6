"""`read-options.yaml`, which says how to read the files beside it."""

import os
from pathlib import Path

from ordergate_contracts.errors import BadInput, suggest
from ordergate_importers.read_options import ReadOptions
from ordergate_runtime.config.yaml_file import read_yaml

OPTIONS_FILE = "read-options.yaml"


class FolderOptions(ReadOptions):
    files: dict[str, ReadOptions] = {}

    def of(self, path: Path) -> ReadOptions:
        own = self.files.get(path.name, ReadOptions())
        return self.model_copy(update=own.model_dump(exclude_unset=True))


def folder_options(folder: Path) -> FolderOptions:
    path = folder / OPTIONS_FILE
    if not path.exists():
        return FolderOptions()
    file = read_yaml(path)
    with file.located():
        options = FolderOptions.read(file.data or {})
        names = [each.name for each in folder.iterdir() if each != path]
        for name in options.files.keys() - names:
            raise BadInput(f"no such file; {suggest(name, names)}", ("files", name))
    return options


def with_hint(error: BadInput) -> str:
    """A reader's refusal names flags, which a running service does not have."""
    hint = f" (a market-data folder takes options in {OPTIONS_FILE})"
    return f"{error}{hint if ' --' in str(error) else ''}"


def version_of(path: Path) -> object:
    """Changes whenever the file or the options beside it do."""
    file = str(path)  # it is asked for every price, and pathlib costs more than the calls do
    return _version(file), _version(file.removesuffix(path.name) + OPTIONS_FILE)


def _version(file: str) -> object:
    try:
        status = os.stat(file)  # noqa: PTH116
    except OSError:
        return None
    return file, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
