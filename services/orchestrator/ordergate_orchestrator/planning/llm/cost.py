"""What a model call cost, and how large a call the budgets can pay for."""

from dataclasses import dataclass
from decimal import Decimal

from ordergate_contracts.codes import Reason
from ordergate_contracts.config.llm import ModelPrice
from ordergate_contracts.messages.usage import Usage
from ordergate_contracts.values import plain
from ordergate_ledger.runs.spending import Spent
from ordergate_orchestrator.planning.plan import PlanFailed

_MAX_OUTPUT_TOKENS = 16_000
_AMPLE_OUTPUT_TOKENS = 2_000
_MIN_OUTPUT_TOKENS = 256
# Prose takes about four bytes a token, and JSON full of figures about two.
_BYTES_PER_TOKEN = 2
# Anthropic's charges for its five-minute cache, as multiples of the input price.
_CACHE_WRITE = Decimal("1.25")
_CACHE_READ = Decimal("0.1")
# Bounds a call to a model whose price is not known. It is never recorded as a cost.
_CEILING_PRICE = ModelPrice(input=Decimal(30), output=Decimal(150))


@dataclass(frozen=True)
class RemainingBudget:
    """One budget, and how much of it is spent or reserved."""

    name: str
    reason: Reason
    limit: Decimal
    used: Decimal

    @property
    def left(self) -> Decimal:
        return self.limit - self.used

    def taken_by(self, spent: Spent) -> Decimal:
        return Decimal(spent.tokens) if self._counts_tokens else spent.cost_usd

    def refusal(self, what: str, amount: Decimal) -> PlanFailed:
        left, limit = self._shown(max(self.left, Decimal(0))), self._shown(self.limit)
        detail = f"{what} {self._shown(amount)}, and {self.name} ({limit}) had {left} left"
        return PlanFailed(self.reason, detail)

    @property
    def _counts_tokens(self) -> bool:
        return self.reason == Reason.TOKEN_BUDGET_EXCEEDED

    def _shown(self, amount: Decimal) -> str:
        if self._counts_tokens:
            return f"{amount:,.0f} tokens"
        return f"${plain(round(amount, 4) or amount)}"


def warm_up() -> None:
    """The prices load on first use, which should not be in the event loop."""
    cost_usd(Usage(provider="anthropic", model="claude-sonnet-4-6"), None)


def cost_usd(usage: Usage, price: ModelPrice | None) -> Decimal | None:
    """At the agent's own price, else the published one. None when there is neither."""
    if price:
        return _at_price(usage, price)
    import genai_prices

    tokens = genai_prices.Usage(
        input_tokens=prompt_tokens_of(usage),
        cache_read_tokens=usage.cache_read_tokens,
        cache_write_tokens=usage.cache_write_tokens,
        output_tokens=usage.output_tokens,
    )
    try:
        published = genai_prices.calc_price(tokens, usage.model or "", provider_id=usage.provider)
    except LookupError:
        return None
    return published.total_price


def bound(usage: Usage, price: ModelPrice | None) -> Spent:
    """What a call counts as against the budgets. A missing price never makes it free."""
    known = cost_usd(usage, price)
    most_usd = _at_price(usage, _CEILING_PRICE) if known is None else known
    return Spent(most_usd, prompt_tokens_of(usage) + usage.output_tokens)


def tokens_in(text: str) -> int:
    return len(text.encode()) // _BYTES_PER_TOKEN + 1


def at_most(call: Usage, prompt_tokens: int, output_tokens: int) -> Usage:
    """The highest bill for so many tokens: all of the prompt is written to the cache."""
    most = {"cache_write_tokens": prompt_tokens, "output_tokens": output_tokens}
    return call.model_copy(update=most)


def output_allowance(
    call: Usage, prompt_tokens: int, price: ModelPrice | None, budgets: list[RemainingBudget]
) -> tuple[int, RemainingBudget | None]:
    """The output tokens that the budgets leave after a prompt, and the one that set that number.

    Raises PlanFailed if they are too few.
    """
    least, most = (
        bound(at_most(call, prompt_tokens, output_tokens), price)
        for output_tokens in (_MIN_OUTPUT_TOKENS, _MAX_OUTPUT_TOKENS)
    )
    allowance, tightest = _MAX_OUTPUT_TOKENS, None
    for budget in budgets:
        low, high = budget.taken_by(least), budget.taken_by(most)
        if low > budget.left:
            refusal = budget.refusal("the next call could take", low)
            if cost_usd(call, price) is None and budget.reason != Reason.TOKEN_BUDGET_EXCEEDED:
                hint = f"{call.model} has no known price, so set llm.price"
                raise PlanFailed(refusal.reason, f"{refusal.detail}; {hint}")
            raise refusal
        if high > low:
            each = (high - low) / (_MAX_OUTPUT_TOKENS - _MIN_OUTPUT_TOKENS)
            all_of_it, a_third = (
                _MIN_OUTPUT_TOKENS + int((amount - low) / each)
                for amount in (budget.left, budget.left / 3)
            )
            # A call that hangs keeps its reservation, and must leave something for the next.
            if (fitting := min(all_of_it, max(a_third, _AMPLE_OUTPUT_TOKENS))) < allowance:
                allowance, tightest = fitting, budget
    return allowance, tightest


def prompt_tokens_of(usage: Usage) -> int:
    return usage.input_tokens + usage.cache_read_tokens + usage.cache_write_tokens


def _at_price(usage: Usage, price: ModelPrice) -> Decimal:
    read = price.input * _CACHE_READ if price.cache_read is None else price.cache_read
    write = price.input * _CACHE_WRITE if price.cache_write is None else price.cache_write
    return (
        usage.input_tokens * price.input
        + usage.output_tokens * price.output
        + usage.cache_read_tokens * read
        + usage.cache_write_tokens * write
    ) / 1_000_000
