"""A copy of the config folder in which a chosen version of an agent is the active one."""

from pathlib import Path

from ordergate_contracts.errors import BadInput, quoted, suggest
from ordergate_runtime.config import agent_versions
from ordergate_runtime.config.loading import survey_config
from ordergate_runtime.config.registry import Agent, drafts, version_path


def version_files(agent: Agent) -> dict[str, Path]:
    """Oldest first, and the drafts last."""
    published = {version: version_path(agent.folder, version) for version in agent.versions}
    return {**published, **{p.stem: p for p in drafts(agent.folder, agent.index.versions)}}


def version_file(agent: Agent, version: str) -> Path:
    files = version_files(agent)
    if version not in files:
        hint = suggest(version, files)
        raise BadInput(f"agent '{agent.name}' has no version {quoted(version)}; {hint}")
    return files[version]


def copy_with_active(folder: Path, agent: Agent, file: Path, copy: Path) -> None:
    """Raises BadInput, naming the user's own file, for a version that could not be published."""
    try:
        (copy / "agents").mkdir(parents=True)
        (copy / "policies").symlink_to(folder / "policies")
        # A tool may name another agent, but one that is broken need not stop this one's evaluation.
        for other in survey_config(folder).agents.values():
            if other.name != agent.name:
                (copy / "agents" / other.name).symlink_to(other.folder)
    except OSError as error:
        raise BadInput(f"{error.filename}: {error.strerror}") from None
    agent_versions.publish(copy, agent.name, file, message="For an evaluation", author="eval")
