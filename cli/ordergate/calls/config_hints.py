"""Says which config folder holds what, when a command and the running stack may differ."""

from pathlib import Path

from ordergate.stack.connection import running_config
from ordergate.views.terminal import command
from ordergate_runtime.config.loading import find_folder
from ordergate_runtime.config.registry import agent_folders
from ordergate_runtime.config.settings import load_settings


def other_folder(folder: Path, home: Path | None) -> str | None:
    """A line about the running stack, if it reads another folder than this one."""
    theirs = running_config(load_settings(home=home).home)
    if theirs is None or theirs == folder.resolve():
        return None
    return f"The running stack uses another folder: --config {theirs}"


def why_unknown(agent: str, home: Path | None) -> str | None:
    """Why the local stack has no such agent, where a folder of that name shows it."""
    settings = load_settings(home=home)
    theirs = running_config(settings.home)
    if theirs is None or (settings.api_url and not home):
        return None
    if _holds(theirs, agent):
        if (theirs / "agents" / agent / "index.yaml").exists():
            return f"agent '{agent}' has not loaded.\nFor the cause: {command('status', home=home)}"
        publish = command("agents", "publish", agent, "-m", "MESSAGE", "--config", str(theirs))
        return f"agent '{agent}' is not published yet.\nTo publish it: {publish}"
    if _holds(ours := settings.config or find_folder(None), agent):
        restart = command("up", "--config", str(ours), home=home)
        return (
            f"agent '{agent}' is in {ours}, but the running stack uses {theirs}.\n"
            f"To use it, start the stack again: {restart}"
        )
    return None


def _holds(folder: Path, agent: str) -> bool:
    return any(path.name == agent for path in agent_folders(folder))
