"""Replays cases that equivfuzz recorded from the original, on ./executable."""

from __future__ import annotations

import json
import time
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


def is_met(expected: dict[str, Any], stream: dict[str, Any], actual: bytes, period: tuple[float, float]) -> bool:
    wanted, rule = decode(stream["text"]), stream["rule"]
    leeways = [] if stream["stream"] in ("listing", "times", "facts") else expected["leeways"]
    is_in_order = not expected["leeways"] and "shuffled_spans" not in (rule or "")
    actual = annotated(stream["gauges"], actual, period, is_in_order)
    return fits(wanted, rule, actual) or bool(leeways and is_tolerated(wanted, rule, actual, leeways))


def check(test: dict[str, Any]) -> None:
    began = time.time()

    def shows(step: int, sent: int | None, screen: bytes) -> bool:
        expected, which = test["expected"][step], "stdout" if sent is None else {"screen": sent}
        streams = [stream for stream in expected["streams"] if stream["stream"] == which]
        is_due = bool(streams) or all(stream["stream"] != "stdout" for stream in expected["streams"])
        return is_due and all(is_met(expected, stream, screen, (began, time.time())) for stream in streams)

    outcomes = run_as_named(test, shows)
    assert len(outcomes) == len(test["expected"])
    for number, (expected, outcome) in enumerate(zip(test["expected"], outcomes), 1):
        # The first screen that is wrong tells the most.
        for stream in sorted(expected["streams"], key=lambda stream: "screen" not in stream["stream"]):
            wanted, actual = decode(stream["text"]), outcome.stream(stream["stream"])
            if stream["stream"] == "stderr" and is_reworded(wanted, actual, expected["any_words"], outcome.exit):
                continue
            if "status" in outcome.exit and stream["stream"] == "stdout":
                actual = respell(wanted, actual)
            if not is_met(expected, stream, actual, outcome.period):
                where = f"case {test['id']}, step {number}: {stream['stream']}"
                if "terminal" in test["case"]["steps"][number - 1]:
                    assert actual.decode(errors="replace") == wanted.decode(errors="replace"), where
                assert actual == wanted, where
                pytest.fail(f"case {test['id']}, step {number}: a time in {stream['stream']} is not the present")
        assert expected["exit"] in (None, outcome.exit), f"case {test['id']}, step {number}: exit status"


@pytest.mark.parametrize("test", TESTS, ids=[test["id"] for test in TESTS])
def test_case(test: dict[str, Any]) -> None:
    """Riders are cases that a dummy program passes. They earn nothing alone, but must not fail."""
    for case in [test, *test["riders"]]:
        check(case)
