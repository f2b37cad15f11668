"""What a file turns out to hold, for `inspect` and `init`."""

import math
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from lotwatch.errors import quote
from lotwatch.profiles.intake import Intake
from lotwatch.readers import ReadOptions, read_file
from lotwatch.records.batch import Batch
from lotwatch.records.measurements import INVALID, MEASURED, MISSING
from lotwatch.records.rows import Rows

UNNAMED_PRODUCT = "unnamed"

_MOST_LISTED = 20


@dataclass
class Span:
    low: float = math.inf
    high: float = -math.inf

    def widen(self, values: np.ndarray) -> None:
        self.low = float(np.nanmin(values, initial=self.low))
        self.high = float(np.nanmax(values, initial=self.high))

    def __bool__(self) -> bool:
        return self.low <= self.high


@dataclass
class AnalyteSummary:
    kinds: np.ndarray = field(default_factory=lambda: np.zeros(INVALID + 1, np.int64))
    measured: Span = field(default_factory=Span)


@dataclass
class ProductSummary:
    intake: Intake
    rows: int = 0
    controls: int = 0
    labels: int = 0
    first_ids: list[str] = field(default_factory=list)
    times: Span = field(default_factory=Span)
    analytes: dict[str, AnalyteSummary] = field(default_factory=dict)
    axes: Counter[tuple[int, float, float]] = field(default_factory=Counter)  # Points, first and last.

    def add(self, batch: Batch) -> None:
        self.controls += int(batch.controls.sum())
        self.labels += sum(map(bool, batch.labels or ()))
        self.first_ids += batch.ids[: 3 - len(self.first_ids)]
        self.times.widen(batch.times)
        self.axes.update((len(one.axis), one.axis[0], one.axis[-1]) for one in batch.spectra or () if one)
        for name, kinds, values in zip(batch.analytes, batch.kinds.T, batch.values.T, strict=True):
            analyte = self.analytes.setdefault(name, AnalyteSummary())
            analyte.kinds += np.bincount(kinds[kinds != MISSING], minlength=INVALID + 1)
            analyte.measured.widen(values[kinds == MEASURED])


@dataclass
class Summary:
    decisions: list[tuple[str, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    products: dict[str, ProductSummary] = field(default_factory=dict)
    first_faults: list[tuple[str, str]] = field(default_factory=list)  # Where, and the cause.
    fault_count: int = 0

    def read(self, path: Path, options: ReadOptions) -> None:
        """If this raises LotwatchError, the summary still has what was found until then."""
        listening = replace(
            options,
            product=options.product or options.profile.name or None,
            fallback_product=UNNAMED_PRODUCT,
            note=self.notes.append,
            explain=lambda subject, reading: self.decisions.append((subject, reading)),
        )
        for chunk in read_file(path, listening):
            for rows in chunk:
                self._add(rows, options)

    def _add(self, rows: Rows, options: ReadOptions) -> None:
        if rows.product not in self.products:
            self.products[rows.product] = ProductSummary(Intake(options.profiles.of(rows.product)))
        product = self.products[rows.product]
        batch, _, faults = product.intake.check(rows)
        product.rows += len(rows)
        product.add(batch)
        self.fault_count += len(faults)
        for fault in sorted(faults, key=lambda fault: fault.row)[: _MOST_LISTED - len(self.first_faults)]:
            field_name = f", {rows.field_word} {quote(fault.field)}" if fault.field else ""
            self.first_faults.append((rows.place_of(fault) + field_name, fault.cause))
