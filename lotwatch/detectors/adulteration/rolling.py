"""Normal-only screening that starts by itself: of results, of spectra, and of the two together."""

from functools import lru_cache, partial

import msgspec
import numpy as np

from lotwatch.detectors.adulteration.findings import Judge, explain
from lotwatch.detectors.base import Context, Verdicts, no_verdicts
from lotwatch.detectors.fitted import Fitted, Recipe
from lotwatch.detectors.odd_bands import lacks
from lotwatch.detectors.screen import Explained, Screen
from lotwatch.detectors.spectra import commonest_axis, on_axis
from lotwatch.detectors.verdicts import place
from lotwatch.detectors.view import View, results_view
from lotwatch.models.adulteration.normal import FEWEST_SAMPLES, NormalModel, fit_normal
from lotwatch.models.adulteration.trained import Ensemble
from lotwatch.records.assessments import Finding, not_evaluated
from lotwatch.records.batch import Batch, batch_of, select_columns
from lotwatch.records.samples import Sample

_SPECTRUM_WINDOW = 512
# The axis is the commonest among this many first spectra, so that one stray file cannot set it.
_AXIS_VOTES = 9
# After this many spectra in a row that lack part of the axis, an operator can accept a new one.
_MISFIT_RUN = 10
# Analyte names hold no spaces, so a column that ends like this is a point of the spectrum.
_POINT = " cm-1"


class RollingModel(msgspec.Struct, frozen=True):
    """`order`, where needed, puts the screen's columns as analytes and then ascending wavenumbers."""

    order: np.ndarray | None
    analytes: tuple[str, ...]
    axis: np.ndarray | None
    normal: NormalModel

    def arranged(self, values: np.ndarray) -> np.ndarray:
        return values if self.order is None else np.take(values, self.order, axis=1)

    def score(self, values: np.ndarray) -> np.ndarray:
        return self.normal.score(self.arranged(values))


def _fit(
    reference: np.ndarray, columns: tuple[str, ...], seed: int, previous: RollingModel | None
) -> tuple[RollingModel, np.ndarray]:
    places = np.array(
        [float(name.removesuffix(_POINT)) if name.endswith(_POINT) else -np.inf for name in columns]
    )
    order = np.argsort(places, kind="stable")
    analytes = tuple(name for name in columns if not name.endswith(_POINT))
    axis = places[order[len(analytes) :]] if len(analytes) < len(columns) else None
    normal, scores = fit_normal(np.take(reference, order, axis=1).astype(np.float64), seed, axis=axis)
    return RollingModel(order if (np.diff(order) < 0).any() else None, analytes, axis, normal), scores


_RECIPE = Recipe(_fit, RollingModel, FEWEST_SAMPLES)


def _explain(
    batch: Batch, rows: np.ndarray, fitted: Fitted[RollingModel], odd: np.ndarray, values: np.ndarray
) -> list[Explained]:
    model = fitted.model
    reasons = explain(model.normal, model.analytes, model.axis, batch, rows[odd], model.arranged(values))
    return list(map(Explained, reasons))


class ResultsScreen:
    def __init__(self, context: Context) -> None:
        self.screen = Screen(context, "adulteration", _RECIPE)

    def assess(self, batch: Batch, rows: np.ndarray) -> Verdicts:
        return self.screen.assess(results_view(batch).take(rows), partial(_explain, batch, rows))

    def learn(self, history: Batch, rows: np.ndarray) -> None:
        self.screen.learn(results_view(history).take(rows))


class _Axis(msgspec.Struct):
    points: np.ndarray | None = None
    waiting: dict[str, Sample] = {}
    misfits: int = 0


@lru_cache(maxsize=32)
def _point_names(axis: bytes) -> tuple[str, ...]:
    return tuple(f"{point!r}{_POINT}" for point in np.frombuffer(axis).tolist())


class SpectrumScreen:
    """Screens spectra alone or, `with_results`, each together with its sample's results."""

    def __init__(self, context: Context, name: str, *, with_results: bool) -> None:
        self._context, self._key, self._with_results = context, f"{name}/axis", with_results
        self._axis = context.state.take(self._key, _Axis) or _Axis()
        self.screen = Screen(context, name, _RECIPE, _SPECTRUM_WINDOW)

    def assess(self, batch: Batch, rows: np.ndarray) -> Verdicts:
        verdicts, start = no_verdicts(len(rows)), 0
        while self._axis.points is None and start < len(rows):
            verdicts.findings[start] = self._wait(batch, rows.item(start))
            start += 1
        if self._axis.points is None or start == len(rows):
            return verdicts
        view, whole = self._view(batch, rows[start:], self._axis.points)
        # A spectrum that lacks a band is judged but not learnt, so the two kinds go separately, in order.
        for run in np.split(np.arange(len(whole)), np.flatnonzero(np.diff(whole)) + 1):
            part, chosen = view.take(run), rows[start + run]
            if whole[run[0]]:
                place(verdicts, start + run, self.screen.assess(part, partial(_explain, batch, chosen)))
            else:
                place(verdicts, start + run, self._assess_cut(batch, chosen, part, self._axis.points))
            if (misfits := 0 if whole[run[0]] else self._axis.misfits + len(run)) != self._axis.misfits:
                self._keep(_Axis(self._axis.points, misfits=misfits))
        return verdicts

    def learn(self, history: Batch, rows: np.ndarray) -> None:
        if len(rows) and history.spectra:
            axis = commonest_axis([history.spectra[row] for row in rows.tolist()])
            self._keep(_Axis(axis))
            view, whole = self._view(history, rows, axis)
            self.screen.learn(view.take(np.flatnonzero(whole)))

    def accept(self) -> bool:
        if self._axis.misfits < _MISFIT_RUN:
            return self.screen.accept()
        self._keep(_Axis())
        return True

    def warming_up(self) -> bool:
        return bool(self._axis.waiting) or self.screen.warming_up()

    def _keep(self, axis: _Axis) -> None:
        self._axis = axis
        self._context.state.put(self._key, axis)

    def _wait(self, batch: Batch, row: int) -> Finding:
        waiting = self._axis.waiting | {batch.ids[row]: batch.sample(row)}
        self._keep(_Axis(waiting=waiting))
        if len(waiting) == _AXIS_VOTES:
            self.learn(batch_of(list(waiting.values()), batch.units), np.arange(len(waiting)))
        return not_evaluated(f"warming up: {len(waiting)} of {FEWEST_SAMPLES} samples")

    def _view(self, batch: Batch, rows: np.ndarray, axis: np.ndarray) -> tuple[View, np.ndarray]:
        """Also gives which rows cover the whole axis. Single precision halves what the store must keep."""
        assert batch.spectra is not None
        values = on_axis([batch.spectra[row] for row in rows.tolist()], axis).astype(np.float32)
        columns, whole = _point_names(axis.tobytes()), ~np.isnan(values.sum(axis=1))
        results = results_view(batch).take(rows)
        fresh = np.ones(len(batch), bool)
        fresh[[row for row, before in batch.earlier.items() if before.spectrum is not None]] = False
        if not self._with_results:
            no_results = results.kinds[:, :0], results.given[:, :0]
            return View(results.ids, results.times, columns, values, fresh[rows], *no_results), whole
        values = np.hstack([results.values, values], dtype=np.float32)
        columns, fresh = results.columns + columns, fresh[rows] | results.fresh
        return results._replace(columns=columns, values=values, fresh=fresh), whole

    def _assess_cut(self, batch: Batch, rows: np.ndarray, view: View, axis: np.ndarray) -> Verdicts:
        if (fitted := self.screen.fitted) is None:
            reasons = (lacks(axis, lacking) for lacking in np.isnan(view.values[:, -len(axis) :]))
            return Verdicts(np.zeros(len(rows), np.int8), [Finding("not_evaluated", why) for why in reasons])
        model, scores = fitted.model, fitted.normal_scores
        ensemble = Ensemble(model.analytes, model.axis, model.normal, scores, scores)
        judge = Judge.at_rate(ensemble, f"rolling-{fitted.version}", self._context.settings.false_alarm_rate)
        return judge.assess(
            batch, rows, model.arranged(select_columns(view.values, view.columns, fitted.columns))
        )
