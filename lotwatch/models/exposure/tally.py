"""Results counted by day, region and value: all that weekly figures need, in any order of arrival."""

from collections.abc import Sequence
from datetime import date, timedelta

import msgspec
import numpy as np

EXACT, NON_DETECT, ABOVE_RANGE = 0, 1, 2
# The value of a non-detect that names no detection limit. NaN would not equal itself when rows merge.
NO_BOUND = -1.0

_EPOCH = date(1970, 1, 1)
# The epoch is a Thursday, and ISO weeks start on Monday.
_EPOCH_WEEKDAY = 3


class Tally(msgspec.Struct, frozen=True):
    """`count` results of one `kind` and `value`. A negative count takes back a corrected result."""

    day: np.ndarray
    region: np.ndarray
    kind: np.ndarray
    value: np.ndarray
    count: np.ndarray

    def __len__(self) -> int:
        return len(self.day)

    @property
    def week(self) -> np.ndarray:
        return week_of_day(self.day)

    def take(self, rows: np.ndarray) -> "Tally":
        return Tally(*(column[rows] for column in msgspec.structs.astuple(self)))


EMPTY = Tally(*(np.empty(0, dtype) for dtype in (np.int32, np.int32, np.int8, np.float64, np.int32)))


def join(tallies: Sequence[Tally]) -> Tally:
    return Tally(*map(np.concatenate, zip(*map(msgspec.structs.astuple, (EMPTY, *tallies)), strict=True)))


def merge(tallies: Sequence[Tally]) -> Tally:
    """Add tallies up. The result is sorted, so sums over it do not depend on how results were batched."""
    whole = join(tallies)
    if not len(whole):
        return whole
    whole = whole.take(np.lexsort((whole.value, whole.kind, whole.region, whole.day)))
    starts = run_starts(whole.day, whole.region, whole.kind, whole.value)
    counts = np.add.reduceat(whole.count, starts).astype(np.int32)
    return msgspec.structs.replace(whole.take(starts), count=counts).take(counts != 0)


def on_other_days(tally: Tally, counted: Tally) -> Tally:
    """The rows of `tally` for whose day and region `counted` has nothing."""
    new, old = ((one.day.astype(np.int64) << 32) + one.region for one in (tally, counted))
    return tally.take(~np.isin(new, old))


def run_starts(*columns: np.ndarray) -> np.ndarray:
    """The first row of each run of rows that are equal in every column."""
    changed = np.any([column[1:] != column[:-1] for column in columns], axis=0)
    return np.flatnonzero(np.concatenate([[True], changed]))


def week_of_day(day: np.ndarray) -> np.ndarray:
    """Weeks are numbered from the epoch's, so that neighbours differ by one across any year's end."""
    return (day + _EPOCH_WEEKDAY) // 7


def weekday(day: np.ndarray) -> np.ndarray:
    return (day + _EPOCH_WEEKDAY) % 7


def week_of_date(day: date) -> int:
    return ((day - _EPOCH).days + _EPOCH_WEEKDAY) // 7


def monday(week: int) -> date:
    return _EPOCH + timedelta(days=7 * week - _EPOCH_WEEKDAY)


def week_name(week: int) -> str:
    year, number, _ = monday(week).isocalendar()
    return f"{year}-W{number:02d}"
