"""Holds the exported tests' tolerances to the table that equivfuzz's own are held to."""

import json
import sys

from leeway import is_tolerated


def leeway(rule):
    name, _, value = rule.replace("-", "_").partition("=")
    if name == "numbers":
        share = value.endswith("%")
        return {name: {"absolute": 0 if share else float(value), "relative": float(value[:-1]) / 100 if share else 0}}
    return {name: value.split(".")} if value else name


with open(sys.argv[1], encoding="utf-8") as table:
    for rules, expected, actual, agrees in json.load(table):
        found = is_tolerated(expected.encode(), None, actual.encode(), [leeway(rule) for rule in rules])
        assert found == agrees, (rules, expected, actual)
