"""The Faust engine uses the TLS and SASL settings of `[kafka]`, or says that it cannot."""

import ssl

import pytest
from faust.transport.drivers.aiokafka import credentials_to_aiokafka_auth

from streams.classifier.faust_security import credentials
from streams.errors import ConfigError

SCRAM = {"sasl.mechanism": "SCRAM-SHA-512", "sasl.username": "me", "sasl.password": "sesame"}


def given_to_aiokafka(properties):
    return credentials_to_aiokafka_auth(credentials(properties))


@pytest.mark.parametrize("protocol", ["plaintext", "ssl", "SASL_PLAINTEXT", "sasl_ssl"])
def test_the_protocol_is_kept(protocol):
    assert given_to_aiokafka({"security.protocol": protocol, **SCRAM})["security_protocol"] == protocol.upper()


@pytest.mark.parametrize(
    ("more", "checks"),
    [
        ({}, (ssl.CERT_REQUIRED, True)),
        ({"ssl.endpoint.identification.algorithm": "none"}, (ssl.CERT_REQUIRED, False)),
        ({"enable.ssl.certificate.verification": "false"}, (ssl.CERT_NONE, False)),
    ],
)
def test_the_broker_is_verified_unless_that_is_turned_off(more, checks):
    given = given_to_aiokafka({"security.protocol": "sasl_ssl", **SCRAM, **more})
    assert (given["ssl_context"].verify_mode, given["ssl_context"].check_hostname) == checks
    assert [given[f"sasl_{name}"] for name in ("mechanism", "plain_username", "plain_password")] == [*SCRAM.values()]


@pytest.mark.parametrize(
    ("properties", "cause"),
    [
        ({"security.protocol": "sasl_ssl", "sasl.mechanisms": "OAUTHBEARER"}, "not OAUTHBEARER"),
        ({"security.protocol": "sasl_plaintext"}, "not GSSAPI"),
        ({"security.protocol": "ssl", "ssl.keystore.location": "a.p12"}, "ssl.keystore.location"),
        ({"security.protocol": "ssl", "ssl.crl.location": "a.crl"}, "ssl.crl.location"),
        ({"security.protocol": "ssl", "ssl.ca.location": "/no/such.pem"}, "Cannot load the TLS files"),
    ],
)
def test_what_cannot_be_honoured_is_refused(properties, cause):
    with pytest.raises(ConfigError, match=cause):
        credentials(properties)
