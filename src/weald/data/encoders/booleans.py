"""A truth value is 0 or 1. Its feature counts as numeric, since two values can be parted in only one way."""

import numpy as np

from weald.data.encoders.base import Profile
from weald.data.encoders.categories import LevelEncoder
from weald.data.schema import BOOLEAN_LEVELS, Column


class BooleanEncoder(LevelEncoder):
    dtypes, cell_types = "b", (bool, np.bool_)

    @classmethod
    def learn(cls, name: str, profile: Profile) -> Column:
        return Column(name, "boolean", BOOLEAN_LEVELS)
