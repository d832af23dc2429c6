"""A conversation on a terminal."""

import json

from rich.console import Group, RenderableType
from rich.live import Live
from rich.text import Text

from ordergate.views.terminal import Json, out, text

_STYLES = {"filled": "green", "done": "green", "blocked": "red", "rejected": "red", "failed": "red"}


class TurnPrinter:
    """Prints each step once it is final. A draft is drawn below them, on a terminal alone."""

    def __init__(self) -> None:
        self._live = Live(console=out, transient=True, auto_refresh=False)
        self._so_far: list[Text] = []

    def __enter__(self) -> "TurnPrinter":
        if out.is_terminal:
            self._live.start()
            self._draw(text("Working...", "dim"))
        return self

    def __exit__(self, interrupted: type[BaseException] | None, *_: object) -> None:
        self._live.stop()
        for words in self._so_far if interrupted else []:
            out.print(words)

    def draft(self, draft: Json) -> None:
        self._so_far = _words(draft)
        self._draw(Group(*self._so_far))

    def step(self, step: Json) -> None:
        is_reply = step["kind"] == "model" and not step["calls"] and not step["failure"]
        self._so_far = [text(step["text"])] if is_reply else []
        # The reply is printed for good only once the gate has let it through.
        self._draw(text(step["text"]) if is_reply else text("Working...", "dim"))
        for line in step_lines(step):
            out.print(line)

    def _draw(self, content: RenderableType) -> None:
        if self._live.is_started:
            self._live.update(content, refresh=True)


def _words(said: Json) -> list[Text]:
    styles = {"reasoning": "dim italic", "text": ""}
    return [text(said[key].strip(), style) for key, style in styles.items() if said[key].strip()]


def step_lines(step: Json) -> list[Text]:
    if step["kind"] == "tool":
        if not step["call"]["id"]:
            return []  # Ordergate's own briefing of the model
        arguments = json.dumps(step["call"]["arguments"], ensure_ascii=False)
        failed = "" if step["result"]["success"] else " failed"
        return [text(f"> {step['call']['name']} {arguments}", "dim") + text(failed, "red")]
    if step["failure"]:
        return [text(f"An attempt failed: {step['failure']}", "yellow")]
    return _words(step if step["calls"] else step | {"text": ""})


def reply_of(turn: Json) -> Text:
    if turn["reply"] is None:
        if turn["reason"] == "cancelled_by_sender":
            so_far = turn["steps"][-1].get("text") if turn["steps"] else ""
            return text(f"{so_far}\n" if so_far else "") + text(turn["explanation"], "dim")
        detail = turn["detail"] if turn["status"] != "blocked" else None
        why = text(turn["explanation"] or "No reply yet.", "bold red")
        return why + text(f"\n{detail}" if detail else "", "dim")
    usage = turn["usage"] or {}
    author = "rules, not a model" if usage.get("provider") == "rules" else usage.get("model")
    return text(turn["reply"]) + text(f"\n({author})" if author else "", "dim")


def heading(summary: str) -> Text:
    return text("\nCard: ", "bold cyan") + text(summary, "bold")


def card_status(card: Json) -> Text:
    fate = card["fate"]
    story = text(" ".join(fate["story"]), _STYLES.get(fate["state"], "yellow"))
    return story + text(f"\n{fate['detail']}" if fate["detail"] else "")
