"""A screen's model, with what was learnt of the reference beside it."""

import math
from collections.abc import Callable
from typing import Generic, NamedTuple, Protocol, TypeVar

import msgspec
import numpy as np

from lotwatch.detectors.reference import Window


class Scorer(Protocol):
    def score(self, values: np.ndarray) -> np.ndarray: ...


M = TypeVar("M", bound=Scorer)
# (reference, its columns, seed, previous model on the same columns) -> (model, held-out scores)
Fit = Callable[[np.ndarray, tuple[str, ...], int, M | None], tuple[M, np.ndarray]]


class Recipe(NamedTuple, Generic[M]):
    """`fit` is a top-level function, or a partial of one, since it runs in the trainer."""

    fit: Fit[M]
    kind: type[M]
    minimum: int
    heavy_from: float = math.inf  # From this many rows it loads a library that only a trainer should hold.


class Fitted(msgspec.Struct, Generic[M]):
    version: int
    columns: tuple[str, ...]
    ids: list[str]
    model: M
    normal_scores: np.ndarray
    # For a column that is mostly one value, and so has no spread to be far out on, that value. Else NaN.
    modes: np.ndarray
    # For a column that is mostly non-detects, their bound. Else 0.
    floors: np.ndarray


def without_traces(values: np.ndarray, floors: np.ndarray) -> np.ndarray:
    """A finer method's 0.005 agrees with a reference of "<0.02", so it becomes one more non-detect."""
    return np.where((values > 0) & (values < floors), 0, values) if floors.any() else values


def run_fit(
    fit: Fit[M], reference: Window, last_version: int, previous: M | None, bounds: dict[str, float]
) -> Fitted[M]:
    columns, values = reference.table.columns, reference.table.values
    medians = np.nanmedian(values, axis=0)
    tied = 2 * (values == medians).sum(axis=0) > (~np.isnan(values)).sum(axis=0)
    modes = np.where(tied, medians, np.nan)
    floors = np.where(modes == 0, [bounds.get(name, 0) for name in columns], 0).astype(values.dtype)
    model, normal_scores = fit(without_traces(values, floors), columns, last_version, previous)
    return Fitted(last_version + 1, columns, reference.ids, model, normal_scores, modes, floors)
