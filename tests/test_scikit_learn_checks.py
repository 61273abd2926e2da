"""scikit-learn's own checks of an estimator, for every learner."""

from sklearn.utils.estimator_checks import check_estimator

from tests.learners import LEARNERS, default, each

WEIGHT_EQUIVALENCE = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
DRAWS_ROWS = ("Bagging", "RandomForest")


@each(LEARNERS, but=("WeightedEnsemble",))  # which has its own test, with members of another library
def test_it_passes_scikit_learns_checks(name):
    few = {} if name.startswith("DecisionTree") else {"n_estimators": 10}
    excused = dict.fromkeys(WEIGHT_EQUIVALENCE, "draws rows") if name.startswith(DRAWS_ROWS) else {}
    check_estimator(default(name, n_jobs=1, **few), on_skip=None, expected_failed_checks=excused)
