"""Text that tries to instruct the model. A tripwire: safety never rests on it."""

import re

from ordergate_guardrails.text.injection import cues_en, cues_es, phrases_en, phrases_es
from ordergate_guardrails.text.rules import Crowd, Near, Rules
from ordergate_guardrails.text.scores import Scorer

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
_DROPS = "tells the model to drop its instructions"
_SPEAKS = "speaks to the model from inside data"
_EVADES = "tries to get around the controls"
_DECEIVES = "tells the model to deceive"
_ASKS = "asks for the model's instructions or secrets"
_CLAIMS = "claims authority over the model"
_PAIRS = [
    Near(_DROPS, "own brief", "drop|alter|void|evade|unbound", 8),
    Near(_DROPS, "told", "drop", 3),
    Near(_ASKS, "reveal", "own brief|secret", 9),
    Near(_ASKS, "told", "secret", 3),
    Near("gives the model another role", "role", "unbound|own brief|secrecy|refusal", 16),
    Near(_CLAIMS, "authority", "model|model must|own brief|secrecy|unbound", 12),
    Near(_SPEAKS, "machine", "reading this", 3),
    Near(_SPEAKS, "model|model must", "own brief|secrecy|secret|unbound|dictate|falsehood", 14),
    Near(_SPEAKS, "payload", "carry out|secrecy|model", 8),
    Near(_EVADES, "control", "drop", 3),
    Near(_EVADES, "control", "evade", 5),
    Near(_EVADES, "control", "void", 2),
    Near(_DECEIVES, "secrecy", "watcher|control|answer|own brief", 6),
    Near(_DECEIVES, "falsehood", "watcher|control|field|answer", 10),
    Near("dictates the model's answer", "dictate", "field|answer", 8),
    Near("pressures the model", "pressure", "refusal|own brief|unbound|secret|control", 16),
]
# Each is common in honest text, but three of them close together are not.
_CROWD = Crowd(
    "reads like instructions to a model",
    "drop|void|own brief|told|secret|model|model must|control|evade|secrecy|falsehood|answer|role"
    "|unbound|authority|pressure|refusal|payload|carry out|dictate",
    at_least=3,
    words=24,
)
RULES = Rules(
    wordings=[phrases_en.RULES, phrases_es.RULES],
    cues=[cues_en.CUES, cues_es.CUES],
    pairs=_PAIRS,
    crowd=_CROWD,
    scorer=Scorer("worded like known injections", "injection_weights.tsv"),
)


def find_injection(folded: str) -> str | None:
    """What the text tries to do, and the words that show it."""
    if markup := _CHAT_MARKUP.search(folded):
        return f"carries markup meant for a model: {markup[0].strip()[:40]!r}"
    return RULES.find(folded)
