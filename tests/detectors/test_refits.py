"""What a screen does when its trainer is slow, on simulated milk."""

from collections import Counter
from concurrent.futures import Executor, Future
from datetime import datetime, timedelta
from types import SimpleNamespace

from lotwatch.models.csgnn import FEWEST_TO_TRAIN
from lotwatch.monitor.trainers import InlineTrainer
from tests.plant import Plant, milk


class Swamped(Executor):
    """Its jobs never get their turn. Each counts as `taken` if the monitor waits for it all the same."""

    def __init__(self):
        self.jobs, self.taken = [], []

    def submit(self, fn, /):
        job = Future()
        job.result = lambda: self.taken.append(fitted := fn()) or fitted
        self.jobs.append(job)
        return job


class NeverReady(Executor):
    """A fit is finished only for a monitor that waits for it."""

    def submit(self, fn, /):
        return SimpleNamespace(
            done=lambda: False, cancel=lambda: False, result=InlineTrainer().submit(fn).result
        )


def models(outputs):
    return [assessment.findings["contamination"].model for assessment in outputs.assessments]


def test_a_live_monitor_scores_on_while_a_refit_is_late():
    trainer = Swamped()
    assert models(Plant(trainer=trainer, live=True).send(*milk(150)))[-1] == "rolling-1"
    assert [job.cancelled() for job in trainer.jobs] == [True, False] * 2


def test_fits_that_need_no_torch_do_not_wait_behind_a_busy_trainer():
    trainer, samples = Swamped(), milk(2000)
    assert Plant(trainer=trainer).send(*samples).assessments == Plant().send(*samples).assessments
    assert [len(fitted.ids) >= FEWEST_TO_TRAIN for fitted in trainer.taken] == [True]


def test_a_backlog_that_spans_seasons_waits_for_its_refits():
    start = datetime(2020, 1, 1)
    samples = [one | {"time": str(start + timedelta(minutes=10 * at))} for at, one in enumerate(milk(24_000))]
    used = Counter(models(Plant(trainer=NeverReady(), live=True).send(*samples))[8000:])
    assert max(used.values()) <= 2048 + 1024 + 16  # Its lateness, the next look, and the swap.
