"""The samples that a screen takes as normal, and the guard that keeps a run of bad ones out."""

from collections.abc import Container, Sequence
from itertools import compress
from typing import NamedTuple

import msgspec
import numpy as np

from lotwatch.detectors.runs import RunWatch
from lotwatch.records.batch import pick, select_columns
from lotwatch.store.log import Log
from lotwatch.store.state import State

_LONGEST_RUN = 1024


class Table(msgspec.Struct, array_like=True):
    columns: tuple[str, ...]
    values: np.ndarray


class Window(NamedTuple):
    ids: list[str]
    table: Table


class Marks(NamedTuple):
    """Masks over some rows, and their times."""

    atypical: np.ndarray
    far: np.ndarray  # Too far out to be taken for a false alarm.
    off_mode: np.ndarray  # Far out only in a column that is mostly one value, such as a non-detect.
    fresh: np.ndarray
    times: np.ndarray


def join_tables(tables: Sequence[Table]) -> Table:
    columns = tables[0].columns
    if any(table.columns != columns for table in tables):
        columns = tuple(sorted({name for table in tables for name in table.columns}))
    return Table(columns, np.concatenate([select_columns(t.values, t.columns, columns) for t in tables]))


class Reference:
    """Admits typical samples, and atypical ones that look like false alarms: isolated, and not far out.

    Without those the threshold would sink at every refit. A run is held back for an operator to accept.
    """

    def __init__(self, state: State, name: str, size: int, false_alarm_rate: float) -> None:
        self.size = size
        self._admitted = Log(state, f"{name}/admitted", Table, join_tables, size)
        self._restless = Log(state, f"{name}/restless", Table, join_tables, min(size, _LONGEST_RUN))
        self.runs = RunWatch(state, f"{name}/recent", false_alarm_rate)
        self._state, self._bounds_key = state, f"{name}/bounds"
        # Of each analyte's non-detects. The lowest, so that one diluted sample cannot blind the screen.
        self.bounds = state.take(self._bounds_key, dict[str, float]) or {}

    @property
    def count(self) -> int:
        """How many rows were ever admitted."""
        return self._admitted.end

    def add(self, ids: list[str], table: Table) -> None:
        self._admitted.append(ids, table)

    def note_bounds(self, bounds: dict[str, float]) -> None:
        for name, bound in bounds.items():
            if bound < self.bounds.get(name, np.inf):
                self.bounds[name] = bound
                self._state.put(self._bounds_key, self.bounds)

    def offer(self, ids: list[str], table: Table, marks: Marks) -> list[bool]:
        """Take in rows. One that is not fresh replaces its earlier self, or strikes it out.

        Returns True for each run that starts among them, and False for each that ends.
        """
        atypical, far, off_mode, fresh, times = marks
        if self.runs.is_calm and not atypical.any():
            self.add(ids, table)
            return []
        seen = self.runs.see(pick(ids, np.flatnonzero(fresh)), atypical[fresh], far[fresh], times[fresh])
        suspect = (far & ~off_mode) | (atypical & ~fresh)
        suspect[fresh] = (suspect[fresh] & ~seen.in_season) | seen.in_run
        if (admitted := ~suspect | ~fresh).any():
            self.add(*_rows(ids, table, admitted, blank=suspect))
        # An operator accepts all that came in a run, whether it was admitted or not.
        restless = fresh.copy()
        if len(calm := np.flatnonzero(fresh)[seen.calm]):
            self._restless.clear()
            restless[: calm[-1] + 1] = False
        if restless.any():
            self._restless.append(*_rows(ids, table, restless))
        return seen.turns

    def window(self, end: int | None = None, leave_out: Container[str] = ()) -> Window:
        """The latest version of each sample among the last rows admitted before row `end`."""
        end = self.count if end is None else end
        first, ids, table = self._admitted.since(max(end - self.size, 0))
        start, stop = max(end - self.size - first, 0), max(end - first, 0)
        ids, values = ids[start:stop], table.values[start:stop]
        keep = ~np.isnan(values).all(axis=1)
        keep &= np.array([name not in leave_out for name in ids], bool)
        if len(set(ids)) < len(ids):
            keep &= np.isin(np.arange(len(ids)), list({name: row for row, name in enumerate(ids)}.values()))
        return Window(*_rows(ids, Table(table.columns, values), keep))

    def accept(self) -> bool:
        """Start again from the run that is going on, if there is one."""
        if not self.runs.is_lasting or not self._restless.pieces:
            return False
        first, ids, table = self._restless.since(0)
        skip = max(self._restless.end - self._restless.capacity - first, 0)
        self.clear()
        self.add(ids[skip:], Table(table.columns, table.values[skip:]))
        return True

    def clear(self) -> None:
        self._admitted.clear()
        self._restless.clear()
        self.runs.clear()


def _rows(
    ids: list[str], table: Table, chosen: np.ndarray, blank: np.ndarray | None = None
) -> tuple[list[str], Table]:
    values = table.values[chosen]
    if blank is not None:
        values[blank[chosen]] = np.nan
    return list(compress(ids, chosen.tolist())), Table(table.columns, values)
