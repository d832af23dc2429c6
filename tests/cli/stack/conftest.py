import pytest

from ordergate.stack.servers import remove_home


@pytest.fixture
def home(tmp_path):
    yield tmp_path / "home"
    remove_home(tmp_path / "home")
