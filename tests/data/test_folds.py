import numpy as np
import pytest
from sklearn.model_selection import GroupKFold, KFold, LeaveOneGroupOut, PredefinedSplit, TimeSeriesSplit

from weald.data.folds import hold_out, inner_folds, make_folds
from weald.data.training import prepare
from weald.tasks import Classification, Regression


def rows(y, classify=True, **options):
    return prepare(np.zeros((len(y), 1)), y, Classification if classify else Regression, **options)


def listed(folds):
    return [(train.tolist(), test.tolist()) for train, test in folds]


@pytest.mark.parametrize("seed", range(40))
def test_any_rows_are_split_whole_and_without_leaks(seed):
    rng = np.random.default_rng(seed)
    n = rng.integers(2, 50)
    y, groups = rng.geometric(0.5, n), rng.geometric(0.3, n) if seed % 2 else np.arange(n)
    data = rows(y, groups=groups if seed % 2 else None)
    folds = inner_folds(data, "auto", n_folds=5, seed=seed)
    assert len(folds) == min(5, len(set(groups)))
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(n))
    if single := hold_out(data, "auto", fraction=0.3, seed=seed):
        assert set(y[single[0]]) == set(y)
        folds.append(single)
    for train, test in folds:
        assert 0 < len(test) < n
        assert train.tolist() == sorted(set(range(n)) - set(test))
        assert not set(groups[train]) & set(groups[test])


@pytest.mark.parametrize("groups", [None, np.arange(200) // 4])
def test_classes_are_spread_evenly_and_the_seed_decides_how(groups):
    y = np.repeat(["a", "b", "c"], [140, 40, 20])
    folds = make_folds(y, groups, True, 5, 0)
    assert [np.unique(y[test], return_counts=True)[1].tolist() for _, test in folds] == [[28, 8, 4]] * 5
    assert listed(folds) == listed(make_folds(y, groups, True, 5, 0)) != listed(make_folds(y, groups, True, 5, 1))
    _, test = hold_out(rows(y, groups=groups), "auto", fraction=0.2, seed=0)
    assert np.unique(y[test], return_counts=True)[1].tolist() == [28, 8, 4]


@pytest.mark.parametrize("seed", range(5))
def test_a_giant_group_gets_a_fold_to_itself_and_is_not_held_out(seed):
    data = rows(np.zeros(100), classify=False, groups=np.maximum(np.arange(100), 59))
    assert sorted(len(test) for _, test in inner_folds(data, 3, n_folds=5, seed=seed)) == [20, 20, 60]
    assert len(hold_out(data, "auto", fraction=0.3, seed=seed)[1]) < 20


def test_there_is_no_split_of_one_row_or_one_group():
    for data in (rows([1]), rows([0, 1, 0], groups=[7, 7, 7])):
        assert inner_folds(data, "auto", n_folds=5, seed=0) == []
        assert hold_out(data, "auto", fraction=0.2, seed=0) is None


@pytest.mark.parametrize("cv", [TimeSeriesSplit(3), KFold(3), GroupKFold(3), LeaveOneGroupOut()])
def test_a_splitter_is_obeyed(cv):
    y, groups = np.arange(12) % 2, np.arange(12)
    expected = listed(cv.split(y, y, groups if "Group" in type(cv).__name__ else None))
    assert listed(inner_folds(rows(y, groups=groups), cv, n_folds=5, seed=0)) == expected
    assert listed([hold_out(rows(y, groups=groups), cv, fraction=0.1, seed=0)]) == expected[-1:]


@pytest.mark.parametrize("cv", [[([3, 0, 1], [4, 2])], PredefinedSplit([-1, -1, 0, -1, 0])])
def test_given_rows_are_the_callers_even_after_some_were_deleted(cv):
    data = rows([0, 1, 0, 1, 0], sample_weight=[1, 0, 1, 1, 1])
    assert listed(inner_folds(data, cv, n_folds=5, seed=0)) == [([0, 2], [1, 3])]


@pytest.mark.parametrize("cv", [1, True, 2.5, "five", None, [], [1, 2], [([0], [9])], [([0, 1], [1])], KFold(2)])
def test_a_bad_or_leaking_cv_is_refused(cv):
    with pytest.raises(ValueError, match=r"^cv "):
        inner_folds(rows([0, 1, 0, 1], groups=[0, 1, 1, 2]), cv, n_folds=5, seed=0)
