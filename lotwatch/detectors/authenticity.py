"""Which known class is the sample, does it fit that class, and is it the class on its label?"""

from itertools import compress

import numpy as np
from msgspec.structs import replace

from lotwatch.detectors.base import Context, Detector, Verdicts, no_verdicts
from lotwatch.detectors.limit_findings import named
from lotwatch.detectors.odd_analytes import odd_analytes
from lotwatch.detectors.odd_bands import lacks, odd_bands
from lotwatch.detectors.spectra import evidence_matrix
from lotwatch.detectors.verdicts import place
from lotwatch.errors import quote
from lotwatch.models.authenticity.classifier import Guesses
from lotwatch.models.authenticity.trained import (
    Inputs,
    TrainedAuthenticity,
    claim_cutoff,
    known_class_cutoffs,
)
from lotwatch.records.assessments import LOW, MEDIUM, Finding, Reason, not_evaluated
from lotwatch.records.batch import Batch
from lotwatch.records.names import product_name

_UNTRAINED = not_evaluated(
    "the claimed class is not checked until `lotwatch train authenticity` has been run"
)
_UNKNOWN_CLAIM, _NO_CLAIM = -1, -2
_MOST_BANDS = 2
# A band reaches as far as the departure stays above this share of the spectrum's largest.
_BAND_EDGE = 0.7


def class_key(name: str) -> str:
    """Class names ignore case and spacing, as product names do."""
    return product_name(name) or name


def input_matrix(inputs: Inputs, batch: Batch) -> np.ndarray:
    """The batch in a model's columns, with NaN for what a sample lacks."""
    matrix = evidence_matrix(batch, np.arange(len(batch)), inputs.analytes, inputs.axis)
    if inputs.axis is not None and batch.spectra is None:
        matrix = np.hstack([matrix, np.full((len(batch), len(inputs.axis)), np.nan)])
    matrix[:, : len(inputs.analytes)] *= inputs.factors(batch.units)
    return matrix


class Authenticity(Detector):
    name = "authenticity"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._judge: _Judge | None = None

    def assess(self, batch: Batch) -> Verdicts | None:
        context, settings = self.context, self.context.settings
        found = context.models.active(context.product, self.name, TrainedAuthenticity)
        if found is None:
            return _unchecked_claims(batch)
        if self._judge is None or self._judge.model is not found.model:
            rate = settings.rate_for(found.model.false_alarm_rate)
            self._judge = _Judge(found.model, found.name, rate)
        return self._judge.assess(batch)


def _unchecked_claims(batch: Batch) -> Verdicts | None:
    if "claimed" not in batch.descriptors:
        return None
    findings = [_UNTRAINED if claim else None for claim in batch.descriptors["claimed"]]
    return no_verdicts(len(batch))._replace(findings=findings)


class _Judge:
    def __init__(self, model: TrainedAuthenticity, version: str, false_alarm_rate: float) -> None:
        self.model, self._version = model, version
        self._cutoffs = known_class_cutoffs(model.held_out_scores, false_alarm_rate)
        self._most_doubt = claim_cutoff(model.held_out_doubts, false_alarm_rate)
        self._number_of = {class_key(name): number for number, name in enumerate(model.classes)}

    def assess(self, batch: Batch) -> Verdicts:
        matrix = input_matrix(self.model.inputs, batch)
        lacking = np.isnan(matrix)
        whole = ~lacking.any(axis=1)
        if whole.all():
            return self._assess_whole(batch, np.arange(len(batch)), matrix)
        verdicts, notes = no_verdicts(len(batch)), dict[tuple[bytes, bool], Finding]()
        for row in np.flatnonzero(~whole).tolist():
            if batch.labels and batch.labels[row] and lacking[row].all():
                continue
            key = lacking[row].tobytes(), bool(batch.spectra and batch.spectra[row])
            if key not in notes:
                notes[key] = Finding(
                    "not_evaluated", self._lacks(lacking[row], key[1], batch.units), model=self._version
                )
            verdicts.findings[row] = notes[key]
        if len(rows := np.flatnonzero(whole)):
            place(verdicts, rows, self._assess_whole(batch, rows, matrix[rows]))
        return verdicts

    def _lacks(self, lacking: np.ndarray, has_spectrum: bool, units: dict[str, str]) -> tuple[Reason, ...]:
        inputs = self.model.inputs
        analytes, axis = inputs.analytes, inputs.axis
        foreign = np.isnan(inputs.factors(units))
        reasons = tuple(
            Reason(f"{name} is in {units[name]}, and the model was trained in {inputs.units[name]}", name)
            for name in compress(analytes, foreign)
        )
        if absent := list(compress(analytes, lacking[: len(analytes)] & ~foreign)):
            reasons += (Reason(f"the sample lacks results that the model needs: {named(absent)}", absent[0]),)
        if axis is not None and not has_spectrum:
            reasons += (Reason("the sample lacks a spectrum, which the model needs"),)
        elif axis is not None:
            reasons += lacks(axis, lacking[len(analytes) :])
        return reasons

    def _assess_whole(self, batch: Batch, rows: np.ndarray, matrix: np.ndarray) -> Verdicts:
        matrix = self.model.inputs.levelled(matrix)
        guesses = self.model.classifier.guess(matrix)
        levels, threshold = self._cutoffs.levels(guesses.scores), round(self._cutoffs.medium, 4)
        findings = [
            Finding(
                "typical", (), score, threshold, self._version, predicted_class=self.model.classes[number]
            )
            for score, number in zip(guesses.scores.round(4).tolist(), guesses.classes.tolist(), strict=True)
        ]
        claims = batch.descriptor("claimed")
        claims = [claims[row] for row in rows.tolist()]
        numbers = {
            claim: self._number_of.get(class_key(claim), _UNKNOWN_CLAIM) for claim in set(claims) if claim
        }
        claimed = np.array([numbers[claim] if claim else _NO_CLAIM for claim in claims])
        differs = (claimed >= 0) & (claimed != guesses.classes)
        close = differs & (guesses.doubts(claimed.clip(0)) <= self._most_doubt)
        levels[close] = np.maximum(levels[close], LOW)
        for at in np.flatnonzero(close).tolist():
            text = f"a little less like the claimed {claims[at]}, as some genuine samples are"
            findings[at] = replace(findings[at], reasons=(Reason(text),))
        unknown, mislabelled = levels >= MEDIUM, (claimed == _UNKNOWN_CLAIM) | (differs & ~close)
        odd = np.flatnonzero(unknown | mislabelled)
        levels[odd] = np.maximum(levels[odd], MEDIUM)
        # A sample is described beside the class that it claims, or else the nearest if it fits none.
        against = np.where(claimed >= 0, claimed, np.where(unknown, guesses.classes, -1))
        differences = self._differences_by_class(batch, rows[odd], matrix[odd], against[odd])
        for at, reasons in zip(odd.tolist(), differences, strict=True):
            verdict = self._verdict(guesses, at, unknown[at], claims[at] if mislabelled[at] else None)
            shares = dict(zip(self.model.classes, guesses.probabilities[at].round(3).tolist(), strict=True))
            findings[at] = replace(
                findings[at], status="atypical", reasons=verdict + reasons, probability=shares
            )
        return Verdicts(levels, [*findings])

    def _differences_by_class(
        self, batch: Batch, rows: np.ndarray, matrix: np.ndarray, labels: np.ndarray
    ) -> list[tuple[Reason, ...]]:
        found: dict[int, tuple[Reason, ...]] = {}
        for label in np.unique(labels[labels >= 0]).tolist():
            own = np.flatnonzero(labels == label)
            found.update(
                zip(own.tolist(), self._differences(batch, rows[own], matrix[own], label), strict=True)
            )
        return [found.get(at, ()) for at in range(len(rows))]

    def _verdict(
        self, guesses: Guesses, at: int, unknown: bool, wrong_claim: str | None
    ) -> tuple[Reason, ...]:
        nearest = self.model.classes[guesses.classes[at]]
        texts = [f"fits no known class; the nearest is {nearest}"] if unknown else []
        if wrong_claim and class_key(wrong_claim) not in self._number_of:
            instead = "" if unknown else f"; it looks like {nearest}"
            texts.append(f"claimed as {quote(wrong_claim)}, which the model was not trained on{instead}")
        elif wrong_claim:
            texts.append(f"claimed as {wrong_claim}, but is more like {nearest}")
        return tuple(map(Reason, texts))

    def _differences(
        self, batch: Batch, rows: np.ndarray, matrix: np.ndarray, label: int
    ) -> list[tuple[Reason, ...]]:
        """For each row, the analytes and bands in which it differs most from one class."""
        analytes, axis = self.model.inputs.analytes, self.model.inputs.axis
        name, usual = self.model.classes[label], self.model.usual
        departures = self.model.departures(matrix, label)
        found: list[tuple[Reason, ...]] = [()] * len(rows)
        if analytes:
            shares = np.square(departures[:, : len(analytes)])
            factors = self.model.inputs.factors(batch.units)
            low, high = (edge[label, : len(analytes)] / factors for edge in (usual.low, usual.high))
            found = [
                tuple(replace(reason, text=f"for {name}, {reason.text}") for reason in reasons)
                for reasons in odd_analytes(batch, rows, analytes, shares, low, high)
            ]
        if axis is None:
            return found
        spectral = departures[:, len(analytes) :]
        located = odd_bands(axis, spectral, f"usual for {name}", most=_MOST_BANDS, edge=_BAND_EDGE)
        return [reasons + bands for reasons, bands in zip(found, located, strict=True)]
