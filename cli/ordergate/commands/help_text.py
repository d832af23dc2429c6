"""Plain help, with commands and options under their headings."""

import re
from collections import defaultdict
from typing import Any

from typer.core import TyperCommand, TyperGroup

Sections = defaultdict[str, list[tuple[str, str]]]


class Command(TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [re.sub("[{}]", "", piece) for piece in super().collect_usage_pieces(ctx)]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        _write(_parameters(self, ctx), formatter)


class Group(TyperGroup):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: Sections = defaultdict(list)
        for name, command in self.commands.items():
            sections[_heading(command, "Commands")].append((name, command.get_short_help_str(200)))
        _write(sections, formatter)
        _write(_parameters(self, ctx), formatter)


def _parameters(command: TyperCommand | TyperGroup, ctx: Any) -> Sections:
    sections: Sections = defaultdict(list)
    for parameter in command.get_params(ctx):
        if record := parameter.get_help_record(ctx):
            name, words = record
            heading = _heading(parameter, f"{parameter.param_type_name.title()}s")
            sections[heading].append(
                (name.partition(" <")[0] if heading == "Arguments" else name, words)
            )
    return sections


def _heading(item: object, default: str) -> str:
    heading = getattr(item, "rich_help_panel", None)
    return heading if isinstance(heading, str) else default


def _write(sections: Sections, formatter: Any) -> None:
    width = min(max((len(name) for rows in sections.values() for name, _ in rows), default=0), 22)
    for heading, rows in sections.items():
        with formatter.section(heading):
            padded = [(name.ljust(width) if words else name, words) for name, words in rows]
            formatter.write_dl(padded, col_max=width)
