"""compare and tune under a time limit and at Ctrl-C. Each fit moves a stand-in clock by its `alpha`."""

import pandas as pd
import pytest
from sklearn.datasets import make_friedman1
from sklearn.linear_model import Ridge

import weald

X, y = make_friedman1(80, 5, noise=1, random_state=0)


@pytest.fixture
def taking(clock):
    class Timed(Ridge):
        def fit(self, X, y):
            clock.now += self.alpha
            return super().fit(X, y)

    return Timed


def interrupt_at(count):
    def progress(done, total):
        if done == count:
            raise KeyboardInterrupt

    return progress


@pytest.mark.parametrize("options", [{"test_size": 0.2}, {"good_enough": 0}])
def test_a_limit_that_is_not_reached_changes_nothing(options):
    options = options | {"methods": ["tree", "forest", Ridge(), "blend"], "cv": 3, "n_repeats": 1}
    limited, free = weald.compare(X, y, time_limit=1e6, **options), weald.compare(X, y, **options)
    pd.testing.assert_frame_equal(limited.scores, free.scores, check_exact=True)
    pd.testing.assert_frame_equal(limited.test_scores, free.test_scores, check_exact=True)
    assert limited.left_out.empty


def test_the_blend_is_left_out_with_a_member(taking):
    methods = {"tree": "tree", "quick": taking(1), "slow": taking(100), "blend": "blend"}
    with pytest.warns(UserWarning, match="left out: slow, blend, 8 of the 10 folds"):
        result = weald.compare(X, y, methods=methods, time_limit=50, n_jobs=1)
    assert sorted(result.methods) == ["baseline", "quick", "tree"]


def test_time_that_is_left_goes_to_more_folds(taking, clock, tmp_path):
    methods = {"quick": taking(1), "slow": taking(13), "also quick": taking(2)}
    with pytest.warns(UserWarning, match="left out: slow, 7 of the 10 folds"):
        result = weald.compare(X, y, methods=methods, time_limit=22.5, n_jobs=1)
    assert clock.now == 23  # another library's fit is not cut short
    whole = weald.compare(X, y, methods=methods).scores.query("method != 'slow' and repeat == 0 and fold < 3")
    pd.testing.assert_frame_equal(result.scores, whole.reset_index(drop=True))
    assert result.left_out.method.value_counts().to_dict() == {"slow": 10} | dict.fromkeys(result.methods, 7)
    result.report(tmp_path / "report.html")
    for view in (repr(result), (tmp_path / "report.html").read_text()):
        assert "left out: slow, 7 of the 10 folds" in view


def test_the_final_hold_out_comes_before_further_folds(taking):
    with pytest.warns(UserWarning, match=r"left out: 8 of the 10 folds\.$"):
        result = weald.compare(X, y, methods={"one": taking(1)}, test_size=0.2, time_limit=2.5, n_jobs=1)
    assert set(result.test_scores.method) == {"baseline", "one"}


def test_a_search_for_good_enough_keeps_the_methods_that_did_every_fold(taking):
    with pytest.warns(UserWarning, match=r"left out: second\.$"):
        result = weald.compare(
            X, y, methods={"first": taking(1), "second": taking(1)}, good_enough=0, time_limit=14, n_jobs=1
        )
    assert len(result.folds) == 10


def test_a_fit_of_wealds_is_cut_short(clock):
    class Ticking(weald.losses.SquaredError):
        def gradient(self, y, raw):
            clock.tick()
            return raw - y

    endless = weald.GradientBoostingRegressor(n_estimators=10**8, learning_rate=1e-6, loss=Ticking())
    with pytest.warns(UserWarning, match=r"left out: endless\.$"):
        result = weald.compare(X, y, methods=["tree", ("endless", endless)], time_limit=10**4, n_jobs=2)
    assert result.winner == "tree"


@pytest.mark.parametrize("time_limit", [1e-9, 0, -1, "1h", True, float("nan")])
def test_a_limit_that_is_wrong_or_leaves_nothing_is_refused_by_name(time_limit):
    with pytest.raises(ValueError, match="time_limit"):
        weald.compare(X, y, time_limit=time_limit)
    with pytest.raises(ValueError, match="time_limit"):
        weald.tune("tree", X, y, time_limit=time_limit)


def test_tune_leaves_time_for_the_final_fit_and_says_what_it_left_out(taking, clock):
    grid = {"alpha": [1, 1.1, 9, 1.2]}
    with pytest.warns(UserWarning, match=r"left out: the candidates with \{'alpha': 9\}, and 2 of the 5 folds"):
        model = weald.tune(taking(), X, y, grid=grid, time_limit=22.5, n_jobs=1)
    assert clock.now <= 22.5
    assert model.candidates_["mean"].isna().tolist() == [False, False, True, False]


def test_tune_within_a_limit_that_is_not_reached_chooses_the_same():
    limited, free = (weald.tune("tree", X, y, time_limit=limit) for limit in (1e6, None))
    pd.testing.assert_frame_equal(limited.candidates_, free.candidates_, check_exact=True)


def test_ctrl_c_hands_over_the_folds_that_finished():
    with pytest.raises(KeyboardInterrupt) as caught:
        weald.compare(X, y, methods=["tree", Ridge()], n_jobs=1, progress=interrupt_at(14))
    whole = weald.compare(X, y, methods=["tree", Ridge()]).scores.query("repeat == 0 and fold < 3")
    pd.testing.assert_frame_equal(caught.value.comparison.scores, whole.reset_index(drop=True))
    assert "interrupted, so these were left out: 7 of the 10 folds" in caught.value.__notes__[0]


def test_ctrl_c_shows_the_best_candidates_so_far():
    with pytest.raises(KeyboardInterrupt) as caught:
        weald.tune(Ridge(), X, y, grid={"alpha": [1000, 1]}, n_jobs=1, progress=interrupt_at(5))
    head, _, best, _ = caught.value.__notes__[0].split("\n")
    assert "over the 2 folds that finished" in head
    assert best.split()[0] == "1"
