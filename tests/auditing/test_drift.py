import numpy as np
import pandas as pd
import pytest

import weald
from weald.auditing.drift import Drift


def people(n, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"age": rng.integers(18, 90, n) * 1.0, "income": rng.lognormal(10, 1.2, n)})
    table["city"] = rng.choice(["Bonn", "Rome", "Oslo"], n, p=[0.7, 0.2, 0.1])
    table["bonus"] = np.where(rng.random(n) < 0.4, np.nan, rng.poisson(0.3, n))
    table["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(365, size=n) + 365 * seed, "D")
    return table


MODEL = weald.DecisionTreeRegressor(max_depth=2).fit(people(800, 0), np.arange(800))


def changes(rows, model=MODEL, batch=10**6):
    drift = Drift(model)
    for start in range(0, len(rows), batch):
        drift.watch(rows[start : start + batch])
    return drift.changes()


@pytest.mark.parametrize("n", [1, 4, 30, 2_000])
def test_later_rows_of_the_same_kind_pass_quietly(n):
    assert [found for seed in range(1, 21) for found in changes(people(n, seed))] == []


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"age": np.nan}, "'age' is empty in 100"),
        ({"age": lambda rows: rows.age.mask(rows.index == 7, 10_585)}, "18 to 89 in 1 row, as at 10,585"),
        ({"age": lambda rows: rows.age / 4 + 66}, "'age' has much higher values"),
        ({"income": lambda rows: rows.income / 1000}, "'income' has much lower values"),
        ({"age": lambda rows: rows.age.mask(rows.index < 20, -25)}, "in 20 rows, as at -25"),
        ({"age": lambda rows: rows.age.mask(rows.index < 50)}, "'age' is empty in 25"),
        ({"age": 54}, "'age' has a very different mix"),
        ({"city": "Oslo"}, "'city' has a very different mix"),
        ({"city": "Bern"}, "'city' is empty or unknown"),
    ],
)
@pytest.mark.parametrize("batch", [200, 33])
def test_each_kind_of_change_is_named_once(change, said, batch):
    (found,) = changes(people(200, 1).assign(**change), batch=batch)
    assert said in found


def test_the_summary_is_saved_and_python_predicts_without_a_word(tmp_path):
    MODEL.save(tmp_path / "model.weald")
    model, rows = weald.load(tmp_path / "model.weald"), people(50, 1).assign(age=np.nan)
    assert changes(rows, model) == changes(rows) != []
    assert len(model.predict(rows)) == 50  # a warning would be an error here
