"""Sends parcels until Kafka confirms them. A second process turns columns into records and sends those."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor
from functools import cache
from typing import Any

import uvloop
from aiokafka import AIOKafkaProducer
from aiokafka.errors import KafkaError, MessageSizeTooLargeError

from lotwatch.errors import LotwatchError
from lotwatch.streams.connection import Kafka
from lotwatch.streams.layout import Layout
from lotwatch.streams.parcels import ASSESSMENTS, Parcel
from lotwatch.streams.topics import partition_of

log = logging.getLogger(__name__)

_RETRY_SECONDS = 1

Destination = tuple[str, int]  # A topic's full name, and a partition.
Queues = dict[Destination, list[Parcel]]
Failures = dict[Destination, str]


class Sender:
    def __init__(self, kafka: Kafka, layout: Layout, courier: Executor) -> None:
        self._kafka, self._layout, self._courier = kafka, layout, courier
        self._producer = Producer(kafka)
        self._queued: list[Parcel] = []
        # Each delivery waits for the one before, so the last ends when Kafka has confirmed them all.
        self._last: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._last.set_result(None)

    async def start(self) -> None:
        await self._producer.start()
        await self._attempt_apart({})  # So that the first backlog does not wait for a process to start.

    async def stop(self) -> None:
        await self._producer.stop()

    async def send(self, parcels: list[Parcel]) -> asyncio.Future[None]:
        """Returns once Kafka has confirmed all but a large batch's assessments, with a future for those."""
        # Assessments that follow a large batch go the same way, which keeps them in order.
        apart = not self._last.done() or any(parcel.columns for parcel in parcels)
        at_once = [one for one in parcels if one.topic != ASSESSMENTS] if apart else parcels
        await self._deliver(at_once, self._producer.attempt)
        if apart and (bulk := [one for one in parcels if one.topic == ASSESSMENTS]):
            if not self._queued:
                self._last = asyncio.create_task(self._deliver_queued(self._last))
            self._queued += bulk
            await asyncio.sleep(0)  # It must be handed over before the next batch takes the loop.
        return self._last

    async def settle(self) -> None:
        """Returns once Kafka has confirmed everything that was sent."""
        await asyncio.shield(self._last)  # A wait that is cancelled leaves the delivery going.

    async def _deliver_queued(self, before: asyncio.Future[None]) -> None:
        await before
        parcels, self._queued = self._queued, []
        await self._deliver(parcels, self._attempt_apart)

    async def _deliver(self, parcels: list[Parcel], attempt: Callable[[Queues], Awaitable[Failures]]) -> None:
        """Each attempt goes by the topics as they then are."""
        while parcels:
            queues: Queues = defaultdict(list)
            for parcel in parcels:
                partition = partition_of(parcel.product, self._layout.topics[parcel.topic].partitions)
                queues[self._kafka.topic(parcel.topic), partition].append(parcel)
            failures = await attempt(queues)
            for (topic, _), cause in failures.items():
                log.warning("cannot send to %s, and will try again: %s", topic, cause)
            if parcels := [parcel for destination in failures for parcel in queues[destination]]:
                await asyncio.sleep(_RETRY_SECONDS)

    async def _attempt_apart(self, queues: Queues) -> Failures:
        try:
            return await asyncio.wrap_future(self._courier.submit(_attempt_here, self._kafka, queues))
        except BrokenExecutor:
            return dict.fromkeys(queues, "the sending process has ended")


class Producer:
    def __init__(self, kafka: Kafka) -> None:
        self._client = AIOKafkaProducer(
            **kafka.client_options(), acks="all", max_batch_size=900_000, request_timeout_ms=10_000
        )
        self.start, self.stop = self._client.start, self._client.stop

    async def attempt(self, queues: Queues) -> Failures:
        causes = await asyncio.gather(*(self._cause_of_failure(*to, queues[to]) for to in queues))
        return {destination: cause for destination, cause in zip(queues, causes, strict=True) if cause}

    async def _cause_of_failure(self, topic: str, partition: int, parcels: list[Parcel]) -> str | None:
        try:
            await self._send(topic, partition, parcels)
        except MessageSizeTooLargeError as error:
            advice = "raise its max.message.bytes"
            raise LotwatchError(f"{topic} refuses a record as too large; {advice}") from error
        except KafkaError as error:
            return repr(error)
        return None

    async def _send(self, topic: str, partition: int, parcels: list[Parcel]) -> None:
        """Each batch is built while the broker takes the one before."""
        queued = [
            await self._client.send_batch(batch, topic, partition=partition)
            for batch in self._batches(parcels)
        ]
        await asyncio.gather(*queued)

    def _batches(self, parcels: list[Parcel]) -> Iterator[Any]:
        batch, now = self._client.create_batch(), int(time.time() * 1000)
        for parcel in parcels:
            key = parcel.product.encode()
            for value in parcel.records():
                while batch.append(timestamp=now, key=key, value=value) is None:
                    yield batch
                    batch = self._client.create_batch()
        yield batch


def _attempt_here(kafka: Kafka, queues: Queues) -> Failures:
    """Runs in the second process, which keeps its loop and its connection from call to call."""
    try:
        loop, producer = _connected(kafka)
    except KafkaError as error:
        return dict.fromkeys(queues, repr(error))
    return loop.run_until_complete(producer.attempt(queues))


@cache
def _connected(kafka: Kafka) -> tuple[asyncio.AbstractEventLoop, Producer]:
    logging.disable()  # The worker reports whatever fails.

    async def connect() -> Producer:
        producer = Producer(kafka)
        try:
            await producer.start()
        except KafkaError:
            await producer.stop()
            raise
        return producer

    loop = _own_loop()
    return loop, loop.run_until_complete(connect())


_own_loop = cache(uvloop.new_event_loop)
