"""Sends samples to the monitor, for an instrument or a LIMS.

with Publisher("localhost:9092") as publisher:
    publisher.send({"id": "T-1042", "product": "raw-milk", "results": {"fat": 3.82}})
"""

import json
import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Self

import msgspec
from kafka import KafkaProducer
from kafka.errors import KafkaError

from lotwatch.errors import LotwatchError
from lotwatch.records.encoding import encode
from lotwatch.records.messages import LARGEST_MESSAGE_BYTES, Command, SampleMessage
from lotwatch.records.names import CATALOGUE, product_name
from lotwatch.records.rows import Rows
from lotwatch.streams.connection import Kafka
from lotwatch.streams.topics import ensure_topics, partition_of

_MOST_IN_FLIGHT_BYTES = 4_000_000
_RECOUNT_SECONDS = 5
_TOPIC_OF_PART = {"action": "commands", "spectrum": "spectra", "ingredients": "products"}


class Failure(NamedTuple):
    message: bytes
    cause: str


class DeliveryError(LotwatchError):
    """Kafka did not confirm these messages. Sending them again is safe: a duplicate counts once."""

    def __init__(self, failures: list[Failure]) -> None:
        super().__init__(f"{len(failures):,} messages were not delivered: {failures[0].cause}")
        self.failures = failures


class Publisher:
    """`send` only queues. A message is safe once `flush`, or the end of the `with` block, has returned."""

    def __init__(self, kafka: Kafka | str, *, timeout_seconds: float = 60) -> None:
        self._kafka = Kafka(kafka) if isinstance(kafka, str) else kafka
        self._partitions = {name: topic.partitions for name, topic in ensure_topics(self._kafka).items()}
        self._recount_at = dict.fromkeys(self._partitions, time.monotonic() + _RECOUNT_SECONDS)
        milliseconds = int(timeout_seconds * 1000)
        self._producer = KafkaProducer(
            **self._kafka.client_options(),
            batch_size=256 * 1024,
            linger_ms=2,
            delivery_timeout_ms=milliseconds,
            request_timeout_ms=milliseconds // 2,
            max_block_ms=milliseconds,
            reconnect_backoff_max_ms=1000,
            metadata_max_age_ms=_RECOUNT_SECONDS * 1000,
            allow_auto_create_topics=False,
            metrics_enabled=False,
        )
        self._in_flight: list[tuple[Any, bytes]] = []
        self._in_flight_bytes = 0
        self._failures: list[Failure] = []
        self.delivered = 0

    def send(self, message: SampleMessage | Command | Mapping[str, Any]) -> None:
        """Raises DeliveryError, as `flush` does, when it has to wait for earlier messages and some fail."""
        if isinstance(message, msgspec.Struct):
            product, payload = message.product, encode(message)
            topic = _topic(lambda part: getattr(message, part, None))
        else:
            # This encoder keeps NaN, where others write null: the monitor must see it to reject it.
            product, payload = message.get("product"), json.dumps(dict(message), default=_plain).encode()
            topic = _topic(message.get)
        self.send_bytes(topic, str(product or (CATALOGUE if topic == "products" else "")), payload)

    def send_bytes(self, topic: str, product: str, payload: bytes) -> Any:
        """`topic` is results, spectra, products or commands.

        After `flush`, the `value` of the result says where the message went.
        """
        if len(payload) > LARGEST_MESSAGE_BYTES:
            self._failures.append(Failure(payload, f"a message has at most {LARGEST_MESSAGE_BYTES:,} bytes"))
            return None
        name = product_name(product)
        try:
            if time.monotonic() > self._recount_at[topic]:
                self._recount(topic)
            partition = partition_of(name, self._partitions[topic])
            sent = self._producer.send(self._kafka.topic(topic), payload, name.encode(), partition=partition)
        except KafkaError as error:
            self._failures.append(Failure(payload, str(error)))
            self.flush()
            return None
        self._in_flight.append((sent, payload))
        self._in_flight_bytes += len(payload)
        if self._in_flight_bytes > _MOST_IN_FLIGHT_BYTES:
            self.flush()
        return sent

    def _recount(self, topic: str) -> None:
        """Partitions can be added. Until that is noticed here, workers send records on to their owners."""
        self._partitions[topic] = len(self._producer.partitions_for(self._kafka.topic(topic)))
        self._recount_at[topic] = time.monotonic() + _RECOUNT_SECONDS

    def flush(self) -> None:
        """Wait for every message so far. Raises DeliveryError with those that failed."""
        self._producer.flush()
        in_flight, failures = self._in_flight, self._failures
        self._in_flight, self._in_flight_bytes, self._failures = [], 0, []
        failed = [
            Failure(payload, str(sent.exception)) for sent, payload in in_flight if not sent.succeeded()
        ]
        self.delivered += len(in_flight) - len(failed)
        if failures or failed:
            raise DeliveryError(failures + failed)

    def close(self) -> None:
        try:
            self.flush()
        finally:
            self._producer.close(timeout=5)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        self.close()


def topic_of(rows: Rows, row: int) -> str:
    spectrum, label = rows.spectra and rows.spectra[row], rows.labels and rows.labels[row]
    return _topic({"spectrum": spectrum, "ingredients": label}.get)


def _topic(part_named: Callable[[str], Any]) -> str:
    return next((topic for part, topic in _TOPIC_OF_PART.items() if part_named(part) is not None), "results")


def _plain(value: Any) -> Any:
    """Dates as ISO 8601, and numpy's arrays and numbers as Python's."""
    if hasattr(value, "isoformat"):
        return value.isoformat()
    return value.tolist() if hasattr(value, "tolist") else str(value)
