"""Does the sample meet the limits that applied on its date?"""

import math
import time
from datetime import date, datetime
from functools import lru_cache
from typing import NamedTuple

import msgspec
import numpy as np

from lotwatch.detectors.base import Context, Detector, Verdicts
from lotwatch.detectors.limit_findings import LEVEL_OF_STATUS, add_conflict, describe
from lotwatch.models.compliance import NO_SAY, compare, lower_bound_sum
from lotwatch.profiles.profile import Limit, first_credible_day
from lotwatch.records.assessments import MEDIUM, Finding
from lotwatch.records.batch import Batch, batch_of, select_columns
from lotwatch.records.measurements import MISSING

_MOST_PATTERNS = 1000


class _Plan(NamedTuple):
    """The limits on a batch's analytes, as one column each."""

    limits: list[Limit]
    columns: np.ndarray
    minima: np.ndarray
    maxima: np.ndarray
    detection_limits: np.ndarray
    since: np.ndarray
    until: np.ndarray
    # A finding that raises no alert quotes no value, so rows with one pattern of outcomes share it.
    quiet: dict[bytes, Finding]


class Limits(Detector):
    name = "limits"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._limits = context.profile.limits_in(context.settings.markets)
        self._credible_from = self._start_of(first_credible_day(self._limits), -math.inf)
        self._plan = lru_cache(maxsize=16)(self._make_plan)

    def assess(self, batch: Batch) -> Verdicts | None:
        levels, findings = self._judge(batch)
        for row, rivals in batch.rivals.items():
            _, theirs = self._judge(batch_of(rivals, batch.units))
            findings[row] = add_conflict(findings[row], batch.sample(row), rivals, theirs, batch.units)
            levels[row] = LEVEL_OF_STATUS[findings[row].status]
        verdicts = Verdicts(levels, list(findings))
        if batch.labels:
            for row in np.flatnonzero(~batch.kinds.any(axis=1)).tolist():
                if batch.labels[row] and row not in batch.rivals:
                    verdicts.findings[row] = None
        return verdicts

    def _judge(self, batch: Batch) -> tuple[np.ndarray, list[Finding]]:
        batch = self._with_sums(batch)
        plan = self._plan(batch.analytes)
        outcomes = self._outcomes(batch, plan)
        # The first column keeps the pattern from being empty.
        table = np.concatenate([np.zeros((len(batch), 1), np.int8), outcomes, batch.kinds], axis=1)
        patterns: list[bytes] = np.ascontiguousarray(table).view(f"V{table.shape[1]}").ravel().tolist()
        if len(plan.quiet) > _MOST_PATTERNS:
            plan.quiet.clear()

        def find(row: int) -> Finding:
            judged = list(zip(plan.limits, outcomes[row].tolist(), strict=True))
            finding = describe(batch.sample(row), judged, batch.units, self.context)
            if LEVEL_OF_STATUS[finding.status] < MEDIUM:
                plan.quiet[patterns[row]] = finding
            return finding

        findings = [plan.quiet.get(pattern) or find(row) for row, pattern in enumerate(patterns)]
        return np.array([LEVEL_OF_STATUS[finding.status] for finding in findings], np.int8), findings

    def _outcomes(self, batch: Batch, plan: _Plan) -> np.ndarray:
        if not plan.limits:
            return np.zeros((len(batch), 0), np.int8)
        spreads = None if batch.uncertainties is None else batch.uncertainties[:, plan.columns]
        kinds, values = batch.kinds[:, plan.columns], batch.values[:, plan.columns]
        outcomes = compare(kinds, values, spreads, plan.minima, plan.maxima, plan.detection_limits)
        times = np.where(batch.times >= self._credible_from, batch.times, time.time())[:, None]
        outcomes[(times < plan.since) | (times >= plan.until)] = NO_SAY
        return outcomes

    def _make_plan(self, analytes: tuple[str, ...]) -> _Plan:
        limits = [limit for limit in self._limits if limit.analyte in analytes]

        def bound(limit: Limit, given: float | None, default: float) -> float:
            return math.nan if limit.must_be else default if given is None else given

        listed = self.context.profile.analytes
        return _Plan(
            limits,
            np.array([analytes.index(limit.analyte) for limit in limits], np.intp),
            np.array([bound(limit, limit.min, -math.inf) for limit in limits]),
            np.array([bound(limit, limit.max, math.inf) for limit in limits]),
            np.array([listed[limit.analyte].detection_limit for limit in limits], np.float64),
            np.array([self._start_of(limit.since, -math.inf) for limit in limits]),
            np.array([self._start_of(limit.until, math.inf) for limit in limits]),
            {},
        )

    def _start_of(self, day: date | None, default: float) -> float:
        zone = self.context.settings.zone
        return datetime(day.year, day.month, day.day, tzinfo=zone).timestamp() if day else default

    def _with_sums(self, batch: Batch) -> Batch:
        """Work out each sum, such as PAH4, and use it unless the lab reported a higher one."""
        for name, analyte in self.context.profile.analytes.items():
            if not analyte.sum_of or set(analyte.sum_of).isdisjoint(batch.analytes):
                continue
            spreads = np.zeros(batch.values.shape) if batch.uncertainties is None else batch.uncertainties
            given = [(batch.kinds, MISSING), (batch.values, np.nan), (spreads, 0)]
            parts = [select_columns(matrix, batch.analytes, analyte.sum_of, blank) for matrix, blank in given]
            maxima = [limit.max for limit in self._limits if limit.analyte == name and limit.max is not None]
            summed = lower_bound_sum(parts[0], parts[1], parts[2], min(maxima, default=math.inf))
            names = (*(other for other in batch.analytes if other != name), name)
            kinds, values, spreads = (select_columns(m, batch.analytes, names, b).copy() for m, b in given)
            use = (kinds[:, -1] == MISSING) | (summed[1] > np.nan_to_num(values[:, -1]))
            for matrix, column in zip((kinds, values, spreads), summed, strict=True):
                matrix[use, -1] = column[use]
            batch = msgspec.structs.replace(
                batch, analytes=names, kinds=kinds, values=values, uncertainties=spreads
            )
        return batch
