"""Real Kafka and Redis for the stream benchmarks, and the ways of loading and timing them."""

import os
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import psutil
import redis
from confluent_kafka import Producer

from devstack import Kafka, Redis
from devstack.server import Server
from devstack.worker import Worker
from lotwatch.streams import connection
from lotwatch.streams.topics import DEFAULT_PARTITIONS, admin, ensure_topics, partition_of


class Peer(Server):
    def __init__(self, module: str, *arguments: str) -> None:
        super().__init__()
        self._command = [sys.executable, "-m", f"benchmarks.peers.{module}", *arguments]

    def prepare(self):
        return self._command

    def ready(self) -> bool:
        return True


@dataclass
class Rig:
    broker: str
    redis: str

    def __post_init__(self) -> None:
        self.producer = self.new_producer({})

    def new_producer(self, settings: dict) -> Producer:
        """librdkafka, so that making the load takes as little as possible from what is measured."""
        return Producer(
            {"bootstrap.servers": self.broker, "log_level": 0, "queue.buffering.max.messages": 0} | settings
        )

    def clear(self) -> None:
        """So that Redis does not rewrite, nor the disk flush, one measurement's data during the next."""
        with admin(connection.Kafka(self.broker)) as kafka:
            kafka.delete_topics([name for name in kafka.list_topics() if name.startswith("bench-")])
        redis.Redis.from_url(self.redis).flushall()
        os.sync()

    def namespace(self) -> str:
        name = f"bench-{uuid.uuid4().hex[:8]}"
        ensure_topics(connection.Kafka(self.broker, name))
        return name

    def worker(self, namespace: str) -> Worker:
        return Worker(self.broker, self.redis, namespace)

    def load(self, topic: str, messages) -> None:
        _load(self.producer, topic, messages)

    def load_at_once(self, topic: str, messages) -> None:
        """In a transaction, so that a running worker meets a whole backlog and not the making of it."""
        producer = self.new_producer({"transactional.id": topic})
        producer.init_transactions()
        producer.begin_transaction()
        _load(producer, topic, messages)
        producer.commit_transaction()


def send(producer: Producer, topic: str, messages) -> None:
    for product, payload in messages:
        producer.produce(topic, payload, product, partition_of(product, DEFAULT_PARTITIONS))
    producer.poll(0)


def _load(producer: Producer, topic: str, messages) -> None:
    for at in range(0, len(messages), 10_000):
        send(producer, topic, messages[at : at + 10_000])
        if producer.flush(120):
            raise TimeoutError("Kafka did not take the load")


@contextmanager
def servers() -> Iterator[Rig]:
    """Redis syncs every write to disk, and Kafka has the JVM's own compiler settings."""
    with Kafka(java_options=["-Xmx1g"]) as kafka, Redis() as redis:
        yield Rig(kafka.address, redis.url)


def rate(progress: Callable[[], int], first: int, last: int, process: Server, seconds: float = 20) -> float:
    """Records a second, from when `first` are done until `last` are or `seconds` have passed."""

    def wait(done: Callable[[int], bool]) -> tuple[int, float]:
        deadline = time.monotonic() + 600
        while not done(count := progress()):
            if not process.running or time.monotonic() > deadline:
                raise RuntimeError(f"stopped at {count} records:\n{process.output()[-3000:]}")
            time.sleep(0.05)
        return count, time.monotonic()

    before, started = wait(lambda count: count >= first)
    after, ended = wait(lambda count: count >= last or time.monotonic() > started + seconds)
    return (after - before) / (ended - started)


def megabytes(pid: int) -> str:
    """Resident memory of a process; of it and its children; and of them less their libraries' pages."""
    process = psutil.Process(pid)
    sizes = [one.memory_info() for one in [process, *process.children(recursive=True)]]
    own = sum(size.rss - getattr(size, "shared", 0) for size in sizes)
    return " / ".join(f"{size / 1e6:,.0f}" for size in (sizes[0].rss, sum(size.rss for size in sizes), own))
