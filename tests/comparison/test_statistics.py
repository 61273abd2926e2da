import numpy as np
import pytest
from scipy import stats

from weald.comparison.statistics import corrected_t_test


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
