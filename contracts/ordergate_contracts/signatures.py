"""Ed25519 signatures, written `<key id>.<base64url signature>`."""

import base64
import hashlib
from collections.abc import Mapping

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from ordergate_contracts.errors import BadInput, quoted

SIGNATURE_HEADER = "Ordergate-Signature"
# One key signs both orders and seals. What it signs for a seal starts so, and JSON never does.
SEAL_PREFIX = b"ordergate seal\n"


def encoded(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode()


def decoded(text: str) -> bytes:
    """With or without its padding. Raises ValueError."""
    text = text.rstrip("=")
    return base64.b64decode(text + "=" * (-len(text) % 4), altchars=b"-_", validate=True)


def key_id_of(public_key: str) -> str:
    """An id names one key for good, so to trust the id is to trust the key."""
    return hashlib.sha256(decoded(public_key)).hexdigest()[:32]


def verify(body: bytes, signature: str | None, public_keys: Mapping[str, str]) -> None:
    """Raises BadInput unless one of these keys, by id, signed exactly these bytes as an order."""
    if body.startswith(SEAL_PREFIX):
        raise BadInput("is a seal, not an order")
    _verify(body, signature, public_keys)


def verify_seal(statement: bytes, signature: str, public_keys: Mapping[str, str]) -> None:
    _verify(SEAL_PREFIX + statement, signature, public_keys)


def _verify(body: bytes, signature: str | None, public_keys: Mapping[str, str]) -> None:
    if not signature:
        raise BadInput("is not signed")
    key_id, _, proof = signature.partition(".")
    if key_id not in public_keys:
        raise BadInput(f"is signed by {quoted(key_id)}, which is not a trusted key")
    try:
        Ed25519PublicKey.from_public_bytes(decoded(public_keys[key_id])).verify(
            decoded(proof), body
        )
    except (InvalidSignature, ValueError):
        raise BadInput("does not match its signature") from None
