"""Spectra as a model needs them: on its axis, without water noise, and without baseline drift.

Axes are ascending wavenumbers in cm-1, values are absorbance, and a matrix has one spectrum a row.
Every function gives a row the same result whatever rows come with it.
"""

from functools import lru_cache
from itertools import pairwise

import numpy as np

Band = tuple[float, float]

# Liquid water absorbs nearly all the light here, so a transmission cell records noise.
WATER_BANDS: tuple[Band, ...] = ((1600.0, 1700.0), (3000.0, 3700.0))
# This band follows the air in the instrument, not the sample.
_CARBON_DIOXIDE: Band = (2280.0, 2400.0)
# Above this a mid-infrared spectrum shows water vapour and little else.
_LAST_FUNDAMENTAL = 3700.0
_LEFTOVER_POINTS = 3
# A step this many times its neighbours' is a band that was cut out, and is not interpolated across.
_GAP_STEPS = 3.5
# A water band this many times rougher than the rest of the spectrum is noise.
_NOISY_BAND = 10.0


def resample(axis: np.ndarray, values: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Interpolate spectra that share `axis` linearly onto `target`, with NaN where they do not cover it."""
    if np.array_equal(axis, target):
        return values.astype(np.float64)
    below, above, weight = _plan(_key(axis), _key(target))
    result = np.take(values, below, axis=1).astype(np.float64, copy=False)
    if weight.any():
        result += (np.take(values, above, axis=1) - result) * weight
    return result


def _key(axis: np.ndarray) -> bytes:
    return np.asarray(axis, np.float64).tobytes()


@lru_cache(maxsize=32)
def _plan(axis_key: bytes, target_key: bytes) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each target point: the source points either side and the upper one's weight, NaN if uncovered."""
    axis, target = np.frombuffer(axis_key), np.frombuffer(target_key)
    below, above = np.zeros(len(target), np.intp), np.zeros(len(target), np.intp)
    weight = np.full(len(target), np.nan)
    for part in segments(axis):
        points = axis[part]
        # Exports round their axes, so an end may fall short by up to half a step.
        slack = np.diff(points).mean() / 2 if len(points) > 1 else 0.0
        inside = slice(
            target.searchsorted(points[0] - slack), target.searchsorted(points[-1] + slack, "right")
        )
        position = np.interp(target[inside], points, np.arange(part.start, part.stop))
        below[inside], above[inside], weight[inside] = np.floor(position), np.ceil(position), position % 1
    return below, above, weight


def segments(axis: np.ndarray) -> list[slice]:
    """The stretches of an axis between the bands that were cut out of it."""
    steps = np.diff(axis)
    if len(steps) < 3:
        return [slice(0, len(axis))]
    # Judged against nearby steps, since an axis converted from wavelengths widens steadily.
    nearby = np.lib.stride_tricks.sliding_window_view(np.pad(steps, 2, mode="reflect"), 5)
    edges = [0, *(np.flatnonzero(steps > _GAP_STEPS * np.median(nearby, axis=1)) + 1).tolist(), len(axis)]
    return [slice(start, stop) for start, stop in pairwise(edges)]


def row_runs(axis: np.ndarray, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The row, first point and last point of each unbroken run in a matrix of chosen points."""
    joined = chosen[:, 1:] & chosen[:, :-1]
    joined[:, [start - 1 for start, _ in _segment_ends(_key(axis))[1:]]] = False
    opens, closes = chosen.copy(), chosen.copy()
    opens[:, 1:] &= ~joined
    closes[:, :-1] &= ~joined
    rows, first = np.divmod(np.flatnonzero(opens), len(axis))
    return rows, first, np.flatnonzero(closes) % len(axis)


def bands(axis: np.ndarray, chosen: np.ndarray) -> list[Band]:
    """The first and last wavenumber of each unbroken run of chosen points."""
    _, first, last = row_runs(axis, chosen[None])
    return list(zip(axis[first].tolist(), axis[last].tolist(), strict=True))


def describe(found: list[Band]) -> str:
    """Bands in words, such as `1600-1700, 3000-3700 cm-1`."""
    return ", ".join(f"{low:.0f}-{high:.0f}" if high > low else f"{low:.0f}" for low, high in found) + " cm-1"


def outside_water(axis: np.ndarray) -> np.ndarray:
    """Which points lie outside the water bands."""
    return ~np.any([(axis >= low) & (axis <= high) for low, high in WATER_BANDS], axis=0)


def informative(axis: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Which points to model: all but those that follow the air, and water bands that are noise here.

    Oils, powders and reflectance spectra carry signal in the water bands, so one goes only where it is far
    rougher from point to point than the rest of the spectrum, or was mostly cut out already.
    """
    keep = (axis < _CARBON_DIOXIDE[0]) | (axis > _CARBON_DIOXIDE[1])
    if axis[0] < _CARBON_DIOXIDE[0]:
        keep &= axis <= _LAST_FUNDAMENTAL
    dry = outside_water(axis)
    if not dry.all() and dry[2:-2].sum() >= 5:
        roughness = np.median(np.abs(np.diff(values - np.median(values, axis=0), n=4, axis=1)), axis=0)
        noisy = np.pad(roughness, 2, mode="edge") > _NOISY_BAND * np.median(roughness[dry[2:-2]])
        for low, high in WATER_BANDS:
            inside = (axis >= low) & (axis <= high)
            if inside.sum() <= _LEFTOVER_POINTS or noisy[inside].mean() > 0.25:
                keep &= ~inside
    return keep if keep.mean() >= 0.2 else np.ones(len(axis), bool)


def baselines(axis: np.ndarray) -> np.ndarray:
    """Orthonormal rows that span a cubic on each stretch of the axis: the shapes of instrument drift."""
    shapes = [np.empty((0, len(axis)))]
    for part in segments(axis):
        # A short stretch gets a lower order, or the baseline would swallow its bands.
        terms = min(4, (part.stop - part.start) // 12)
        shapes.append(np.zeros((terms, len(axis))))
        shapes[-1][:, part] = np.linalg.qr(np.vander(np.linspace(-1, 1, part.stop - part.start), terms))[0].T
    return np.vstack(shapes)


@lru_cache(maxsize=32)
def _segment_ends(axis_key: bytes) -> list[tuple[int, int]]:
    return [(part.start, part.stop) for part in segments(np.frombuffer(axis_key))]
