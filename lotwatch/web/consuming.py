"""Reads the cluster's output topics, for the console and for `lotwatch rejected`."""

import logging
from collections.abc import Iterator
from contextlib import closing
from typing import TypeVar

import msgspec
from kafka import KafkaConsumer, TopicPartition

from lotwatch.errors import LotwatchError
from lotwatch.records.assessments import Rejected
from lotwatch.store.archive.writer import Retention
from lotwatch.streams.connection import Kafka
from lotwatch.streams.topics import admin, describe

log = logging.getLogger(__name__)

T = TypeVar("T")


def consumer_of(kafka: Kafka) -> KafkaConsumer:
    """In no group: the archive keeps its own place, in the transaction that stores what was read."""
    return KafkaConsumer(
        **kafka.client_options(),
        enable_auto_commit=False,
        auto_offset_reset="earliest",
        isolation_level="read_committed",
        max_poll_records=5000,
        fetch_max_wait_ms=100,
        reconnect_backoff_max_ms=1000,
    )


def decoded(payloads: list[bytes], kind: type[T]) -> Iterator[T]:
    decode = msgspec.json.Decoder(kind).decode
    for payload in payloads:
        try:
            yield decode(payload or b"")
        except (ValueError, RecursionError) as error:
            log.warning("skipped a record that is no %s: %s", kind.__name__, error)


def read_rejected(kafka: Kafka) -> list[Rejected]:
    """The latest that the topic holds, as many as a console would keep."""
    found: dict[str, Rejected] = {}
    with admin(kafka) as client, closing(consumer_of(kafka)) as consumer:
        if (topic := describe(client, kafka).get("rejected")) is None:
            raise LotwatchError(f"there is no topic {kafka.topic('rejected')}; check --namespace")
        places = [TopicPartition(kafka.topic("rejected"), number) for number in range(topic.partitions)]
        consumer.assign(places)
        ends = consumer.end_offsets(places)
        for place, start in consumer.beginning_offsets(places).items():
            consumer.seek(place, max(start, ends[place] - Retention().rejected))
        while any(consumer.position(place) < end for place, end in ends.items()):
            payloads = [record.value for records in consumer.poll(1000).values() for record in records]
            found |= {record.rejected_id: record for record in decoded(payloads, Rejected)}
            describe(client, kafka)  # Raises if the broker has gone.
    return list(found.values())
