"""What a screen sees of a batch."""

from typing import NamedTuple

import numpy as np

from lotwatch.detectors.fitted import Fitted, M, without_traces
from lotwatch.records.batch import Batch, pick, select_columns, span_of
from lotwatch.records.measurements import INVALID, MEASURED, MISSING


class View(NamedTuple):
    """It follows the batch row for row. A row of NaN is left out."""

    ids: list[str]
    times: np.ndarray
    columns: tuple[str, ...]
    values: np.ndarray
    fresh: np.ndarray  # False where this screen has had the sample before.
    # Of the analytes, which are the leading columns. As in `Batch`, `given` has a non-detect's bound.
    kinds: np.ndarray
    given: np.ndarray

    def take(self, rows: np.ndarray) -> "View":
        at = span_of(rows) or rows
        arrays = self.values[at], self.fresh[at], self.kinds[at], self.given[at]
        return View(pick(self.ids, rows), self.times[at], self.columns, *arrays)

    @property
    def analytes(self) -> tuple[str, ...]:
        return self.columns[: self.kinds.shape[1]]

    def lowest_bounds(self) -> dict[str, float]:
        """Of each analyte's results that enter as 0. One that gives no bound vouches for no trace."""
        if not (absent := self.values[:, : len(self.analytes)] == 0).any():
            return {}
        lowest = np.where(absent, np.nan_to_num(self.given), np.inf).min(axis=0)
        return dict(zip(self.analytes, lowest.tolist(), strict=True))

    def as_modelled(self, fitted: Fitted[M]) -> np.ndarray:
        values = select_columns(self.values, self.columns, fitted.columns)
        if fitted.floors.any():
            measured = select_columns(self.kinds, self.analytes, fitted.columns, MISSING) == MEASURED
            values = without_traces(values, measured * fitted.floors)
        return np.ascontiguousarray(values)


def results_view(batch: Batch) -> View:
    fresh = np.ones(len(batch), bool)
    for row, before in batch.earlier.items():
        fresh[row] = all(result.kind == INVALID for result in before.results.values())
    return View(batch.ids, batch.times, batch.analytes, batch.numbers(), fresh, batch.kinds, batch.values)
