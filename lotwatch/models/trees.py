"""Tree ensembles as plain arrays: fitted by scikit-learn or XGBoost, stored and scored without them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np

_LARGEST = np.finfo(np.float32).max
_INFINITE = np.float32(np.inf).view(np.int32)


class Trees(msgspec.Struct, frozen=True):
    """The nodes of all trees, one tree after another. The prediction is `base` plus the leaves' `values`.

    A row moves to `child`, or to `child + 1` if its value is above `threshold`. A leaf is its own child
    and has an infinite threshold. `feature` is offset by `width` where a missing value goes right.
    Thresholds are kept as the integers of `tree_kernel.to_ordinals`.
    """

    width: int
    roots: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    child: np.ndarray
    values: np.ndarray
    base: np.ndarray

    def __post_init__(self) -> None:
        # The compiled walk checks no bounds, so a damaged model must not reach it.
        nodes = np.arange(len(self.child))
        splits = self.threshold != _INFINITE
        if not (
            self.roots.dtype == self.feature.dtype == self.child.dtype == np.uint32
            and self.threshold.dtype == np.int32
            and self.feature.shape == self.threshold.shape == self.child.shape
            and self.values.shape == (len(nodes), len(self.base))
            and self.roots.max() < len(nodes)
            and self.feature.max() < 2 * self.width
            and np.where(splits, (self.child > nodes) & (self.child < nodes[-1]), self.child == nodes).all()
        ):
            raise ValueError("the stored trees are damaged: train the model again")

    def predict(self, matrix: np.ndarray) -> np.ndarray:
        """Rows by outputs: a forest's class probabilities, a booster's margins, or weighted votes."""
        return self._walk(matrix, keep_leaves=False)[0]

    def leaves(self, matrix: np.ndarray) -> np.ndarray:
        """Rows by trees: the leaf that each row reaches, as an index into `values`."""
        return self._walk(matrix, keep_leaves=True)[1]

    def choices(self, matrix: np.ndarray) -> np.ndarray:
        """Rows by trees: the index of the class that each tree of a forest picks."""
        return self.values.argmax(axis=1)[self.leaves(matrix)]

    def voting(self, weights: np.ndarray) -> "Trees":
        """The same forest, where tree t adds `weights[t, c]` to the one class c that it picks."""
        nodes, picked = np.arange(len(self.child)), self.values.argmax(axis=1)
        values = np.zeros_like(self.values)
        values[nodes, picked] = weights[np.searchsorted(self.roots, nodes, side="right") - 1, picked]
        return msgspec.structs.replace(self, values=values)

    def _walk(self, matrix: np.ndarray, *, keep_leaves: bool) -> tuple[np.ndarray, np.ndarray]:
        from lotwatch.models.tree_kernel import walk

        if matrix.ndim != 2 or matrix.shape[1] != self.width:
            raise ValueError(f"the trees expect rows of {self.width} values, not an array of {matrix.shape}")
        totals = np.zeros((len(matrix), len(self.base)))
        leaves = np.empty((len(matrix) if keep_leaves else 0, len(self.roots)), np.uint32)
        rows = np.require(matrix, np.float64, ["C", "W"])
        walk(rows, self.roots, self.feature, self.threshold, self.child, self.values, totals, leaves)
        return totals + self.base, leaves


class _Tree(NamedTuple):
    """One tree in a library's numbering: `left` is -1 at a leaf, and a row goes left when <= threshold."""

    left: np.ndarray
    right: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    missing_left: np.ndarray
    values: np.ndarray


def from_sklearn(estimators: Sequence[Any]) -> Trees:
    """Export `forest.estimators_`, or any choice of them. `predict` gives their mean class probabilities."""
    trees = []
    for tree in (estimator.tree_ for estimator in estimators):
        # scikit-learn compares single-precision values with double-precision thresholds: round down.
        exact = np.minimum(tree.threshold, _LARGEST)
        rounded = exact.astype(np.float32)
        rounded[rounded > exact] = _just_below(rounded[rounded > exact])
        missing_left, values = tree.missing_go_to_left.astype(bool), tree.value[:, 0] / len(estimators)
        trees.append(
            _Tree(tree.children_left, tree.children_right, tree.feature, rounded, missing_left, values)
        )
    return _join(trees, estimators[0].n_features_in_)


def from_xgboost(booster: Any) -> Trees:
    """Export a `Booster` with numeric splits. `predict` gives its margins (`output_margin=True`)."""
    model = msgspec.json.decode(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]
    trees = []
    for tree, output in zip(model["trees"], model["tree_info"], strict=True):
        # One field holds a split's threshold and a leaf's value.
        conditions = np.array(tree["split_conditions"], np.float32)
        values = np.zeros((len(conditions), max(model["tree_info"]) + 1))
        values[:, output] = conditions
        left, right, feature = (
            np.array(tree[k]) for k in ("left_children", "right_children", "split_indices")
        )
        missing_left = np.array(tree["default_left"], bool)
        trees.append(_Tree(left, right, feature, _just_below(conditions), missing_left, values))
    joined = _join(trees, booster.num_features())
    # The stored intercept is on a scale that depends on the objective, so measure it instead.
    probe = np.zeros((1, joined.width))
    base = booster.inplace_predict(probe, predict_type="margin").ravel() - joined.predict(probe)[0]
    return msgspec.structs.replace(joined, base=base)


def _just_below(values: np.ndarray) -> np.ndarray:
    return np.nextafter(values, np.float32(-np.inf))


def _join(trees: list[_Tree], width: int) -> Trees:
    """Renumber the nodes so that siblings are adjacent, and lay the trees end to end."""
    from lotwatch.models.tree_kernel import to_ordinals

    roots, parts, root = [], [], 0
    for tree in trees:
        splits = np.flatnonzero(tree.left >= 0)
        order = np.concatenate([[0], np.column_stack([tree.left[splits], tree.right[splits]]).ravel()])
        position = np.zeros(len(tree.left), np.int64)
        position[order] = root + np.arange(len(order))
        is_leaf = tree.left < 0
        feature = np.where(is_leaf, 0, tree.feature + width * ~tree.missing_left)
        threshold = np.where(is_leaf, np.inf, tree.threshold)
        child = np.where(is_leaf, position, position[tree.left])
        parts.append((feature[order], threshold[order], child[order], tree.values[order]))
        roots.append(root)
        root += len(order)
    feature, threshold, child, values = (np.concatenate(part) for part in zip(*parts, strict=True))
    ordinals = threshold.astype(np.float32).view(np.int32)
    to_ordinals(ordinals)
    return Trees(
        width=width,
        roots=np.array(roots, np.uint32),
        feature=feature.astype(np.uint32),
        threshold=ordinals,
        child=child.astype(np.uint32),
        values=values,
        base=np.zeros(values.shape[1]),
    )
