"""For an OMS: whether a message on `approved_actions` is Ordergate's."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from ordergate.client.errors import BadSignature, bad_input
from ordergate_contracts.errors import BadInput
from ordergate_contracts.signatures import SIGNATURE_HEADER, decoded, key_id_of, verify


def verify_order(
    body: bytes, headers: Mapping[str, str] | None, public_keys: Iterable[str]
) -> dict[str, Any]:
    """The order in a message, if one of these keys signed it. Otherwise raises BadSignature.

    Give the body's bytes as they came. Pin the keys, or get them from `Client.public_keys`. It
    checks neither `expires_at` nor whether you have had the `order_id` before.
    """
    if not isinstance(body, bytes | bytearray):
        raise bad_input("body: must be the message's bytes, not text or parsed JSON")
    trusted = {_checked_id(key): key for key in public_keys}
    try:
        verify(body, (headers or {}).get(SIGNATURE_HEADER), trusted)
    except BadInput as error:
        raise BadSignature({"code": "bad_signature", "detail": f"the message {error}"}) from None
    order: dict[str, Any] = json.loads(body)
    return order


def _checked_id(public_key: str) -> str:
    try:
        if len(decoded(public_key)) == 32:
            return key_id_of(public_key)
    except (ValueError, TypeError, AttributeError):
        pass
    raise bad_input("public_keys: must be a list of keys as `ordergate audit keys` prints them")
