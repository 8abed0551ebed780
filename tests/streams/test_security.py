"""TLS and SASL, against the listeners of a real broker."""

import os
import socket
import subprocess
import sys

import pytest
import trustme
from cryptography.hazmat.primitives import serialization

from deploy.local_kafka import LocalKafka, free_port
from tests.kafka import require_local_kafka
from tests.streams.chat import chat
from tests.streams.checks import assert_threads_follow
from tests.streams.rig import Rig
from tests.streams.workers import PATIENCE, Worker
from unsnarl.errors import InputError
from unsnarl.streams.connection import Connection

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
    properties = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": folder / "broker.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": folder / "ca.pem",
        "listener.name.ssl.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "PLAIN",
        "listener.name.sasl_ssl.plain.sasl.jaas.config": f'{plain} required user_worker="{PASSWORD}";',
    }
    with LocalKafka(folder, listeners=ports, properties=properties) as kafka:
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


@pytest.mark.parametrize("protocol", ["SASL_SSL", "SSL"])
def test_a_worker_logs_in_by_password_or_by_certificate(secured, prefix, tmp_path, protocol):
    kafka, addresses, folder = secured
    identity = LOGIN if protocol == "SASL_SSL" else {"UNSNARL_KAFKA_CERT": str(folder / "client.pem")}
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


def test_a_wrong_password_ends_the_worker_and_is_not_shown(secured):
    _, addresses, folder = secured
    environment = LOGIN | {
        "UNSNARL_KAFKA_PASSWORD": "wrong-horse",
        "UNSNARL_KAFKA_CA": str(folder / "ca.pem"),
    }
    message = failure_of("worker", addresses["SASL_SSL"], environment)
    assert "Invalid username or password" in message
    assert "wrong-horse" not in message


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
