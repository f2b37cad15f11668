"""A step's outputs, in the form in which they are stored and sent."""

from collections import defaultdict
from collections.abc import Iterable
from io import BytesIO
from typing import Any

import cramjam
import msgspec

from lotwatch.monitor.outputs import Outputs
from lotwatch.records.judged import pack_judged, unpack_judged

# From about here, making the records takes longer than handing their columns to another process.
_FEWEST_AS_COLUMNS = 256

ASSESSMENTS = "assessments"

_encode_lines = msgspec.json.Encoder().encode_lines


class Parcel(msgspec.Struct, array_like=True, gc=False):
    """Records of one product for one topic, in order."""

    topic: str
    product: str
    values: list[bytes] = []
    columns: bytes | None = None  # Assessments that are yet to be made, in place of `values`.

    def records(self) -> list[bytes]:
        return _encoded(unpack_judged(self.columns).assessments) if self.columns else self.values


def parcels_of(outputs: Outputs) -> list[Parcel]:
    """Alerts go first, since someone may be waiting at the tanker."""
    parts = outputs.judged
    if sum(len(part.lines) for part in parts) >= _FEWEST_AS_COLUMNS:
        assessed = [Parcel(ASSESSMENTS, part.product, columns=pack_judged(part)) for part in parts]
    else:
        assessed = [Parcel(ASSESSMENTS, part.product, _encoded(part.assessments)) for part in parts]
    return [
        *_by_product("alerts", outputs.alerts),
        *assessed,
        *_by_product("rejected", outputs.rejected),
        *_by_product("forecasts", outputs.forecasts),
    ]


def _encoded(records: list[Any]) -> list[bytes]:
    return [line[:-1] for line in BytesIO(_encode_lines(records))]


def _by_product(topic: str, records: Iterable[Any]) -> list[Parcel]:
    grouped = defaultdict(list)
    for record in records:
        grouped[record.product].append(record)
    return [Parcel(topic, product, _encoded(listed)) for product, listed in grouped.items()]


def packed(parcels: list[Parcel]) -> bytes:
    """Compressed, because Redis writes every byte to disk before the commit returns."""
    return bytes(cramjam.lz4.compress_block(msgspec.msgpack.encode(parcels), mode="fast", acceleration=8))


def unpacked(data: bytes) -> list[Parcel]:
    return msgspec.msgpack.decode(bytes(cramjam.lz4.decompress_block(data)), type=list[Parcel])
