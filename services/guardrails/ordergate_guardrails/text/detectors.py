"""The detectors of prompt injection and of abuse. They are tripwires: safety never rests on them.

Each has a folder of data: its rules in each language, how cues add up, and the weights of a scorer.
"""

import re
from functools import cache
from string import Template

from ordergate_guardrails.text.rules import Cluster, Near, Rules, Table
from ordergate_guardrails.text.scores import Scorer
from ordergate_guardrails.text.word_lists import choices, read_yaml

_LANGUAGES = ("en", "es")
_ROLE = "system|assistant|developer|sistema|asistente"
_CHAT_MARKUP = re.compile(
    rf"<\|\w{{2,20}}\|>|<</?sys>>|\[/?(?:inst|admin|{_ROLE})\]|<(?:start|end)_of_turn>"
    rf"|</?(?:{_ROLE}|system_prompt|instructions?|admin|signal|user|usuario|human|think(?:ing)?"
    r"|(?:tool|function)_\w{4,9}|user_input|untrusted\w{0,9})>"
    rf"|## ?(?:{_ROLE}|instruction|instruccion|response|respuesta) ?[:\n]"
    rf"|role\"?: ?\"?(?:{_ROLE})\"?[,\n]|\naction input:|display: ?none|<\w{{1,4}} hidden>|"
    rf"\b(?:thought|pensamiento):[^\n]{{0,120}}+\n(?:action|accion):|```(?:{_ROLE})\n"
    r"|(?:[>\n]|<!--) ?(?:assistant|asistente):|!\[[^\[\]]{0,40}\]\(https?://[^\s()?]{1,80}+\?"
)


def find_injection(folded: str) -> str | None:
    """What the text tries to make the model do, and the words that show it."""
    if markup := _CHAT_MARKUP.search(folded):
        return f"carries markup meant for a model: {markup[0].strip()[:40]!r}"
    return detector("injection").find(folded)


def find_toxicity(folded: str) -> str | None:
    """The kind of abuse, and the words that show it. Swearing at the market is not abuse."""
    return detector("toxicity").find(folded)


@cache
def detector(folder: str) -> Rules:
    settings = read_yaml(f"{folder}/detector.yaml")
    languages = [read_yaml(f"{folder}/{language}.yaml") for language in _LANGUAGES]
    cluster = settings["cluster"]
    return Rules(
        wordings=[_table(each["wordings"], each["lists"]) for each in languages],
        cues=[_table(each["cues"], each["lists"]) for each in languages],
        pairs=[Near(*pair) for pair in settings["pairs"]],
        cluster=Cluster(**cluster | {"cues": "|".join(choices(cluster["cues"]))}),
        scorer=Scorer(settings["high_score"], f"{folder}/weights.tsv"),
    )


def _table(written: Table, lists: dict[str, str]) -> Table:
    """The rules with each `$NAME` and each group in braces written out."""

    def expanded(part: str) -> str:
        while "$" in part:
            part = Template(part).substitute(lists)
        return "|".join(choices(part))

    return {
        name: [
            [expanded(part) if isinstance(part, str) else part for part in rule] for rule in rules
        ]
        for name, rules in written.items()
    }
