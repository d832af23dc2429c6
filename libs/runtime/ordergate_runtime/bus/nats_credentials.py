"""Reads a NATS .creds file: a user's JWT, and the seed that signs the server's challenge.

nats-py's own reader needs PyNaCl, and loops for ever on a file that has no JWT.
"""

import base64
import re
from collections.abc import Callable
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from ordergate_contracts.errors import BadInput


def read_credentials(path: Path) -> tuple[Callable[[], bytes], Callable[[str], bytes]]:
    """What gives the JWT, and what signs a nonce."""
    try:
        text = path.read_bytes()
    except OSError as error:
        raise BadInput(f"ORDERGATE_NATS_CREDS_FILE: {path}: {error.strerror}") from None
    jwt = re.search(rb"BEGIN NATS USER JWT-+\s+([\w.=-]+)", text)
    seed = re.search(rb"BEGIN USER NKEY SEED-+\s+(SU[A-Z2-7]{56})\s", text)
    if not (jwt and seed):
        raise BadInput(f"ORDERGATE_NATS_CREDS_FILE: {path} lacks a user's JWT or its seed")
    # Two bytes say what kind of seed it is, and the last two are a checksum.
    key = Ed25519PrivateKey.from_private_bytes(base64.b32decode(seed[1] + b"======")[2:-2])
    return lambda: jwt[1], lambda nonce: base64.b64encode(key.sign(nonce.encode()))
