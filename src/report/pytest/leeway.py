"""Compares two texts under the tolerances that the suite was exported with."""

from __future__ import annotations

import json
import math
import re
from collections import Counter
from typing import Any

# Stands for noise. It is digits, so that JSON stays JSON.
NOISE = b"73918264"
NUMBER = re.compile(rb"-?[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")
EXACT = 2**53
SPACE = b" \t\n\f\r"


def settings(leeways: list[Any], name: str) -> list[Any]:
    return [leeway[name] for leeway in leeways if isinstance(leeway, dict) and name in leeway]


def normalised(value: Any, path: list[str], fields: list[list[str]]) -> Any:
    if any(path[-len(keys) :] == keys for keys in fields):
        return "varies"
    if isinstance(value, list):
        return [normalised(item, path, fields) for item in value]
    if isinstance(value, dict):
        return {key: normalised(field, [*path, key], fields) for key, field in value.items()}
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < EXACT else value


def as_values(text: bytes, fields: list[list[str]], one_a_line: bool) -> bytes:
    """Raises ValueError if the text is no JSON."""
    rest, spelled = text.strip(SPACE).decode(), ""
    while rest:
        value, end = json.JSONDecoder(parse_constant=int).raw_decode(rest)
        indent = None if one_a_line else 2
        spelled += json.dumps(normalised(value, [], fields), sort_keys=True, indent=indent, ensure_ascii=False) + "\n"
        rest = rest[end:].lstrip(SPACE.decode())
    return spelled.encode()


def are_close(one: bytes, other: bytes, margin: dict[str, float]) -> bool:
    size = max(abs(float(one)), abs(float(other)))
    # Long ids that differ in their last digits are equal as floats.
    least_gap = 1 if size > EXACT and one.lstrip(b"-").isdigit() else 0
    gap = max(abs(float(one) - float(other)), least_gap)
    return one == other or (math.isfinite(size) and gap <= max(margin["absolute"], margin["relative"] * size))


def is_tolerated(expected: bytes, rule: Any, actual: bytes, leeways: list[Any]) -> bool:
    spans = next(iter(rule.values())) if isinstance(rule, dict) else []
    for span in reversed(spans):
        expected = expected[: span["start"]] + NOISE + expected[span["end"] :]
    is_shuffled = "line_order" in leeways or rule == "any_line_order" or "shuffled_spans" in (rule or "")
    texts, fields = [expected, actual], settings(leeways, "json_field")
    if fields or "json" in leeways:
        try:
            texts = [as_values(text, fields, is_shuffled) for text in texts]
        except (ValueError, RecursionError):
            pass
    space = SPACE if "trailing_space" in leeways else b""
    wanted, got = ([line.rstrip(space) for line in text.rstrip(space).split(b"\n")] for text in texts)

    def is_alike(one: bytes, other: bytes) -> bool:
        if one == other or (spans and re.fullmatch(b".*".join(map(re.escape, one.split(NOISE))), other)):
            return True
        pairs = list(zip(NUMBER.findall(one), NUMBER.findall(other)))
        margins = settings(leeways, "numbers") if NUMBER.split(one) == NUMBER.split(other) else []
        return any(all(are_close(first, second, margin) for first, second in pairs) for margin in margins)

    if len(wanted) != len(got) or not is_shuffled:
        return len(wanted) == len(got) and all(map(is_alike, wanted, got))
    unmatched = sorted((Counter(wanted) - Counter(got)).elements())
    for line in sorted((Counter(got) - Counter(wanted)).elements()):
        fitting = next((other for other in unmatched if is_alike(other, line)), None)
        if fitting is None:
            return False
        unmatched.remove(fitting)
    return True
