"""How well does the equivalence score foretell the hidden-test pass rate of real rebuilds?

The folder holds a subfolder for each pair:

    original, rebuilt   the two programs, and beside them any file that the rebuild reads
    docs/               what the rebuild's author could read (optional)
    pair.json           {"argv0": "executable", "pass_rate": 87.1, "note": "optional, such as a differing version"}

Each pair gets one `compare` on one worker. "Reached" is the share of the features in the report, without error
classes, so a documented feature that equivfuzz did not learn is not in it: operations.py measures those. The error
is equivalence minus pass rate, in percentage points, and the correlation is Spearman's. A pair that gives no score
is named, left out of both, and makes the exit status 1.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

from common import Report, Trouble, equivfuzz, pairs


def ranks(values: list[float]) -> list[float]:
    """Equal values share the mean of their places."""
    return [sum(other < value for other in values) + (values.count(value) + 1) / 2 for value in values]


def describe(report: Report) -> str:
    statuses = [feature["status"] for feature in report["coverage"]["features"] if feature["kind"] != "error"]
    reached = len(statuses) - statuses.count("not_reached")
    counts = [f"{count} {name}" for name, count in (report.get("judged") or {}).items() if isinstance(count, int)]
    judged = f" ({', '.join(counts)})" if counts else ""
    return (
        f"{report['cases']:5} cases{judged}, {len(report['findings']):3} findings, "
        f"{reached / max(len(statuses), 1):4.0%} of {len(statuses):3} features reached"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help="the pairs [default: all]")
    parser.add_argument("--time", default="60s", help="the budget of each pair [default: 60s]")
    options = parser.parse_intermixed_args()
    scores, rates, unscored = [], [], []
    for pair in pairs(options.folder, options.names):
        try:
            with tempfile.TemporaryDirectory() as folder:
                rebuilt = pair.install(Path(folder))
                report = equivfuzz("compare", pair.original, rebuilt, "--time", options.time, "--jobs", 1, *pair.flags)
            if report["coverage"].get("equivalence") is None:
                raise Trouble("the report has no equivalence")
        except Trouble as trouble:
            print(f"{pair.name:8} {trouble}", flush=True)
            unscored.append(pair.name)
            continue
        scores.append(100 * report["coverage"]["equivalence"])
        rates.append(pair.pass_rate)
        print(f"{pair.name:8} {describe(report)}; equivalence {scores[-1]:5.1f}%, hidden tests {rates[-1]:5.1f}%")
        print(f"{'':8} {pair.note}\n" if pair.note else "", end="", flush=True)
    if errors := [score - rate for score, rate in zip(scores, rates, strict=True)]:
        absolute, signed = statistics.mean(map(abs, errors)), statistics.mean(errors)
        print(f"{len(errors)} pairs: mean absolute error {absolute:.1f} points, mean signed error {signed:+.1f}")
    if len(set(scores)) > 1 and len(set(rates)) > 1:
        print(f"rank correlation {statistics.correlation(ranks(scores), ranks(rates)):.2f}")
    if unscored:
        raise SystemExit(f"no score for {' '.join(unscored)}")


if __name__ == "__main__":
    main()
