"""The findings that put two scores side by side."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from weald import audit
from weald.auditing.missing_codes import codes_in

N = 1200


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def noise(rng):
    return pd.DataFrame(rng.normal(size=(N, 3)), columns=list("abc"))


def the_finding(X, y, **options):
    ((kind, column, message),) = audit(X, y, **options).to_numpy()
    return kind, column, [float(score) for score in re.findall(r"(?:AUC|RMSE) (\d+\.?\d*)", message)], message


@pytest.mark.parametrize("values", [np.arange(N) % 17 * 1.0, np.array(list("ABCD") * (N // 4), object)])
def test_a_column_that_is_filled_in_for_one_outcome_is_a_leak(rng, values):
    X = noise(rng)
    y = X.sum(axis=1) + 2 * rng.normal(size=N) > 1
    X["boat"] = pd.Series(values).where(y ^ (rng.random(N) < 0.03))
    kind, column, (before, after), message = the_finding(X, y)
    assert (kind, column) == ("leak", "boat")
    assert (
        f"in {y[X.boat.isna()].mean():.1%} of those" in message or f"in {1 - y[X.boat.isna()].mean():.1%} of" in message
    )
    assert before > 0.95 > 0.85 > after > 0.7


def test_gaps_can_give_a_number_away_too(rng):
    y = rng.normal(size=N)
    assert the_finding(noise(rng).assign(bonus=np.where(y > 0, rng.random(N), np.nan)), y)[:2] == ("leak", "bonus")


def test_one_column_that_the_score_rests_on_is_a_question_with_the_score_without_it(rng):
    X = noise(rng).assign(duration=rng.normal(size=N))
    y = 3 * X.duration + X.a + rng.normal(size=N) > 0
    kind, column, scores, message = the_finding(X, y)
    assert (kind, column) == ("dominant", "duration")
    assert "Is it known before the outcome is?" in message
    assert scores == pytest.approx([roc_auc_score(y, 3 * X.duration + X.a), roc_auc_score(y, X.a)], abs=0.06)


@pytest.mark.parametrize("as_key", [lambda keys: keys + 10_000, lambda keys: [f"P{key}" for key in keys]])
def test_a_key_within_which_the_target_hardly_varies_is_scored_as_a_group(rng, as_key):
    keys = rng.integers(120, size=N)
    X, y = noise(rng).assign(patient=as_key(keys)), (rng.random(120) < 0.4)[keys] ^ (rng.random(N) < 0.02)
    kind, column, (plain, grouped), _ = the_finding(X, y)
    assert (kind, column) == ("repeated_key", "patient")
    assert plain > 0.85 > 0.6 > grouped
    assert audit(X, y, groups=keys).empty


def test_rows_in_date_order_are_scored_by_time_as_well(rng):
    X = noise(rng).assign(day=pd.date_range("2020-01-01", periods=N))
    y = X.a + X.b + X.c + 0.15 * rng.normal(size=N).cumsum()
    found = audit(X, y).set_index("kind")
    shuffled, forward = map(float, re.findall(r"RMSE (\d+\.?\d*)", found.message["time_order"]))
    assert found.column["time_order"] == "day"
    assert forward > 1.2 * shuffled
    assert "time_order" not in audit(X, y, time="day").kind.tolist()
    assert audit(X, X.a + X.b + X.c + rng.normal(size=N)).empty


@pytest.mark.parametrize("code", [-200, 9999, -1, 999.9, -9])
def test_a_code_for_missing_is_found_in_a_column_and_in_the_target(rng, code):
    coded = np.where(rng.random(N) < 0.08, code, rng.uniform(1, 80, N).round(1))
    kind, column, _, message = the_finding(noise(rng).assign(age=coded), rng.normal(size=N))
    assert (kind, column) == ("missing_code", "age")
    assert f"--missing {code}" in message
    assert f"The target is {code} in {(coded == code).sum()} rows" in the_finding(noise(rng), coded)[3]


@pytest.mark.parametrize("values", [range(100), range(-1, 2), range(-9, 10), [0] * 50 + [*range(5, 1000, 7), 999]])
def test_the_end_of_a_scale_is_no_code(rng, values):
    assert audit(noise(rng).assign(score=rng.choice(values, N)), rng.normal(size=N)).empty


@pytest.mark.parametrize("name", ["subject", "who"])
def test_visits_of_a_patient_are_found_even_if_they_only_partly_agree(rng, name):
    keys = np.arange(N) // 8
    X = noise(rng).assign(**{name: keys}, height=rng.normal(size=N)[keys])
    kind, column, (plain, grouped), _ = the_finding(X, rng.normal(size=N)[keys] + rng.normal(size=N))
    assert (kind, column) == ("repeated_key", name)
    assert grouped > 1.1 * plain


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        (range(11), [77, 88, 99]),
        (range(11), [-1, -2, -8, -9]),
        (range(18, 85), [99]),
        (range(1, 6), [9]),
        (range(-20, 40), [-32768]),
        (np.geomspace(1000, 300_000, 900).round(), [99999]),
    ],
)
def test_the_codes_of_surveys_and_instruments(rng, values, codes):
    coded = np.where(rng.random(N) < 0.08, rng.choice(codes, N), rng.choice(values, N))
    assert sorted(codes_in(coded * 1.0)) == sorted(codes)


def test_a_code_among_the_classes_is_found(rng):
    assert the_finding(noise(rng), rng.choice([1, 2, 3, 4, 5, -99], N))[0] == "coded_target"


def test_a_trend_in_a_smooth_series_is_no_leak(rng):
    X = noise(rng).assign(day=pd.date_range("2020-01-01", periods=N), population=rng.uniform(size=N).cumsum())
    assert "leak" not in audit(X, np.sin(np.arange(N) / 50)).kind.tolist()
