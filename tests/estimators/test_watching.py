"""Scoring, callbacks, history, verbose output and time limits."""

import inspect
import io
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics
from sklearn.datasets import make_classification, make_friedman1
from sklearn.linear_model import Ridge

import weald
from weald import GradientBoostingClassifier as Classifier
from weald import GradientBoostingRegressor as Regressor

X, y = make_classification(600, 8, weights=[0.7], flip_y=0.15, random_state=0)
FIT, VAL = (X[:400], y[:400]), {"X_val": X[400:], "y_val": y[400:]}
Z, NUMBERS = make_friedman1(300, 6, noise=1, random_state=0)


def hinge(model, X, y):
    return -metrics.hinge_loss(y, model.decision_function(X))


@pytest.mark.parametrize(
    ("scoring", "truth", "best"),
    [
        ("loss", metrics.log_loss, np.argmin),
        ("auc", metrics.roc_auc_score, np.argmax),
        ("roc_auc", metrics.roc_auc_score, np.argmax),
        ("brier", metrics.brier_score_loss, np.argmin),
        ("average_precision", metrics.average_precision_score, np.argmax),
        ("f1", lambda y, p: metrics.f1_score(y, p > 0.5), np.argmax),
        (metrics.make_scorer(metrics.matthews_corrcoef), lambda y, p: metrics.matthews_corrcoef(y, p > 0.5), np.argmax),
        (lambda model, X, y: model.score(X, y), lambda y, p: np.mean(y == (p > 0.5)), np.argmax),
        (hinge, lambda y, p: -metrics.hinge_loss(y, np.log(p / (1 - p))), np.argmax),
    ],
)
def test_it_stops_at_the_round_that_scores_best(scoring, truth, best):
    model = Classifier(n_estimators=150, n_iter_no_change=12, scoring=scoring).fit(*FIT, **VAL)
    stages = [p[:, 1] for p in Classifier(n_estimators=len(model.history_)).fit(*FIT).staged_predict_proba(X[400:])]
    expected = [truth(y[400:], p) for p in stages]
    assert_allclose(model.history_.score, expected, atol=1e-12)
    assert_allclose(model.history_.loss, [metrics.log_loss(y[400:], p) for p in stages])
    assert model.n_estimators_ == best(expected) + 1 == len(expected) - 12


def test_a_score_uses_the_validation_weights():
    weights = np.random.default_rng(0).exponential(size=100)
    model = Regressor(n_estimators=9, scoring="mae", early_stopping=False)
    model.fit(Z[:200], NUMBERS[:200], X_val=Z[200:], y_val=NUMBERS[200:], sample_weight_val=weights)
    expected = [
        metrics.mean_absolute_error(NUMBERS[200:], p, sample_weight=weights) for p in model.staged_predict(Z[200:])
    ]
    assert_allclose(model.history_.score, expected)


def test_the_score_chooses_among_the_shapes_too():
    contrary = Classifier(scoring=lambda model, X, y: metrics.log_loss(y, model.predict_proba(X)), cv=2, random_state=0)
    recipe = contrary.set_params(learning_rate=0.5, n_iter_no_change=3).fit(X[:60], y[:60]).recipe_
    assert recipe.share[recipe.held_out_score.idxmax()] == 1  # a blend could only lower the log loss


def test_a_score_that_starts_level_does_not_end_the_fit():
    model = Classifier(n_estimators=300, n_iter_no_change=5, learning_rate=0.01, scoring="f1").fit(*FIT, **VAL)
    assert (model.history_.score[:10] == 0).all()
    assert model.history_.score[model.n_estimators_ - 1] > 0


def test_an_undefined_score_is_told_of_and_the_loss_decides():
    one_class = {"X_val": X[y == 1], "y_val": y[y == 1]}
    with pytest.warns(UserWarning, match="'auc' is undefined"):
        model = Classifier(n_estimators=20, scoring="auc").fit(*FIT, **one_class)
    assert model.n_estimators_ == model.history_.loss.argmin() + 1


def test_text_labels_are_scored_by_the_rarer():
    labels = np.where(y == 1, "a rare one", "usual")
    by_text = Classifier(n_estimators=5, scoring="average_precision").fit(X, labels)
    assert by_text.history_.score.iloc[-1] == pytest.approx(
        metrics.average_precision_score(y, by_text.predict_proba(X)[:, 0])
    )


@pytest.mark.parametrize("class_weight", ["balanced", {"rare": 20, "usual": 1}])
def test_class_weights_change_neither_the_score_nor_its_class(class_weight):
    labels = np.where(y == 1, "rare", "usual")
    model = Classifier(n_estimators=5, scoring="precision", class_weight=class_weight, early_stopping=False)
    model.fit(X[:400], labels[:400], X_val=X[400:], y_val=labels[400:])
    expected = metrics.precision_score(labels[400:], model.predict(X[400:]), pos_label="rare")
    assert model.history_.score.iloc[-1] == pytest.approx(expected)


@pytest.mark.parametrize("settings", [{}, {"n_iter_no_change": 5, "n_estimators": 50}, {"validation_fraction": 0.3}])
@pytest.mark.parametrize("n_times", [2, 300])
def test_with_time_the_latest_rows_are_learned(settings, n_times):
    time = np.arange(300) * n_times // 300
    table, target = np.column_stack([Z, time]), NUMBERS + 100 * (time == time.max()) * (n_times == 2) + time
    model = Regressor(learning_rate=0.5, random_state=0, **settings).fit(table, target, time=time)
    assert model.predict(table[-20:]).mean() == pytest.approx(target[-20:].mean(), abs=8)


def test_groups_that_recur_through_time_are_warned_of():
    with pytest.warns(UserWarning, match="both time and groups"):
        Regressor().fit(Z, NUMBERS, time=np.arange(300), groups=np.arange(300) % 4)


def test_validation_rows_can_be_watched_without_stopping():
    watched = Classifier(n_estimators=80, early_stopping=False).fit(*FIT, **VAL)
    assert watched.history_.loss.argmin() < 60
    assert_array_equal(watched.predict_proba(X), Classifier(n_estimators=80).fit(*FIT).predict_proba(X))
    assert watched.history_.loss.iloc[-1] == pytest.approx(metrics.log_loss(y[400:], watched.predict_proba(X[400:])))


@pytest.mark.parametrize("base_learner", ["tree", "linear"])
def test_with_nothing_held_out_the_history_is_of_the_training_rows(base_learner, tmp_path):
    model = Regressor(n_estimators=7, base_learner=base_learner).fit(Z, NUMBERS)
    assert model.history_.columns.tolist() == ["round", "seconds", "loss", "score"]
    assert model.history_["round"].tolist() == [1, 2, 3, 4, 5, 6, 7]
    assert_allclose(model.history_.loss, [np.mean((p - NUMBERS) ** 2) / 2 for p in model.staged_predict(Z)])
    model.save(tmp_path / "model.weald")
    for copy in (weald.load(tmp_path / "model.weald"), pickle.loads(pickle.dumps(model))):
        pd.testing.assert_frame_equal(copy.history_, model.history_)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_the_training_loss_of_several_blocks_of_rows_is_the_log_loss(n_classes, is_weighted):
    table, labels = make_classification(9001, 6, n_informative=3, n_classes=n_classes, random_state=0)
    weights = np.random.default_rng(0).exponential(size=9001) if is_weighted else None
    model = Classifier(n_estimators=3, learning_rate=1).fit(table, labels, weights)
    expected = [metrics.log_loss(labels, p, sample_weight=weights) for p in model.staged_predict_proba(table)]
    assert_allclose(model.history_.loss, expected, rtol=1e-12)


def test_a_plain_fit_needs_no_value_of_the_loss():
    class GradientOnly(weald.losses.SquaredError):
        def value(self, y, raw):
            raise NotImplementedError

    assert Regressor(n_estimators=3, loss=GradientOnly()).fit(Z, NUMBERS).history_.loss.isna().all()


def test_a_loss_is_differentiated_only_on_the_rows_that_it_learns_from():
    sizes = set()

    class Counting(weald.losses.SquaredError):
        def gradient(self, y, raw):
            sizes.add(len(y))
            return raw - y

    Regressor(n_estimators=3, loss=Counting(), early_stopping=True, validation_fraction=0.2).fit(Z, NUMBERS)
    assert sizes == {240}


@pytest.mark.parametrize("settings", [{"n_estimators": 30}, {"learning_rate": 0.5}], ids=["plain", "recipe"])
def test_callbacks_hear_of_every_round_and_change_nothing(settings):
    heard = []
    model = Classifier(random_state=0, **settings).fit(*FIT, callbacks=[heard.append, lambda progress: "anything"])
    assert [(p.round, p.seconds, p.loss, p.score) for p in heard] == list(model.history_.itertuples(index=False))
    assert_array_equal(model.predict_proba(X), Classifier(random_state=0, **settings).fit(*FIT).predict_proba(X))


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_a_callback_stops_the_recipe_at_that_very_round(n_jobs):
    heard = []
    model = Regressor(random_state=0, n_jobs=n_jobs).fit(
        Z, NUMBERS, callbacks=[lambda p: np.int64(p.round) == 7, heard.append]
    )
    assert len(heard) == len(model.history_) == model.n_estimators_ == 7
    assert model.recipe_.n_estimators.tolist() == [7] * 5


@pytest.mark.parametrize("error", [KeyboardInterrupt, ZeroDivisionError])
@pytest.mark.parametrize("warm_start", [False, True])
def test_the_old_model_outlives_a_fit_that_is_broken_off(error, warm_start):
    def fail(progress):
        raise error

    model = Regressor(n_estimators=4, warm_start=warm_start).fit(Z, NUMBERS)
    before = model.predict(Z)
    with pytest.raises(error):
        model.set_params(n_estimators=9).fit(Z, -NUMBERS, callbacks=fail)
    assert_array_equal(model.predict(Z), before)
    assert len(model.history_) == 4


@pytest.mark.parametrize(
    ("parameters", "arguments", "name"),
    [
        ({"scoring": "auk"}, {}, "scoring"),
        ({"scoring": "auc"}, {}, "scoring"),
        ({"scoring": 3}, {}, "scoring"),
        ({"scoring": metrics.r2_score}, {}, "scoring"),
        ({"scoring": "rmse", "loss": "quantile", "quantile": [0.1, 0.9]}, {}, "scoring"),
        ({"scoring": "roc_auc"}, {}, "scoring"),
        ({"scoring": lambda y, predicted: 0}, {}, "scoring"),
        ({"scoring": lambda model, X, y: 0}, {"sample_weight": NUMBERS}, "scoring.*sample_weight"),
        ({"verbose": -1}, {}, "verbose"),
        ({"verbose": "yes"}, {}, "verbose"),
        *(({"time_limit": value}, {}, "time_limit") for value in (0, -1, np.nan, "1h", True)),
        ({"warm_start": "yes"}, {}, "warm_start"),
        ({}, {"callbacks": [3]}, "callbacks"),
        ({}, {"callbacks": "log"}, "callbacks"),
        ({}, {"time": "no such column"}, "time"),
    ],
)
def test_a_bad_value_is_refused_by_name(parameters, arguments, name):
    with pytest.raises(ValueError, match=name):
        Regressor(n_estimators=2, **parameters).fit(Z, NUMBERS, **arguments)


@pytest.mark.parametrize(
    ("kind", "step"),
    [(Classifier, "round"), (weald.AdaBoostClassifier, "round"), (weald.RandomForestClassifier, "member")],
)
def test_a_log_gets_plain_lines_and_the_model_is_the_same(kind, step, capsys):
    quiet = kind(n_estimators=25, random_state=0).fit(X, y)
    assert capsys.readouterr() == ("", "")
    loud = kind(n_estimators=25, random_state=0, verbose=10, time_limit=1e6).fit(X, y)
    lines = capsys.readouterr().out.split("\n")
    assert [line.split("  ")[0] for line in lines] == [f"{step} 10/25", f"{step} 20/25", f"{step} 25/25", ""]
    assert_array_equal(loud.predict_proba(X), quiet.predict_proba(X))


def test_a_terminal_gets_one_bar_that_is_drawn_over(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setenv("COLUMNS", "120")
    monkeypatch.setattr("sys.stdout", terminal := Terminal())
    model = Classifier(n_estimators=9, scoring="auc", verbose=True, early_stopping=False).fit(*FIT, **VAL)
    assert terminal.getvalue().count("\n") == 1
    last = terminal.getvalue().split("\r")[-1]
    assert re.match(rf"\[#{{20}}\] round 9/9  held-out loss \S+  auc {model.history_.score.iloc[-1]:.5g}", last)


def test_a_time_limit_keeps_the_rounds_that_fitted_in_it(clock):
    model = Regressor(n_estimators=1000, time_limit=5.5).fit(Z, NUMBERS, callbacks=clock.tick)
    assert_array_equal(model.predict(Z), Regressor(n_estimators=6).fit(Z, NUMBERS).predict(Z))
    assert model.history_.seconds.tolist() == [0, 1, 2, 3, 4, 5]
    assert Regressor(time_limit=5.5).fit(Z, NUMBERS, callbacks=clock.tick).n_estimators_ == 6


def test_a_time_limit_leaves_time_to_fit_the_latest_rows(clock):
    model = Regressor(time_limit=10).fit(Z, NUMBERS, time=np.arange(300), callbacks=clock.tick)
    assert len(model.history_) == model.n_estimators_ == 6


@pytest.mark.parametrize("n_estimators", ["auto", 10**5])
@pytest.mark.parametrize(
    "kind", [Regressor, weald.AdaBoostRegressor, weald.RandomForestRegressor, weald.BaggingRegressor]
)
def test_even_no_time_gives_a_model(kind, n_estimators):
    model = kind(n_estimators=n_estimators, time_limit=1e-9, n_jobs=1).fit(Z, NUMBERS)
    assert model.n_estimators_ == 1
    assert np.isfinite(model.predict(Z)).all()


@pytest.mark.parametrize("kind", [weald.AdaBoostRegressor, weald.BaggingRegressor])
def test_a_time_limit_holds_between_another_librarys_fits(kind, clock, monkeypatch):
    class Slow(Ridge):
        def fit(self, X, y, sample_weight=None):
            clock.tick()
            return super().fit(X, y, sample_weight)

    monkeypatch.setattr("weald.runtime.progress.perf_counter", lambda: clock.now)
    options = {"n_jobs": 1, "random_state": 0} | ({"learning_rate": 0.01} if kind is weald.AdaBoostRegressor else {})
    model = kind(Slow(), n_estimators=100, time_limit=3.5, **options).fit(Z, NUMBERS)
    assert_array_equal(model.predict(Z), kind(Slow(), n_estimators=4, **options).fit(Z, NUMBERS).predict(Z))


@pytest.mark.filterwarnings("ignore:Some inputs do not have OOB scores")
def test_a_forest_that_is_cut_short_has_the_out_of_bag_answers_of_its_trees():
    options = {"oob_score": True, "random_state": 0, "n_jobs": 3}
    cut = weald.RandomForestRegressor(500, time_limit=1e-9, **options).fit(Z, NUMBERS)
    expected = weald.RandomForestRegressor(cut.n_estimators_, **options).fit(Z, NUMBERS)
    assert_array_equal(cut.oob_prediction_, expected.oob_prediction_)


def test_scikit_learns_callbacks_get_each_rounds_model_and_can_stop_it():
    class Recorder(pytest.importorskip("sklearn.callback").FitCallback):
        def __init__(self):
            self.events, self.predictions = [], []

        def setup(self, estimator, context):
            self.events.append("setup")

        def teardown(self, estimator, context):
            self.events.append("teardown")

        def on_fit_task_begin(self, estimator, context):
            self.events.append(context.task_name)

        def on_fit_task_end(self, estimator, context, *, fitted_estimator=None):
            self.predictions.append(fitted_estimator.predict(Z))
            return len(self.predictions) == 3

    model = Regressor(n_estimators=9).set_callbacks(recorder := Recorder()).fit(Z, NUMBERS)
    assert recorder.events == ["setup", "fit", "round", "round", "round", "teardown"]
    assert_array_equal(recorder.predictions, [*model.staged_predict(Z), model.predict(Z)])


def test_scikit_learns_scoring_monitor_follows_the_rounds():
    kind = pytest.importorskip("sklearn.callback").ScoringMonitor
    monitor = kind(**{next(iter(inspect.signature(kind).parameters)): "r2"})  # whose name differs between releases
    model = Regressor(n_estimators=4).set_callbacks(monitor).fit(Z, NUMBERS)
    logs = monitor.get_logs()
    scores = [row["r2"] for row in getattr(logs, "train_scores", None) or logs.data if row["task_name"] == "round"]
    assert_allclose(scores, [metrics.r2_score(NUMBERS, p) for p in model.staged_predict(Z)])
