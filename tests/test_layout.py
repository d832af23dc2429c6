"""The shape of the repository, which import-linter's contracts do not cover."""

import ast
from collections import Counter
from graphlib import TopologicalSorter

import grimp

from tests.support.paths import CHECKOUT

MAX_MODULES_IN_A_FOLDER = 20
PACKAGES = [
    file.parent
    for root in ("contracts", "libs/*", "services/*", "cli")
    for file in CHECKOUT.glob(f"{root}/*/__init__.py")
]
TESTS = CHECKOUT / "tests"


def test_no_folder_has_too_many_modules():
    files = (file for root in (*PACKAGES, TESTS) for file in root.rglob("*.py"))
    counts = Counter(file.parent for file in files if file.name != "__init__.py")

    assert [folder for folder, count in counts.items() if count > MAX_MODULES_IN_A_FOLDER] == []


def test_no_modules_import_each_other_in_a_circle():
    names = (package.name for package in PACKAGES)
    graph = grimp.build_graph(*names, exclude_type_checking_imports=True, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}

    # A circle raises CycleError, which names its modules.
    assert set(TopologicalSorter(imports).static_order()) == graph.modules


def test_what_tests_share_is_imported_from_support():
    imports = [
        (file.name, node.module)
        for file in TESTS.rglob("*.py")
        for node in ast.parse(file.read_text()).body
        if isinstance(node, ast.ImportFrom) and node.module.startswith("tests")
    ]

    assert [each for each in imports if not each[1].startswith("tests.support")] == []


def test_each_migration_has_the_next_number():
    scripts = (CHECKOUT / "libs/ledger/ordergate_ledger/db/migrations").glob("*.sql")
    numbers = sorted(int(script.name.partition("_")[0]) for script in scripts)
    assert numbers == list(range(1, len(numbers) + 1))
