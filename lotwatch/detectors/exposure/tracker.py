"""One analyte on the stream: results come in, weeks close, and forecasts are made in the background."""

import logging
import math
from collections import Counter
from concurrent.futures import BrokenExecutor, Future

import msgspec
import numpy as np

from lotwatch.detectors.base import Context, Notice
from lotwatch.detectors.exposure.archive import Archive
from lotwatch.detectors.exposure.bulletin import Bulletin, Edition
from lotwatch.detectors.exposure.counting import Regions, count_changes, week_at
from lotwatch.detectors.exposure.figures import Figures, work_out
from lotwatch.detectors.exposure.lines import Cell, predicted_cells
from lotwatch.detectors.exposure.series import Series, build_series, describe_left_out
from lotwatch.detectors.exposure.subject import Subject, subject_of
from lotwatch.models.exposure.tally import on_other_days
from lotwatch.records.assessments import Reason
from lotwatch.records.batch import Batch
from lotwatch.records.forecasts import Predicted
from lotwatch.records.measurements import Measurement

logger = logging.getLogger(__name__)

# After this long with no result, a replay has ended and its last week is whole.
QUIET_SECONDS = 3
# Results this recent are live, so the clock closes the empty weeks after them too.
LIVE_WEEKS = 8
# While results keep coming, forecasts wait this long, so that a replay does not hold the trainer.
FORECAST_DELAY_SECONDS = 30
RETRY_SECONDS = 60
CATCH_UP_WEEKS = 52
# Working the figures out again is spaced by their size, which holds it to a few percent of the time.
_ROWS_A_SECOND = 50_000


class Progress(msgspec.Struct):
    unit: str | None = None
    closed_week: int | None = None
    forecast_week: int | None = None
    # The figures that the latest forecast was made from.
    forecast_digest: bytes = b""
    refused: dict[str, int] = {}
    # For each cause of leaving results out: the count that the user was told, and in which week.
    told: dict[str, tuple[int, int]] = {}


def forecast_cells(figures: Figures, from_week: int) -> dict[Cell, Predicted]:
    """Runs in the trainer."""
    return predicted_cells(figures, figures.predict(from_week))


class Tracker:
    def __init__(self, context: Context, analyte: str, prefix: str) -> None:
        self._context, self._analyte, self._prefix = context, analyte, prefix
        self._progress = context.state.take(f"{prefix}progress", Progress) or Progress()
        self._regions = Regions(context.state.take(f"{prefix}regions", list[str]) or [])
        self._disputed = context.state.take(f"{prefix}disputed", dict[str, Measurement]) or {}
        self._archive = Archive(context.state, prefix)
        self._bulletin = Bulletin(context, prefix)
        self._series: Series | None = None
        self._edition: Edition | None = None
        self._left_out: Counter[str] = Counter()
        self._job: tuple[Future[dict[Cell, Predicted]], Edition] | None = None
        self._arrived = self._changed = True
        self._published = False
        self._last_arrival = self._rebuild_after = self._retry_after = 0.0
        self._forecast_by = math.inf

    def add(self, batch: Batch, now: float, *, is_history: bool = False) -> None:
        """A history is not checked for duplicates, so it only fills a region's days that have no results."""
        known, had_disputes = len(self._regions.names), bool(self._disputed)
        tallies, refused = count_changes(
            batch, self._analyte, self._regions, self._context.settings.zone, now, self._disputed
        )
        if batch.earlier and (had_disputes or self._disputed):
            self._context.state.put(f"{self._prefix}disputed", self._disputed)
        if len(self._regions.names) > known:
            self._context.state.put(f"{self._prefix}regions", self._regions.names)
        if is_history:
            counted = self._archive.whole(len(self._regions.names))
            tallies = [on_other_days(tally, counted) for tally in tallies]
        for tally in filter(len, tallies):
            refused += self._archive.add(tally, len(self._regions.names))
            self._arrived = self._changed = True
        unit = batch.units.get(self._analyte, self._progress.unit)
        if refused or unit != self._progress.unit:
            self._save(unit=unit, refused=dict(refused + Counter(self._progress.refused)))

    def tick(self, now: float) -> None:
        if self._arrived:
            self._arrived, self._last_arrival = False, now
        quiet = now - self._last_arrival >= QUIET_SECONDS
        this_week = week_at(now, self._context.settings.zone)
        if not self._changed or now >= self._rebuild_after:
            self._work_out(now, this_week, quiet)
        self._tell_left_out(this_week)
        if self._edition is None:
            return
        self._start_forecast(self._edition, now, quiet)
        self._collect_forecast(now)
        if not self._published:
            self._published = self._bulletin.publish(self._edition, self._archive.open_from)

    @property
    def _subject(self) -> Subject:
        context = self._context
        markets = context.settings.markets
        return subject_of(context.product, self._analyte, context.profile, markets, self._progress.unit)

    def _work_out(self, now: float, this_week: int, quiet: bool) -> None:
        changed, self._changed = self._changed, False
        if changed:
            tally = self._archive.whole(len(self._regions.names))
            series, self._left_out = build_series(tally, self._regions.names, self._subject.detection_limit)
            self._series = series or (self._series and self._series.emptied())
            self._rebuild_after = (
                now + (len(tally) + (series.weeks.mean.size if series else 0)) / _ROWS_A_SECOND
            )
        if self._series is None:
            return
        closed = closed_week(self._series.last_week, this_week, self._progress.closed_week, quiet=quiet)
        if changed or closed != self._progress.closed_week:
            self._save(closed_week=closed)
            self._edition = Edition(self._subject, work_out(self._subject, self._series, closed))
            self._published = False

    def _start_forecast(self, edition: Edition, now: float, quiet: bool) -> None:
        if self._job or edition.digest == self._progress.forecast_digest or now < self._retry_after:
            return
        if not np.isfinite(edition.figures.weeks.mean).any():
            return
        self._forecast_by = min(self._forecast_by, now + FORECAST_DELAY_SECONDS)
        if not quiet and now < self._forecast_by:
            return
        # A closed week keeps the forecast that it was given; only the coming week's is made again.
        coming, done = edition.figures.next_week, self._progress.forecast_week
        from_week = max(coming - CATCH_UP_WEEKS, min(done + 1, coming) if done else -(2**31))
        try:
            self._job = self._context.trainer.submit(forecast_cells, edition.figures, from_week), edition
        except BrokenExecutor as error:
            self._forecast_failed(error, now)

    def _collect_forecast(self, now: float) -> None:
        if self._job is None or not self._job[0].done():
            return
        (job, edition), self._job, self._forecast_by = self._job, None, math.inf
        try:
            predicted = job.result()
        except Exception as error:  # Whatever stopped the trainer, the observed figures go on.
            self._forecast_failed(error, now)
            return
        self._bulletin.add_forecasts(predicted)
        self._published = False
        self._save(forecast_week=edition.figures.next_week, forecast_digest=edition.digest)
        self._context.notices.append(Notice("forecast-failed", self._analyte, None))

    def _forecast_failed(self, error: Exception, now: float) -> None:
        logger.error("%s: forecasting %s failed", self._context.product, self._analyte, exc_info=error)
        self._retry_after = now + RETRY_SECONDS
        text = f"no forecast of {self._analyte} ({type(error).__name__}); it is tried again every minute"
        self._context.notices.append(Notice("forecast-failed", self._analyte, "medium", (Reason(text),)))

    def _tell_left_out(self, this_week: int) -> None:
        """One alert a cause. Once closed, it reopens in a later week if more results are left out."""
        counts, told = self._left_out + Counter(self._progress.refused), self._progress.told
        for cause in sorted(counts.keys() | told.keys()):
            count, (told_count, told_week) = counts[cause], told.get(cause, (0, 0))
            if count == told_count:
                continue
            reasons = (Reason(describe_left_out(self._analyte, cause, count), analyte=self._analyte),)
            reopen = count > told_count and this_week > told_week
            subject = f"{self._analyte}: {cause}"
            self._context.notices.append(
                Notice("left-out", subject, "low" if count else None, reasons, reopen=reopen)
            )
            self._save(told=self._progress.told | {cause: (count, this_week)})

    def _save(self, **changes: object) -> None:
        self._progress = msgspec.structs.replace(self._progress, **changes)
        self._context.state.put(f"{self._prefix}progress", self._progress)


def closed_week(last_result: int, this_week: int, closed_before: int | None, *, quiet: bool) -> int:
    """The last week to publish. A result of a later week closes it, or else the clock once results pause.

    Closing loses nothing: a late result revises its week. So neither rule needs a period of grace.
    """
    if not quiet:
        closed = last_result - 1
    else:
        closed = this_week - 1 if this_week - last_result <= LIVE_WEEKS else last_result
    return min(max(closed, closed_before or closed), this_week - 1, last_result + LIVE_WEEKS)
