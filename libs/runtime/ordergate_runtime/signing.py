"""The private key that signs orders and seals the record. It is never in the database."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from ordergate_contracts.errors import BadInput
from ordergate_contracts.signatures import SEAL_PREFIX, encoded, key_id_of
from ordergate_runtime.config.settings import Settings


class Signer:
    def __init__(self, seed: bytes) -> None:
        self._key = Ed25519PrivateKey.from_private_bytes(seed)
        self.public_key = encoded(self._key.public_key().public_bytes_raw())
        self.key_id = key_id_of(self.public_key)

    def sign(self, body: bytes) -> str:
        if body.startswith(SEAL_PREFIX):
            raise ValueError("a seal cannot be signed as an order")
        return self._sign(body)

    def sign_seal(self, statement: bytes) -> str:
        return self._sign(SEAL_PREFIX + statement)

    def _sign(self, body: bytes) -> str:
        return f"{self.key_id}.{encoded(self._key.sign(body))}"


def load_signer(settings: Settings) -> Signer:
    """From ORDERGATE_SIGNING_KEY, or else from a file in the home, which is made once."""
    if settings.signing_key:
        source, digits = "ORDERGATE_SIGNING_KEY", settings.signing_key.get_secret_value()
    else:
        path = settings.home / "signing.key"
        try:
            source, digits = str(path), _read_or_make(path)
        except OSError as error:
            raise BadInput(f"{path}: {error.strerror}; set ORDERGATE_SIGNING_KEY") from None
    try:
        return Signer(bytes.fromhex(digits.strip()))
    except ValueError:
        raise BadInput(f"{source}: must be 64 hex digits, as from `openssl rand -hex 32`") from None


def _read_or_make(path: Path) -> str:
    if not path.exists():
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Linked into place whole, as replicas may start together.
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as new, suppress(FileExistsError):
            print(secrets.token_hex(32), file=new, flush=True)
            os.fsync(new.fileno())
            path.hardlink_to(new.name)
    return path.read_text(errors="replace")
