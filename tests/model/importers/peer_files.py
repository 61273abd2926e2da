"""Small tables, and other libraries' models of them, for the tests and the fuzzer."""

import catboost
import lightgbm
import numpy as np
import pandas as pd
import xgboost

N = 400


def numbers(seed, gaps=True):
    """With zeros, ties, and in the first two columns gaps."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(N, 5))
    X[:, 2], X[:, 3] = X[:, 2].round(1), np.where(rng.random(N) < 0.4, 0, X[:, 3])
    signal = X @ [1, -1, 1, 2, 0.5] + (X[:, 3] == 0) * 2 + rng.normal(size=N)
    X[:, :2] = np.where(rng.random((N, 2)) < 0.15 * gaps, np.nan, X[:, :2])
    return X, signal


def frame(seed):
    X, signal = numbers(seed)
    rng, table = np.random.default_rng(seed), pd.DataFrame(X[:, :3], columns=["net pay", "b", "c"])
    towns = rng.choice(np.array([f"town {k}" for k in range(40)] + [None] * 4), N)
    table.insert(1, "town", pd.Categorical(towns, [f"town {k}" for k in range(40)][::-1]))
    table["shop"] = pd.Categorical(rng.choice([9, 5, 70], N))
    return table, signal + table.town.cat.codes % 3 * 3 + (table.shop == 9) * 3


def light(kind, **options):
    chosen = lightgbm.LGBMRegressor if kind in ("number", "amount") else lightgbm.LGBMClassifier
    return chosen(n_estimators=8, min_child_samples=3, min_data_per_group=3, verbose=-1, n_jobs=1, **options)


def extreme(kind, **options):
    chosen = xgboost.XGBRegressor if kind in ("number", "amount", "numbers") else xgboost.XGBClassifier
    return chosen(**{"n_estimators": 8, "max_depth": 4, "n_jobs": 1} | options)


def cat(kind, **options):
    chosen = catboost.CatBoostRegressor if kind in ("number", "amount", "numbers") else catboost.CatBoostClassifier
    return chosen(iterations=8, depth=4, verbose=0, allow_writing_files=False, thread_count=1, **options)


def write_peer_files(folder):
    X, y = frame(0)
    light("number").fit(X, y).booster_.save_model(folder / "lightgbm.txt")
    for name in ("xgboost.json", "xgboost.ubj"):
        extreme("number", enable_categorical=True, n_estimators=2).fit(X, y).save_model(folder / name)
    for policy, kind in (("SymmetricTree", "cbm"), ("Lossguide", "cbm"), ("Depthwise", "json")):
        cat("number", grow_policy=policy).fit(X[["b", "c"]], y).save_model(
            str(folder / f"{policy}.{kind}"), format=kind
        )
    return sorted(folder.iterdir())
