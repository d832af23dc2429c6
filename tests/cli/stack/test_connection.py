import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from ordergate.stack.connection import Connection, read_connection, running_config, write_connection
from ordergate.stack.secrets import tokens
from ordergate_contracts.errors import BadInput

CONNECTION = Connection(
    api_url=None,
    nats_url="nats://127.0.0.1:1",
    services_nats_url="nats://services:hidden@127.0.0.1:1",
    postgres_url="postgresql://ordergate:hidden@127.0.0.1:2/ordergate",
    tokens={"admin": "og_hidden"},
    nats_users={"feed": {"user": "feed", "password": "hidden"}},
)


def test_a_connection_replaces_the_last_and_is_private(tmp_path):
    (tmp_path / "connection.json").write_text("old")
    write_connection(tmp_path, CONNECTION)
    assert read_connection(tmp_path) == CONNECTION
    assert [path.stat().st_mode & 0o777 for path in tmp_path.iterdir()] == [0o600]
    assert "hidden" not in repr(CONNECTION)


@pytest.mark.parametrize("content", [None, "", "{}", "[1]"])
def test_a_missing_or_damaged_connection_says_to_run_up(tmp_path, content):
    if content is not None:
        (tmp_path / "connection.json").write_text(content)
    with pytest.raises(BadInput, match="ordergate up"):
        read_connection(tmp_path)


def test_only_a_running_stacks_config_folder_is_offered(tmp_path):
    assert running_config(tmp_path) is None
    for pid, expected in ((os.getpid(), tmp_path), (2**22 + 1, None)):
        write_connection(tmp_path, CONNECTION.model_copy(update={"config": tmp_path, "pid": pid}))
        assert running_config(tmp_path) == expected


def test_tokens_are_generated_once_for_each_home(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        first, *rest = pool.map(tokens, [tmp_path / "a"] * 8)
    assert rest == [first] * 7
    assert list(first) == ["admin", "trader", "approver", "approver2", "viewer"]
    assert all(token.startswith("og_") for token in first.values())
    assert len({*first.values(), *tokens(tmp_path / "b").values()}) == 10


def test_damaged_secrets_are_not_replaced(tmp_path):
    (tmp_path / "secrets.json").write_text("{")
    with pytest.raises(BadInput, match=r"secrets\.json is damaged"):
        tokens(tmp_path)
    assert (tmp_path / "secrets.json").read_text() == "{"
