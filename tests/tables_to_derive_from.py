"""Tables whose targets depend on what only a derived feature shows plainly."""

import numpy as np
import pandas as pd

FILLERS = ["the", "a", "shoe", "coat", "fits", "colour", "was", "very", "quite", "order", "came", "today", "size", "it"]
PRAISE, BLAME = ["lovely", "superb", "Génial", "отлично"], ["awful", "torn", "Raté", "ужасно"]


def reviews(n_rows, seed=0):
    """A "not" turns the verdict round, so single words tell nothing in half of the rows."""
    rng = np.random.default_rng(seed)
    y, is_negated = rng.random((2, n_rows)) < 0.5
    texts = []
    for is_good, negates in zip(y, is_negated, strict=True):
        verdict = ("not " if negates else "so ") + rng.choice(PRAISE if is_good != negates else BLAME)
        words = rng.choice(FILLERS, rng.integers(4, 9)).tolist()
        words.insert(rng.integers(len(words)), verdict)
        texts.append(" ".join(words) + rng.choice([".", "!"]))
    return pd.DataFrame({"review": texts, "noise": rng.normal(size=n_rows)}), y


def loans(n_rows, seed=0):
    """The risk follows a ratio, and the pair of a shop and a product."""
    rng, effects = np.random.default_rng(seed), np.random.default_rng(99).normal(size=(12, 12))
    debt, income = np.exp(2 * rng.normal(size=(2, n_rows)))
    shop, product = rng.integers(12, size=(2, n_rows))
    X = pd.DataFrame({"debt": debt, "income": income, "noise": rng.normal(size=n_rows)})
    X = X.assign(shop=[f"s{each}" for each in shop], product=[f"p{each}" for each in product])
    return X, 2 * np.sin(2 * np.log(debt / income)) + effects[shop, product] + 0.3 * rng.normal(size=n_rows)
