"""How long a peer takes to reach a given test loss, with the best of a few settings."""

import math
import time

from sklearn.metrics import log_loss

from benchmarks.matched import Case, make_model

# The likeliest first, since each later one is given only as long as the best so far.
PEERS = ["lightgbm-quantised", "hessboost-quantised", "hessboost", "lightgbm", "xgboost"]
LEAVES, RATES = (1023, 255, 63), (0.2, 0.1)
MOST_TIMES_OURS = 4
_LOOKS = 16  # at a model's stages


def time_to_reach(contender: str, table: str, goal: float, limit: float, threads: int) -> dict:
    """The peer is told the number of rounds that it needs, for free. Infinite if no setting gets there in time."""
    split, best = Case("boosting", table, 0).load(contender), math.inf
    is_lightgbm = contender.startswith("lightgbm")

    def fit(leaves: int, rate: float, n_rounds: int):
        model = make_model(contender, Case("boosting", table, n_rounds), True, threads)
        model.set_params(learning_rate=rate, **{"num_leaves" if is_lightgbm else "max_leaves": leaves})
        start = time.perf_counter()
        return model.fit(split.X, split.y), time.perf_counter() - start

    def reaches(model, n_rounds: int) -> bool:
        stage = {"num_iteration": n_rounds} if is_lightgbm else {"iteration_range": (0, n_rounds)}
        return log_loss(split.y_test, model.predict_proba(split.X_test, **stage)) <= goal

    for leaves in LEAVES:
        (_, short), (_, longer) = fit(leaves, RATES[0], 2), fit(leaves, RATES[0], 22)
        for rate in RATES:
            # Later rounds are often quicker than the first, hence the margin.
            affordable = int(1.3 * (min(limit, best) - short) / max(longer - short, short / 10) * 20)
            if affordable < _LOOKS:
                continue
            model, _ = fit(leaves, rate, affordable)
            counts = (affordable * look // _LOOKS for look in range(1, _LOOKS + 1))
            if enough := next((count for count in counts if reaches(model, count)), None):
                best = min(best, fit(leaves, rate, enough)[1])
    return {"fit": best}
