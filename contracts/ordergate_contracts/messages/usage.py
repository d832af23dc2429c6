"""What planning a run cost."""

from decimal import Decimal

from ordergate_contracts.models import Model
from ordergate_contracts.values import Number


class Usage(Model):
    provider: str
    model: str | None = None
    input_tokens: int = 0  # not counting the cache's
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    cost_usd: Number | None = Decimal(0)  # None: not known, which is not free
    iterations: int = 0  # the model's answers
    tool_calls: int = 0
    fell_back_from: str | None = None  # the agent's own model, when its fallback answered
