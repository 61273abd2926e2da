"""The same work, put to each library through its scikit-learn estimator."""

from dataclasses import dataclass, replace
from importlib import import_module

import numpy as np
import pandas as pd

from benchmarks import speed_tables
from benchmarks.speed_tables import FLIGHT_CATEGORIES, FLIGHT_NUMBERS, Split

BOOSTERS = ["lightgbm", "lightgbm-quantised", "xgboost", "hessboost", "hessboost-quantised"]
NUMBER_LOSSES = ["squared_error", "absolute_error", "huber", "quantile", "poisson"]
LOSSES = ["log_loss", "exponential", *NUMBER_LOSSES]
PEERS = {"forest": ["sklearn", "intelex"], "boosting": BOOSTERS, "adaboost": ["sklearn"], "tree": ["sklearn"]}


@dataclass(frozen=True)
class Case:
    method: str
    table: str
    n_trees: int  # or rounds
    variant: str = ""
    n_rows: int | None = None
    feature_step: int = 1
    loss: str = ""  # for weald's booster; a loss of numbers gets the classes with noise added

    def __str__(self) -> str:
        rows = f"{self.n_rows:,} rows" if self.n_rows else ""
        features = f"1 feature in {self.feature_step}" if self.feature_step > 1 else ""
        return ", ".join(
            filter(None, [f"{self.method} of {self.n_trees}", self.table, self.variant, self.loss, rows, features])
        )

    def load(self, contender: str) -> Split:
        split = speed_tables.load(self.table)
        split = replace(split, X=split.X[: self.n_rows], y=split.y[: self.n_rows])
        if self.feature_step > 1:
            split = split.with_features(lambda X: np.ascontiguousarray(X[:, :: self.feature_step]))
        if self.loss in NUMBER_LOSSES:
            split = replace(split, y=split.y + np.random.default_rng(0).exponential(size=len(split.y)))
        # These forests have no categorical splits, so their users pass the codes.
        variant = "frame" if self.variant == "categories" and contender in PEERS["forest"] else self.variant
        return VARIANTS[variant](split) if variant else split


def _with_weights(split: Split) -> Split:
    return replace(split, weights=np.random.default_rng(0).uniform(0.5, 2, len(split.y)))


def _with_gaps(split: Split) -> Split:
    rng = np.random.default_rng(0)
    return split.with_features(lambda X: np.where(rng.random(X.shape) < 0.1, np.float32("nan"), X))


def _as_frame(split: Split) -> Split:
    return split.with_features(lambda X: pd.DataFrame(X, columns=FLIGHT_NUMBERS + FLIGHT_CATEGORIES))


def _with_categories(split: Split) -> Split:
    split = _as_frame(split)
    codes = pd.concat([split.X, split.X_test])[FLIGHT_CATEGORIES].astype(int)
    types = {name: pd.CategoricalDtype(np.unique(column)) for name, column in codes.items()}
    return split.with_features(lambda X: X.astype(dict.fromkeys(types, int)).astype(types))


VARIANTS = {"weights": _with_weights, "missing values": _with_gaps, "categories": _with_categories, "frame": _as_frame}


def make_model(contender: str, case: Case, classify: bool, threads: int):
    def make(module: str, stem: str, **settings):
        return getattr(import_module(module), stem + ("Classifier" if classify else "Regressor"))(**settings)

    ours = contender == "weald"
    ensembles = {"weald": "weald", "sklearn": "sklearn.ensemble", "intelex": "sklearnex.ensemble"}.get(contender)
    trees = "weald" if ours else "sklearn.tree"
    match case.method, contender:
        case "tree", _:
            model = make(trees, "DecisionTree")
        case "adaboost", _:
            model = make(ensembles, "AdaBoost", estimator=make(trees, "DecisionTree", max_depth=3), learning_rate=1.0)
        case "forest", "xgboost":  # only its explanations are timed
            shape = {"max_depth": 0, "grow_policy": "lossguide", "min_child_weight": 0, "reg_lambda": 0}
            draws = {"num_parallel_tree": case.n_trees, "subsample": 0.632, "colsample_bynode": 1 / 8}
            return make("xgboost", "XGB", n_estimators=1, learning_rate=1, n_jobs=threads, **shape, **draws)
        case "forest", _:
            model = make(ensembles, "RandomForest", max_features="sqrt", min_samples_leaf=1, oob_score=False)
        case "default", _:
            return make("weald", "GradientBoosting", n_jobs=threads, random_state=0)
        case "boosting", "weald":
            shape = {"max_leaf_nodes": 63, "max_bins": 255, "min_samples_leaf": 20, "l2_regularization": 0.0}
            shape |= {"loss": case.loss} if case.loss else {}
            model = make("weald", "GradientBoosting", learning_rate=0.1, max_features=None, subsample=1.0, **shape)
        case "boosting", "xgboost" | "hessboost" | "hessboost-quantised":
            # They limit a leaf's hessian, which counts its rows only under squared error. Otherwise the default stands.
            shape = {"max_leaves": 63, "max_depth": 0, "max_bin": 255, "min_child_weight": 1 if classify else 20}
            growth = {"tree_method": "hist", "grow_policy": "lossguide", "learning_rate": 0.1, "reg_lambda": 0}
            if contender == "xgboost":
                model = make("xgboost", "XGB", enable_categorical=True, **shape, **growth)
            else:
                quantised = {"use_quantized_grad": contender == "hessboost-quantised"}
                model = make("hessboost.sklearn", "Hessboost", params=quantised, **shape, **growth)
        case "boosting", _:
            shape = {"num_leaves": 63, "max_bin": 255, "min_child_samples": 20}
            quantised = contender == "lightgbm-quantised"
            model = make("lightgbm", "LGBM", learning_rate=0.1, use_quantized_grad=quantised, verbose=-1, **shape)
    shared = {"n_estimators": case.n_trees, "n_jobs": threads, "random_state": 0}
    return model.set_params(**{name: value for name, value in shared.items() if name in model.get_params()})
