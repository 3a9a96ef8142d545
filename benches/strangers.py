"""Tries `compare` on real programs, each against itself and against a variant with one fault.

The variant is a small wrapper that takes one option out of the command line. Its fault is found only if
a finding's case differs on it, and agrees on the same wrapper when that takes nothing out. The suite that the first
comparison leaves is replayed on the original. A finding there, or against the program itself, is a false one.
Arguments: the budget, then the programs.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from common import Report, build, chosen, equivfuzz, isolates

# The spellings of the option that each variant ignores.
FAULTS = {
    "xsv": ["--reverse", "-R"],
    "tokei": ["--files", "-f"],
    "lsd": ["--classify", "-F"],
    "b3sum": ["--no-names"],
    "csvtk": ["--out-tabs", "-T"],
    "yq": ["--no-doc", "-N"],
    "pup": ["--number", "-n"],
    "cmark": ["--hardbreaks"],
    "qrencode": ["--ignorecase", "-i"],
    "zip": ["--junk-paths", "-j"],
}
WRAPPER = """#include <string.h>
#include <unistd.h>
int main(int argc, char **argv) {
    int kept = 1;
    for (int at = 1; at < argc; at++)
        if (KEEPS) argv[kept++] = argv[at];
    argv[kept] = 0;
    return execv("PROGRAM", argv);
}"""


def tell(label: str, report: Report) -> list[Report]:
    """Prints a summary, and returns the findings."""
    options = [feature["status"] for feature in report["coverage"]["features"] if feature["kind"] == "option"]
    reached = len(options) - options.count("not_reached")
    print(
        f"  {label}: {len(report['findings'])} findings in {report['cases']} cases; {reached} of {len(options)} options"
    )
    for finding in report["findings"][:8]:
        print(
            f"      {finding['title'][:110]}  {[step['args'] for step in finding['case']['steps']]}"[:260], flush=True
        )
    return list(report["findings"])


def main() -> None:
    budget, *wanted = sys.argv[1:] or ["30s"]
    names, found, false = chosen(FAULTS, wanted), 0, 0
    for name in names:
        program = shutil.which(name) or sys.exit(f"{name} is not installed")
        keeps = " && ".join(f'strcmp(argv[at], "{spelling}")' for spelling in FAULTS[name])
        with tempfile.TemporaryDirectory() as folder:
            faulty, faithful = (
                build(WRAPPER.replace("KEEPS", test).replace("PROGRAM", program), ".c", Path(folder, side, name))
                for side, test in (("faulty", keeps), ("faithful", "1"))
            )
            suite = Path(folder, "suite")
            print(name, flush=True)
            false += len(tell("itself", equivfuzz("compare", program, program, "--suite", suite, "--time", budget)))
            wraps = ["--allow-read", program]
            report = equivfuzz("compare", program, faulty, "--time", budget, *wraps)
            findings = tell(f"without {FAULTS[name][0]}", report)
            true = sum(isolates(finding["case"], program, faulty, faithful, *wraps) for finding in findings)
            print(f"      {true} of them show the fault")
            found, false = found + bool(true), false + len(findings) - true
            false += len(tell("its suite", equivfuzz("check", program, "--suite", suite)))
    print(f"{found} of {len(names)} faults found; {false} false findings")


if __name__ == "__main__":
    main()
