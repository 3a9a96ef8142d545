"""Loads an export, its pytest results and an eval.json with the programbench package's own code."""

import sys
from pathlib import Path

from programbench.eval.eval import EvaluationResult, parse_test_results
from programbench.utils.load_data import _load_single_instance, get_active_branches, get_ignored_tests

task, results = map(Path, sys.argv[1:])
(task / "task.yaml").write_text("repository: sample\n")
instance = _load_single_instance(task, include_tests=True)
[branch] = get_active_branches(instance)
assert (task / "tests" / f"{branch}.tar.gz").is_file()
expected = sorted(instance["branches"][branch]["tests"])

ran = parse_test_results(results.read_text(), branch)
graded = EvaluationResult.model_validate_json((task / "eval.json").read_text())
for result in ran, graded:
    assert sorted(test.name for test in result if test.branch == branch) == expected
print(f"{len(expected)} tests, score {graded.without_ignored(get_ignored_tests(instance)).score}")
