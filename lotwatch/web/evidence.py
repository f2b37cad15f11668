"""What a sample is shown against: limits, usual ranges, the nearest normal samples and the normal band."""

import math
import threading
from datetime import datetime
from typing import NamedTuple

import msgspec
import numpy as np
from aiohttp import web
from markupsafe import Markup

from lotwatch.detectors.adulteration import Adulteration, NormalBand
from lotwatch.detectors.base import Context
from lotwatch.detectors.fitted import Fitted
from lotwatch.models.csgnn import Csgnn
from lotwatch.monitor.trainers import InlineTrainer
from lotwatch.profiles.profile import Limit, first_credible_day
from lotwatch.records.assessments import Assessment
from lotwatch.records.batch import batch_of
from lotwatch.records.measurements import read_cell
from lotwatch.records.packing import unpack
from lotwatch.records.samples import Sample
from lotwatch.reports.charts import Band, Line, chart
from lotwatch.store.archive.reader import ArchiveReader
from lotwatch.store.models import Models
from lotwatch.store.state import State
from lotwatch.web.backend import Backend
from lotwatch.web.gauge import Gauge, gauge

_SPECTRUM_MODEL = "adulteration-spectrum/fitted"


class Result(NamedTuple):
    analyte: str
    value: float | str
    unit: str
    limits: list[Limit]
    usual: tuple[float, float] | None
    status: str  # The worst that a finding says of it, if any does.
    gauge: Gauge | None


class Evidence(NamedTuple):
    sample: Assessment
    results: list[Result]
    nearest: list[tuple[str, Assessment | None]]
    spectrum: Markup | None


class _Units(msgspec.Struct):
    analytes: dict[str, str] = {}


class EvidenceFinder:
    """Reads the models from the store, so that it works the same beside a cluster."""

    def __init__(self, backend: Backend, reader: ArchiveReader) -> None:
        self._backend, self._reader = backend, reader
        self._models, self._models_lock = Models(backend.store), threading.Lock()

    def gather(self, sample: Assessment) -> Evidence:
        model, memory = self._backend.store.read(
            f"state:{sample.product}", ["contamination/fitted", "product"]
        )
        fitted = unpack(model, Fitted[Csgnn]) if model else None
        results = self._results(
            sample, _usual_ranges(fitted), unpack(memory, _Units).analytes if memory else {}
        )
        names = _nearest(sample, fitted)
        nearest = self._reader.assessments((sample.product, name) for name in names)
        return Evidence(sample, results, list(zip(names, nearest, strict=True)), self._spectrum(sample))

    def _results(
        self, sample: Assessment, usual: dict[str, tuple[float, float]], units: dict[str, str]
    ) -> list[Result]:
        listed, applied = self._backend.profiles.of(sample.product).analytes, self._limits(sample)
        reasons = [
            r for f in sample.findings.values() if f.status != "typical" for r in f.reasons if r.analyte
        ]
        # The ranges that the verdict quoted outrank today's.
        usual = usual | {r.analyte or "": r.usual for r in reasons if r.usual}
        # A sum, such as PAH4, is in no report but may be what failed.
        values = sample.results | {
            r.analyte: r.value for r in reasons if r.analyte not in sample.results and r.value is not None
        }
        results = []
        for name, value in values.items():
            assert name is not None
            limits = [limit for limit in applied if limit.analyte == name]
            said = {r.status or (r.usual and "atypical") for r in reasons if r.analyte == name}
            status = next((word for word in ("fail", "inconclusive", "atypical") if word in said), "")
            minimum = max((limit.min for limit in limits if limit.min is not None), default=None)
            maximum = min((limit.max for limit in limits if limit.max is not None), default=None)
            drawn = None if isinstance(value, str) else gauge(value, usual.get(name), minimum, maximum)
            unit = (name in listed and listed[name].unit) or units.get(name) or ""
            results.append(
                Result(name, value, "" if unit == "1" else unit, limits, usual.get(name), status, drawn)
            )
        return sorted(results, key=lambda result: not result.status)

    def _limits(self, sample: Assessment) -> list[Limit]:
        """Those of its date, in the markets that it was checked for."""
        finding, zone = sample.findings.get("limits"), self._backend.settings.zone
        markets = tuple((finding and finding.markets) or ())
        limits = self._backend.profiles.of(sample.product).limits_in(markets)
        day = datetime.fromisoformat(sample.time).astimezone(zone).date() if sample.time else None
        if day is None or day < first_credible_day(limits):
            day = datetime.now(zone).date()
        return [one for one in limits if one.applies_on(day)]

    def _spectrum(self, sample: Assessment) -> Markup | None:
        if (spectrum := self._reader.spectrum(sample.product, sample.id)) is None:
            return None
        marks = [r.band for finding in sample.findings.values() for r in finding.reasons if r.band]
        lines, band = [Line("this sample", spectrum.axis, spectrum.values)], self._normal_band(sample.product)
        axes = {"x_label": "wavenumber (cm⁻¹)", "y_label": "absorbance"}
        if band is None:
            return chart("Spectrum", lines, marks=marks, **axes)  # type: ignore[arg-type]
        # The band is a hair's breadth beside the peaks, so the difference gets a chart of its own.
        middle = (band.low + band.high) / 2
        apart = np.interp(band.axis, spectrum.axis, spectrum.values, left=np.nan, right=np.nan) - middle
        views = [
            ("Spectrum", lines, Band("normal band", *band)),
            (
                "Difference from the normal spectrum",
                [Line("this sample", band.axis, apart)],
                Band("normal band", band.axis, band.low - middle, band.high - middle),
            ),
        ]
        return Markup().join(chart(title, drawn, [zone], marks=marks, **axes) for title, drawn, zone in views)  # type: ignore[arg-type]

    def _normal_band(self, product: str) -> NormalBand | None:
        backend = self._backend
        [stored] = backend.store.read(f"state:{product}", [_SPECTRUM_MODEL])
        state = State({_SPECTRUM_MODEL: stored} if stored else {})
        with self._models_lock:
            self._models.refresh()
            profile = backend.profiles.of(product)
            context = Context(product, profile, backend.settings, state, self._models, InlineTrainer())
            return Adulteration(context).normal_band()


def _usual_ranges(fitted: Fitted[Csgnn] | None) -> dict[str, tuple[float, float]]:
    if fitted is None:
        return {}
    ranges = zip(
        fitted.columns, fitted.model.usual_low.tolist(), fitted.model.usual_high.tolist(), strict=True
    )
    return {name: (low, high) for name, low, high in ranges if not math.isnan(low)}


def _nearest(sample: Assessment, fitted: Fitted[Csgnn] | None) -> list[str]:
    """Those that the verdict named, or else the nearest in today's reference."""
    if named := next((finding.nearest for finding in sample.findings.values() if finding.nearest), None):
        return list(named)
    if fitted is None or sample.results.keys().isdisjoint(fitted.columns):
        return []
    results = {name: read_cell(value) for name, value in sample.results.items()}
    values = batch_of([Sample(sample.id, math.nan, 1, {}, results)], {}).numbers(fitted.columns)
    names = (fitted.ids[row] for row in fitted.model.explain(values).nearest[0].tolist())
    return [name for name in dict.fromkeys(names) if name != sample.id]


EVIDENCE = web.AppKey("evidence", EvidenceFinder)
