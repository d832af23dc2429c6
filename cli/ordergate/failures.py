"""How a command ends when it cannot do what was asked."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NoReturn

import typer

from ordergate.views.terminal import err, print_json, text
from ordergate_contracts.errors import BadInput

_INTERRUPTED = 130
_DEFINITE_REFUSALS = ("halted", "backlog_full")


class Refused(Exception):
    """The request was understood, and the answer is no. The command exits with 1."""

    def __init__(self, detail: str, **problem: Any) -> None:
        super().__init__(detail)
        self.problem: dict[str, Any] = {"code": "refused"} | problem | {"detail": detail}


class Unusable(BadInput):
    """Bad input with a code of its own, or with the API's whole problem."""

    def __init__(self, detail: str, **problem: Any) -> None:
        super().__init__(detail)
        self.problem: dict[str, Any] = problem | {"detail": detail}


@contextmanager
def outcome_unknown(
    advice: str, definite: tuple[str, ...] = _DEFINITE_REFUSALS, /, *, is_accepted: bool, **ids: str
) -> Iterator[None]:
    """Around a request that may trade. Only a definite refusal before acceptance stays as it is."""
    try:
        yield
    except KeyboardInterrupt:
        detail = f"interrupted, which does not stop the run.\n{advice}"
        raise Refused(detail, code="outcome_unknown", **ids) from None
    except (Refused, Unusable) as failure:
        code, status = failure.problem["code"], failure.problem.get("status", 0)
        if is_accepted or code == "outcome_unknown" or (status >= 500 and code not in definite):
            raise Refused(f"{failure}.\n{advice}", code="outcome_unknown", **ids) from None
        raise


@contextmanager
def naming_options(options: Mapping[str, str]) -> Iterator[None]:
    """A refusal of one of these fields names the option that was typed for it."""
    try:
        yield
    except Unusable as error:
        field, _, cause = str(error).partition(": ")
        if field not in options:
            raise
        raise Unusable(**error.problem | {"detail": f"{options[field]}: {cause}"}) from None


def run_to_exit(app: Callable[..., int | None]) -> NoReturn:
    try:
        sys.exit(app(prog_name="ordergate", standalone_mode=False) or 0)
    except Unusable as error:
        _fail("error", error.problem, 2)
    except BadInput as error:
        _fail("error", {"code": "bad_input", "detail": str(error)}, 2)
    except Refused as refusal:
        is_unknown = refusal.problem["code"] == "outcome_unknown"
        _fail("outcome unknown" if is_unknown else "refused", refusal.problem, 1)
    except typer.TyperException as error:
        detail = error.format_message()
        if detail.startswith("Usage:"):  # a group with no command answers with its help
            print(detail, file=sys.stderr)
            sys.exit(error.exit_code)
        if context := getattr(error, "ctx", None):
            detail += f"\nFor the usage: {context.command_path} --help"
        _fail("error", {"code": "bad_usage", "detail": detail}, error.exit_code)
    except typer.Abort:
        err.print()
        sys.exit(_INTERRUPTED)


def _fail(label: str, problem: dict[str, Any], status: int) -> NoReturn:
    first, *rest = problem["detail"].split("\n")
    err.print(text(f"{label}: ", "bold red") + text(first), soft_wrap=not err.is_terminal)
    for line in rest:
        err.print(text(line), soft_wrap=True)  # whole, as it may be a command to copy
    # Read from the arguments, as they may be what could not be parsed.
    words = sys.argv[1:]
    if "--json" in (words[: words.index("--")] if "--" in words else words):
        print_json(problem)
    sys.exit(status)
