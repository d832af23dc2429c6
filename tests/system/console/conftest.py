import pytest

from tests.support.browser import People, chromium


@pytest.fixture
async def people(desk):
    async with chromium() as browser:
        people = People(browser, desk)
        yield people
    assert people.faults == []
