"""What in the YAML loads, but does not do what its author expects, or soon will not."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from ordergate_domain.book.opening_balances import AccountOpening, ignored_edits
from ordergate_domain.calendar.coverage import ending_calendars
from ordergate_runtime.config.loading import Config


def config_warnings(
    config: Config, openings: Iterable[AccountOpening], market_time: datetime
) -> Iterator[str]:
    for opening in openings:
        for edit in ignored_edits(opening, config.account(opening.account)):
            yield f"policies/accounts.yaml: {edit}"
    for name, policy in config.policies.items():
        for notice in ending_calendars(policy, market_time):
            yield f"policies/{name}.yaml: {notice.cause}"
