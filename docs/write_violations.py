"""Writes violations.md from the codes in the source. Run it with `make docs`."""

from pathlib import Path

from ordergate_contracts.codes import Code

PAGE = Path(__file__).parent / "reference/violations.md"
_OPENING = """\
<!-- `make docs` writes this page from contracts/ordergate_contracts/codes.py. -->

# Violations

A violation is one thing that a check found. Its `code` is always one of those below, so scripts can
rely on it. Its `message` is for people, and may change.

| Field | Meaning |
|---|---|
| `severity` | `block`, `review`, `warning` or `info`, as [policies](policies.md) describes |
| `validator`, `policy` | The check that found it, and the policy that lists it, if one does |
| `action_id` | The action at fault, or null for the signal or the proposal as a whole |
| `observed`, `limit` | The figure and its bound, in the unit of the setting: dollars, units or % |
| `max_quantity` | On a size refusal, the most of that action that this check would pass |

To clear every size refusal at once, cut each action to the smallest `max_quantity` given for it,
and leave it out if that is 0. This holds while prices and the account stay as they were.

| Code | Meaning | Usual fix |
|---|---|---|
"""


def page() -> str:
    return _OPENING + "".join(f"| `{code}` | {code.meaning} | {code.fix} |\n" for code in Code)


if __name__ == "__main__":
    PAGE.write_text(page())
