"""The share of samples that the rolling screens flag on real streams, with no history and no operator."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.in_process import records
from benchmarks.tables import print_header, print_row

SCREENS = ("contamination", "adulteration")


def flagged(findings: list[dict], screen: str) -> str:
    statuses = [one[screen]["status"] for one in findings]
    return f"{statuses.count('atypical') / len(statuses):.1%}" if "typical" in statuses else "not screened"


def main(folder: Path) -> None:
    dairy = pd.read_csv(folder / "milk/adulterated.csv")
    streams = {
        "One dairy's unspiked milk, 12 analytes": dairy[dairy.pop("adulterant") == "none"],
        "Irish milk, 4 analytes": pd.read_csv(folder / "spectra/milk-mir.csv").iloc[:, :6],
        "Benzo[a]pyrene in air": pd.read_csv(folder / "contaminants/bap-air.csv"),
        "Domoic acid in shellfish": pd.read_csv(folder / "contaminants/domoic-acid-shellfish.csv"),
    }
    print_header("Stream", "Samples", *SCREENS)
    with TemporaryDirectory() as scratch:
        for name, frame in streams.items():
            frame.to_csv(path := Path(scratch) / "stream.csv", index=False)
            findings = [record["findings"] for record in records("score", path, "--product", "stream")]
            print_row(name, f"{len(findings):,}", *(flagged(findings, screen) for screen in SCREENS))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
