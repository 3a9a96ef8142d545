"""Tries `compare` on real programs, each against itself and against a variant with one fault.

The variant is a small wrapper that takes one option out of the command line. The suite that the first
comparison leaves is replayed on the original. Arguments: the budget, then the programs.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from common import Report, build, equivfuzz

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


def tell(label: str, report: Report) -> None:
    options = [feature["status"] for feature in report["coverage"]["features"] if feature["kind"] == "option"]
    reached = len(options) - options.count("not_reached")
    print(
        f"  {label}: {len(report['findings'])} findings in {report['cases']} cases; {reached} of {len(options)} options"
    )
    for finding in report["findings"][:8]:
        print(
            f"      {finding['title'][:110]}  {[step['args'] for step in finding['case']['steps']]}"[:260], flush=True
        )


def main() -> None:
    budget, *wanted = sys.argv[1:] or ["30s"]
    for name in wanted or FAULTS:
        program = shutil.which(name) or sys.exit(f"{name} is not installed")
        keeps = " && ".join(f'strcmp(argv[at], "{spelling}")' for spelling in FAULTS[name])
        with tempfile.TemporaryDirectory() as folder:
            faulty = build(WRAPPER.replace("KEEPS", keeps).replace("PROGRAM", program), ".c", Path(folder, name))
            suite = Path(folder, "suite")
            print(name, flush=True)
            tell("itself", equivfuzz("compare", program, program, "--suite", suite, "--time", budget))
            tell(f"without {FAULTS[name][0]}", equivfuzz("compare", program, faulty, "--time", budget))
            tell("its suite", equivfuzz("check", program, "--suite", suite))


if __name__ == "__main__":
    main()
