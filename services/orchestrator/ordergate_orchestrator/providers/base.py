"""One call to a model, whoever serves it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, Literal, Protocol

from ordergate_contracts.codes import Reason
from ordergate_contracts.messages.trajectory import ModelStep, Stop, ToolCall, ToolStep
from ordergate_contracts.messages.usage import Usage

Json = dict[str, Any]
# A string is the user's. A model's step with calls is followed by a tool's step for each.
Turn = str | ModelStep | ToolStep
# Told all the text and all the reasoning so far, each time that either grows.
OnProgress = Callable[[str, str], None]


@dataclass(frozen=True)
class ToolOffer:
    name: str
    description: str
    schema: dict[str, Any]


@dataclass(frozen=True)
class Request:
    model: str
    system: str
    turns: Sequence[Turn]
    tools: Sequence[ToolOffer]
    schema: dict[str, Any] | None  # of the answer; None for words
    max_output_tokens: int
    temperature: float | None = None
    reasoning: bool = False  # ask for it, where a model shows it only when asked


@dataclass(frozen=True)
class ResponseMetadata:
    """What a server says of its answer, unchecked. It is only for the trace."""

    id: object = None
    model: object = None
    finish_reason: object = None


@dataclass(frozen=True)
class Reply:
    stop: Stop | Literal["invalid"]  # invalid: the API says that it breaks the schema
    tokens: Usage | None  # its provider, model and counts, unpriced; None if the server gave none
    text: str = ""
    reasoning: str = ""
    calls: list[ToolCall] = field(default_factory=list)
    replay: list[dict[str, Any]] = field(default_factory=list)
    metadata: ResponseMetadata = field(default=ResponseMetadata(), compare=False)


class Quirk(Enum):
    """A way in which a request must differ for one server."""

    RESPONSES = auto()
    NO_RESPONSES = auto()  # a proxy that lacks that API, or a key that may not use it
    NO_TEMPERATURE = auto()
    NO_SCHEMA = auto()
    NO_STREAM_OPTIONS = auto()
    NO_SUMMARY = auto()
    COMPLETION_TOKENS = auto()
    TOOLS_WITHOUT_REASONING = auto()


class CallFailed(Exception):
    """`detail` names the cause and the fix, and holds no key."""

    def __init__(
        self,
        reason: Reason,
        detail: str,
        *,
        retryable: bool = False,  # the same call may work in a moment
        retry_after_seconds: float | None = None,
        maybe_billed: bool = False,  # the model may have worked, for all that we know
    ) -> None:
        super().__init__(detail)
        self.reason = reason
        self.detail = detail
        self.retryable = retryable
        self.retry_after_seconds = retry_after_seconds
        self.maybe_billed = maybe_billed


class Provider(Protocol):
    async def complete(self, request: Request, on_progress: OnProgress | None = None) -> Reply:
        """One attempt, with no timeout but to connect. It streams only for `on_progress`.

        Raises CallFailed. Cancelling it hangs up.
        """

    async def aclose(self) -> None: ...
