import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from studies.importing.values import age_in, date_in


@pytest.mark.parametrize(
    ("text", "age"),
    [("58", 58), ("058Y", 58), ("58,5", 58), ("018M", 1), ("6 months", 0), ("90+", 90),
     ("411", None), ("-3", None), ("old", None)],
)  # fmt: skip
def test_ages(text, age):
    assert age_in(text) == age


@given(st.dates(datetime.date(1900, 1, 2), datetime.date(2250, 1, 1)))
def test_a_date_is_read_right_or_not_at_all(date):
    for pattern in ("%Y%m%d", "%Y-%m-%d 10:00", "%d.%m.%Y", "%d-%b-%Y", "%B %d, %Y"):
        assert date_in(date.strftime(pattern)) == date
    for pattern in ("%d/%m/%Y", "%m/%d/%Y"):
        assert date_in(date.strftime(pattern)) == (date if date.day > 12 or date.day == date.month else None)
