"""Samples of one product as they were read, column by column, before their results are checked."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import numpy as np

from lotwatch.errors import quote
from lotwatch.records.messages import Label
from lotwatch.records.spectra import Spectrum

K = TypeVar("K")


class Fault(NamedTuple):
    """Why part of a row, or all of it, cannot be used."""

    row: int
    field: str | None
    cause: str
    line: int | None = None  # Where that is not the row's own.


@dataclass(slots=True)
class Column:
    """One analyte under the name and unit that its source gave.

    `numbers` holds the plain finite numbers, with NaN elsewhere. Everything else that is not blank
    goes in `cells` by row, as given: "<0.02", "3.8.1", "NaN", {"value": 14, "unit": "°T"}.
    A column that only some rows have lists them in `rows`, and `numbers` has that length.
    """

    name: str
    numbers: np.ndarray
    unit: str | None = None
    cells: dict[int, Any] = field(default_factory=dict)
    rows: np.ndarray | None = None
    lines: dict[int, int] = field(default_factory=dict)  # Where a result is not on its row's own line.


@dataclass(slots=True)
class Rows:
    """What readers and message decoding both produce. Every sequence has one entry a row.

    A row of which nothing could be read still has its place, with an id and a fault.
    """

    product: str  # From `product_name`.
    source: str  # Completed by a line: "results.csv line", "lotwatch.results partition 3 offset".
    lines: np.ndarray
    ids: list[str]
    times: np.ndarray  # Seconds since 1970 in UTC; NaN where not given.
    revisions: np.ndarray | None = None
    descriptors: dict[str, list[str | None]] = field(default_factory=dict)  # Keys from DESCRIPTORS.
    controls: np.ndarray | None = None
    columns: list[Column] = field(default_factory=list)
    spectra: list[Spectrum | None] | None = None
    labels: list[Label | None] | None = None
    faults: list[Fault] = field(default_factory=list)
    originals: Sequence[bytes | None] | None = None  # The messages, for rejected records.
    field_word: str = "field"  # "column" for a table.
    hint: str = ""  # Added to the cause when a unit or analyte is unknown.

    def __len__(self) -> int:
        return len(self.ids)

    def place_of(self, fault: Fault) -> str:
        return f"{self.source} {fault.line or self.lines[fault.row]}"

    def cause_of(self, fault: Fault) -> str:
        return f"{self.field_word} {quote(fault.field)}: {fault.cause}" if fault.field else fault.cause


def rows_by_key(keys: list[K]) -> dict[K, list[int]]:
    """Each distinct key, in order of first appearance, and where it appears."""
    if keys and keys.count(keys[0]) == len(keys):
        return {keys[0]: list(range(len(keys)))}
    found = defaultdict(list)
    for row, key in enumerate(keys):
        found[key].append(row)
    return found
