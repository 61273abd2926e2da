"""Finding the columns that a user or a model asks for."""

from collections.abc import Sequence
from difflib import get_close_matches

from weald.io.reading.cells import plain_spelling, tidy
from weald.runtime.words import listed, quoted


def require_columns(names: Sequence[str], wanted: Sequence[str]) -> None:
    if absent := sorted(set(wanted) - set(names)):
        plain = {plain_spelling(name): name for name in names if name not in wanted}
        close = get_close_matches(plain_spelling(absent[0]), plain, n=1)
        hint = f"Did you mean {quoted(plain[close[0]])}?" if close else f"Its columns are {listed(names, 20)}."
        raise ValueError(f"The table has no column {listed(absent)}. {hint}")


def find_columns(names: Sequence[str], lists: Sequence[str]) -> list[str]:
    """The columns that were typed as "a" or as "a,b". A name that has a comma in it is not taken apart."""
    wanted = [name for text in lists for name in ([text] if text in names else map(tidy, text.split(",")))]
    require_columns(names, wanted)
    return list(dict.fromkeys(wanted))


def positions_by_name(names: Sequence[str], wanted: Sequence[str]) -> dict[str, int]:
    """A column that is absent may stand under the same name with other spaces or letter case."""
    places = {name: position for position, name in enumerate(names)}
    spare = [(plain_spelling(name), places[name]) for name in places.keys() - set(wanted)]
    for name in [name for name in wanted if name not in places]:
        twins = [position for spelling, position in spare if spelling == plain_spelling(name)]
        if len(twins) == 1:
            places[name] = twins[0]
            spare.remove((plain_spelling(name), twins[0]))
    require_columns(list(places), wanted)
    return {name: places[name] for name in wanted}


def positions_in_order(names: Sequence[str], wanted: Sequence[str], others: Sequence[str]) -> dict[str, int]:
    """For a model that was fitted on an array, and so knows its columns only by their order."""
    positions = [position for position, name in enumerate(names) if len(names) == len(wanted) or name not in others]
    if len(positions) != len(wanted):
        raise ValueError(
            f"The model was fitted on {len(wanted):,} columns without names, but the table has {len(positions):,}. "
            "Give just those columns, in their order, and list any others in --keep."
        )
    return dict(zip(wanted, positions, strict=True))
