"""Starts a worker, and runs it until a signal or a fault."""

import asyncio
import logging
import signal
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from lotwatch.errors import LotwatchError
from lotwatch.monitor.monitor import Monitor
from lotwatch.monitor.trainers import Trainers
from lotwatch.monitor.warm_up import warm_up
from lotwatch.profiles.loader import Profiles
from lotwatch.settings import Settings
from lotwatch.store.redis import RedisStore
from lotwatch.streams.app import make_app
from lotwatch.streams.connection import Kafka
from lotwatch.streams.health import serve_health, start_watchdog
from lotwatch.streams.layout import Layout
from lotwatch.streams.pipeline import Pipeline
from lotwatch.streams.polling import Feed
from lotwatch.streams.sending import Sender
from lotwatch.streams.topics import ensure_topics

log = logging.getLogger(__name__)

_STOP_SECONDS = 8


@dataclass(frozen=True, kw_only=True)
class Worker:
    kafka: Kafka
    store: RedisStore
    settings: Settings
    profiles: Profiles
    partitions: int
    metrics_host: str
    metrics_port: int
    stuck_seconds: float
    recover: bool

    async def run(self, trainers: Trainers, courier: Executor) -> None:
        self._check_redis()
        layout = Layout(self.kafka, ensure_topics(self.kafka, self.partitions))
        pipeline = Pipeline(
            self.kafka,
            layout,
            self.store,
            Sender(self.kafka, layout, courier),
            lambda owns: Monitor(self.settings, self.profiles, self.store, trainers=trainers, owns=owns),
            recover=self.recover,
        )
        loop = asyncio.get_running_loop()
        feed = Feed(self.kafka, pipeline, loop.create_future())
        pipeline.metrics.watch_lag(lambda: feed.lag)
        serve_health(pipeline, self.metrics_host, self.metrics_port, self.stuck_seconds)
        warm_up(self.settings, trainers.screens)
        start_watchdog(pipeline, self.stuck_seconds)
        for number in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(number, feed.stop)
        await pipeline.sender.start()
        with TemporaryDirectory(prefix="lotwatch-") as scratch:
            await self._run_app(feed, Path(scratch))

    async def _run_app(self, feed: Feed, scratch: Path) -> None:
        app = make_app(feed, scratch)
        tasks = asyncio.create_task(app.start()), asyncio.create_task(feed.pipeline.layout.watch())
        try:
            while not feed.failure.done():
                await asyncio.wait([feed.failure], timeout=0.5)
                for error in filter(None, [app.crash_reason, *(t.exception() for t in tasks if t.done())]):
                    feed.fail(error)
            await feed.failure
        finally:
            # Leaving the group hands the partitions over at once. All that matters is already stored.
            with suppress(Exception):
                async with asyncio.timeout(_STOP_SECONDS):
                    async with feed.pipeline.lock:
                        await feed.pipeline.sender.settle()
                        await feed.pipeline.process({})
                        if feed.pipeline.loaded:
                            await app.consumer.mirror_offsets()  # type: ignore[attr-defined]
                    await app.stop()
                    await feed.pipeline.sender.stop()

    def _check_redis(self) -> None:
        if policy := self.store.evicts():
            raise LotwatchError(f"Redis may evict state ({policy}); set maxmemory-policy to noeviction")
        if not self.store.logs_every_write():
            log.warning(
                "Redis has appendonly off: if it restarts, workers will stop until state is recovered"
            )
