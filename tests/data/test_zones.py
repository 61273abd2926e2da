import datetime as dt
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import weald
from weald.data.encoding import learn_schema

NEW_YORK = "America/New_York"
CONTAINERS = {
    "pandas": lambda frame: frame,
    "objects": lambda frame: pd.DataFrame({"at": pd.Series(frame["at"].dt.to_pydatetime(), dtype=object)}),
    "polars": pl.from_pandas,
    "arrow": pa.Table.from_pandas,
}


def hourly(start, zone=NEW_YORK):
    return pd.DataFrame({"at": pd.date_range(start, periods=24 * 28, freq="h", tz=zone)})


@pytest.mark.parametrize("container", CONTAINERS)
def test_nine_in_the_winter_is_nine_in_the_summer(container, tmp_path):
    winter, summer, held = hourly("2024-01-01"), hourly("2024-07-01"), CONTAINERS[container]
    weald.DecisionTreeClassifier().fit(held(winter), winter["at"].dt.hour == 9).save(tmp_path / "model.weald")
    model = weald.load(tmp_path / "model.weald")
    for same_instants in summer, summer.assign(at=summer["at"].dt.tz_convert("UTC")):
        assert_array_equal(model.predict(held(same_instants)), summer["at"].dt.hour == 9)
        assert model.predict(held(same_instants[9:10])).tolist() == [True]


@pytest.mark.parametrize(
    "zone",
    [NEW_YORK, "Australia/Lord_Howe", "Pacific/Apia", "Africa/Casablanca", dt.timezone(-dt.timedelta(hours=3.5))],
)
def test_calendar_parts_are_those_of_the_zones_clocks(zone):
    seconds = np.random.default_rng(0).integers(0, 2_100_000_000 // 1_800, 50_000) * 1_800
    at = pd.Series(pd.to_datetime(seconds, unit="s", utc=True).tz_convert(zone))
    X = at.to_frame("at")
    assert_array_equal(learn_schema(X).encode(X).T, [seconds, at.dt.month, at.dt.day_of_week, at.dt.hour])


def test_a_column_of_several_zones_is_taken_in_utc_with_a_warning():
    X = pd.DataFrame({"at": [dt.datetime(2024, 1, 1, 9, tzinfo=ZoneInfo(zone)) for zone in (NEW_YORK, "Asia/Tokyo")]})
    with pytest.warns(UserWarning, match="mixes the time zones"):
        schema = learn_schema(X)
    assert schema.encode(X)[:, -1].tolist() == [14, 0]


def test_an_offset_that_changes_after_training_is_pointed_out():
    winter, summer = (hourly("2024", dt.timezone(dt.timedelta(hours=hours))) for hours in (1, 2))
    with pytest.warns(UserWarning, match=r"had the offset \+01:00 in training"):
        learn_schema(winter).encode(summer)
