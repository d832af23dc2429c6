"""What `ordergate eval` asks of an agent."""

from typing import Annotated

from pydantic import Field

from ordergate_contracts.models import StrictModel
from ordergate_contracts.values import Positive

Share = Annotated[float, Field(ge=0, le=1, strict=True)]


class Thresholds(StrictModel):
    # The least mean score, over the examples that each applies to.
    valid_output: Share = 1
    policy_passes: Share = 1
    expected_outcome: Share = 0.8
    expected_direction: Share = 0.8
    faithfulness: Share = 0.7
    # The most that an example may take on average.
    mean_cost_usd: Positive | None = None
    mean_seconds: float | None = Field(None, gt=0, le=3600, strict=True)
