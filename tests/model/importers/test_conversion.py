"""Converted models against the real libraries."""

import io
import json
import pickle
import subprocess
import sys

import catboost
import lightgbm
import numpy as np
import onnxruntime
import pandas as pd
import pytest
import xgboost
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import ensemble, tree
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

import weald
from tests.model.importers.peer_files import N, cat, extreme, frame, light, numbers, write_peer_files
from weald.cli import main
from weald.model.importers.builder import below_float32

pytestmark = pytest.mark.filterwarnings("ignore:X does not have valid feature names")


def target(signal, kind):
    return {
        "number": signal,
        "amount": np.exp(signal / 4),
        "two": (signal > 0) * 1,
        "three": np.digitize(signal, [-1, 2]),
        "words": np.array(["low", "mid", "high"])[np.digitize(signal, [-1, 2])],
        "numbers": np.c_[signal, signal**2],
        "labels": np.c_[signal > 0, signal > 2] * 1,
    }[kind]


def at_the_thresholds(converted, X, gaps=True):
    """Rows whose cells are the splits' thresholds, and their neighbours in both float types."""
    nodes, rng = (
        np.concatenate([each.nodes for each in converted._model.scorer.tree_sum.trees]),
        np.random.default_rng(0),
    )
    rows = np.tile(X, (3, 1))
    for j in range(X.shape[1]):
        cuts = np.append(nodes["threshold"][(nodes["feature"] == j) & (abs(nodes["threshold"]) < 1e30)], 0)
        near = [np.nextafter(cuts.astype(kind), kind(way)) for kind in (np.float32, float) for way in (-1e30, 1e30)]
        cells = np.concatenate([cuts, cuts.astype(np.float32), *near, [1e-36] + [np.nan] * 3 * gaps])
        rows[N:, j] = rng.choice(cells, 2 * N)
    return rows


def assert_same(converted, source, X, tolerance=1e-9):
    if hasattr(converted, "predict_proba"):
        found = converted.predict_proba(X)
        found = np.column_stack([each[:, 1] for each in found]) if isinstance(found, list) else found
        order = np.argsort(source.classes_) if converted.n_outputs_ == 1 else slice(None)
        assert_allclose(found, source.predict_proba(X)[:, order], atol=tolerance)
        assert np.mean(converted.predict(X).ravel() == np.ravel(source.predict(X))) > 0.99  # but for ties
    else:
        assert_allclose(converted.predict(X), source.predict(X), atol=10 * tolerance, rtol=tolerance)


def assert_same_leaves(own, theirs):
    for pairs in zip(own.T, np.reshape(theirs, own.shape).T, strict=True):
        assert len(set(zip(*pairs, strict=True))) == len(set(pairs[0])) == len(set(pairs[1]))


def through_a_file(converted):
    converted.save(file := io.BytesIO())
    return weald.load(io.BytesIO(file.getvalue()))


def cases(*listed):
    return pytest.mark.parametrize(("kind", "options"), listed, ids=str)


@cases(
    *[(kind, {}) for kind in ("number", "two", "words")],
    *[("number", {"objective": name}) for name in ("l1", "huber", "fair", "quantile", "mape")],
    *[("amount", {"objective": name}) for name in ("poisson", "gamma", "tweedie")],
    ("number", {"zero_as_missing": True}),
    ("number", {"use_missing": False}),
    ("number", {"min_split_gain": 1e9}),
    ("two", {"sigmoid": 0.6}),
    ("two", {"objective": "cross_entropy"}),
    ("two", {"boosting_type": "rf", "subsample": 0.6, "subsample_freq": 1}),
    ("three", {"boosting_type": "dart", "zero_as_missing": True}),
)
def test_lightgbm(kind, options, tmp_path):
    X, signal = numbers(len(str(options)))
    source = light(kind, **options).fit(X, target(signal, kind))
    rows = at_the_thresholds(converted := weald.convert(source), X)
    assert_same(through_a_file(converted), source, rows)
    assert_same(converted, source, sparse.csr_matrix(X))
    assert_same_leaves(converted.apply(rows), source.predict(rows, pred_leaf=True))
    source.booster_.save_model(tmp_path / "model.txt")
    assert_array_equal(weald.convert(tmp_path / "model.txt").predict_raw(rows), converted.predict_raw(rows))


@cases(
    *[(kind, {}) for kind in ("number", "two", "three", "numbers", "labels")],
    *[("number", {"objective": f"reg:{name}"}) for name in ("absoluteerror", "pseudohubererror")],
    *[("amount", {"objective": name}) for name in ("count:poisson", "reg:gamma", "reg:tweedie", "reg:squaredlogerror")],
    ("number", {"objective": "reg:quantileerror", "quantile_alpha": 0.8}),
    ("number", {"tree_method": "exact", "gamma": 20}),
    ("number", {"booster": "dart", "rate_drop": 0.3}),
    ("three", {"num_parallel_tree": 2, "subsample": 0.7}),
    ("three", {"multi_strategy": "multi_output_tree"}),
    ("numbers", {"multi_strategy": "multi_output_tree"}),
)
@pytest.mark.filterwarnings("ignore:.*deprecated")
def test_xgboost(kind, options, tmp_path):
    X, signal = numbers(len(str(options)))
    source = extreme(kind, **options).fit(X, target(signal, kind))
    rows = at_the_thresholds(converted := weald.convert(source), X)
    assert_same(through_a_file(converted), source, rows, 1e-5)
    assert_same(through_a_file(converted), source, sparse.csr_matrix(X), 1e-5)  # where an absent entry is missing
    if "multi_strategy" not in options:
        assert_same_leaves(converted.apply(rows), source.get_booster().predict(xgboost.DMatrix(rows), pred_leaf=True))
    for name in ("model.json", "model.ubj"):
        source.save_model(tmp_path / name)
        assert_array_equal(weald.convert(tmp_path / name).predict_raw(rows), converted.predict_raw(rows))


@cases(
    *[(kind, {}) for kind in ("number", "two", "words")],
    *[("number", {"loss_function": name}) for name in ("MAE", "Quantile:alpha=0.8", "Huber:delta=1")],
    *[("amount", {"loss_function": name}) for name in ("Poisson", "Tweedie:variance_power=1.4")],
    ("number", {"nan_mode": "Max"}),
    ("number", {"grow_policy": "Lossguide", "max_leaves": 6}),
    ("three", {"grow_policy": "Depthwise", "min_data_in_leaf": 40}),
    ("words", {"class_names": ["mid", "low", "high"]}),
    ("two", {"class_names": [1, 0]}),
    ("numbers", {"loss_function": "MultiRMSE"}),
    ("labels", {"loss_function": "MultiLogloss"}),
)
def test_catboost(kind, options, tmp_path):
    X, signal = numbers(len(str(options)))
    source = cat(kind, **options).fit(X, target(signal, kind))
    rows = at_the_thresholds(converted := weald.convert(source), X)
    assert_same(through_a_file(converted), source, rows, 1e-7)
    assert_same_leaves(converted.apply(rows), source.calc_leaf_indexes(rows))
    source.save_model(str(tmp_path / "model.json"), format="json")
    assert_allclose(weald.convert(tmp_path / "model.json").predict_raw(rows), converted.predict_raw(rows), atol=1e-12)


@pytest.mark.parametrize(
    ("source", "kind"),
    [
        (tree.DecisionTreeClassifier(), "words"),
        (tree.ExtraTreeRegressor(), "numbers"),
        (ensemble.RandomForestClassifier(5), "words"),
        (ensemble.RandomForestRegressor(5), "number"),
        (ensemble.ExtraTreesRegressor(5), "numbers"),
        (ensemble.BaggingClassifier(n_estimators=5, max_features=3), "three"),
        (ensemble.AdaBoostClassifier(n_estimators=9), "two"),
        (ensemble.AdaBoostClassifier(n_estimators=9), "words"),
        (ensemble.AdaBoostRegressor(n_estimators=9), "number"),
        (ensemble.GradientBoostingClassifier(n_estimators=5), "words"),
        (ensemble.GradientBoostingClassifier(n_estimators=5, loss="exponential"), "two"),
        (ensemble.GradientBoostingRegressor(n_estimators=5, loss="quantile"), "number"),
        (ensemble.HistGradientBoostingClassifier(max_iter=5), "words"),
        (ensemble.HistGradientBoostingRegressor(max_iter=5, loss="poisson"), "amount"),
    ],
    ids=str,
)
def test_scikit_learn(source, kind):
    gaps = not type(source).__name__.startswith(("Ada", "Gradient"))
    X, signal = numbers(0, gaps)
    converted = weald.convert(source.set_params(random_state=0).fit(X, target(signal, kind)))
    assert_same(pickle.loads(pickle.dumps(through_a_file(converted))), source, at_the_thresholds(converted, X, gaps))
    if hasattr(source, "feature_importances_") and not type(source).__name__.startswith("Ada"):
        assert_allclose(converted.feature_importances_, source.feature_importances_, atol=0.03)


@pytest.mark.parametrize(
    "source",
    [
        light("number"),
        extreme("number", enable_categorical=True),
        ensemble.HistGradientBoostingRegressor(max_iter=8, min_samples_leaf=3),
    ],
    ids=["lightgbm", "xgboost", "scikit-learn"],
)
def test_the_categories_of_a_frame_go_by_value(source):
    converted, rows = weald.convert(source.fit(*frame(0))), frame(1)[0]
    assert converted.feature_importances_[[1, 4]].min() > 0
    assert_same(through_a_file(converted), source, rows, 1e-5)
    assert_array_equal(converted.predict(rows.iloc[:, ::-1].astype(object).to_dict("records")), converted.predict(rows))


def test_categories_that_were_given_as_codes():
    X, y = frame(0)
    X = np.column_stack([X.town.cat.codes.replace(-1, np.nan), X.b])
    for source in (
        light("number").fit(X, y, categorical_feature=[0]),
        extreme("number", feature_types=["c", "q"], enable_categorical=True).fit(X, y),
    ):
        assert_same(weald.convert(source), source, X, 1e-5)


def test_lightgbms_ordered_columns_are_found_or_asked_for():
    X, y = frame(0)
    X["shop"] = X["shop"].cat.as_ordered()
    assert_same(weald.convert(source := light("number").fit(X, y)), source, X)
    source = light("number").fit(X := X.assign(floor=np.arange(N) % 3), y)
    with pytest.raises(ValueError, match="Pass some training rows"):
        weald.convert(source)
    assert_same(weald.convert(source, X[:1]), source, X)


def test_xgboosts_categories_in_any_alphabet():
    X, y = frame(0)
    X["town"] = X["town"].cat.rename_categories(lambda name: f"Köln {name}")
    source = extreme("number", enable_categorical=True).fit(X, y)
    assert_same(weald.convert(source, X[:1]), source, X, 1e-5)


def test_catboosts_one_hot_categories_need_the_rows_and_its_statistics_are_refused():
    X, y = frame(0)
    X["town"] = X["town"].astype(object).fillna("none")
    source = cat("number", cat_features=["town", "shop"], one_hot_max_size=50).fit(X, y)
    assert_same(weald.convert(source, X), source, X, 1e-7)
    with pytest.raises(ValueError, match="hashes of categorical features"):
        weald.convert(source)
    with pytest.raises(ValueError, match="target statistics"):
        weald.convert(cat("number", cat_features=["town", "shop"]).fit(X, y))


def test_early_stopping_a_code_for_missing_and_a_threshold_carry_over():
    X, signal = numbers(0)
    X = np.nan_to_num(X, nan=-99.9)
    source = extreme("number", missing=-99.9, early_stopping_rounds=3, learning_rate=1, n_estimators=30)
    source.fit(X[:200], signal[:200], eval_set=[(X[200:], signal[200:])], verbose=False)
    assert weald.convert(source).n_estimators_ < weald.convert(source.get_booster()).n_estimators_
    assert_same(through_a_file(weald.convert(source)), source, X, 1e-5)
    source = cat("two").fit(X, signal > 0)
    source.set_probability_threshold(0.8)
    assert_same(weald.convert(source), source, X, 1e-7)


def test_rankers():
    X, signal = numbers(0)
    y, queries = target(signal, "three"), np.arange(N) // 10
    for source in (
        lightgbm.LGBMRanker(n_estimators=5, verbose=-1).fit(X, y, group=[10] * 40),
        xgboost.XGBRanker(n_estimators=5).fit(X, y, qid=queries),
        catboost.CatBoostRanker(iterations=5, verbose=0, allow_writing_files=False).fit(X, y, group_id=queries),
    ):
        assert_same(converted := through_a_file(weald.convert(source)), source, X, 1e-5)
        assert isinstance(converted, weald.GradientBoostingRanker)


@pytest.mark.parametrize("source", [light("two", zero_as_missing=True), extreme("two"), cat("two")], ids=range(3))
def test_a_converted_model_explains_exports_and_goes_on(source):
    X, signal = numbers(0)
    converted = weald.convert(source.fit(X, y := target(signal, "two")))
    if isinstance(source, lightgbm.LGBMModel):
        shares = source.predict(X, pred_contrib=True)
    elif isinstance(source, xgboost.XGBModel):
        shares = source.get_booster().predict(xgboost.DMatrix(X), pred_contribs=True)
    else:
        shares = source.get_feature_importance(catboost.Pool(X), type="ShapValues")
    explanation = weald.explain(converted, X)
    assert_allclose(explanation.base_values + explanation.values.sum(axis=1), shares.sum(axis=1), atol=1e-5)
    # CatBoost reads its trees from the other end, and has its own rule for an empty leaf.
    assert_allclose(explanation.values, shares[:, :-1], atol=0.2 if isinstance(source, catboost.CatBoost) else 1e-5)
    session = onnxruntime.InferenceSession(weald.to_onnx(converted).SerializeToString())
    assert_allclose(session.run(None, {"X": X})[1], source.predict_proba(X), atol=1e-5)
    longer = weald.GradientBoostingClassifier(n_estimators=20).fit(X, y, init_model=converted)
    assert_allclose(longer.predict_proba(X, n_rounds=8), converted.predict_proba(X), atol=1e-12)
    assert longer.score(X, y) > converted.score(X, y) - 0.01
    assert converted.set_params(warm_start=True).fit(X, y).n_estimators_ == 16


@pytest.mark.parametrize(
    ("source", "kind", "named"),
    [
        (light("number", linear_tree=True), "number", "linear trees"),
        (light("three", objective="multiclassova"), "three", "multiclassova"),
        (light("number", reg_sqrt=True), "number", "reg_sqrt"),
        (light("number", objective="cross_entropy"), "two", "a regressor with this objective"),
        (xgboost.XGBRegressor(n_estimators=2, objective="survival:cox"), "amount", "survival:cox"),
        (cat("number", loss_function="RMSEWithUncertainty"), "number", "RMSEWithUncertainty"),
        (ensemble.BaggingRegressor(Ridge()), "number", "Ridge"),
        (make_pipeline(tree.DecisionTreeRegressor()), "number", r"model\[-1\]"),
        (light("number"), None, "not fitted"),
    ],
    ids=range(9),
)
def test_what_cannot_be_matched_is_refused_by_name(source, kind, named):
    X, signal = numbers(0, gaps=False)
    with pytest.raises(ValueError, match=named):
        weald.convert(source.fit(X, target(signal, kind)) if kind else source)


def test_a_float32_threshold_becomes_the_last_double_on_its_side():
    cuts = np.float32([0, 1, -1, 0.1, 1e-45, -1e-45, 3.4028235e38, -3.4028235e38, 16777216])
    for inclusive, passes in ((True, np.less_equal), (False, np.less)):
        last = below_float32(cuts, inclusive=inclusive)
        with np.errstate(over="ignore"):
            assert passes(last.astype(np.float32), cuts).all()
            assert not passes(np.nextafter(last, np.inf).astype(np.float32), cuts).any()


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return write_peer_files(tmp_path_factory.mktemp("peers"))


def test_a_file_is_read_without_its_library(files):
    blocked = "import sys; sys.modules.update(lightgbm=None, xgboost=None, catboost=None); import weald"
    script = f"{blocked}; print([weald.convert(path).n_estimators_ for path in sys.argv[1:]])"
    assert json.loads(subprocess.check_output([sys.executable, "-c", script, *files])) == [8, 8, 8, 8, 2, 2]


def test_a_damaged_file_is_refused_or_gives_a_model_that_works(files):
    rng, n_refused = np.random.default_rng(0), 0
    for data in (bytearray(path.read_bytes()) for path in files for _ in range(40)):
        for place in rng.integers(len(data), size=3):
            data[place] = rng.choice(data)
        try:
            converted = weald.convert(io.BytesIO(data if rng.random() < 0.9 else data[: len(data) // 2]))
        except ValueError:
            n_refused += 1
            continue
        assert np.isfinite(through_a_file(converted).predict(np.full((2, converted.n_features_in_), np.nan))).all()
    assert 60 < n_refused < 240


def test_the_command_converts_a_file_that_then_predicts(files, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (path,), X = (each for each in files if each.suffix == ".txt"), frame(1)[0]
    X.to_csv("new.csv", index=False)
    assert main(["convert", str(path), "-o", "model.weald"]) == 0
    assert main(["predict", "model.weald", "new.csv", "-o", "out.csv"]) == 0
    assert_allclose(pd.read_csv("out.csv").prediction, lightgbm.Booster(model_file=path).predict(X))
    assert main(["convert", "new.csv", "-o", "other.weald"]) == 2
    assert "is not a model file of LightGBM" in capsys.readouterr().err


def test_rows_that_are_passed_cannot_mislead():
    X, y = frame(0)
    source = extreme("number", enable_categorical=True).fit(X, y)
    assert_same(weald.convert(source, X.astype({"town": object}).astype({"town": "category"})), source, X, 1e-5)
    with pytest.raises(ValueError, match="training columns, in their order"):
        weald.convert(light("number").fit(X, y), X[["town", "net pay", "b", "c", "shop"]])


def test_lightgbms_list_of_numbers_is_not_given_to_a_column_that_merely_fits_it():
    k, j = np.random.default_rng(0).integers(4, size=(2, N))
    X = pd.DataFrame({"k": k, "c": pd.Categorical(j + 1, ordered=True)})
    source = light("number").fit(X, k % 2 + j, categorical_feature=["k"])
    with pytest.raises(ValueError, match="Pass some training rows"):
        weald.convert(source)
    assert_same(weald.convert(source, X), source, X)


def test_a_model_of_rates_goes_on_with_its_offset():
    X, signal = numbers(0)
    y, offset = target(signal, "amount"), np.linspace(0, 1, N)
    source = light("amount", objective="poisson").fit(X, y, init_score=offset)
    longer = weald.GradientBoostingRegressor(loss="poisson", n_estimators=2)
    longer.fit(X, y, offset=offset, init_model=weald.convert(source))
    assert_allclose(longer.predict(X, offset=offset, n_rounds=8), source.predict(X) * np.exp(offset))


def test_a_converted_forest_says_that_it_has_no_bags():
    X, y = numbers(0)
    converted = weald.convert(ensemble.RandomForestRegressor(3).fit(X, y)).set_params(warm_start=True)
    for call in (converted.fit, lambda *rows: weald.importance(converted, *rows, out_of_bag=True)):
        with pytest.raises(ValueError, match="converted"):
            call(X, y)
