"""Adulteration screening through `train` and `score`, beside baselines on the same splits.

Usage: python -m benchmarks.accuracy.adulteration DATA_FOLDER [PART...]
The parts are labelled, normal-only, unseen, strawberry and later-dates; the default is all of them.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.covariance import EmpiricalCovariance, MinCovDet
from sklearn.decomposition import PCA
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

from benchmarks.in_process import records
from benchmarks.plain_ensemble import PlainEnsemble
from benchmarks.tables import print_table

SEEDS = (0, 1, 2)
MILK_LABELS = ("--label", "adulterant", "--normal", "none", "--group", "lot")
Row = tuple[object, ...]


def screen(train: pd.DataFrame | None, test: pd.DataFrame, *options: object) -> tuple[np.ndarray, np.ndarray]:
    """Which test rows are atypical, and their scores. Without `train`, the screen starts by itself."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        common = "--product", "benchmark", "--data", folder
        if train is not None:
            train.to_csv(folder / "train.csv", index=False)
            records("train", "adulteration", folder / "train.csv", "--no-validate", *common, *options)
        test.drop(columns=["adulterant", "label"], errors="ignore").to_csv(folder / "test.csv", index=False)
        assessments = records("score", folder / "test.csv", *common)
    findings = [assessment["findings"]["adulteration"] for assessment in assessments]
    scores = np.array([finding.get("score", np.nan) for finding in findings])
    return np.array([finding["status"] == "atypical" for finding in findings]), scores


def numbers(table: pd.DataFrame) -> np.ndarray:
    return table.select_dtypes("number").to_numpy(float)


def spread(values: list[float]) -> str:
    return f"{np.mean(values):.3f}" + (
        f" ({min(values):.3f} to {max(values):.3f})" if len(values) > 1 else ""
    )


def cross_validated(table, adulterated, splits, options, plain) -> Iterator[Row]:
    """Each method's calls are pooled over the folds, then its figures averaged over the seeds."""
    flags = defaultdict(lambda: np.zeros((len(SEEDS), len(table)), bool))
    methods = {"fused": "Default", "vote": "Paper, majority vote", "weights": "Paper, F1 weights"}
    for seed in SEEDS:
        for train, test in splits(seed):
            for method, name in methods.items():
                flags[name][seed, test] = screen(
                    table.iloc[train], table.iloc[test], *options, "--method", method
                )[0]
            vote = PlainEnsemble(plain[train], adulterated[train])
            flags["Plain vote on every column"][seed, test] = vote.flags(plain[test])
    yield "Method", "F1", "Sensitivity", "False alarms"
    for name, calls in flags.items():
        f1 = spread([f1_score(adulterated, one) for one in calls])
        yield name, f1, f"{calls[:, adulterated].mean():.3f}", f"{calls[:, ~adulterated].mean():.3f}"


def lot_folds(milk: pd.DataFrame, seed: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    return StratifiedGroupKFold(5, shuffle=True, random_state=seed).split(
        milk, milk.adulterant != "none", milk.lot
    )


def labelled(data: Path) -> Iterator[Row]:
    """Spiked milk, five folds grouped by lot, false-alarm rate 0.05"""
    milk = pd.read_csv(data / "milk/adulterated.csv")
    options = *MILK_LABELS, "--false-alarm-rate", 0.05
    adulterated = (milk.adulterant != "none").to_numpy()
    return cross_validated(milk, adulterated, lambda seed: lot_folds(milk, seed), options, numbers(milk))


def normal_only(data: Path) -> Iterator[Row]:
    """Spiked milk, trained on the normal samples of two thirds of the days: ROC AUC"""
    milk = pd.read_csv(data / "milk/adulterated.csv")
    normal = milk.adulterant == "none"
    days = np.unique(milk.lot[normal])
    orders = {
        "Random days": [np.random.default_rng(s).permutation(days) for s in SEEDS],
        "Earliest days": [days],
    }
    yield "Trained on", "Default", "Mahalanobis", "Robust Mahalanobis (MCD)"
    for name, choices in orders.items():
        areas = []
        for order in choices:
            chosen = normal & milk.lot.isin(order[: len(days) * 2 // 3])
            train, test = milk[chosen], milk[~chosen]
            scale = numbers(train).std(axis=0)
            fits = (
                kind.fit(numbers(train) / scale)
                for kind in (EmpiricalCovariance(), MinCovDet(random_state=0))
            )
            scores = [screen(train, test)[1], *(fit.mahalanobis(numbers(test) / scale) for fit in fits)]
            areas.append([roc_auc_score(~normal[~chosen], score) for score in scores])
        yield name, *map(spread, np.transpose(areas).tolist())


def unseen(data: Path) -> Iterator[Row]:
    """Spiked milk, each adulterant and the tested lots held out, false-alarm rate 0.05: share flagged"""
    milk = pd.read_csv(data / "milk/adulterated.csv")
    rate, kinds = ("--false-alarm-rate", 0.05), milk.adulterant.to_numpy()
    names = sorted(set(kinds) - {"none"})
    flags = {name: np.zeros(len(milk), bool) for name in ["none", *names]}
    for train, test in lot_folds(milk, 0):
        known, new = milk.iloc[train], milk.iloc[test]
        flags["none"][test] = screen(known[known.adulterant == "none"], new, *rate)[0]
        for name in names:
            flags[name][test] = screen(known[known.adulterant != name], new, *MILK_LABELS, *rate)[0]
    yield "Held out", "Trained on the others", "Its false alarms", "Normal-only", "Its false alarms"
    for name in names:
        shares = (flags[model][kinds == kind].mean() for model in (name, "none") for kind in (name, "none"))
        yield name, *(f"{share:.3f}" for share in shares)


def strawberry(data: Path) -> Iterator[Row]:
    """Strawberry purée spectra, five random folds, false-alarm rate 0.02"""
    purees = pd.read_csv(data / "spectra/strawberry-puree.csv")
    other = (purees.label != "strawberry").to_numpy()
    return cross_validated(
        purees,
        other,
        lambda seed: StratifiedKFold(5, shuffle=True, random_state=seed).split(purees, other),
        ("--label", "label", "--normal", "strawberry", "--false-alarm-rate", 0.02),
        np.diff(numbers(purees)),
    )


def plain_pca(train: np.ndarray, test: np.ndarray) -> np.ndarray:
    """Ten components, with T2 and Q each cut at the training samples' 99.5th percentile."""
    pca = PCA(10, whiten=True, random_state=0).fit(train)

    def statistics(rows: np.ndarray) -> np.ndarray:
        scores = pca.transform(rows)
        return np.column_stack(
            [(scores**2).sum(axis=1), ((rows - pca.inverse_transform(scores)) ** 2).sum(axis=1)]
        )

    return (statistics(test) > np.quantile(statistics(train), 0.995, axis=0)).any(axis=1)


def later_dates(data: Path) -> Iterator[Row]:
    """Normal milk spectra on later dates, false-alarm rate 0.01: share flagged"""
    milk = pd.read_csv(data / "spectra/milk-mir.csv")
    points, dates = [name for name in milk if name.isdigit()], np.unique(milk.time)
    alone = milk[["id", "time", *points]]
    # Simulated: one new band, of a tenth of the height of the protein band.
    band = 0.03 * np.exp(-0.5 * ((np.array(points, float) - 1360) / 20) ** 2)
    spiked = pd.concat([milk[["id", "time"]], milk[points] + band], axis=1)
    earlier = {
        "First two thirds of the dates": milk.time < dates[len(dates) * 2 // 3],
        "First half of the dates": milk.time < dates[len(dates) // 2],
        "First 50 samples": milk.index < 50,
    }
    yield "Trained on", "Tested", "Results and spectrum", "Spectrum", "Plain PCA", "Spectrum, simulated spike"
    for name, early in earlier.items():
        calls = [screen(table[early], table[~early])[0] for table in (milk, alone)]
        calls += [
            plain_pca(numbers(alone[early]), numbers(alone[~early])),
            screen(alone[early], spiked[~early])[0],
        ]
        yield name, (~early).sum(), *(f"{flags.mean():.3f}" for flags in calls)
    rolling = [screen(None, table)[0][50:] for table in (milk, alone)]
    yield (
        "Nothing: it starts by itself",
        len(milk) - 50,
        *(f"{flags.mean():.3f}" for flags in rolling),
        "",
        "",
    )


def main(data: str, *names: str) -> None:
    parts = {
        part.__name__.replace("_", "-"): part
        for part in (labelled, normal_only, unseen, strawberry, later_dates)
    }
    for name in names or parts:
        header, *rows = parts[name](Path(data))
        print(f"{parts[name].__doc__}:\n")
        print_table(header, rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
