"""Checks of a deployment. They create no topic and change no state."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec
from kafka import KafkaAdminClient, TopicPartition
from kafka.admin import ConfigResource, OffsetSpec
from kafka.errors import CoordinatorNotAvailableError

from lotwatch.errors import LotwatchError
from lotwatch.store.redis import RedisStore
from lotwatch.store.sqlite import FILE_NAME, SqliteStore
from lotwatch.streams.connection import Kafka
from lotwatch.streams.positions import Held, Position, read_positions, resume
from lotwatch.streams.topics import INPUTS, Topic, admin, describe, layout_fault

Status = Literal["ok", "warning", "failed"]

_DAY_MILLISECONDS = 86_400_000
_FULL = 0.8
_LITTLE_DISK_BYTES = 1_000_000_000


class Check(msgspec.Struct):
    """`failed`: the monitor cannot run, or will lose data. `warning`: a fault could cost some."""

    check: str
    status: Status
    text: str


class Deployment(NamedTuple):
    kafka: Kafka | None
    redis: str | None
    namespace: str
    data: Path


def examine(deployment: Deployment) -> list[Check]:
    kafka, url, namespace, data = deployment
    if not kafka and not url:
        return _guarded("data folder", lambda: _folder_checks(data))
    stores: list[RedisStore] = []

    def redis_checks() -> Iterator[Check]:
        stores.append(RedisStore(url or "", namespace))
        yield from _redis_checks(stores[0])

    checks = (
        _guarded("redis", redis_checks) if url else [Check("redis", "warning", "not checked; give --redis")]
    )
    if not kafka:
        return [*checks, Check("kafka", "warning", "not checked; give --broker")]
    return checks + _guarded("kafka", lambda: _kafka_checks(kafka, stores[0] if stores else None))


def _guarded(name: str, checks: Callable[[], Iterator[Check]]) -> list[Check]:
    done: list[Check] = []
    try:
        done.extend(checks())
    except LotwatchError as error:
        done.append(Check(name, "failed", str(error)))
    return done


def _check(name: str, fault: object, status: Status, bad: str, good: str) -> Check:
    return Check(name, status, bad) if fault else Check(name, "ok", good)


def _folder_checks(folder: Path) -> Iterator[Check]:
    if not (folder / FILE_NAME).exists():
        raise LotwatchError(f"{folder} holds no store; check --data, or give --broker and --redis")
    with closing(SqliteStore(folder)) as store:
        size = sum(len(value) for table in store.tables() for value in store.load(table).values())
    yield Check("data folder", "ok", f"all {size:,} bytes of state in {folder} can be read")
    free = shutil.disk_usage(folder).free
    text = f"{free / 1e9:.1f} GB is free"
    yield _check("disk", free < _LITTLE_DISK_BYTES, "warning", f"only {text}; make room", text)


def _redis_checks(store: RedisStore) -> Iterator[Check]:
    info, policy = store.info(), store.evicts()
    replica = f"{store.where} is a replica; give the primary's URL"
    reached = f"Redis {info.get('redis_version')} at {store.where}"
    yield _check("redis", info.get("role") == "slave", "failed", replica, reached)
    evicting = f"{policy} can drop state; set maxmemory-policy to noeviction"
    yield _check("eviction", policy, "failed", evicting, "state is never evicted")
    yield _persistence(store)
    used, most = info["used_memory"], info.get("maxmemory")
    text = f"{used / 1e6:,.0f} MB used" + (f" of {most / 1e6:,.0f} MB" if most else "")
    status: Status = "failed" if most and used >= most else "warning"
    yield _check("memory", most and used > _FULL * most, status, f"{text}; raise maxmemory", text)


def _persistence(store: RedisStore) -> Check:
    if not store.logs_every_write():
        return Check("persistence", "failed", "a restart would lose state; set appendonly to yes")
    if store.info().get("aof_last_write_status") == "err":
        return Check("persistence", "failed", "Redis cannot write its log; check its disk")
    syncing = store.setting("appendfsync")
    risk = f"appendfsync is {syncing or 'hidden'}, so a power cut may need --recover; set it to always"
    return _check("persistence", syncing != "always", "warning", risk, "every commit is on disk")


def _kafka_checks(kafka: Kafka, store: RedisStore | None) -> Iterator[Check]:
    with admin(kafka) as client:
        topics = describe(client, kafka)
        yield Check("kafka", "ok", f"reached {kafka.broker}")
        if fault := layout_fault(kafka, topics):
            yield Check("topics", "failed", fault)
            return
        count = topics[INPUTS[0]].partitions
        yield Check("topics", "ok", f"all exist, and the inputs have {count} partitions each")
        yield from _durability_checks(client, [kafka.topic(name) for name in topics])
        try:
            workers = len(client.describe_groups([kafka.namespace])[kafka.namespace]["members"])
        except CoordinatorNotAvailableError:
            yield Check(
                "workers", "failed", "Kafka has no group coordinator yet; start a worker, or wait for it"
            )
            return
        yield _check("workers", not workers, "failed", "none is running; start one", f"{workers} running")
        if store:
            yield _position_check(client, kafka, topics, store)


def _durability_checks(client: KafkaAdminClient, names: list[str]) -> Iterator[Check]:
    resources = [ConfigResource("TOPIC", name) for name in names]
    configs = client.describe_configs(resources, config_filter="all")["topic"]
    compacted = ", ".join(name for name in names if "compact" in configs[name]["cleanup.policy"]["value"])
    fault = f"compaction keeps one record a product in {compacted}; set cleanup.policy to delete"
    yield _check("compaction", compacted, "failed", fault, "no topic is compacted")
    brief = ", ".join(n for n in names if 0 <= int(configs[n]["retention.ms"]["value"]) < _DAY_MILLISECONDS)
    fault = f"an outage of a day would lose records of {brief}; raise retention.ms"
    yield _check("retention", brief, "warning", fault, "retention.ms is a day or more")
    copies = min(len(p["isr_nodes"]) for topic in client.describe_topics(names) for p in topic["partitions"])
    fault = "some records are on one broker only, and go with its disk; use a replication factor of 3"
    yield _check("replication", copies < 2, "warning", fault, f"each record is on {copies} brokers or more")


def _position_check(
    client: KafkaAdminClient, kafka: Kafka, topics: dict[str, Topic], store: RedisStore
) -> Check:
    """What a starting worker would find."""
    partitions = range(topics[INPUTS[0]].partitions)
    places = {(name, p): TopicPartition(kafka.topic(name), p) for name in INPUTS for p in partitions}
    mirrored = client.list_group_offsets(kafka.namespace)[kafka.namespace]
    stored = read_positions(store, partitions)
    firsts, ends = (
        client.list_partition_offsets(dict.fromkeys(places.values(), end))
        for end in (OffsetSpec.EARLIEST, OffsetSpec.LATEST)
    )
    waiting = 0
    for place, tp in places.items():
        held = Held(topics[place[0]].id, firsts[tp].offset, ends[tp].offset)
        processed = [Position(mirrored[tp].metadata, mirrored[tp].offset)] if tp in mirrored else []
        position, losses = resume(f"{tp.topic} partition {tp.partition}", held, stored.get(place), processed)
        if losses:
            return Check("offsets", "failed", ". ".join(filter(None, losses[0])))
        waiting += held.end - position.offset
    return Check("offsets", "ok", f"Redis and Kafka agree, and {waiting:,} records are waiting")
