"""Does a suite recorded from datamash catch a subtle mutant in each of its operations?

For each operation, a shell wrapper around the real datamash spoils that operation's result as datamash_mutants.toml
says. Most mutants show only on telling data, such as negative fractions or ties. Refusals, messages and the names in a
header stay as they were. `check` gets the stored cases in which the operation works, as operations.py judges that;
where the mutant would also touch the results of other operations, only those in which it works alone. A mutant is
caught when one of them fails, and passes on the same wrapper without the mutant.

Each mutant that is missed is tried on a model-written case. If it does not show there either, the fault is the
benchmark's own, and the exit status is 1.
"""

import shlex
import shutil
import sys
import tempfile
import tomllib
from pathlib import Path

from common import ROOT, Table, build, catches, chosen, isolates, recorded, recording_arguments, stored
from operations import patterns, working

MUTANTS: dict[str, Table] = tomllib.loads((ROOT / "benches/datamash_mutants.toml").read_text())
# These only arrange the results of other operations.
ARRANGERS = {"groupby", "crosstab"}
NUMBERS = "".join(f"{one}\t{other}\n" for other, one in enumerate([3, -9.25, 1.75, 3, 8.5, 2, 2, 3, 0.5, 7, 1.75, 6]))
WRAPPER = r"""#!/bin/sh
case " $* " in *" {operation} "* | *" {operation}:"*) ;; *) exec {real} "$@" ;; esac
t=$(mktemp -d)
trap 'rm -r "$t"' EXIT
cat > "$t/in"
{real} "$@" < "$t/in" > "$t/right" || {{ status=$?; cat "$t/right"; exit $status; }}
for word; do
    case $word in *{operation}*) word=$(printf %s "$word" | sed -E {rename}) ;; esac
    set -- "$@" "$word"
    shift
done
{before} < "$t/in" | {real} "$@" > "$t/raw" 2> /dev/null && {after} < "$t/raw" > "$t/wrong" || cp "$t/right" "$t/wrong"
values() {{ sed -E 's/[a-z0-9:.]+\(/(/g' "$1" | cksum; }}
if [ "$(values "$t/right")" = "$(values "$t/wrong")" ]; then cat "$t/right"; else cat "$t/wrong"; fi
"""


def wrapper(real: str, operation: str, mutant: Table, folder: Path) -> Path:
    rename = rf"s/(^| ){operation}(:[^ ]*)?( |$)/\1{mutant['as']}\3/g" if "as" in mutant else ""
    filters = {side: mutant.get(side, "cat") for side in ("before", "after")}
    script = WRAPPER.format(real=shlex.quote(real), operation=operation, rename=shlex.quote(rename), **filters)
    return build(script, ".sh", folder / "datamash")


def main() -> None:
    parser = recording_arguments(__doc__, "60s")
    parser.add_argument("operations", nargs="*", help="[default: all]")
    options = parser.parse_intermixed_args()
    real = shutil.which("datamash") or sys.exit("datamash is not installed")
    operations = chosen(patterns("datamash"), options.operations)
    verdicts: dict[str, list[str]] = {"caught": [], "missed, with no case to show it": [], "missed by its cases": []}
    idle = []
    with recorded("datamash", real, options) as suite, tempfile.TemporaryDirectory() as scratch:
        entries = stored(suite)
        uses = {name: working("datamash", entry) for name, entry in entries.items()}
        for operation in operations:
            mutant = MUTANTS[operation]
            faulty = wrapper(real, operation, mutant, Path(scratch, "faulty"))
            faithful = wrapper(real, operation, {}, Path(scratch, "faithful"))
            is_exact = "as" in mutant or operation in ARRANGERS
            cases = {
                name: entries[name]
                for name, used in uses.items()
                if operation in used and (is_exact or used - ARRANGERS == {operation})
            }
            if catches(faulty, faithful, suite, cases):
                verdicts["caught"].append(operation)
                continue
            verdicts["missed by its cases" if cases else "missed, with no case to show it"].append(operation)
            step = {"args": mutant.get("args", f"{operation} 1").split(), "stdin": mutant.get("stdin", NUMBERS)}
            if not isolates({"steps": [step]}, real, faulty, faithful, "--allow-read", real):
                idle.append(operation)
    for verdict, names in verdicts.items():
        print(f"{len(names)} of {len(operations)} {verdict}: {' '.join(names)}")
    if idle:
        raise SystemExit(f"these mutants do not show even on their own cases: {' '.join(idle)}")


if __name__ == "__main__":
    main()
