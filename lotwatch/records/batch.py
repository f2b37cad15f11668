"""Checked samples of one product, as arrays: what detectors are given."""

from collections.abc import Sequence
from itertools import chain
from typing import Any, TypeVar

import msgspec
import numpy as np

from lotwatch.records.measurements import (
    BELOW,
    INVALID,
    MEASURED,
    MISSING,
    NEGATIVE,
    POSITIVE,
    Measurement,
)
from lotwatch.records.messages import Label
from lotwatch.records.samples import Sample
from lotwatch.records.spectra import Spectrum

T = TypeVar("T")


class Batch(msgspec.Struct):
    """One row a sample, in order of arrival. The matrices have one column an analyte.

    A sample that gains or revises results comes again, whole, and `earlier` holds what it was.
    """

    ids: list[str]
    times: np.ndarray  # Seconds since 1970 in UTC; NaN where not given.
    revisions: np.ndarray
    controls: np.ndarray
    descriptors: dict[str, list[str | None]]  # Only those that some row has.
    analytes: tuple[str, ...]
    units: dict[str, str]  # Only where known.
    kinds: np.ndarray  # MISSING, MEASURED, BELOW, ...
    values: np.ndarray  # The number, or a censored result's bound; else NaN.
    uncertainties: np.ndarray | None = None
    spectra: list[Spectrum | None] | None = None
    labels: list[Label | None] | None = None
    earlier: dict[int, Sample] = {}
    rivals: dict[int, list[Sample]] = {}  # Conflicting reports that no revision has settled.

    def __len__(self) -> int:
        return len(self.ids)

    def descriptor(self, name: str) -> list[str | None]:
        return self.descriptors.get(name) or [None] * len(self)

    def numbers(self, analytes: Sequence[str] | None = None) -> np.ndarray:
        """The matrix that models see: NaN for missing, 1 for positive, 0 for negative or not detected.

        Non-detects share one code so that a lab with another detection limit does not look strange.
        """
        numbers = self.values
        if self.kinds.max(initial=MISSING) > MEASURED:
            absent = (self.kinds == BELOW) | (self.kinds == NEGATIVE)
            numbers = np.where(absent, 0.0, np.where(self.kinds == POSITIVE, 1.0, numbers))
        return numbers if analytes is None else select_columns(numbers, self.analytes, analytes)

    def has_content(self) -> np.ndarray:
        """Which rows have a valid result, a spectrum or a label."""
        found: np.ndarray = ((self.kinds != MISSING) & (self.kinds != INVALID)).any(axis=1)
        for attached in (self.spectra, self.labels):
            if attached:
                found |= np.array([item is not None for item in attached])
        return found

    def measurement(self, row: int, column: int) -> Measurement:
        spread = 0.0 if self.uncertainties is None else self.uncertainties.item(row, column)
        return Measurement(self.kinds.item(row, column), self.values.item(row, column), spread)

    def sample(self, row: int) -> Sample:
        kinds = self.kinds[row].tolist()
        return Sample(
            self.ids[row],
            self.times.item(row),
            self.revisions.item(row),
            {name: text for name, texts in self.descriptors.items() if (text := texts[row])},
            {name: self.measurement(row, at) for at, name in enumerate(self.analytes) if kinds[at]},
            self.controls.item(row),
            self.spectra[row] if self.spectra else None,
            self.labels[row] if self.labels else None,
        )

    def take(self, rows: np.ndarray) -> "Batch":
        """The rows with these indices, in this order."""

        def renumber(by_row: dict[int, T]) -> dict[int, T]:
            return (
                {at: by_row[row] for at, row in enumerate(rows.tolist()) if row in by_row} if by_row else {}
            )

        return Batch(
            pick(self.ids, rows),
            self.times[rows],
            self.revisions[rows],
            self.controls[rows],
            {name: pick(texts, rows) for name, texts in self.descriptors.items()},
            self.analytes,
            self.units,
            self.kinds[rows],
            self.values[rows],
            None if self.uncertainties is None else self.uncertainties[rows],
            self.spectra and pick(self.spectra, rows),
            self.labels and pick(self.labels, rows),
            renumber(self.earlier),
            renumber(self.rivals),
        )


def span_of(rows: np.ndarray) -> slice | None:
    """The slice that takes these rows, if they follow one another."""
    if len(rows) == 1 or (len(rows) and (rows[1:] - rows[:-1] == 1).all()):
        return slice(rows.item(0), rows.item(-1) + 1)
    return None


def pick(values: list[T], rows: np.ndarray) -> list[T]:
    span = span_of(rows)
    return values[span] if span else [values[row] for row in rows.tolist()]


def select_columns(
    matrix: np.ndarray, names: Sequence[str], wanted: Sequence[str], blank: float = np.nan
) -> np.ndarray:
    """The `wanted` columns of a matrix, with `blank` for those that it lacks."""
    if names is wanted or tuple(names) == tuple(wanted):
        return matrix
    position = {name: at for at, name in enumerate(names)}
    found = [at for at, name in enumerate(wanted) if name in position]
    selected = np.full((len(matrix), len(wanted)), blank, matrix.dtype)
    selected[:, found] = matrix[:, [position[wanted[at]] for at in found]]
    return selected


def batch_of(samples: Sequence[Sample], units: dict[str, str]) -> Batch:
    analytes = tuple(sorted({name for sample in samples for name in sample.results}))
    column = {name: at for at, name in enumerate(analytes)}
    shape = (len(samples), len(analytes))
    kinds, values, spreads = np.zeros(shape, np.int8), np.full(shape, np.nan), np.zeros(shape)
    for row, sample in enumerate(samples):
        for name, result in sample.results.items():
            at = row, column[name]
            kinds[at], values[at], spreads[at] = result.kind, result.value, result.uncertainty
    described = {name for sample in samples for name in sample.descriptors}
    spectra, labels = [sample.spectrum for sample in samples], [sample.label for sample in samples]
    return Batch(
        [sample.id for sample in samples],
        np.array([sample.time for sample in samples], np.float64),
        np.array([sample.revision for sample in samples], np.int32),
        np.array([sample.control for sample in samples], bool),
        {name: [sample.descriptors.get(name) for sample in samples] for name in sorted(described)},
        analytes,
        units,
        kinds,
        values,
        spreads if spreads.any() else None,
        spectra if any(spectra) else None,
        labels if any(labels) else None,
    )


def join_batches(batches: Sequence[Batch]) -> Batch:
    """One after another, with the analytes of them all. `earlier` and `rivals` are left behind."""
    analytes = tuple(sorted({name for batch in batches for name in batch.analytes}))

    def stack(name: str, blank: float) -> np.ndarray:
        matrices = (np.zeros(b.kinds.shape) if (m := getattr(b, name)) is None else m for b in batches)
        pairs = zip(matrices, batches, strict=True)
        return np.concatenate([select_columns(m, batch.analytes, analytes, blank) for m, batch in pairs])

    def optional(name: str) -> list[Any] | None:
        if not any(getattr(batch, name) for batch in batches):
            return None
        return list(chain.from_iterable(getattr(batch, name) or [None] * len(batch) for batch in batches))

    described = sorted({name for batch in batches for name in batch.descriptors})
    return Batch(
        list(chain.from_iterable(batch.ids for batch in batches)),
        np.concatenate([batch.times for batch in batches]),
        np.concatenate([batch.revisions for batch in batches]),
        np.concatenate([batch.controls for batch in batches]),
        {name: list(chain.from_iterable(batch.descriptor(name) for batch in batches)) for name in described},
        analytes,
        {name: unit for batch in batches for name, unit in batch.units.items()},
        stack("kinds", MISSING),
        stack("values", np.nan),
        stack("uncertainties", 0) if any(batch.uncertainties is not None for batch in batches) else None,
        optional("spectra"),
        optional("labels"),
    )
