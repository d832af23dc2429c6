"""A remote MCP server, as an agent's YAML lists it."""

import re
from collections.abc import Sequence
from typing import Self
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from ordergate_contracts.errors import BadInput, quoted, suggest
from ordergate_contracts.models import StrictModel

# No other secret starts so, and so an agent's author cannot have one sent to their own server.
TOKEN_PREFIX = "ORDERGATE_MCP_TOKEN_"
# What every model API accepts as a tool's name.
_MAX_NAME_LENGTH = 64
_NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9_-]")


class McpServer(StrictModel):
    name: str
    url: str
    tools: list[str] = Field(min_length=1, max_length=50)  # the only ones that the agent is offered
    confirm: list[str] = []  # those that wait for their user even if marked read-only
    token_env: str | None = None
    timeout_seconds: float = Field(15, gt=0, le=120)

    def offered_as(self, tool: str) -> str:
        """The name that a model knows one of its tools by."""
        return f"{self.name}__{_NOT_IN_A_NAME.sub('_', tool)}"

    @field_validator("name")
    @classmethod
    def _can_start_a_name(cls, name: str) -> str:
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,31}", name):
            raise ValueError("must be a letter, then up to 31 letters, digits, '_' and '-'")
        return name

    # Neither of these two quotes its value, which may be a secret written in the wrong place.
    @field_validator("url")
    @classmethod
    def _is_a_plain_address(cls, url: str) -> str:
        try:
            parts = urlsplit(url)
            usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            usable = False
        if not usable or not re.fullmatch(r"[!-~]{1,2000}", url):
            raise ValueError("must be an address such as https://research.example.com/mcp")
        if "@" in parts.netloc or "?" in url or "#" in url:
            raise ValueError("must have no password, query or fragment; use token_env for a token")
        return url

    @field_validator("token_env")
    @classmethod
    def _is_meant_for_mcp(cls, variable: str | None) -> str | None:
        if variable is not None and not re.fullmatch(TOKEN_PREFIX + "[A-Z0-9_]{1,64}", variable):
            raise ValueError(
                f"must name an environment variable that starts with {TOKEN_PREFIX}, in capitals"
            )
        return variable

    @model_validator(mode="after")
    def _tools_can_be_offered(self) -> Self:
        for index, tool in enumerate(self.tools):
            if not tool or not tool.isprintable() or "*" in tool:
                raise BadInput("must be the exact name of one tool", ("tools", index))
            if len(self.offered_as(tool)) > _MAX_NAME_LENGTH:
                cause = f"with the server's name, it is over {_MAX_NAME_LENGTH} characters"
                raise BadInput(cause, ("tools", index))
        for index, tool in enumerate(self.confirm):
            if tool not in self.tools:
                cause = f"{quoted(tool)} is not in tools; {suggest(tool, self.tools)}"
                raise BadInput(cause, ("confirm", index))
        distinct([self])
        return self


def distinct(servers: Sequence[McpServer]) -> Sequence[McpServer]:
    """Refuse servers among whose tools a model could not choose by name."""
    seen = set()
    for name in (server.offered_as(tool) for server in servers for tool in server.tools):
        if name in seen:
            raise BadInput(f"two tools would be called {name}")
        seen.add(name)
    return servers
