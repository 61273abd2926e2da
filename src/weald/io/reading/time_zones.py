"""The zone in which a column of times is given, since a model takes hours and days from that zone's clock."""

import pyarrow as pa
import pyarrow.compute as pc

from weald.data.zones import is_fixed_offset
from weald.io.reading.cells import Array, TextColumn
from weald.io.reading.dates import written_offsets
from weald.io.reading.notes import Note
from weald.io.reading.options import option
from weald.runtime.words import listed


def in_zone(column: TextColumn, times: Array, given: str | None, in_training: str | None, notes: list[Note]) -> Array:
    """The same instants in the model's zone, or else the `given` one, or else the column's own."""
    if not pa.types.is_timestamp(times.type):
        return times
    if times.type.tz is None:
        if given is None or in_training is None:
            return times
        times = pc.assume_timezone(times, given, ambiguous="earliest", nonexistent="latest")
        return times.cast(pa.timestamp(times.type.unit, in_training))
    zones = written_offsets(column.cells) if column.is_text else [times.type.tz]
    if "" in zones:
        notes.append(Note(column.name, "In {column}, times without a zone are read as UTC."))
    zones = sorted({zone or "UTC" for zone in zones})
    if in_training and is_fixed_offset(in_training) and (others := [z for z in zones if z not in (in_training, "UTC")]):
        notes.append(
            Note(
                column.name,
                f"{{Column}} had the offset {in_training} in training, and {{its}} hours are still taken there, though "
                f"{{it}} {{has}} {{example}} here. To follow summer time, fit with {option('time_zone')}.",
                listed(others),
            )
        )
    if len(zones) > 1 and not (in_training or given):
        notes.append(
            Note(
                column.name,
                "{Column} {has} several offsets, such as {example}, and {is} read as UTC. For local hours and days, "
                f"set {option('time_zone')} to a zone such as 'America/New_York'.",
                " and ".join(zones[:2]),
            )
        )
    return times.cast(pa.timestamp(times.type.unit, in_training or given or (zones[0] if len(zones) == 1 else "UTC")))
