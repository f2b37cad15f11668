"""Assessments while they are still columns. Making the records costs as much as judging, so it can wait."""

from collections import deque
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import chain, repeat
from operator import setitem
from typing import Any

import msgspec
import numpy as np

from lotwatch.records.assessments import LEVELS, Assessment, Finding
from lotwatch.records.batch import Batch, pick
from lotwatch.records.measurements import INVALID, MEASURED, MISSING
from lotwatch.records.messages import DESCRIPTORS
from lotwatch.records.packing import pack, unpack
from lotwatch.records.times import write_times

_GLANCE = 32  # Enough rows to see whether they share findings.


class Judged(msgspec.Struct, dict=True):
    """Some samples of one product. Each array and list has an entry a sample."""

    product: str
    batch: Batch
    lines: np.ndarray
    numbers: np.ndarray
    sequences: np.ndarray
    levels: np.ndarray
    findings: dict[str, list[Finding | None]]

    def take(self, rows: np.ndarray) -> "Judged":
        arrays = self.lines[rows], self.numbers[rows], self.sequences[rows], self.levels[rows]
        findings = {name: pick(column, rows) for name, column in self.findings.items()}
        return Judged(self.product, self.batch.take(rows), *arrays, findings)

    @cached_property
    def assessments(self) -> list[Assessment]:
        batch, product = self.batch, self.product
        numbered = zip(batch.ids, self.numbers.tolist(), strict=True)
        return list(
            map(
                Assessment,
                batch.ids,
                repeat(product),
                write_times(batch.times),
                batch.revisions.tolist(),
                self.sequences.tolist(),
                [f"{product}:{name}:{number}" for name, number in numbered],
                [LEVELS[level] for level in self.levels.tolist()],
                _findings_by_row(self.findings),
                _results(batch),
                *(batch.descriptors.get(name) or repeat(None) for name in DESCRIPTORS),
            )
        )


class _Packed(msgspec.Struct):
    """Most rows share their limits finding. It is stored once, and `places` says which rows have it."""

    distinct: Judged
    places: dict[str, np.ndarray]


def pack_judged(judged: Judged) -> bytes:
    distinct, places = {}, {}
    for name, column in judged.findings.items():
        last = column[-_GLANCE:]
        if 2 * len(set(map(id, last))) < len(last):
            identities = np.fromiter(map(id, column), np.uintp, len(column))
            _, firsts, inverse = np.unique(identities, return_index=True, return_inverse=True)
            distinct[name], places[name] = pick(column, firsts), inverse.astype(np.uint32)
    return pack(_Packed(msgspec.structs.replace(judged, findings=judged.findings | distinct), places))


def unpack_judged(data: bytes) -> Judged:
    stored = unpack(data, _Packed)
    findings = stored.distinct.findings
    for name, places in stored.places.items():
        findings[name] = [findings[name][at] for at in places.tolist()]
    return stored.distinct


def in_line_order(parts: Sequence[Judged]) -> list[Assessment]:
    assessments = list(chain.from_iterable(part.assessments for part in parts))
    if len(parts) < 2:
        return assessments
    order = np.argsort(np.concatenate([part.lines for part in parts]), kind="stable")
    return [assessments[at] for at in order.tolist()]


def _dicts(columns: Mapping[str, Sequence[Any]], count: int) -> list[dict[str, Any]]:
    """One a row. Copying a dict that has the keys and filling it by column is the quickest way found."""
    rows = list(map(dict.copy, repeat(dict.fromkeys(columns), count)))
    for name, column in columns.items():
        deque(map(setitem, rows, repeat(name), column), maxlen=0)
    return rows


def _findings_by_row(findings: dict[str, list[Finding | None]]) -> list[dict[str, Finding]]:
    by_row = _dicts(findings, len(findings["limits"]))
    for name, column in findings.items():
        if not all(column):
            for row_findings, finding in zip(by_row, column, strict=True):
                if finding is None:
                    del row_findings[name]
    return by_row


def _results(batch: Batch) -> list[dict[str, float | str]]:
    results = _dicts(dict(zip(batch.analytes, batch.values.T.tolist(), strict=True)), len(batch))
    rows, columns = np.nonzero(batch.kinds != MEASURED)
    for row, column, kind in zip(
        rows.tolist(), columns.tolist(), batch.kinds[rows, columns].tolist(), strict=True
    ):
        if kind in (MISSING, INVALID):
            del results[row][batch.analytes[column]]
        else:
            results[row][batch.analytes[column]] = batch.measurement(row, column).written()
    return results
