"""Reads YAML into plain JSON values, and remembers the line of each."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml
from yaml.composer import Composer

from ordergate_contracts.errors import BadInput, Faults, FieldPath, quoted
from ordergate_contracts.json_text import MAX_DEPTH, exact_float, storable
from ordergate_runtime.config.text_file import read_text

# Both also bound what a file comes to once its aliases are written out.
MAX_BYTES = 4 * 1024 * 1024
MAX_VALUES = 200_000

_INTEGER = re.compile(r"[+-]?(0|[1-9][0-9_]{0,30})")
_FLOAT = re.compile(r"[+-]?(\d+\.\d*|\.\d+)([eE][+-]?\d{1,2})?")
_GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}(,[0-9]{3}){1,6}(\.[0-9]{1,20})?")
# 2,500 is 2.5 in much of the world, which is a fair percentage or price, but no sum or count.
_MAY_BE_A_FRACTION = re.compile(r"[^,]+,(?!000)[0-9]{3}")
_SUM_OR_COUNT = re.compile(r"(_usd|cash|quantity|tokens|positions\..+|above_usd\.[1-5])$")
_MERGE = "tag:yaml.org,2002:merge"
_TOO_DEEP = f"nested too deeply: the limit is {MAX_DEPTH} levels"
_TOO_MANY = f"too large: the limit is {MAX_VALUES:,} values"

_Pair = tuple[yaml.Node, yaml.Node]


@dataclass(frozen=True)
class YamlFile:
    path: Path
    data: Any
    lines: dict[FieldPath, int]
    blanks: list[BadInput]  # one for each value that was left out, which `data` has as None

    def locate(self, fault: BadInput) -> BadInput:
        """Put the file and line in front of a fault in this file's data."""
        prefixes = (fault.path[:length] for length in range(len(fault.path), -1, -1))
        line = next((self.lines[path] for path in prefixes if path in self.lines), 1)
        return BadInput(f"{self.path}:{line}: {fault}")

    @contextmanager
    def located(self) -> Iterator[None]:
        try:
            yield
        except BadInput as error:
            raise self.locate(error) from None


def read_yaml(path: Path) -> YamlFile:
    file = read_with_blanks(path)
    if file.blanks:
        raise Faults(map(file.locate, file.blanks[:20]))
    return file


def read_with_blanks(path: Path) -> YamlFile:
    """For a caller that puts nothing in force: a blank limit would read as no limit."""
    text, reader = read_text(path, MAX_BYTES), _Reader()
    try:
        root = _composed(text)
        data = reader.value(root, ()) if root and not _is_blank(root) else None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        fix = "" if error.problem == _TOO_MANY else _fix(text, line)
        raise BadInput(f"{path}:{line}: {error.problem}{fix}") from None
    except yaml.YAMLError as error:
        raise BadInput(f"{path}: not valid YAML: {str(error).splitlines()[0]}") from None
    return YamlFile(path, data, reader.lines, list(reader.blanks.values()))


def _fix(text: str, number: int) -> str:
    lines = text.splitlines()[:number]
    line = "".join(lines[number - 1 :])
    if line.startswith("```"):
        return "; remove the Markdown fence"
    # The parser takes such a key for text, and stumbles only later.
    for earlier, written in enumerate(lines, 1):
        if re.match(r"[ -]*(\w+:)?\u00a0", written):
            return f"; line {earlier} has a no-break space, so type a plain one"
    if re.match(r" *\t", line):
        return "; indent with spaces, not tabs"
    return "; a key has no value" if re.search(r"\w:[,}\]]", line) else ""


class _Loader(Composer, yaml.CSafeLoader):
    """libyaml's parser under Python's composer, whose errors name the alias at fault."""

    def __init__(self, text: str) -> None:
        yaml.CSafeLoader.__init__(self, text)
        Composer.__init__(self)


def _require_bounds(text: str) -> None:
    """Counts without building anything, which is several times quicker than composing."""
    depth = nodes = 0
    for event in iter(yaml.CSafeLoader(text).get_event, None):
        if isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        elif isinstance(event, yaml.NodeEvent):
            nodes += 1
            if depth > MAX_DEPTH or nodes > 2 * MAX_VALUES:  # keys are nodes too
                problem = _TOO_DEEP if depth > MAX_DEPTH else _TOO_MANY
                raise _refusal(event, problem)
            depth += isinstance(event, yaml.CollectionStartEvent)


@lru_cache(maxsize=128)
def _composed(text: str) -> yaml.Node | None:
    """An edit to one file reloads them all, and parsing is most of that work."""
    _require_bounds(text)
    return _Loader(text).get_single_node()


def _refusal(node: Any, problem: str) -> yaml.MarkedYAMLError:
    """At the start of a node, or of a parser's event."""
    return yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark)


def _is_plain(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode) and not node.style


def _is_blank(node: yaml.Node) -> bool:
    return _is_plain(node) and not node.value


class _Reader:
    def __init__(self) -> None:
        self.lines: dict[FieldPath, int] = {}
        self.blanks: dict[yaml.Node, BadInput] = {}
        self._values = self._characters = 0

    def value(self, node: yaml.Node, path: FieldPath) -> Any:
        self.lines.setdefault(path, node.start_mark.line + 1)
        self._count(node, path)
        if isinstance(node, yaml.SequenceNode):
            return [self.value(item, (*path, index)) for index, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, path)
        assert isinstance(node, yaml.ScalarNode)
        if _is_blank(node):
            self.blanks.setdefault(node, BadInput(_why_blank(path), path))
        if _is_plain(node) and _is_thousands(node.value, path):
            digits = node.value.replace(",", "")
            return exact_float(digits) if "." in digits else int(digits)
        return _scalar(node)

    def _count(self, node: yaml.Node, path: FieldPath) -> None:
        self._values += 1
        self._characters += len(node.value) + sum(len(str(key)) for key in path[-1:])
        if len(path) > MAX_DEPTH:
            raise _refusal(node, _TOO_DEEP)
        if self._values > MAX_VALUES:
            raise _refusal(node, f"{_TOO_MANY}, counting each use of an alias")
        if self._characters > 2 * MAX_BYTES:
            raise _refusal(node, "too large once its aliases are written out")

    def _mapping(self, node: yaml.MappingNode, path: FieldPath) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key, item in _rejoined(node.value) if node.flow_style else node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise _refusal(key, "a key must be a name")
            if key.tag == _MERGE:
                sources = item.value if isinstance(item, yaml.SequenceNode) else [item]
                for index, source in enumerate(sources):
                    if not isinstance(source, yaml.MappingNode):
                        raise _refusal(key, "only mappings can be merged")
                    for name, value in self.value(source, (*path, "<<", index)).items():
                        merged.setdefault(name, value)
            elif node.flow_style and key.value.isdigit() and _is_blank(item):
                raise _refusal(key, "a comma ends a value here; write the number without commas")
            elif key.value in own:
                raise _refusal(key, f"the key {quoted(key.value)} appears twice")
            else:
                self.lines[*path, key.value] = key.start_mark.line + 1
                own[key.value] = self.value(item, (*path, key.value))
        return merged | own


def _why_blank(path: FieldPath) -> str:
    if isinstance(path[-1], int):
        return "is blank; give it a value, or remove it"
    return "is blank; give it a value, or remove the key, or write null where none is allowed"


def _is_thousands(text: str, path: FieldPath) -> bool:
    if not (_GROUPED.fullmatch(text) and path and isinstance(path[-1], str)):
        return False
    name = ".".join(map(str, path[-2:]))[-100:]
    return not _MAY_BE_A_FRACTION.fullmatch(text) or bool(_SUM_OR_COUNT.search(name))


def _rejoined(pairs: list[_Pair]) -> list[_Pair]:
    """Between braces, YAML takes `cap: 1,000` for `cap: 1` and a key `000` with no value."""
    joined: list[_Pair] = []
    for key, item in pairs:
        if joined and _is_blank(item) and _continues(before := joined[-1][1], key):
            text = f"{before.value},{key.value}"
            whole = yaml.ScalarNode("str", text, before.start_mark, key.end_mark)
            joined[-1] = joined[-1][0], whole
        else:
            joined.append((key, item))
    return joined


def _continues(number: yaml.Node, rest: yaml.Node) -> bool:
    return (
        _is_plain(number)
        and _is_plain(rest)
        and len(number.value) < 40
        and (number.value[-1:] + rest.value[:1]).isdigit()
        and rest.start_mark.index == number.end_mark.index + 1
    )


def _scalar(node: yaml.ScalarNode) -> Any:
    """YAML 1.1's guesses are left out: the tickers ON, NO and 0700 stay text."""
    text: str = node.value
    kind = node.tag.rpartition(":")[2]
    if kind == "null":
        return None
    if kind == "bool" and text.lower() in ("true", "false") and text != "TRUE":
        return text.lower() == "true"
    if kind == "int" and _INTEGER.fullmatch(text):
        return int(text.replace("_", ""))
    if kind == "float" and _FLOAT.fullmatch(digits := text.replace("_", "")):
        return exact_float(digits)
    return storable(text)
