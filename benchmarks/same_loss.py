"""How long a peer takes to reach a given test loss, with the best of a few settings."""

import math
import time

import numpy as np
from sklearn.metrics import log_loss

from benchmarks.matched import Case, make_model

# The likeliest first, since each later one is given only as long as the best so far.
PEERS = ["lightgbm-quantised", "hessboost-quantised", "hessboost", "lightgbm", "xgboost"]
LEAVES, RATES = (1023, 255, 63), (0.2, 0.1)
MOST_TIMES_OURS = 4
_FEWEST_ROUNDS = 16
_LOOKS = 24  # at a model's stages


def time_to_reach(contender: str, table: str, goal: float, limit: float, threads: int) -> dict:
    """The peer is told the number of rounds that it needs, for free. Infinite if no setting gets there in time."""
    split, best = Case("boosting", table, 0).load(contender), math.inf
    is_lightgbm = contender.startswith("lightgbm")

    def fit(leaves: int, rate: float, n_rounds: int):
        model = make_model(contender, Case("boosting", table, n_rounds), True, threads)
        model.set_params(learning_rate=rate, **{"num_leaves" if is_lightgbm else "max_leaves": leaves})
        start = time.perf_counter()
        return model.fit(split.X, split.y), time.perf_counter() - start

    def rounds_needed(model, most: int) -> int | None:
        least_loss = math.inf
        for n_rounds in np.unique(np.geomspace(_FEWEST_ROUNDS, most, _LOOKS).astype(int)).tolist():
            stage = {"num_iteration": n_rounds} if is_lightgbm else {"iteration_range": (0, n_rounds)}
            loss = log_loss(split.y_test, model.predict_proba(split.X_test, **stage))
            if loss <= goal:
                return n_rounds
            if loss > 1.005 * least_loss:  # it overfits from here on
                break
            least_loss = min(least_loss, loss)
        return None

    for leaves in LEAVES:
        (_, short), (_, longer) = fit(leaves, RATES[0], 2), fit(leaves, RATES[0], 22)
        for rate in RATES:
            # Later rounds are often quicker than the first, hence the margin.
            affordable = int(1.3 * (min(limit, best) - short) / max(longer - short, short / 10) * 20)
            if affordable < _FEWEST_ROUNDS:
                continue
            model, _ = fit(leaves, rate, affordable)
            if enough := rounds_needed(model, affordable):
                best = min(best, fit(leaves, rate, enough)[1])
    return {"fit": best}
