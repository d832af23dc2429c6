import pytest

from tests.support.markets import StoppedClock
from tests.support.paths import CHECKOUT, FIXTURES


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
