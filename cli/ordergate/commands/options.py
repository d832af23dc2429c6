"""Options that several commands share, and how a command declares its own."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from ordergate_contracts.errors import BadInput


def option(metavar: str, help: str, *flags: str, **more: Any) -> Any:
    """An option that takes a value. Without `flags`, it is named after its parameter."""
    return typer.Option(*flags, metavar=metavar, help=help, **more)


def argument(metavar: str, help: str) -> Any:
    return typer.Argument(metavar=metavar, help=help)


def _between(least: int, most: int) -> Callable[..., int | None]:
    """In place of Typer's min and max, which help prints as a formula."""

    def check(param: typer.CallbackParam, value: int | None) -> int | None:
        if value is not None and not least <= value <= most:
            raise BadInput(f"{param.opts[0]}: must be from {least} to {most}, not {value}")
        return value

    return check


def digits(param: typer.CallbackParam, typed: str | None) -> str | None:
    """The callback of an option that takes a number, which may be typed as we print it."""
    from ordergate_contracts.values import ungrouped

    return typed and ungrouped(typed, param.opts[0])


_CONFIG = "Holds agents/ and policies/. Default: this folder if it has both, else the bundled."
_USER = "Act as this user of the local stack: admin, trader, approver, approver2 or viewer."
_AS_OF = "Start the market clock in the past, such as 2022-06-14T15:00:00Z."
_SOURCES = "simulated, bus, alpaca, or a folder of SYMBOL.csv."
_port = _between(0, 65535)

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]
Home = Annotated[Path | None, option("DIR", "The local stack's state.")]
ConfigFolder = Annotated[Path | None, option("DIR", _CONFIG)]
MarketData = Annotated[str | None, option("SOURCE", _SOURCES)]
AsOf = Annotated[str | None, option("TIME", _AS_OF)]
As = Annotated[str | None, option("USER", _USER, "--as")]
Limit = Annotated[int, option("N", "How many to show.", callback=_between(1, 500))]
Reason = Annotated[str | None, option("TEXT", "Goes on the record.")]
Since = Annotated[str | None, option("TIME", "From this date or ISO time, or a span such as 7d.")]
Until = Annotated[str | None, option("TIME", "Before this date or ISO time.")]
Port = Annotated[int | None, option("N", "For HTTP. 0 picks a free one.", callback=_port)]
NatsPort = Annotated[int | None, option("N", "For NATS. 0 picks a free one.", callback=_port)]
InstallServers = Annotated[
    bool, typer.Option("--install-servers", help="Install NATS and Postgres without asking.")
]
