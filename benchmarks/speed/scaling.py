"""The monitor's step at ten times each size: time and memory, each case in a new process."""

import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import psutil

from benchmarks.tables import print_header, print_row
from benchmarks.workload import messages, milk

BATCH = 8192
_BASE = {"rows": 40_000, "products": 1, "analytes": 6, "points": None, "nodes": None}
# What grows, its smaller size, and the other settings that differ from the base.
CASES = [
    ("rows", 100_000, {}),
    ("products", 2, {"rows": 400_000}),
    ("analytes", 6, {}),
    ("nodes", 100, {}),
    ("points", 1060, {"rows": 3000}),
]


def measure(
    rows: int, products: int, analytes: int, points: int | None, nodes: int | None
) -> tuple[float, float]:
    """Microseconds a sample from JSON to JSON with state packed, once warm, and the process's MB."""
    from lotwatch.models.csgnn import fitting
    from lotwatch.monitor.monitor import Monitor
    from lotwatch.monitor.trainers import InlineTrainer, Trainers
    from lotwatch.process import tune_process
    from lotwatch.profiles.loader import Profiles
    from lotwatch.settings import Settings
    from lotwatch.store.sqlite import SqliteStore
    from lotwatch.streams.parcels import parcels_of

    tune_process()
    # The graph is bounded, so its size is no setting.
    fitting.MOST_NODES = nodes or fitting.MOST_NODES
    monitor = Monitor(
        Settings(), Profiles(), SqliteStore(), trainers=Trainers(InlineTrainer(), InlineTrainer())
    )
    batch, warm, took = (250, 1000, 0.0) if points else (BATCH, 6000 * products, 0.0)
    for first, last in ((0, warm), (warm, warm + rows)):
        took = 0.0
        for start in range(first, last, batch):
            frame = milk(
                min(batch, last - start), start=start, products=products, extra_analytes=analytes - 6
            )
            payloads = [payload for _, payload in messages(frame, points)]
            began = time.process_time()
            for parcel in parcels_of(monitor.step(monitor.decode(payloads, "", range(len(payloads))))):
                parcel.records()
            monitor.drain()
            took += time.process_time() - began
    return 1e6 * took / rows, psutil.Process().memory_info().rss / 1e6


def main() -> None:
    print_header("What grows", "From", "To", "µs a sample", "MB at the end, with torch")
    for name, size, others in CASES:
        with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
            small, large = (
                pool.submit(measure, **_BASE | others | {name: n}).result() for n in (size, 10 * size)
            )
        print_row(
            name,
            f"{size:,}",
            f"{10 * size:,}",
            *(f"{a:,.0f} to {b:,.0f}" for a, b in zip(small, large, strict=True)),
        )


if __name__ == "__main__":
    main()
