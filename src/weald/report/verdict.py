"""What may fairly be said of a comparison's winner."""

import math
from dataclasses import dataclass
from typing import Any

import pandas as pd

from weald.comparison.results import Results
from weald.evaluation.catalogue import BASELINE
from weald.plot.ranking import against


@dataclass(frozen=True)
class Verdict:
    rows: dict[str, dict[str, Any]]  # of the summary, by method
    is_tested: bool  # which takes at least two folds
    beats_baseline: bool
    tied: list[str]  # with the winner
    trailing: list[str]  # worse by their own interval, though not after allowing for all the pairs
    beaten: list[str]
    failures: pd.DataFrame  # a row a method: how many fits failed, and the first error
    omission: str  # what a time limit left out, or empty
    error_removed: float  # the share of the way from the baseline to a perfect score, or NaN if none is known

    @classmethod
    def of(cls, results: Results) -> "Verdict":
        rows = {row["method"]: row for row in results.summary().to_dict("records")}
        others = against(results, results.winner)
        is_beaten = others["significant"] & (others["worse_by"] > 0)
        is_trailing = ~others["significant"] & (others["low"] > 0)
        rivals = [name for name in results.methods if name not in (results.winner, BASELINE)]
        rivals = [name for name in rivals if not rows[name]["failed"] and others["df"][name]]
        perfect = results._scoring.bounds[results.greater_is_better]
        left, whole = (abs(rows[name]["mean"] - perfect) for name in (results.winner, BASELINE))
        return cls(
            rows=rows,  # type: ignore[arg-type]
            is_tested=bool(others["df"][BASELINE]),
            beats_baseline=bool(is_beaten[BASELINE]),
            tied=[name for name in rivals if not (others["significant"][name] or is_trailing[name])],
            trailing=[name for name in rivals if is_trailing[name]],
            beaten=[name for name in rivals if is_beaten[name]],
            failures=results.failures.groupby("method", sort=False)["error"].agg(["size", "first"]),
            omission=results._omission,
            error_removed=1 - left / whole if 0 < whole < math.inf else math.nan,
        )
