"""Do the sample's results and spectrum fit together as a normal sample's do?

A trained model judges what it can. The rest is screened against the product's recent normal samples.
"""

from collections.abc import Iterator
from itertools import compress
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from lotwatch.detectors.adulteration.rolling import ResultsScreen, SpectrumScreen
from lotwatch.detectors.adulteration.trained import TrainedScreen
from lotwatch.detectors.base import Context, Detector, Verdicts, no_verdicts
from lotwatch.detectors.screen import is_partial
from lotwatch.detectors.spectra import has_results, has_spectrum
from lotwatch.detectors.verdicts import place
from lotwatch.models.adulteration.trained import TrainedAdulteration
from lotwatch.records.assessments import MEDIUM, NOT_EVALUATED, Finding, not_evaluated
from lotwatch.records.batch import Batch

# A lone result that is far out is for the contamination screen. A second look would only add false alarms.
_FEWEST_RESULTS = 2
_NOTHING = not_evaluated("it takes two results, or a spectrum, to see whether they fit together")


class NormalBand(NamedTuple):
    """At each wavenumber, the absorbances between which 99% of normal spectra lie."""

    axis: np.ndarray
    low: np.ndarray
    high: np.ndarray


class Adulteration(Detector):
    name = "adulteration"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._results = ResultsScreen(context)
        self._spectrum = SpectrumScreen(context, "adulteration-spectrum", with_results=False)
        self._both = SpectrumScreen(context, "adulteration-both", with_results=True)
        self._trained: TrainedScreen | None = None

    def assess(self, batch: Batch) -> Verdicts | None:
        results, spectrum = has_results(batch), has_spectrum(batch)
        parts: list[tuple[np.ndarray, Verdicts]] = []
        if trained := self._active():
            covered = trained.covers(batch)
            parts += trained.assess(batch, *covered)
            results, spectrum = results & ~covered[0], spectrum & ~covered[1]
        verdicts = combine(len(batch), [*parts, *self._roll(batch, results, spectrum)])
        for row, label in enumerate(batch.labels or ()):
            if label and verdicts.findings[row] is _NOTHING:
                verdicts.findings[row] = None
        return verdicts

    def learn(self, history: Batch) -> None:
        spectrum = has_spectrum(history)
        self._results.learn(history, np.flatnonzero(has_results(history, _FEWEST_RESULTS)))
        self._spectrum.learn(history, np.flatnonzero(spectrum))
        self._both.learn(history, np.flatnonzero(spectrum & has_results(history)))

    def accept(self) -> bool:
        accepted = [self._results.screen.accept(), self._spectrum.accept(), self._both.accept()]
        return any(accepted)

    def warming_up(self) -> bool:
        return self._active() is None and (self._results.screen.warming_up() or self._spectrum.warming_up())

    def normal_band(self) -> NormalBand | None:
        """What to draw behind a sample's spectrum, once there is a model of spectra."""
        trained, fitted = self._active(), self._spectrum.screen.fitted
        for model in [trained and trained.model.ensembles.get("spectrum"), fitted and fitted.model]:
            if model and model.axis is not None:
                return NormalBand(model.axis, *model.normal.usual)
        return None

    def _active(self) -> TrainedScreen | None:
        context, settings = self.context, self.context.settings
        found = context.models.active(context.product, self.name, TrainedAdulteration)
        if found is None:
            self._trained = None
        elif self._trained is None or self._trained.model is not found.model:
            rate = settings.rate_for(found.model.false_alarm_rate)
            self._trained = TrainedScreen(found.model, found.name, rate)
        return self._trained

    def _roll(
        self, batch: Batch, results: np.ndarray, spectrum: np.ndarray
    ) -> Iterator[tuple[np.ndarray, Verdicts]]:
        """Every screen learns from the rows that it can.

        A verdict on both together outranks the others, unless its model lacks some of the analytes.
        """
        together, unseen = np.zeros((2, len(batch)), bool)
        if len(rows := np.flatnonzero(results & spectrum)):
            verdicts = self._both.assess(batch, rows)
            together[rows] = verdicts.levels > 0
            unseen[rows] = list(map(is_partial, verdicts.findings))
            yield _some(rows, verdicts, together[rows])
        several = results & has_results(batch, _FEWEST_RESULTS)
        if len(rows := np.flatnonzero(several)):
            yield _some(rows, self._results.assess(batch, rows), (unseen | ~together)[rows])
        if len(rows := np.flatnonzero(spectrum)):
            yield _some(rows, self._spectrum.assess(batch, rows), ~together[rows])


def _some(rows: np.ndarray, verdicts: Verdicts, keep: np.ndarray) -> tuple[np.ndarray, Verdicts]:
    if keep.all():
        return rows, verdicts
    return rows[keep], Verdicts(verdicts.levels[keep], list(compress(verdicts.findings, keep.tolist())))


def combine(count: int, parts: list[tuple[np.ndarray, Verdicts]]) -> Verdicts:
    """One verdict a row: the worst of its parts, with the reasons of them all."""
    parts = [part for part in parts if len(part[0])]
    if len(parts) == 1 and len(parts[0][0]) == count:
        return parts[0][1]
    verdicts, judged = no_verdicts(count, _NOTHING), np.zeros(count, bool)
    for rows, (levels, findings) in parts:
        for at in np.flatnonzero(judged[rows]).tolist():
            pair = (
                (verdicts.levels.item(rows[at]), verdicts.findings[rows[at]]),
                (levels.item(at), findings[at]),
            )
            levels[at], findings[at] = _merged(*sorted(pair, key=lambda part: -part[0]))
        place(verdicts, rows, Verdicts(levels, findings))
        judged[rows] = True
    return verdicts


def _merged(worse: tuple[int, Finding | None], other: tuple[int, Finding | None]) -> tuple[int, Finding]:
    (level, finding), (_, second) = worse, other
    assert finding is not None
    assert second is not None
    reasons = second.reasons
    if second.status == "not_evaluated" and level > NOT_EVALUATED:
        # Typical results cannot vouch for a band that the spectrum lacks.
        if level < MEDIUM and any(reason.band for reason in reasons):
            return NOT_EVALUATED, second
        reasons = tuple(replace(why, text=f"partly screened: {why.text}") for why in reasons)
    reasons = tuple(dict.fromkeys(finding.reasons + reasons))
    return level, replace(finding, reasons=reasons, adulterant=finding.adulterant or second.adulterant)
