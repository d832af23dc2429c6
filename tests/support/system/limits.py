"""What the tests of account limits share."""

import shutil

import yaml


def codes(run):
    return [each["code"] for each in run["violations"] if each["severity"] == "block"]


def add_agent(stack, name):
    folder = shutil.copytree(stack.config / "agents" / "external", stack.config / "agents" / name)
    index = yaml.safe_load((folder / "index.yaml").read_text())
    (folder / "index.yaml").write_text(yaml.safe_dump(index | {"name": name}))
