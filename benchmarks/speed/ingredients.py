"""Time and memory to train on a catalogue, and the time of one query, on one core.

    python -m benchmarks.speed.ingredients DATA_FOLDER

The one-brand catalogues are made from the real lists, repeated where there are too few. If nothing is
quadratic, four times the products take at most about four times as long.
"""

import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from benchmarks.catalogues import Shop, read_catalogue
from benchmarks.costs import cost_of
from benchmarks.tables import print_table
from lotwatch.cli.catalogues import load_model
from lotwatch.detectors.ingredients.checks import Checker
from lotwatch.detectors.ingredients.substitutes import Finder
from lotwatch.records.messages import Label
from lotwatch.records.names import CATALOGUE

QUERIES = 300


def training_cost(shop, rows):
    """CPU seconds, wall seconds and peak gigabytes of the command."""
    wall, cpu, peak = cost_of(shop.command("train", "ingredients", shop.file(rows)), OMP_NUM_THREADS="1")
    return f"{cpu:.0f}", f"{wall:.0f}", f"{peak / 1e9:.2f}"


def milliseconds(query, inputs):
    """The median, the 99th percentile and the slowest, in CPU time."""
    times = []
    for given in inputs:
        started = time.process_time()
        query(given)
        times.append(1000 * (time.process_time() - started))
    return " / ".join(f"{value:.1f}" for value in np.quantile(times, [0.5, 0.99, 1]))


def query_costs(shop, rows):
    version, model = load_model(CATALOGUE, shop.folder, None)
    checker, finder = Checker(model, version, 0.01), Finder(model, model.stock, model.networks.names)
    checker.check([Label(rows[0]["ingredients"], brand=rows[0]["brand"])], {})  # Loading includes scipy.
    finder.substitutes(rows[0]["id"], ("salt",), 5)
    sample = [rows[at] for at in np.random.default_rng(0).integers(len(rows), size=QUERIES)]
    # Known and new brands alternate, since they take different paths.
    labels = [
        Label(row["ingredients"], brand=row["brand"] if at % 2 else "new") for at, row in enumerate(sample)
    ]
    queries = zip(sample, cycle(model.networks.targets))
    return (
        milliseconds(lambda label: checker.check([label], {}), labels),
        milliseconds(lambda query: finder.substitutes(query[0]["id"], query[1:], 5), queries),
    )


def one_brand(rows, count):
    return [row | {"id": str(at), "brand": "one"} for at, row in enumerate(islice(cycle(rows), count))]


def measure(name, products):
    with tempfile.TemporaryDirectory() as scratch:
        shop = Shop(Path(scratch))
        return [name, f"{len(products):,}", *training_cost(shop, products), *query_costs(shop, products)]


def main(folder):
    rows = read_catalogue(folder)
    catalogues = {
        "US branded foods": rows,
        "One large brand": one_brand(rows, 10_000),
        "One brand, a tenth the size": one_brand(rows, 1000),
    }
    header = ["Catalogue", "Products", "Training, CPU s", "Wall s", "Peak GB"]
    print_table(
        [*header, "Check, ms (median / 99% / slowest)", "Substitutes, ms (the same)"],
        map(measure, catalogues, catalogues.values()),
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
