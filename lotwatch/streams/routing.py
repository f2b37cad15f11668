"""Takes a partition's records to the monitor, or on to the partition that owns their product."""

import json
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import msgspec

from lotwatch.detectors.base import Notice
from lotwatch.monitor.monitor import Monitor
from lotwatch.monitor.outputs import Outputs, rejection
from lotwatch.records.assessments import Reason
from lotwatch.records.encoding import encode
from lotwatch.records.messages import LARGEST_MESSAGE_BYTES, Command
from lotwatch.records.names import UNKNOWN_PRODUCT, product_name, stand_ins
from lotwatch.records.rows import Rows
from lotwatch.streams.connection import Kafka
from lotwatch.streams.expansion import LARGEST_BATCH_BYTES
from lotwatch.streams.parcels import Parcel, parcels_of
from lotwatch.streams.positions import Loss
from lotwatch.streams.topics import Topic, partition_of


class Fetched(NamedTuple):
    """Reading went from `start` up to `end`. Transactions leave gaps, so not every offset has a record."""

    start: int
    end: int
    offsets: list[int]
    payloads: list[bytes | None]
    oldest: float  # When the first was sent.
    refused: Sequence[range] = ()  # Batches that were too large to expand.
    parts: list[Rows] | None = None  # The payloads, if they are already decoded.


class Router:
    def __init__(
        self, monitor: Monitor, kafka: Kafka, topics: dict[str, Topic], note_progress: Callable[[], None]
    ) -> None:
        self._monitor, self._kafka, self.topics, self._note_progress = monitor, kafka, topics, note_progress

    def take(self, topic: str, partition: int, fetched: Fetched) -> list[Parcel]:
        source, prefix = self._source(topic, partition), self._id_prefix(topic, partition)
        parcels = [parcel for offsets in fetched.refused for parcel in self._refuse_batch(source, offsets)]
        if topic == "commands":
            for at, payload in zip(fetched.offsets, fetched.payloads, strict=True):
                parcels += self._command(partition, f"{source} {at}", payload)
            return parcels
        parts = self.decoded(topic, partition, fetched).parts or []
        here = [rows for rows in parts if self._belongs(rows.product, topic, partition)]
        strays = [rows for rows in parts if not self._belongs(rows.product, topic, partition)]
        forwarded = [Parcel(topic, rows.product, _with_ids(rows, prefix)) for rows in strays]
        return parcels + parcels_of(self._monitor.step(self._one_by_one(here))) + forwarded

    def decoded(self, topic: str, partition: int, fetched: Fetched) -> Fetched:
        """It touches no state, so another thread may call it."""
        if topic == "commands" or fetched.parts is not None:
            return fetched
        source, prefix = self._source(topic, partition), self._id_prefix(topic, partition)
        parts = self._monitor.decode(fetched.payloads, source, fetched.offsets, id_prefix=prefix)
        return fetched._replace(parts=parts)

    def report(self, partition: int, losses: list[Loss]) -> None:
        """Ask for an alert at the next tick, under a stand-in product that the partition owns."""
        name = next(
            name for name in stand_ins() if partition_of(name, self.topics["results"].partitions) == partition
        )
        texts = [loss.text for loss in losses]
        notice = Notice("data-loss", "\n".join(texts), "high", tuple(map(Reason, texts)), reopen=True)
        self._monitor.product(name).context.notices.append(notice)

    def _source(self, topic: str, partition: int) -> str:
        return f"{self._kafka.topic(topic)} partition {partition} offset"

    def _id_prefix(self, topic: str, partition: int) -> str:
        return f"{topic}-{self.topics[topic].id[:8]}-{partition}-"

    def _one_by_one(self, parts: list[Rows]) -> Iterator[Rows]:
        for rows in parts:
            yield rows
            self._note_progress()

    def _refuse(self, source: str, payload: bytes, cause: str) -> list[Parcel]:
        outputs = Outputs()
        self._monitor.refuse([rejection(UNKNOWN_PRODUCT, source, payload, cause)], outputs)
        return parcels_of(outputs)

    def _refuse_batch(self, source: str, offsets: range) -> list[Parcel]:
        cause = (
            f"a compressed batch of {len(offsets):,} records is damaged, or expands past the limit of "
            f"{LARGEST_BATCH_BYTES:,} bytes; send them again in smaller batches"
        )
        return self._refuse(f"{source}s {offsets[0]} to {offsets[-1]}", b"", cause)

    def _belongs(self, product: str, topic: str, partition: int) -> bool:
        # What could not be read stays where it is: it may be too large to send on.
        return product == UNKNOWN_PRODUCT or partition_of(product, self.topics[topic].partitions) == partition

    def _command(self, partition: int, source: str, payload: bytes | None) -> list[Parcel]:
        try:
            command = msgspec.json.decode(payload or b"", type=Command)
        except (ValueError, RecursionError) as error:
            return self._refuse(source, payload or b"", f"not a command: {str(error)[:200]}")
        product = product_name(command.product)
        if partition_of(product, self.topics["commands"].partitions) != partition:
            return [Parcel("commands", product, [encode(command)])]
        return parcels_of(self._monitor.command_or_reject(command, source))


def _with_ids(rows: Rows, made_prefix: str) -> list[bytes]:
    """An id that was made here goes along, so that a record sent on twice is one sample."""
    return [
        _with_id(payload, name) if name.startswith(made_prefix) else payload
        for name, payload in zip(rows.ids, rows.originals or (), strict=True)
        if payload
    ]


def _with_id(payload: bytes, name: str) -> bytes:
    # The decoder also takes UTF-16, to which these bytes could not be added.
    text = payload.decode(json.detect_encoding(payload), "replace")
    named = b'%s,"id":%s}' % (text.rstrip()[:-1].encode(), encode(name))
    return named if len(named) <= LARGEST_MESSAGE_BYTES else payload
