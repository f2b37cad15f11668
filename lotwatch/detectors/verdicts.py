"""Verdicts that were reached in parts."""

import numpy as np

from lotwatch.detectors.base import Verdicts
from lotwatch.records.batch import span_of


def place(verdicts: Verdicts, rows: np.ndarray, part: Verdicts) -> None:
    """Put the verdicts on some rows among those on the whole batch."""
    verdicts.levels[rows] = part.levels
    if (span := span_of(rows)) and len(part.findings) == len(rows):
        verdicts.findings[span] = part.findings
        return
    for row, finding in zip(rows.tolist(), part.findings, strict=True):
        verdicts.findings[row] = finding
