"""The token counts of OpenAI's two APIs, whose input includes what was cached."""

from pydantic import AliasChoices, Field, NonNegativeInt

from ordergate_contracts.config.llm import Vendor
from ordergate_contracts.messages.usage import Usage
from ordergate_contracts.models import Model

_INPUT = AliasChoices("prompt_tokens", "input_tokens")
_OUTPUT = AliasChoices("completion_tokens", "output_tokens")
_CACHED = AliasChoices("prompt_tokens_details", "input_tokens_details")


class _Cached(Model):
    cached_tokens: NonNegativeInt | None = None
    cache_write_tokens: NonNegativeInt | None = None


class Tokens(Model):
    input: NonNegativeInt | None = Field(default=None, validation_alias=_INPUT)
    output: NonNegativeInt | None = Field(default=None, validation_alias=_OUTPUT)
    cached: _Cached | None = Field(default=None, validation_alias=_CACHED)

    def usage(self, vendor: Vendor, model: str) -> Usage | None:
        # No prompt has zero tokens: such a server has not counted.
        if not self.input or self.output is None:
            return None
        cached = self.cached or _Cached()
        read = min(cached.cached_tokens or 0, self.input)
        written = min(cached.cache_write_tokens or 0, self.input - read)
        return Usage(
            provider=vendor,
            model=model,
            input_tokens=self.input - read - written,
            output_tokens=self.output,
            cache_read_tokens=read,
            cache_write_tokens=written,
        )
