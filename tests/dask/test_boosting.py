import logging

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone

import weald
from tests.dask.clusters import assert_same_model, awkward_table, in_partitions
from weald import GradientBoostingClassifier, GradientBoostingRegressor
from weald.dask import bins
from weald.dask.table import row_uniforms

pytestmark = pytest.mark.usefixtures("client")

X, NUMBERS, LABELS = awkward_table()
CUTS = [0, 150, 300, 300, 520, 900]
RNG = np.random.default_rng(1)
WEIGHTS = {
    "none": None,
    "whole": pd.Series(RNG.integers(0, 4, 900) * (np.arange(900) >= 150)),  # all zero in a partition
    "fractions": pd.Series(np.where(np.arange(900) < 520, 1, RNG.exponential(size=900))),  # whole on one worker
}


def fit_both_ways(kind, y, weights=None, **parameters):
    parameters = {"n_estimators": 4, "min_samples_leaf": 5, "random_state": 0} | parameters
    spread = [None if part is None else in_partitions(part, CUTS) for part in (X, y, weights)]
    return weald.dask.fit(kind(**parameters), *spread), kind(**parameters).fit(X, y, weights)


@pytest.mark.parametrize("weights", WEIGHTS)
def test_classes_get_the_model_of_one_machine(weights):
    assert_same_model(*fit_both_ways(GradientBoostingClassifier, LABELS, WEIGHTS[weights]))


@pytest.mark.parametrize(
    ("loss", "weights"),
    [
        ({"loss": "squared_error"}, "fractions"),
        ({"loss": "absolute_error"}, "none"),
        ({"loss": "huber"}, "whole"),
        ({"loss": weald.losses.Huber(delta=100.0)}, "whole"),
        ({"loss": "squared_error", "splitter": "mixed"}, "none"),
        ({"loss": "quantile", "quantile": [0.1, 0.75]}, "fractions"),
        ({"loss": "poisson"}, "none"),
    ],
    ids=str,
)
def test_each_loss_gets_the_model_of_one_machine(loss, weights):
    y = NUMBERS.clip(0) * (NUMBERS.index >= 520) if loss["loss"] == "poisson" else NUMBERS  # all 0 on one worker
    assert_same_model(*fit_both_ways(GradientBoostingRegressor, y, WEIGHTS[weights], **loss))


@pytest.mark.parametrize(
    "settings",
    [
        {"max_depth": 3, "class_weight": "balanced"},
        {"vector_leaves": True, "subsample": 0.8},
        {"max_leaf_nodes": None, "max_bins": None, "min_samples_leaf": 30},
        {"subsample": 0.6, "max_features": 3, "splitter": "random", "n_jobs": 2},
        {"monotonic_cst": {"x": 1}, "l1_regularization": 0.5, "max_leaf_nodes": 7, "loss": "exponential"},
    ],
    ids=str,
)
def test_each_setting_gets_the_model_of_one_machine(settings):
    assert_same_model(*fit_both_ways(GradientBoostingClassifier, NUMBERS > 1, **settings))


def test_a_loss_without_a_hessian_is_searched_across_the_workers():
    class LogCosh(weald.losses.Loss):
        def value(self, y, raw):
            return np.log(np.cosh(raw - y))

        def gradient(self, y, raw):
            return np.tanh(raw - y)

    assert_same_model(*fit_both_ways(GradientBoostingRegressor, NUMBERS, loss=LogCosh(), n_estimators=2))


def test_the_default_stops_on_one_hold_out_as_one_machine_would(tmp_path):
    model = GradientBoostingRegressor(learning_rate=0.5, random_state=0)
    weald.dask.fit(model, in_partitions(X, CUTS), in_partitions(NUMBERS, CUTS))
    is_held = row_uniforms("hold-out", model._seed(), 0, len(X)) < 0.1
    (shape,) = model.recipe_.drop(columns=["share", "n_estimators", "n_folds", "held_out_loss"]).to_dict("records")
    shape = {name: value for name, value in shape.items() if name in model.get_params()}
    local = GradientBoostingRegressor(**shape, random_state=0)
    local.set_params(n_estimators=3000, early_stopping=True, cv=[(~is_held, is_held)]).fit(X, NUMBERS)
    assert_same_model(model, local)
    np.testing.assert_allclose(model.validation_loss_, local.validation_loss_, rtol=1e-12)
    assert model.n_estimators_ == np.argmin(model.validation_loss_) + 1 < len(model.validation_loss_)
    model.save(tmp_path / "model.weald")
    np.testing.assert_array_equal(weald.load(tmp_path / "model.weald").predict(X), local.predict(X))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_bins_from_a_sample_keep_rare_values_and_ignore_the_partitions(monkeypatch, form):
    monkeypatch.setattr(bins, "SAMPLE_ROWS", 500)
    table = np.random.default_rng(0).integers(0, 8, (12_000, 4)).astype(np.float32)
    table[:, 2], table[77, 2], table[9000, 3] = 0, 1, np.nan
    y = table[:, 0] * table[:, 1] + 1000 * table[:, 2] - 1000 * np.isnan(table[:, 3])
    settings = {"n_estimators": 3, "min_samples_leaf": 1, "random_state": 0}
    spread = da.from_array(table, (5000, -1)).map_blocks(form, meta=form(table[:0]))
    model = weald.dask.fit(GradientBoostingRegressor(**settings), spread, da.from_array(y, 1700))
    assert_same_model(model, GradientBoostingRegressor(**settings).fit(table, y))
    with pytest.raises(ValueError, match="max_bins=None"):
        weald.dask.fit(GradientBoostingRegressor(max_bins=None), spread, da.from_array(y))


@pytest.mark.parametrize("shape", [{"max_leaf_nodes": 63}, {"max_depth": 6}], ids=str)
def test_a_tree_takes_far_fewer_round_trips_than_splits(caplog, shape):
    table = np.random.default_rng(0).normal(size=(5000, 6))
    y = np.sin(2 * table).sum(axis=1)
    with caplog.at_level(logging.INFO, "weald.dask"):
        model = GradientBoostingRegressor(n_estimators=5, **shape)
        weald.dask.fit(model, da.from_array(table, (2500, 2)), da.from_array(y))
    (traffic,) = [record.args for record in caplog.records if record.name == "weald.dask"]
    assert 5 < traffic["round_trips"] < sum(tree.n_leaves for tree in model._trees.trees) / 3


@pytest.mark.parametrize("loss", ["squared_error", "huber"])
def test_a_tall_sparse_table_gets_the_model_of_one_machine(loss):
    """It has rows enough for narrow sums."""
    table = sparse.random(40_000, 30, density=0.03, format="csr", random_state=0)
    y = table @ np.arange(30.0) + np.random.default_rng(0).normal(size=40_000)
    model = GradientBoostingRegressor(n_estimators=2, max_leaf_nodes=6, loss=loss)
    spread = da.from_array(table, (15_000, 30), asarray=False), da.from_array(y, 15_000)
    assert_same_model(weald.dask.fit(clone(model), *spread), model.fit(table, y))
