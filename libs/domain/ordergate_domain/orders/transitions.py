"""The one table that decides an order's status."""

from typing import Literal

from ordergate_contracts.messages.orders import OrderStatus, ReportStatus
from ordergate_contracts.states import ActionState

# What the gate does to an order that has not left, or else what is reported of one that has.
Trigger = Literal["release", "send", "cancel_unsent", "expire_unsent", ReportStatus]
Table = dict[OrderStatus, dict[Trigger, OrderStatus]]

# A trigger that is not listed leaves the status as it is, so a late or repeated one is harmless.
TRANSITIONS: Table = {
    "scheduled": {
        "release": "queued",
        "cancel_unsent": "cancelled",
        "expire_unsent": "expired",
        "uncertain": "uncertain",  # a restored database does not know whether it left
    },
    "queued": {
        "send": "sent",
        "cancel_unsent": "cancelled",
        "expire_unsent": "expired",
        "uncertain": "uncertain",
    },
    "sent": {
        "send": "sent",
        "accepted": "accepted",
        "partially_filled": "partially_filled",
        "filled": "filled",
        "cancelled": "cancelled",
        "rejected": "rejected",
        "expired": "expired",
        "uncertain": "uncertain",
    },
    "accepted": {
        "partially_filled": "partially_filled",
        "filled": "filled",
        "cancelled": "cancelled",
        "rejected": "rejected",
        "expired": "expired",
        "uncertain": "uncertain",
    },
    "partially_filled": {
        "filled": "filled",
        "cancelled": "cancelled",
        "rejected": "rejected",
        "expired": "expired",
        "uncertain": "uncertain",
    },
    "uncertain": {
        "accepted": "accepted",
        "partially_filled": "partially_filled",
        "filled": "filled",
        "cancelled": "cancelled",
        "rejected": "rejected",
        "expired": "expired",
    },
    # Reports can arrive in any order, and a full fill is a fact whenever it is reported.
    "cancelled": {"filled": "filled"},
    "rejected": {"filled": "filled"},
    "expired": {"filled": "filled"},
    "filled": {},
}

# A higher revision says where the order stands, so a bust can undo a fill's status.
REVISED_TRANSITIONS: Table = TRANSITIONS | {
    "partially_filled": TRANSITIONS["uncertain"],
    "filled": TRANSITIONS["uncertain"],
}

# Once an action has an order, its state follows from that order's status.
ACTION_STATE: dict[OrderStatus, ActionState] = {
    "scheduled": "authorized",
    "queued": "authorized",
    "sent": "executing",
    "accepted": "executing",
    "partially_filled": "executing",
    "uncertain": "uncertain",
    "filled": "succeeded",
    "rejected": "failed",
    "cancelled": "cancelled",
    "expired": "cancelled",
}
