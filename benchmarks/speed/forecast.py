"""`lotwatch forecast` on 300 simulated regions of 3 years each: python -m benchmarks.speed.forecast

It needs no data folder. Each run is a fresh process, so reading, imports and training all count.
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.costs import cost_of
from benchmarks.tables import print_header, print_row
from tests.simulated_oil import oil_results, write_results

REGIONS, WEEKS, SAMPLES_A_WEEK = 300, 156, 5

# What a user could put together: weekly means in pandas, and one model for each region.
AUTO_ETS = """
import sys
import pandas as pd
from statsforecast import StatsForecast
from statsforecast.models import AutoETS

results = pd.read_csv(sys.argv[1], parse_dates=["time"], dtype={"bap": str})
results["y"] = results.bap.str.lstrip("<").astype(float) / (1 + results.bap.str.startswith("<"))
weeks = results.set_index("time").groupby("region").y.resample("W").mean().ffill().reset_index()
models = StatsForecast([AutoETS(season_length=52)], freq="W")
models.forecast(df=weeks, h=1, level=[90], id_col="region", time_col="time").to_csv(sys.stdout)
"""


def measure(job: str, *arguments: object) -> None:
    wall, cpu, peak = cost_of([sys.executable, *arguments])
    print_row(job, f"{wall:.1f}", f"{cpu:.1f}", round(peak / 2**20))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        rows = oil_results(WEEKS, REGIONS, samples_a_week=SAMPLES_A_WEEK)
        file = write_results(Path(folder, "oil.csv"), rows)
        print(f"{len(rows):,} simulated results, {REGIONS} regions, {WEEKS} weeks\n")
        print_header("Job", "Wall s", "CPU s", "Peak MB")
        command = ["-m", "lotwatch", "forecast", file, "--product", "edible-oil", "--analyte", "bap"]
        measure("next week's forecast", *command, "--format", "jsonl")
        measure("backtest of every week", *command, "--format", "jsonl", "--backtest-from", rows[0][1])
        measure("pandas and AutoETS, next week's mean only", "-c", AUTO_ETS, file)
        write_results(file, oil_results(WEEKS, REGIONS // 10, samples_a_week=SAMPLES_A_WEEK))
        measure("next week's forecast, for a tenth of the regions", *command, "--format", "jsonl")


if __name__ == "__main__":
    main()
