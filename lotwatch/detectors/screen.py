"""A screen that starts by itself: it scores each sample against the normal ones before it."""

from collections.abc import Callable, Sequence
from itertools import compress
from typing import Generic, NamedTuple

import numpy as np
from msgspec.structs import replace

from lotwatch.detectors.base import Context, Notice, Verdicts, no_verdicts
from lotwatch.detectors.fitted import Fitted, M, Recipe
from lotwatch.detectors.limit_findings import named
from lotwatch.detectors.reference import Marks, Reference, Table
from lotwatch.detectors.refits import Refits
from lotwatch.detectors.verdicts import place
from lotwatch.detectors.view import View
from lotwatch.models.cutoffs import Cutoffs
from lotwatch.records.assessments import MEDIUM, Finding, Reason, not_evaluated
from lotwatch.records.batch import select_columns

_NO_VALUES = not_evaluated("no results to screen")
_UNSCREENED = "not screened until there are more samples of: "


class Explained(NamedTuple):
    reasons: tuple[Reason, ...]
    nearest: tuple[str, ...] | None = None


# (the model, rows of the view that are atypical, their values in the model's columns) -> one each
Explain = Callable[[Fitted[M], np.ndarray, np.ndarray], Sequence[Explained]]


def scored_findings(scores: np.ndarray, cutoffs: Cutoffs, model: str) -> list[Finding | None]:
    """A `typical` finding for each score."""
    threshold = round(cutoffs.medium, 4)
    return [Finding("typical", (), score, threshold, model) for score in scores.round(4).tolist()]


def is_partial(finding: Finding | None) -> bool:
    """Whether the sample has analytes that the screen's model left out."""
    return bool(finding and finding.reasons and finding.reasons[-1].text.startswith(_UNSCREENED))


class Screen(Generic[M]):
    def __init__(self, context: Context, name: str, recipe: Recipe[M], window: int = 4096) -> None:
        self._context, self._name, self._minimum = context, name, recipe.minimum
        self.reference = Reference(context.state, name, window, context.settings.false_alarm_rate)
        self._refits = Refits(context, name, self.reference, recipe)

    @property
    def fitted(self) -> Fitted[M] | None:
        return self._refits.fitted

    def warming_up(self) -> bool:
        return self.fitted is None and self.reference.count > 0

    def assess(self, view: View, explain: Explain[M]) -> Verdicts:
        verdicts = no_verdicts(len(view.ids), _NO_VALUES)
        rows = np.flatnonzero(~np.isnan(view.values).all(axis=1))
        while len(rows):
            room = self._refits.room()
            fresh_rows = np.flatnonzero(view.fresh[rows])
            # A stretch ends on the fresh sample at which the model can change.
            length = fresh_rows[room - 1] + 1 if room <= len(fresh_rows) else len(rows)
            self._assess_stretch(view, rows[:length], explain, verdicts)
            rows = rows[length:]
        if self._refits.failure:
            reason = Reason(f"the {self._name} model could not be refitted: {self._refits.failure}")
            self._context.notices.append(Notice("training", self._name, "medium", (reason,), reopen=True))
            self._refits.failure = None
        return verdicts

    def learn(self, view: View) -> None:
        """Replace the reference with a history."""
        usable = ~np.isnan(view.values).all(axis=1)
        if usable.any():
            self.reference.clear()
            self.reference.add(list(compress(view.ids, usable)), Table(view.columns, view.values[usable]))
            self.reference.note_bounds(view.lowest_bounds())
            self._refits.start_over()

    def accept(self) -> bool:
        if accepted := self.reference.accept():
            self._refits.start_over()
            self._tell_of_run(False, "it was accepted as the new normal")
        return accepted

    def _tell_of_run(self, started: bool, why_over: str) -> None:
        text = (
            f"half or more of the latest samples are atypical to the {self._name} screen, "
            "which holds a run apart; find the cause or, if the change is real, accept it as the new normal"
        )
        reasons = (Reason(text if started else why_over),)
        self._context.notices.append(
            Notice("run", self._name, "medium" if started else None, reasons, reopen=True)
        )

    def _assess_stretch(self, view: View, rows: np.ndarray, explain: Explain[M], verdicts: Verdicts) -> None:
        stretch = view.take(rows)
        table, fresh = Table(view.columns, stretch.values), stretch.fresh
        if self.fitted is None:
            levels, findings = self._warm_up(fresh)
            far = off_mode = np.zeros(len(rows), bool)
        else:
            (levels, findings), far, off_mode = self._score(self.fitted, stretch, rows, explain)
        place(verdicts, rows, Verdicts(levels, findings))
        self.reference.note_bounds(stretch.lowest_bounds())
        marks = Marks(levels >= MEDIUM, far, off_mode, fresh, stretch.times)
        for started in self.reference.offer(stretch.ids, table, marks):
            self._tell_of_run(started, "the samples are typical again")
        unscreened = len(rows) - np.count_nonzero(levels) if self.fitted else 0
        self._refits.advance(int(fresh.sum()), int(unscreened), stretch.times.item(-1))

    def _warm_up(self, fresh: np.ndarray) -> Verdicts:
        counts = (self.reference.count + np.arange(1, len(fresh) + 1)).tolist()
        return Verdicts(
            np.zeros(len(fresh), np.int8),
            [
                not_evaluated(f"warming up: {count} of {self._minimum} samples")
                if count <= self._minimum
                else not_evaluated("warming up: no model yet, since too few samples share their analytes")
                for count in counts
            ],
        )

    def _score(
        self, fitted: Fitted[M], view: View, rows: np.ndarray, explain: Explain[M]
    ) -> tuple[Verdicts, np.ndarray, np.ndarray]:
        """Also gives the `far` and `off_mode` of `Marks`."""
        values = view.as_modelled(fitted)
        cutoffs, model = self._refits.cutoffs, f"rolling-{fitted.version}"
        scores = fitted.model.score(values)
        levels = cutoffs.levels(scores)
        findings = scored_findings(scores, cutoffs, model)
        unknown = {} if view.columns == fitted.columns else _unknown_analytes(view, fitted.columns)
        if unknown:
            levels[np.isnan(values).all(axis=1)] = 0
        far = (levels >= MEDIUM) & (scores > self._refits.plausible)
        off_mode = np.zeros(len(rows), bool)
        if far.any() and not np.isnan(fitted.modes).all():
            # A trace just over the detection limit is as far from a column of zeros as a gross one.
            usual = np.where(np.isnan(fitted.modes + values[far]), values[far], fitted.modes).astype(
                values.dtype
            )
            off_mode[far] = fitted.model.score(usual) <= self._refits.plausible
            levels[off_mode] = MEDIUM
        if len(atypical := np.flatnonzero(levels >= MEDIUM)):
            explained = explain(fitted, rows[atypical], values[atypical])
            for at, (reasons, nearest) in zip(atypical.tolist(), explained, strict=True):
                finding = findings[at]
                findings[at] = finding and replace(
                    finding, status="atypical", reasons=reasons, nearest=nearest
                )
        for at, note in unknown.items():
            finding = findings[at] if levels[at] else Finding("not_evaluated", ())
            findings[at] = finding and replace(finding, reasons=(*finding.reasons, note))
        return Verdicts(levels, findings), far, off_mode


def _unknown_analytes(view: View, modelled: tuple[str, ...]) -> dict[int, Reason]:
    """A note for each row that has analytes which the model has not yet seen enough of."""
    names = sorted(set(view.columns) - set(modelled))
    present = ~np.isnan(select_columns(view.values, view.columns, names))
    notes: dict[bytes, Reason] = {}
    by_row = {}
    for row in np.flatnonzero(present.any(axis=1)).tolist():
        if (pattern := present[row].tobytes()) not in notes:
            unknown = named(list(compress(names, present[row])))
            notes[pattern] = Reason(_UNSCREENED + unknown)
        by_row[row] = notes[pattern]
    return by_row
