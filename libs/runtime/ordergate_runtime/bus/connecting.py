"""Opens a connection to NATS as the settings say, and explains one that fails."""

import logging
import ssl
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlsplit

from faststream.nats import NatsBroker
from faststream.nats.security import NatsJWT, NatsSecurity
from nats.errors import SecureConnWantedError

from ordergate_contracts.errors import BadInput
from ordergate_contracts.services import SERVICES
from ordergate_runtime.bus.nats_credentials import read_credentials
from ordergate_runtime.config.settings import Settings
from ordergate_runtime.lifecycle.transient_errors import describe

_SCHEMES = ("nats", "tls")


class Access:
    """The servers in ORDERGATE_NATS_URL, and the credentials for them."""

    def __init__(self, url: str, settings: Settings) -> None:
        self.urls = [_checked(each.strip()) for each in url.split(",")]
        user = urlsplit(self.urls[0]).username
        # A user that is named for a service has that service's rights, and no more.
        self.service = user if user in SERVICES else None
        tls = _tls(self.urls, settings)
        self._security = (
            NatsJWT(*read_credentials(settings.nats_creds_file), ssl_context=tls)
            if settings.nats_creds_file
            else NatsSecurity(ssl_context=tls)
        )

    def url_at(self, address: str) -> str:
        """For a server that the cluster has told us of."""
        first = urlsplit(self.urls[0])
        return first._replace(netloc="".join(first.netloc.rpartition("@")[:2]) + address).geturl()

    def broker(self, urls: Sequence[str], **options: Any) -> NatsBroker:
        return NatsBroker(
            list(urls),
            name="ordergate",
            security=self._security,
            inbox_prefix=f"_INBOX_{self.service}" if self.service else "_INBOX",
            ping_interval=5,
            # While it is disconnected, a publish fails. It would otherwise be held, and sent later.
            pending_size=0,
            apply_types=False,
            logger=None,
            log_level=logging.DEBUG,
            **options,
        )


def refusal_in(error: BaseException) -> str | None:
    """The cause and its remedy, if trying again cannot help."""
    message = describe(error)
    if isinstance(error, ssl.SSLCertVerificationError):
        return (
            f"its certificate was not accepted ({error.verify_message}). Check the host's name, "
            "and that ORDERGATE_NATS_CA_FILE is the authority that signed it"
        )
    if isinstance(error, ssl.SSLError) and "ALERT" in message:
        return (
            f"it refused our side of TLS ({error.reason}). Set ORDERGATE_NATS_CERT_FILE and "
            "ORDERGATE_NATS_KEY_FILE to a client certificate that it trusts"
        )
    if isinstance(error, SecureConnWantedError):
        return "it does not offer TLS, which tls:// and the TLS settings require"
    if "authorization violation" in message.lower():
        return (
            "it refused our credentials. Check the user and password in ORDERGATE_NATS_URL, "
            "or ORDERGATE_NATS_CREDS_FILE"
        )
    return None


def _checked(url: str) -> str:
    try:
        parts = urlsplit(url if "://" in url else f"nats://{url}")
        if parts.scheme in _SCHEMES and parts.hostname and parts.port != 0:
            return parts.geturl()
    except ValueError:
        pass
    raise BadInput(
        "ORDERGATE_NATS_URL: must be like nats://USER:PASSWORD@HOST:4222 or tls://..., with commas "
        "between servers, and with any punctuation in the password percent-encoded"
    )


def _tls(urls: list[str], settings: Settings) -> ssl.SSLContext | None:
    """With a context, the client refuses plain text."""
    authority, certificate = settings.nats_ca_file, settings.nats_cert_file
    if settings.nats_key_file and not certificate:
        raise BadInput("ORDERGATE_NATS_KEY_FILE needs ORDERGATE_NATS_CERT_FILE too")
    if not (authority or certificate or any(url.startswith("tls:") for url in urls)):
        return None
    try:
        context = ssl.create_default_context(cafile=authority)
    except OSError as error:
        raise BadInput(
            f"ORDERGATE_NATS_CA_FILE: cannot read a PEM certificate from {authority} ({error})"
        ) from None
    try:
        if certificate:
            # With no password given, OpenSSL would ask for one at the terminal.
            context.load_cert_chain(certificate, settings.nats_key_file, password="")
    except OSError as error:
        raise BadInput(
            "ORDERGATE_NATS_CERT_FILE and ORDERGATE_NATS_KEY_FILE must be a readable PEM "
            f"certificate and its key, with no passphrase ({error})"
        ) from None
    return context
