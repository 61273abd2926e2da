from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from weald.comparison.statistics import among_several, corrected_t_test, stepping_down


def test_the_corrected_test_gives_the_worked_figures():
    found = corrected_t_test(np.array([0.01, 0.02, 0.03, 0.04, 0.05]), 1 / 4)
    assert (found.t, found.degrees_of_freedom) == (pytest.approx(2.828, abs=5e-4), 4)
    assert found.p_value == pytest.approx(0.047, abs=5e-4)


def test_without_overlap_it_is_students_test():
    values = np.random.default_rng(0).normal(0.3, size=9)
    found, student = corrected_t_test(values, 0), stats.ttest_1samp(values, 0)
    assert (found.p_value, found.low, found.high) == pytest.approx((student.pvalue, *student.confidence_interval()))


def test_identical_scores_are_no_difference_and_a_steady_gap_is_one():
    assert corrected_t_test(np.zeros(5), 1 / 4).p_value == 1
    assert corrected_t_test(np.full(4, 0.5), 1 / 4).p_value == 0


def test_one_fold_gives_a_mean_and_no_test():
    found = corrected_t_test(np.array([0.5, np.nan]), 1 / 4)
    assert found.mean == 0.5
    assert np.isnan([found.low, found.high, found.p_value]).all()


def test_the_range_test_gives_the_tabled_critical_value():
    assert among_several(4.654 / np.sqrt(2), 10, 5) == pytest.approx(0.05, abs=1e-4)  # q(0.05; 5 means, 10 df)


def simulate(gaps, n_runs, seed):
    """How often the leader is clearly ahead of each method: by weald's test, and by Holm's over all the pairs.

    The scores of ten folds share a part that makes their correlation a fifth, as the corrected test assumes.
    """
    rng, found = np.random.default_rng(seed), np.zeros((2, n_runs, len(gaps)), bool)
    for run in range(n_runs):
        scores = rng.normal(size=(len(gaps), 10)) + rng.normal(size=(len(gaps), 1)) / 2 - np.array(gaps)[:, None]
        leader, *rest = np.argsort(-scores.mean(axis=1))
        tests = {
            pair: corrected_t_test(scores[pair[0]] - scores[pair[1]], 1 / 4)
            for pair in combinations([leader, *rest], 2)
        }
        found[0, run, rest] = stepping_down([tests[leader, other] for other in rest]) < 0.05
        for step, (better, worse) in enumerate(sorted(tests, key=lambda pair: tests[pair].p_value)):
            if tests[better, worse].p_value * (len(tests) - step) >= 0.05:
                break
            found[1, run, worse] |= better == leader
    return found


def test_equal_methods_seem_to_differ_about_one_time_in_twenty():
    assert 0.025 < simulate([0] * 6, 400, seed=0)[0].any(axis=1).mean() < 0.075


def test_real_differences_are_found_more_often_than_by_holms_test_of_every_pair():
    own, holm = simulate([0, 0.5, 2, 2.5, 3, 3.5], 150, seed=1)[:, :, 2:].mean(axis=(1, 2))
    assert own > holm + 0.05
