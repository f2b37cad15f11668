"""Sends rows to the cluster, and finds what the workers made of them."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import msgspec

from lotwatch.errors import StoreError
from lotwatch.monitor.outputs import Outputs, rejection
from lotwatch.monitor.tally import Tally
from lotwatch.profiles.intake import Intake
from lotwatch.profiles.loader import Profiles
from lotwatch.records.corrections import named
from lotwatch.records.encoding import encode, sendable
from lotwatch.records.messages import LARGEST_MESSAGE_BYTES
from lotwatch.records.oversize import refusal
from lotwatch.records.packing import unpack
from lotwatch.records.rows import Rows
from lotwatch.store.archive.reader import ArchiveReader
from lotwatch.streams.positions import read_positions
from lotwatch.streams.publisher import DeliveryError, Publisher, topic_of
from lotwatch.streams.topics import partition_of
from lotwatch.web.follower import Follower, assessed_position

ANSWER_SECONDS = 5.0


class _Record(NamedTuple):
    topic: str
    product: str
    sample_id: str
    line: int
    payload: bytes
    usable: bool
    faulty: bool


class Relay:
    def __init__(self, follower: Follower, profiles: Profiles, reader: ArchiveReader) -> None:
        self._follower, self._profiles, self._reader = follower, profiles, reader
        self._store = follower.store
        self._publisher, self._lock = Publisher(follower.kafka, timeout_seconds=15), threading.Lock()

    def close(self) -> None:
        self._publisher.close()

    def submit(self, parts: Sequence[Rows]) -> Outputs | None:
        """None where Kafka has the rows, and the workers have not answered in time."""
        records = [record for rows in parts for record in self._records(rows)]
        try:
            with self._lock:
                sent = [self._publisher.send_bytes(one.topic, one.product, one.payload) for one in records]
                self._publisher.flush()
        except DeliveryError as error:
            raise StoreError(str(error)) from error
        try:
            return self._outputs(list(zip(records, (one.value for one in sent), strict=True)))
        except (TimeoutError, StoreError):
            return None

    def _records(self, rows: Rows) -> Iterator[_Record]:
        """Every row travels, with its faults, since only a worker can raise the alert for a rejection."""
        if rows.originals is None:
            payloads = list(map(encode, sendable(rows)))
        else:
            given = zip(rows.originals, rows.ids, strict=True)
            payloads = [named(record or b"", name, rows.product) for record, name in given]
        _, kept, faults = Intake(self._profiles.of(rows.product)).check(rows)
        usable, faulty = set(kept.tolist()), {fault.row for fault in faults}
        for row, (name, line, payload) in enumerate(
            zip(rows.ids, rows.lines.tolist(), payloads, strict=True)
        ):
            if len(payload) > LARGEST_MESSAGE_BYTES:
                notice = encode(refusal(name, rows.product, len(payload)))
                yield _Record("results", rows.product, name, line, notice, usable=False, faulty=True)
            else:
                topic = topic_of(rows, row)
                yield _Record(topic, rows.product, name, line, payload, row in usable, row in faulty)

    def _outputs(self, sent: list[tuple[_Record, Any]]) -> Outputs:
        outputs, deadline = Outputs(), time.monotonic() + ANSWER_SECONDS
        topics = self._follower.topics
        if any(at.partition != partition_of(one.product, topics[one.topic].partitions) for one, at in sent):
            raise TimeoutError  # Partitions were just added, so a worker is sending these on.
        # 1. The workers have committed these records.
        last = {(record.topic, place.partition): place.offset for record, place in sent}
        _wait(lambda: self._committed(last), deadline)
        # 2. The archive has all that was assessed by then, so it cannot give an earlier verdict on a sample.
        products = list({record.product for record, _ in sent})
        counts = {
            assessed_position(product): sum(unpack(tally, Tally).levels)
            for product, tally in zip(products, self._store.read("tallies", products), strict=True)
            if tally
        }
        _wait(lambda: all(self._reader.position(name) >= count for name, count in counts.items()), deadline)
        found = self._reader.assessments((record.product, record.sample_id) for record, _ in sent)
        for (record, place), assessment in sorted(
            zip(sent, found, strict=True), key=lambda pair: pair[0][0].line
        ):
            if record.usable and assessment:
                outputs.assessments.append(assessment)
                outputs.lines.append(record.line)
            if record.faulty or (record.usable and not assessment):
                source = f"{place.topic} partition {place.partition} offset {place.offset}"
                name = rejection(record.product, source, record.payload, "").rejected_id
                rejected = _wait(partial(self._reader.one_rejected, name), deadline)
                outputs.rejected.append(msgspec.structs.replace(rejected, sample_id=record.sample_id))
        return outputs

    def _committed(self, last: dict[tuple[str, int], int]) -> bool:
        positions, topics = (
            read_positions(self._store, {partition for _, partition in last}),
            self._follower.topics,
        )
        return all(
            (at := positions.get(place)) and at.topic_id == topics[place[0]].id and at.offset > offset
            for place, offset in last.items()
        )


def _wait(condition: Callable[[], Any], deadline: float) -> Any:
    pause = 0.002
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(pause := min(1.3 * pause, 0.05))
    return value
