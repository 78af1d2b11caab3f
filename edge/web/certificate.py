"""The console's self-signed certificate."""

import ipaddress
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID
from msgspec.structs import replace

from edge.errors import LassogateError
from edge.files.private import replacing
from edge.site.state import CERTIFICATE_FILE, State
from edge.web.access import host_names, own_addresses

_LIFE = timedelta(days=820)  # Apple's devices refuse more than 825
_RENEWED_BEFORE = timedelta(days=90)


def renew_certificate(state: State) -> None:
    """For the running console. On a disk that takes no new one, the old one serves on."""
    if state.config.console.uses_tls and not state.config.console.cert_file:
        with suppress(LassogateError, OSError):
            ensure_certificate(state)


def ensure_certificate(state: State) -> str:
    """Makes one if there is none, or it is near its end. Returns its SHA-256 fingerprint."""
    path, now = state.folder / CERTIFICATE_FILE, datetime.now(UTC)
    certificate = x509.load_pem_x509_certificate(path.read_bytes()) if path.exists() else None
    if certificate is None or _is_due(certificate, now, is_clock_trusted=state.clock.condition() == "ok"):
        key, pem = ec.generate_private_key(ec.SECP256R1()), serialization.Encoding.PEM
        subject = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, state.config.device)])
        names = host_names(replace(state.config.console, listen="0.0.0.0"))  # it may be opened to the network later
        alternatives = [
            *(x509.DNSName(name) for name in names if re.fullmatch(r"[a-z0-9.-]+", name)),
            *(x509.IPAddress(ipaddress.ip_address(address)) for address in ("127.0.0.1", *own_addresses())),
        ]
        certificate = (
            x509.CertificateBuilder(subject, subject, key.public_key(), x509.random_serial_number())
            .not_valid_before(now - timedelta(days=1))
            .not_valid_after(now + _LIFE)
            .add_extension(x509.SubjectAlternativeName(alternatives), critical=False)
            .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
            .sign(key, hashes.SHA256())
        )
        with replacing(path) as file:
            file.write(certificate.public_bytes(pem))
            file.write(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()))
    return certificate.fingerprint(hashes.SHA256()).hex(":").upper()


def _is_due(certificate: x509.Certificate, now: datetime, is_clock_trusted: bool) -> bool:
    was_made_by_a_fast_clock = is_clock_trusted and now < certificate.not_valid_before_utc
    return was_made_by_a_fast_clock or certificate.not_valid_after_utc < now + _RENEWED_BEFORE
