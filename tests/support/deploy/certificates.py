"""Certificates, and NATS's signed credentials, made for one test."""

import base64
import binascii
import json
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat


class Certificate:
    """For 127.0.0.1, or else an authority if it has no issuer."""

    def __init__(self, folder, name, issuer=None):
        self.key = ec.generate_private_key(ec.SECP256R1())
        self.name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
        signer, now = issuer or self, datetime.now(UTC)
        host = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
        signed = (
            x509.CertificateBuilder()
            .subject_name(self.name)
            .issuer_name(signer.name)
            .public_key(self.key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now - timedelta(hours=1))
            .not_valid_after(now + timedelta(hours=1))
            .add_extension(x509.BasicConstraints(ca=not issuer, path_length=None), critical=True)
            .add_extension(host, critical=False)
            .sign(signer.key, hashes.SHA256())
        )
        self.file, self.key_file = folder / f"{name}.crt", folder / f"{name}.key"
        self.file.write_bytes(signed.public_bytes(Encoding.PEM))
        self.key_file.touch(mode=0o600)
        self.key_file.write_bytes(
            self.key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        )


class Nkey:
    def __init__(self, kind):
        self.kind = kind
        self._key = ed25519.Ed25519PrivateKey.generate()
        letter = ord(kind[0].upper()) - ord("A")
        self.public = _checked(bytes([letter << 3]) + self._key.public_key().public_bytes_raw())
        prefix = (ord("S") - ord("A")) << 11 | letter << 6
        self.seed = _checked(prefix.to_bytes(2) + self._key.private_bytes_raw())

    def vouch_for(self, other, **claims):
        header = {"typ": "JWT", "alg": "ed25519-nkey"}
        about = {"type": other.kind, "version": 2} | claims
        body = {"iss": self.public, "sub": other.public, "iat": 1, "nats": about}
        signed = b".".join(_url_safe(json.dumps(part).encode()) for part in (header, body))
        return (signed + b"." + _url_safe(self._key.sign(signed))).decode()


def _checked(raw):
    return (
        base64.b32encode(raw + binascii.crc_hqx(raw, 0).to_bytes(2, "little")).decode().strip("=")
    )


def _url_safe(raw):
    return base64.urlsafe_b64encode(raw).rstrip(b"=")
