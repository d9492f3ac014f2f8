"""Dates as numbers. As in Stata, they count days, or longer periods, from 1 January 1960."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from functools import cache
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from regbook.arrays import Floats

Period = Literal["", "d", "w", "m", "q", "h"]  # none, day, week, month, quarter, half-year
DateOrder = Literal["dmy", "mdy"]

EPOCH = datetime(1960, 1, 1)
DAY = timedelta(days=1)
PER_YEAR: dict[Period, int] = {"w": 52, "m": 12, "q": 4, "h": 2}
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")

_MONTH = rf"(?P<m>{'|'.join(MONTHS)})[a-z]*\.?"
_CLOCK = r"(?P<H>\d\d?):(?P<M>\d\d)(?::(?P<S>\d\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
_TIME = rf"(?:[ T,]+{_CLOCK} ?(?:Z|UTC|[+-]\d\d:?\d\d)?)?"
_CLEAR_FORMS = (
    r"(?P<y>\d{4})[-/.](?P<m>\d\d?)[-/.](?P<d>\d\d?)",
    r"(?P<d>\d\d?)\.(?P<m>\d\d?)\.(?P<y>\d{4})",
    rf"(?P<d>\d\d?)[-. ]*{_MONTH}[-, ]*(?P<y>\d{{4}})",
    rf"{_MONTH} (?P<d>\d\d?),? (?P<y>\d{{4}})",
)
_ORDERED_FORMS = {
    "dmy": r"(?P<d>\d\d?)[-/](?P<m>\d\d?)[-/](?P<y>\d{4})",
    "mdy": r"(?P<m>\d\d?)[-/](?P<d>\d\d?)[-/](?P<y>\d{4})",
}
_ANY_DATE = (
    r"(?:\d{1,4}[-/.]\d\d?[-/.]\d{1,4}"
    rf"|\d\d?[-. ]*(?:{'|'.join(MONTHS)})[a-z]*[-., ]*\d{{2,4}}"
    rf"|{_MONTH} \d\d?,? \d{{2,4}}){_TIME}"
)


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """On first use, since most files have no dates."""
    return re.compile(pattern, re.IGNORECASE)


def days(moment: datetime) -> float:
    """A moment as days from 1960; the time of day is the fraction."""
    return (moment - EPOCH) / DAY


def from_datetime64(moments: NDArray[np.datetime64]) -> Floats:
    """NumPy's dates as days from 1960, with NaN for NaT."""
    return (moments.astype("datetime64[us]") - np.datetime64(EPOCH)) / np.timedelta64(1, "D")


def months_of(values: Floats, period: Period) -> Floats:
    """The month in which each date begins, counted from January 1960."""
    if period != "d":
        return np.floor(values * 12 / PER_YEAR[period])
    moments = np.datetime64(EPOCH, "D") + np.floor(values).astype("timedelta64[D]")
    return (moments.astype("datetime64[M]") - np.datetime64(EPOCH, "M")) / np.timedelta64(1, "M")


def first_days(months: Floats) -> Floats:
    """The first day of each month, both counted from January 1960."""
    return from_datetime64(np.datetime64(EPOCH, "M") + months.astype("timedelta64[M]"))


def looks_like_date(text: str) -> bool:
    """Also true of dates that cannot be read, such as `13/04/20`."""
    return len(text) >= 6 and _compiled(_ANY_DATE).fullmatch(text) is not None


def parse_date(text: str, order: DateOrder | None = None) -> datetime | None:
    """The clock time as written, whatever its zone. `03/04/2020` needs an order."""
    if text[4:8:3] == "--" and len(text) in (10, 19):  # the usual case, ten times as fast
        with suppress(ValueError):
            return datetime.fromisoformat(text).replace(tzinfo=None)
    forms = (*_CLEAR_FORMS, _ORDERED_FORMS[order]) if order else _CLEAR_FORMS
    for form in forms:
        if match := _compiled(form + _TIME).fullmatch(text):
            try:
                return _moment(match)
            except ValueError:
                return None
    return None


def _moment(match: re.Match[str]) -> datetime:
    month = int(match["m"]) if match["m"].isdigit() else MONTHS.index(match["m"].lower()) + 1
    hour = int(match["H"] or 0)
    if match["half"]:
        hour = hour % 12 + (12 if match["half"].lower() == "pm" else 0)
    minute = datetime(int(match["y"]), month, int(match["d"]), hour, int(match["M"] or 0))
    return minute + timedelta(seconds=float(match["S"] or 0))


def date_readings(texts: Sequence[str], order: DateOrder | None) -> list[list[datetime | None]]:
    """The ways to read a column that leave the fewest cells unread. Two mean it is ambiguous."""
    first = [parse_date(text, order or "dmy") for text in texts]
    years_lead = None not in first and all(text[:4].isdigit() for text in texts)
    if order or years_lead:
        return [first]
    second = [parse_date(text, "mdy") for text in texts]
    if first == second:
        return [first]
    fewest = min(first.count(None), second.count(None))
    return [reading for reading in (first, second) if reading.count(None) == fewest]


def date_code(text: str, period: Period) -> float | None:
    """The value of `2020-03-31`, or of `2020q1`, in a variable that counts this period."""
    moment = parse_date(text)
    if moment is None:
        return None if period == "d" else period_code(text, period)
    if period == "d":
        return days(moment)
    per_year = PER_YEAR[period]
    if period == "w":
        part = min((moment.timetuple().tm_yday - 1) // 7, 51)  # Stata's last week is longer
    else:
        part = (moment.month - 1) * per_year // 12
    return float((moment.year - EPOCH.year) * per_year + part)


def period_code(text: str, period: Period) -> float | None:
    """The value of `2020q1`, `Q1 2020`, `2020m3`, `2020-03` or `Mar 2020` in this period."""
    part = rf"{period}(?P<part>\d\d?)"
    if period == "m":  # a bare number needs a separator, which is no space
        part = rf"(?:m|(?<=[-/])|(?=\d\d?[-/]))(?P<part>\d\d?)|{_MONTH}"
    year = r"(?P<year>\d{4})"
    forms = rf"{year}[-/:_ ]?(?:{part})", rf"(?:{part})[-/_, ]*{year}"
    match = next(filter(None, (_compiled(form).fullmatch(text) for form in forms)), None)
    if match is None:
        return None
    number = int(match["part"]) if match["part"] else MONTHS.index(match["m"].lower()) + 1
    if not 1 <= number <= PER_YEAR[period]:
        return None
    return float((int(match["year"]) - EPOCH.year) * PER_YEAR[period] + number - 1)


def period_start(text: str, observed: Floats) -> float | None:
    """The first day of `2020q2` or `2020m4`, if all these dates are first days of such periods."""
    periods: tuple[Period, ...] = ("m", "q", "h")
    for period in periods:
        if (code := period_code(text, period)) is not None:
            length = 12 // PER_YEAR[period]
            starts = first_days(months_of(observed, "d") // length * length)
            if np.array_equal(starts, observed):
                return float(first_days(np.array(code * length)))
    return None


def spell_date(code: float, period: Period) -> str:
    """A date as results name it: `2020-03-31`, `2020q1`."""
    try:
        if period == "d":
            moment = EPOCH + timedelta(milliseconds=round(code * 86_400_000))
            return moment.isoformat(" ").removesuffix(" 00:00:00")
        years, part = divmod(int(code), PER_YEAR[period])
    except OverflowError:
        return repr(code)
    return f"{EPOCH.year + years}{period}{part + 1}"
