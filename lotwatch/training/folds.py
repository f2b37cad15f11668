"""Ways to hold samples out. `classes` and `groups` have one integer a row."""

import warnings
from collections.abc import Iterable

import numpy as np

_LATER_SHARE = 1 / 3
_DAY_SECONDS = 86_400


def numbered_groups(names: Iterable[str | None]) -> np.ndarray:
    """Each row's group. A row with no name is a group by itself."""
    numbers: dict[str | int, int] = {}
    return np.array([numbers.setdefault(name or row, len(numbers)) for row, name in enumerate(names)])


def grouped_folds(
    classes: np.ndarray, groups: np.ndarray | None, count: int = 5, seed: int = 0
) -> np.ndarray:
    """Each row's fold. A group is never split, and classes are spread as evenly as the groups allow.

    Without groups, each row stands alone. There are fewer folds than `count` if there are fewer groups.
    """
    if groups is None:
        order = np.lexsort((np.random.default_rng(seed).random(len(classes)), classes))
        return np.argsort(order) % count
    from sklearn.model_selection import StratifiedGroupKFold

    count = min(count, len(np.unique(groups)), int(np.bincount(classes).max()))
    folds = np.zeros(len(classes), np.intp)
    if count < 2:
        return folds
    with warnings.catch_warnings():
        # A class with fewer rows than there are folds is simply absent from some of them.
        warnings.simplefilter("ignore", UserWarning)
        splits = StratifiedGroupKFold(count, shuffle=True, random_state=seed).split(classes, classes, groups)
        for fold, (_, held_out) in enumerate(splits):
            folds[held_out] = fold
    return np.unique(folds, return_inverse=True)[1]


def days(times: np.ndarray) -> np.ndarray | None:
    """Each row's day as a group, or None if some row has no time."""
    return None if np.isnan(times).any() else np.unique(times // _DAY_SECONDS, return_inverse=True)[1]


def later_rows(times: np.ndarray) -> np.ndarray | None:
    """Which rows fall on the last third of the days, or None without times on at least three days."""
    day = days(times)
    if day is None or day.max(initial=0) < 2:
        return None
    return day >= round((day.max() + 1) * (1 - _LATER_SHARE))
