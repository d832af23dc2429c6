import re

from tests.support.paths import CHECKOUT


def test_every_constraint_is_a_name_and_a_version():
    lines = (CHECKOUT / "constraints.txt").read_text().splitlines()
    assert [line for line in lines if not re.fullmatch(r"#.*|[\w.-]+==[\w.]+", line)] == []
