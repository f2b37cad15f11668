"""The detector: one tracker for each analyte that has an `[exposure.<analyte>]` table in the profile."""

import time

from lotwatch.detectors.base import Context, Detector
from lotwatch.detectors.exposure.tracker import Tracker
from lotwatch.records.alerts import stable_id
from lotwatch.records.batch import Batch


class ExposureWatch(Detector):
    """It judges weeks, not samples: `assess` only counts, and the rest happens on `tick`."""

    name = "exposure"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._trackers = [
            Tracker(context, analyte, prefix=f"{self.name}/{stable_id(analyte)}/")
            for analyte in context.profile.exposure
        ]

    def assess(self, batch: Batch) -> None:
        for tracker in self._trackers:
            tracker.add(batch, time.time())

    def learn(self, history: Batch) -> None:
        for tracker in self._trackers:
            tracker.add(history, time.time(), is_history=True)

    def tick(self, now: float) -> None:
        for tracker in self._trackers:
            tracker.tick(now)
