"""Faust's consumer, changed to hand its agent a whole poll as one event.

Stock Faust starts four tasks a record, and commits offsets past failures. Here the stored offsets
decide what is read next, so an event that Faust drops in a rebalance is simply read again.
Every private member of Faust that lotwatch uses is in this module.
"""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Coroutine, Mapping
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

from aiokafka import AIOKafkaConsumer
from aiokafka.coordinator.assignors.range import RangePartitionAssignor
from aiokafka.errors import KafkaError
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, ConsumerMessage

from lotwatch.streams.connection import Kafka
from lotwatch.streams.cursors import Cursors
from lotwatch.streams.pipeline import Pipeline, ReadAhead
from lotwatch.streams.positions import Place, Position
from lotwatch.streams.routing import Fetched
from lotwatch.streams.topics import INPUTS

log = logging.getLogger(__name__)

T = TypeVar("T")

SESSION_SECONDS = 6  # The shortest that a broker allows by default.

_FETCH_BYTES = 4 * 1024 * 1024
_MIRROR_SECONDS = 2.0


@dataclass
class Poll:
    fetched: dict[Place, Fetched]
    read_ahead: ReadAhead
    done: asyncio.Event = field(default_factory=asyncio.Event)


@dataclass
class Feed:
    """What the consumer needs of the worker. Faust builds the consumer itself, so this is on the app."""

    kafka: Kafka
    pipeline: Pipeline
    failure: asyncio.Future[None]
    lag: int = 0

    def stop(self) -> None:
        if not self.failure.done():
            self.failure.set_result(None)

    def fail(self, error: BaseException) -> None:
        if not self.failure.done():
            self.failure.set_exception(error)


class _Thread(driver.AIOKafkaConsumerThread):
    logger = logging.getLogger(driver.__name__ + ".polls")

    async def on_start(self) -> None:
        await super().on_start()
        self.cursors = Cursors(self._ensure_consumer())

    def _create_worker_consumer(self, transport: Any) -> AIOKafkaConsumer:
        feed: Feed = self.app.feed  # type: ignore[attr-defined]
        return AIOKafkaConsumer(
            **feed.kafka.client_options(),
            group_id=self.app.conf.id,
            # Ranges give one worker the same partitions of every topic.
            partition_assignment_strategy=[RangePartitionAssignor],
            enable_auto_commit=False,
            auto_offset_reset="none",
            isolation_level="read_committed",
            max_partition_fetch_bytes=_FETCH_BYTES,
            fetch_max_bytes=_FETCH_BYTES,
            session_timeout_ms=SESSION_SECONDS * 1000,
            heartbeat_interval_ms=1000,
            rebalance_timeout_ms=60_000,
            metadata_max_age_ms=10_000,
        )


class _Consumer(driver.Consumer):
    logger = logging.getLogger(driver.__name__ + ".polls")
    _thread: _Thread
    _generation: int | None = None
    _mirrored_at = 0.0
    _mirroring: asyncio.Task[None] | None = None  # Beside the polls, so that no sample waits for it.

    def _new_consumer_thread(self) -> _Thread:
        self._feed: Feed = self.app.feed  # type: ignore[attr-defined]
        self._mirrored: dict[Place, Position] = {}
        self._ahead: Future[dict[Place, Fetched] | None] | None = None
        return _Thread(self, loop=self.loop, beacon=self.beacon)

    async def seek_to_committed(self) -> Mapping[TP, int]:
        return {}

    def verify_event_path(self, now: float, tp: TP) -> None:
        """Faust's check counts acknowledgements, of which there are none. The worker has a watchdog."""

    async def getmany(self, timeout: float) -> AsyncIterator[tuple[TP, ConsumerMessage]]:
        generation = self.app.consumer_generation_id
        try:
            poll = await self._next_poll(generation)
        except Exception as error:
            self._feed.fail(error)
            poll = None
        if poll is None:
            await asyncio.sleep(0.1)
            return
        tp = self._carrier
        self._read_offset.pop(tp, None)
        message = (tp.topic, tp.partition, 0, time.time(), 0, None, None, poll, None, 0, 0, tp)
        yield tp, ConsumerMessage(*message, generation_id=generation)  # type: ignore[arg-type]
        while not poll.done.is_set() and self._is_current(generation):
            with suppress(TimeoutError):
                async with asyncio.timeout(0.2):
                    await poll.done.wait()

    def _is_current(self, generation: int) -> bool:
        return (
            generation == self.app.consumer_generation_id
            and not self.app.rebalancing
            and not self.should_stop
        )

    def _start_in_thread(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        """The aiokafka consumer has a thread of its own, so that heartbeats go on during scoring."""
        return asyncio.run_coroutine_threadsafe(work, self._thread.thread_loop)

    async def _in_thread(self, work: Coroutine[Any, Any, T]) -> T:
        return await asyncio.wrap_future(self._start_in_thread(work))

    @property
    def _cursors(self) -> Cursors:
        return self._thread.cursors

    async def _next_poll(self, generation: int) -> Poll | None:
        pipeline = self._feed.pipeline
        async with pipeline.lock:
            if not self._is_current(generation) or self._feed.failure.done() or pipeline.layout.fault:
                return None
            if (
                generation != self._generation
                or not pipeline.loaded
                or pipeline.topics != pipeline.layout.topics
            ):
                await self._start_over(generation)
                return None
            if not self._cursors.partitions:
                pipeline.note_round()
                return None
            if time.monotonic() - self._mirrored_at > _MIRROR_SECONDS:
                await self._finish_mirroring()
                self._mirroring = asyncio.create_task(self.mirror_offsets())
        reading, self._ahead = self._ahead, None
        fetched = await asyncio.wrap_future(
            reading or self._start_in_thread(self._cursors.fetch(pipeline.positions))
        )
        if fetched is None:
            self._generation = None  # Starting over finds out what Kafka has lost, if anything.
            return None
        return Poll(fetched, self._read_ahead) if self._is_current(generation) else None

    def _read_ahead(self, wanted: dict[Place, Position]) -> None:
        """It is decoded too only in a backlog, since that would slow the alerts that are on their way."""
        fetch = self._fetch_decoded if self._cursors.in_backlog else self._cursors.fetch
        self._ahead = self._start_in_thread(fetch(wanted))

    async def _fetch_decoded(self, wanted: dict[Place, Position]) -> dict[Place, Fetched] | None:
        fetched, decoded = await self._cursors.fetch(wanted), self._feed.pipeline.router.decoded
        if not fetched:
            return fetched
        return await asyncio.to_thread(lambda: {place: decoded(*place, fetched[place]) for place in fetched})

    async def _start_over(self, generation: int) -> None:
        pipeline, cursors = self._feed.pipeline, self._cursors
        self._generation, self._ahead, pipeline.loaded = None, None, False
        await self._finish_mirroring()
        await pipeline.layout.look()
        try:
            count = pipeline.layout.topics[INPUTS[0]].partitions
            if pipeline.layout.fault or not await self._in_thread(cursors.take_assignment(count)):
                await asyncio.sleep(1)
                return
            partitions = {partition for _, partition in cursors.partitions}
            self._mirrored = await self._in_thread(cursors.ask_mirrored())
            await pipeline.load(
                partitions, self._mirrored, lambda: self._in_thread(cursors.ask_held(pipeline.topics))
            )
        except (KafkaError, TimeoutError) as error:
            log.warning("cannot ask Kafka for offsets, and will try again: %r", error)
            return
        if not pipeline.loaded:
            return
        self._generation, self._feed.lag = generation, 0
        if partitions:
            self._carrier = TP(*cursors.partitions[min(cursors.partitions)])
            await self.mirror_offsets()
        log.info("ready, with partitions %s", sorted(partitions))

    async def _finish_mirroring(self) -> None:
        if self._mirroring:
            await self._mirroring

    async def mirror_offsets(self) -> None:
        """Copy the offsets to Kafka: for lag tools, and to notice a Redis that has lost data."""
        self._mirrored_at = time.monotonic()
        positions = self._feed.pipeline.positions
        self._feed.lag = self._cursors.lag(positions)
        if moved := {place: at for place, at in positions.items() if self._mirrored.get(place) != at}:
            with suppress(KafkaError, TimeoutError):
                await self._in_thread(self._cursors.mirror(moved))
                self._mirrored |= moved


class Transport(driver.Transport):
    Consumer = _Consumer
