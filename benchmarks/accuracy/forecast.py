"""Backtests of `lotwatch forecast` beside AutoETS: python -m benchmarks.accuracy.forecast DATA_FOLDER"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from statsforecast.models import AutoETS

from benchmarks.tables import print_header, print_row
from lotwatch.models.forecaster.accuracy import NAIVE

BACKTEST_FROM = "2016-01-01"
SERIES = {"bap-air.csv": "bap", "domoic-acid-shellfish.csv": "domoic_acid"}
# AutoETS gets the forecaster's own window. Its states follow every week, and it is refitted yearly.
WINDOW_WEEKS, REFIT_WEEKS = 312, 52
AUTO_ETS = {"AutoETS": (1, False), "AutoETS, 52-week season": (52, False), "the same on logs": (52, True)}


def backtest(file: Path, analyte: str) -> tuple[pd.DataFrame, dict]:
    with tempfile.TemporaryDirectory() as folder:
        summary = Path(folder, "backtest.json")
        options = ["--backtest-from", BACKTEST_FROM, "--backtest-json", summary, "--format", "jsonl"]
        command = ["-m", "lotwatch", "forecast", file, "--product", file.stem, "--analyte", analyte, *options]
        output = subprocess.run([sys.executable, *command], capture_output=True, check=True).stdout
        return pd.json_normalize(list(map(json.loads, output.splitlines()))), json.loads(summary.read_bytes())


def auto_ets(weeks: pd.Series, scored: np.ndarray, season: int, logs: bool) -> np.ndarray:
    """One region's forecasts and 90% intervals. It cannot take gaps, so they repeat the week before."""
    values = weeks.ffill().to_numpy()
    values = np.log(values.clip(1e-3)) if logs else values
    forecasts, fitted_at = [], -REFIT_WEEKS
    for week in np.flatnonzero(scored):
        if week - fitted_at >= REFIT_WEEKS:
            # The start stays put until the next fit, because the fitted initial states belong to it.
            start, fitted_at = max(week - WINDOW_WEEKS, 0), week
            model = AutoETS(season_length=season).fit(values[start:week])
        made = model.forward(values[start:week], h=1, level=[90])
        forecasts.append([made[name][0] for name in ("mean", "lo-90", "hi-90")])
    forecasts = np.reshape(forecasts, (-1, 3))
    return np.exp(forecasts) if logs else forecasts


def compare(file: Path, analyte: str) -> None:
    lines, summary = backtest(file, analyte)
    lines = lines.sort_values(["region", "week"], ignore_index=True)
    lines["scored"] = lines["observed.mean"].notna() & lines["forecast.mean"].notna()
    regions, scored = lines.groupby("region"), lines["scored"]
    actual = lines["observed.mean"][scored].to_numpy()
    naive = regions["observed.mean"].transform(lambda weeks: weeks.ffill().shift())[scored].to_numpy()
    naive_mae = np.abs(naive - actual).mean()

    def row(method: str, mae: float, rmse: float, coverage: str = "") -> None:
        print_row(file.name, f"{len(actual):,}", method, mae, f"{rmse:.2f}", mae / naive_mae, coverage)

    def measure(method: str, mean: np.ndarray, *interval: np.ndarray) -> None:
        coverage = f"{np.mean((interval[0] <= actual) & (actual <= interval[1])):.1%}" if interval else ""
        row(method, np.abs(mean - actual).mean(), np.sqrt(np.square(mean - actual).mean()), coverage)

    measure("lotwatch", *lines[scored][["forecast.mean", "forecast.low", "forecast.high"]].to_numpy().T)
    for errors in summary["errors"]:
        if errors["method"] in ("lstm", "xgboost"):
            row(f"its {errors['method']} member", errors["mae"], errors["rmse"])
    for method, (season, logs) in AUTO_ETS.items():
        made = [
            auto_ets(weeks["observed.mean"], weeks["scored"].to_numpy(), season, logs) for _, weeks in regions
        ]
        measure(method, *np.concatenate(made).T)
    measure(NAIVE, naive)


def main() -> None:
    print_header("Data", "Region-weeks", "Method", "MAE", "RMSE", "MAE / last week's", "90% interval covers")
    for name, analyte in SERIES.items():
        compare(Path(sys.argv[1], "contaminants", name), analyte)


if __name__ == "__main__":
    main()
