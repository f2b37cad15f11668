"""A batch's spectra as matrices."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from lotwatch.models.spectra import resample
from lotwatch.records.batch import Batch
from lotwatch.records.spectra import Spectrum

_MOST_MODEL_POINTS = 2048


def by_axis(spectra: Sequence[Spectrum | None] | None) -> Iterator[tuple[np.ndarray, list[int], np.ndarray]]:
    """Each axis, the rows that have a spectrum on it, and their values."""
    groups: dict[int, tuple[np.ndarray, list[int], list[np.ndarray]]] = {}
    for row, spectrum in enumerate(spectra or ()):
        if spectrum is not None:
            _, rows, values = groups.setdefault(id(spectrum.axis), (spectrum.axis, [], []))
            rows.append(row)
            values.append(spectrum.values)
    for axis, rows, values in groups.values():
        yield axis, rows, np.array(values)


def on_axis(spectra: Sequence[Spectrum | None], target: np.ndarray) -> np.ndarray:
    """One row a spectrum, resampled to `target`, with NaN wherever it has no value."""
    parts = [(rows, resample(axis, values, target)) for axis, rows, values in by_axis(spectra)]
    if len(parts) == 1 and len(parts[0][0]) == len(spectra):
        return parts[0][1]
    matrix = np.full((len(spectra), len(target)), np.nan)
    for rows, values in parts:
        matrix[rows] = values
    return matrix


def has_results(batch: Batch, fewest: int = 1) -> np.ndarray:
    return np.asarray(np.count_nonzero(~np.isnan(batch.numbers()), axis=1) >= fewest)


def has_spectrum(batch: Batch) -> np.ndarray:
    if batch.spectra is None:
        return np.zeros(len(batch), bool)
    return np.array([spectrum is not None for spectrum in batch.spectra], bool)


def commonest_axis(spectra: Sequence[Spectrum | None]) -> np.ndarray:
    """The axis for a model of these spectra: the one that most are on, thinned if it is very fine."""
    [(commonest, _)] = Counter(spectrum.axis.tobytes() for spectrum in spectra if spectrum).most_common(1)
    axis = np.frombuffer(commonest)
    return axis[:: math.ceil(len(axis) / _MOST_MODEL_POINTS)].copy()


def evidence_matrix(
    batch: Batch, rows: np.ndarray, analytes: tuple[str, ...], axis: np.ndarray | None
) -> np.ndarray:
    """The rows as a model takes them: these analytes, then the spectrum on this axis."""
    numbers = batch.numbers(analytes)[rows]
    if axis is None or batch.spectra is None:
        return numbers
    spectra = on_axis([batch.spectra[row] for row in rows.tolist()], axis)
    return np.hstack([numbers, spectra]) if analytes else spectra
