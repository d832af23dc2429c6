"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from ordergate_contracts.errors import BadInput


def _between(least: int, most: int) -> Callable[..., int | None]:
    """In place of Typer's min and max, which help prints as a formula."""

    def check(option: typer.CallbackParam, value: int | None) -> int | None:
        if value is not None and not least <= value <= most:
            raise BadInput(f"{option.opts[0]}: must be from {least} to {most}, not {value}")
        return value

    return check


def digits(option: typer.CallbackParam, typed: str | None) -> str | None:
    """The callback of an option that takes a figure, which may be typed as we print it."""
    from ordergate_contracts.values import ungrouped

    return typed and ungrouped(typed, option.opts[0])


Json = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]
Home = Annotated[
    Path | None,
    typer.Option("--home", metavar="DIR", help="The local stack's state.", show_default=False),
]
ConfigFolder = Annotated[
    Path | None,
    typer.Option(
        "--config",
        metavar="DIR",
        help="Holds agents/ and policies/. Default: this folder if it has both, else the bundled.",
        show_default=False,
    ),
]
MarketData = Annotated[
    str | None,
    typer.Option(
        "--market-data",
        metavar="SOURCE",
        help="simulated, bus, alpaca, or a folder of SYMBOL.csv.",
        show_default=False,
    ),
]
AsOf = Annotated[
    str | None,
    typer.Option(
        "--as-of",
        metavar="TIME",
        help="Start the market clock in the past, such as 2022-06-14T15:00:00Z.",
        show_default=False,
    ),
]
As = Annotated[
    str | None,
    typer.Option(
        "--as",
        metavar="USER",
        help="Act as this user of the local stack: admin, trader, approver, approver2 or viewer.",
        show_default=False,
    ),
]
Limit = Annotated[
    int, typer.Option("--limit", metavar="N", callback=_between(1, 500), help="How many to show.")
]
Reason = Annotated[
    str | None,
    typer.Option("--reason", metavar="TEXT", help="Goes on the record.", show_default=False),
]
Port = Annotated[
    int | None,
    typer.Option(
        "--port",
        metavar="N",
        callback=_between(0, 65535),
        help="For HTTP. 0 picks a free one.",
        show_default=False,
    ),
]
NatsPort = Annotated[
    int | None,
    typer.Option(
        "--nats-port",
        metavar="N",
        callback=_between(0, 65535),
        help="For NATS. 0 picks a free one.",
        show_default=False,
    ),
]
InstallServers = Annotated[
    bool, typer.Option("--install-servers", help="Install NATS and Postgres without asking.")
]
