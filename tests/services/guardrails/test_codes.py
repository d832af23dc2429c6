import ast
import runpy

from ordergate_contracts.codes import Code
from tests.support.paths import CHECKOUT


def produced(source):
    """The codes that a module names, other than to compare something with them."""
    nodes = list(ast.walk(ast.parse(source)))
    compared = {part for node in nodes if isinstance(node, ast.Compare) for part in ast.walk(node)}
    named = (node for node in nodes if isinstance(node, ast.Attribute) and node not in compared)
    return {node.attr for node in named if getattr(node.value, "id", None) == "Code"}


def test_every_code_is_produced_somewhere():
    paths = [
        path for top in ("contracts", "libs", "services") for path in (CHECKOUT / top).rglob("*.py")
    ]
    used = set().union(*(produced(path.read_text()) for path in paths))
    assert {code.name for code in Code} - used == set()


def test_the_reference_page_is_current():
    writer = runpy.run_path(str(CHECKOUT / "docs/write_violations.py"))
    assert writer["PAGE"].read_text() == writer["page"](), "run `make docs`"
