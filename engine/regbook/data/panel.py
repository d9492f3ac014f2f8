"""Values that come from other rows: lags within a unit, and means within a group."""

from dataclasses import dataclass

import numpy as np

from regbook.arrays import Bools, Floats, Ints
from regbook.data.grouping import factorize
from regbook.data.variable import Variable
from regbook.errors import RegbookError, refusal

EVERY_ROW = slice(None)


@dataclass(frozen=True)
class Timeline:
    """The rows that have a unit and a time, sorted by both."""

    time: str
    rows: Ints
    keys: Ints  # unit * len(times) + place of the time
    times: Floats  # distinct and sorted

    def lag(self, values: Floats, steps: float) -> Floats:
        """Each row's value `steps` periods earlier in its unit; missing where there is no such row."""
        wanted = self.times - steps
        earlier = np.searchsorted(self.times, wanted).clip(max=self.times.size - 1)
        places = self.keys % self.times.size
        keys = self.keys - places + earlier[places]
        sources = np.searchsorted(self.keys, keys).clip(max=self.keys.size - 1)
        found = (self.times[earlier] == wanted)[places] & (self.keys[sources] == keys)
        if not found.any():
            raise refusal(
                f"No two rows of a unit are {abs(steps):g} apart in '{self.time}', so this lag is always missing.",
                "Give lag() the distance between periods, such as lag(x, 2) for every other year.",
            )
        lagged = np.full(values.size, np.nan)
        lagged[self.rows[found]] = values[self.rows[sources[found]]]
        return lagged


def timeline(time: Variable, unit: Variable | None) -> Timeline:
    moments = _periods(time)
    rows = np.flatnonzero(~np.isnan(moments if unit is None else moments + unit.values))
    if not rows.size:
        raise refusal(
            f"No row has a unit and a value of '{time.name}'.",
            "Check `data.panel` and `data.time`.",
        )
    times, places = factorize(moments[rows])
    keys = places if unit is None else unit.groups(rows)[0] * times.size + places
    order = np.argsort(keys, kind="stable")
    rows, keys = rows[order], keys[order]
    if (repeats := np.flatnonzero(keys[1:] == keys[:-1])).size:
        raise _repeated(time, unit, rows[repeats[0]], rows[repeats[0] + 1])
    return Timeline(time.name, rows, keys, times)


def _repeated(time: Variable, unit: Variable | None, first: int, second: int) -> RegbookError:
    both = " and ".join(
        f"{known.name} = {known.spell(known.values[first])}" for known in (unit, time) if known
    )
    remedy = (
        "Remove the repeated rows from the file."
        if unit
        else "Name the unit's identifier in `data.panel`."
    )
    return refusal(
        f"Rows {first + 1:,} and {second + 1:,} both have {both}, so a lag is not defined.", remedy
    )


def _periods(time: Variable) -> Floats:
    if time.doubt:
        raise RegbookError(time.doubt)
    whole = time.observed == np.floor(time.observed)
    if time.texts or not (whole & np.isfinite(time.observed)).all():
        remedy = "Make one with `from`, such as `year * 12 + month`."
        raise refusal(
            f"`data.time` must hold whole numbers or dates, and '{time.name}' does not.", remedy
        )
    return _calendar_periods(time) if time.period == "d" and time.observed.size > 1 else time.values


def _calendar_periods(time: Variable) -> Floats:
    """Dates that all fall on one day of the month, or all on the last, count years, quarters or months."""
    dates = np.datetime64("1960-01-01") + time.observed.astype("timedelta64[D]")
    months = dates.astype("datetime64[M]")
    if (
        np.ptp((dates - months).astype(int))
        and ((dates + 1).astype("datetime64[M]") == months).any()
    ):
        return time.values
    counts = months.astype(int)
    step = next(step for step in (12, 6, 3, 1) if not (np.diff(counts) % step).any())
    return np.append(counts // step, np.nan).take(time.groups(EVERY_ROW)[0])


def group_means(values: Floats, group: Variable, rows: Bools | None) -> Floats:
    """The mean of each row's group over its values that are not missing, within `rows` if given."""
    places, size = group.groups(EVERY_ROW)
    counted = ~np.isnan(values) if rows is None else rows & ~np.isnan(values)
    sums = np.bincount(places[counted], values[counted], size + 1)
    with np.errstate(invalid="ignore"):
        means = sums / np.bincount(places[counted], minlength=size + 1)
    means[size] = np.nan
    # A sum of equal values rounds, and `x - mean(x, g)` must be exactly zero where x does not vary.
    one_value = np.full(size + 1, np.nan)
    one_value[places[counted]] = values[counted]
    varies = (
        np.bincount(places[counted], values[counted] != one_value[places[counted]], size + 1) > 0
    )
    one_value[size] = np.nan
    return np.where(varies, means, one_value).take(places)
