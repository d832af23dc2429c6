"""A news item."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from ordergate_contracts.errors import BadInput, quoted
from ordergate_contracts.models import Model
from ordergate_contracts.symbols import Symbol
from ordergate_contracts.values import Time, to_decimal

Sentiment = Literal["positive", "neutral", "negative"]
MAX_TEXT = 300
_NEUTRAL_WITHIN = 0.15
_LABELS: dict[str, Sentiment] = {
    "positive": "positive",
    "bullish": "positive",
    "neutral": "neutral",
    "negative": "negative",
    "bearish": "negative",
}


def read_sentiment(value: object) -> Sentiment:
    """A source's label, or its score from -1 to 1."""
    if label := _LABELS.get(str(value).strip().lower()):
        return label
    try:
        score = float(to_decimal(value))
    except ValueError:
        score = None
    if score is None or abs(score) > 1:
        raise BadInput(
            f"must be positive, neutral, negative or a number from -1 to 1, not {quoted(value)}"
        )
    return "neutral" if abs(score) < _NEUTRAL_WITHIN else "positive" if score > 0 else "negative"


def _one_line(text: str) -> str:
    """Cut between words, as half an address would escape masking."""
    line = " ".join(text.split())
    return line if len(line) <= MAX_TEXT else line[:MAX_TEXT].rpartition(" ")[0] + "…"


_Text = Annotated[str, AfterValidator(_one_line)]
_Link = Annotated[str, AfterValidator(lambda url: url if len(url) <= MAX_TEXT else None)]


class NewsItem(Model):
    """A message on `market.news`, a row of a news file, or an article from Alpaca."""

    headline: _Text
    time: Time
    symbols: list[Symbol] = Field([], max_length=500)
    summary: _Text | None = None
    source: _Text | None = None
    url: _Link | None = None
    sentiment: Annotated[Sentiment, BeforeValidator(read_sentiment)] | None = None
    high_impact: bool | None = None

    @model_validator(mode="before")
    @classmethod
    def _check(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        if isinstance(headline := data.get("headline"), str) and not headline.strip():
            raise BadInput("must not be blank", ("headline",))
        if isinstance(time := data.get("time"), str) and len(time) <= len("2022-06-14"):
            raise BadInput("must have a time of day, as in 2022-06-14T15:00:00Z", ("time",))
        # A quote has `symbol`, so a feed is likely to write that here too.
        return {"symbols": [data["symbol"]]} | data if data.get("symbol") else data
