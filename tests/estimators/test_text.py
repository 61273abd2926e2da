"""Free text, in every estimator."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import weald
from tests.learners import CLASSIFIERS, LEARNERS, each, quick, responses
from tests.model.file import forging
from tests.model.onnx.test_export import assert_agrees
from tests.tables_to_derive_from import FILLERS, reviews
from weald.io.reading import ReadOptions, read

X, Y = reviews(600)
NEW, NEW_Y = reviews(300, seed=1)
ODD = ["", " ", None, "SO LOVELY", "so\tlovely\n", "好 not 😀 torn", "x" * 3000, "a", "so so so lovely lovely", "İß"]
RNG = np.random.default_rng(0)


def kinds(model):
    return [column.kind for column in model._model.schema.columns]


def booster(**settings):
    return weald.GradientBoostingClassifier(**{"n_estimators": 30, "random_state": 0} | settings)


@each(LEARNERS)
def test_every_learner_reads_words_and_pairs_and_exports_them(name):
    model = quick(name).fit(X, Y if name in CLASSIFIERS else Y * 1.0)
    assert np.mean((model.predict(NEW) > 0.5) == NEW_Y) > 0.85
    assert_agrees(model, pd.concat([NEW, pd.DataFrame({"review": ODD, "noise": 0.0})]))


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ([f"AB-{i:05d}" for i in range(600)], "category"),
        ([f"Order {i}" for i in range(600)], "category"),
        ([RNG.bytes(16).hex(" ", 4) for _ in range(600)], "category"),
        ([f"{a}.{b}{i}@example.org" for i, (a, b) in enumerate(RNG.choice(FILLERS, (600, 2)))], "category"),
        ([f"{a} {b} department" for a, b in RNG.choice(FILLERS[2:8], (600, 2))], "category"),
        (pd.Categorical([" ".join(words) for words in RNG.choice(FILLERS[2:], (600, 3))]), "category"),
        ([" ".join(words) for words in RNG.choice(FILLERS[2:], (600, 3))], "text"),
        (X.review[:60].tolist() * 10, "text"),
        (X.review[:30].tolist() * 20, "category"),
        ([" ".join(words) for words in RNG.choice(FILLERS[2:], (60, 3))] + [""] * 540, "text"),
        (X.review.mask(RNG.random(600) < 0.9), "text"),
        (["".join(signs) for signs in RNG.choice(list("这个很好不差衣服太大小了"), (600, 9))], "text"),
    ],
)
def test_text_is_told_from_codes_alike_by_a_model_the_reader_and_the_audit(values, kind, tmp_path):
    table = pd.DataFrame({"x": values})
    assert kinds(weald.DecisionTreeClassifier(max_depth=1).fit(table, Y)) == [kind]
    if kind == "text":
        assert "identifier" not in weald.audit(table, Y).kind.tolist()
    table.assign(y=Y).to_parquet(tmp_path / "table.parquet")
    options = ReadOptions(categories=["x"] if table.x.dtype == "category" else ())
    assert f"1 {kind}" in read(tmp_path / "table.parquet", options).summary()


def test_what_is_declared_is_obeyed():
    assert kinds(booster(text_features=None).fit(X, Y)) == ["category", "number"]
    assert kinds(booster(categorical_features=["review"]).fit(X, Y)) == ["category", "number"]
    with pytest.warns(UserWarning, match="'review' holds free text but has a categorical type"):
        assert kinds(booster().fit(X.astype({"review": "category"}), Y)) == ["category", "number"]
    with pytest.raises(ValueError, match="Both categorical_features and text_features list 'review'"):
        booster(categorical_features=[0], text_features=["review"]).fit(X, Y)
    with pytest.raises(ValueError, match="text_features lists 'title'"):
        booster(text_features=["title"]).fit(X, Y)
    with pytest.raises(ValueError, match="monotonic_cst constrains 'review', a text"):
        booster(monotonic_cst={"review": 1}).fit(X, Y)


def test_unspaced_text_is_read_by_runs_of_characters():
    def glued(table):
        return table.assign(review=table.review.str.replace(" ", "").str.replace("not", "").str.replace("so", ""))

    y, new_y = (table.review.str.contains("lovely|torn") for table in (X, NEW))
    assert booster(text_features=["review"]).fit(glued(X), y).score(glued(NEW), new_y) > 0.97


def test_a_model_keeps_no_text_and_predicts_the_same_in_any_batch_and_container(tmp_path):
    model = booster().fit(X, Y)
    model.save(tmp_path / "model.weald")
    assert "lovely" not in repr(forging.opened((tmp_path / "model.weald").read_bytes()))
    expected = model.predict_proba(NEW)
    for twin in (weald.load(tmp_path / "model.weald"), pickle.loads(pickle.dumps(model)), booster(n_jobs=1).fit(X, Y)):
        assert_array_equal(twin.predict_proba(NEW), expected)
    assert_array_equal(model.predict_proba(pl.from_pandas(NEW)), expected)
    assert_array_equal(model.predict_proba(NEW.assign(review=NEW.review.str.upper())), expected)
    assert_array_equal(np.vstack([model.predict_proba(NEW[i : i + 1]) for i in range(20)]), expected[:20])


@each(CLASSIFIERS, but=("AdaBoost", "WeightedEnsemble"))
def test_explanations_speak_of_the_column(name):
    model = quick(name).fit(X, Y)
    explanation = weald.explain(model, NEW)
    is_raw = explanation.scale == "log-odds"
    total = model.decision_function(NEW) if is_raw else responses(model, NEW)
    assert_allclose(explanation.values.sum(axis=1) + explanation.base_values, total, atol=1e-9)
    assert explanation.data[:, 0].tolist() == NEW.review.tolist()
    assert model.feature_importances_[0] > 0.8
    assert weald.importance(model, NEW, NEW_Y, random_state=0).feature[0] == "review"


def test_on_coin_flips_a_text_foretells_nothing():
    y = RNG.random(600) < 0.5
    forest = weald.RandomForestClassifier(30, oob_score=True, random_state=0).fit(X, y)
    assert forest.oob_score_ < 0.57
    assert weald.importance(forest, X, y, out_of_bag=True, random_state=0).importance.max() < 0.05
    assert booster(n_estimators="auto").fit(X, y).recipe_.held_out_loss.min() > 0.68


@pytest.mark.parametrize(
    "estimator", [weald.RandomForestClassifier(), weald.GradientBoostingClassifier()], ids=["forest", "boosting"]
)
def test_a_warm_start_on_the_same_rows_equals_one_fit(estimator):
    whole = clone(estimator).set_params(n_estimators=8, random_state=0).fit(X, Y)
    warm = clone(estimator).set_params(n_estimators=3, random_state=0, warm_start=True).fit(X, Y)
    assert_array_equal(warm.set_params(n_estimators=8).fit(X, Y).predict_proba(NEW), whole.predict_proba(NEW))


@pytest.mark.parametrize("base_learner", ["tree", "linear"])
def test_rounds_on_other_rows_leave_the_earlier_ones_as_they_were(base_learner):
    first, (more, more_y) = booster(n_estimators=3, base_learner=base_learner).fit(X, Y), reviews(400, seed=2)
    second = booster(base_learner=base_learner).fit(more, more_y, init_model=first)
    assert_array_equal(second.predict_proba(NEW, n_rounds=3), first.predict_proba(NEW))
    assert second.score(NEW, NEW_Y) > 0.85
    assert second.refit(X, Y).score(NEW, NEW_Y) > 0.85


def test_validation_rows_intervals_and_several_classes_take_text():
    assert booster(n_estimators="auto").fit(X, Y, X_val=NEW, y_val=NEW_Y).validation_loss_.min() < 0.25
    assert (
        weald.DecisionTreeClassifier(pruning="reduced_error").fit(X, Y, X_val=NEW, y_val=NEW_Y).score(NEW, NEW_Y) > 0.85
    )
    intervals = weald.IntervalRegressor(coverage=0.7, random_state=0).fit(X, 10 * Y + X.noise)
    assert np.median(np.diff(intervals.predict_interval(NEW))) < 9  # the two clusters lie 10 apart
    grades, new_grades = (table.review.str.extract("(lovely|torn|awful)")[0].fillna("other") for table in (X, NEW))
    model = booster().fit(X, grades)
    assert model.score(NEW, new_grades) > 0.95
    assert_agrees(model, NEW)


def test_a_comparison_and_its_report_take_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = weald.compare(X, Y, methods=["tree", "boosting", "blend"], cv=2, n_repeats=1, effort="quick")
    assert result.refit("boosting").effort == "quick"
    assert result.refit("blend").score(NEW, NEW_Y) > 0.85
    result.report("report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "free text" in page
    assert "Effect of review" not in page


@pytest.mark.parametrize("given", [{}, {"groups": np.arange(600) // 3}, {"time": np.arange(600)}], ids=str)
def test_a_text_that_two_rows_share_is_not_learned_by_heart(given):
    rng = np.random.default_rng(0)
    texts = [" ".join(f"{a}{b}" for a, b in rng.choice(FILLERS, (12, 2))) for _ in range(300)]
    table, y = pd.DataFrame({"text": texts * 2, "noise": rng.random(600)}), np.tile(rng.random(300) < 0.5, 2)
    model = weald.GradientBoostingClassifier(n_estimators=20, max_depth=1, n_iter_no_change=5, random_state=0)
    assert model.fit(table, y, **given).validation_loss_.min() > 0.66
