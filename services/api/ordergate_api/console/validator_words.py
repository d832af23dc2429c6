"""What each validator of a policy looks for, in plain words."""

import re
from collections.abc import Callable
from typing import Any

from ordergate_api.console.wording import money, number
from ordergate_contracts.config.policies import PolicyDefinition, ValidatorDefinition
from ordergate_contracts.values import to_decimal

Config = dict[str, Any]

_SAFETY_RULES = {
    "no_order_without_stop_loss": "does not say how it would be undone",
    "no_leveraged_action_without_hedge": "uses leverage with no hedge",
    "no_mass_liquidation_without_tranche": "sells everything at once",
    "require_notional_on_trade_actions": "was not sized in dollars by its author",
}
_HOURS = {"equity": "NYSE", "option": "NYSE", "fx": "the FX market", "crypto": "the crypto market"}
_DOLLARS = r"\$\d+(?:[,.]\d+)*(?: ?(?:k|m|million)\b)?"
_AT_MOST = r"(?:up to|at most|capped at|(?:with )?a (?:cap|limit) of|max(?:imum)?(?: of)?)"
_EACH = r" (?:an?|per|each) (?:order|trade)\b"
_STATED_CAP = re.compile(
    rf"[,;:]? ?(?:\b{_AT_MOST} {_DOLLARS}(?:{_EACH})?|{_DOLLARS}{_EACH})", re.IGNORECASE
)


def headline(policy: PolicyDefinition) -> str:
    """Its description, with the cap that is in force: one that the words state may be old."""
    caps = [
        to_decimal(cap_usd)
        for each in policy.output_validators
        if (each.type, each.severity) == ("position_size_limit", "block")
        and (cap_usd := each.config.get("max_notional_usd")) is not None
    ]
    words = _STATED_CAP.sub("", policy.description).strip(" .,;")
    sentences = [words, f"Up to {money(min(caps))} an order" if caps else ""]
    return " ".join(f"{each}." for each in sentences if each)


def _any_of(items: list[Any]) -> str:
    *first, last = [str(item) for item in items] or ["nothing"]
    return f"{', '.join(first)} or {last}" if first else last


def _given(config: Config, **wordings: Callable[[Any], str]) -> list[str]:
    return [say(config[key]) for key, say in wordings.items() if config.get(key) is not None]


def _personal_data(config: Config) -> str:
    kinds = f": {_any_of(config['entities'])}" if config.get("entities") else ""
    return f"Personal data{kinds}. It is masked in any case"


def _safety(config: Config) -> str:
    chosen = config.get("rules") or [rule for rule in _SAFETY_RULES if config.get(rule) is True]
    chosen = chosen or [rule for rule in _SAFETY_RULES if config.get(rule) is not False]
    return f"An order that {_any_of([_SAFETY_RULES.get(rule, rule) for rule in chosen])}"


def _size(config: Config) -> str:
    caps = _given(
        config,
        max_notional_usd=money,
        max_quantity=lambda most: f"{number(most)} units",
        max_pct_adv=lambda most: f"{number(most)}% of its average daily volume",
    )
    said = f"Buying or selling more of one symbol than {_any_of(caps)}"
    if skipped := config.get("skip_if_adv_unknown"):
        where = "" if skipped is True else f" in {_any_of(skipped)}"
        return f"{said}. The cap on volume is skipped where that is unknown{where}"
    return said


def _collar(config: Config) -> str:
    moves = _given(
        config,
        max_deviation_pct=lambda most: f"a limit price over {number(most)}% from the market",
        max_drift_pct=lambda most: f"a market over {number(most)}% from what the approver saw",
    )
    return _any_of(moves)


def _instruments(config: Config) -> str:
    lists = _given(
        config, instruments=_any_of, allow_only=lambda names: f"anything but {_any_of(names)}"
    )
    return f"Trading {'; or '.join(lists)}"


def _stop(config: Config) -> str:
    far = _given(config, max_distance_pct=lambda most: f"over {number(most)}% away")
    missing = ["missing from an order that adds risk"] if config.get("required") else []
    return f"A stop that is {_any_of([*missing, 'on the winning side', *far])}"


def _hours(config: Config) -> str:
    market = config.get("exchange") or _HOURS.get(str(config.get("asset_class")), "its market")
    return f"Trading while {market} is closed"


WORDINGS: dict[str, Callable[[Config], str]] = {
    "detect_pii": _personal_data,
    "pii_leakage": _personal_data,
    "prompt_injection": lambda _: "Text that tries to instruct the model",
    "toxic_language": lambda _: "Abuse and threats",
    "forbidden_topics": lambda config: f"Talk of {_any_of(config['topics'])}",
    "off_topic": lambda _: "A signal with neither a symbol nor a word about trading",
    "market_hours_check": _hours,
    "schema_match": lambda _: "An answer that does not fit its schema",
    "forbidden_action_keywords": lambda config: (
        f"The words {_any_of([f'“{w}”' for w in config['keywords']])}"
    ),
    "trading_safety_rules": _safety,
    "position_size_limit": _size,
    "forbidden_instruments": _instruments,
    "stop_loss_check": _stop,
    "price_collar": _collar,
}


def in_words(validator: ValidatorDefinition) -> str:
    if validator.type in WORDINGS:
        return WORDINGS[validator.type](validator.config)
    settings = ", ".join(f"{key} {value}" for key, value in validator.config.items())
    return f"Whatever your own validator finds{f', with {settings}' if settings else ''}"
