"""Workers that share a namespace, with spares kept warm to replace those that are killed."""

import re
import sys
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Self

import psutil

from devstack import Kafka, Redis, wait_until
from devstack.worker import Worker
from soak import wrapper

# A worker runs in a folder of its own, and `soak` is not installed.
_RUN = "import sys; sys.path.insert(0, sys.argv.pop(1)); from soak.wrapper import run; run()"


class Victim(Worker):
    """Started through the wrapper. `start` only warms it up, and `join` puts it to work."""

    quick = True

    def prepare(self) -> Sequence[str | Path]:
        if self.quick:
            (self.folder / wrapper.QUICK).touch()
        (self.folder / wrapper.JOIN).unlink(missing_ok=True)
        return [sys.executable, "-c", _RUN, str(Path(wrapper.__file__).parents[1]), "worker", *self.options]

    def ready(self) -> bool:
        return wrapper.WARM in self.output()

    def release(self) -> Self:
        (self.folder / wrapper.JOIN).touch()
        return self

    def join(self) -> Self:
        self.release()
        wait_until(lambda: self.partitions or not self.running, "a worker to be given partitions")
        if not self.running:
            raise RuntimeError(f"a worker stopped while joining:\n{self.output()[-4000:]}")
        return self

    def order(self, point: str, action: str) -> None:
        draft = self.folder / "draft"
        draft.write_text(f"{point} {action}")
        draft.replace(self.folder / wrapper.ORDER)

    def wait_for_order(self) -> None:
        wait_until(lambda: not (self.folder / wrapper.ORDER).exists(), "a worker to reach its fault")

    def wait_for_exit(self) -> int | None:
        wait_until(lambda: not self.running, "a worker to exit")
        return self.exit_code

    @property
    def partitions(self) -> list[int]:
        latest = re.findall(r"ready, with partitions \[(.*)\]", self.output())[-1:]
        return [int(number) for listed in latest for number in re.findall(r"\d+", listed)]

    def side_processes(self) -> list[psutil.Process]:
        """Its trainers, and the one that sends large batches."""
        found = []
        for child in psutil.Process(self.pid).children():
            with suppress(psutil.NoSuchProcess):
                found += [child] if "spawn_main" in str(child.cmdline()) else []
        return found


class Fleet:
    def __init__(
        self, kafka: Kafka, redis: Redis, namespace: str, *options: str, spares: int = 0, quick: bool = True
    ) -> None:
        self.kafka, self.redis, self.namespace, self._options = kafka, redis, namespace, options
        self._quick = quick
        self.workers: list[Victim] = []
        self._made: list[Victim] = []
        self._starter = ThreadPoolExecutor(2)
        self._spares = [self._warm() for _ in range(spares)]

    def _warm(self, *options: str) -> Future[Victim]:
        worker = Victim(self.kafka.address, self.redis.url, self.namespace, *self._options, *options)
        worker.quick = self._quick
        self._made.append(worker)
        return self._starter.submit(worker.start)

    def spare(self, *options: str) -> Victim:
        """A warm worker that has not joined. One with options of its own has to be started now."""
        if options or not self._spares:
            return self._warm(*options).result()
        self._spares.append(self._warm())
        return self._spares.pop(0).result()

    def add(self, *options: str) -> Victim:
        self.workers.append(self.spare(*options))
        return self.workers[-1].join()

    def remove(self, worker: Victim) -> None:
        self.workers.remove(worker)
        worker.close()

    def check_alive(self) -> None:
        for worker in self.workers:
            if not worker.running:
                raise RuntimeError(
                    f"a worker exited by itself ({worker.exit_code}):\n{worker.output()[-4000:]}"
                )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        self._starter.shutdown(cancel_futures=True)
        for worker in self._made:
            worker.close()
