"""Holds a masked date, time or duration against the time of the run."""

from __future__ import annotations

import math
import re
import time
from datetime import date
from typing import Any

HOUR = 3600
DAY = 24 * HOUR
MONTHS = b"jan feb mar apr may jun jul aug sep oct nov dec".split()
UNITS = [(b"h", HOUR), (b"ms|mil.*", 1e-3), (b"m", 60), (b"s.*", 1), (b"n.*", 1e-9), (b".*", 1e-6)]

Interval = tuple[float, float]


def least_duration(text: bytes) -> float:
    """It may have been rounded up in its last digit."""
    total = last_digit = 0.0
    for number, decimals, name in re.findall(rb"([0-9]+(?:\.([0-9]+))?) ?([^0-9]+)", text):
        unit = next(unit for names, unit in UNITS if re.fullmatch(names, name))
        total, last_digit = total + unit * float(number), unit * 10.0 ** -len(decimals)
    return total - last_digit


def value(scale: str, fields: dict[str, bytes], near: float) -> Interval:
    """What a match leaves open, such as the year, is taken to be nearest to `near`. Raises ValueError for no date."""
    if scale == "epoch":
        return int(fields["s"]), int(fields["s"]) + 1
    if scale != "date":
        hour = int(fields["h"]) % 12 + 12 * (fields["p"].lower() == b"pm") if "p" in fields else int(fields["h"])
        seconds = hour * HOUR + int(fields["m"]) * 60 + int(fields.get("s", 0))
        cycle = DAY if scale == "time_of_day" else DAY // 2
        start = seconds + round((near - seconds) / cycle) * cycle
        return start, start + (1 if "s" in fields else 60)
    month = int(fields["m"]) if "m" in fields else MONTHS.index(fields["n"][:3].lower()) + 1
    year = int(fields.get("y", time.gmtime(near).tm_year))
    starts = []
    for own in [year + 2000 * (year < 100)] if "y" in fields else [year - 1, year, year + 1]:
        try:
            starts.append((date(own, month, int(fields["d"])) - date(1970, 1, 1)).days * DAY)
        except ValueError:
            continue
    start = min(starts, key=lambda start: math.fabs(start - near))
    return start, start + DAY


def holds(gauge: dict[str, Any], found: re.Match[bytes], period: Interval) -> bool:
    if gauge["scale"] == "elapsed":
        return least_duration(found[0]) <= period[1] - period[0]

    def lies_in(first: float, last: float, near: float) -> bool:
        try:
            start, end = value(gauge["scale"], found.groupdict(), near)
        except ValueError:
            return False
        return max(start, first) <= min(end, last)

    first, last = period[0] + gauge["offset"][0], period[1] + gauge["offset"][1]
    shifts = [0, -HOUR, HOUR] if gauge.get("is_seasonal") else [0]
    is_on_time = any(lies_in(first + shift, last + shift, (first + last) / 2 + shift) for shift in shifts)
    return is_on_time or ("since" in gauge and lies_in(gauge["since"], last, gauge["since"]))


def annotated(gauges: list[dict[str, Any]], text: bytes, period: Interval, is_in_order: bool) -> bytes:
    """With a note after each value that is wrong, so that it no longer fits its mask."""
    ends = []
    for gauge in gauges:
        found, (at, count) = list(re.finditer(gauge["pattern"].encode(), text)), gauge["place"]
        tried = [found[at]] if is_in_order and len(found) == count else found
        if found and not any(holds(gauge, one, period) for one in tried):
            ends.append(found[min(at, len(found) - 1)].end())
    for end in sorted(ends, reverse=True):
        text = text[:end] + "‹does not fit the time of the run›".encode() + text[end:]
    return text
