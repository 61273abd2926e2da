"""Whatever works in scikit-learn's cross-validation and ensembles works in weald's, and gives the same answers."""

import pickle
import warnings

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import RFE
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LassoCV, LogisticRegression, Ridge, RidgeCV
from sklearn.metrics import accuracy_score, r2_score
from sklearn.model_selection import BaseCrossValidator, GridSearchCV, GroupKFold, KFold, cross_val_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler, TargetEncoder
from sklearn.svm import LinearSVR
from sklearn.utils import all_estimators

import weald

rng = np.random.default_rng(0)
N = 90
X = pd.DataFrame(rng.random((N, 3)), columns=list("abc")).assign(shop=rng.integers(0, 4, N))
NUMBERS = (3 * X.a + X.b + rng.random(N)).to_numpy()
LABELS = np.where(NUMBERS > 2.7, "yes", "no")
WEIGHTS, GROUPS, TIME = rng.integers(1, 9, N).astype(float), np.arange(N) // 5, np.arange(N)
FOLDS = list(KFold(3).split(X))
GRID = {"C": [0.1, 10]}


def target_and_metric(estimator):
    return (LABELS, "accuracy") if is_classifier(estimator) else (NUMBERS, "r2")


def compared(estimator, X=X, y=None, **options):
    own_y, metric = target_and_metric(estimator)
    options = {"cv": FOLDS, "metric": metric, "n_repeats": 1, "n_jobs": 2} | options
    return weald.compare(X, own_y if y is None else y, methods={"it": estimator}, **options)


def scores_of(result):
    return result.scores.query(f"method == 'it' and metric == '{result.metric}'")["value"].to_numpy()


def blend_of(*members, **parameters):
    kind = weald.WeightedEnsembleClassifier if is_classifier(members[0]) else weald.WeightedEnsembleRegressor
    return kind([(f"m{m}", member) for m, member in enumerate(members)], random_state=0, **parameters)


def assert_works_everywhere(estimator):
    y, metric = target_and_metric(estimator)
    expected = cross_val_score(estimator, X, y, cv=FOLDS, scoring=metric, error_score="raise")
    np.testing.assert_allclose(scores_of(compared(estimator)), expected)
    tuned = weald.tune(estimator, X, y, grid={}, cv=FOLDS, metric=metric, n_jobs=2)
    assert tuned.candidates_["mean"][0] == pytest.approx(expected.mean())
    alone = clone(estimator).fit(X, y).predict(X)
    hard = {"voting": "hard"} if is_classifier(estimator) else {}
    bagging = weald.BaggingClassifier if hard else weald.BaggingRegressor
    bagged = bagging(estimator, n_estimators=1, bootstrap=False, random_state=0, **hard)
    for model in (tuned, blend_of(estimator, cv=2, **hard).fit(X, y)):
        assert np.ravel(model.predict(X)).tolist() == pytest.approx(np.ravel(alone).tolist())
    seeds = {name: value for name, value in bagged.fit(X, y).estimators_[0].get_params().items() if "state" in name}
    member = clone(estimator).set_params(**seeds) if seeds else clone(estimator)
    assert bagged.predict(X).tolist() == pytest.approx(np.ravel(member.fit(X, y).predict(X)).tolist())


class Wrapping(ClassifierMixin, BaseEstimator):
    def fit(self, X, y, sample_weight=None):
        self.model_ = LogisticRegression().fit(X, y, sample_weight)
        self.classes_ = self.model_.classes_
        return self

    def predict(self, X):
        return self.model_.predict(X)

    def predict_proba(self, X):
        return self.model_.predict_proba(X)


class LikeCatBoost(Wrapping):
    def set_params(self, **parameters):
        if hasattr(self, "model_"):
            raise RuntimeError("You can't change params of fitted model.")
        return super().set_params(**parameters)

    def predict(self, X):
        return super().predict(X)[:, None]


class LikeXGBoost(Wrapping):
    def fit(self, X, y, sample_weight=None):
        if np.unique(y).tolist() != list(range(len(np.unique(y)))):
            raise ValueError("Invalid classes inferred from unique values of `y`.")
        return super().fit(X, y, sample_weight)


class ByKeywords(Wrapping):
    def fit(self, X, y, **keywords):
        return super().fit(X, y, **keywords)


class Untagged(BaseEstimator):
    def fit(self, X, y, **keywords):
        self.model_ = LogisticRegression().fit(X, y, **keywords)
        return self

    def predict(self, X):
        return self.model_.predict(X)

    def predict_proba(self, X):
        return self.model_.predict_proba(X)


class CountingFolds(Wrapping):
    def __init__(self, cv=3):
        self.cv = cv

    def fit(self, X, y):
        return super().fit(X, y, np.full(len(y), int(self.cv)))


class Alternating(BaseCrossValidator):
    """It needs the frame and the groups, and does not say so to scikit-learn."""

    def get_n_splits(self, X=None, y=None, groups=None):
        return 2

    def split(self, X, y=None, groups=None):
        is_odd = X.assign(group=groups)["group"].rank(method="dense").to_numpy() % 2 == 1
        return [(np.flatnonzero(side), np.flatnonzero(~side)) for side in (is_odd, ~is_odd)]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("wrap", [clone, lambda svr: make_pipeline(StandardScaler(), svr)])
def test_fits_by_liblinear_do_not_disturb_each_others_random_numbers(wrap):
    X, y = np.split(np.random.default_rng(0).normal(size=(6000, 21)), [20], axis=1)
    estimator, y = wrap(LinearSVR(max_iter=50, random_state=0)), y.ravel()
    folds = list(KFold(6).split(X))
    expected = cross_val_score(estimator, X, y, cv=folds)
    np.testing.assert_allclose(scores_of(compared(estimator, X, y, cv=folds)), expected)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_bag_of_liblinear_fits_inside_a_pipeline_is_the_same_on_any_threads():
    bags = [weald.BaggingRegressor(LinearSVR(), n_estimators=6, random_state=0, n_jobs=n) for n in (1, 2)]
    one, two = (scores_of(compared(make_pipeline(StandardScaler(), bag))) for bag in bags)
    np.testing.assert_array_equal(one, two)


def some_of_scikit_learns():
    names = [pair for kind in ("classifier", "regressor") for pair in all_estimators(kind)]
    for position in np.random.default_rng(0).choice(len(names), 16, replace=False):
        name, kind = names[position]
        try:
            estimator = kind()
        except TypeError:  # it needs an estimator
            continue
        small = {"random_state": 0, "n_estimators": 3, "max_iter": 20, "max_subpopulation": 20}
        yield pytest.param(
            estimator.set_params(**{k: small[k] for k in small.keys() & estimator.get_params()}), id=name
        )


@pytest.mark.parametrize("estimator", list(some_of_scikit_learns()))
def test_a_sample_of_scikit_learns_estimators(estimator):
    with warnings.catch_warnings(action="ignore"):
        try:
            clone(estimator).fit(X, target_and_metric(estimator)[0])
        except ValueError:
            with pytest.raises(ValueError, match="Every method failed"):
                compared(estimator)
        else:
            assert_works_everywhere(estimator)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    "estimator",
    [
        LikeCatBoost(),
        make_pipeline(StandardScaler(), make_column_transformer(("passthrough", ["a", "b"])), LogisticRegression()),
        OneVsRestClassifier(LogisticRegression()),
    ],
)
def test_wrappers_under_scikit_learns_configuration(estimator, routing):
    with config_context(transform_output="pandas", enable_metadata_routing=routing):
        assert_works_everywhere(estimator)


def test_baggings_workers_keep_the_configuration():

    by_name = make_pipeline(StandardScaler(), make_column_transformer(("passthrough", ["a"])), Ridge())
    with config_context(transform_output="pandas"), joblib.parallel_config("threading"):
        found = [weald.BaggingRegressor(by_name, n_estimators=3, n_jobs=n, random_state=0) for n in (1, 2)]
        np.testing.assert_array_equal(*(each.fit(X, NUMBERS).predict(X) for each in found))


def test_a_frozen_estimator_is_scored_as_it_is():
    frozen = FrozenEstimator(Ridge().fit(X[:20], NUMBERS[:20]))
    expected = [frozen.score(X.iloc[test], NUMBERS[test], WEIGHTS[test]) for _, test in FOLDS]
    np.testing.assert_allclose(scores_of(compared(frozen, sample_weight=WEIGHTS)), expected)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    ("estimator", "keyword"),
    [
        (GridSearchCV(LogisticRegression(), GRID, cv=2), "sample_weight"),
        (GridSearchCV(Pipeline([("m", LogisticRegression())]), {"m__C": [0.1, 10]}, cv=2), "m__sample_weight"),
        (StackingClassifier([("a", LogisticRegression()), ("b", GaussianNB())], cv=2), "sample_weight"),
        (VotingClassifier([("a", LogisticRegression()), ("b", "drop")]), "sample_weight"),
        (TransformedTargetRegressor(Ridge(), func=np.log, inverse_func=np.exp), "sample_weight"),
        (TransformedTargetRegressor(), "sample_weight"),
        (RFE(Ridge()), "sample_weight"),
        (ByKeywords(), "sample_weight"),
    ],
)
def test_weights_reach_an_estimator_that_takes_them_by_keyword(estimator, keyword, routing):
    y, expected = target_and_metric(estimator)[0], []
    score = accuracy_score if is_classifier(estimator) else r2_score
    for train, test in FOLDS:
        model = clone(estimator).fit(X.iloc[train], y[train], **{keyword: WEIGHTS[train]})
        expected.append(score(y[test], model.predict(X.iloc[test]), sample_weight=WEIGHTS[test]))
    whole = clone(estimator).fit(X, y, **{keyword: WEIGHTS}).predict(X).tolist()
    with config_context(enable_metadata_routing=routing):
        np.testing.assert_allclose(scores_of(compared(estimator, sample_weight=WEIGHTS)), expected)
        assert blend_of(estimator, weights="equal").fit(X, y, WEIGHTS).predict(X).tolist() == pytest.approx(whole)


@pytest.mark.parametrize(("scaler", "model"), [(True, True), (False, True), (True, False), (False, False)])
def test_the_users_requests_decide_who_gets_the_weights(scaler, model):
    with config_context(enable_metadata_routing=True):
        steps = StandardScaler().set_fit_request(sample_weight=scaler), Ridge(9).set_fit_request(sample_weight=model)
        pipeline = make_pipeline(*steps)
        expected = clone(pipeline).fit(X, NUMBERS, **({"sample_weight": WEIGHTS} if scaler or model else {}))
        found = compared(pipeline, sample_weight=WEIGHTS).refit("it")
        np.testing.assert_allclose(found.predict(X), expected.predict(X))


def test_weights_that_only_routing_can_deliver():
    with config_context(enable_metadata_routing=True):
        estimator = OneVsRestClassifier(LogisticRegression().set_fit_request(sample_weight=True))
        expected = clone(estimator).fit(X, LABELS, sample_weight=WEIGHTS).predict_proba(X)
        np.testing.assert_allclose(blend_of(estimator).fit(X, LABELS, WEIGHTS).predict_proba(X), expected)


def test_weights_are_not_dropped_for_an_estimator_that_cannot_take_them():
    with pytest.raises(ValueError, match=r"GridSearchCV\.fit takes no sample_weight"):
        compared(GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1]}), sample_weight=WEIGHTS)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("splitter", [GroupKFold(3), Alternating()])
def test_a_searchs_splitter_gets_the_groups(splitter, routing):
    search = GridSearchCV(Ridge(), {"alpha": [0.1, 10]}, cv=splitter)
    expected = clone(search).fit(X, NUMBERS, groups=GROUPS).cv_results_["mean_test_score"]
    with config_context(enable_metadata_routing=routing):
        refitted = compared(search, cv=GroupKFold(2), groups=GROUPS).refit("it")
        blend = blend_of(make_pipeline(FunctionTransformer(), search), cv=2).fit(X, NUMBERS, groups=GROUPS)
        bagged = weald.BaggingRegressor(search, n_estimators=1, bootstrap=False).fit(X, NUMBERS, groups=GROUPS)
    for found in (refitted, blend.estimators_[0][-1], bagged.estimators_[0]):
        np.testing.assert_allclose(found.cv_results_["mean_test_score"], expected)


def test_so_does_one_whose_estimator_cannot_pass_them_on():
    expected = LassoCV(cv=list(GroupKFold(3).split(X, groups=GROUPS))).fit(X, NUMBERS)
    found = compared(LassoCV(cv=GroupKFold(3)), cv=2, groups=GROUPS).refit("it")
    np.testing.assert_allclose(found.mse_path_, expected.mse_path_)
    assert isinstance(found.cv, GroupKFold)


def test_an_outer_splitter_of_the_users_reads_their_table_and_groups():
    expected = cross_val_score(Ridge(), X, NUMBERS, cv=Alternating(), groups=GROUPS)
    np.testing.assert_allclose(scores_of(compared(Ridge(), cv=Alternating(), groups=GROUPS)), expected)


NEEDING_EVERY_ROW = [
    make_pipeline(make_column_transformer((TargetEncoder(), ["shop"]), remainder="passthrough"), Ridge()),
    make_pipeline(TargetEncoder(), Ridge()),
    CalibratedClassifierCV(GaussianNB(), ensemble=False, cv=2),
    StackingClassifier([("a", GaussianNB())], cv=2),
    RidgeCV(store_cv_results=True),
    CountingFolds(),
]


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("estimator", NEEDING_EVERY_ROW)
def test_an_estimator_that_cannot_use_folds_in_time_order_keeps_its_own(estimator):
    seeded = clone(estimator).set_params(**{name: 0 for name in estimator.get_params() if "random_state" in name})
    result, (y, metric) = compared(seeded, cv=2, time=TIME), target_and_metric(estimator)
    expected = cross_val_score(seeded, X, y, cv=[(fold.train, fold.test) for fold in result.folds], scoring=metric)
    np.testing.assert_allclose(scores_of(result), expected)


def test_an_encoder_within_a_column_transformer_keeps_groups_whole():
    """A group's rows share their target, so a fold that splits one reads it back from the group's own code."""
    table, y = pd.DataFrame({"group": GROUPS}), np.random.default_rng(1).normal(size=N)[GROUPS]
    leaky = make_pipeline(make_column_transformer((TargetEncoder(target_type="continuous"), ["group"])), Ridge(1e-9))
    assert clone(leaky).fit(pd.concat([table] * 2), np.tile(y, 2))[-1].coef_[0] > 0.9
    blend = blend_of(leaky, weights="equal").fit(table, y, groups=GROUPS)
    encoder = blend.estimators_[0][0].transformers_[0][1]
    assert all(not set(GROUPS[train]) & set(GROUPS[test]) for train, test in encoder.cv)
    assert blend.estimators_[0][0].transformers[0][1].cv == 5


def test_an_estimator_that_needs_numbered_classes_is_given_them():
    expected = LogisticRegression().fit(X, LABELS)
    np.testing.assert_allclose(scores_of(compared(LikeXGBoost())), scores_of(compared(LogisticRegression())))
    for model in (blend_of(LikeXGBoost()).fit(X, LABELS), weald.tune(LikeXGBoost(), X, LABELS, grid={})):
        model = pickle.loads(pickle.dumps(model))
        np.testing.assert_allclose(model.predict_proba(X), expected.predict_proba(X))
        np.testing.assert_array_equal(model.predict(X), expected.predict(X))


def test_so_it_is_where_a_bag_lacks_a_class():
    y = np.where(TIME == 0, 1, 2 * (LABELS == "yes"))
    found, expected = (
        weald.BaggingClassifier(member, n_estimators=6, random_state=0).fit(X, y)
        for member in (LikeXGBoost(), LogisticRegression())
    )
    assert not found.in_bag_counts_[:, 0].all()
    np.testing.assert_allclose(found.predict_proba(X), expected.predict_proba(X))


def test_class_weights_for_other_labels_are_not_given_to_numbered_ones():
    with pytest.raises(ValueError, match="class_weight"):
        blend_of(LogisticRegression(class_weight={0: 1, 1: 9})).fit(X, LABELS)


def test_an_estimator_without_a_mixin():
    expected = LogisticRegression().fit(X, LABELS, WEIGHTS).predict_proba(X)
    blend = weald.WeightedEnsembleClassifier([("it", Untagged())]).fit(X, LABELS, WEIGHTS)
    np.testing.assert_allclose(blend.predict_proba(X), expected)
    found = scores_of(compared(Untagged(), y=LABELS, metric="log_loss"))
    np.testing.assert_allclose(found, scores_of(compared(LogisticRegression(), metric="log_loss")))


def test_a_precomputed_distance_is_cut_to_the_fitted_rows():
    distances = np.abs(X.to_numpy()[:, None] - X.to_numpy()).sum(axis=2)
    given, direct = (KNeighborsClassifier(metric=metric) for metric in ("precomputed", "manhattan"))
    expected = cross_val_score(given, distances, LABELS, cv=FOLDS)
    np.testing.assert_allclose(scores_of(compared(given, distances)), expected)
    tuned = weald.tune(given, distances, LABELS, grid={"n_neighbors": [5]}, cv=FOLDS, metric="accuracy")
    assert isinstance(tuned, KNeighborsClassifier)
    found, expected = (
        blend_of(member, clone(member).set_params(n_neighbors=9)).fit(table, LABELS).predict_proba(table)
        for member, table in ((given, distances), (direct, X))
    )
    np.testing.assert_allclose(found, expected)


DOCUMENTS = [f"shop{row.shop} a{int(4 * row.a)} b{int(2 * row.b)}" for row in X.itertuples()]


def flatten(images):
    return images.reshape(len(images), -1)


def first_of_each(frame):
    return np.array(frame["lists"].tolist())


@pytest.mark.parametrize(
    ("samples", "reader"),
    [
        (DOCUMENTS, CountVectorizer()),
        (pd.Series(DOCUMENTS, index=TIME[::-1]), CountVectorizer()),
        (X.to_dict("records"), DictVectorizer()),
        (X.to_numpy().reshape(N, 2, 2), FunctionTransformer(flatten)),
        (pd.DataFrame({"lists": X.to_numpy().tolist()}), FunctionTransformer(first_of_each)),
    ],
)
def test_an_x_that_is_no_table_is_handed_on(samples, reader):
    pipeline = make_pipeline(reader, LogisticRegression())
    np.testing.assert_allclose(
        scores_of(compared(pipeline, samples)), cross_val_score(pipeline, samples, LABELS, cv=FOLDS)
    )
    expected = clone(pipeline).fit(samples, LABELS).predict_proba(samples)
    result = weald.compare(samples, LABELS, methods=[pipeline, pipeline, "blend"], cv=2, n_repeats=1)
    blend = blend_of(pipeline, pipeline, cv=2).fit(samples, LABELS)
    for model in (weald.tune(pipeline, samples, LABELS, grid={}, cv=2), result.refit("blend"), blend):
        np.testing.assert_allclose(pickle.loads(pickle.dumps(model)).predict_proba(samples), expected)


def test_documents_get_a_report_but_none_of_wealds_methods(tmp_path):
    compared(make_pipeline(CountVectorizer(), LogisticRegression()), DOCUMENTS).report(tmp_path / "report.html")
    assert "accuracy" in (tmp_path / "report.html").read_text().lower()
    with pytest.raises(ValueError, match="Expected 2D array"):
        weald.compare(DOCUMENTS, LABELS, methods=["tree", LogisticRegression()])


def test_a_dropped_member_is_left_out_with_its_weight(tmp_path):
    members = [("a", weald.DecisionTreeClassifier(max_depth=1)), ("b", "drop"), ("c", weald.DecisionTreeClassifier())]
    expected = VotingClassifier(members, voting="soft", weights=[1, 5, 3]).set_params(c__max_depth=2).fit(X, LABELS)
    weald.WeightedEnsembleClassifier(members, weights=[1, 5, 3]).fit(X, LABELS).save(tmp_path / "blend.weald")
    found = weald.load(tmp_path / "blend.weald")
    np.testing.assert_allclose(found.predict_proba(X), expected.predict_proba(X))
    assert (list(found.named_estimators_), found.weights_.tolist()) == (["a", "c"], [0.25, 0.75])


def test_the_estimators_in_a_grid_are_not_changed():
    pipeline, ridge = Pipeline([("m", Ridge())]), Ridge()
    grid = {"m": [ridge], "m__alpha": [0.01, 100]}
    expected = GridSearchCV(pipeline, grid, cv=FOLDS).fit(X, NUMBERS).cv_results_["mean_test_score"]
    found = weald.tune(pipeline, X, NUMBERS, grid=grid, cv=FOLDS, metric="r2", n_jobs=2)
    np.testing.assert_allclose(found.candidates_["mean"], expected)
    assert ridge.alpha == 1


def test_a_search_is_lent_no_fold_that_trains_on_one_class():
    y = np.where(TIME < 25, "no", np.where(X.a > 0.5, "yes", "no"))
    search = GridSearchCV(LogisticRegression(), {"C": [1e-6, 100]}, scoring="neg_log_loss")
    model = weald.tune(search, X, y, grid={}, time=TIME, cv=[(TIME[:75], TIME[75:])])
    assert model.best_estimator_.C == 100
    assert np.isfinite(model.cv_results_["mean_test_score"]).all()


def test_an_estimator_with_numbered_classes_shows_what_it_has_learned():
    model = weald.tune(make_pipeline(StandardScaler(), LikeXGBoost()), X, LABELS, grid={})
    assert model.feature_names_in_.tolist() == list(X)
    assert model.classes_.tolist() == ["no", "yes"]
    assert not hasattr(clone(model), "feature_names_in_")
