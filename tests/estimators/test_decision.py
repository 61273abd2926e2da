"""A positive class and a threshold that are saved with a model."""

import pickle

import numpy as np
import onnxruntime
import pandas as pd
import pytest

import weald

RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 2))
Y = np.where(X[:, 0] + RNG.normal(size=300) > 1, "fraud", "honest")
TREE = weald.DecisionTreeClassifier(max_depth=3)
MODELS = [
    weald.GradientBoostingClassifier(n_estimators=20),
    weald.RandomForestClassifier(20),
    weald.AdaBoostClassifier(n_estimators=10),
    weald.WeightedEnsembleClassifier([("tree", TREE), ("forest", weald.RandomForestClassifier(10))]),
    TREE,
]


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_a_saved_threshold_decides_wherever_the_model_goes(model, tmp_path):
    model.set_params(random_state=0).fit(X, Y).save(tmp_path / "m", positive="fraud", threshold=0.21)
    chances, loaded = model.predict_proba(X), weald.load(tmp_path / "m")
    expected = np.where(chances[:, 0] >= 0.21, "fraud", "honest")
    assert (expected != model.predict(X)).any()
    loaded.save(tmp_path / "again")
    for each in (loaded, pickle.loads(pickle.dumps(loaded)), weald.load(tmp_path / "again")):
        np.testing.assert_array_equal(each.predict(X), expected)
        np.testing.assert_array_equal(each.predict_proba(X), chances)
    session = onnxruntime.InferenceSession(weald.to_onnx(loaded).SerializeToString())
    np.testing.assert_array_equal(session.run(None, {session.get_inputs()[0].name: X})[0].ravel(), expected)


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (Y, {"positive": "thief"}, "thief"),
        (Y, {"positive": "fraud", "threshold": 1.5}, "from 0 to 1"),
        (np.arange(300) % 3, {"positive": 1}, "two classes"),
    ],
)
def test_a_decision_that_cannot_be_kept_is_refused_and_writes_nothing(y, options, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        weald.DecisionTreeClassifier().fit(X, y).save(tmp_path / "m", **options)
    assert not list(tmp_path.iterdir())


def test_the_positive_class_of_a_comparison_stays_with_its_model():
    model = weald.compare(X, Y, methods=["tree"], cv=2, n_repeats=1, positive="honest").refit()
    f1 = weald.evaluate(model, X, Y).set_index("metric")["value"]["f1"]
    counts = pd.crosstab(Y == "honest", model.predict(X) == "honest")
    assert f1 == pytest.approx(2 * counts[True][True] / ((Y == "honest").sum() + counts[True].sum()))


def test_the_rules_of_a_tree_follow_its_threshold(tmp_path):
    weald.DecisionTreeClassifier(max_depth=1).fit(X, Y).save(tmp_path / "m", positive="fraud", threshold=0)
    assert weald.export_text(weald.load(tmp_path / "m")).count("class: fraud") == 2
