"""Where models are fitted: in a process of their own beside a running monitor, or in place for a file."""

from collections.abc import Callable
from concurrent.futures import Executor, Future
from typing import Any, NamedTuple, TypeVar

from lotwatch.side_process import Niceness, SideProcess

T = TypeVar("T")


class _Deferred(Future[T]):
    def __init__(self, work: Callable[[], T]) -> None:
        super().__init__()
        self._work: Callable[[], T] | None = work

    def done(self) -> bool:
        if work := self._work:
            self._work = None
            try:
                self.set_result(work())
            except Exception as error:
                self.set_exception(error)
        return True

    def result(self, timeout: float | None = None) -> T:
        self.done()
        return super().result()


class InlineTrainer(Executor):
    """Runs a job when its result is first asked for, so a fit that no row needs costs nothing."""

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        return _Deferred(lambda: fn(*args, **kwargs))


class Trainers(NamedTuple):
    """Apart, so that a new product's first screen never queues behind a forecast."""

    screens: Executor
    forecasts: Executor

    def shutdown(self) -> None:
        for trainer in self:
            trainer.shutdown()


def process_trainers() -> Trainers:
    return Trainers(SideProcess(Niceness.SCREENS), SideProcess(Niceness.FORECASTS))
