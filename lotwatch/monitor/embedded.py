"""The monitor on one machine: one process owns a data folder, and one thread does its steps."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import NamedTuple, Self

from lotwatch.errors import LotwatchError, StoreError
from lotwatch.monitor.folder_lock import lock_folder
from lotwatch.monitor.metrics import Metrics
from lotwatch.monitor.monitor import Monitor
from lotwatch.monitor.outputs import Outputs
from lotwatch.monitor.trainers import Trainers, process_trainers
from lotwatch.monitor.warming import Warming
from lotwatch.profiles.loader import Profiles
from lotwatch.records.messages import Command
from lotwatch.records.rows import Rows
from lotwatch.settings import Settings
from lotwatch.store.alerts import all_alerts
from lotwatch.store.archive.outbox import Outbox
from lotwatch.store.archive.parcel import Parcel, blocks_of, spectra_of
from lotwatch.store.archive.writer import Archive, Retention
from lotwatch.store.sqlite import SqliteStore

log = logging.getLogger(__name__)

_TICK_SECONDS = 1.0
_STUCK_SECONDS = 120
_MOST_IN_A_COMMIT = 64


@dataclass(kw_only=True)
class _Refusal(Outputs):
    """A command that was refused changed nothing, so the rest of its commit goes ahead."""

    error: LotwatchError


class _Job(NamedTuple):
    work: Callable[[], Outputs]
    parts: Sequence[Rows]
    result: Future[Outputs]
    sent: float


class EmbeddedMonitor:
    """A context manager. Each future is resolved once its outputs are durable, or fails with nothing stored.

    Without `watching` it is only for carrying out commands: it fits nothing and lets no week close.
    """

    def __init__(
        self,
        folder: Path,
        settings: Settings,
        profiles: Profiles,
        *,
        retention: Retention | None = None,
        trainers: Trainers | None = None,
        watching: bool = True,
    ) -> None:
        self.folder, self.settings, self.profiles = folder, settings, profiles
        with ExitStack() as stack:
            # A command that found no monitor running holds the folder for a moment.
            stack.callback(lock_folder(folder, patience=3 if watching else 0).release)
            self.store = stack.enter_context(closing(SqliteStore(folder)))
            self.archive = stack.enter_context(closing(Archive(folder, retention)))
            self._outbox = Outbox(self.store, self.archive)
            self._outbox.deliver()
            if watching:
                self.archive.match_alerts(all_alerts(self.store))
                trainers = trainers or _start_trainers(settings, stack)
            self._monitor = Monitor(settings, profiles, self.store, trainers=trainers)
            self._resources = stack.pop_all()
        self._metrics = Metrics(self._monitor)
        self.registry = self._metrics.registry
        self._jobs: SimpleQueue[_Job | None] = SimpleQueue()
        self._stale = self._closed = False
        self._failure: str | None = None
        self._last_round = time.monotonic()
        self._thread = threading.Thread(target=self._run, name="monitor", daemon=True)
        self._thread.start()

    def submit(self, parts: Sequence[Rows]) -> Future[Outputs]:
        return self._enqueue(lambda: self._monitor.step(parts), parts)

    def command(self, commands: Sequence[Command]) -> Future[Outputs]:
        """It fails with a LotwatchError only if every command is refused."""
        return self._enqueue(lambda: self._carry_out(commands))

    def tick(self) -> Future[Outputs]:
        """Do now what it does each second by itself, such as taking up the commands in the inbox."""
        return self._enqueue(self._tick)

    def fault(self) -> str | None:
        """Why it cannot take samples now, if it cannot."""
        silence = time.monotonic() - self._last_round
        return (
            f"the monitor has been stuck for {silence:.0f} s" if silence > _STUCK_SECONDS else self._failure
        )

    def close(self) -> None:
        """Finish what was submitted, and let go of the folder."""
        self._closed = True
        self._jobs.put(None)
        self._thread.join()
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _enqueue(self, work: Callable[[], Outputs], parts: Sequence[Rows] = ()) -> Future[Outputs]:
        if self._closed:
            raise StoreError("the monitor is stopping")
        job = _Job(work, parts, Future(), time.monotonic())
        job.result.set_running_or_notify_cancel()  # A sender that gives up does not unsend.
        self._jobs.put(job)
        return job.result

    def _run(self) -> None:
        next_tick = time.monotonic() + _TICK_SECONDS
        while True:
            taken = self._take(max(next_tick - time.monotonic(), 0))
            # The tick goes first, so that samples never meet a model that was replaced over a second ago.
            if (now := time.monotonic()) >= next_tick:
                next_tick = now + _TICK_SECONDS
                self._do_together([_Job(self._tick, (), Future(), now)])
            if jobs := list(filter(None, taken)):
                self._do_together(jobs)
            if None in taken:
                return
            self._last_round = time.monotonic()

    def _take(self, timeout: float) -> list[_Job | None]:
        try:
            jobs = [self._jobs.get(timeout=timeout)]
        except Empty:
            return []
        while len(jobs) < _MOST_IN_A_COMMIT and not self._jobs.empty():
            jobs.append(self._jobs.get())
        return jobs

    def _carry_out(self, commands: Sequence[Command]) -> Outputs:
        outputs, refusals = Outputs(), []
        for command in commands:
            try:
                outputs.alerts += self._monitor.command(command).alerts
            except StoreError:
                raise
            except LotwatchError as error:
                refusals.append(error)
        return _Refusal(error=refusals[0]) if refusals and len(refusals) == len(commands) else outputs

    def _tick(self) -> Outputs:
        # After a failure it writes even when idle, to find out when the disk works again.
        self._outbox.settle(always=self._failure is not None)
        self._metrics.progress.set(time.time())
        return self._monitor.tick()

    def _do_together(self, jobs: list[_Job]) -> None:
        """Jobs that were waiting share one write to disk."""
        try:
            outputs = self._commit(jobs)
        except Exception as error:
            self._stale = True
            if len(jobs) > 1:  # One sender's fault is not the others'.
                for job in jobs:
                    self._do_together([job])
                return
            self._fail(error)
            jobs[0].result.set_exception(error)
            return
        try:
            self._outbox.deliver()
            self._failure = None
        except Exception as error:
            self._fail(error)  # The outputs are safe in the outbox, so their senders still get them.
        for job, result in zip(jobs, outputs, strict=True):
            if isinstance(result, _Refusal):
                job.result.set_exception(result.error)
            else:
                job.result.set_result(result)
        if any(job.parts for job in jobs):
            self._metrics.latency.observe(time.monotonic() - jobs[0].sent)

    def _commit(self, jobs: list[_Job]) -> list[Outputs]:
        # 1. Take nothing new while memory is ahead of the store, or the archive is behind it.
        if self._stale:
            self._monitor.reload()
            self._outbox = Outbox(self.store, self.archive)  # A commit that failed may yet have been made.
            self._stale = False
        self._outbox.deliver()
        # 2. Work in memory.
        outputs, parcel = [job.work() for job in jobs], Parcel()
        for job, made in zip(jobs, outputs, strict=True):
            parcel.alerts += made.alerts
            parcel.forecasts += made.forecasts
            parcel.rejected += made.rejected
            if any(rows.spectra for rows in job.parts):
                new = {(assessment.product, assessment.id) for assessment in made.assessments}
                parcel.spectra += spectra_of(job.parts, skip=set(made.duplicates) - new)
        parcel.blocks = blocks_of([assessment for made in outputs for assessment in made.assessments])
        # 3. Store the new state and its outputs in one transaction.
        self._outbox.commit(self._monitor.drain(), parcel)
        return outputs

    def _fail(self, error: Exception) -> None:
        if str(error) != self._failure:
            log.error("%s", error, exc_info=not isinstance(error, LotwatchError))
        self._failure = str(error)


def _start_trainers(settings: Settings, stack: ExitStack) -> Trainers:
    trainers = Trainers(*map(stack.enter_context, process_trainers()))
    stack.enter_context(Warming(settings, trainers.screens))
    return trainers
