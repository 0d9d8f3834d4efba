"""A broker that takes TLS and SCRAM only, and grants no right but those in docs/operating/security.md."""

import re
import subprocess
import uuid
from pathlib import Path
from typing import NamedTuple

from confluent_kafka.admin import (
    AclBinding,
    AclBindingFilter,
    AclOperation,
    AclPermissionType,
    AdminClient,
    ResourcePatternType,
    ResourceType,
    ScramCredentialInfo,
    ScramMechanism,
    UserScramCredentialUpsertion,
)

from streams.local.broker import Broker
from streams.local.process import LOOPBACK, free_ports
from tests.support.waiting import wait_for

DOCS = Path(__file__).parents[2] / "docs/operating/security.md"
PASSWORD = "correct horse, battery=staple"


class Right(NamedTuple):
    resource: str
    name: str
    operation: str


def documented_rights(role):
    rows = re.findall(rf"^\| `{role}` \| (\w+) \| (.+) \| (.+) \|$", DOCS.read_text(), re.MULTILINE)
    assert rows, f"The docs list no right for {role}"
    return [
        Right(resource, name, operation)
        for resource, names, operations in rows
        for name in re.findall(r"`(.+?)`", names)
        for operation in operations.split(", ")
    ]


def certificate(folder):
    """A new self-signed one for the loopback address, and its key."""
    folder.mkdir()
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=kafka"
    options = f"-addext subjectAltName=IP:{LOOPBACK} -keyout key.pem -out ca.pem"
    subprocess.run([*command.split(), *options.split()], cwd=folder, check=True, capture_output=True)
    return folder / "ca.pem", folder / "key.pem"


class SecuredCluster:
    """`inside` is a second listener, where the broker itself and the tests' own clients may do anything."""

    def __init__(self, folder):
        self.ca, key = certificate(folder / "tls")
        self._keystore = folder / "keystore.pem"
        self._keystore.write_text(key.read_text() + self.ca.read_text())
        self._password_file = folder / "password"
        self._password_file.write_text(PASSWORD + "\n")
        self.broker = Broker(folder / "kafka", properties=self._properties)
        self.inside = f"{LOOPBACK}:{free_ports(1)[0]}"

    def user(self, prefix, rights):
        """The environment of a new user who has exactly these rights."""
        name, admin = f"user-{uuid.uuid4().hex[:8]}", AdminClient({"bootstrap.servers": self.inside})
        scram = ScramCredentialInfo(ScramMechanism.SCRAM_SHA_512, 4096)
        login = UserScramCredentialUpsertion(name, scram, PASSWORD.encode())
        admin.alter_user_scram_credentials([login])[name].result()
        bindings = [_binding(name, prefix, right) for right in set(rights)]
        for created in admin.create_acls(bindings).values():
            created.result()
        anything = ResourcePatternType.ANY, f"User:{name}", None, AclOperation.ANY, AclPermissionType.ANY
        # The controller answers before the broker has applied the change.
        wait_for(
            lambda: (
                len(admin.describe_acls(AclBindingFilter(ResourceType.ANY, None, *anything)).result()) == len(bindings)
            )
        )
        return {
            "RETRANSLATE_KAFKA__BOOTSTRAP_SERVERS": self.broker.bootstrap,
            "RETRANSLATE_KAFKA__SECURITY_PROTOCOL": "SASL_SSL",
            "RETRANSLATE_KAFKA__SSL_CA_LOCATION": str(self.ca),
            "RETRANSLATE_KAFKA__SASL_MECHANISM": "SCRAM-SHA-512",
            "RETRANSLATE_KAFKA__SASL_USERNAME": name,
            "RETRANSLATE_KAFKA__SASL_PASSWORD_FILE": str(self._password_file),
        }

    def _properties(self, node):
        listeners = f"CLIENT://{LOOPBACK}:{node.port},INSIDE://{self.inside}"
        return {
            "listeners": f"{listeners},CONTROLLER://{LOOPBACK}:{node.controller_port}",
            "listener.security.protocol.map": "CLIENT:SASL_SSL,INSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT",
            "inter.broker.listener.name": "INSIDE",
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": self._keystore,
            "sasl.enabled.mechanisms": "SCRAM-SHA-512",
            "listener.name.client.scram-sha-512.sasl.jaas.config": (
                "org.apache.kafka.common.security.scram.ScramLoginModule required;"
            ),
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "allow.everyone.if.no.acl.found": False,
            "super.users": "User:ANONYMOUS",
        }


def _binding(user, prefix, right):
    def constant(word):
        return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", word).upper()

    return AclBinding(
        ResourceType[constant(right.resource)],
        prefix + right.name.rstrip("*"),
        ResourcePatternType.PREFIXED if right.name.endswith("*") else ResourcePatternType.LITERAL,
        f"User:{user}",
        "*",
        AclOperation[constant(right.operation)],
        AclPermissionType.ALLOW,
    )
