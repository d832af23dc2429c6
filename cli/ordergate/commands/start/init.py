"""`ordergate init`: editable copies of the bundled agents and policies."""

import shlex
from pathlib import Path
from typing import Annotated

from ordergate.commands.options import AsJson, argument
from ordergate.views.terminal import out, print_json, text
from ordergate_contracts.errors import BadInput


def init(
    folder: Annotated[Path, argument("DIR", "Created if it is missing.")], as_json: AsJson = False
) -> None:
    """Write editable copies of agents/ and policies/. Whatever is there already is kept."""
    from ordergate_runtime.config.loading import bundled_folder
    from ordergate_runtime.config.registry import agent_folders

    bundled = bundled_folder()
    # An agent is copied whole or not at all, as its index and its versions must agree.
    parts = [*agent_folders(bundled), *sorted(bundled.glob("policies/[!.]*.yaml"))]
    written: list[str] = []
    kept: list[str] = []
    try:
        for part in parts:
            name = part.relative_to(bundled)
            if (folder / name).exists():
                kept.append(name.as_posix())
            else:
                _copy(part, folder / name)
                written.append(name.as_posix())
    except OSError as error:
        raise BadInput(f"{error.filename or folder}: {error.strerror}") from None
    if as_json:
        print_json({"folder": str(folder.resolve()), "written": written, "kept": kept})
        return
    for path in written:
        out.print(text("wrote ", "green") + text(folder / path), soft_wrap=True)
    for path in kept:
        out.print(text("kept  ", "yellow") + text(f"{folder / path} (it exists)"), soft_wrap=True)
    use = f"\nTo use them: ordergate up --config {shlex.quote(str(folder))}"
    out.print(text(use), soft_wrap=True)


def _copy(source: Path, target: Path) -> None:
    from ordergate_runtime.config.published_copies import keep_original, write_whole

    if source.is_file():
        write_whole(target, source.read_bytes())
        return
    for path in source.rglob("*"):
        if path.is_file():
            write_whole(target / path.relative_to(source), path.read_bytes())
    for version in target.glob("versions/*.yaml"):
        keep_original(target, version.stem)
