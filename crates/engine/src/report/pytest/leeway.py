"""Compares two texts under the tolerances that the suite was exported with."""

from __future__ import annotations

import json
import math
import re
import sys
from collections import Counter
from typing import Any, NamedTuple

from masks import fits_around

# Stands for noise, with the span's number and a 1 after it. It is digits, so that JSON stays JSON.
NOISE = b"73918264"
NUMBER = re.compile(rb"-?[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")
MAX_ZEROS = 30
SPACE = b" \t\n\f\r"
TRACE = re.compile(
    rb"(?m)Traceback \(most recent call last\)|panicked at|Sanitizer|stack traceback:|:\d+:in .\S"
    rb"|^panic: |^goroutine \d+ \[|^Exception in thread |^\s+at .*:\d+\)?$"
)


class Number(NamedTuple):
    written: str


class Fields(NamedTuple):
    pairs: list[tuple[str, Any]]


def settings(leeways: list[Any], name: str) -> list[Any]:
    return [leeway[name] for leeway in leeways if isinstance(leeway, dict) and name in leeway]


def exact_number(written: str) -> str:
    """The shortest decimal of the same value."""
    mantissa, _, exponent = written.lower().partition("e")
    sign, (whole, _, fraction) = "-" * mantissa.startswith("-"), mantissa.lstrip("-").partition(".")
    digits = (whole + fraction).strip("0")
    point = len((whole + fraction).lstrip("0")) - len(fraction) + int(exponent or 0)
    if not digits:
        return "0"
    if not -MAX_ZEROS <= point <= len(digits) + MAX_ZEROS:
        return f"{sign}{digits}e{point - len(digits)}"
    if point <= 0:
        return f"{sign}0.{'0' * -point}{digits}"
    return sign + (digits.ljust(point, "0") if point >= len(digits) else f"{digits[:point]}.{digits[point:]}")


def spelled(value: Any, path: list[str], free: list[list[str]], comma: str) -> str:
    if any(path[-len(keys) :] == keys for keys in free):
        return '"varies"'
    if isinstance(value, Number):
        return exact_number(value.written)
    if isinstance(value, Fields):
        pairs = sorted(value.pairs, key=lambda pair: pair[0])
        fields = (
            f"{json.dumps(key, ensure_ascii=False)}: {spelled(own, [*path, key], free, comma)}" for key, own in pairs
        )
        return "{" + comma.join(fields) + "}"
    if isinstance(value, list):
        return "[" + comma.join(spelled(item, path, free, comma) for item in value) + "]"
    return json.dumps(value, ensure_ascii=False)


def as_values(text: bytes, free: list[list[str]], one_a_line: bool) -> bytes:
    """Raises ValueError if the text is no JSON."""
    decoder = json.JSONDecoder(parse_constant=int, parse_int=Number, parse_float=Number, object_pairs_hook=Fields)
    rest, lines = text.strip(SPACE).decode(), ""
    while rest:
        value, end = decoder.raw_decode(rest)
        lines += spelled(value, [], free, ", " if one_a_line else ",\n") + "\n"
        rest = rest[end:].lstrip(SPACE.decode())
    return lines.encode()


def are_close(one: bytes, other: bytes, margin: dict[str, float]) -> bool:
    size = max(abs(float(one)), abs(float(other)))
    # Numbers that differ in their last digits may be equal as floats.
    gap = max(abs(float(one) - float(other)), size * sys.float_info.epsilon, sys.float_info.min)
    is_within = math.isfinite(size) and gap <= max(margin["absolute"], margin["relative"] * size)
    return is_within or exact_number(one.decode()) == exact_number(other.decode())


def fits_noise(wanted: bytes, patterns: dict[int, str | None], got: bytes) -> bool:
    marks = re.finditer(NOISE + rb"([0-9]{6})1", wanted)
    spans = [
        {"start": at.start(), "end": at.end(), "pattern": patterns[int(at[1])]}
        for at in marks
        if int(at[1]) in patterns
    ]
    return bool(spans) and fits_around(wanted, spans, got)


def is_reworded(said: bytes, answered: bytes, wanted_exit: Any, exit: Any) -> bool:
    """Both programs refuse with the same status, and the words are no stack trace."""
    is_refusal = isinstance(exit, dict) and exit == wanted_exit and exit.get("code", 0) > 0
    return is_refusal and bool(said.strip() and answered.strip() and (TRACE.search(said) or not TRACE.search(answered)))


def is_tolerated(expected: bytes, rule: Any, actual: bytes, leeways: list[Any]) -> bool:
    spans = next(iter(rule.values())) if isinstance(rule, dict) else []
    respells = "json" in leeways or settings(leeways, "json_field") or settings(leeways, "numbers")
    patterns = {}
    for at, span in reversed(list(enumerate(spans))):
        patterns[at] = span.get("pattern")
        if patterns[at] and respells and NUMBER.fullmatch(expected[span["start"] : span["end"]].strip()):
            patterns[at] += f"| *{NUMBER.pattern.decode()} *"
        expected = expected[: span["start"]] + b"%s%06d1" % (NOISE, at) + expected[span["end"] :]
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
        if one == other or fits_noise(one, patterns, other):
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
