"""Bounds what compressed batches expand to. Publishers choose the codec, and 1 MB of zstd can hold 30 GB.

aiokafka has no setting for this, so its decoders and its reader of fetched batches are replaced.
"""

import mmap
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

import cramjam
from aiokafka import TopicPartition, codec
from aiokafka.consumer import fetcher
from aiokafka.record._crecords import default_records

LARGEST_BATCH_BYTES = 32_000_000


class _PartitionRecords(fetcher.PartitionRecords):
    def _consumer_record(self, tp: TopicPartition, record: Any) -> Any:
        """The parsed record has the offset, time and value. Wrapping it would cost more than parsing."""
        return record


class Expansion:
    """One for the process. A poll takes no more batches once it has expanded a largest batch's worth."""

    def __init__(self) -> None:
        self.start_poll()
        for name in ("gzip", "lz4", "zstd"):
            decode = partial(_expand, getattr(cramjam, name).decompress_into)
            setattr(default_records, f"{name}_decode", partial(self._counted, decode))
        # Snappy's format cannot expand more than 22 times.
        setattr(default_records, "snappy_decode", partial(self._counted, codec.snappy_decode))  # noqa: B010
        setattr(fetcher, "PartitionRecords", self._partition_records)  # noqa: B010

    def start_poll(self) -> None:
        self.expanded_bytes = 0
        self.refused: dict[TopicPartition, list[range]] = defaultdict(list)

    def _counted(self, decode: Callable[[Any], bytes], payload: Any) -> bytes:
        expanded = decode(payload)
        self.expanded_bytes += len(expanded)
        return expanded

    def _partition_records(self, partition: TopicPartition, records: Any, *rest: Any) -> Any:
        return _PartitionRecords(partition, _Batches(self, partition, records), *rest)


def _expand(decompress_into: Callable[[Any, Any], int], payload: Any) -> bytes:
    # Only the pages that are written take memory.
    with mmap.mmap(-1, LARGEST_BATCH_BYTES) as room:
        return room[: decompress_into(payload, room)]


class _Batches:
    """Batches that are left unread are fetched again."""

    def __init__(self, expansion: Expansion, partition: TopicPartition, records: Any) -> None:
        self._expansion, self._partition, self._records = expansion, partition, records

    def has_next(self) -> bool:
        return self._expansion.expanded_bytes < LARGEST_BATCH_BYTES and self._records.has_next()

    def next_batch(self) -> Any:
        batch = self._records.next_batch()
        return _Compressed(batch, self._refuse) if getattr(batch, "compression_type", 0) else batch

    def _refuse(self, offsets: range) -> None:
        self._expansion.expanded_bytes += LARGEST_BATCH_BYTES
        self._expansion.refused[self._partition].append(offsets)


class _Compressed:
    def __init__(self, batch: Any, refuse: Callable[[range], None]) -> None:
        self._batch, self._refuse = batch, refuse

    def __getattr__(self, name: str) -> Any:
        return getattr(self._batch, name)

    def __iter__(self) -> Any:
        try:
            return iter(self._batch)
        except cramjam.DecompressionError:
            self._refuse(range(self._batch.base_offset, self._batch.next_offset))
            return iter(())
