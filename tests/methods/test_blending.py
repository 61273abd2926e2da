import numpy as np
import pytest

from weald import GradientBoostingClassifier, GradientBoostingRegressor
from weald.data.training import prepare
from weald.methods.blending import learn_weights
from weald.tasks import Classification, Regression


def weights_for(held_out, y, classify=False, sample_weight=None, members=None):
    data = prepare(np.zeros((len(y), 1)), y, Classification if classify else Regression, sample_weight=sample_weight)
    return learn_weights(members or [None] * len(held_out), held_out, data)


def noisy(sizes, n_rows=20_000, seed=0):
    random = np.random.default_rng(seed)
    y = random.normal(size=n_rows)
    return [y + random.normal(0, size, n_rows) for size in sizes], y


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-200, 0), (1e200, 0), (1, 1e9)])
def test_independent_errors_are_weighed_by_inverse_variance(scale, shift):
    held_out, y = noisy([1, 2, 2])
    learned = weights_for([each * scale + shift for each in held_out], y * scale + shift)
    assert learned == pytest.approx([4 / 6, 1 / 6, 1 / 6], abs=0.01)


def test_the_mixture_that_made_the_labels_is_recovered():
    random = np.random.default_rng(0)
    members = random.dirichlet([0.3] * 3, (2, 20_000))
    y = random.multinomial(1, 0.3 * members[0] + 0.7 * members[1]).argmax(axis=1)
    assert weights_for(list(members), y, classify=True) == pytest.approx([0.3, 0.7], abs=0.015)


def test_a_few_rows_move_the_weights_only_as_far_as_laplaces_rule():
    y = np.array([0, 1, 0])
    assert weights_for([np.eye(2)[y], np.eye(2)[1 - y]], y, classify=True) == pytest.approx([4 / 5, 1 / 5], abs=1e-4)


@pytest.mark.parametrize(
    ("options", "prior_rows"),
    [({}, 10), ({"n_estimators": 5}, 1), ({"base_learner": "linear"}, 1), ({"early_stopping": False}, 1)],
)
def test_boosted_trees_that_choose_their_rounds_start_with_ten_rows_of_evidence(options, prior_rows):
    y = np.array([0, 1, 0])
    members = [None, GradientBoostingClassifier(**options)]
    learned = weights_for([np.eye(2)[y], np.eye(2)[1 - y]], y, classify=True, members=members)
    assert learned == pytest.approx(np.array([3 + 1, prior_rows]) / (4 + prior_rows), abs=1e-4)


def test_many_rows_outweigh_the_head_start_of_boosting():
    held_out, y = noisy([1, 2])
    assert weights_for(held_out, y, members=[None, GradientBoostingRegressor()]) == pytest.approx([0.8, 0.2], abs=0.01)


def test_members_may_have_been_tested_on_different_rows():
    held_out, y = noisy([1, 2, 2])
    held_out[0][:10_000] = held_out[1][10_000:] = np.nan
    assert weights_for(held_out, y) == pytest.approx([4 / 6, 1 / 6, 1 / 6], abs=0.02)


def test_a_member_that_was_never_tested_gets_nothing_unless_none_was():
    held_out, y = noisy([1], 50)
    untested = np.full(50, np.nan)
    assert weights_for([untested, *held_out], y).tolist() == [0, 1]
    assert weights_for([untested, untested], y).tolist() == [0.5, 0.5]


def test_perfect_members_share_the_weight():
    held_out, y = noisy([0, 0, 1], 50)
    assert weights_for(held_out, y) == pytest.approx([0.5, 0.5, 0], abs=1e-3)


@pytest.mark.parametrize("unit", [1e-9, 0.3, 1_000])
def test_the_unit_of_the_weights_does_not_matter(unit):
    held_out, y = noisy([1, 2], 30)
    counts = np.arange(30) % 3 + 1
    expected = weights_for(held_out, y, sample_weight=counts)
    assert weights_for(held_out, y, sample_weight=counts * unit) == pytest.approx(expected)
    assert weights_for(held_out, y) != pytest.approx(expected)


def test_a_light_member_is_dropped_only_if_it_is_not_needed():
    y = np.arange(1_000) % 2
    certain, coin = np.eye(2)[y], np.full((1_000, 2), 0.5)
    assert weights_for([certain, coin], y, classify=True).tolist() == [1, 0]
    certain[:2] = 1 - certain[:2]  # alone, it would now have an infinite log loss
    assert weights_for([certain, coin], y, classify=True) == pytest.approx([0.995, 0.005], abs=0.001)
