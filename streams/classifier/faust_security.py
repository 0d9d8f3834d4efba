"""The TLS and SASL properties of `[kafka]`, in Faust's terms. What cannot be honoured is refused, never ignored."""

import ssl
from collections.abc import Mapping
from pathlib import Path

from faust.auth import Credentials, SASLCredentials, SSLCredentials

from streams.errors import ConfigError

_MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")
_ABOUT_SECURITY = ("ssl.", "sasl.", "enable.ssl.", "enable.sasl.", "https.")
_HONOURED = {
    *("sasl.mechanism", "sasl.mechanisms", "sasl.username", "sasl.password"),
    *("ssl.ca.location", "ssl.ca.pem", "ssl.certificate.location", "ssl.key.location", "ssl.key.password"),
    *("ssl.endpoint.identification.algorithm", "enable.ssl.certificate.verification"),
}


def credentials(properties: Mapping[str, str]) -> Credentials | None:
    for name in properties:
        if name.startswith(_ABOUT_SECURITY) and name not in _HONOURED:
            raise ConfigError(f'The Faust engine cannot honour kafka."{name}": use the default engine.')
    protocol = properties.get("security.protocol", "plaintext").lower()
    context = _context(properties) if protocol in ("ssl", "sasl_ssl") else None
    if not protocol.startswith("sasl_"):
        return SSLCredentials(context) if context else None
    mechanism = properties.get("sasl.mechanism", properties.get("sasl.mechanisms", "GSSAPI")).upper()
    if mechanism not in _MECHANISMS:
        raise ConfigError(f"The Faust engine speaks {', '.join(_MECHANISMS)}, not {mechanism}: use the default engine.")
    username, password = properties.get("sasl.username"), properties.get("sasl.password")
    return SASLCredentials(username=username, password=password, ssl_context=context, mechanism=mechanism)


def _context(properties: Mapping[str, str]) -> ssl.SSLContext:
    ca = None if properties.get("ssl.ca.location") == "probe" else properties.get("ssl.ca.location")
    file, folder = (None, ca) if ca and Path(ca).is_dir() else (ca, None)
    try:
        context = ssl.create_default_context(cafile=file, capath=folder, cadata=properties.get("ssl.ca.pem"))
        if certificate := properties.get("ssl.certificate.location"):
            # Without a password OpenSSL would prompt for one.
            password = properties.get("ssl.key.password", "")
            context.load_cert_chain(certificate, properties.get("ssl.key.location"), password)
    except OSError as error:
        raise ConfigError(f"Cannot load the TLS files that [kafka] names: {error.strerror}.") from None
    verifies = properties.get("enable.ssl.certificate.verification", "true").lower() not in ("false", "f", "0")
    context.check_hostname = verifies and properties.get("ssl.endpoint.identification.algorithm") != "none"
    if not verifies:
        context.verify_mode = ssl.CERT_NONE
    return context
