"""One encoder for each kind of column. It learns the column, turns its values into features, and turns them back."""

from collections.abc import Callable

from weald.data.encoders.base import Encoder, Profile
from weald.data.encoders.booleans import BooleanEncoder
from weald.data.encoders.categories import CategoryEncoder
from weald.data.encoders.dates import DateEncoder
from weald.data.encoders.empty import EmptyEncoder
from weald.data.encoders.numbers import NumberEncoder
from weald.data.encoders.text import TextEncoder
from weald.data.factors import Values
from weald.data.schema import Column, Kind

__all__ = ["ENCODERS", "EmptyEncoder", "learn_column"]

# A column is of the first kind that accepts it.
ENCODERS: dict[Kind, type[Encoder]] = {
    "text": TextEncoder,
    "boolean": BooleanEncoder,
    "date": DateEncoder,
    "number": NumberEncoder,
    "category": CategoryEncoder,
}


def learn_column(
    name: str, values: Values, zones: Callable[[], set[str]], *, categorical: bool, text: bool | None = False
) -> Column:
    profile = Profile(values, categorical, zones, text)
    return next(encoder for encoder in ENCODERS.values() if encoder.accepts(profile)).learn(name, profile)
