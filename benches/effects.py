"""What share of each program's documented options shows an effect within 30 s?

Arguments: the budget, then the programs.
"""

import statistics
import sys
import tempfile

from common import equivfuzz

PROGRAMS = ["hexyl", "sd", "lz4", "zstd", "jq", "mlr", "gojq", "shfmt", "brotli", "sort", "cut", "nl"]


def main() -> None:
    budget, *wanted = sys.argv[1:] or ["30s"]
    shares = []
    for program in wanted or PROGRAMS:
        with tempfile.TemporaryDirectory() as suite:
            report = equivfuzz("record", program, "--suite", suite, "--time", budget)
        options = [feature for feature in report["coverage"]["features"] if feature["kind"] == "option"]
        missed = [option["name"] for option in options if option["status"] == "not_reached"]
        shares.append(1 - len(missed) / len(options))
        print(f"{program:8} {shares[-1]:4.0%} of {len(options):3}; missed: {' '.join(missed)[:400]}", flush=True)
    print(f"mean {statistics.mean(shares):.0%}")


if __name__ == "__main__":
    main()
