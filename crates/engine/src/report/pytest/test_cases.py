"""Replays cases that equivfuzz recorded from the original, on ./executable."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import pytest
from folders import decode
from gauges import annotated
from leeway import is_reworded, is_tolerated
from masks import fits
from replies import respell
from running import run_as_named

TESTS = [json.loads(line) for line in Path(__file__).with_name("cases.jsonl").read_bytes().splitlines()]


def check(test: dict[str, Any]) -> None:
    outcomes = run_as_named(test["case"], test["name"], test["timeout"])
    assert len(outcomes) == len(test["expected"])
    for number, (expected, outcome) in enumerate(zip(test["expected"], outcomes), 1):
        for stream in expected["streams"]:
            wanted, actual = decode(stream["text"]), outcome.stream(stream["stream"])
            if stream["stream"] == "stderr" and is_reworded(wanted, actual, expected["any_words"], outcome.exit):
                continue
            if "status" in outcome.exit and stream["stream"] == "stdout":
                actual = respell(wanted, actual)
            rule, leeways = (
                stream["rule"],
                [] if stream["stream"] in ("listing", "times", "facts") else expected["leeways"],
            )
            is_in_order = not expected["leeways"] and "shuffled_spans" not in (rule or "")
            actual = annotated(stream["gauges"], actual, outcome.period, is_in_order)
            if not (fits(wanted, rule, actual) or (leeways and is_tolerated(wanted, rule, actual, leeways))):
                assert actual == wanted, f"case {test['id']}, step {number}: {stream['stream']}"
        assert expected["exit"] in (None, outcome.exit), f"case {test['id']}, step {number}: exit status"


@pytest.mark.parametrize("test", TESTS, ids=[test["id"] for test in TESTS])
def test_case(test: dict[str, Any]) -> None:
    """Riders are cases that a dummy program passes. They earn nothing alone, but must not fail."""
    for case in [test, *test["riders"]]:
        check(case)
