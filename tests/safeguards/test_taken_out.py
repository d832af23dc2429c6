"""Takes each safeguard out, and sees a named test or the drill fail.

It takes several minutes, so it is left out of `make test`. Run it with `make safeguards`.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.paths import CHECKOUT
from tests.support.safeguards import SAFEGUARDS, file_of
from tests.support.stack import clean_environment

pytestmark = pytest.mark.timeout(1800)


def python(*arguments, without):
    environment = clean_environment()
    if without:
        path = os.pathsep.join(map(str, (Path(__file__).with_name("startup"), CHECKOUT)))
        environment |= {"PYTHONPATH": path, "PYTHON_WITHOUT_SAFEGUARD": without}
    done = subprocess.run(
        [sys.executable, *arguments], cwd=CHECKOUT, env=environment, capture_output=True, text=True
    )
    assert "Error in sitecustomize" not in done.stderr, done.stderr
    return done


def run_tests(*names, without=None):
    tests = (f"{file_of(name)}::{name}" for name in names)
    options = ("-q", "--tb=line", "-p", "no:cacheprovider")
    return python("-m", "pytest", *options, *tests, without=without).stdout


def run_drill(without=None):
    done = python("-m", "ordergate", "drill", "--signals", "200", "--json", without=without)
    assert done.stdout, done.stderr
    return done.returncode, json.loads(done.stdout)


@pytest.fixture(scope="module")
def the_tests_pass_unpatched():
    printed = run_tests(*(each.test for each in SAFEGUARDS.values()))
    assert f"\n{len(SAFEGUARDS)} passed" in printed, printed


@pytest.fixture(scope="module")
def the_drill_passes_unpatched():
    status, result = run_drill()
    assert status == 0, result


@pytest.mark.usefixtures("the_tests_pass_unpatched")
@pytest.mark.parametrize("name", SAFEGUARDS)
def test_a_named_test_fails_without(name):
    printed = run_tests(SAFEGUARDS[name].test, without=name)

    # At a line of its own, and not because the replacement broke the stack.
    assert "1 failed" in printed, printed
    assert re.search(r"tests/system/\w+/test_\w+\.py:\d+: ", printed), printed


@pytest.mark.usefixtures("the_drill_passes_unpatched")
@pytest.mark.parametrize("name", [name for name, each in SAFEGUARDS.items() if each.drill_count])
def test_the_drill_fails_without(name):
    status, result = run_drill(without=name)

    assert (status, result[SAFEGUARDS[name].drill_count] > 0) == (1, True), result
    assert json.loads(Path(result["evidence"], "findings.json").read_text()) == result["findings"]
    shutil.rmtree(result["evidence"])
