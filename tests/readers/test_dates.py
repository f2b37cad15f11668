from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lotwatch.errors import LotwatchError
from lotwatch.readers.date_columns import read_uniform
from lotwatch.readers.dates import read_moment
from tests.readers.reading import read


def times(*cells, **options):
    return read("id;time;fat\n" + "".join(f"T{at};{cell};3.8\n" for at, cell in enumerate(cells)), **options)


@pytest.mark.parametrize(
    "cell",
    [
        *("2026-03-14T18:05:00Z", "2026-03-14 18:05", "2026-03-15T02:05:00+08:00", "2026/3/14 18:05:00"),
        *(
            "14/03/2026 18:05",
            "3/14/2026 6:05 PM",
            "3/14/26 18:05 PM",
            "14.03.2026 18:05:00",
            "14-Mar-26 18:05",
        ),
        *("Saturday, March 14th, 2026 at 6:05 p.m.", "14. März 2026 19:05 CET", "14 mars 2026 18h05"),
        *("2026年3月14日 下午6:05", "2026年03月14日18时05分", "20260314T180500", "20260314180500"),
        *(
            "46095.753472222",
            "46095,753472222",
            "46095 18:05",
            "1773511500",
            "1773511500000",
            "2026-03-14 13:05 -0500",
        ),
        *("14.03.2026 18.05", "14MAR2026:18:05:00", "14.03.2026 18:05 Uhr"),
    ],
)
def test_a_time_as_people_write_it(cell):
    assert times(cell).times == ["2026-03-14T18:05:00Z"]


def test_midnight_and_noon():
    assert times("3/14/2026 12:00 AM", "3/14/2026 12:00 PM").times == [
        "2026-03-14T00:00:00Z",
        "2026-03-14T12:00:00Z",
    ]


def test_an_ambiguous_date_names_the_setting():
    with pytest.raises(LotwatchError, match=r'"03/04/2026" is ambiguous.*--date-order'):
        times("03/04/2026", "05/05/2026")
    assert times("03/04/2026", date_order="dmy").times == ["2026-04-03T00:00:00Z"]
    assert times("03/04/2026", date_order="mdy").times == ["2026-03-04T00:00:00Z"]
    assert times("26/03/04", date_order="ymd").times == ["2026-03-04T00:00:00Z"]
    assert times("03.04.2026").times == ["2026-04-03T00:00:00Z"]


def test_a_date_far_down_settles_the_order():
    assert times(*["03/04/2026"] * 10_000, "03/13/2026").times[0] == "2026-03-04T00:00:00Z"


def test_dates_that_disagree():
    with pytest.raises(LotwatchError, match='"13/03/2026" has the day first, but "03/14/2026" the month'):
        times("13/03/2026", "03/14/2026")


def test_a_bad_date_costs_only_itself():
    found = times("2026-02-30", "n/a", "2026-03-02")
    assert found.times == [None, None, "2026-03-02T00:00:00Z"]
    assert [fault[:48] for fault in found.faults] == ['results.csv line 2, column "time": "2026-02-30" ']


def test_a_failed_formula_is_no_missing_time():
    assert '"#VALUE!" is not a date' in times("#VALUE!").faults[0]


def test_the_zone_applies_where_none_is_written():
    found = times("2026-01-15 12:00", "2026-07-15 12:00", "2026-07-15T12:00Z", zone=ZoneInfo("Europe/Berlin"))
    assert found.times == ["2026-01-15T11:00:00Z", "2026-07-15T10:00:00Z", "2026-07-15T12:00:00Z"]


def test_a_date_and_a_clock_in_two_columns():
    found = read("id,Time,Date,fat\nT1,1:33 PM,15/11/2025,3.8\nT2,,16/11/2025,3.8\n")
    assert found.times == ["2025-11-15T13:33:00Z", "2025-11-16T00:00:00Z"]


@settings(derandomize=True, deadline=None)
@given(
    st.datetimes(datetime(1970, 1, 1), datetime(2068, 1, 1)),
    st.sampled_from(
        [("%d/%m/%Y %H:%M:%S", "dmy"), ("%m/%d/%y %I:%M:%S %p", "mdy"), ("%d %B %Y, %H:%M:%S", None)]
    ),
)
def test_any_moment_comes_back(moment, form):
    seconds = (moment.replace(microsecond=0) - datetime(1970, 1, 1)).total_seconds()
    assert read_moment(moment.strftime(form[0]), form[1])[0] == seconds


@settings(derandomize=True, deadline=None)
@given(
    st.lists(
        st.tuples(*[st.integers(0, top) for top in (32, 13, 99, 25, 60)], st.sampled_from("AP")),
        min_size=1,
        max_size=3,
    ),
    st.sampled_from(
        ["{0}/{1}/{2:02} {3}:{4:02} {5}M", "{0:02}.{1:02}.20{2:02} {3:02}:{4:02}:07", "19{2:02}/{1}/{0}"]
    ),
    st.sampled_from(["dmy", "mdy"]),
)
def test_a_whole_column_at_once_agrees_with_one_cell_at_a_time(parts, form, order):
    texts = [form.format(*one) for one in parts]
    if (seconds := read_uniform(texts, order)) is not None:
        assert seconds.tolist() == [read_moment(text, order)[0] for text in texts]


def test_a_uniform_column_is_read_at_once():
    assert read_uniform(["1/2/1970 12:00 AM", "1/1/1970 1:05 PM"], "mdy").tolist() == [86_400, 47_100]
    assert read_uniform(["28/2/2026", "30/2/2026"], "dmy") is None
