"""Records that are committed with the state, and then sent until Kafka confirms them."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from io import BytesIO
from typing import Any

import cramjam
import msgspec
from aiokafka import AIOKafkaProducer
from aiokafka.errors import KafkaError, MessageSizeTooLargeError

from lotwatch.errors import LotwatchError
from lotwatch.monitor.outputs import Outputs
from lotwatch.streams.connection import Kafka
from lotwatch.streams.layout import Layout
from lotwatch.streams.topics import partition_of

log = logging.getLogger(__name__)

_RETRY_SECONDS = 1
_encode_lines = msgspec.json.Encoder().encode_lines


class Parcel(msgspec.Struct, array_like=True, gc=False):
    """Records of one product for one topic, in order."""

    topic: str
    product: str
    values: list[bytes]


def parcels_of(outputs: Outputs) -> list[Parcel]:
    """Alerts go first, since someone may be waiting at the tanker."""
    assessed = [(part.product, part.assessments) for part in outputs.judged]
    topics = {
        "alerts": _by_product(outputs.alerts),
        "assessments": assessed,
        "rejected": _by_product(outputs.rejected),
        "forecasts": _by_product(outputs.forecasts),
    }
    return [
        Parcel(topic, product, [line[:-1] for line in BytesIO(_encode_lines(records))])
        for topic, grouped in topics.items()
        for product, records in grouped
    ]


def _by_product(records: Iterable[Any]) -> list[tuple[str, list[Any]]]:
    grouped = defaultdict(list)
    for record in records:
        grouped[record.product].append(record)
    return list(grouped.items())


def packed(parcels: list[Parcel]) -> bytes:
    """Compressed, because Redis writes every byte to disk before the commit returns."""
    return bytes(cramjam.lz4.compress_block(msgspec.msgpack.encode(parcels), mode="fast", acceleration=8))


def unpacked(data: bytes) -> list[Parcel]:
    return msgspec.msgpack.decode(bytes(cramjam.lz4.decompress_block(data)), type=list[Parcel])


class Sender:
    def __init__(self, kafka: Kafka, layout: Layout) -> None:
        self._kafka, self._layout = kafka, layout
        self._producer = AIOKafkaProducer(
            **kafka.client_options(),
            acks="all",
            max_batch_size=900_000,
            request_timeout_ms=10_000,
        )

    async def start(self) -> None:
        await self._producer.start()

    async def stop(self) -> None:
        await self._producer.stop()

    async def deliver(self, parcels: Iterable[Parcel]) -> None:
        """Returns once Kafka has confirmed them all. Each attempt goes by the topics as they then are."""
        while True:
            topics = self._layout.topics
            queues: dict[tuple[str, int], list[Parcel]] = defaultdict(list)
            for parcel in parcels:
                queues[parcel.topic, partition_of(parcel.product, topics[parcel.topic].partitions)].append(
                    parcel
                )
            attempts = (self._attempt(self._kafka.topic(t), p, queue) for (t, p), queue in queues.items())
            parcels = [parcel for unsent in await asyncio.gather(*attempts) for parcel in unsent]
            if not parcels:
                return
            await asyncio.sleep(_RETRY_SECONDS)

    async def _attempt(self, topic: str, partition: int, parcels: list[Parcel]) -> list[Parcel]:
        try:
            await self._send(topic, partition, parcels)
        except MessageSizeTooLargeError as error:
            raise LotwatchError(
                f"{topic} refuses a record as too large; raise its max.message.bytes"
            ) from error
        except KafkaError as error:
            log.warning("cannot send to %s, and will try again: %r", topic, error)
            return parcels
        return []

    async def _send(self, topic: str, partition: int, parcels: list[Parcel]) -> None:
        """Each batch is built while the broker takes the one before."""
        queued = [
            await self._producer.send_batch(batch, topic, partition=partition)
            for batch in self._batches(parcels)
        ]
        await asyncio.gather(*queued)

    def _batches(self, parcels: list[Parcel]) -> Iterator[Any]:
        batch, now = self._producer.create_batch(), int(time.time() * 1000)
        for parcel in parcels:
            key = parcel.product.encode()
            for value in parcel.values:
                while batch.append(timestamp=now, key=key, value=value) is None:
                    yield batch
                    batch = self._producer.create_batch()
        yield batch
