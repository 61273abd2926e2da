"""Makes up the tutorial's tables. They have the faults of a real export, but no real customer is in them."""

from pathlib import Path

import numpy as np
import pandas as pd

REMARKS = {
    -0.8: ["was pleased with the repair", "thanked us for the quick answer", "asked how to add a second line"],
    0.0: ["asked about the bill", "gave a new address", "wanted a copy of the contract"],
    1.3: ["complained that it is too slow", "was angry about the price", "asked what it costs to cancel"],
}


def customers(rng, first, count):
    plan = rng.choice(["Monthly", "One year", "Two years"], count, p=[0.5, 0.3, 0.2])
    days, fee, calls = rng.integers(30, 2200, count), rng.uniform(15, 95, count).round(2), rng.poisson(1.2, count)
    mood, has_called = rng.choice(list(REMARKS), count), calls > 0
    openings = rng.choice(["Rang and", "Wrote and", "Came in and", "Called twice and", "In a chat"], count)
    endings = rng.choice(["in May", "in June", "last week", "on Monday", "before noon", "at the shop", "again"], count)
    notes = [f"{a} {rng.choice(REMARKS[m])} {b}" for a, m, b in zip(openings, mood, endings, strict=True)]
    age, is_monthly = rng.integers(18, 85, count), plan == "Monthly"
    risk = -2.9 + is_monthly * (0.5 + 2.2 * (fee > 60)) + 1.8 * (age < 30) + 1.6 * (calls > 2) + mood * has_called
    left = rng.random(count) < 1 / (1 + np.exp(-1.3 * risk))
    reasons = rng.choice(["Price", "Moved", "Service"], count)
    return pd.DataFrame(
        {
            "customer": [f"C{number:05}" for number in range(first, first + count)],
            "joined": (pd.Timestamp("2025-01-01") - pd.to_timedelta(days, "D")).strftime("%d.%m.%Y"),
            "region": rng.choice(["North", "South", "East", "West", ""], count, p=[0.24] * 4 + [0.04]),
            "plan": plan,
            "fee": [f"{amount:.2f} €".replace(".", ",") for amount in fee],
            "age": np.where(rng.random(count) < 0.06, 999, age),
            "calls": calls,
            "note": np.where(has_called, notes, ""),
            "exit_reason": np.where(left & (rng.random(count) < 0.95), reasons, ""),
            "churned": np.where(left, "yes", "no"),
        }
    )


if __name__ == "__main__":
    random = np.random.default_rng(0)
    for name, first, count in (("customers.csv", 1, 1500), ("new-customers.csv", 1501, 400)):
        table = customers(random, first, count).to_csv(sep=";", index=False, lineterminator="\n")
        Path(__file__).with_name(name).write_text(f"Customer export (made-up data)\n\n{table}", "utf-8")
