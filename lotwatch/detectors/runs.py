"""Tells a run of bad samples from chance and from the seasons, by the last few verdicts."""

import math
from typing import NamedTuple

import msgspec
import numpy as np

from lotwatch.records.times import DAY
from lotwatch.store.state import State

RECENT = 32

_SEASON_AFTER = 7 * DAY
_MOST_IN_A_SEASON = 22
_MOST_STRUCK = 256


class _Recent(msgspec.Struct, array_like=True):
    # Rows: atypical, and far out.
    flags: np.ndarray = msgspec.field(default_factory=lambda: np.zeros((2, RECENT), np.int32))
    restless_since: float = math.nan
    restless_samples: int = 0
    announced: bool = False
    atypical_ids: list[str] = msgspec.field(default_factory=lambda: [""] * RECENT)
    struck: list[str] = []  # Atypical samples that turned out to be the start of a run.


class Seen(NamedTuple):
    in_run: np.ndarray
    in_season: np.ndarray  # So many are just over the cut-off that those further out are the same tail.
    calm: np.ndarray  # No recent sample is atypical.
    turns: list[bool]  # True for each run worth an alert that starts, and False for each that ends.


class RunWatch:
    def __init__(self, state: State, key: str, false_alarm_rate: float) -> None:
        self._state, self._key = state, key
        self._recent = state.take(key, _Recent) or _Recent()
        # Counts among the recent samples that chance alone all but never gives.
        expected = RECENT * false_alarm_rate
        self._burst = math.ceil(expected + 4 * math.sqrt(expected) + 1)
        self._run, self._plain_run = (max(RECENT // part, self._burst) for part in (3, 2))
        self.is_calm = not self._recent.flags.any()

    @property
    def is_restless(self) -> bool:
        return bool(self._recent.flags[0].sum() >= self._burst)

    @property
    def is_lasting(self) -> bool:
        """Whether there is a run to accept. A few odd samples must not cost the reference."""
        return self.is_restless and (self._recent.announced or self._recent.restless_samples >= 2 * RECENT)

    def doubtful(self) -> set[str]:
        """Samples that a fit should leave out: the start of a run, or what may yet be one."""
        return {*self._recent.struck, *self._recent.atypical_ids}

    def see(self, ids: list[str], atypical: np.ndarray, far: np.ndarray, times: np.ndarray) -> Seen:
        """A run that has lasted a week, and still overlaps the normal samples, is taken for the season."""
        recent = self._recent
        flags = np.concatenate([recent.flags, [atypical, far]], axis=1, dtype=np.int32)
        totals = flags.cumsum(axis=1)
        lately, far_lately = totals[:, RECENT:] - totals[:, :-RECENT]
        starts = (lately == 1) & (np.concatenate([totals[0, RECENT - 1 : RECENT], lately])[:-1] == 0)
        latest_start = np.maximum.accumulate(starts * np.arange(1, len(times) + 1))
        since = np.concatenate([[recent.restless_since], times])[latest_start]
        length = np.arange(1, len(times) + 1) + np.where(latest_start, -latest_start, recent.restless_samples)
        recent.flags = flags[:, -RECENT:]
        if len(times):
            recent.restless_since, self.is_calm = since.item(-1), not lately[-1]
            recent.restless_samples = length.item(-1)
        self._state.put(self._key, recent)
        overlapping = (lately >= self._burst) & (lately <= _MOST_IN_A_SEASON) & (far_lately < self._plain_run)
        seasonal = overlapping & (length >= RECENT) & (times - since >= _SEASON_AFTER)
        in_run = (lately >= self._run) & ~seasonal
        self._strike(ids, atypical, in_run)
        return Seen(in_run, seasonal & (far_lately < 2 * lately // 3), lately == 0, self._turns(lately))

    def _strike(self, ids: list[str], atypical: np.ndarray, in_run: np.ndarray) -> None:
        recent = self._recent
        line = recent.atypical_ids + [""] * len(ids)
        for row in np.flatnonzero(atypical & ~in_run).tolist():
            line[RECENT + row] = ids[row]
        for row in np.flatnonzero(in_run).tolist():
            recent.struck += filter(None, line[row + 1 : row + RECENT])
            line[row + 1 : row + RECENT] = [""] * (RECENT - 1)
        recent.atypical_ids, recent.struck = line[-RECENT:], recent.struck[-_MOST_STRUCK:]

    def clear(self) -> None:
        self._recent, self.is_calm = _Recent(), True
        self._state.put(self._key, self._recent)

    def _turns(self, lately: np.ndarray) -> list[bool]:
        recent, turns = self._recent, []
        if recent.announced or lately.max(initial=0) >= self._plain_run:
            for count in lately.tolist():
                if count == 0 if recent.announced else count >= self._plain_run:
                    recent.announced = not recent.announced
                    turns.append(recent.announced)
        return turns
