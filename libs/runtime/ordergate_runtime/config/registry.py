"""Reads an agent's folder: its index and every published version."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ordergate_contracts.config.agents import AgentDefinition, AgentIndex, AgentVersion
from ordergate_contracts.errors import BadInput, Faults, quoted, suggest
from ordergate_contracts.json_text import digest
from ordergate_runtime.config.yaml_file import YamlFile, read_yaml


@dataclass(frozen=True)
class Agent:
    folder: Path
    index: AgentIndex
    versions: dict[str, AgentDefinition]

    @property
    def name(self) -> str:
        return self.index.name

    @property
    def active(self) -> AgentDefinition:
        return self.versions[self.index.active_version]

    def version(self, version_id: str) -> AgentDefinition:
        if version_id not in self.versions:
            hint = suggest(version_id, self.versions)
            raise BadInput(f"agent '{self.name}' has no version '{version_id}'; {hint}")
        return self.versions[version_id]


def agent_folders(config_folder: Path) -> list[Path]:
    """Every agent's folder, published or not."""
    return sorted(path for path in config_folder.glob("agents/[!.]*") if path.is_dir())


def agent_folder(config_folder: Path, name: str) -> Path:
    folders = {path.name: path for path in agent_folders(config_folder)}
    if name not in folders:
        raise BadInput(f"there is no agent {quoted(name)}; {suggest(name, folders)}")
    return folders[name]


def drafts(folder: Path, published: Sequence[AgentVersion]) -> list[Path]:
    """The files in versions/ that the index does not list."""
    listed = {version_path(folder, version.id) for version in published}
    return sorted(set(folder.glob("versions/[!.]*.y*ml")) - listed)


def version_path(folder: Path, version_id: str) -> Path:
    return folder / "versions" / f"{version_id}.yaml"


def version_hash(file: YamlFile) -> str:
    """A hash of what the file says, so comments and line endings do not count."""
    return digest(file.data)


def read_definition(file: YamlFile) -> AgentDefinition:
    with file.located():
        return AgentDefinition.read(file.data)


def read_agent(folder: Path) -> Agent:
    index_file = read_yaml(folder / "index.yaml")
    with index_file.located():
        index = AgentIndex.read(index_file.data)
        if index.name != folder.name:
            raise BadInput(
                f"must be the folder's name, '{folder.name}'. For a copy of an agent, run "
                f"`ordergate agents publish {folder.name} -m MESSAGE`",
                ("name",),
            )
    versions, faults = {}, []
    for version in index.versions:
        try:
            versions[version.id] = _read_version(folder, version)
        except BadInput as fault:
            faults.append(fault)
    if faults:
        raise Faults(faults)
    return Agent(folder, index, versions)


def _read_version(folder: Path, version: AgentVersion) -> AgentDefinition:
    file = read_yaml(version_path(folder, version.id))
    definition = read_definition(file)
    if version_hash(file) != version.hash:
        raise BadInput(
            f"{file.path}: changed since it was published, so it no longer matches its hash. "
            f"Run `ordergate agents publish {folder.name} -m MESSAGE` to record the change"
        )
    return definition
