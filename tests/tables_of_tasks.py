"""A small table for each task beyond classes and one number."""

import numpy as np
import pandas as pd


def features(n_rows, rng):
    X = pd.DataFrame(rng.normal(size=(n_rows, 3)), columns=["a", "b", "noise"])
    X["kind"] = rng.choice(["ash", "elm", "oak"], n_rows)
    signal = (X.a + (X.kind == "oak")).to_numpy()
    X.loc[rng.random(n_rows) < 0.05, "b"] = np.nan
    return X, signal


def claims(n_rows, seed=0):
    """The features, each row's count and its exposure."""
    rng = np.random.default_rng(seed)
    (X, signal), exposure = features(n_rows, rng), np.exp(rng.normal(size=n_rows))
    return X, rng.poisson(exposure * np.exp(signal / 2)), exposure


def several(n_rows, seed=0):
    """The features, and two numbers of very unlike scale."""
    rng = np.random.default_rng(seed)
    X, signal = features(n_rows, rng)
    noise = 0.2 * rng.normal(size=(2, n_rows))
    return X, pd.DataFrame({"big": 1e6 * (signal + noise[0]), "tiny": 1e-4 * (X.b.fillna(0) + noise[1])})


def labels(n_rows, seed=0):
    X, Y = several(n_rows, seed)
    return X, pd.DataFrame({"big": np.where(Y.big > 0, "yes", "no"), "tiny": np.where(Y.tiny > 0, "up", "down")})


def searches(n_queries, seed=0):
    """The features, the relevance and the query, in no order. `b` tells only how generous a query's grades are."""
    rng = np.random.default_rng(seed)
    queries = rng.permutation(np.repeat(np.arange(n_queries), rng.integers(1, 20, n_queries)))
    X, signal = features(len(queries), rng)
    X["b"] = rng.integers(2, size=n_queries)[queries]
    return X, np.digitize(signal + 0.3 * rng.normal(size=len(X)), [0.5, 1.5]) + X.b.to_numpy(), queries


def patients(n_rows, seed=0):
    """The features, the time and event, and the true hazard. Times are tied."""
    rng = np.random.default_rng(seed)
    X, signal = features(n_rows, rng)
    event, end = rng.exponential(np.exp(-signal)), rng.exponential(2, n_rows)
    return X, pd.DataFrame({"time": np.minimum(event, end).round(2), "event": event <= end}), np.exp(signal)
