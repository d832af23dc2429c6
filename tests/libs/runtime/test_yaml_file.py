import pytest

from ordergate_contracts.errors import BadInput
from ordergate_runtime.config.yaml_file import read_yaml


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "file.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_yaml(path)

    return read


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("ON", "ON"),
        ("NO", "NO"),
        ("TRUE", "TRUE"),
        ("0700", "0700"),
        ("09:30", "09:30"),
        ("2022-06-14", "2022-06-14"),
        (".nan", ".nan"),
        ("true", True),
        ("null", None),
        ("1_000_000", 1_000_000),
        ("0.1", 0.1),
        ("0.12345678901234567890", "0.12345678901234567890"),
    ],
)
def test_a_scalar_is_never_guessed_at_or_rounded(read, written, value):
    assert read(f"key: {written}").data == {"key": value}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_files_load_as_windows_editors_save_them(read, encoding):
    assert read("a: señal\r\nb: 2\r\n".encode(encoding)).data == {"a": "señal", "b": 2}


def test_a_merged_key_yields_to_the_mappings_own(read):
    assert read("a: &a {x: 1, y: 1}\nb: {<<: *a, y: 2}").data["b"] == {"x": 1, "y": 2}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a: 1\na: 2", ":2: the key 'a' appears twice"),
        ("a:\n\tb: 1", ":2: .*spaces, not tabs"),
        ("a: 1\n---\nb: 2", ":2: "),
        ("[a]: 1", ":1: a key must be a name"),
        ("a: &a [*a]", "nested too deeply"),
        ("```yaml\na: 1\n```", ":1: .*remove the Markdown fence"),
        ("a:\u00a01\nb: 2", "line 1 has a no-break space"),
        ("a: \x00", "not valid YAML"),
        pytest.param("- " * 2000, "nested too deeply", id="deep"),
        ("{cap: 1, 000, 000}", ":1: a comma ends a value here"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(read, text, cause):
    with pytest.raises(BadInput, match=cause):
        read(text)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(BadInput, match=r"gone\.yaml: No such file"):
        read_yaml(tmp_path / "gone.yaml")


@pytest.mark.parametrize(("path", "line"), [(("a", 1, "b"), 4), (("a", 1, "absent"), 3), ((), 1)])
def test_a_fault_is_put_on_the_nearest_line(read, path, line):
    file = read("a:\n  - b: 1\n  - c: 2\n    b: 3\n")

    with pytest.raises(BadInput, match=f"file.yaml:{line}: "), file.located():
        raise BadInput("wrong", path)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("a: 1\nmax_daily_loss_usd:\n", ":2: max_daily_loss_usd: is blank"),
        ("a:\n  b: # for now\n  c: 1", ":2: a.b: is blank"),
        ("a: {b: , c: 1}", ":1: a.b: is blank"),
        ("a: {b, c: 1}", ":1: a.b: is blank"),
        ("a: 1\nb: {c:}", ":2: .*(no value|is blank)"),
        ("a:\n  - 1\n  -\n", r":3: a\[1\]: is blank"),
        ("a: &none\nb: *none", ":1: a: is blank"),
        ("a:\nb:\n", r":1: a: is blank.*\n.*:2: b: is blank"),
    ],
)
def test_a_blank_value_is_refused_at_its_line(read, text, said):
    with pytest.raises(BadInput, match=said):
        read(text)


def test_what_says_none_outright_is_no_blank(read):
    assert read("{a: null, b: ~, c: '', d: []}").data == {"a": None, "b": None, "c": "", "d": []}
    assert [read(text).data for text in ("", "# nothing yet", "---\n")] == [None] * 3


@pytest.mark.parametrize("shape", ["{}: {}\nnext: 1", "{{{}: {}, next: 1}}", "{{{}: {},next: 1}}"])
@pytest.mark.parametrize(
    ("key", "written", "value"),
    [
        ("max_notional_usd", "1,000,000", 1_000_000),
        ("cash_usd", "-12,500", -12_500),
        ("cash_usd", "1,250.75", 1250.75),
        ("max_orders_per_minute", "1,000", 1000),
        ("max_drift_pct", "2,500", "2,500"),
        ("max_notional_usd", "1,5", "1,5"),
        ("max_notional_usd", "10,00,000", "10,00,000"),
        ("lot", "0,001", "0,001"),
        ("purpose", "'1,000'", "1,000"),
    ],
)
def test_commas_are_read_only_where_they_must_mark_thousands(read, shape, key, written, value):
    assert read(shape.format(key, written)).data == {key: value, "next": 1}


def test_commas_still_part_numbers_in_a_list_and_keys_in_a_mapping(read):
    data = read("a: [100,200]\nb: {2: 25,000,300: 4}").data
    assert data == {"a": [100, 200], "b": {"2": 25_000, "300": 4}}


def bomb(level):
    return "a0: &a0 {x: 1}\n" + "".join(
        f"a{n}: &a{n} {level.replace('*', f'*a{n - 1}')}\n" for n in range(1, 11)
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        pytest.param(lambda: "[" * 20_000_000, "size is over the limit of 4 MB", id="size"),
        pytest.param(lambda: "[" * 1_000_000, ":1: .*nest", id="nesting"),
        pytest.param(lambda: bomb(f"[{'*, ' * 9}]"), "each use of an alias", id="aliases"),
        pytest.param(lambda: bomb(f"{{{'<<: *, ' * 9}}}"), "each use of an alias", id="merges"),
        pytest.param(lambda: f"a: &a {'x' * 10**6}\nb: [{'*a, ' * 9999}]", "aliases", id="text"),
    ],
)
def test_a_file_that_is_or_grows_too_large_is_refused(read, text, cause):
    with pytest.raises(BadInput, match=cause):
        read(text())
