"""`lotwatch score` as a whole command, beside pandas with PyOD."""

import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.costs import cost_of
from benchmarks.tables import print_header, print_row
from benchmarks.workload import milk, write_csv

LOTWATCH = (sys.executable, "-m", "lotwatch")
PEER = (sys.executable, "-m", "benchmarks.peers.pandas_pyod")


def seconds(*command, runs: int = 3, **environment: str) -> float:
    """The median wall time, with the output thrown away."""
    return median(cost_of(command, **environment).wall_seconds for _ in range(runs))


def main() -> None:
    print_header("Command", "lotwatch, s", "pandas and PyOD, s", "lotwatch is faster by")
    print_row("`--help`", f"{seconds(*LOTWATCH, '--help'):.2f}", "", "")
    with TemporaryDirectory() as folder:
        for rows in (20, 1000, 10_000, 100_000, 1_000_000):
            path = write_csv(milk(rows, seed=7), Path(folder) / "milk.csv")
            score = (*LOTWATCH, "score", path, "--format", "jsonl")
            turns = [(seconds(*score, runs=1), seconds(*PEER, path, runs=1)) for _ in range(3)]
            ours, theirs = map(median, zip(*turns, strict=True))
            print_row(f"`score`, {rows:,} rows", f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.1f}x")
            if rows <= 1000:
                cold = seconds(*score, runs=1, NUMBA_CACHE_DIR=f"{folder}/empty-{rows}")
                print_row("the same, with nothing compiled yet", f"{cold:.2f}", "", "")


if __name__ == "__main__":
    main()
