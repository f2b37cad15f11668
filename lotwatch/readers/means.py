"""Mean rows: telling one by its values, and what it must take over from its replicates."""

import math

import numpy as np

from lotwatch.readers.dialects import Record
from lotwatch.readers.headers import Layout
from lotwatch.readers.numbers import read_number
from lotwatch.records.measurements import (
    ABOVE,
    BELOW,
    INVALID,
    LARGEST_VALUE,
    MEASURED,
    MISSING,
    NEGATIVE,
    POSITIVE,
    read_cell,
)

_MILDEST_FIRST = (MISSING, NEGATIVE, BELOW, MEASURED, INVALID, ABOVE, POSITIVE)


def cell_at(cells: list[str], at: int) -> str:
    return cells[at].strip() if at < len(cells) else ""


def result_columns(layout: Layout) -> set[int]:
    own = (layout.roles[role] for role in ("value", "outcome") if role in layout.roles)
    return {*layout.analytes, *layout.undecided, *layout.points, *own}


def completed(mean: list[str], replicates: list[Record], layout: Layout, mark: int | None) -> list[str]:
    """The Mean row, described as its last replicate is. `mark` is the column that says "Mean", if any does.

    A screen's outcome has no mean, so the gravest replicate fills a gap, and a positive always counts.
    """
    cells, results = list(mean), result_columns(layout)
    for at, cell in enumerate(map(str.strip, mean)):
        if at == mark or not (cell or at in results):
            cells[at] = cell_at(replicates[-1][1], at)
        elif at in results and not cell[:1].isdigit():
            gravest = max((cell_at(one, at) for _, one in replicates), key=_gravity)
            if gravest and (_read(cell)[0] == MISSING or _read(gravest)[0] == POSITIVE):
                cells[at] = gravest
    return cells


def _read(cell: str) -> tuple[int, float]:
    """The kind of result, and its value or 0."""
    try:
        result = read_cell(read_number(cell) if cell else None)
    except ValueError:
        return INVALID, 0
    return result.kind, 0 if math.isnan(result.value) else result.value


def _gravity(cell: str) -> tuple[int, float]:
    kind, value = _read(cell)
    return _MILDEST_FIRST.index(kind), value


def end_in_mean(records: list[Record], layout: Layout) -> bool:
    return _last_is_mean(_matrix(records, layout))


def end_in_mean_and_sd(records: list[Record], layout: Layout) -> bool:
    numbered = layout.roles.get("replicate")
    if len(records) < 4 or (numbered is not None and any(cell_at(one, numbered) for _, one in records[-2:])):
        return False
    if (matrix := _matrix(records, layout)).shape[1] < 2:
        return False
    misfit = np.abs(matrix[:-2].std(axis=0, ddof=1) - matrix[-1])
    return _last_is_mean(matrix[:-1]) and bool((misfit <= _rounding(matrix[-2]) + 0.3 * matrix[-1]).all())


def _matrix(records: list[Record], layout: Layout) -> np.ndarray:
    """Of the results that are numbers in every record."""
    columns = [*layout.analytes, *layout.undecided]
    read = [[read_number(cell_at(cells, at)) for at in columns] for _, cells in records]
    matrix = np.array([[cell if isinstance(cell, float) else np.nan for cell in row] for row in read])
    return matrix[:, (np.abs(matrix) <= LARGEST_VALUE).all(axis=0)]


def _rounding(means: np.ndarray) -> np.ndarray:
    return 0.011 + 0.002 * np.abs(means)


def _last_is_mean(matrix: np.ndarray) -> bool:
    return bool(
        matrix.size and (np.abs(matrix[:-1].mean(axis=0) - matrix[-1]) <= _rounding(matrix[-1])).all()
    )
