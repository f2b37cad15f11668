"""The compiled walk behind `Trees`. It stands apart so that importing `trees` does not load numba."""

import numpy as np

from lotwatch.models.compiled import kernel

_LARGEST = float(np.finfo(np.float32).max)
# Rows that pass through a few trees together, while those trees are in the processor's cache.
_BLOCK_ROWS = 128
# Trees walked side by side. Their steps are independent and have no branch, so the processor overlaps them.
_LANES = 8


@kernel
def to_ordinals(bits: np.ndarray) -> None:
    """Turn the bits of single-precision values, in place, into integers that sort as the values do.

    Each step of a walk waits for a comparison, and that of integers answers sooner.
    """
    for at in range(len(bits)):
        bits[at] = -(bits[at] & 0x7FFFFFFF) if bits[at] < 0 else bits[at]


@kernel
def walk(
    rows: np.ndarray,
    roots: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    child: np.ndarray,
    values: np.ndarray,
    totals: np.ndarray,
    leaves: np.ndarray,
) -> None:
    """Fill `leaves` if it has rows; otherwise add each leaf's values to `totals`, in the trees' order."""
    count, width = rows.shape
    # Each value twice: a missing one is lowest in the first copy and highest in the second.
    block = np.empty((min(count, _BLOCK_ROWS), 2 * width), np.float32)
    ordinals, nodes = block.view(np.int32), np.empty(_LANES, np.uint32)
    for start in range(0, count, _BLOCK_ROWS):
        size = min(_BLOCK_ROWS, count - start)
        for row in range(size):
            for column in range(width):
                value = rows[start + row, column]
                bounded = min(max(value, -_LARGEST), _LARGEST)
                block[row, column] = -np.inf if np.isnan(value) else bounded
                block[row, width + column] = np.inf if np.isnan(value) else bounded
            to_ordinals(ordinals[row])
        for first in range(0, len(roots), _LANES):
            lanes = min(_LANES, len(roots) - first)
            for row in range(size):
                own = ordinals[row]
                for lane in range(_LANES):
                    nodes[lane] = roots[first + min(lane, lanes - 1)]
                moved = True
                while moved:
                    moved = False
                    for lane in range(_LANES):
                        node = nodes[lane]
                        for _ in range(2):  # Two steps to each test for the end.
                            before = node
                            node = np.uint32(child[node] + np.uint32(own[feature[node]] > threshold[node]))
                        moved |= node != before
                        nodes[lane] = node
                if len(leaves):
                    for lane in range(lanes):
                        leaves[start + row, first + lane] = nodes[lane]
                    continue
                for output in range(totals.shape[1]):
                    total = 0.0
                    for lane in range(lanes):
                        total += values[nodes[lane], output]
                    totals[start + row, output] += total
