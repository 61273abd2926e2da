"""A user's subclass of an estimator is fitted and asked through its own methods, or is refused."""

import pickle

import numpy as np
import pandas as pd
import pytest

import weald
from weald.methods.members import overridden

X = pd.DataFrame({"x": np.tile([0.0, 1.0], 30), "town": np.repeat(["Bern", "Chur"], 30)})
y = 10 + 10 * X.x.to_numpy()


class OnLogs:
    def fit(self, X, y, **keywords):
        return super().fit(X, np.log(y), **keywords)

    def predict(self, X):
        return np.exp(super().predict(X))


class LogTree(OnLogs, weald.DecisionTreeRegressor):
    pass


class LogForest(OnLogs, weald.RandomForestRegressor):
    def __init__(self, max_features=None, random_state=None):
        super().__init__(5, max_features=max_features, random_state=random_state)


class LogBooster(OnLogs, weald.GradientBoostingRegressor):
    pass


class OfOneColumn(weald.DecisionTreeRegressor):
    def fit(self, X, y):
        return super().fit(X[["x"]], y)


SUBCLASSES = [LogTree(), LogForest(), LogBooster(n_estimators=40, learning_rate=1.0), OfOneColumn()]
USES = {
    "bagging": lambda member, **rows: weald.BaggingRegressor(member, n_estimators=3).fit(X, y, **rows),
    "adaboost": lambda member, **rows: weald.AdaBoostRegressor(member, n_estimators=2).fit(X, y, **rows),
    "blend": lambda member, **rows: weald.WeightedEnsembleRegressor([("a", member)], n_jobs=1).fit(X, y, **rows),
    "tune": lambda member, **rows: weald.tune(member, X, y, grid={"max_features": [None]}, cv=2, **rows),
    "compare": lambda member, **rows: weald.compare(X, y, methods=[member, member, "blend"], cv=2, **rows).refit(
        "blend"
    ),
}


@pytest.mark.parametrize("rows", [{}, {"groups": np.arange(60) // 6}])
@pytest.mark.parametrize("member", SUBCLASSES, ids=lambda member: type(member).__name__)
@pytest.mark.parametrize("use", USES)
def test_its_own_fit_and_predict_are_used(use, member, rows):
    model = USES[use](member.set_params(random_state=0), **rows)
    np.testing.assert_allclose(pickle.loads(pickle.dumps(model)).predict(X), y, rtol=1e-6)


@pytest.mark.parametrize("member", [LogTree(), LogForest()])
def test_a_search_of_the_built_in_space_scores_its_own_predictions(member):
    assert weald.tune(member, X, y, cv=2).candidates_["mean"].min() == pytest.approx(0, abs=1e-9)


def test_so_does_each_count_of_a_boosters_rounds():
    tuned = weald.tune(LogBooster(learning_rate=1.0), X, y, grid={"n_estimators": [30, 40]}, cv=2)
    np.testing.assert_allclose(tuned.candidates_["mean"], 0, atol=1e-5)


def test_it_is_told_of_the_categories_that_only_the_ensemble_knows():
    codes = np.tile([0, 1, 2], 20)[:, None]
    bagging = weald.BaggingRegressor(LogTree(max_depth=1), n_estimators=2, categorical_features=[0], random_state=0)
    expected = np.where(codes[:, 0] == 1, 20, 10)
    np.testing.assert_allclose(bagging.fit(codes, expected).predict(codes), expected)


@pytest.mark.parametrize("model", [LogTree(), weald.BaggingRegressor(LogTree(), n_estimators=2)])
def test_a_file_and_an_export_which_hold_no_code_refuse_it(model, tmp_path):
    with pytest.raises(ValueError, match="LogTree"):
        model.fit(X, y).save(tmp_path / "model.weald")
    with pytest.raises(ValueError, match="LogTree"):
        weald.to_onnx(model)


def test_which_methods_it_has_replaced():
    assert overridden(LogTree(), "fit", "predict", "predict_proba", "score") == ["fit", "predict"]
    assert overridden(OfOneColumn(), "fit", "predict") == ["fit"]
    assert overridden(weald.DecisionTreeRegressor(), "fit", "predict") == []
