import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LinearRegression

from weald.data.training import prepare
from weald.methods.members import committee_of, fit_member
from weald.model.model import Model
from weald.tasks import Classification, Regression

FRAME = pd.DataFrame(np.random.default_rng(0).random((12, 3)), columns=["a", "b", "c"])
FORMS = {
    "pandas": FRAME,
    "unnamed": pd.DataFrame(FRAME.to_numpy()),
    "array": FRAME.to_numpy(),
    "list": FRAME.to_numpy().tolist(),
    "polars": pl.from_pandas(FRAME),
    "arrow": pa.table(FRAME),
}


def mean_of_a_and_c(X):
    data = prepare(X, FRAME["a"] + FRAME["c"], Regression)
    columns = ([0, 2], [2, 1, 0])
    members = tuple(fit_member(LinearRegression(), data.take([9, 1, 1, 4, 5, 7]), columns=c) for c in columns)
    return Model(
        data.schema, data.task, committee_of(members, np.array([0.1, 0.4]), "mean", data.task, columns=columns)
    )


@pytest.mark.parametrize("fitted_on", FORMS)
def test_members_read_their_own_columns_from_any_container(fitted_on):
    model = mean_of_a_and_c(FORMS[fitted_on])
    for X in FORMS.values():
        np.testing.assert_allclose(model.raw_scores(X, 1)[:, 0], FRAME["a"] + FRAME["c"])


def test_columns_are_matched_by_name():
    model = mean_of_a_and_c(FRAME)
    shuffled = FRAME.assign(extra="text")[["c", "extra", "a", "b"]]
    np.testing.assert_allclose(model.raw_scores(shuffled, 1)[:, 0], FRAME["a"] + FRAME["c"])
    with pytest.raises(ValueError, match=r"lacks columns .* 'b'"):
        model.raw_scores(FRAME[["a", "c"]], 1)


@pytest.mark.parametrize(("rule", "stages"), [("mean", [1, 4, 3]), ("median", [1, 5, 2])])
def test_numbers_are_combined_stage_by_stage(rule, stages):
    members = tuple(DummyRegressor().fit([[0]], [value]) for value in (1, 5, 2))
    committee = committee_of(members, np.array([1.0, 3, 4]), rule, Regression())
    assert [scores.item() for scores in committee.staged_scores(np.zeros((1, 1)), 1)] == stages
    assert committee.scores(np.zeros((1, 1)), 1).item() == stages[-1]


@pytest.mark.parametrize(("rule", "expected"), [("mean", [1 / 8, 3 / 8, 4 / 8]), ("vote", [0, 0.5, 0.5])])
def test_columns_follow_the_classes_though_members_lack_some(rule, expected):
    members = tuple(DummyClassifier().fit(np.zeros((4, 1)), list(labels)) for labels in ("accc", "bbbc"))
    committee = committee_of(members, np.ones(2), rule, Classification(classes=np.array(["a", "b", "c"])))
    assert committee.scores(np.zeros((1, 1)), 1).tolist() == [expected]
