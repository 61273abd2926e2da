"""The part of a contest that can be judged fairly: every method in it was scored on every fold in it."""

from dataclasses import dataclass, replace
from typing import Self

from weald.comparison.contest import Contest, FoldResult, Tally
from weald.evaluation.catalogue import BASELINE
from weald.evaluation.schedule import common_folds
from weald.evaluation.splits import OuterFold


@dataclass(frozen=True)
class Standing:
    contest: Contest  # with just those folds
    outcomes: dict[str, list[FoldResult]]  # of each method: in each fold, and then on the final hold-out
    left_out: list[tuple[str, OuterFold]]
    omission: str  # what was left out and why, as a sentence; empty if nothing was

    @classmethod
    def of(cls, contest: Contest, tally: Tally, least_folds: int, cause: str) -> Self | None:
        """A method needs `least_folds`, unless none has as many. None if no fold can be judged."""
        references, n_folds = contest.entrants.references, len(contest.folds)
        methods = [name for name in tally.wanted if name not in references]
        kept, n_kept = common_folds(tally.finished, methods, n_folds, least_folds)
        kept.insert(0, BASELINE)
        n_kept = min(n_kept, common_folds(tally.finished, kept[:1], n_folds, 1)[1])
        if not n_kept:
            return None
        has_test = all((name, n_folds) in tally.finished for name in kept)
        counted = [*range(n_kept), *[n_folds] * has_test]
        # The linear model was not asked for, so it goes quietly if it failed or there was no time for it.
        for name in references[1:]:
            if all((outcome := tally.finished.get((name, f))) and not outcome.error for f in counted):
                kept.append(name)
        wanted = [name for name in tally.wanted if name in kept or name in methods]
        splits = list(enumerate(contest.splits))
        left_out = [(name, fold) for name in wanted for f, fold in splits if name not in kept or f not in counted]
        parts = [name for name in methods if name not in kept]
        parts += [f"{n_folds - n_kept} of the {n_folds} folds"] * (n_kept < n_folds)
        parts += ["the final hold-out"] * (contest.test is not None and not has_test)
        return cls(
            replace(contest, folds=contest.folds[:n_kept], test=contest.test if has_test else None),
            {name: [tally.finished[name, f] for f in counted] for name in kept},
            left_out,
            f"{cause}, so these were left out: {', '.join(parts)}." if parts else "",
        )
