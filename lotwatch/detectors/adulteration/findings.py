"""From an adulteration model's scores to findings, with the analytes or bands behind them."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from lotwatch.detectors.base import Verdicts, no_verdicts
from lotwatch.detectors.odd_analytes import odd_analytes
from lotwatch.detectors.odd_bands import lacks, odd_bands
from lotwatch.detectors.screen import scored_findings
from lotwatch.detectors.verdicts import place
from lotwatch.models.adulteration.normal import NormalModel
from lotwatch.models.adulteration.supervised import NORMAL
from lotwatch.models.adulteration.trained import Ensemble
from lotwatch.models.cutoffs import Cutoffs
from lotwatch.records.assessments import MEDIUM, NOT_EVALUATED, Finding, Reason
from lotwatch.records.batch import Batch

# When there is a spectrum to blame as well, an analyte is named from this many spreads.
_ODD_ANALYTE = 2.5
_LEAST_COVERAGE = 0.5
# An adulterant is named from this support; a sample that is merely strange gives each one less.
_LEAST_SUPPORT = 0.1


class Judge(NamedTuple):
    """A model with its version and cut-offs. `novelty_cutoffs` are those of its normal-only member."""

    ensemble: Ensemble
    version: str
    cutoffs: Cutoffs
    novelty_cutoffs: Cutoffs
    adulterants: Sequence[str] = ()

    @classmethod
    def at_rate(
        cls, ensemble: Ensemble, version: str, rate: float, adulterants: Sequence[str] = ()
    ) -> "Judge":
        return cls(
            ensemble, version, ensemble.cutoffs(rate), ensemble.normal_only().cutoffs(rate), adulterants
        )

    def assess(self, batch: Batch, rows: np.ndarray, matrix: np.ndarray) -> Verdicts:
        """Verdicts for `rows` of the batch, whose values in the model's columns are `matrix`."""
        axis = self.ensemble.axis
        lacking = np.isnan(matrix[:, len(self.ensemble.analytes) :])
        if axis is None or not lacking.any():
            return self._assess_whole(batch, rows, matrix)
        verdicts, alike = no_verdicts(len(rows)), dict[bytes, list[int]]()
        for at, pattern in enumerate(lacking):
            alike.setdefault(pattern.tobytes(), []).append(at)
        for same in map(np.array, alike.values()):
            place(verdicts, same, self._assess_cut(batch, rows[same], matrix[same], axis, lacking[same[0]]))
        return verdicts

    def _assess_whole(self, batch: Batch, rows: np.ndarray, matrix: np.ndarray) -> Verdicts:
        ensemble = self.ensemble
        scores, support = ensemble.judge(matrix)
        levels, findings = self.cutoffs.levels(scores), scored_findings(scores, self.cutoffs, self.version)
        if len(odd := np.flatnonzero(levels >= MEDIUM)):
            reasons = explain(
                ensemble.normal, ensemble.analytes, ensemble.axis, batch, rows[odd], matrix[odd]
            )
            likeliest = [(None, ())] * len(odd) if support is None else self._likeliest(support[odd])
            for at, why, (name, likeness) in zip(odd.tolist(), reasons, likeliest, strict=True):
                finding = findings[at]
                findings[at] = finding and replace(
                    finding, status="atypical", reasons=why + likeness, adulterant=name
                )
        return Verdicts(levels, findings)

    def _likeliest(self, support: np.ndarray) -> list[tuple[str | None, tuple[Reason, ...]]]:
        """For each row, the adulterant to name, and the reason that says so."""
        spiked = support[:, NORMAL + 1 :]
        best = zip(spiked.argmax(axis=1).tolist(), spiked.max(axis=1).tolist(), strict=True)
        return [_likeness(None if share < _LEAST_SUPPORT else self.adulterants[at]) for at, share in best]

    def _assess_cut(
        self, batch: Batch, rows: np.ndarray, matrix: np.ndarray, axis: np.ndarray, lacking: np.ndarray
    ) -> Verdicts:
        """A spectrum that lacks a band can be atypical on the rest, but is never called typical."""
        needed = lacking[self.ensemble.normal.points]
        if needed.mean() > 1 - _LEAST_COVERAGE:
            return no_verdicts(len(rows), Finding("not_evaluated", lacks(axis, lacking), model=self.version))
        if not needed.any():
            levels, findings = self._assess_whole(batch, rows, matrix)
            notes = lacks(axis, lacking, ", which the model does not need")
            return Verdicts(
                levels, [found and replace(found, reasons=found.reasons + notes) for found in findings]
            )
        alone = self._replace(ensemble=self.ensemble.normal_only(), cutoffs=self.novelty_cutoffs)
        levels, findings = alone._assess_whole(batch, rows, matrix)
        notes = lacks(axis, lacking)
        unjudged = Finding("not_evaluated", notes, model=self.version)
        return Verdicts(
            np.where(levels >= MEDIUM, levels, NOT_EVALUATED).astype(np.int8),
            [
                replace(f, reasons=f.reasons + notes) if f and f.status == "atypical" else unjudged
                for f in findings
            ],
        )


@lru_cache(maxsize=256)
def _likeness(name: str | None) -> tuple[str | None, tuple[Reason, ...]]:
    if name is None:
        return None, (Reason("resembles none of the adulterants that the model was trained on"),)
    return name, (Reason(f"of the adulterants that the model was trained on, the likeliest is {name}"),)


def explain(
    model: NormalModel,
    analytes: Sequence[str],
    axis: np.ndarray | None,
    batch: Batch,
    rows: np.ndarray,
    matrix: np.ndarray,
) -> list[tuple[Reason, ...]]:
    """The reasons for each of the atypical `rows`."""
    named: list[tuple[Reason, ...]] = [()] * len(rows)
    largest = np.zeros(len(rows))
    if analytes:
        signed = model.departures(matrix)
        largest = np.abs(signed).max(axis=1)
        named = odd_analytes(batch, rows, analytes, np.square(signed), *model.usual[:, : len(analytes)])
    if axis is None:
        return named
    blamed = largest >= _ODD_ANALYTE
    odd = ~blamed | model.spectrum_is_odd(matrix) if blamed.any() else ~blamed
    located = odd_bands(axis, model.unexplained(matrix), "in normal samples that are otherwise alike")
    return [(named[at] if blamed[at] else ()) + (located[at] if odd[at] else ()) for at in range(len(rows))]
