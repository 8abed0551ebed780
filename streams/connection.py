"""Where Kafka is and how to log in, and the one error for when that fails."""

import asyncio
import logging
import os
import re
import time
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from typing import Any, Self

from aiokafka import AIOKafkaConsumer
from aiokafka.abc import AbstractTokenProvider
from aiokafka.errors import (
    KafkaConnectionError,
    KafkaError,
    KafkaTimeoutError,
    OutOfOrderSequenceNumber,
    UnknownProducerId,
)
from aiokafka.helpers import create_ssl_context

from unsnarl.errors import InputError, UnsnarlError, needs_extra

_PROTOCOLS = ("PLAINTEXT", "SSL", "SASL_SSL", "SASL_PLAINTEXT")
_MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "AWS_MSK_IAM")
_CLOSE_SECONDS = 3


class BrokerError(UnsnarlError):
    """Kafka is away, or refuses a request."""


@dataclass(frozen=True)
class Connection:
    """A cluster, given as `HOST:PORT[,HOST:PORT...]`, and the prefix of our topics on it."""

    broker: str
    prefix: str = "chat"
    security: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """aiokafka's arguments for TLS and SASL."""

    def __post_init__(self) -> None:
        if not all(re.fullmatch(r"([\w.-]+|\[[\w:.%]+\])(:\d{1,5})?", server) for server in self._servers):
            raise InputError(f"the broker is {self.broker!r}; expected HOST:PORT, or several with commas")
        if not re.fullmatch(r"[A-Za-z0-9._-]{1,200}", self.prefix):
            raise InputError(f"the prefix is {self.prefix!r}; expected letters, digits, '.', '_' and '-'")

    @classmethod
    def from_environment(cls, broker: str, prefix: str = "chat") -> Self:
        """With the TLS and SASL settings of the `UNSNARL_KAFKA_*` variables."""
        return cls(broker, prefix, _security())

    def topic(self, name: str) -> str:
        """The full name of one of our topics, such as `chat.messages` for `messages`."""
        return f"{self.prefix}.{name}"

    @property
    def options(self) -> dict[str, Any]:
        """What every aiokafka client is given."""
        return {"bootstrap_servers": self._servers, "client_id": "unsnarl", **self.security}

    def consumer(self, **options: Any) -> AIOKafkaConsumer:
        """A consumer that commits only when told to, and never sees aborted transactions."""
        defaults = {
            "auto_offset_reset": "earliest",
            "enable_auto_commit": False,
            "isolation_level": "read_committed",
            # A partition that has just been drained waits this long behind the long poll of the idle ones.
            "fetch_max_wait_ms": 100,
            "session_timeout_ms": 8000,
            "heartbeat_interval_ms": 1000,
        }
        return AIOKafkaConsumer(**self.options, **(defaults | options))

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Turn Kafka's errors inside the block into a `BrokerError`."""
        try:
            yield
        except KafkaConnectionError as error:
            advice = "check the address and the UNSNARL_KAFKA_* variables; `make kafka` starts a local one"
            raise BrokerError(f"cannot connect to Kafka at {self.broker}: {advice}") from error
        except (KafkaError, TimeoutError) as error:
            raise BrokerError(f"Kafka at {self.broker}: {str(error) or 'no answer in time'}") from error

    @property
    def _servers(self) -> list[str]:
        return [server.strip() for server in self.broker.split(",")]


def is_passing(error: KafkaError) -> bool:
    """Whether a new client gets past it. For some that holds though Kafka does not call them retriable."""
    return error.retriable or isinstance(
        error, KafkaTimeoutError | OutOfOrderSequenceNumber | UnknownProducerId
    )


@asynccontextmanager
async def started(client: Any) -> AsyncIterator[Any]:
    """Run an aiokafka client for the length of the block."""
    try:
        await client.start()
        yield client
    finally:
        await close(client)


async def close(client: Any) -> None:
    """Stop an aiokafka client, which in an outage may hang, or raise a cancellation that is not ours."""
    stopping = asyncio.wait_for(client.stop(), _CLOSE_SECONDS)
    await asyncio.gather(stopping, return_exceptions=True)


def quieten_logs() -> None:
    """Let each kind of warning about Kafka through twice a minute: an outage brings dozens a second."""
    shown: dict[tuple[str, int], float] = {}

    def is_new(line: logging.LogRecord) -> bool:
        place = line.pathname, line.lineno
        about_kafka = line.name.startswith(("aiokafka", "faust", "unsnarl.streams"))
        if line.levelno < logging.WARNING or not about_kafka:
            return True
        if time.monotonic() < shown.get(place, 0):
            return False
        shown[place] = time.monotonic() + 30
        return True

    for handler in logging.getLogger().handlers:
        handler.addFilter(is_new)


class _MskTokens(AbstractTokenProvider):  # type: ignore[misc]
    """Logs in to Amazon MSK with the AWS credentials that boto3 finds."""

    def __init__(self, region: str) -> None:
        with needs_extra("msk"):
            from aws_msk_iam_sasl_signer import MSKAuthTokenProvider
        self._sign = MSKAuthTokenProvider.generate_auth_token
        self._region = region

    async def token(self) -> str:
        try:
            return str((await asyncio.to_thread(self._sign, self._region))[0])
        except Exception as error:
            raise KafkaConnectionError(f"cannot sign in with AWS credentials: {error}") from None


def _variable(name: str, allowed: tuple[str, ...] = ()) -> str | None:
    value = os.environ.get(f"UNSNARL_KAFKA_{name}") or None
    if value and allowed and (value := value.upper()) not in allowed:
        raise InputError(f"UNSNARL_KAFKA_{name} is {value!r}; expected one of {', '.join(allowed)}")
    return value


def _security() -> dict[str, Any]:
    """A password travels over TLS unless the protocol is named and says otherwise."""
    username, password = _variable("USERNAME"), _variable("PASSWORD")
    files = {"cafile": _variable("CA"), "certfile": _variable("CERT"), "keyfile": _variable("KEY")}
    mechanism = _variable("MECHANISM", _MECHANISMS) or "PLAIN"
    logs_in = username or password or mechanism == "AWS_MSK_IAM"
    implied = "SASL_SSL" if logs_in else "SSL" if any(files.values()) else "PLAINTEXT"
    protocol = _variable("PROTOCOL", _PROTOCOLS) or implied
    security: dict[str, Any] = {"security_protocol": protocol}
    if protocol.startswith("SASL") and mechanism == "AWS_MSK_IAM":
        if not (region := os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")):
            raise InputError("AWS_MSK_IAM needs the cluster's region in AWS_REGION")
        security.update(sasl_mechanism="OAUTHBEARER", sasl_oauth_token_provider=_MskTokens(region))
    elif protocol.startswith("SASL"):
        if not (username and password):
            raise InputError(f"{protocol} needs both UNSNARL_KAFKA_USERNAME and UNSNARL_KAFKA_PASSWORD")
        security.update(sasl_mechanism=mechanism, sasl_plain_username=username, sasl_plain_password=password)
    if protocol.endswith("SSL"):
        try:
            security["ssl_context"] = create_ssl_context(**files, password=_variable("KEY_PASSWORD"))
        except OSError as error:
            raise InputError(f"UNSNARL_KAFKA_CA, _CERT or _KEY is no usable PEM file: {error}") from None
    return security
