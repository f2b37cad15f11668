"""The one check of results on entry: names, units, censoring and impossible values."""

from difflib import get_close_matches
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from lotwatch.errors import quote
from lotwatch.profiles.profile import Profile
from lotwatch.records import units
from lotwatch.records.batch import Batch
from lotwatch.records.measurements import INVALID, LARGEST_VALUE, MEASURED, MISSING, read_cell
from lotwatch.records.messages import MOST_ANALYTES
from lotwatch.records.names import LONGEST_NAME, split_unit, squash
from lotwatch.records.rows import Column, Fault, Rows

_MISSPELT_FROM = 0.8
_ANY_VALUE = (-LARGEST_VALUE, LARGEST_VALUE)


class Checked(NamedTuple):
    batch: Batch
    rows: np.ndarray  # The row that each sample came from. A row with faults and nothing valid has none.
    faults: list[Fault]


class _Heading(NamedTuple):
    analyte: str | None  # For a misspelling, the analyte that was probably meant.
    unit: str | None
    fault: str | None = None


class _Cells(NamedTuple):
    kinds: np.ndarray
    values: np.ndarray
    uncertainties: np.ndarray


class Intake:
    """Checks one product's rows.

    `known` maps each analyte seen outside the profile to the first unit that came with it, or "".
    """

    def __init__(self, profile: Profile, known: dict[str, str] | None = None) -> None:
        self.profile = profile
        self.known = {} if known is None else known
        self.units = {name: unit for name, unit in self.known.items() if unit}
        self.units |= {name: analyte.unit for name, analyte in profile.analytes.items() if analyte.unit}
        self._heading = lru_cache(maxsize=2 * MOST_ANALYTES)(self._read_heading)

    def adopt_units(self, given: dict[str, str]) -> None:
        """Take the units of a history or a training file, for analytes that have none yet."""
        for analyte, unit in given.items():
            if analyte not in self.units:
                self.known[analyte] = self.units[analyte] = unit

    def check(self, rows: Rows, *, keep_invalid: bool = False) -> Checked:
        """`keep_invalid` keeps a row whose only results are invalid, for the sample that it may join."""
        faults = list(rows.faults)
        headings = [self._heading(column.name, column.unit) for column in rows.columns]
        analytes = tuple(sorted({heading.analyte for heading in headings if heading.analyte}))
        position = {name: at for at, name in enumerate(analytes)}
        shape = (len(rows), len(analytes))
        table = _Cells(np.zeros(shape, np.int8), np.full(shape, np.nan), np.zeros(shape))
        filled: set[str] = set()
        # Misspelt columns go last, so that they spoil only results that no right spelling gave.
        for column, heading in sorted(
            zip(rows.columns, headings, strict=True), key=lambda p: bool(p[1].fault)
        ):
            where = np.arange(len(rows)) if column.rows is None else column.rows
            cells, causes = self._read(column, heading, where, rows.hint)
            if heading.analyte:
                target = _Cells(*(matrix[:, position[heading.analyte]] for matrix in table))
                _place(cells, target, where, heading.analyte in filled, causes)
                filled.add(heading.analyte)
            for at, why in causes.items():
                row = where.item(at)
                faults.append(Fault(row, column.name[:LONGEST_NAME], why, column.lines.get(row)))
        batch = Batch(
            rows.ids,
            rows.times,
            np.ones(len(rows), np.int32) if rows.revisions is None else rows.revisions,
            np.zeros(len(rows), bool) if rows.controls is None else rows.controls,
            rows.descriptors,
            analytes,
            self.units,
            table.kinds,
            table.values,
            table.uncertainties if table.uncertainties.any() else None,
            rows.spectra,
            rows.labels,
        )
        return _without_ruined_rows(batch, faults, keep_invalid)

    def _read_heading(self, text: str, unit: str | None) -> _Heading:
        name, bracketed = split_unit(text[: LONGEST_NAME + 1])
        if not bracketed or not (units.is_unit(bracketed) or self.profile.lists(name)):
            name, bracketed = text, None
        if len(text) > LONGEST_NAME or not squash(name):
            return _Heading(
                None, None, f"an analyte's name has a letter or digit, and at most {LONGEST_NAME}"
            )
        analyte = self.profile.analyte_named(name)
        if analyte not in self.profile.analytes and analyte not in self.known:
            if meant := self._meant_by(name):
                advice = f"correct it to {meant}, or add it to the profile if it is another analyte"
                return _Heading(
                    meant, None, f"{quote(name)} is not an analyte of {self.profile.name}; {advice}"
                )
            if len(self.known) >= MOST_ANALYTES:
                return _Heading(None, None, f"the product already has {MOST_ANALYTES} analytes, the limit")
            self.known[analyte] = ""
        return _Heading(analyte, unit or bracketed)

    def _meant_by(self, name: str) -> str | None:
        spelling = squash(name)
        if spelling in self.profile.spellings:
            return None
        listed = {
            text: found for text, found in self.profile.spellings.items() if found in self.profile.analytes
        }
        swapped = [text for text in map(squash, self.profile.analytes) if sorted(text) == sorted(spelling)]
        close = swapped or get_close_matches(spelling, listed, 1, _MISSPELT_FROM)
        return listed[close[0]] if close else None

    def _factor(self, analyte: str, unit: str) -> float:
        self.adopt_units({analyte: unit})
        listed, own = self.profile.analytes.get(analyte), self.units[analyte]
        for target, size in ({own: 1.0} | (listed.converts if listed else {})).items():
            if (factor := units.factor(unit, target)) is not None:
                return factor * size
        if units.is_unit(unit):
            advice = "give the factor under `converts` in the profile"
            raise ValueError(f"the unit {quote(unit)} cannot be converted to {own}; {advice}")
        raise ValueError(f"the unit {quote(unit)} is unknown; expected one like {own}")

    def _read(
        self, column: Column, heading: _Heading, where: np.ndarray, hint: str
    ) -> tuple[_Cells, dict[int, str]]:
        """A column in its analyte's unit, and the cause for each position that is invalid."""
        kinds = (~np.isnan(column.numbers)).astype(np.int8) * MEASURED
        cells = _Cells(kinds, column.numbers.astype(np.float64), np.zeros(len(where)))
        causes: dict[int, str] = {}
        by_unit: dict[str, list[int]] = {}
        if column.cells:
            positions = np.searchsorted(where, list(column.cells)).tolist()
            for at, cell in zip(positions, column.cells.values(), strict=True):
                try:
                    read = read_cell(cell)
                except ValueError as error:
                    causes[at] = str(error)
                    continue
                kinds[at], cells.values[at], cells.uncertainties[at] = read.kind, read.value, read.uncertainty
                if read.unit:
                    by_unit.setdefault(read.unit, []).append(at)
        hint = f". {hint}" if hint else ""
        if heading.fault or not heading.analyte:
            causes = dict.fromkeys([*np.flatnonzero(kinds).tolist(), *causes], f"{heading.fault}{hint}")
        else:
            if heading.unit:
                own_unit = [at for positions in by_unit.values() for at in positions]
                rest = np.setdiff1d(np.flatnonzero(kinds), own_unit) if own_unit else np.flatnonzero(kinds)
                self._convert(heading.analyte, heading.unit, cells, rest, causes, hint)
            for unit, positions in by_unit.items():
                self._convert(heading.analyte, unit, cells, np.array(positions), causes, hint)
            self._refuse_impossible(heading.analyte, cells.values, causes)
        if causes:
            bad = list(causes)
            kinds[bad], cells.values[bad], cells.uncertainties[bad] = INVALID, np.nan, 0
        return cells, causes

    def _convert(
        self, analyte: str, unit: str, cells: _Cells, at: np.ndarray, causes: dict[int, str], hint: str
    ) -> None:
        try:
            factor = self._factor(analyte, unit)
        except ValueError as error:
            causes |= dict.fromkeys(at.tolist(), f"{error}{hint}")
            return
        if factor != 1:
            cells.values[at] = units.tidy(cells.values[at] * factor)
            cells.uncertainties[at] = units.tidy(cells.uncertainties[at] * factor)

    def _refuse_impossible(self, analyte: str, values: np.ndarray, causes: dict[int, str]) -> None:
        listed = self.profile.analytes.get(analyte)
        low, high = (listed and listed.possible) or _ANY_VALUE
        unit = f" {self.units[analyte]}" if self.units.get(analyte, "1") != "1" else ""
        for at in np.flatnonzero((values < low) | (values > high)).tolist():
            causes.setdefault(at, f"{values[at]:g}{unit} is impossible; expected {low:g} to {high:g}")


def _place(cells: _Cells, target: _Cells, where: np.ndarray, shared: bool, causes: dict[int, str]) -> None:
    """Write a column into its analyte's, which another spelling may have filled in part."""
    chosen: np.ndarray | slice = slice(None)
    if shared:
        chosen = target.kinds[where] == MISSING
        equal = (target.values[where] == cells.values) | np.isnan(cells.values)
        differs = ~chosen & (cells.kinds != MISSING) & ~((target.kinds[where] == cells.kinds) & equal)
        clashes = [at for at in np.flatnonzero(differs).tolist() if at not in causes]
        causes |= dict.fromkeys(clashes, "this analyte is given twice, with different values")
        target.kinds[where[clashes]], target.values[where[clashes]] = INVALID, np.nan
    for source, destination in zip(cells, target, strict=True):
        destination[where[chosen]] = source[chosen]


def _without_ruined_rows(batch: Batch, faults: list[Fault], keep_invalid: bool) -> Checked:
    rows = np.arange(len(batch))
    if not faults:
        return Checked(batch, rows, faults)
    kept = batch.has_content() | ~np.isin(rows, [fault.row for fault in faults])
    if keep_invalid:
        kept |= batch.kinds.any(axis=1)
    return Checked(batch.take(rows[kept]), rows[kept], faults)
