"""Copies of rows, and several rows for each person."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import log_loss

import weald
from weald.data.folds import hold_out, inner_folds
from weald.data.training import prepare
from weald.tasks import Classification


def defaults(n_rows, rng):
    X = rng.normal(size=(n_rows, 5)).round(1)
    return X, X[:, 0] + rng.logistic(size=n_rows) > 2


def oversampled(X, y, rng):
    rows = np.r_[np.flatnonzero(~y), rng.choice(np.flatnonzero(y), np.count_nonzero(~y))]
    return X[rows], y[rows], rows


def test_on_an_oversampled_table_the_held_out_loss_is_near_the_true_one():
    rng = np.random.default_rng(0)
    (X, y, _), (new, new_y, _) = (oversampled(*defaults(n_rows, rng), rng) for n_rows in (800, 8000))
    model = weald.GradientBoostingClassifier(random_state=0).fit(X, y)
    assert model.n_estimators_ < 100
    assert model.validation_loss_.min() == pytest.approx(log_loss(new_y, model.predict_proba(new)), abs=0.07)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array, lambda X: np.where(X > 1, np.nan, X)])
def test_no_inner_split_parts_copies(container):
    rng = np.random.default_rng(1)
    X, y, originals = oversampled(*defaults(300, rng), rng)
    data = prepare(container(np.c_[X, X[:, ::-1]]), y, Classification)
    for train, test in [*inner_folds(data, "auto", n_folds=5, seed=0), hold_out(data, "auto", fraction=0.2, seed=0)]:
        assert not set(originals[train]) & set(originals[test])


@pytest.mark.parametrize("n_copies", [1, 8])
def test_rows_that_are_equal_by_nature_are_shuffled_like_any(n_copies):
    rng = np.random.default_rng(2)
    X = np.tile(rng.integers(4, size=(1000, 2)), n_copies)
    data = prepare(X, rng.random(1000) < rng.random((4, 4))[X[:, 0], X[:, 1]], Classification)
    for train, _ in inner_folds(data, "auto", n_folds=5, seed=0):
        assert len(np.unique(X[train], axis=0)) == 16


def panel(own_effect, seed=0):
    rng = np.random.default_rng(seed)
    people = pd.DataFrame(rng.normal(size=(400, 5)), columns=["income", "height", "weight", "age", "unknown"])
    table = people.loc[np.repeat(np.arange(400), 5)].assign(year=np.tile(np.arange(5), 400))
    return table, table.age + own_effect * table.pop("unknown") + 0.5 * rng.normal(size=2000)


@pytest.mark.parametrize("is_shuffled", [False, True])
def test_several_rows_a_person_get_a_warning_that_groups_end(is_shuffled):
    (X, y), model = panel(1), weald.GradientBoostingRegressor(effort="quick", learning_rate=0.5, random_state=0)
    rows = np.random.default_rng(0).permutation(2000) if is_shuffled else np.arange(2000)
    with pytest.warns(UserWarning, match="one person or thing: they share 'income'.*pass groups"):
        flattered = model.fit(X.iloc[rows], y.iloc[rows]).validation_loss_.min()
    assert model.fit(X, y, groups=X.index).validation_loss_.min() > 1.5 * flattered


@pytest.mark.parametrize("seed", range(3))
def test_people_with_no_effect_of_their_own_get_no_warning(seed, recwarn):
    weald.GradientBoostingRegressor(effort="quick", random_state=0).fit(*panel(0, seed))
    assert not recwarn.list
