"""CPU time to score with a trained adulteration model, against plain scikit-learn and XGBoost calls.

Usage: python -m benchmarks.speed.adulteration DATA_FOLDER
lotwatch is timed from checked samples to findings with their reasons; the plain calls only give a vote.
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.plain_ensemble import PlainEnsemble
from benchmarks.tables import print_header, print_row
from lotwatch.detectors.adulteration import Adulteration
from lotwatch.detectors.base import Context
from lotwatch.detectors.spectra import evidence_matrix
from lotwatch.models.adulteration.supervised import NORMAL
from lotwatch.monitor.trainers import InlineTrainer
from lotwatch.profiles.profile import Profile
from lotwatch.readers import ReadOptions, read_file
from lotwatch.settings import Settings
from lotwatch.store.models import Models
from lotwatch.store.sqlite import SqliteStore
from lotwatch.store.state import State
from lotwatch.training.adulteration.fitting import Recipe, Samples, fit, prepare
from lotwatch.training.examples import read_examples

BATCH = 500
FILES = {
    "Milk, 12 analytes": ("milk/adulterated.csv", "adulterant", "none"),
    "Purée, 235 points": ("spectra/strawberry-puree.csv", "label", "strawberry"),
}


def microseconds(call: Callable[[], object], rows: int) -> float:
    """A row, in the best of five runs of at least 0.1 s."""
    call()
    runs = []
    for _ in range(5):
        start, calls = time.process_time(), 0
        while time.process_time() - start < 0.1:
            call()
            calls += 1
        runs.append((time.process_time() - start) / calls)
    return min(runs) / rows * 1e6


def detector(samples: Samples, recipe: Recipe) -> Adulteration:
    models = Models(SqliteStore())
    models.save("benchmark", Adulteration.name, fit(samples, recipe), "")
    return Adulteration(Context("benchmark", Profile(), Settings(), State(), models, InlineTrainer()))


def compare(name: str, samples: Samples) -> None:
    batch, adulterated = samples.batch, samples.classes != NORMAL
    axis = batch.spectra[0].axis if batch.spectra else None
    matrix = evidence_matrix(batch, np.arange(len(batch)), batch.analytes, axis)
    plain = PlainEnsemble(matrix, adulterated)
    detectors = [detector(samples, Recipe(method, 0.01)) for method in ("fused", "vote")]
    normal, odd = np.flatnonzero(~adulterated), np.flatnonzero(adulterated)
    loads = {
        "One normal sample": normal[:1],
        "One adulterated sample": odd[:1],
        f"{BATCH}, of which 2% adulterated": np.append(np.resize(normal, BATCH - 10), odd[:10]),
        f"{10 * BATCH}, of which 2% adulterated": np.append(np.resize(normal, 10 * BATCH - 100), odd[:100]),
        f"{BATCH}, of which half adulterated": np.append(np.resize(normal, BATCH // 2), odd[: BATCH // 2]),
    }
    for load, rows in loads.items():
        theirs = microseconds(partial(plain.flags, matrix[rows]), len(rows))
        ours = [microseconds(partial(one.assess, batch.take(rows)), len(rows)) for one in detectors]
        print_row(name, load, f"{theirs:.1f}", *(f"{cost:.1f} ({theirs / cost:.1f}x)" for cost in ours))


def main(data: str) -> None:
    print_header("Data", "Load", "Plain calls, µs a sample", "Default", "Paper's vote")
    for name, (file, label, normal) in FILES.items():
        chunks = read_file(Path(data, file), ReadOptions(product="benchmark", keep=(label,)))
        compare(name, prepare(read_examples(chunks, "benchmark", Profile(), label, None), normal, None))


if __name__ == "__main__":
    main(*sys.argv[1:])
