"""How a run was planned, step by step, from its JSON form."""

from rich.console import Group, RenderableType

from ordergate.views.layout import Indented
from ordergate.views.run_view import planner, short
from ordergate.views.terminal import Json, facts, text
from ordergate_domain.wording.run_words import step_titles


def trajectory(steps: list[Json]) -> RenderableType:
    parts: list[RenderableType] = [text("How it was planned", "italic")]
    for place, (step, title) in enumerate(zip(steps, step_titles(steps), strict=True), 1):
        about = _model(step) if step["kind"] == "model" else _tool(step)
        took = text(f"  {step['seconds']:.2f} s" if step["seconds"] else "", "dim")
        parts += [text(f"{place}. {title}", "bold") + took, Indented(facts(about), 3)]
    return Group(*parts)


def _model(step: Json) -> dict[str, object]:
    return {
        "By": planner(step["usage"]),
        "Reasoning": short(step["reasoning"]),
        "Said": None if step["output"] else short(step["text"]),  # an output is shown above
        "Asked for": short(", ".join(call["name"] for call in step["calls"])),
        "Failure": text(short(step["failure"]), "red"),
    }


def _tool(step: Json) -> dict[str, object]:
    found = (f"{v['code']} ({v['severity']}): {short(v['message'])}" for v in step["violations"])
    return {
        "Tool": step["call"]["id"] and short(step["call"]["name"]),
        "Arguments": short(step["call"]["arguments"]),
        "Result": short(step["result"]["data"]),
        "Error": text(short(step["result"]["error"]), "red"),
        "Violations": text("\n".join(found), "yellow"),
    }
