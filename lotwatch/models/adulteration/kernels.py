"""Compiled loops. Unlike a BLAS product, they give a row the same bits whatever rows come with it."""

import numpy as np

from lotwatch.models.compiled import kernel

# Sums may be reordered to use vector instructions, but NaN must still be seen.
_compiled = kernel(fastmath={"reassoc", "contract", "nsz"})
_in_order = kernel(fastmath={"contract"})
# Standardised values are clipped here, so that their squares fit single precision.
_FARTHEST = 1e12


@_compiled
def project(rows: np.ndarray, baselines: np.ndarray, scale: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Each row, less its baselines and scaled, along each direction; in a last column, its squared length."""
    result = np.empty((len(rows), len(directions) + 1))
    standard = np.empty(len(scale))
    for row in range(len(rows)):
        for point in range(len(scale)):
            standard[point] = min(max(rows[row, point], -_FARTHEST), _FARTHEST)
        _remove(standard, baselines, len(baselines))
        length = 0.0
        for point in range(len(scale)):
            standard[point] /= scale[point]
            length += standard[point] * standard[point]
        result[row, -1] = length
        for direction in range(len(directions)):
            total = 0.0
            for point in range(len(scale)):
                total += standard[point] * directions[direction, point]
            result[row, direction] = total
    return result


@_in_order
def products(rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Summed in order, four terms a pass."""
    width = len(matrix)
    result, bounded = np.zeros((len(rows), matrix.shape[1])), np.empty(width)
    for row in range(len(rows)):
        out = result[row]
        for inner in range(width):
            bounded[inner] = min(max(rows[row, inner], -_FARTHEST), _FARTHEST)
        for inner in range(0, width - 3, 4):
            a, b, c, d = bounded[inner], bounded[inner + 1], bounded[inner + 2], bounded[inner + 3]
            p, q, r, s = matrix[inner], matrix[inner + 1], matrix[inner + 2], matrix[inner + 3]
            for column in range(len(out)):
                out[column] = out[column] + a * p[column] + b * q[column] + c * r[column] + d * s[column]
        for inner in range(width - width % 4, width):
            value, line = bounded[inner], matrix[inner]
            for column in range(len(out)):
                out[column] += value * line[column]
    return result


@_compiled
def _remove(vector: np.ndarray, basis: np.ndarray, count: int) -> None:
    """Take out of `vector` its part along the first `count` orthonormal rows of `basis`."""
    for direction in range(count):
        along = 0.0
        for axis in range(len(vector)):
            along += vector[axis] * basis[direction, axis]
        for axis in range(len(vector)):
            vector[axis] -= along * basis[direction, axis]


@_compiled
def _whiten(row: np.ndarray, whitening: np.ndarray, point: np.ndarray, unknown: np.ndarray) -> int:
    """Fill `point`, and `unknown` with a basis of the directions that missing values leave open."""
    width, missing = len(row), 0
    for axis in range(width):
        point[axis] = 0.0
    for column in range(width):
        if np.isnan(row[column]):
            for axis in range(width):
                unknown[missing, axis] = whitening[column, axis]
            _remove(unknown[missing], unknown, missing)
            length = 0.0
            for axis in range(width):
                length += unknown[missing, axis] ** 2
            for axis in range(width):
                unknown[missing, axis] /= np.sqrt(length)
            missing += 1
        else:
            value = min(max(row[column], -_FARTHEST), _FARTHEST)
            for axis in range(width):
                point[axis] += value * whitening[column, axis]
    # The shortest point that agrees with the known values is their conditional mean.
    _remove(point, unknown, missing)
    return missing


@_in_order
def _squared_distances(points: np.ndarray, row: int, others: np.ndarray, squares: np.ndarray) -> None:
    """Fill the two rows of `squares`, for this point and the next, with one for each column of `others`.

    Two points and four axes a pass, to spare loads and stores.
    """
    width, count = others.shape
    one, two, of_one, of_two = points[row], points[min(row + 1, len(points) - 1)], squares[0], squares[1]
    for other in range(count):
        of_one[other] = of_two[other] = 0.0
    for axis in range(0, width - 3, 4):
        p, q = _four(one, axis), _four(two, axis)
        first, second, third, fourth = others[axis], others[axis + 1], others[axis + 2], others[axis + 3]
        for other in range(count):
            given = first[other], second[other], third[other], fourth[other]
            of_one[other] += _squared_gap(p, given)
            of_two[other] += _squared_gap(q, given)
    for axis in range(width - width % 4, width):
        a, b, first = np.float32(one[axis]), np.float32(two[axis]), others[axis]
        for other in range(count):
            x, y = a - first[other], b - first[other]
            of_one[other] += x * x
            of_two[other] += y * y


@_compiled
def _four(point: np.ndarray, at: int) -> tuple[np.float32, ...]:
    single = np.float32
    return single(point[at]), single(point[at + 1]), single(point[at + 2]), single(point[at + 3])


@_in_order
def _squared_gap(p: tuple[np.float32, ...], q: tuple[np.float32, ...]) -> np.float32:
    w, x, y, z = p[0] - q[0], p[1] - q[1], p[2] - q[2], p[3] - q[3]
    return w * w + x * x + y * y + z * z


@_compiled
def offsets(rows: np.ndarray, whitening: np.ndarray, prototypes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row whitened, and its offset from the nearest prototype (a column), on the values it has."""
    width, count = prototypes.shape
    points, result = np.empty(rows.shape), np.empty(rows.shape)
    unknown, missing = np.empty((2, width, width)), np.empty(2, np.intp)
    squares = np.empty((2, count), np.float32)
    # Positive floats sort as their bits do, and a minimum of integers vectorises where one of floats cannot.
    bits = squares.view(np.int32)
    for row in range(len(rows)):
        turn = row % 2
        if turn == 0:
            for at in range(min(2, len(rows) - row)):
                missing[at] = _whiten(rows[row + at], whitening, points[row + at], unknown[at])
            _squared_distances(points, row, prototypes, squares)
        best = np.int64(1) << 62
        for other in range(count):
            best = min(best, (np.int64(bits[turn, other]) << 24) | other)
        for axis in range(width):
            result[row, axis] = points[row, axis] - prototypes[axis, best & 0xFFFFFF]
        _remove(result[row], unknown[turn], missing[turn])
    return points, result


@_compiled
def _decay(values: np.ndarray) -> None:
    """exp(-value) in place, as the 64th power of a Taylor series: the library's exp does not vectorise."""
    for at in range(len(values)):
        x = (values[at] if values[at] < 30.0 else 30.0) * (-1 / 64)
        power = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120)))))
        for _ in range(6):
            power *= power
        values[at] = power


@_compiled
def gaussian_sums(rows: np.ndarray, landmarks: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each row of `weights`, the weighted sum of exp(-squared distance) to the landmarks (columns)."""
    result, squares = np.empty((len(rows), len(weights))), np.empty((2, landmarks.shape[1]), np.float32)
    for row in range(len(rows)):
        if row % 2 == 0:
            _squared_distances(rows, row, landmarks, squares)
        similarity = squares[row % 2]
        _decay(similarity)
        for output in range(len(weights)):
            total, weight = np.float32(0.0), weights[output]
            for other in range(len(similarity)):
                total += similarity[other] * weight[other]
            result[row, output] = total
    return result
