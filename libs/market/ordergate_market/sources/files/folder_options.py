"""`read-options.yaml`, which says how to read the files beside it."""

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
