import pytest

from tests.support.system.browser import People, chromium


@pytest.fixture
async def people(stack):
    async with chromium() as browser:
        people = People(browser, stack)
        yield people
    assert people.faults == []
