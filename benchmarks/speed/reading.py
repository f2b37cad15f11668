"""Time and memory to read a simulated million-row CSV, beside scoring it and beside pandas.

Each figure is the CPU time or peak memory of a fresh process, imports included. No data folder is needed.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.costs import cost_of
from benchmarks.tables import print_header, print_row

ROWS = 1_000_000

# A child starts with its parent's peak memory, so this process leaves even the writing to a child.
WRITE = """
import sys, numpy as np, pandas as pd
path, rows, analytes, form = sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), sys.argv[4]
random = np.random.default_rng(0)
means = dict(fat=3.9, protein=3.3, lactose=4.7, nonfat_solids=8.8, total_solids=12.7, acidity=15)
means |= dict(casein=2.6, urea=25)
frame = pd.DataFrame({
    "id": [f"T{row:07}" for row in range(rows)],
    "time": np.datetime64("2024-01-01T00:00:00") + np.arange(rows) * np.timedelta64(31, "s"),
    "supplier": np.array([f"Farm-{farm}" for farm in range(200)])[random.integers(0, 200, rows)],
    **{name: random.normal(mean, mean / 50, rows).round(2) for name, mean in list(means.items())[:analytes]},
})
if form == "censored":
    detected = random.uniform(0.01, 0.04, rows).round(3).astype(str)
    frame["aflatoxin_m1"] = np.where(random.random(rows) < 0.8, "<0.01", detected)
european = dict(sep=";", decimal=",", date_format="%d.%m.%Y %H:%M:%S") if form == "european" else {}
frame.drop(columns=["id"] if form == "no ids" else []).to_csv(path, index=False, **european)
"""
READ = """
import sys
from lotwatch.readers import ReadOptions, read_file
count = sum(len(rows) for chunk in read_file(sys.argv[1], ReadOptions(product="raw-milk")) for rows in chunk)
assert count == int(sys.argv[2])
"""
PANDAS = """
import sys, pandas as pd
european = dict(sep=";", decimal=",", date_format="%d.%m.%Y %H:%M:%S") if sys.argv[2] == "european" else {}
pd.read_csv(sys.argv[1], parse_dates=["time"], **european)
"""
CASES = [(3, "plain"), (8, "plain"), (8, "no ids"), (8, "censored"), (8, "european")]


def cost(*arguments):
    """CPU seconds and peak MB."""
    used = cost_of([sys.executable, *arguments])
    return used.cpu_seconds, used.peak_bytes / 1e6


def main(folder, cases):
    path = folder / "results.csv"
    score = ("-m", "lotwatch", "score", path, "--product", "raw-milk", "--format", "jsonl", "--data", folder)
    cost("-c", WRITE, path, 2000, 3, "plain")
    cost(*score)  # Compiles the kernels.
    print_header(
        "File",
        "Read, s",
        "Score, s",
        "Read / score",
        "pandas, s",
        "MB at 250,000 rows",
        "MB at 1,000,000",
        "pandas, MB",
    )
    for analytes, form in cases:
        cost("-c", WRITE, path, ROWS // 4, analytes, form)
        _, small = cost("-c", READ, path, ROWS // 4)
        cost("-c", WRITE, path, ROWS, analytes, form)
        (reading, large), (pandas, held) = cost("-c", READ, path, ROWS), cost("-c", PANDAS, path, form)
        scoring = cost(*score)[0] - reading
        seconds = (f"{figure:.2f}" for figure in (reading, scoring, reading / scoring, pandas))
        print_row(f"{analytes} analytes, {form}", *seconds, *(round(size) for size in (small, large, held)))
    print("\nScoring is `lotwatch score --format jsonl`, less the time to read.")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch), CASES)
