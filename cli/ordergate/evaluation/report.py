"""An evaluation, for a person."""

import math
from decimal import Decimal

from rich.console import Group, RenderableType
from rich.text import Text

from ordergate.evaluation.scores import SHARES, Result, Score
from ordergate.views.layout import Indented
from ordergate.views.run_view import PLANNERS, cost, short
from ordergate.views.terminal import facts, sections, state, table, text

_MEASURES = {name: name.replace("_", " ").capitalize() for name in SHARES} | {
    "mean_cost_usd": "Mean cost",
    "mean_seconds": "Mean latency",
}


def report(agent: str, results: list[Result], judged: Result, market_data: str) -> RenderableType:
    versions = " against ".join(result.version for result in results)
    prices = "simulated, not real" if market_data == "simulated" else f"from {market_data}"
    about: dict[str, object] = {
        "Planned by" if len(results) == 1 else f"{result.version} planned by": _planners(result)
        for result in results
    }
    about["Prices"] = text(prices, "yellow" if market_data == "simulated" else "")
    return sections(
        Group(text(f"{agent} {versions}", "bold"), facts(about)),
        _examples(results),
        *(_notes(r, each, len(results) > 1) for r in results for each in r.examples),
        _totals(results),
        Group(*(_verdict(result) for result in results), *_exit_status_note(results, judged)),
    )


def _planners(result: Result) -> str:
    names = [
        PLANNERS.get(each.provider, f"{each.model} ({each.provider})")
        + (f", the fallback for {each.fell_back_from}" if each.fell_back_from else "")
        for each in result.examples
        if each.provider
    ]
    return "; ".join(dict.fromkeys(names)) or "nothing: no example was planned"


def _examples(results: list[Result]) -> RenderableType:
    is_compared = len(results) > 1
    rows = [
        [
            "" if place else f"{each.example}. {short(each.title)}",
            *([result.version] if is_compared else []),
            state(each.outcome) + text("" if each.expected_outcome else " ✗", "red"),
            *map(_mark, (each.valid_output, each.policy_passes, each.expected_direction)),
            _numbers_found(each),
            *(cost(each.cost_usd), f"{each.seconds:.1f} s"),
        ]
        for scores in zip(*(result.examples for result in results), strict=True)
        for place, (result, each) in enumerate(zip(results, scores, strict=True))
    ]
    headings = ("Outcome", "Valid", "Policy", "Direction", ">Faithful", ">Cost", ">Latency")
    return table("Example", *(["Version"] if is_compared else []), *headings, rows=rows)


def _mark(is_right: bool | None) -> Text:
    if is_right is None:
        return text("n/a", "dim")
    return text("yes", "green") if is_right else text("no", "red")


def _numbers_found(score: Score) -> Text:
    if score.faithfulness is None:
        return text("n/a", "dim")
    count = len(score.figures_found) + len(score.figures_not_found)
    return text(f"{len(score.figures_found)} of {count}")


def _notes(result: Result, score: Score, is_compared: bool) -> RenderableType | None:
    lines = list(score.faults)
    if score.figures_not_found:
        lines.append(f"Not in the signal or a tool result: {'; '.join(score.figures_not_found)}")
    elif score.faithfulness == 0 and score.outcome != "failed":
        lines.append("Its rationale has no figures, so it earns no faithfulness")
    title = f"Example {score.example}" + (f", {result.version}" if is_compared else "")
    said = (Indented(text(short(line)), 2) for line in lines)
    return Group(text(title, "italic"), *said) if lines else None


def _totals(results: list[Result]) -> RenderableType:
    rows: list[list[object]] = []
    for name, label in _MEASURES.items():
        rows.append([label])
        for result in results:
            got, bound = getattr(result.totals, name), getattr(result.thresholds, name)
            is_missed = name in result.missed
            shown = text(_in_unit(name, got) + " ✗" * is_missed, "red" if is_missed else "")
            word = "at least" if name in SHARES else "at most"
            rows[-1] += [shown, text(f"{word} {_in_unit(name, bound)}" if bound else "", "dim")]
    rows.append(["Total cost", *(c for r in results for c in (cost(r.totals.cost_usd), ""))])
    headings = [heading for result in results for heading in (result.version, "Needs")]
    return table("In all", *headings, rows=rows)


def _in_unit(name: str, value: float | Decimal | None) -> str:
    if name == "mean_cost_usd":
        return cost(None if value is None else Decimal(value))
    if value is None:
        return "n/a"
    if name not in SHARES:
        return f"{value:.1f} s"
    # Rounded down, so that a share under its threshold never reads as reaching it.
    return f"{math.floor(round(float(value) * 1000, 6)) / 10:g}%"


def _verdict(result: Result) -> Text:
    if result.passed:
        return text(f"{result.version} meets its thresholds.", "bold green")
    missed = ", ".join(_MEASURES[name].lower() for name in result.missed)
    return text(f"{result.version} misses its thresholds for {missed}.", "bold red")


def _exit_status_note(results: list[Result], judged: Result) -> list[Text]:
    if all(result.passed == judged.passed for result in results):
        return []
    return [text(f"The exit status is that of {judged.version}, the newer.", "dim")]
