import re
import shutil

import pytest

from ordergate_contracts.errors import BadInput
from ordergate_contracts.json_text import digest
from ordergate_runtime.config.agent_versions import publish
from ordergate_runtime.config.loading import LiveConfig, bundled_folder, find_folder, load_config
from tests.support.config_folders import small_config, write


@pytest.fixture
def folder(tmp_path):
    return small_config(tmp_path / "desk")


def settled(live):
    assert [live.refresh(), live.refresh()] == [False, True]
    return live.current


def test_the_folder_is_the_one_given_else_the_current_else_the_bundled(folder, monkeypatch):
    monkeypatch.chdir(folder.parent)
    assert find_folder(folder) == folder
    assert find_folder(None) == bundled_folder()
    with pytest.raises(BadInput, match="ordergate init"):
        find_folder(folder.parent)

    monkeypatch.chdir(folder)
    assert find_folder(None) == folder


@pytest.mark.parametrize(
    ("path", "text", "cause"),
    [
        ("default.yaml", "name: default\naproval: {}\n", r"default\.yaml:2: .*'approval'"),
        ("default.yaml", "name: other\n", "must be the file's name"),
        ("extra.yml", "name: extra\n", r"rename it to extra\.yaml"),
        ("accounts.yaml", "default:\n  cash_usd: .nan\n", r"accounts\.yaml:2: default\.cash_usd"),
        ("accounts.yaml", "default: {cash_usd: 1, guardrails: [gone]}\n", "no policy 'gone'"),
        ("accounts.yaml", "other: {cash_usd: 1}\n", r"v1\.yaml:1: account: there is no account"),
        ("instruments.yaml", "BRK.B: {lot: 1}\nBRK-B: {lot: 2}\n", r"yaml:2: .*listed twice"),
        ("instruments.yaml", "VOD LN: {lot: 1}\nGME AMC: {lot: 2}\n", r"yaml:2: .*not a symbol"),
    ],
)
def test_a_broken_file_is_fatal_at_start_and_named_by_line(folder, path, text, cause):
    write(folder / "policies" / path, text)

    with pytest.raises(BadInput, match=cause):
        LiveConfig(folder)


def test_a_policy_check_is_located_in_its_file(folder):
    def check(policy):
        raise BadInput("no good", ("description",))

    with pytest.raises(BadInput, match=r"default\.yaml:2: description: no good"):
        load_config(folder, check)


def test_hidden_files_and_folders_are_not_read(folder):
    write(folder / "policies/._default.yaml", "\x00")
    shutil.copytree(folder / "agents/scout", folder / "agents/.scout-backup")

    assert list(load_config(folder).agents) == ["scout"]


def test_an_edit_takes_effect_once_it_has_stopped_changing(folder):
    live = LiveConfig(folder)
    assert not live.refresh()
    write(folder / "policies/default.yaml", "name: default\n")
    assert not live.refresh()

    write(folder / "policies/default.yaml", "name: default\ndescription: the second\n")

    assert settled(live).policy("default").description == "the second"


def test_a_broken_edit_keeps_the_last_good_version_and_holds_back_no_other(folder):
    live = LiveConfig(folder)
    write(folder / "policies/default.yaml", "name: [\n")
    write(folder / "policies/accounts.yaml", "default: {cash_usd: 25}\n")

    config = settled(live)
    assert config.policy("default").description == "first"
    assert config.account("default").cash_usd == 25
    assert ["default.yaml" in error for error in config.errors] == [True]

    write(folder / "policies/default.yaml", "name: default\n")
    assert settled(live).errors == ()


def test_a_deleted_policy_stays_in_force_while_an_agent_names_it(folder):
    live = LiveConfig(folder)
    (folder / "policies/default.yaml").unlink()

    config = settled(live)

    assert config.policy("default").description == "first"
    assert "no policy 'default'" in config.errors[0]


def test_an_edited_agent_takes_effect_only_when_published(folder):
    live = LiveConfig(folder)
    write(folder / "agents/scout/versions/v1.yaml", "purpose: edited\n")
    assert settled(live).agent("scout").active.purpose == "first"

    publish(folder, "scout", message="why", author="tester", activate=True)

    config = settled(live)
    assert (config.agent("scout").active.purpose, config.errors) == ("edited", ())
    assert config.agent("scout").version("v1").purpose == "first"


def test_a_start_names_every_broken_file_and_none_that_only_lists_one(folder):
    write(folder / "agents/scout/versions/v2.yaml", "purpose: second\n")
    publish(folder, "scout", message="why", author="tester")
    shutil.copytree(folder / "agents/scout", folder / "agents/spare")
    publish(folder, "spare", message="a copy", author="tester")
    broken = ["policies/default.yaml", "policies/instruments.yaml", "policies/accounts.yaml"]
    broken += ["agents/scout/versions/v1.yaml", "agents/scout/versions/v2.yaml"]
    for path in broken:
        write(folder / path, "name: [\n")

    with pytest.raises(BadInput) as refusal:
        LiveConfig(folder)

    named = [line.partition(":")[0] for line in str(refusal.value).splitlines()]
    assert named == [str(folder / path) for path in broken]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("default:\n  cash_usd: 1\n  limits:\n    max_daily_loss_usd:\n", "accounts.yaml:4: "),
        ("", "accounts.yaml:1: is empty"),
        pytest.param("#" * 5_000_000, "over the limit of 4 MB", id="large"),
    ],
)
def test_a_blanked_limit_or_a_huge_file_leaves_the_limits_in_force(folder, text, cause):
    path = folder / "policies/accounts.yaml"
    write(path, "default: {cash_usd: 1, limits: {max_daily_loss_usd: 2,500}}")
    live = LiveConfig(folder)
    write(path, text)

    config = settled(live)

    assert config.account("default").limits.max_daily_loss_usd == 2500
    assert [cause in error for error in config.errors] == [True]


def test_a_version_published_with_a_blank_keeps_its_hash_once_that_says_null(folder):
    path, index = folder / "agents/scout/versions/v1.yaml", folder / "agents/scout/index.yaml"
    published = digest({"purpose": "first", "hitl_timeout_minutes": None})
    write(index, re.sub(r"hash: .*", f"hash: '{published}'", index.read_text()))
    write(path, "purpose: first\nhitl_timeout_minutes:\n")
    with pytest.raises(BadInput, match=r"v1\.yaml:2: .*write null"):
        load_config(folder)

    write(path, "purpose: first\nhitl_timeout_minutes: null\n")

    assert load_config(folder).agent("scout").active.hitl_timeout_minutes is None
