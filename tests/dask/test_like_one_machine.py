"""A cluster gives the models and the warnings of one machine, or refuses by name."""

import datetime as dt
import warnings

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import weald
from tests.dask.clusters import assert_same_model, in_partitions
from weald.dask import targets

pytestmark = pytest.mark.usefixtures("client")

rng = np.random.default_rng(0)
N = 600
X = rng.random((N, 3))
LABELS, WEIGHTS = (rng.random(N) < 0.05 + 0.4 * X[:, 0]).astype(int), rng.integers(0, 4, N) * 0.7
CHUNKS = (50, 250, 300)


def spread(*arrays):
    return [da.from_array(each, (CHUNKS, *each.shape[1:])) for each in arrays]


def with_warnings(fit, *arguments):
    with warnings.catch_warnings(record=True, action="always") as caught:
        return fit(*arguments), [str(each.message) for each in caught if each.category is UserWarning]


@pytest.mark.parametrize("weights", [[], [WEIGHTS]])
@pytest.mark.parametrize(
    "model",
    [
        weald.RandomForestClassifier(4, class_weight={0: 1, 1: 20}),
        weald.RandomForestClassifier(4, class_weight="balanced_subsample"),
        weald.ExtraTreesClassifier(4, class_weight={0: 1, 1: 20}),
        weald.BaggingClassifier(n_estimators=4, bootstrap=False, max_samples=0.5, class_weight={0: 9, 1: 1}),
        weald.RandomForestRegressor(4, criterion="poisson"),
        weald.GradientBoostingRegressor(n_estimators=3, loss="poisson"),
    ],
)
def test_weights_mean_the_same(model, weights):
    model = clone(model).set_params(random_state=0)
    expected = clone(model).fit(X, LABELS, *weights)
    weald.dask.fit(model, *spread(X, LABELS, *weights))
    np.testing.assert_allclose(*(getattr(each, "predict_proba", each.predict)(X) for each in (model, expected)))


@pytest.mark.parametrize(
    "model", [weald.GradientBoostingClassifier(random_state=0), weald.GradientBoostingRegressor(loss="poisson")]
)
def test_a_kind_of_row_too_rare_to_hold_out(model):
    y = (np.arange(N) == 77).astype(int)
    with pytest.warns(UserWarning, match="too rare to hold out, with 1 of the 600 rows.*number of rounds is 1\\."):
        weald.dask.fit(model, *spread(X, y))
    answers = model.predict_proba(X)[:, 1] if hasattr(model, "classes_") else model.predict(X)
    assert 0.5 / N < np.median(answers) < 2 / N


@pytest.mark.parametrize("n_sampled", [N, 100])
@pytest.mark.parametrize("wild", [{}, {400: 1e6}, {320: -1e6, 599: 1e5}, {400: 11.0}])
def test_wild_targets_are_named_by_the_callers_row(wild, n_sampled, monkeypatch):
    monkeypatch.setattr(targets, "_SAMPLE_ROWS", n_sampled)
    y, weights = X[:, 0].copy(), np.where((np.arange(N) < 50) | (np.arange(N) % 7 == 0), 0.0, 1)
    y[list(wild)] = list(wild.values())
    model = weald.GradientBoostingRegressor(n_estimators=1)
    expected = with_warnings(clone(model).fit, X, y, weights)[1]
    assert with_warnings(weald.dask.fit, model, *spread(X, y, weights))[1] == expected
    assert bool(expected) == any(abs(value) > 100 for value in wild.values())


def test_ordered_categories_zones_and_empty_columns():
    hours = pd.date_range("2024-03-01", periods=N, freq="h", tz="America/New_York")
    offsets = [dt.timezone(dt.timedelta(hours=1 + (row >= 300))) for row in range(N)]
    table = pd.DataFrame(
        {
            "size": pd.Categorical.from_codes(np.arange(N) // 200, ["S", "M", "L", "XL"], ordered=True),
            "local": hours,
            "mixed": pd.Series(
                [each.astimezone(zone) for each, zone in zip(hours, offsets, strict=True)], dtype=object
            ),
            "empty": np.nan,
        }
    )
    y, model = pd.Series(X[:, 0] + (hours.hour == 9)), weald.RandomForestRegressor(3, random_state=0)
    expected = with_warnings(clone(model).fit, table, y)
    found = with_warnings(weald.dask.fit, model, in_partitions(table, [300]), in_partitions(y, [300]))
    assert_same_model(found[0], expected[0])
    assert found[1] == expected[1] != []


class WithOwnFit(weald.RandomForestRegressor):
    def fit(self, X, y):
        return super().fit(X, np.log1p(y))


@pytest.mark.parametrize(
    ("model", "name"),
    [(weald.BaggingRegressor(bootstrap_features=True), "bootstrap_features"), (WithOwnFit(), "fit of WithOwnFit")],
)
def test_what_a_cluster_cannot_do_is_refused_by_name(model, name):
    with pytest.raises(ValueError, match=name):
        weald.dask.fit(model, *spread(X, LABELS))
