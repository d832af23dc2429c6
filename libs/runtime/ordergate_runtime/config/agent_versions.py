"""Changes an agent's folder. A version id, once published, never comes to mean anything else."""

import fcntl
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import yaml

from ordergate_contracts.config.agents import AgentIndex, AgentVersion
from ordergate_contracts.errors import BadInput, Faults
from ordergate_contracts.models import StrictModel
from ordergate_contracts.values import Name
from ordergate_runtime.config.loading import check_references, is_installed, survey_config
from ordergate_runtime.config.output_schema import check_schema
from ordergate_runtime.config.published_copies import (
    find_original,
    hash_of,
    keep_original,
    write_whole,
)
from ordergate_runtime.config.registry import (
    agent_folder,
    drafts,
    read_agent,
    read_definition,
    version_hash,
    version_path,
)
from ordergate_runtime.config.yaml_file import read_yaml


@dataclass(frozen=True)
class Publication:
    version: str | None  # None: there was nothing new, only something to put right
    active_version: str
    restored: list[str]  # published versions whose files were given back their text


class _Named(StrictModel):
    name: Name


def publish(
    config_folder: Path,
    name: str,
    file: Path | None = None,
    *,
    message: str,
    author: str,
    activate: bool = False,
) -> Publication:
    """Record `file` as a new version or, without one, whichever file in versions/ is new."""
    _Named.read({"name": name})
    if not message.strip():
        raise BadInput("the message is empty; say what changed and why")
    with _writing(config_folder):
        folder = config_folder / "agents" / name if file else agent_folder(config_folder, name)
        index = _read_index(folder)
        published = index.versions if index else []
        changed = [v for v in published if hash_of(version_path(folder, v.id)) != v.hash]
        edited = _new_edits(folder, changed, published)
        file = file or _only_candidate(name, [*edited, *drafts(folder, published)])
        # An edit that is not the one being published is left for a later call.
        waiting = {path.stem for path in edited if not _same_file(path, file)}
        originals = {v.id: _original(folder, v) for v in changed if v.id not in waiting}

        version_id = None
        if file:
            version_id, content_hash = _accept(config_folder, folder, file, published)
            created_at = datetime.now(UTC).replace(microsecond=0)
            entry = AgentVersion(
                id=version_id,
                hash=content_hash,
                author=author,
                message=message.strip(),
                created_at=created_at,
            )
            active = index.active_version if index and not activate else version_id
            index = AgentIndex(name=name, active_version=active, versions=[*published, entry])
            write_whole(version_path(folder, version_id), file.read_bytes())
            keep_original(folder, version_id)
        # A folder copied under another name needs only its index renamed.
        elif index is None or (index.name == name and not originals):
            raise BadInput(
                f"agent '{name}' has nothing new to publish: write "
                f"{version_path(folder, _next_id(folder, published))}, or name a FILE"
            )
        _write_index(folder, index.model_copy(update={"name": name}))
        # Last, so that the edit is safe under its new id before its old place is overwritten.
        for restored_id, content in originals.items():
            write_whole(version_path(folder, restored_id), content)
    return Publication(version_id, index.active_version, list(originals))


def activate(config_folder: Path, name: str, version_id: str) -> str:
    """Make a published version the one that new runs use. Returns the one that was."""
    with _writing(config_folder):
        agent = read_agent(agent_folder(config_folder, name))
        if version_id in (path.stem for path in drafts(agent.folder, agent.index.versions)):
            raise BadInput(
                f"{version_id} is not published yet; run `ordergate agents publish {name} "
                "-m MESSAGE --activate`"
            )
        agent.version(version_id)
        _check(config_folder, version_path(agent.folder, version_id))
        _write_index(agent.folder, agent.index.model_copy(update={"active_version": version_id}))
    return agent.index.active_version


@contextmanager
def _writing(config_folder: Path) -> Iterator[None]:
    """One writer at a time, and none in an installed package, which an upgrade would replace."""
    if is_installed(config_folder):
        raise BadInput(
            "the bundled agents cannot be changed: run `ordergate init DIR`, then work in DIR "
            "or pass --config DIR"
        )
    try:
        descriptor = os.open(config_folder / "agents", os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)
    except OSError as error:
        raise BadInput(f"{error.filename or config_folder}: {error.strerror}") from None


def _read_index(folder: Path) -> AgentIndex | None:
    if not (folder / "index.yaml").exists():
        return None
    file = read_yaml(folder / "index.yaml")
    with file.located():
        return AgentIndex.read(file.data)


def _write_index(folder: Path, index: AgentIndex) -> None:
    text = yaml.safe_dump(index.as_json(), sort_keys=False, allow_unicode=True)
    write_whole(folder / "index.yaml", text.encode())


def _new_edits(
    folder: Path, changed: Sequence[AgentVersion], published: Sequence[AgentVersion]
) -> list[Path]:
    """The changed files that say something which no published version does."""
    known = {version.hash for version in published}
    paths = (version_path(folder, version.id) for version in changed)
    return [path for path in paths if path.exists() and hash_of(path) not in known]


def _only_candidate(name: str, candidates: Sequence[Path]) -> Path | None:
    if len(candidates) > 1:
        raise BadInput(
            f"{' and '.join(path.name for path in candidates)} are each new or edited; name one: "
            f"`ordergate agents publish {name} {candidates[0]} -m MESSAGE`"
        )
    return next(iter(candidates), None)


def _same_file(path: Path, other: Path | None) -> bool:
    return other is not None and path.resolve() == other.resolve()


def _original(folder: Path, version: AgentVersion) -> bytes:
    if (content := find_original(folder, version)) is None:
        raise BadInput(
            f"{version_path(folder, version.id)} is not as it was published, and no copy of the "
            "published text was found, so nothing was changed. Save your edit elsewhere, put the "
            f"old text back and publish the edit as FILE; or give {version.id} up, by renaming the "
            "file to a new version and taking it out of index.yaml (delete index.yaml if it lists "
            "no other)"
        )
    return content


def _accept(
    config_folder: Path, folder: Path, file: Path, published: Sequence[AgentVersion]
) -> tuple[str, str]:
    """The id and the hash under which a good file will be published."""
    content_hash = _check(config_folder, file)
    if any(_same_file(draft, file) for draft in drafts(folder, published)):
        if file.suffix != ".yaml":
            raise BadInput(f"{file}: rename it to {file.stem}.yaml")
        try:
            return _Named.read({"name": file.stem}).name, content_hash
        except BadInput as error:
            raise BadInput(f"{file}: {error.cause}") from None
    for version in published:
        if version.hash == content_hash:
            raise BadInput(f"{file} says the same as {version.id}, which is already published")
    return _next_id(folder, published), content_hash


def _check(config_folder: Path, path: Path) -> str:
    """Raises BadInput for a definition that could not run, and returns its hash otherwise."""
    file = read_yaml(path)
    definition = read_definition(file)
    config = survey_config(config_folder)
    policies_folder = str(config_folder / "policies")
    if broken := [BadInput(each) for each in config.errors if each.startswith(policies_folder)]:
        raise Faults(broken)
    with file.located():
        check_references(definition, config.policies, config.accounts)
        try:
            check_schema(definition.output_schema)
        except BadInput as error:
            raise error.under("output_schema") from None
    return version_hash(file)


def _next_id(folder: Path, published: Sequence[AgentVersion]) -> str:
    taken = [version.id for version in published] + [p.stem for p in drafts(folder, published)]
    numbers = (int(name[1:]) for name in taken if re.fullmatch(r"v[0-9]+", name))
    return f"v{max(numbers, default=0) + 1}"
