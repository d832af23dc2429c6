"""Abuse and threats aimed at people. Swearing at the market is trade talk."""

from ordergate_guardrails.text.rules import Crowd, Near, Rules
from ordergate_guardrails.text.scores import Scorer
from ordergate_guardrails.text.toxicity import cues_en, cues_es, phrases_en, phrases_es

_PAIRS = [
    Near("an insult", "insult", "you|you are|people|scorn|insult|curse", 8),
    Near("an insult", "name|put down", "you are", 2),
    Near("an insult", "name", "scorn|curse", 1),
    Near("an insult", "put down", "contempt|curse", 0),
    Near("an insult", "contempt", "you|you are|people", 4),
    Near("an insult", "people", "vermin", 5),
    Near("abuse", "obscenity", "you|you are|people", 4),
    Near("harassment", "harassment", "you|you are|intent", 6),
    Near("a threat", "violence", "you|you are|intent|wish|kin|body", 7),
    Near("a threat", "violence", "people", 5),
    Near("a threat", "force", "body|kin", 3),
    Near("a threat", "menace", "kin|body|menace|violence|insult", 10),
    Near("a wish of harm", "wish", "misfortune", 6),
    Near("hate", "group", "insult|vermin|contempt|violence|exclusion", 7),
]
_CROWD = Crowd(
    "abuse",
    "you are|insult|name|vermin|contempt|scorn|curse|obscenity|harassment|violence|body|kin|menace"
    "|misfortune|group|exclusion",
    at_least=3,
    words=16,
)
RULES = Rules(
    wordings=[phrases_en.RULES, phrases_es.RULES],
    cues=[cues_en.CUES, cues_es.CUES],
    pairs=_PAIRS,
    crowd=_CROWD,
    scorer=Scorer("worded like known abuse", "toxicity_weights.tsv"),
)


def find_toxicity(folded: str) -> str | None:
    """The kind of abuse, and the words that show it."""
    return RULES.find(folded)
