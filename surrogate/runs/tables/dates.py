"""Dates and clock times in a table's cells, as the axis of a series."""

import re
from collections.abc import Sequence
from datetime import timezone

import numpy as np
import pandas as pd

from surrogate.errors import InputError

_TIME = r"(?P<hour>\d+):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?(?:\s*(?P<half>[AaPp])[Mm])?"
_ZONE = r"(?P<zone>[A-Z]{1,4})?(?:(?P<sign>[-+])(?P<zone_hours>\d\d):?(?P<zone_minutes>\d\d)?)?"
_DAY = r"(?P<a>\d{1,4})(?P<mark>[-/.])(?P<b>\d\d?)(?:[-/.](?P<c>\d{4}|\d\d?))?"
_CELL = re.compile(rf"(?:{_DAY}(?:[T_\s]+|$))?(?:{_TIME}\s*{_ZONE})?")
_COMPACT = re.compile(r"(\d{4})(\d\d)(\d\d)T(\d\d):?(\d\d)?:?(\d\d)?")
# Hours east of Greenwich.
_ZONES = {"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3}
_ZONES |= {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_COMMON_YEAR, _LEAP_YEAR = 1970, 1972  # for dates that have none


def as_times(cells: Sequence[str], lines: Sequence[int]) -> pd.Index:
    """Dates, or seconds where the cells hold no day. An empty cell is missing.

    Dates with a time zone come back in that of the first, so that the hour which summer time repeats stays two.
    """
    matches = [_CELL.fullmatch(_with_marks(cell)) for cell in cells]
    for line, cell, match in zip(lines, cells, matches, strict=True):
        if match is None or (match["zone"] and match["zone"] not in _ZONES):
            raise InputError(f"line {line}: {cell!r} is no number, and no date such as 2024-03-14 22:00:00+01:00")
    parts = pd.DataFrame([match.groupdict() for match in matches if match], dtype=object)
    given = np.array([bool(cell) for cell in cells])
    seconds = _seconds(parts)
    if parts["a"].isna().all():
        return pd.Index(seconds.where(given).to_numpy())
    times = _days(parts[given], cells[int(given.argmax())]).reindex(parts.index) + pd.to_timedelta(seconds, unit="s")
    zoned = (parts["zone"].notna() | parts["sign"].notna()).to_numpy()
    for wrong, fault in ((times.isna(), "is no date"), (~zoned & zoned.any(), "lacks the time zone of the others")):
        for place in np.flatnonzero(wrong & given)[:1]:
            raise InputError(f"line {lines[place]}: {cells[place]!r} {fault}")
    if not zoned.any():
        return pd.DatetimeIndex(times)
    east = 60 * _numbers(parts["zone_hours"]) + _numbers(parts["zone_minutes"])
    east = 60 * _numbers(parts["zone"].map(_ZONES)) + east.where(parts["sign"] != "-", -east)
    offsets = pd.to_timedelta(east, unit="min")
    return pd.DatetimeIndex(times - offsets).tz_localize("UTC").tz_convert(timezone(offsets[zoned].iloc[0]))


def _with_marks(cell: str) -> str:
    """ISO 8601 may leave out the dashes and colons, as in 20240314T2200."""
    compact = _COMPACT.match(cell)
    return cell if compact is None else "{}-{}-{}T{}:{}:{}".format(*compact.groups("00")) + cell[compact.end() :]


def _numbers(cells: pd.Series) -> pd.Series:
    return cells.astype(float).fillna(0)


def _seconds(parts: pd.DataFrame) -> pd.Series:
    """Since midnight. EnergyPlus ends a day with 24:00:00."""
    hours = _numbers(parts["hour"])
    hours = hours.where(parts["half"].isna(), hours % 12 + 12 * parts["half"].isin(["P", "p"]))
    seconds = _numbers(parts["second"].map(lambda text: text.replace(",", "."), na_action="ignore"))
    return 3600 * hours + 60 * _numbers(parts["minute"]) + seconds


def _days(parts: pd.DataFrame, example: str) -> pd.Series:
    a, b, c = (parts[key].astype(float) for key in "abc")
    if (a > 31).all():
        return _dates(a, b, c.fillna(1))
    if c.isna().all():  # month and day, as EnergyPlus writes them
        new_years = ((a == 1) & (a.shift() == 12)).cumsum()
        leap_days = new_years[(a == 2) & (b == 29)]
        return _dates(new_years + (_LEAP_YEAR - leap_days.iloc[0] if len(leap_days) else _COMMON_YEAR), a, b)
    year = c.where(c > 99, c + 2000)
    day_first, month_first = _dates(year, b, a), _dates(year, a, b)
    if (parts["mark"] == ".").all() or month_first.hasnans or day_first.equals(month_first):
        return day_first
    if day_first.hasnans:
        return month_first
    raise InputError(f"{example!r} may give the day or the month first. Have the program write dates as 2024-03-14")


def _dates(year: pd.Series, month: pd.Series, day: pd.Series) -> pd.Series:
    return pd.to_datetime(pd.DataFrame({"year": year, "month": month, "day": day}), errors="coerce")
