"""Matches output against a recorded text in which some parts may vary."""

from __future__ import annotations

import re
from typing import Any

MAX_GROWTH = 256


def fits_around(expected: bytes, spans: list[dict[str, Any]], actual: bytes) -> bool:
    """What stands in a span must match its pattern, and may hold a line break only in a multiline one."""
    if not actual.startswith(expected[: spans[0]["start"]]):
        return False
    starts = [spans[0]["start"]]
    for span, following in zip(spans, [*spans[1:], {"start": len(expected)}]):
        literal = expected[span["end"] : following["start"]]
        ends: list[int] = []
        searched = 0
        for start in starts:
            line_end = -1 if span.get("multiline") else actual.find(b"\n", start)
            reach = len(actual) if line_end < 0 else line_end
            pattern = span.get("pattern")
            longest = start + span["end"] - span["start"] + MAX_GROWTH
            places = range(start, min(reach, longest) + 1) if pattern else range(max(start, searched), reach + 1)
            ends += [
                place + len(literal)
                for place in places
                if actual.startswith(literal, place)
                and (not pattern or re.fullmatch(pattern.encode(), actual[start:place], re.DOTALL))
            ]
            searched = reach + 1
        starts = sorted(set(ends))
    return len(actual) in starts


def fits_shuffled(expected: bytes, spans: list[dict[str, Any]], actual: bytes) -> bool:
    """Each expected line takes an actual one that fits it. Those with the least that varies choose first."""
    lines = []
    start = 0
    for line in re.split(rb"[\n\0]", expected):
        end = start + len(line)
        touching = [span for span in spans if span["start"] <= end and start <= span["end"]]
        own = [
            {**span, "start": max(span["start"], start) - start, "end": min(span["end"], end) - start}
            for span in touching
        ]
        lines.append((line, own))
        start = end + 1
    lines.sort(key=lambda item: (bool(item[1]), sum(span["end"] - span["start"] for span in item[1]) - len(item[0])))
    left = re.split(rb"[\n\0]", actual)
    for line, own in lines:
        fitting = [other for other in left if other == line or (own and fits_around(line, own, other))]
        if not fitting:
            return False
        left.remove(fitting[0])
    return not left


def items(text: bytes) -> list[bytes]:
    """With the commas and brackets between them."""
    return sorted(filter(None, (item.strip() for item in re.split(rb"[\n\0]|([,{}\[\]()])", text) if item)))


def fits(expected: bytes, rule: Any, actual: bytes) -> bool:
    if rule is None or expected == actual:
        return expected == actual
    if isinstance(rule, dict) and "shuffled_spans" in rule:
        return fits_shuffled(expected, rule["shuffled_spans"], actual)
    if isinstance(rule, dict):
        return fits_around(expected, rule["spans"], actual)
    if rule == "anything":
        return True
    if rule == "any_item_order":
        return items(expected) == items(actual)
    pieces = rb"([^\n\0]*)(?:[\n\0]|\Z)" if rule == "any_line_order" else rb"[^ \t\n\f\r\0,{}\[\]()]+"
    return sorted(re.findall(pieces, expected)) == sorted(re.findall(pieces, actual))
