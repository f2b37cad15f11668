"""Hands a request's records to the monitor, and makes the answer from its outputs."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, nullcontext
from hashlib import sha256
from uuid import uuid4

import msgspec
from aiohttp import web

from lotwatch.monitor.outputs import Outputs
from lotwatch.readers import ReadOptions
from lotwatch.records.alerts import stable_id
from lotwatch.records.assessments import Assessment, Rejected
from lotwatch.records.decoding import decode_messages
from lotwatch.records.names import LONGEST_NAME, product_name
from lotwatch.records.rows import Rows
from lotwatch.store.archive.reader import ArchiveReader
from lotwatch.web.backend import Backend
from lotwatch.web.bodies import as_messages, may_be_flat
from lotwatch.web.gatherer import Gatherer

LARGEST_BODY_BYTES = 16_000_000

_SMALL_BODY_BYTES = 16_384
_LARGE_BODIES_AT_ONCE = 8
_READING_SECONDS = 60


class Receipt(msgspec.Struct):
    """`assessments` are in the order of the records. A duplicate gets its sample's latest one.

    `pending` counts records that are safe in Kafka, and not yet assessed.
    `notes` name the keys of flat records that were left out.
    """

    assessments: list[Assessment] = []
    rejected: list[Rejected] = []
    duplicates: int = 0
    pending: int = 0
    notes: list[str] = []

    @property
    def status(self) -> int:
        return 202 if self.pending else 422 if self.rejected and not self.assessments else 200


def checked_product(text: str | None) -> str | None:
    if text and len(text) > LONGEST_NAME:
        raise web.HTTPBadRequest(text=f"a product's name has at most {LONGEST_NAME} characters")
    return product_name(text or "") or None


class Intake:
    def __init__(self, backend: Backend, reader: ArchiveReader) -> None:
        self._backend, self._reader = backend, reader
        self._large_bodies = asyncio.Semaphore(_LARGE_BODIES_AT_ONCE)
        self._lone = Gatherer(self._take_lone)

    @asynccontextmanager
    async def body_of(self, request: web.Request) -> AsyncIterator[bytes]:
        """Large bodies wait their turn unread, which bounds memory. Small ones never queue behind them."""
        stated = None if "Content-Encoding" in request.headers else request.content_length
        if stated and stated > LARGEST_BODY_BYTES:
            text = f"the body has {stated:,} bytes, and the limit is {LARGEST_BODY_BYTES:,}; send it in parts"
            raise web.HTTPRequestEntityTooLarge(LARGEST_BODY_BYTES, stated, text=text)
        async with nullcontext() if stated and stated <= _SMALL_BODY_BYTES else self._large_bodies:
            try:
                async with asyncio.timeout(_READING_SECONDS):
                    body = await request.read()
            except TimeoutError:
                raise web.HTTPRequestTimeout(
                    text=f"the body took over {_READING_SECONDS} s to come"
                ) from None
            yield body

    async def take(self, records: Sequence[bytes], product: str | None, key: str | None = None) -> Receipt:
        """Records with no id get the same ones whenever they come again under the same `key`."""
        notes: list[str] = []
        if any(map(may_be_flat, records)):
            profiles, zone = self._backend.profiles, self._backend.settings.zone
            options = ReadOptions(product=product, profiles=profiles, zone=zone, note=notes.append)
            records = await asyncio.to_thread(as_messages, records, options)
        if len(records) == 1 and len(records[0]) <= _SMALL_BODY_BYTES and not key:
            receipt = await self._lone.ask(product, records[0])
        else:
            parts = await asyncio.to_thread(self._decode, records, product, "record", key)
            receipt = await self.take_rows(parts)
        receipt.notes = list(dict.fromkeys(notes))
        return receipt

    async def take_rows(self, parts: list[Rows]) -> Receipt:
        if (outputs := await asyncio.wrap_future(self._backend.submit(parts))) is None:
            return Receipt(pending=sum(map(len, parts)))
        assessments = outputs.assessments
        if earlier := await self._earlier(parts, outputs):
            by_line = earlier | dict(zip(outputs.lines, assessments, strict=True))
            assessments = [by_line[line] for line in sorted(by_line)]
        return Receipt(assessments, outputs.rejected, len(outputs.duplicates))

    async def _take_lone(self, product: str | None, records: list[bytes]) -> list[Receipt]:
        """A step costs little more for many samples than for one, so requests that waited share one."""
        parts = self._decode(records, product, "request")
        if (outputs := await asyncio.wrap_future(self._backend.submit(parts))) is None:
            return [Receipt(pending=1) for _ in records]
        receipts = {line: Receipt() for line in range(1, len(records) + 1)}
        for line, assessment in (await self._earlier(parts, outputs)).items():
            receipts[line] = Receipt([assessment], duplicates=1)
        for line, assessment in zip(outputs.lines, outputs.assessments, strict=True):
            receipts[line] = Receipt([assessment])
        for rejected in outputs.rejected:
            for line in _lines_of(rejected, parts):
                receipts[line].rejected.append(rejected)
        return list(receipts.values())

    def _decode(
        self, records: Sequence[bytes], product: str | None, word: str, key: str | None = None
    ) -> list[Rows]:
        digest = stable_id(ascii(key), sha256(b"".join(records)).hexdigest()) if key else uuid4().hex[:16]
        name = f"http-{digest}"
        return decode_messages(
            records,
            f"{name} {word}",
            range(1, len(records) + 1),
            product=product,
            id_prefix=f"{name}:",
            zone=self._backend.settings.zone,
            has_analyte=self._backend.profiles.has_analyte,
        )

    async def _earlier(self, parts: list[Rows], outputs: Outputs) -> dict[int, Assessment]:
        """By line, the latest assessment of each sample that came again."""
        if not (keys := list(set(outputs.duplicates))):
            return {}
        known = dict(zip(keys, await asyncio.to_thread(self._reader.assessments, keys), strict=True))
        return {
            line: assessment
            for rows in parts
            for line, name in zip(rows.lines.tolist(), rows.ids, strict=True)
            if (assessment := known.get((rows.product, name)))
        }


def _lines_of(rejected: Rejected, parts: list[Rows]) -> list[int]:
    source, _, line = rejected.source.rpartition(" ")
    if source == parts[0].source:
        return [int(line)]
    # A worker names the record by its place in Kafka.
    return [
        line
        for rows in parts
        for line, name in zip(rows.lines.tolist(), rows.ids, strict=True)
        if rows.product == rejected.product and name == rejected.sample_id
    ]


INTAKE = web.AppKey("intake", Intake)
