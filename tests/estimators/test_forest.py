import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import f1_score, r2_score

import weald
from weald import ExtraTreesClassifier, ExtraTreesRegressor, RandomForestClassifier, RandomForestRegressor
from weald.estimators.bagged import Bagged
from weald.methods import bagging

RNG = np.random.default_rng(0)
X = RNG.normal(size=(200, 5))
Y = X[:, 0] * 2 + X[:, 1] ** 2 + RNG.normal(size=200)
LABELS = np.array(["low", "middle", "high"])[np.digitize(Y, [0, 2])]
WEIGHTS = RNG.uniform(0.5, 2, 200) * (np.arange(200) % 10 > 0)


@pytest.mark.parametrize("voting", ["soft", "hard"])
def test_probabilities_are_the_trees_votes_and_a_quarter_vote_for_the_class_shares(voting):
    forest = RandomForestClassifier(7, voting=voting, max_depth=3, random_state=0).fit(X, LABELS)
    if voting == "soft":
        votes = sum(tree.predict_proba(X) for tree in forest.estimators_)
    else:
        votes = sum(tree.predict(X)[:, None] == forest.classes_ for tree in forest.estimators_)
    shares = (LABELS[:, None] == forest.classes_).mean(axis=0)
    assert_allclose(forest.predict_proba(X), (votes + shares / 4) / 7.25)


def test_no_class_is_ever_called_impossible():
    forest = ExtraTreesClassifier(5).fit(X, LABELS)
    assert np.isfinite(forest.predict_log_proba(X)).all()
    assert_array_equal(forest.predict(X), LABELS)


@pytest.mark.parametrize(
    ("bootstrap", "max_samples", "n_draws"), [(True, None, 180), (True, 400, 400), (False, 0.5, 90)]
)
def test_in_bag_counts_are_the_rows_that_each_tree_was_grown_on(bootstrap, max_samples, n_draws):
    forest = RandomForestRegressor(4, bootstrap=bootstrap, max_samples=max_samples).fit(X, Y, WEIGHTS)
    counts = forest.in_bag_counts_
    assert counts.sum(axis=1).tolist() == [n_draws] * 4
    assert (counts.max() > 1) == bootstrap
    for tree, drawn, rows in zip(forest.estimators_, counts, forest.estimators_samples_, strict=True):
        assert tree.tree_.n_node_samples[0] == np.count_nonzero(drawn)
        weights = None if bootstrap else WEIGHTS[rows]  # a bootstrap has spent them on its draws
        assert tree.tree_.value[0, 0, 0] == pytest.approx(np.average(Y[rows], weights=weights))


def test_out_of_bag_numbers_come_from_the_trees_that_left_each_row_out():
    forest = RandomForestRegressor(30, oob_score=True, random_state=0).fit(X, Y, WEIGHTS)
    left_out = (forest.in_bag_counts_ == 0) & (WEIGHTS > 0)
    answers = np.array([tree.predict(X) for tree in forest.estimators_])
    staged = np.ma.masked_equal(left_out.cumsum(axis=0), 0) ** -1.0 * (answers * left_out).cumsum(axis=0)
    assert_allclose(forest.oob_prediction_, staged[-1].filled(np.nan))
    assert_allclose(forest.oob_curve_, np.ma.average((staged - Y) ** 2, axis=1, weights=WEIGHTS))
    assert forest.oob_score_ == pytest.approx(r2_score(Y, staged[-1].filled(0), sample_weight=WEIGHTS))
    assert_array_equal(forest._held_out[:, 0], forest.oob_prediction_[WEIGHTS > 0])


def test_out_of_bag_probabilities_agree_with_the_score_and_the_curve():
    forest = RandomForestClassifier(30, oob_score=True, voting="hard", max_depth=4, random_state=0).fit(X, LABELS)
    chosen = np.array([tree.predict(X)[:, None] == forest.classes_ for tree in forest.estimators_])
    votes = (chosen * (forest.in_bag_counts_ == 0)[..., None]).sum(axis=0)
    votes = votes + (LABELS[:, None] == forest.classes_).mean(axis=0) / 4
    assert_allclose(forest.oob_decision_function_, votes / votes.sum(axis=1, keepdims=True))
    decisions = forest.classes_[votes.argmax(axis=1)]
    assert forest.oob_score_ == (decisions == LABELS).mean() == pytest.approx(1 - forest.oob_curve_[-1])

    forest.set_params(oob_score=lambda y, predicted: f1_score(y, predicted, average="macro")).fit(X, LABELS)
    assert forest.oob_score_ == f1_score(LABELS, decisions, average="macro")


def test_a_row_that_no_tree_left_out_gets_nan_and_a_warning():
    with pytest.warns(UserWarning, match="do not have OOB scores: 6 of the 10 rows"):
        forest = RandomForestRegressor(1, oob_score=True, random_state=0).fit(X[:10], np.full(10, 100.0))
    assert_array_equal(forest.oob_prediction_, np.where(forest.in_bag_counts_[0] == 0, 100, np.nan))
    with pytest.warns(UserWarning, match="1 of the 1 rows"):
        assert np.isnan(RandomForestRegressor(oob_score=True).fit(X[:1], Y[:1]).oob_score_)


def test_out_of_bag_rows_are_not_taken_as_held_out_when_rows_come_in_groups():
    with pytest.warns(UserWarning, match="Bags split groups"):
        forest = RandomForestRegressor(30, oob_score=True, random_state=0).fit(X, Y, groups=np.arange(200) // 5)
    assert forest._held_out is None


def test_trees_are_added_only_while_they_help():
    settled = RandomForestClassifier(random_state=0).fit(np.sign(X[:, :1]), X[:, 0] + X[:, 1] > 0)
    wide = np.random.default_rng(0).normal(size=(200, 12))
    restless = RandomForestRegressor(bootstrap=False, max_samples=0.9, random_state=0).fit(wide, wide[:, :3].sum(1))
    assert settled.n_estimators_ == 100 < restless.n_estimators_ <= 300
    assert ExtraTreesClassifier().fit(X[:20], LABELS[:20]).n_estimators_ == 200


def test_a_large_model_stops_growing(monkeypatch):
    monkeypatch.setattr(Bagged, "_level", -1)
    assert RandomForestRegressor().fit(X[:30], Y[:30]).n_estimators_ == 300
    monkeypatch.setattr(bagging, "MOST_BYTES", 1000)
    assert RandomForestRegressor().fit(X[:30], Y[:30]).n_estimators_ == 100


def test_an_automatic_count_gives_the_forest_of_that_count_at_any_number_of_threads():
    automatic = RandomForestClassifier(random_state=3, n_jobs=1).fit(X, LABELS)
    for n_estimators in ("auto", automatic.n_estimators_):
        other = RandomForestClassifier(n_estimators, random_state=3, n_jobs=3).fit(X, LABELS)
        assert_array_equal(other.predict_proba(X), automatic.predict_proba(X))


@pytest.mark.parametrize("n_estimators", [40, "auto"])
def test_a_warm_start_equals_one_fit_even_from_a_file(n_estimators, tmp_path):
    RandomForestRegressor(7, random_state=0).fit(X, Y, WEIGHTS).save(tmp_path / "few.weald")
    warm = weald.load(tmp_path / "few.weald").set_params(n_estimators=n_estimators, warm_start=True, oob_score=True)
    whole = RandomForestRegressor(n_estimators, oob_score=True, random_state=0).fit(X, Y, WEIGHTS)
    assert_array_equal(warm.fit(X, Y, WEIGHTS).predict(X), whole.predict(X))
    assert_array_equal(warm.oob_curve_, whole.oob_curve_)
    assert not hasattr(warm.set_params(oob_score=False).fit(X, Y, WEIGHTS), "oob_score_")


@pytest.mark.parametrize(
    ("parameters", "table", "message"),
    [
        ({"n_estimators": 2}, (X, Y), "keeps all 3 members"),
        ({"max_samples": 0.5}, (X, Y), "must be the same"),
        ({}, (X, -Y), "must be the same"),
        ({}, (-X, Y), "must be the same"),
    ],
)
def test_a_warm_start_that_does_not_continue_the_fit_is_refused_and_loses_nothing(parameters, table, message):
    forest = RandomForestRegressor(3, warm_start=True).fit(X, Y)
    before = forest.predict(X)
    with pytest.raises(ValueError, match=message):
        forest.set_params(**parameters).fit(*table)
    assert_array_equal(forest.predict(X), before)


@pytest.mark.parametrize(
    ("parameters", "message"), [({"oob_score": True}, "rows that are left out"), ({"max_samples": 201}, "only 200")]
)
def test_what_needs_a_bootstrap_is_refused_without_one(parameters, message):
    with pytest.raises(ValueError, match=message):
        ExtraTreesRegressor(**parameters).fit(X, Y)


def test_the_views_of_a_forest_are_those_of_its_trees():
    table = pd.DataFrame(X, columns=list("abcde"))
    forest = RandomForestClassifier(3, criterion="entropy", max_depth=3, random_state=0).fit(table, LABELS)
    paths, starts = forest.decision_path(table)
    gains = 0
    for t, tree in enumerate(forest.estimators_):
        assert (tree.criterion, tree.max_depth) == ("entropy", 3)
        assert_array_equal(forest.apply(table)[:, t], tree.apply(table))
        assert_array_equal(paths[:, starts[t] : starts[t + 1]].toarray(), tree.decision_path(table).toarray())
        costs = tree.tree_.impurity * tree.tree_.weighted_n_node_samples
        gains += tree.feature_importances_ * (costs[0] - costs[tree.tree_.feature < 0].sum())
    assert_allclose(forest.feature_importances_, gains / gains.sum())


@pytest.mark.parametrize("kind", [RandomForestRegressor, ExtraTreesRegressor])
def test_quantiles_follow_meinshausens_weights_also_from_a_file(kind, tmp_path):
    kind(9, min_samples_leaf=4, keep_targets=True, random_state=0).fit(X, Y, WEIGHTS).save(tmp_path / "forest.weald")
    forest, new, levels = weald.load(tmp_path / "forest.weald"), X[:20] + 0.3, [0.9, 0, 0.1, 0.5, 1]
    together = (forest.apply(new)[:, None] == forest.apply(X)) * WEIGHTS[:, None]
    votes = (together / together.sum(axis=1, keepdims=True)).sum(axis=2)
    expected = [np.quantile(Y[row > 0], levels, weights=row[row > 0], method="inverted_cdf") for row in votes]
    assert_array_equal(forest.predict_quantiles(new, levels), expected)
    assert_array_equal(forest.predict_quantiles(new, 0.9), np.array(expected)[:, 0])


def test_quantiles_cover_new_rows_and_widen_with_the_noise():
    rng = np.random.default_rng(1)
    x = rng.uniform(0.1, 1, (3000, 1))
    y = x[:, 0] * rng.exponential(size=3000)
    forest = RandomForestRegressor(30, min_samples_leaf=40, keep_targets=True, random_state=0).fit(x[:2000], y[:2000])
    low, high = forest.predict_quantiles(x[2000:], [0.05, 0.95]).T
    assert 0.86 < ((low <= y[2000:]) & (y[2000:] <= high)).mean() < 0.93
    assert np.corrcoef(high - low, x[2000:, 0])[0, 1] > 0.8


@pytest.mark.parametrize(("levels", "message"), [(0.5, "keep_targets=True"), ([5, 95], "from 0 to 1"), ("a", "from 0")])
def test_quantiles_that_cannot_be_given_are_refused(levels, message):
    with pytest.raises(ValueError, match=message):
        RandomForestRegressor(2).fit(X, Y).predict_quantiles(X, levels)
