import msgspec
import numpy as np
import pytest
import xgboost
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier

from lotwatch.models.trees import Trees, from_sklearn, from_xgboost
from lotwatch.records.packing import pack, unpack


def table(seed, classes=3):
    """Rounded values, so that rows fall exactly on thresholds, and some missing ones."""
    rng = np.random.default_rng(seed)
    matrix = rng.normal(size=(300, 5)).round(1)
    labels = (matrix[:, 0] * 2 + matrix[:, 1] + rng.normal(size=300)).astype(int) % classes
    matrix[rng.random(matrix.shape) < 0.1] = np.nan
    return matrix, labels


@pytest.fixture(scope="module", params=[ExtraTreesClassifier, RandomForestClassifier])
def forest(request):
    return request.param(19, random_state=0).fit(*table(0))


def test_a_stored_forest_predicts_as_scikit_learn_does(forest):
    rows, _ = table(1)
    trees = unpack(pack(from_sklearn(forest.estimators_)), Trees)
    np.testing.assert_allclose(trees.predict(rows), forest.predict_proba(rows), atol=1e-12)


def test_weighted_votes_are_each_trees_choice_times_its_weight(forest):
    rows, _ = table(1)
    chosen = forest.estimators_[2:13]
    picks = np.column_stack([tree.predict(rows) for tree in chosen]).astype(int)
    weights = np.random.default_rng(0).random((len(chosen), 3))
    trees = from_sklearn(chosen)
    np.testing.assert_array_equal(trees.choices(rows), picks)
    np.testing.assert_allclose(trees.voting(weights).predict(rows), (np.eye(3)[picks] * weights).sum(axis=1))


@pytest.mark.parametrize(
    ("classes", "settings"),
    [
        (2, {"objective": "binary:logistic"}),
        (2, {"objective": "reg:squarederror"}),
        (3, {"objective": "multi:softprob", "num_class": 3}),
    ],
)
def test_a_booster_predicts_as_xgboost_does(classes, settings):
    booster = xgboost.train({**settings, "nthread": 1}, xgboost.DMatrix(*table(0, classes)), 12)
    rows, _ = table(1)
    margins = booster.predict(xgboost.DMatrix(rows), output_margin=True).reshape(len(rows), -1)
    np.testing.assert_allclose(from_xgboost(booster).predict(rows), margins, atol=1e-5)


def test_both_zeros_and_values_past_single_precision_fall_on_the_right_side():
    tree = RandomForestClassifier(1, bootstrap=False).fit([[-3], [-1], [1]], [0, 1, 2])
    rows = np.array([-np.inf, -1e300, -2, -1.999, -1e-40, -0.0, 0.0, 1e-40, 1e300, np.inf])[:, None]
    assert from_sklearn(tree.estimators_).choices(rows).ravel().tolist() == [0, 0, 0, 1, 1, 1, 1, 2, 2, 2]


def test_one_row_equals_many(forest):
    rows, _ = table(1)
    trees = from_sklearn(forest.estimators_)
    np.testing.assert_array_equal(trees.predict(rows), [trees.predict(row[None])[0] for row in rows])
    assert trees.predict(rows[:0]).shape == (0, 3)


def test_wrong_width_and_damaged_trees_are_refused(forest):
    trees = from_sklearn(forest.estimators_)
    with pytest.raises(ValueError, match="5 values"):
        trees.predict(np.zeros((1, 4)))
    with pytest.raises(msgspec.ValidationError, match="damaged"):
        unpack(pack(msgspec.structs.asdict(trees) | {"child": trees.child + 7}), Trees)
