"""Categories, columns, containers and classes that tree libraries have got wrong, put to every learner."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics import brier_score_loss, mean_squared_error

from tests import learners
from tests.learners import CLASSIFIERS, LEARNERS, default, each, plain, quick, responses

NAMES = ["size (m²)", 'the "best" [of] {all}', "prénom, nom"]


def numbers_and_target(n_rows=120):
    rng = np.random.default_rng(0)
    X = rng.integers(-8, 9, (n_rows, 3)) / 4 * (rng.random((n_rows, 3)) < 0.7)
    y = (X.sum(axis=1) + rng.normal(size=n_rows) > 0).astype(int)
    X[::9, 1] = np.nan
    return X, y


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


CONTAINERS = {
    "nullable": lambda X: pd.DataFrame(X).astype("Float64"),
    "pandas on Arrow": lambda X: pd.DataFrame(X).astype("float64[pyarrow]"),
    "Polars": lambda X: pl.DataFrame(X, nan_to_null=True),
    "Arrow": lambda X: pa.table(pd.DataFrame(X, columns=NAMES)),
    "CSR": sparse.csr_matrix,
    "CSC": sparse.csc_array,
    "Fortran": np.asfortranarray,
    "read-only": read_only,
    "float32": lambda X: X.astype(np.float32),
    "lists": np.ndarray.tolist,
}


@each(LEARNERS)
def test_a_category_is_known_by_its_value_and_not_its_code(name):
    levels = ["ash", "elm", "oak"]
    model = plain(name).fit(pd.DataFrame({"wood": pd.Categorical(levels * 20)}), [1, 2, 3] * 20)
    for oak in (pd.Categorical(["oak"]), pd.Categorical(["oak"], levels[::-1]), ["oak"]):
        assert_allclose(model.predict(pd.DataFrame({"wood": oak})), [3])


@each(LEARNERS)
def test_three_rows_are_enough_to_tell_three_categories_apart(name):
    X = pd.DataFrame({"wood": ["ash", "elm", "oak"]})
    assert_allclose(plain(name).fit(X, [1, 2, 3]).predict(X), [1, 2, 3])


@each(LEARNERS)
def test_unseen_categories_are_missing_with_one_warning(name):
    model = quick(name).fit(pd.DataFrame({"city": ["Berlin", "London", "Paris"] * 20}), [1, 2, 3] * 20)
    with pytest.warns(UserWarning, match=r"'city'.*'london'.*case") as caught:
        unseen = responses(model, pd.DataFrame({"city": ["Dublin", "Madrid", "london"]}))
    assert [warning.filename for warning in caught] == [learners.__file__]  # where the model is called
    assert_array_equal(unseen, responses(model, pd.DataFrame({"city": [None] * 3})))


@each(LEARNERS, but=("WeightedEnsemble",))
@pytest.mark.filterwarnings("ignore::weald.data.schema.UnseenCategoryWarning")
def test_a_noise_column_of_many_categories_does_little_harm(name):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"useful": rng.normal(size=10_000), "noise": rng.integers(0, 2_000, 10_000).astype(str)})
    y = 2 * X["useful"] + rng.normal(size=10_000)
    y, score = (y > 0, brier_score_loss) if name in CLASSIFIERS else (y, mean_squared_error)

    model = default(name, pruning="cost_complexity") if name.startswith("DecisionTree") else default(name)
    if "bootstrap" in model.get_params():
        model.set_params(n_estimators=20)

    def error(columns):
        answers = responses(model.fit(X[columns][:5_000], y[:5_000]), X[5_000:])
        return score(y[5_000:], answers[:, 1] if name in CLASSIFIERS else answers)

    assert error(["useful", "noise"]) < 1.05 * error(["useful"])


@each(LEARNERS)
def test_columns_are_matched_by_name(name):
    X, y = numbers_and_target()
    frame = pd.DataFrame(X, columns=NAMES)
    model, expected = quick(name).fit(frame, y), responses(quick(name).fit(X, y), X)
    for table in (frame, frame[NAMES[::-1]], frame.assign(extra="text")[["extra", *NAMES]]):
        assert_array_equal(responses(model, table), expected)
    with pytest.raises(ValueError, match="prénom, nom"):
        model.predict(frame[NAMES[:2]])


@each(LEARNERS)
def test_every_container_gives_the_model_of_a_plain_array(name):
    X, y = numbers_and_target()
    expected = responses(quick(name).fit(X, y), X)
    for label, container in CONTAINERS.items():
        assert_array_equal(responses(quick(name).fit(container(X), y), container(X)), expected, label)


@each(CLASSIFIERS)
def test_probabilities_follow_the_classes_when_bags_or_folds_lack_one(name):
    X, y = np.arange(13)[:, None], np.repeat([30, 10, 20], [6, 6, 1])
    model, wanted = default(name), {"max_samples": 4, "cv": 3, "pruning": "cost_complexity"}
    model.set_params(**{key: value for key, value in wanted.items() if key in model.get_params()})
    probabilities = model.fit(X, y).predict_proba(X)
    assert_array_equal(model.classes_, [10, 20, 30])
    assert_allclose(probabilities.sum(axis=1), 1)
    assert_array_equal(probabilities[[0, 9]].argmax(axis=1), [2, 0])
    assert_array_equal(model.predict(X), model.classes_[probabilities.argmax(axis=1)])


@each(CLASSIFIERS)
def test_one_class_gives_one_column_of_ones_or_a_clear_error(name):
    X = np.arange(30)[:, None]
    try:
        outcome = default(name).fit(X, ["only"] * 30).predict_proba(X).tolist()
    except ValueError as error:
        outcome = str(error)
    assert outcome == [[1]] * 30 or "one class" in outcome
