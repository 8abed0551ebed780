"""TLS, SASL and the limits of managed services, against a real broker that is set up to have them."""

import asyncio
import base64
import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
import trustme
from cryptography.hazmat.primitives import serialization

from deploy.local_kafka import JARS, LocalKafka, fetch_jars, free_port
from tests.kafka import require_local_kafka
from tests.streams.chat import chat
from tests.streams.checks import assert_threads_follow
from tests.streams.rig import Rig
from tests.streams.workers import PATIENCE, Worker, tool
from unsnarl.errors import InputError
from unsnarl.streams.client import Publisher, Subscriber
from unsnarl.streams.connection import Connection
from unsnarl.streams.topics import MESSAGES

PASSWORD = "correct-horse"
LOGIN = {"UNSNARL_KAFKA_USERNAME": "worker", "UNSNARL_KAFKA_PASSWORD": PASSWORD}


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    """The broker, the address of each listener, and the folder of the certificates."""
    require_local_kafka()
    folder = tmp_path_factory.mktemp("secured")
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    trustme.CA().cert_pem.write_to_path(folder / "other-ca.pem")
    for name, identity in (("broker", "127.0.0.1"), ("client", "worker.example")):
        certificate = authority.issue_cert(identity)
        key = serialization.load_pem_private_key(certificate.private_key_pem.bytes(), None)
        pkcs8 = key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        (folder / f"{name}.pem").write_bytes(pkcs8 + certificate.cert_chain_pems[0].bytes())
    ports = {"SASL_SSL": free_port(), "SSL": free_port()}
    plain = "org.apache.kafka.common.security.plain.PlainLoginModule"
    scram = "org.apache.kafka.common.security.scram.ScramLoginModule"
    oauth = "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule"
    users = [f"SCRAM-SHA-{bits}=[name=worker,password={PASSWORD}]" for bits in (256, 512)]
    fetch_jars()
    policy = Path(__file__).with_name("ManagedPolicy.java")
    subprocess.run([tool("javac"), "-proc:none", "-cp", JARS / "*", "-d", folder, policy], check=True)
    properties = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": folder / "broker.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": folder / "ca.pem",
        "listener.name.ssl.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
        "listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config": f"{scram} required;",
        "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": f"{scram} required;",
        "listener.name.sasl_ssl.oauthbearer.sasl.jaas.config": f'{oauth} required unsecuredLoginStringClaim_sub="b";',
        "create.topic.policy.class.name": "ManagedPolicy",
        "listener.name.sasl_ssl.plain.sasl.jaas.config": f'{plain} required user_worker="{PASSWORD}";',
    }
    with LocalKafka(folder, listeners=ports, properties=properties, scram_users=users) as kafka:
        yield kafka, {protocol: f"127.0.0.1:{port}" for protocol, port in ports.items()}, folder


def failure_of(command, broker, environment):
    arguments = [sys.executable, "-m", "unsnarl", command, "--broker", broker]
    done = subprocess.run(
        arguments, env=os.environ | environment, capture_output=True, text=True, timeout=PATIENCE
    )
    assert done.returncode == 1
    assert f"cannot connect to Kafka at {broker}" in done.stderr
    assert "Traceback" not in done.stderr
    return done.stderr


@pytest.mark.server
@pytest.mark.parametrize(
    ("service", "mechanism", "warning"),
    [
        ("confluent", "SCRAM-SHA-512", "state: removed text can stay 10 hours, where the promise is 1 hour"),
        ("serverless", None, "state: removed text can stay without limit"),
    ],
)
def test_a_worker_logs_in_and_starts_on_a_managed_cluster_and_says_what_that_costs(
    secured, prefix, tmp_path, service, mechanism, warning
):
    kafka, addresses, folder = secured
    prefix, protocol = f"{service}-{prefix}", "SASL_SSL" if mechanism else "SSL"
    by_password = LOGIN | {"UNSNARL_KAFKA_MECHANISM": mechanism}
    identity = by_password if mechanism else {"UNSNARL_KAFKA_CERT": str(folder / "client.pem")}
    environment = identity | {"UNSNARL_KAFKA_CA": str(folder / "ca.pem")}
    with (
        Rig(kafka.address, prefix, tmp_path) as rig,
        Worker(addresses[protocol], prefix, tmp_path, environment=environment) as worker,
    ):
        rig.publish(chat(50, n_groups=4))
        rig.events(50)
        assert_threads_follow(rig)
        assert worker.stop() == 0
        assert PASSWORD not in worker.log
        assert warning in worker.log


@pytest.mark.server
@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-256", "AWS_MSK_IAM"])
def test_the_other_mechanisms_log_in(secured, prefix, monkeypatch, mechanism):
    """In place of Amazon's signer stands one that makes the unsigned tokens which this broker takes."""

    def sign(region):
        parts = ({"alg": "none"}, {"sub": region, "iat": time.time() - 60, "exp": time.time() + 600})
        encoded = (base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") for part in parts)
        return ".".join([*encoded, ""]), 0

    async def publish(connection):
        async with Publisher(connection) as publisher, Subscriber(connection, MESSAGES) as subscriber:
            await publisher.publish(chat(3, n_groups=1))
            return await subscriber.lag()

    _, addresses, folder = secured
    signer = SimpleNamespace(MSKAuthTokenProvider=SimpleNamespace(generate_auth_token=sign))
    monkeypatch.setitem(sys.modules, "aws_msk_iam_sasl_signer", signer)
    identity = {"AWS_REGION": "eu-west-1"} if mechanism == "AWS_MSK_IAM" else LOGIN
    given = {"UNSNARL_KAFKA_MECHANISM": mechanism, "UNSNARL_KAFKA_CA": str(folder / "ca.pem")}
    for name, value in (identity | given).items():
        monkeypatch.setenv(name, value)
    assert asyncio.run(publish(Connection.from_environment(addresses["SASL_SSL"], prefix))) == 3


@pytest.mark.server
def test_a_wrong_password_ends_the_worker_and_is_not_shown(secured):
    _, addresses, folder = secured
    environment = LOGIN | {
        "UNSNARL_KAFKA_PASSWORD": "wrong-horse",
        "UNSNARL_KAFKA_CA": str(folder / "ca.pem"),
    }
    message = failure_of("worker", addresses["SASL_SSL"], environment)
    assert "Invalid username or password" in message
    assert "wrong-horse" not in message


@pytest.mark.server
def test_a_broker_that_the_authority_did_not_sign_is_refused(secured):
    _, addresses, folder = secured
    environment = LOGIN | {"UNSNARL_KAFKA_CA": str(folder / "other-ca.pem")}
    assert "CERTIFICATE_VERIFY_FAILED" in failure_of("tail", addresses["SASL_SSL"], environment)


def test_an_absent_broker_is_named():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        failure_of("tail", f"127.0.0.1:{deaf.getsockname()[1]}", {})


def test_a_password_alone_turns_tls_on_and_stays_out_of_the_repr(monkeypatch):
    for name, value in LOGIN.items():
        monkeypatch.setenv(name, value)
    connection = Connection.from_environment("kafka.example:9093")
    assert connection.options["security_protocol"] == "SASL_SSL"
    assert connection.options["ssl_context"].check_hostname
    assert PASSWORD not in repr(connection)


@pytest.mark.parametrize(
    ("broker", "environment", "cause"),
    [
        ("kafka://host:9092", {}, "expected HOST:PORT"),
        ("host:9092", {"UNSNARL_KAFKA_USERNAME": "worker"}, "needs both"),
        ("host:9092", {"UNSNARL_KAFKA_PROTOCOL": "tls"}, "expected one of PLAINTEXT"),
        ("host:9092", {"UNSNARL_KAFKA_CA": "no-such.pem"}, "no usable PEM file"),
    ],
)
def test_wrong_settings_are_named(monkeypatch, broker, environment, cause):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(InputError, match=cause):
        Connection.from_environment(broker)
