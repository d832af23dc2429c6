"""Which signals queue behind each other: those of one agent and sender, with dry runs apart."""

from typing import NamedTuple

from pydantic import AliasChoices, AliasPath, BaseModel, Field, ValidationError

from ordergate_contracts.messages.signals import BUS_SENDER
from ordergate_runtime.config.loading import LiveConfig

_BYTE_ORDER_MARK = "\ufeff".encode()


class Lane(NamedTuple):
    agent: str
    sender: str
    dry_run: bool


def _in_signal(key: str) -> AliasChoices:
    return AliasChoices(key, AliasPath("signal", key), AliasPath("received", "signal", key))


class _Heading(BaseModel):
    """Of a `Signal`, a `Received` or a `Screened`. The rest is skipped, which is quick."""

    agent: str = Field(validation_alias=_in_signal("agent"))
    dry_run: bool = Field(False, validation_alias=_in_signal("dry_run"))
    sender: str = Field(
        BUS_SENDER, validation_alias=AliasChoices("sender", AliasPath("received", "sender"))
    )


def lane_of(config: LiveConfig, body: bytes) -> Lane | None:
    """Whatever names no agent of ours shares one lane."""
    try:
        heading = _Heading.model_validate_json(body.removeprefix(_BYTE_ORDER_MARK))
    except ValidationError:
        return None
    if heading.agent not in config.current.agents:
        return None
    return Lane(heading.agent, heading.sender, heading.dry_run)
