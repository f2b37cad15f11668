"""Is the sample unlike the normal ones around it? CSGNN on a rolling neighbour graph."""

from functools import partial

import numpy as np

from lotwatch.detectors.base import Context, Detector, Verdicts
from lotwatch.detectors.fitted import Fitted, Recipe
from lotwatch.detectors.odd_analytes import odd_analytes
from lotwatch.detectors.screen import Explained, Screen
from lotwatch.detectors.view import results_view
from lotwatch.models import csgnn
from lotwatch.profiles.profile import Profile
from lotwatch.records.batch import Batch

FEWEST_SAMPLES = 30


class Contamination(Detector):
    name = "contamination"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        scorer = context.settings.scorer
        fit = partial(_fit, scorer, _directions(context.profile))
        recipe = Recipe(fit, csgnn.Csgnn, FEWEST_SAMPLES, heavy_from=csgnn.TRAINED_FROM[scorer])
        self.screen = Screen(context, self.name, recipe)

    def assess(self, batch: Batch) -> Verdicts | None:
        verdicts = self.screen.assess(results_view(batch), partial(_explain, batch))
        for row, label in enumerate(batch.labels or ()):
            if label and not batch.kinds[row].any():
                verdicts.findings[row] = None
        return verdicts

    def learn(self, history: Batch) -> None:
        self.screen.learn(results_view(history))

    def accept(self) -> bool:
        return self.screen.accept()

    def warming_up(self) -> bool:
        return self.screen.warming_up()


def _directions(profile: Profile) -> dict[str, int]:
    """The paper's indicators: positive (+1) with only maxima, inverse (-1) with only minima."""
    capped = {limit.analyte for limit in profile.limits if limit.max is not None or limit.must_be}
    floored = {limit.analyte for limit in profile.limits if limit.min is not None}
    return {name: (name in capped) - (name in floored) for name in capped | floored}


def _fit(
    scorer: str,
    directions: dict[str, int],
    reference: np.ndarray,
    columns: tuple[str, ...],
    seed: int,
    previous: csgnn.Csgnn | None,
) -> tuple[csgnn.Csgnn, np.ndarray]:
    signs = np.array([directions.get(name, 0) for name in columns])
    return csgnn.fit(reference, seed, previous, scorer=scorer, directions=signs)


def _explain(
    batch: Batch, fitted: Fitted[csgnn.Csgnn], rows: np.ndarray, values: np.ndarray
) -> list[Explained]:
    model = fitted.model
    explanation = model.explain(values)
    reasons = odd_analytes(batch, rows, fitted.columns, explanation.shares, model.usual_low, model.usual_high)
    nearest = [tuple(fitted.ids[node] for node in nodes) for nodes in explanation.nearest.tolist()]
    return list(map(Explained, reasons, nearest))
