"""Does a label leave out an ingredient that products like it usually hold?"""

from lotwatch.detectors.base import Context, Detector, Notice, Verdicts, no_verdicts
from lotwatch.detectors.ingredients.checks import Check, Checker
from lotwatch.detectors.ingredients.model import NAME, IngredientModel
from lotwatch.records.assessments import NOT_EVALUATED, not_evaluated
from lotwatch.records.batch import Batch
from lotwatch.records.messages import Label

_NO_MODEL = "untrained"
_UNTRAINED = not_evaluated("labels are not being checked: run `lotwatch train ingredients CATALOGUE`")


class Ingredients(Detector):
    """Keeps no rolling state: a label is judged by the trained catalogue alone, so a run of false labels
    cannot vouch for itself, and order and batching have no say."""

    name = NAME

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._checker: Checker | None = None

    def assess(self, batch: Batch) -> Verdicts | None:
        labels = {row: label for row, label in enumerate(batch.labels or ()) if label is not None}
        if not labels:
            return None
        verdicts = no_verdicts(len(batch))
        for row, check in zip(labels, self._check(list(labels.values())), strict=True):
            verdicts.levels[row], verdicts.findings[row] = check.level, check.finding
        return verdicts

    def _check(self, labels: list[Label]) -> list[Check]:
        context = self.context
        trained = context.models.active(context.product, NAME, IngredientModel)
        if trained is None:
            context.notices.append(Notice(_NO_MODEL, NAME, "medium", _UNTRAINED.reasons))
            return [Check(NOT_EVALUATED, _UNTRAINED)] * len(labels)
        if self._checker is None or self._checker.version != trained.name:
            context.notices.append(Notice(_NO_MODEL, NAME, None))
            rate = context.settings.rate_for(trained.model.false_alarm_rate)
            self._checker = Checker(trained.model, trained.name, rate)
        return self._checker.check(labels, {})
