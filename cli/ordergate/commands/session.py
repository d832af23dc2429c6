"""The options of every command that calls a running stack, and what it does with them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from rich.console import RenderableType

from ordergate.commands.options import As, AsJson, Home
from ordergate.views.terminal import Json, command, lines, out, print_json

if TYPE_CHECKING:
    from ordergate.calls.api import Api

View = RenderableType | Callable[[Any], RenderableType] | None


@dataclass(frozen=True)
class Session:
    user: As = None
    home: Home = None
    as_json: AsJson = False

    def connect(self, default_user: str) -> "Api":
        from ordergate.calls.api import connect  # slow to import, and --help does not need it

        return connect(self.home, self.user, default_user)

    def command(self, *words: str) -> str:
        return command(*words, home=self.home)

    def show(self, answer: Json, *views: View) -> None:
        """Print the answer as JSON, or else the views. A function is called with the answer."""
        if self.as_json:
            print_json(answer)
        else:
            out.print(lines(*(view(answer) if callable(view) else view for view in views)))

    def show_page(
        self, page: Json, view: Callable[[list[Json]], RenderableType], empty: RenderableType
    ) -> None:
        """Print one page of a listing, and say if there is more."""
        older = "There are older ones too; raise --limit to see them." if page["next"] else None
        self.show(page, lambda _: view(page["items"]) if page["items"] else empty, older)

    def show_all(
        self, items: list[Json], view: Callable[[list[Json]], RenderableType], empty: RenderableType
    ) -> None:
        self.show_page({"items": items, "next": None}, view, empty)
