import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from lotwatch.training.folds import grouped_folds, later_rows, numbered_groups


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 8)), min_size=1, max_size=40))
def test_a_group_is_never_split(rows):
    classes, groups = np.array(rows).T
    folds = grouped_folds(classes, groups)
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))


def test_groups_fill_every_fold_and_a_row_with_no_name_stands_alone():
    groups = numbered_groups(["a", None, "b", "a", None, "c", "b"])
    assert groups.tolist() == [0, 1, 2, 0, 3, 4, 2]
    assert set(grouped_folds(np.zeros(7, int), groups)) == set(range(5))


def test_without_groups_each_class_is_spread_evenly():
    classes = np.repeat([0, 1], [40, 10])
    assert np.bincount(grouped_folds(classes, None)[classes == 1]).tolist() == [2] * 5


def test_later_rows_are_whole_days():
    later = later_rows(np.array([5, 0, 2.5, 2.1, 1, 4.9, 4.1, 3]) * 86_400)
    assert later.tolist() == [1, 0, 0, 0, 0, 1, 1, 0]
    assert later_rows(np.array([0, np.nan, 1e6, 2e6])) is None
