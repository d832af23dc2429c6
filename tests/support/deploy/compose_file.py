"""docker-compose.yml, with its variables filled in from a .env as Compose would."""

import re
import shutil
import subprocess

import yaml
from dotenv import dotenv_values

from tests.support.servers import COMPOSE_FILE

_INNERMOST = re.compile(r"\$\{(\w+):([?+-])([^{}]*)\}")


def checkout(folder, env=None):
    """A copy of the files, after `secrets.sh` has run in it."""
    shutil.copy(COMPOSE_FILE, folder)
    shutil.copytree(COMPOSE_FILE.parent / "deploy", folder / "deploy")
    if env is not None:
        (folder / ".env").write_text(env)
    return write_secrets(folder)


def write_secrets(folder):
    subprocess.run(["sh", folder / "deploy/secrets.sh"], check=True, capture_output=True)
    return dotenv_values(folder / ".env")


def containers(values):
    def fill(match):
        value, operator, word = values.get(match[1]), match[2], match[3]
        assert value or operator != "?", f"{match[1]} is required"
        return (word if value else "") if operator == "+" else value or word

    def filled(name, text):
        if text is None:
            return values.get(name)
        while _INNERMOST.search(text):
            text = _INNERMOST.sub(fill, text)
        return text

    found = yaml.safe_load(COMPOSE_FILE.read_text())["services"]
    for container in found.values():
        given = {
            name: filled(name, text) for name, text in container.get("environment", {}).items()
        }
        container["environment"] = {name: text for name, text in given.items() if text is not None}
    return found
