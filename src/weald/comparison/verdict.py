"""What may fairly be said of a comparison. The terminal, the JSON, the notebook and the report all repeat this."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from weald.evaluation.catalogue import BASELINE, BLEND
from weald.runtime.words import joined, meaning_of, metric_name, percent, shortened, written_like

if TYPE_CHECKING:
    from weald.comparison.results import Results

WINNER, REFERENCE, FAILED = "winner", "reference", "failed"
AS_GOOD, CANNOT_TELL, PROBABLY_WORSE, WORSE = "as good", "cannot tell", "probably worse", "worse"
NO_GAIN = "no clear gain"  # over the baseline

_NEGLIGIBLE = 0.05  # of the best score's distance from the baseline's, or from a perfect one if that is nearer
_OF_STANDING = {
    AS_GOOD: "As good as the best, or so nearly that it hardly matters: {}.",
    CANNOT_TELL: "These rows cannot tell whether {} would do as well as the best.",
    PROBABLY_WORSE: "Probably worse than the best: {}.",
    WORSE: "Clearly worse than the best: {}.",
    NO_GAIN: "Not clearly better than the baseline: {}.",
    FAILED: "Failed in some fits: {}.",
}


@dataclass(frozen=True)
class Verdict:
    """A comparison in words.

    Attributes
    ----------
    headline : str
        The outcome in one line.
    sentences : list of str
        How good the winner is, and how the others and the references stand beside it.
    beats_baseline : bool
        Whether the winner is clearly better than the baseline by the metric that ranks.
    """

    headline: str
    sentences: list[str]
    beats_baseline: bool

    def __str__(self) -> str:
        return "\n".join([f"{self.headline}.", *self.sentences])


def standing_of(results: "Results", name: str) -> str:
    best = results._best
    if name in results._references:
        return REFERENCE
    if results._n_failed(name):
        return FAILED
    if not results._beats_baseline(name):
        return NO_GAIN
    if name == results.winner:
        return WINNER
    if name == best:  # a blend that leads without winning
        return AS_GOOD
    if results._differ(best, name):
        return WORSE
    behind = results._lead(best, name)
    if behind.high < _NEGLIGIBLE * min(results._lead(best, BASELINE).mean, _distance_to_perfect(results, best)):
        return AS_GOOD
    return PROBABLY_WORSE if behind.low > 0 else CANNOT_TELL


def judge(results: "Results") -> Verdict:
    winner, rows = results.winner, {row["method"]: row for row in results.summary().to_dict("records")}
    beats, name = results._beats_baseline(winner), shortened(winner, 60)
    rivals = [each for each in results.methods if each != winner and each not in results._references]
    others = [each for each in results._problem.task.usual_metrics if each != results.metric]
    gains = [] if beats else [metric for metric in others if results._beats_baseline(winner, metric)]
    is_linear = not beats and any(map(results._beats_baseline, results._references[1:]))
    if gains:
        headline = f"The best method, {name}, beats the baseline by {metric_name(gains[0])}"
        headline += f", but not clearly by {metric_name(results.metric)}"
    elif rivals and len(results.folds) < 2:
        headline = f"The best score is that of {name}, but it rests on one split"
    elif not beats:
        headline = "No method clearly beats the baseline" + ", but a linear model does" * is_linear
    else:
        headline = f"The winner is {name}" if rivals else f"The one method tried, {name}, beats the baseline"
    sentences = [
        *_of_winner(results, rows[winner]),
        _of_baseline(results, rows[BASELINE], beats, bool(gains) or is_linear),
    ]
    for standing, sentence in _OF_STANDING.items():
        names = [shortened(each, 80) for each in rivals if rows[each]["standing"] == standing and each != results._best]
        if names and (beats or standing == FAILED):
            sentences.append(sentence.format(joined(names)))
    if results._best == BLEND != winner:
        sentences.append(
            "The blend has the best score, but is not clearly ahead, and is harder to explain and to serve."
        )
    if len(results.folds) < 2:
        sentences.append("The order of the methods rests on one split. Run more folds before relying on it.")
    sentences += [*_of_linear(results, beats), *filter(None, [results._omission])]
    if (goal := results._arguments.get("good_enough")) is not None:
        is_reached = results._scoring.sign * (results._mean(winner) - goal) >= 0
        sentences.append(
            f"{name} reaches {goal:g}, so the search stopped." if is_reached else f"{name} falls short of {goal:g}."
        )
    return Verdict(headline, sentences, beats)


def _of_winner(results: "Results", row: dict[Any, Any]) -> Iterator[str]:
    if row["failed"] == len(results.folds):
        return
    score, name = written_like([row["mean"]]), shortened(results.winner, 80)
    plainly = results._held_out().in_plain_words(row | {results.metric: row["mean"]})
    yield f"On rows that it had not seen, {name} {plainly}"
    meaning, direction = meaning_of(results.metric), "Higher" if results.greater_is_better else "Lower"
    ranking = f"The methods are ranked by {metric_name(results.metric)}{f': {meaning}' if meaning else ''}."
    said = f"{ranking} {direction} is better, and {name} scores {score(row['mean'])}."
    if not math.isnan(row["low"]):
        said += f" On many more such rows, it would very likely score {score(row['low'])} to {score(row['high'])}."
    if "test" in row:
        said += f" On the final test rows, which had no say in the choice, it scores {score(row['test'])}."
    yield said


def _of_baseline(results: "Results", row: dict[Any, Any], beats: bool, gains_otherwise: bool) -> str:
    score = written_like([results._mean(results.winner)])
    has_accuracy = results.classes is not None and "accuracy" in row
    right = f"is right {percent(row['accuracy'])} of the time and " if has_accuracy else ""
    said = f"The baseline, which is a guess that ignores the other columns, {right}scores {score(row['mean'])}."
    if gains_otherwise:
        return f"{said} So the columns do tell something, though the best method's score does not clearly show it."
    if not beats:
        return f"{said} The columns may say little, or the rows may be too few to show what they say."
    left, whole = (_distance_to_perfect(results, name) for name in (results.winner, BASELINE))
    if not 0 < whole < math.inf:
        return said
    share = f"{1 - left / whole:.0%}" if 0.01 < left / whole < 0.99 else percent(1 - left / whole)
    if results.greater_is_better:
        return f"{said} The winner goes {share} of the way from there to a perfect score."
    return f"{said} The winner's {metric_name(results.metric)} is {share} lower."


def _of_linear(results: "Results", beats: bool) -> Iterator[str]:
    score = written_like([results._mean(results.winner)])
    for name in results._references[1:]:
        said = f"A linear model, which adds up one effect for each column, scores {score(results._mean(name))}."
        if results._differ(name, results.winner) and results._beats_baseline(name):
            yield f"{said} That is clearly better, so trees are not worth it here."
        elif beats and results._differ(results.winner, name):
            yield f"{said} That is clearly worse, so trees are worth it here."
        elif beats:
            yield f"{said} These rows do not show that trees do better."


def _distance_to_perfect(results: "Results", name: str) -> float:
    return abs(results._mean(name) - results._scoring.bounds[results.greater_is_better])
