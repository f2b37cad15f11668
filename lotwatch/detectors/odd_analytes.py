"""Reasons that name the analytes behind a screening score."""

from collections.abc import Sequence
from functools import lru_cache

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
    ranges = {at: _usual(usual_low[at], usual_high[at]) for at in set(leaders.ravel().tolist())}
    explained = []
    for row, order, count in zip(rows.tolist(), leaders.tolist(), counts.tolist(), strict=True):
        reasons = []
        for at in order[:count]:
            name = analytes[at]
            if name not in column_of:
                continue
            result, unit = batch.measurement(row, column_of[name]), batch.units.get(name)
            if result.kind not in (MISSING, INVALID):
                usual, words = ranges[at]
                against = _against(numbers.item(row, column_of[name]), usual, words)
                text = f"{name} {result.shown(unit)} {against}"
                reasons.append(Reason(text, name, result.written(), unit, usual=usual))
        explained.append(tuple(reasons))
    return explained


@lru_cache(maxsize=1024)
def _usual(low: float, high: float) -> tuple[tuple[float, float], str]:
    """A range as it is told: rounded, and in words."""
    low, high = float(f"{low:.4g}"), float(f"{high:.4g}")
    return (low, high), f"its usual {low:g}" if low == high else f"its usual range of {low:g} to {high:g}"


def _against(value: float, edges: tuple[float, float], usual: str) -> str:
    low, high = edges
    if low == high == 0 != value:
        return "was detected, and usually is not"
    if low <= value <= high:
        return f"is within {usual}, but does not fit the other results"
    return f"is {'above' if value > high else 'below'} {usual}"
