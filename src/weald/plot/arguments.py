"""The check that the figures of a comparison share."""

from weald.comparison.results import Results


def check_comparison(comparison: object) -> None:
    if not isinstance(comparison, Results):
        raise ValueError(f"This figure is drawn from what `weald.compare` returns, not a {type(comparison).__name__}.")
