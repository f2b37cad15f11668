"""A process that works beside a running monitor."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor
from enum import IntEnum
from typing import Any, TypeVar

from lotwatch.process import tune_process

T = TypeVar("T")


class Niceness(IntEnum):
    """All give way to the monitor's alerts. Samples may wait for a screen's fit, but never for a forecast."""

    SCREENS = 5
    ASSESSMENTS = 12
    FORECASTS = 15


class SideProcess(Executor):
    """One process, started when first needed and again if it dies."""

    def __init__(self, niceness: Niceness) -> None:
        self._niceness = niceness
        self._pool = _new_pool(niceness)

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        try:
            return self._pool.submit(fn, *args, **kwargs)
        except BrokenExecutor:
            self._pool = _new_pool(self._niceness)
            return self._pool.submit(fn, *args, **kwargs)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Stop at once. A monitor starts its unfinished work again when it next runs."""
        for process in list((self._pool._processes or {}).values()):
            process.kill()
        self._pool.shutdown(wait, cancel_futures=True)


def _new_pool(niceness: int) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _prepare, (niceness,))


def _prepare(niceness: int) -> None:
    tune_process()
    os.environ["OMP_NUM_THREADS"] = "1"
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if hasattr(os, "nice"):
        os.nice(niceness)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)
