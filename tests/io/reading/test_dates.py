from datetime import datetime

import pandas as pd
import pytest

from tests.io.reading.helpers import column
from weald import read_table
from weald.io.reading import ReadOptions, read


def read_dates(save, cells, **options):
    reading = read(save(column(cells)), ReadOptions(**options))
    return list(map(str, reading.frame["x"])), " ".join(reading.remarks())


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        *[(cell, "2024-01-31 00:00:00") for cell in ("31/01/2024", "1/31/2024", "31.01.2024", "31 Jan 2024")],
        *[(cell, "2014-10-01 00:00:00") for cell in ("2014-10", "2014/10", "10/2014", "Oct 2014", "October 2014")],
        *[(cell, "2014-10-01 00:00:00") for cell in ("Oct-2014", "2014-Oct", "2014M10")],
        *[(cell, "2014-10-13 08:30:00") for cell in ("20141013T083000", "20141013T0830", "20141013 08:30:00")],
        ("20141013T083000Z", "2014-10-13 08:30:00+00:00"),
        ("20141013T083000-0500", "2014-10-13 08:30:00-05:00"),
        ("2024-01-31T00:00Z", "2024-01-31 00:00:00+00:00"),
        ("2024-01-31T01:00+01:00", "2024-01-31 01:00:00+01:00"),
        ("31 Jan 2024 1:00 pm GMT+0530", "2024-01-31 13:00:00+05:30"),
        ("85-01-15", "1985-01-15 00:00:00"),
        ("15-01-85", "1985-01-15 00:00:00"),
        ("01/15/24", "2024-01-15 00:00:00"),
    ],
)
def test_dates_are_read_as_written(save, cell, moment):
    assert read_dates(save, [cell]) == ([moment], "")


@pytest.mark.parametrize(
    "cells",
    [
        ["2010-11", "2011-12"],
        ["2009-10", "2010-11", "2011-12", "2012-13"],
        ["1234-05", "5678-11"],
        ["1.2.10"],
        ["2014-10", "2014-11", "2014-13"],
        ["1/2000", "1/2100", "1/2500"],
    ],
)
def test_seasons_codes_and_versions_are_not_dates(save, cells):
    assert read_dates(save, cells) == (cells, "")


def test_a_month_beside_two_digits_is_text_with_a_note(save):
    assert "'Oct-14' may be a day or a year" in read_dates(save, ["Oct-14", "Nov-14"])[1]


@pytest.mark.parametrize("mark", "-/.")
def test_a_year_that_may_come_first_is_settled_by_the_option(save, mark):
    cells = [cell.replace("-", mark) for cell in ("24-01-15", "24-02-03", "24-03-27")]
    with pytest.raises(ValueError, match=r"Line 2, column 'x'.*ambiguous.*--date-order.*'dmy' or 'ymd'"):
        read_dates(save, cells)
    assert [date[:10] for date in read_dates(save, cells, date_order="ymd")[0]] == [
        "2024-01-15",
        "2024-02-03",
        "2024-03-27",
    ]
    assert [date[:10] for date in read_dates(save, cells, date_order="dmy")[0]] == [
        "2015-01-24",
        "2003-02-24",
        "2027-03-24",
    ]


def test_with_slashes_the_year_is_last_by_custom_and_a_note_says_so(save):
    dates, note = read_dates(save, ["31/01/24", "02/03/24"])
    assert dates == ["2024-01-31 00:00:00", "2024-03-02 00:00:00"]
    assert "'ymd'" in note


def test_the_year_first_leaves_a_column_with_whole_years_to_itself(save):
    frame = read_table(save("a,b,c\n24-01-15,01/31/2024,24-Jan-15\n"), date_order="ymd")
    assert frame.iloc[0].tolist() == [datetime(2024, 1, 15), datetime(2024, 1, 31), datetime(2024, 1, 15)]


def test_summer_and_winter_time_are_utc_until_the_zone_is_given(save):
    cells = ["2024-01-15T09:00-05:00", "2024-07-15T09:00-04:00"]
    dates, note = read_dates(save, cells)
    assert dates == ["2024-01-15 14:00:00+00:00", "2024-07-15 13:00:00+00:00"]
    assert "--time-zone" in note
    local = ["2024-01-15 09:00:00-05:00", "2024-07-15 09:00:00-04:00"]
    assert read_dates(save, cells, time_zone="America/New_York") == (local, "")


def test_times_without_a_zone_are_left_on_their_own_clock(save):
    assert read_dates(save, ["2024-01-15 09:00"], time_zone="Asia/Tokyo") == (["2024-01-15 09:00:00"], "")
    assert "without a zone are read as UTC" in read_dates(save, ["2024-01-15 09:00", "2024-01-15 09:00Z"])[1]


@pytest.mark.parametrize("zone", ["Mars/Olympus", "", "+25:00"])
def test_an_unknown_zone_is_refused(zone):
    with pytest.raises(ValueError, match="--time-zone"):
        ReadOptions(time_zone=zone)


@pytest.mark.parametrize("layout", ["%d-%m-%y", "%y-%m-%d"])
def test_a_long_run_of_days_shows_where_the_year_is(save, layout):
    days = pd.date_range("2004-03-10", periods=90)
    with pytest.warns(UserWarning, match="is read with the date order"):
        frame = read_table(save("x,n\n" + "".join(f"{day:{layout}},1\n" for day in days)))
    assert frame["x"].tolist() == days.tolist()
