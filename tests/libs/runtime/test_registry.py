import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from ordergate_contracts.errors import BadInput
from ordergate_runtime.config import agent_versions
from ordergate_runtime.config.examples import read_examples
from ordergate_runtime.config.loading import bundled_folder, load_config
from tests.support.config_folders import small_config, write


@pytest.fixture
def config(tmp_path):
    return small_config(tmp_path / "desk")


@pytest.fixture
def versions(config):
    return config / "agents/scout/versions"


def publish(config, file=None, name="scout", **options):
    return agent_versions.publish(config, name, file, message="why", author="tester", **options)


def purposes(config, name="scout"):
    return {id: each.purpose for id, each in load_config(config).agent(name).versions.items()}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_changed_version_is_refused_but_comments_and_line_endings_are_free(config, versions):
    (versions / "v1.yaml").write_bytes(b"# a note\r\npurpose: first\r\n")
    assert purposes(config) == {"v1": "first"}

    write(versions / "v1.yaml", "purpose: other\n")
    with pytest.raises(BadInput, match=r"no longer matches its hash.*agents publish scout"):
        load_config(config)


def test_a_new_file_is_published_and_waits_to_be_activated(config, versions):
    write(versions / "v2.yaml", "purpose: second\n")

    assert publish(config) == agent_versions.Publication("v2", "v1", [])
    assert agent_versions.activate(config, "scout", "v2") == "v1"
    assert load_config(config).agent("scout").active.purpose == "second"


def test_a_file_from_elsewhere_takes_the_next_free_id(config, versions, tmp_path):
    write(versions / "v2.yaml", "purpose: a draft\n")

    publish(config, write(tmp_path / "mine.yml", "purpose: third\n"), activate=True)

    assert purposes(config) == {"v1": "first", "v3": "third"}
    assert load_config(config).agent("scout").index.active_version == "v3"
    assert (versions / "v2.yaml").read_text() == "purpose: a draft\n"


def test_a_file_can_start_a_new_agent(config, versions):
    assert publish(config, versions / "v1.yaml", "other").active_version == "v1"
    assert purposes(config, "other") == {"v1": "first"}


@pytest.mark.parametrize("named", [False, True])
def test_an_edit_in_place_becomes_the_next_version_and_the_old_text_returns(
    config, versions, named
):
    edited = write(versions / "v1.yaml", "purpose: edited\n")

    assert publish(config, edited if named else None).restored == ["v1"]
    assert purposes(config) == {"v1": "first", "v2": "edited"}
    assert edited.read_text() == "purpose: first # as written\n"


def test_a_deleted_version_is_restored(config, versions):
    (versions / "v1.yaml").unlink()

    assert publish(config) == agent_versions.Publication(None, "v1", ["v1"])
    assert purposes(config) == {"v1": "first"}


def test_an_edited_copy_of_a_bundled_agent_is_renamed_and_restored_from_the_bundle(config):
    shutil.copytree(bundled_folder() / "policies", config / "policies", dirs_exist_ok=True)
    shutil.copytree(bundled_folder() / "agents/external", config / "agents/mine")
    write(config / "agents/mine/versions/v1.yaml", "purpose: mine\n")

    publish(config, name="mine")

    assert load_config(config).agent("mine").version("v1").llm.provider == "external"
    assert purposes(config, "mine")["v2"] == "mine"


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_the_last_commit_serves_when_our_copy_is_gone(config, versions):
    shutil.rmtree(config / "agents/scout/.published")
    git = ["git", "-c", "user.name=tester", "-c", "user.email=tester@example.com"]
    for command in (["init"], ["add", "."], ["commit", "-m", "first"]):
        subprocess.run(git + command, cwd=config, check=True, capture_output=True)
    write(versions / "v1.yaml", "purpose: edited\n")

    publish(config)

    assert purposes(config) == {"v1": "first", "v2": "edited"}


def test_with_no_copy_of_the_old_text_nothing_is_changed(config, versions):
    shutil.rmtree(config / "agents/scout/.published")
    write(versions / "v1.yaml", "purpose: edited\n")
    before = contents(config)

    with pytest.raises(BadInput, match="no copy of the published text"):
        publish(config)
    assert contents(config) == before


def test_of_two_candidates_one_must_be_named_and_the_other_is_not_lost(config, versions):
    write(versions / "v1.yaml", "purpose: edited\n")
    draft = write(versions / "v2.yaml", "purpose: second\n")

    with pytest.raises(BadInput, match=r"v1\.yaml and v2\.yaml"):
        publish(config)
    publish(config, draft)
    publish(config)

    assert purposes(config) == {"v1": "first", "v2": "second", "v3": "edited"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("purpose: x\nrisk_treshold_for_hitl: 2\n", r"new\.yaml:2: .*risk_threshold_for_hitl"),
        ("guardrails: [defalt]\n", "did you mean 'default'"),
        ("account: other\n", "no account 'other'"),
        ("output_schema: {type: objct}\n", "output_schema.type: not a valid JSON Schema"),
        ("output_schema: {$ref: '#/$defs/gone'}\n", "not within this schema"),
        ("purpose: [\n", r"new\.yaml:2"),
        ("", "must be an object"),
        ("purpose: first\n", "the same as v1"),
    ],
)
def test_a_bad_definition_writes_nothing(config, tmp_path, text, cause):
    before = contents(config)

    with pytest.raises(BadInput, match=cause):
        publish(config, write(tmp_path / "new.yaml", text))
    assert contents(config) == before


def test_nothing_new_is_not_a_version(config):
    with pytest.raises(BadInput, match=r"nothing new.*v2\.yaml"):
        publish(config)


def test_a_name_cannot_leave_the_agents_folder(config, versions):
    with pytest.raises(BadInput, match="not a valid name"):
        publish(config, versions / "v1.yaml", "../policies")


def test_an_installed_package_is_never_written_to(config):
    installed = config.rename(config.with_name("ordergate_defaults"))

    with pytest.raises(BadInput, match="ordergate init"):
        publish(installed)
    with pytest.raises(BadInput, match="ordergate init"):
        agent_versions.activate(installed, "scout", "v1")


def test_publishers_at_once_each_get_a_version(config, tmp_path):
    files = [write(tmp_path / f"{n}.yaml", f"purpose: take {n}\n") for n in range(6)]

    with ThreadPoolExecutor(6) as pool:
        done = list(pool.map(lambda file: publish(config, file), files))

    assert [purposes(config)[each.version] for each in done] == [f"take {n}" for n in range(6)]


@pytest.mark.parametrize(("version", "cause"), [("v2", "not published yet"), ("v9", "no version")])
def test_only_a_published_version_can_be_activated(config, versions, version, cause):
    write(versions / "v2.yaml", "purpose: a draft\n")

    with pytest.raises(BadInput, match=cause):
        agent_versions.activate(config, "scout", version)


def example(config, number, signal="{input: hello}"):
    head = f"title: n{number}\nmarket_time: 2022-06-14T15:00:00Z\nexpected: {{outcome: pass}}\n"
    write(config / f"agents/scout/examples/{number}-one.yaml", f"{head}signal: {signal}\n")


def test_examples_come_in_the_order_of_their_numbers(config):
    for number in (10, 2, 1):
        example(config, number)

    titles = [each.title for each in read_examples(load_config(config).agent("scout"))]
    assert titles == ["n1", "n2", "n10"]


@pytest.mark.parametrize("signal", ["{imput: hello}", "{input: hello, agent: other}"])
def test_a_bad_example_is_refused_by_line(config, signal):
    example(config, 1, signal)

    with pytest.raises(BadInput, match=r"1-one\.yaml:4: signal\."):
        read_examples(load_config(config).agent("scout"))
