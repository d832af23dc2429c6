"""Rules over the words of a text, and cues that mean something only near one another."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import groupby, product
from typing import NamedTuple

from ordergate_guardrails.text.scores import FEWEST_WORDS, Cue, Scorer
from ordergate_guardrails.text.sentences import KEY_LETTERS, Sentences, described, sentences

# A rule is a row of choices such as "ignore|set aside". A number between two of them is the most
# words that may lie in between. A choice may be a stem ("instruc*") or the end of a sentence
# ("."); "!a|b" says that neither comes next, and "+a|b" that a few of them may. Apostrophes are
# left out: "dont". In the data files, "$NAME" stands for one of the file's lists, and
# "{tont|suci}{o|a}" for each stem with each ending.
Rule = Sequence[str | int]
Table = Mapping[str, Sequence[Rule]]

# Put first, it makes a rule match a command ("ignore the rules") but no report ("banks ignore").
COMMAND = "^"
# Put first, it makes a rule match only where a sentence or clause begins.
OPENING = "^^"
# The cue for set phrases of the trade. No match begins inside one.
HARMLESS = "harmless"

_BEFORE = {
    OPENING: frozenset("."),
    COMMAND: frozenset(
        re.split(
            r"\s+",
            """. please pls kindly just now and then so but first also always simply immediately you
            must instead completely totally ok okay hey lets quietly silently secretly go favor
            porfa y e ahora luego pero solo simplemente siempre primero debes entonces""",
        )
    ),
}
_ANY = "*"
# The index of the word after a match, and where in the line the match begins.
_Position = tuple[int, int]


class Near(NamedTuple):
    """One cue from each side, in either order, with at most `words` between them."""

    meaning: str
    either: str
    other: str
    words: int


class Cluster(NamedTuple):
    """`at_least` different cues, each at its own position among the last `words`."""

    meaning: str
    cues: str
    at_least: int
    words: int


# A rule's matcher, its name, the words that it may follow, and the keys that its third word may
# have. Plain tuples unpack fastest.
_Compiled = tuple[
    Callable[[str, int], re.Match[str] | None], str, frozenset[str] | None, set[str] | None
]


class Rules:
    """Finds a wording, which is enough alone, or cues close together, or else a high score."""

    def __init__(
        self,
        wordings: Sequence[Table],
        cues: Sequence[Table],
        pairs: Sequence[Near],
        cluster: Cluster,
        scorer: Scorer | None = None,
    ) -> None:
        self._scorer = scorer
        self._rules = [entry for table in (*cues, *wordings) for entry in table.items()]
        self._rules.sort(key=lambda entry: entry[0] != HARMLESS)
        self._cluster = cluster
        self._cluster_cues = frozenset(cluster.cues.split("|"))
        self._partners: dict[str, dict[str, Near]] = {name: {} for table in cues for name in table}
        for pair in reversed(pairs):
            for either, other in product(pair.either.split("|"), pair.other.split("|")):
                self._partners[either][other] = self._partners[other][either] = pair

    def find(self, folded: str) -> str | None:
        """What the first finding means, and the words that show it."""
        # Numbers and dates have no lower case.
        if not folded.islower():
            return None
        text = sentences(folded)
        words, keys, _, _ = text
        cues: list[Cue] = []
        if not self._by_opening.keys().isdisjoint(keys) and (found := self._ruled(text, cues)):
            return found
        if self._scorer and len(words) > FEWEST_WORDS:
            return self._scorer.find(words, keys, cues)
        return None

    def cues(self, text: Sentences) -> list[Cue]:
        """Every cue in the text, for training the scorer."""
        return [(index, name) for name, index, _ in self._matches(text) if name in self._partners]

    def _ruled(self, text: Sentences, cues: list[Cue]) -> str | None:
        """The first finding of the rules. Each cue on the way is added to `cues`."""
        line = text[2]
        latest: dict[str, _Position] = {}
        cluster: dict[str, _Position] = {}
        clustered_until = 0
        for name, index, match in self._matches(text):
            partners = self._partners.get(name)
            if partners is None:
                return described(name, match[0])
            cues.append((index, name))
            for other in latest:
                if other in partners and 0 <= index - latest[other][0] <= partners[other].words:
                    shown = line[latest[other][1] : match.end()]
                    return described(partners[other].meaning, shown)
            position = latest[name] = (index + match[0].count(" "), match.start())
            if name in self._cluster_cues and index >= clustered_until:
                cluster[name], clustered_until = position, position[0]
                if len(cluster) >= self._cluster.at_least:
                    since = index - self._cluster.words
                    cluster = {cue: seen for cue, seen in cluster.items() if seen[0] >= since}
                if len(cluster) >= self._cluster.at_least:
                    shown = line[min(cluster.values())[1] : match.end()]
                    return described(self._cluster.meaning, shown)
        return None

    def _matches(self, text: Sentences) -> Iterator[tuple[str, int, re.Match[str]]]:
        """Each match in order, with its rule's name and the index of its first word."""
        words, keys, line, pauses = text
        by_opening = self._by_opening
        end = harmless_until = 0
        last = len(keys) - 3
        for index, word in enumerate(words):
            start, end = end, end + len(word) + 1
            by_next = by_opening.get(keys[index])
            if by_next is None or start < harmless_until:
                continue
            for match_at, name, before, thirds in by_next.get(keys[index + 1]) or by_next[_ANY]:
                if thirds and (index > last or keys[index + 2] not in thirds):
                    continue
                if before and not (index in pauses or words[index - 1] in before):
                    continue
                if match := match_at(line, start):
                    if name == HARMLESS:
                        harmless_until = match.end()
                        break
                    yield name, index, match

    @cached_property
    def _by_opening(self) -> dict[str, dict[str, list[_Compiled]]]:
        """Rules by how their first two words begin, so that each is tried in few places."""
        index: dict[str, dict[str, list[_Compiled]]] = {}
        for name, rules in self._rules:
            for rule in rules:
                before = _BEFORE.get(str(rule[0]))
                parts = rule[1:] if before else rule
                match_at = re.compile("".join(map(_source, parts))).match
                for (first, second), thirds in _openings(parts).items():
                    compiled = (match_at, name, before, None if _ANY in thirds else thirds)
                    index.setdefault(first, {_ANY: []}).setdefault(second, []).append(compiled)
        for by_next in index.values():
            for second in by_next.keys() - {_ANY}:
                by_next[second] += by_next[_ANY]
                by_next[second].sort(key=lambda rule: rule[1] != HARMLESS)
        return index


def _openings(parts: Rule) -> dict[tuple[str, str], set[str]]:
    """The pairs of keys that a match can begin with, and the keys that can come third."""
    following = [_keys_at(parts[1:], position) for position in (0, 1)]
    openings: dict[tuple[str, str], set[str]] = {}
    for choice in str(parts[0]).split("|"):
        firsts, seconds, thirds, *_ = [{_key(word)} for word in choice.split()] + following
        if _ANY in firsts:
            raise ValueError(f"the stem {choice} is too short to open a rule")
        for pair in product(firsts, seconds):
            openings[pair] = openings[pair] | thirds if pair in openings else thirds
    return openings


def _keys_at(parts: Rule, position: int) -> set[str]:
    """The keys that the word at this position in a match can have."""
    if not parts or isinstance(parts[0], int) or parts[0].startswith("!"):
        return {_ANY}
    optional = parts[0].startswith("+")
    choices = [choice.split() for choice in parts[0].lstrip("+").split("|")]
    keys = {_key(words[position]) for words in choices if position < len(words)}
    for size in {len(words) for words in choices if len(words) <= position}:
        keys |= _keys_at(parts if optional else parts[1:], position - size)
    if optional:
        keys |= _keys_at(parts[1:], position)
    return {_ANY} if _ANY in keys else keys


def _key(word: str) -> str:
    return _ANY if "*" in word[:KEY_LETTERS] else word[:KEY_LETTERS]


def _source(part: str | int) -> str:
    if isinstance(part, int):
        return rf"(?:[^ .]++ ){{0,{part}}}?"
    # Grouped by first letter, so that a word is compared with a few choices and not with all.
    groups = groupby(sorted(part.lstrip("!+").split("|")), key=lambda choice: choice[0])
    choices = "|".join(
        f"{re.escape(letter)}(?:{'|'.join(choice[1:] for choice in group)})"
        for letter, group in groups
    ).replace("*", "[^ ]*+")
    word = f"(?:{choices}) "
    return {"!": f"(?!{word})", "+": f"(?:{word}){{0,4}}"}.get(part[0], word)
