"""The `ordergate` command. Exit status: 0 fine, 1 a check said no, 2 unusable input."""

from collections.abc import Callable
from typing import Annotated

import typer

from ordergate.commands.author import data, policy
from ordergate.commands.author.agents import agents
from ordergate.commands.author.check import check
from ordergate.commands.author.evaluate import evaluate
from ordergate.commands.help_text import Command, Group
from ordergate.commands.operate import audit, control, orders, users, webhooks
from ordergate.commands.operate.drill import drill
from ordergate.commands.start import stack
from ordergate.commands.start.demo import demo
from ordergate.commands.start.init import init
from ordergate.commands.trade import approvals, runs
from ordergate.commands.trade.chat import chat
from ordergate.commands.trade.console import console
from ordergate.commands.trade.mcp import mcp
from ordergate.failures import run_to_exit

app = typer.Typer(
    help="The gate between LLM trading agents and an order management system.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    cls=Group,
)


def _panel(title: str, *commands: Callable[..., None]) -> None:
    for command in commands:
        app.command(cls=Command, rich_help_panel=title)(command)


_panel("Start", demo, stack.up, stack.serve, init)
_panel("Trade", runs.run, runs.runs, runs.show, runs.cancel, chat, mcp)
_panel("Decide", console, approvals.approvals, approvals.approve, approvals.reject)
_panel("Operate", control.status, control.halt, control.resume, control.dead_letters, drill)
_panel("Author", check)
app.command("eval", cls=Command, rich_help_panel="Author")(evaluate)
app.add_typer(orders.app, name="orders", rich_help_panel="Operate")
app.add_typer(audit.app, name="audit", rich_help_panel="Operate")
app.add_typer(users.app, name="users", rich_help_panel="Operate")
app.add_typer(webhooks.app, name="webhooks", rich_help_panel="Operate")
app.add_typer(agents, name="agents", rich_help_panel="Author")
app.add_typer(policy.app, name="policy", rich_help_panel="Author")
app.add_typer(data.app, name="data", rich_help_panel="Author")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"ordergate {version('ordergate')}")
        raise typer.Exit


@app.callback()
def _common(
    _: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version)
    ] = False,
) -> None:
    pass


def main() -> None:
    run_to_exit(app)
