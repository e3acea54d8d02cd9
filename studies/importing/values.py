"""Ages, sexes, splits and dates, as tables and DICOM headers spell them."""

import datetime
import re
from contextlib import suppress

from studies.splits import Split

OLDEST = 120
SEXES = {
    **dict.fromkeys(("f", "female", "w", "woman"), "female"),
    **dict.fromkeys(("m", "male", "man"), "male"),
    **dict.fromkeys(("o", "other", "x", "diverse"), "other"),
}
SPLITS = {
    **dict.fromkeys(("train", "training"), Split.TRAIN),
    **dict.fromkeys(("val", "valid", "validate", "validation", "dev"), Split.VALIDATION),
    **dict.fromkeys(("test", "testing"), Split.TEST),
}
NOTHING = frozenset(
    {"", "-", "n/a", "na", "#n/a", "nan", "null", "unknown", "u", "?", "#ref!", "#value!", "#div/0!", "#name?"}
)
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
UNITS_PER_YEAR = {"y": 1, "m": 12, "w": 52, "d": 365}
YEAR_LAST = re.compile(r"(\d{1,2})([/.-])(\d{1,2})\2(\d{4}|\d\d)(?!\d)")
_MONTH = f"({'|'.join(MONTHS)})[a-z]*"
MONTH_IN_WORDS = re.compile(rf"(?:(\d{{1,2}})[ /-]?{_MONTH}|{_MONTH} (\d{{1,2}})),?[ /-]?(\d{{4}}|\d\d)(?!\d)")


def is_blank(text: str) -> bool:
    return text.strip().lower() in NOTHING


def age_in(text: str) -> int | None:
    """Whole years, from `58`, `58.0`, `058Y`, `6 months` or `90+`."""
    match = re.fullmatch(r">?=?\s*(\d{1,5})(?:[.,]\d{0,2}|\.\d+)?\s*(?:([ymwd])[a-z./ ]*|\+)?", text.strip().lower())
    if match is None:
        return None
    years = int(match[1]) // UNITS_PER_YEAR[match[2] or "y"]
    return years if years <= OLDEST else None


def age_on(date: datetime.date | None, birth_date: datetime.date | None) -> int | None:
    if date is None or birth_date is None:
        return None
    years = date.year - birth_date.year - ((date.month, date.day) < (birth_date.month, birth_date.day))
    return years if 0 <= years <= OLDEST else None


def sex_in(text: str) -> str:
    return SEXES.get(text.strip().lower(), "")


def date_in(text: str) -> datetime.date | None:
    """None where it is no date, or one such as 01/02/2024 that can be read two ways."""
    readings = dates_in(text)
    return readings[0] if len(readings) == 1 else None


def dates_in(text: str, day_first: bool | None = None) -> tuple[datetime.date, ...]:
    """Each way to read it. `day_first` is what other dates of its column have shown."""
    text, readings = text.strip().lower(), list[tuple[str, ...]]()
    if match := re.match(r"(\d{4})([/.-])(\d{1,2})\2(\d{1,2})(?!\d)|(\d{4})(\d\d)(\d\d)(?:\d{4,6})?(?!\d)", text):
        readings = [tuple(part for part in match.groups() if part and part.isdigit())]
    elif match := YEAR_LAST.match(text):
        first, mark, second, year = match.groups()
        day_first = day_first if is_day_first(text) is None else is_day_first(text)
        readings += [(year, second, first)] * (day_first is not False) + [(year, first, second)] * (not day_first)
        if mark == "-" and len(year) == len(first) == 2:
            readings.append((first, second, year))
    elif match := MONTH_IN_WORDS.match(text):
        readings = [(match[5], str(MONTHS.index(match[2] or match[3]) + 1), match[1] or match[4])]
    return tuple(dict.fromkeys(filter(None, (_date(*reading) for reading in readings))))


def _date(year: str, month: str, day: str) -> datetime.date | None:
    """A year of two digits is the latest such year that has begun. 1900-01-01 is how systems write "unknown"."""
    this_year = datetime.date.today().year
    full_year = int(year) if len(year) > 2 else this_year - (this_year - int(year)) % 100
    with suppress(ValueError):
        date = datetime.date(full_year, int(month), int(day))
        return date if datetime.date(1900, 1, 1) < date < datetime.date(9000, 1, 1) else None
    return None


def time_in(text: str) -> datetime.time | None:
    """From DICOM's `213000.25`, or from `21:30` or `9:30 PM`, alone or after a date."""
    text = text.strip().lower()
    clock = re.search(r"(?<![\d:+-])(\d{1,2}):(\d\d)(?::(\d\d))?[\d.]* ?([ap]m)?", text)
    if match := clock or re.fullmatch(r"(?:\d{8})?(\d\d)(\d\d)(\d\d)?(?:\.\d+)?()", text):
        hour = int(match[1]) % 12 + 12 * (match[4] == "pm") if match[4] else int(match[1])
        with suppress(ValueError):
            return datetime.time(hour, int(match[2]), int(match[3] or 0))
    return None


def moment(date: datetime.date | None, time: datetime.time | None) -> datetime.datetime | None:
    """By the hospital's clock, which is all that its sources state."""
    return datetime.datetime.combine(date, time or datetime.time(), datetime.UTC) if date else None


def is_day_first(text: str) -> bool | None:
    """What one date shows of its column's order. Dots always mean day first."""
    if match := YEAR_LAST.match(text.strip()):
        return True if match[2] == "." or int(match[1]) > 12 else False if int(match[3]) > 12 else None
    return None
