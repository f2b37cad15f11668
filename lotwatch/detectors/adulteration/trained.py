"""Screening with a model from `train adulteration`."""

from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from lotwatch.detectors.adulteration.findings import Judge
from lotwatch.detectors.base import Verdicts
from lotwatch.detectors.spectra import evidence_matrix, has_spectrum
from lotwatch.models.adulteration.trained import Evidence, TrainedAdulteration
from lotwatch.records.batch import Batch
from lotwatch.records.units import factor


class TrainedScreen:
    def __init__(self, model: TrainedAdulteration, version: str, false_alarm_rate: float) -> None:
        self.model = model
        self.judges = {
            evidence: Judge.at_rate(ensemble, version, false_alarm_rate, model.adulterants)
            for evidence, ensemble in model.ensembles.items()
        }

    def covers(self, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        """The rows whose results it can judge, and those whose spectrum it can."""
        results = spectrum = np.zeros(len(batch), bool)
        if judge := self.judges.get("results"):
            numbers = self._in_own_units(batch).numbers(judge.ensemble.analytes)
            results = np.isfinite(numbers).sum(axis=1) >= self.model.fewest_results
        if "spectrum" in self.judges:
            spectrum = has_spectrum(batch)
        return results, spectrum

    def _in_own_units(self, batch: Batch) -> Batch:
        """With no profile, a file's headers set the units. What cannot be converted counts as missing."""
        units = self.model.units
        other = [name for name in batch.analytes if batch.units.get(name) != units.get(name)]
        if not (other := [name for name in other if name in units and name in batch.units]):
            return batch
        factors = np.ones(len(batch.analytes))
        for name in other:
            factors[batch.analytes.index(name)] = factor(batch.units[name], units[name]) or np.nan
        spreads = None if batch.uncertainties is None else batch.uncertainties * factors
        return replace(batch, values=batch.values * factors, uncertainties=spreads, units=batch.units | units)

    def assess(
        self, batch: Batch, results: np.ndarray, spectrum: np.ndarray
    ) -> Iterator[tuple[np.ndarray, Verdicts]]:
        """Rows and their verdicts. A row comes twice if its results and spectrum are judged apart."""
        together = np.zeros(len(batch), bool)
        if "both" in self.judges and len(rows := np.flatnonzero(results & spectrum)):
            verdicts = self._assess("both", batch, rows)
            yield rows, verdicts
            # Where the spectrum was of no use, the results still get a verdict of their own.
            together[rows[verdicts.levels > 0]] = True
            together &= ~self._beyond_joint_model(batch)
            spectrum = spectrum & ~results
        apart: dict[Evidence, np.ndarray] = {"results": results & ~together, "spectrum": spectrum}
        for evidence, chosen in apart.items():
            if evidence in self.judges and len(rows := np.flatnonzero(chosen)):
                yield rows, self._assess(evidence, batch, rows)

    def _beyond_joint_model(self, batch: Batch) -> np.ndarray:
        """The rows with an analyte that was learnt only from samples with no spectrum."""
        joint = self.judges["both"].ensemble.analytes
        others = [name for name in self.judges["results"].ensemble.analytes if name not in joint]
        return np.isfinite(batch.numbers(others)).any(axis=1)

    def _assess(self, evidence: Evidence, batch: Batch, rows: np.ndarray) -> Verdicts:
        judge, batch = self.judges[evidence], self._in_own_units(batch)
        return judge.assess(
            batch, rows, evidence_matrix(batch, rows, judge.ensemble.analytes, judge.ensemble.axis)
        )
