"""When a screen's model is refitted, and when the new one takes over. Both are fixed sample counts."""

import logging
import math
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from itertools import compress
from typing import Generic

import msgspec
import numpy as np

from lotwatch.detectors.base import Context
from lotwatch.detectors.fitted import Fitted, M, Recipe, run_fit
from lotwatch.detectors.reference import Reference, Table, Window
from lotwatch.models.cutoffs import cutoffs, plausible_false_alarm
from lotwatch.records.times import DAY

log = logging.getLogger(__name__)


# Once the reference is full, a refit is for the seasons. Samples with no times can only be counted.
_MOST_BETWEEN_REFITS, _MOST_BETWEEN_UNTIMED = 131_072, 16_384
_SEASON_STEP, _RESTLESS_STEP = 14 * DAY, 3 * DAY
_SEASON_PART = 16  # Until this part of a calm reference is new, a refit would change too little to matter.
_SLOW_STEP, _FAST_STEP = 64, 1024
_TAKES_OVER_AFTER = 16
# A live monitor scores with the old model while a refit is late, but not for longer than this many
# times its reference. Only a backlog gets there, and waiting costs it less than false alarms would.
_LATENESS = 4
# A backlog that spans seasons would be months on by then.
_MOST_LATE_FOR_A_SEASON = 2048


class _Schedule(msgspec.Struct):
    seen: int = 0
    next_look: int = 0
    version: int = 0
    admitted_at_fit: int = 0
    time_at_fit: float = math.nan
    time_at_look: float = math.nan
    unscreened: int = 0  # Rows since the last fit that had nothing the model knows.
    takes_over_at: int | None = None
    # Of the fit under way, so that a restart repeats it exactly.
    left_out: set[str] = set()
    bounds: dict[str, float] = {}
    for_the_season: bool = False


class Refits(Generic[M]):
    def __init__(self, context: Context, name: str, reference: Reference, recipe: Recipe[M]) -> None:
        self._context, self._name, self._reference, self._recipe = context, name, reference, recipe
        self._minimum = minimum = recipe.minimum
        self._schedule = context.state.take(f"{name}/schedule", _Schedule) or _Schedule(next_look=minimum)
        self._job: Future[Fitted[M]] | None = None
        self._fit_here: Callable[[], Fitted[M]] | None = None
        self.failure: str | None = None
        self._use(context.state.take(f"{name}/fitted", Fitted[recipe.kind]))  # type: ignore[name-defined]
        if self._schedule.takes_over_at is not None:
            self._submit()

    def room(self) -> int:
        """How many more samples the current model scores before anything can change."""
        schedule = self._schedule
        if schedule.takes_over_at is not None and schedule.seen >= schedule.takes_over_at:
            self._take_over_if_ready()
        if schedule.takes_over_at is None:
            return schedule.next_look - schedule.seen
        return (
            schedule.takes_over_at if schedule.seen < schedule.takes_over_at else self._deadline()
        ) - schedule.seen

    def advance(self, count: int, unscreened: int, time: float) -> None:
        """Note that samples were scored, the last of them taken at `time`."""
        schedule = self._schedule
        schedule.seen += count
        schedule.unscreened += unscreened
        self._save()
        if schedule.takes_over_at is None and schedule.seen >= schedule.next_look:
            self._look(time)

    def start_over(self) -> None:
        """Drop the model, because the reference was replaced."""
        self._job = self._fit_here = None
        self._use(None)
        self._context.state.delete(f"{self._name}/fitted")
        self._schedule = _Schedule(seen=self._schedule.seen, version=self._schedule.version)
        self._look(math.nan)
        self._save()

    def _look(self, time: float) -> None:
        schedule, count = self._schedule, self._reference.count
        if count < self._minimum:
            schedule.next_look = schedule.seen + self._minimum - count
            return
        # Each look splits a batch, so a fast stream gets fewer of them.
        longest = _SLOW_STEP if abs(time - schedule.time_at_look) >= DAY else _FAST_STEP
        step = min(max(min(count, self._reference.size) // 4, _TAKES_OVER_AFTER), longest)
        schedule.next_look, schedule.time_at_look = schedule.seen + step, time
        gained = count - schedule.admitted_at_fit
        if schedule.admitted_at_fit < self._reference.size:
            enough = 0.7 * schedule.admitted_at_fit
        else:
            enough = _MOST_BETWEEN_UNTIMED if math.isnan(time) else _MOST_BETWEEN_REFITS
        patience, fewest = _RESTLESS_STEP, step // 2
        if not self._reference.runs.is_restless:
            patience, fewest = _SEASON_STEP, max(fewest, min(count, self._reference.size) // _SEASON_PART)
        schedule.for_the_season = gained >= fewest and abs(time - schedule.time_at_fit) >= patience
        if (
            self.fitted is None
            or gained >= min(enough, 4 * schedule.admitted_at_fit)
            or schedule.unscreened >= self._minimum
            or schedule.for_the_season
        ):
            schedule.admitted_at_fit, schedule.time_at_fit, schedule.unscreened = count, time, 0
            schedule.takes_over_at = schedule.seen + (_TAKES_OVER_AFTER if self.fitted else 0)
            schedule.left_out = self._reference.runs.doubtful()
            schedule.bounds = self._reference.bounds.copy()
            self._submit()
        elif math.isnan(schedule.time_at_fit):
            schedule.time_at_fit = time

    def _submit(self) -> None:
        ids, table = self._reference.window(self._schedule.admitted_at_fit, self._schedule.left_out)
        present = ~np.isnan(table.values)
        # Half the minimum, so that a few blank cells do not put off the first score.
        usable = present.sum(axis=0) >= self._minimum // 2
        rows = present[:, usable].any(axis=1)
        if rows.sum() < self._minimum:
            self._schedule.takes_over_at = None
            return
        columns = tuple(name for name, keep in zip(table.columns, usable, strict=True) if keep)
        previous = self.fitted.model if self.fitted and self.fitted.columns == columns else None
        values = np.ascontiguousarray(table.values[rows][:, usable])
        ids = list(compress(ids, rows.tolist()))
        window, schedule = Window(ids, Table(columns, values)), self._schedule
        work = partial(run_fit, self._recipe.fit, window, schedule.version, previous, schedule.bounds)
        self._job = self._context.trainer.submit(work)
        self._fit_here = work if len(ids) < self._recipe.heavy_from else None

    def _deadline(self) -> int:
        allowed = _LATENESS * len(self.fitted.ids) if self.fitted and self._context.settings.live else 0
        if self._schedule.for_the_season:
            allowed = min(allowed, _MOST_LATE_FOR_A_SEASON)
        return (self._schedule.takes_over_at or 0) + allowed

    def _take_over_if_ready(self) -> None:
        assert self._job is not None
        job, schedule = self._job, self._schedule
        if not job.done() and schedule.seen < self._deadline():
            return
        try:
            # A fit that is needed now must not wait its turn behind other products' refits.
            fitted = self._fit_here() if self._fit_here and job.cancel() else job.result()
        except Exception as error:
            # Limits, and the model before this one, must go on whatever a fit does.
            log.exception("%s: the %s refit failed", self._context.product, self._name)
            self.failure = f"{type(error).__name__}: {error}"
        else:
            schedule.version = fitted.version
            self._use(fitted)
            self._context.state.put(f"{self._name}/fitted", self.fitted)
            self.failure = None
        self._job = self._fit_here = schedule.takes_over_at = None
        schedule.left_out, schedule.bounds = set(), {}
        schedule.next_look = max(schedule.next_look, schedule.seen + 1)
        self._save()

    def _use(self, fitted: Fitted[M] | None) -> None:
        self.fitted = fitted
        if fitted:
            rate = self._context.settings.false_alarm_rate
            self.cutoffs = cutoffs(fitted.normal_scores, rate)
            self.plausible = min(plausible_false_alarm(fitted.normal_scores, rate), self.cutoffs.high)

    def _save(self) -> None:
        self._context.state.put(f"{self._name}/schedule", self._schedule)
