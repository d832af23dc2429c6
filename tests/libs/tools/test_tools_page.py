import json
import re

import pytest

from ordergate_contracts.messages.tools import TOOLS
from ordergate_tools.catalog import find_tool
from tests.support.markets import call, scope_on
from tests.support.paths import CHECKOUT
from tests.support.stack import BARS

PAGE = (CHECKOUT / "docs/reference/tools.md").read_text()


def test_the_page_has_each_tools_plan_and_rate():
    rows = re.findall(r"^\| \[`(\w+)`\]\S* \| (\w+) \| (\d+) \|", PAGE, re.MULTILINE)

    assert [(name, (plan, int(rate))) for name, plan, rate in rows] == list(TOOLS.items())


@pytest.mark.parametrize("name", TOOLS)
def test_each_argument_is_described_to_a_model_and_named_on_the_page(name):
    schema = find_tool(name).input_schema()
    section = PAGE.split(f"\n### {name}\n")[1].split("\n#")[0]

    assert "$ref" not in json.dumps(schema)
    for argument, terms in schema["properties"].items():
        assert terms["description"]
        assert f"`{argument}`" in section


async def test_the_example_gives_what_the_page_says():
    arguments, result = map(json.loads, re.findall(r"```json\n(.*?)```", PAGE, re.DOTALL))

    assert await call(scope_on(BARS), "calculate", **arguments) == result["data"]
