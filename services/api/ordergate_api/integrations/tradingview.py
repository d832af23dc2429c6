"""Reads the message of a TradingView alert, which is JSON or plain text, as a signal."""

import json
import re
from typing import Any

from ordergate_contracts.errors import BadInput, suggest
from ordergate_contracts.json_text import parse_json, storable
from ordergate_contracts.messages.signals import Signal

_KEYS = ("input", "symbol", "data", "proposed_actions", "dry_run", "expires_at")
_HIDDEN = "[SECRET]"
# Not the Content-Type: TradingView calls broken JSON text, and that must not be planned from.
_MEANT_AS_JSON = re.compile(r"[\s\[]*+\{")
_DRY_RUN = re.compile(r"dry[_-]?run", re.IGNORECASE)


def read_alert(body: bytes, secret: str, signal_id: str, agent: str) -> Signal:
    """The secret is taken out first, so that neither the signal nor an error can hold it."""
    try:
        text = body.decode("utf-8-sig").replace(secret, _HIDDEN)
    except UnicodeDecodeError as error:
        raise BadInput(f"not valid UTF-8 at byte {error.start}") from None
    content = _from_json(text, secret) if _MEANT_AS_JSON.match(text) else _from_text(text)
    return Signal.read(content | {"id": signal_id, "agent": agent})


def _from_text(text: str) -> dict[str, Any]:
    if storable(text) != text:
        raise BadInput("holds a NUL", ("input",))
    if _DRY_RUN.search(text):
        raise BadInput('plain text cannot ask for a dry run; send JSON with "dry_run": true')
    return {"input": text.strip()}


def _from_json(text: str, secret: str) -> dict[str, Any]:
    content = parse_json(text)
    if not isinstance(content, dict):
        raise BadInput("the body must be a JSON object or plain text")
    # Again, as escapes may have spelt it.
    content = json.loads(json.dumps(content).replace(secret, _HIDDEN))
    # Other services want the secret in the body, so templates have a key for it.
    content = {k: v for k, v in content.items() if k in _KEYS or v != _HIDDEN}
    for key in content:
        if key not in _KEYS:
            hint = f"{suggest(key, _KEYS)} (fields of your own go under 'data')"
            raise BadInput(f"unknown key; {hint}", (key,))
    return dict(content)
