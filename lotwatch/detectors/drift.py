"""Has an instrument shifted? Its alert is about the instrument, and never replaces a sample's own."""

from collections.abc import Iterator
from typing import Any
from zlib import crc32

import msgspec
import numpy as np

from lotwatch.detectors.base import Context, Detector, Notice
from lotwatch.detectors.spectra import by_axis
from lotwatch.models.drift import CONTROLS, SAMPLES, Change, Charts
from lotwatch.models.spectra import outside_water
from lotwatch.records.assessments import Reason
from lotwatch.records.batch import Batch, select_columns
from lotwatch.records.rows import rows_by_key
from lotwatch.records.times import write_time

_MOST_SERIES = 256
_MOST_CHARTS = 256
_BAND_WIDTH = 200
_BAND_UNIT = " cm-1"

_Identity = tuple[str | None, bool, str | None]  # Instrument, whether a control, and a control's lot.


class _Series(msgspec.Struct):
    """One instrument's samples, or its runs of one lot of control material."""

    instrument: str | None
    control: bool
    lot: str | None
    charts: Charts
    shifts: dict[str, Reason] = {}
    last_used: int = 0


class Drift(Detector):
    name = "drift"
    sees_controls = True

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._series = context.state.take_all("drift:", _Series)
        self._rows_seen = max((series.last_used for series in self._series.values()), default=0)

    def assess(self, batch: Batch) -> None:
        self.context.notices += self._follow(batch)

    def learn(self, history: Batch) -> None:
        self._follow(history)
        # A shift that history ends in was never reported, so it must be able to alert again.
        for series in self._series.values():
            series.shifts.clear()
            series.charts.rearm()

    def accept(self) -> bool:
        shifted = [key for key, series in self._series.items() if series.shifts]
        for key in shifted:
            self._forget(key)
        return bool(shifted)

    def _forget(self, key: str) -> None:
        del self._series[key]
        self.context.state.delete(f"drift:{key}")

    def _follow(self, batch: Batch) -> list[Notice]:
        if "instrument" not in batch.descriptors and not batch.controls.any():
            return []
        names, matrix = _quantities(batch)
        sources, notices = _sources(batch), []
        for identity, rows in _series_rows(batch):
            series, part = self._series_for(*identity), matrix[rows]
            series.last_used = self._rows_seen + rows.item(-1) + 1
            charts = series.charts
            present = (
                name for name, blank in zip(names, np.isnan(part).all(axis=0), strict=True) if not blank
            )
            if new := [name for name in present if name not in charts.names][
                : _MOST_CHARTS - len(charts.names)
            ]:
                charts.add(new)
            rule = CONTROLS if series.control else SAMPLES
            changes = charts.follow(select_columns(part, names, charts.names), sources[rows], rule)
            for change in sorted(changes, key=lambda change: (change.row, charts.names[change.column])):
                if notice := _record(series, change, batch, rows.item(change.row)):
                    notices.append((rows.item(change.row), notice))
        self._rows_seen += len(batch)
        if len(self._series) > _MOST_SERIES:
            for key in sorted(self._series, key=lambda key: self._series[key].last_used)[:-_MOST_SERIES]:
                self._forget(key)
        return [notice for _, notice in sorted(notices, key=lambda pair: pair[0])]

    def _series_for(self, instrument: str | None, control: bool, lot: str | None) -> _Series:
        key = msgspec.json.encode((instrument, control, lot)).decode()
        if key not in self._series:
            self._series[key] = _Series(
                instrument, control, lot, Charts.empty(CONTROLS if control else SAMPLES)
            )
        self.context.state.put(f"drift:{key}", self._series[key])
        return self._series[key]


def _series_rows(batch: Batch) -> Iterator[tuple[_Identity, np.ndarray]]:
    instruments, lots = batch.descriptor("instrument"), batch.descriptor("lot")
    keys: list[Any] = instruments.copy()
    for row in np.flatnonzero(batch.controls).tolist():
        keys[row] = instruments[row], True, lots[row]
    for key, rows in rows_by_key(keys).items():
        if key:
            yield (key, False, None) if isinstance(key, str) else key, np.array(rows)


def _sources(batch: Batch) -> np.ndarray:
    """A number for each row's supplier, or failing that its lot."""
    names = batch.descriptor("supplier")
    if not all(names):
        names = [supplier or lot for supplier, lot in zip(names, batch.descriptor("lot"), strict=True)]
    codes = {name: float(crc32(name.encode(errors="replace"))) if name else np.nan for name in set(names)}
    return np.fromiter(map(codes.__getitem__, names), np.float64, len(names))


def _quantities(batch: Batch) -> tuple[list[str], np.ndarray]:
    """Each analyte, and the mean absorbance in each band, less what a sample brought on an earlier visit."""
    columns = dict(zip(batch.analytes, batch.numbers().T.copy(), strict=True))
    for axis, rows, values in by_axis(batch.spectra):
        dry = outside_water(axis)
        bands, starts, counts = np.unique(
            axis[dry] // _BAND_WIDTH * _BAND_WIDTH, return_index=True, return_counts=True
        )
        if 0 < len(bands) <= _MOST_CHARTS:
            means = np.add.reduceat(values.compress(dry, axis=1), starts, axis=1) / counts
            for low, mean in zip(bands, means.T, strict=True):
                name = f"{low:.0f} to {low + _BAND_WIDTH:.0f}{_BAND_UNIT}"
                columns.setdefault(name, np.full(len(batch), np.nan))[rows] = mean
    names = list(columns)
    matrix = np.array(list(columns.values())).reshape(len(names), len(batch)).T
    for row, earlier in batch.earlier.items():
        had_spectrum = earlier.spectrum is not None
        matrix[row, [had_spectrum if n.endswith(_BAND_UNIT) else n in earlier.results for n in names]] = (
            np.nan
        )
    return names, matrix


def _record(series: _Series, change: Change, batch: Batch, row: int) -> Notice | None:
    """Note a change. The alert outlives the shift, since the results given meanwhile remain in doubt."""
    name = series.charts.names[change.column]
    if not change.shifted:
        series.shifts.pop(name, None)
        return None
    fresh = not series.shifts
    series.shifts[name] = _reason(series, name, change, batch.units.get(name))
    subject = (series.instrument or "unnamed instrument") + (", control samples" if series.control else "")
    reasons, time = tuple(series.shifts.values()), write_time(batch.times.item(row))
    return Notice("drift", subject, "medium", reasons, time, instrument=series.instrument, reopen=fresh)


def _reason(series: _Series, name: str, change: Change, unit: str | None) -> Reason:
    where = f"instrument {series.instrument}" if series.instrument else "the instrument"
    move = f"has moved from {change.level:.4g} to about {change.now:.4g}" + (f" {unit}" if unit else "")
    if series.control:
        advice = f"in the control samples of {where}: check its calibration"
    else:
        advice = f"across suppliers on {where}: run a control sample to tell the instrument from the product"
    if name.endswith(_BAND_UNIT):
        low, _, high, _ = name.split()
        return Reason(f"absorbance at {name} {move} {advice}", band=(float(low), float(high)))
    return Reason(f"{name} {move} {advice}", analyte=name, value=float(f"{change.now:.4g}"), unit=unit)
