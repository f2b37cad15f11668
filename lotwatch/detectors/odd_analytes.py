"""Reasons that name the analytes behind a screening score."""

from collections.abc import Sequence

import numpy as np

from lotwatch.records.assessments import Reason
from lotwatch.records.batch import Batch
from lotwatch.records.measurements import INVALID, MISSING

_MOST_REASONS = 3
_LEAST_SHARE_OF_LEADER = 0.3


def odd_analytes(
    batch: Batch,
    rows: np.ndarray,
    analytes: Sequence[str],
    shares: np.ndarray,
    usual_low: np.ndarray,
    usual_high: np.ndarray,
) -> list[tuple[Reason, ...]]:
    """For each of `rows`, its leading analytes. `shares` has a row for each, and a column an analyte."""
    column_of = {name: at for at, name in enumerate(batch.analytes)}
    leaders = np.argsort(-shares, axis=1, kind="stable")[:, :_MOST_REASONS]
    leading = np.take_along_axis(shares, leaders, axis=1)
    counts = (leading >= _LEAST_SHARE_OF_LEADER * leading[:, :1]).sum(axis=1)
    numbers = batch.numbers()
    explained = []
    for row, order, count in zip(rows.tolist(), leaders.tolist(), counts.tolist(), strict=True):
        reasons = []
        for at in order[:count]:
            name = analytes[at]
            if name not in column_of:
                continue
            result, unit = batch.measurement(row, column_of[name]), batch.units.get(name)
            if result.kind not in (MISSING, INVALID):
                usual = float(f"{usual_low[at]:.4g}"), float(f"{usual_high[at]:.4g}")
                text = f"{name} {result.shown(unit)} {_against(numbers.item(row, column_of[name]), *usual)}"
                reasons.append(Reason(text, name, result.written(), unit, usual=usual))
        explained.append(tuple(reasons))
    return explained


def _against(value: float, low: float, high: float) -> str:
    if low == high == 0 != value:
        return "was detected, and usually is not"
    usual = f"its usual {low:g}" if low == high else f"its usual range of {low:g} to {high:g}"
    if low <= value <= high:
        return f"is within {usual}, but does not fit the other results"
    return f"is {'above' if value > high else 'below'} {usual}"
