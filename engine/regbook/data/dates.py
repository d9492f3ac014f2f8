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
PER_YEAR = {"w": 52, "m": 12, "q": 4, "h": 2}
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")

_NAME = rf"(?P<m>{'|'.join(MONTHS)})[a-z]*\.?"
_TIME = r"(?:[ T,]+(?P<H>\d\d?):(?P<M>\d\d)(?::(?P<S>\d\d(?:\.\d+)?))? ?(?P<half>[ap]m)? ?(?:Z|UTC|[+-]\d\d:?\d\d)?)?"
_CLEAR_FORMS = (
    r"(?P<y>\d{4})[-/.](?P<m>\d\d?)[-/.](?P<d>\d\d?)",
    r"(?P<d>\d\d?)\.(?P<m>\d\d?)\.(?P<y>\d{4})",
    rf"(?P<d>\d\d?)[-. ]*{_NAME}[-, ]*(?P<y>\d{{4}})",
    rf"{_NAME} (?P<d>\d\d?),? (?P<y>\d{{4}})",
)
_ORDERED_FORMS = {
    "dmy": r"(?P<d>\d\d?)[-/](?P<m>\d\d?)[-/](?P<y>\d{4})",
    "mdy": r"(?P<m>\d\d?)[-/](?P<d>\d\d?)[-/](?P<y>\d{4})",
}
_ANY_DATE = (
    rf"(?:\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}|\d\d?[-. ]*(?:{'|'.join(MONTHS)})[a-z]*[-., ]*\d{{2,4}}"
    rf"|{_NAME} \d\d?,? \d{{2,4}}){_TIME}"
)


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """On first use, since most files have no dates."""
    return re.compile(pattern, re.IGNORECASE)


def days(moment: datetime) -> float:
    return (moment - EPOCH) / DAY


def from_datetime64(moments: NDArray[np.datetime64]) -> Floats:
    return (moments.astype("datetime64[us]") - np.datetime64(EPOCH)) / np.timedelta64(1, "D")


def looks_like_date(text: str) -> bool:
    return len(text) >= 6 and _compiled(_ANY_DATE).fullmatch(text) is not None


def parse_date(text: str, order: DateOrder | None = None) -> datetime | None:
    """The clock time as written, whatever its zone. `03/04/2020` needs an order."""
    if text[4:8:3] == "--" and len(text) in (10, 19):  # the usual case, ten times as fast
        with suppress(ValueError):
            return datetime.fromisoformat(text).replace(tzinfo=None)
    for form in (*_CLEAR_FORMS, _ORDERED_FORMS[order]) if order else _CLEAR_FORMS:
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
        hour = hour % 12 + 12 * (match["half"].lower() == "pm")
    minute = datetime(int(match["y"]), month, int(match["d"]), hour, int(match["M"] or 0))
    return minute + timedelta(seconds=float(match["S"] or 0))


def readings(texts: Sequence[str], order: DateOrder | None) -> list[list[datetime | None]]:
    """The different ways to read these dates that leave the fewest unread. More than one means they are ambiguous."""
    first = [parse_date(text, order or "dmy") for text in texts]
    if order or all(
        moment and text[:4].isdigit() for text, moment in zip(texts, first, strict=True)
    ):
        return [first]
    second = [parse_date(text, "mdy") for text in texts]
    fewest = min(first.count(None), second.count(None))
    return [
        way
        for way in ([first] if first == second else [first, second])
        if way.count(None) == fewest
    ]


def date_code(text: str, period: Period) -> float | None:
    """The value of `2020-03-31`, or of `2020q1` and its like, in a variable that counts this period."""
    moment = parse_date(text)
    if period == "d":
        return days(moment) if moment else None
    per_year = PER_YEAR[period]
    if moment:
        week = min((moment.timetuple().tm_yday - 1) // 7, 51)
        year, part = moment.year, week if period == "w" else (moment.month - 1) * per_year // 12
    elif match := re.fullmatch(
        rf"(\d{{4}})(?:-?{period}{'|-' if period == 'm' else ''})(\d\d?)", text.lower()
    ):
        year, part = int(match[1]), int(match[2]) - 1
    else:
        return None
    return float((year - EPOCH.year) * per_year + part) if 0 <= part < per_year else None


def spell_date(code: float, period: Period) -> str:
    try:
        if period == "d":
            moment = EPOCH + timedelta(milliseconds=round(code * 86_400_000))
            return moment.isoformat(" ").removesuffix(" 00:00:00")
        years, part = divmod(int(code), PER_YEAR[period])
    except OverflowError:
        return repr(code)
    return f"{EPOCH.year + years}{period}{part + 1}"
