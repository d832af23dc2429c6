"""Writes violations.md from the codes in the source. Run it with `make docs`."""

from pathlib import Path

from ordergate_contracts.codes import Code

PAGE = Path(__file__).parent / "reference/violations.md"
_OPENING = """\
<!-- `make docs` writes this page from contracts/ordergate_contracts/codes.py. -->

# Violations

A violation is one problem that a check found in a signal or a proposal. This page describes its
fields, and lists every code with its usual fix.

## Fields

| Field | Meaning |
|---|---|
| `code` | Always one of the [codes below](#codes), so programs can rely on it |
| `message` | An explanation for people. Its wording may change. |
| `severity` | `block`, `review`, `warning` or `info` ([details](policies.md#the-policy-file)) |
| `validator`, `policy` | The check that found the problem, and the policy that lists it, if any |
| `action_id` | The action at fault, or null if it is the signal or the proposal as a whole |
| `observed`, `limit` | The value and its limit, in the setting's unit: dollars, units or percent |
| `max_quantity` | If the action is too large, the largest quantity that would pass this check |

To fix all the size violations at once, reduce each action to the smallest `max_quantity` given for
it, and drop the action if that is 0. This works as long as prices and the account have not changed.

## Codes

| Code | Meaning | Usual fix |
|---|---|---|
"""


def page() -> str:
    return _OPENING + "".join(f"| `{code}` | {code.meaning} | {code.fix} |\n" for code in Code)


if __name__ == "__main__":
    PAGE.write_text(page())
