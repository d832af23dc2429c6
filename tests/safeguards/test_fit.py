"""The replacements still fit the source. This is quick, unlike taking the safeguards out."""

import inspect

import pytest

from tests.support.safeguards import SAFEGUARDS, file_of


@pytest.mark.parametrize("name", SAFEGUARDS)
def test_a_replacement_takes_what_its_function_takes_and_its_test_exists(name):
    for real, replacement in SAFEGUARDS[name].replacements.items():
        inspect.signature(replacement).bind(real, *inspect.signature(real).parameters)

    assert file_of(SAFEGUARDS[name].test).is_file()
