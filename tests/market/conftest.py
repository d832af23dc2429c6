import pytest

from ordergate_contracts.values import to_time
from ordergate_runtime.lifecycle.clock import MarketClock
from tests.support.paths import CHECKOUT, FIXTURES


class StoppedClock(MarketClock):
    def __init__(self, time):
        self.set(time)

    def set(self, time):
        self._time = to_time(time)

    def now(self):
        return self._time


@pytest.fixture
def clock():
    return StoppedClock("2022-06-14T15:00:00Z")


@pytest.fixture
def write(tmp_path):
    def write(content, name="export.csv", encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return write


@pytest.fixture
def fixture_bars():
    return FIXTURES / "bars"


@pytest.fixture
def public_data():
    folder = CHECKOUT.parent / "shared/data"
    if not folder.is_dir():
        pytest.skip("the public test data is not beside the checkout")
    return folder
