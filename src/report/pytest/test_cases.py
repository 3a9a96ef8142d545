"""Replays cases that equivfuzz recorded from the original, on ./executable."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any

import pytest
from leeway import is_tolerated
from replies import respell
from running import decode, run_case

TESTS = [json.loads(line) for line in Path(__file__).with_name("cases.jsonl").read_bytes().splitlines()]


def fits_around(expected: bytes, spans: list[dict[str, Any]], actual: bytes) -> bool:
    """Anything may stand in a span, but a line break only in a multiline one."""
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
            places = range(max(start, searched), reach + 1)
            ends += [place + len(literal) for place in places if actual.startswith(literal, place)]
            searched = reach + 1
        starts = ends
    return len(actual) in starts


def fits_shuffled(expected: bytes, spans: list[dict[str, Any]], actual: bytes) -> bool:
    """Each expected line takes an actual one that fits it. Those with the least that varies choose first."""
    lines = []
    start = 0
    for line in re.split(rb"[\n\0]", expected):
        end = start + len(line)
        touching = [span for span in spans if span["start"] <= end and start <= span["end"]]
        own = [{"start": max(span["start"], start) - start, "end": min(span["end"], end) - start} for span in touching]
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


def fits(expected: bytes, rule: Any, actual: bytes) -> bool:
    if rule is None or expected == actual:
        return expected == actual
    if isinstance(rule, dict) and "shuffled_spans" in rule:
        return fits_shuffled(expected, rule["shuffled_spans"], actual)
    if isinstance(rule, dict):
        return fits_around(expected, rule["spans"], actual)
    if rule == "anything":
        return True
    pieces = rb"([^\n\0]*)(?:[\n\0]|\Z)" if rule == "any_line_order" else rb"[^ \t\n\f\r\0,{}\[\]()]+"
    return sorted(re.findall(pieces, expected)) == sorted(re.findall(pieces, actual))


def check(test: dict[str, Any]) -> None:
    outcomes = run_case(test["case"], test["name"])
    assert len(outcomes) == len(test["expected"])
    for number, (expected, outcome) in enumerate(zip(test["expected"], outcomes), 1):
        for stream in expected["streams"]:
            wanted, actual = decode(stream["text"]), outcome.stream(stream["stream"])
            if "status" in outcome.exit and stream["stream"] == "stdout":
                actual = respell(wanted, actual)
            # A script prints the name of its file, whatever argv[0] is.
            renamed = re.sub(rb"\bexecutable\b", test["name"].encode().replace(b"\\", rb"\\"), actual)
            is_usage = wanted[:6].lower() == b"usage:" and renamed != actual and renamed.split() == wanted.split()
            rule, leeways = stream["rule"], [] if stream["stream"] == "listing" else expected["leeways"]
            is_fit = (
                fits(wanted, rule, text) or (leeways and is_tolerated(wanted, rule, text, leeways))
                for text in (actual, renamed)
            )
            if not (is_usage or any(is_fit)):
                assert actual == wanted, f"case {test['id']}, step {number}: {stream['stream']}"
        assert expected["exit"] in (None, outcome.exit), f"case {test['id']}, step {number}: exit status"


@pytest.mark.parametrize("test", TESTS, ids=[test["id"] for test in TESTS])
def test_case(test: dict[str, Any]) -> None:
    """Riders are cases that a dummy program passes. They earn nothing alone, but must not fail."""
    for case in [test, *test["riders"]]:
        check(case)
