"""How many of 41 publicly reported differences does `compare` list, in 20 s a pair?

A difference counts when one finding has its channel and its case matches every pattern. The
patterns are model-written, from the reports; nothing here reaches equivfuzz itself. The generator
was tuned with these cases in view, so expect less on others.
Needs busybox, toybox, rust-coreutils, gojq, pigz, pixz, lua5.1 and luajit from Debian, and jaq 2.3.0.
"""

import argparse
import json
import re

from common import Report, chosen, equivfuzz

# By applet and rebuild: a name, the channel, then patterns for the finding as `describe` writes it.
KNOWN: dict[tuple[str, str], list[tuple[str, ...]]] = {
    ("seq", "coreutils"): [
        ("--equal-width is refused", "exit", r"lacks the option --equal-width"),
        ("-w with -f is accepted", "exit", r"accepts .*format string may not be specified"),
    ],
    ("sed", "busybox"): [
        ("-z is refused", "exit", r"lacks the option (-z|--null-data|--zero-terminated)"),
        (r"\xHH in a pattern", "stdout", r"args: .*(^|s|\s)/[^/]*\\\\x[0-9a-f]"),
    ],
    ("cp", "coreutils"): [
        ("--suffix alone makes no backup", "files", r'args: .*"(-S|--suffix)', r'^(?!.*"(-b|--backup))')
    ],
    ("jq", "gojq"): [
        ("key order", "stdout", r"another order", r"\{.*:.*,.*:"),
        ("integers above 2^53", "stdout", r"(args|data): .*\d{16}"),
        ("lookbehind", "exit", r"\(\?<[=!]"),
        ("a value across two files", "stdout", r"several inputs", r"no final newline"),
    ],
    ("sort", "coreutils"): [
        ("-g with hexadecimal", "stdout", r"general-numeric|-k.*g", r"data: .*0[xX]"),
        ("-o with empty input", "files", r"--output", r'data: \["[^"]+",(""|null)'),
    ],
    ("sort", "busybox"): [("-s with a reversed key", "stdout", r"--stable", r"--reverse|args: .*\d[a-zA-Z]?r")],
    ("cut", "coreutils"): [
        ("newline as the delimiter", "stdout", r"--delimiter", r"a newline in an argument"),
        ("two apostrophes as the delimiter", "exit", r"accepts", r"args: .*''"),
    ],
    ("tr", "coreutils"): [
        ("[:graph:] takes the space", "stdout", r"\[:graph:\]", r"data: .* "),
        ("SET1 longer than a class", "exit", r"accepts .*when translating with string1 longer"),
        ("-c -d -s together", "stdout", r"--complement", r"--delete", r"--squeeze-repeats"),
    ],
    ("gzip", "pigz"): [("an operand named .gz", "exit", r"already has \S* ?suffix")],
    ("zcat", "busybox"): [("-f on plain input", "exit", r'args: .*"(-f|--force)"', r"rebuild: .*magic")],
    ("gunzip", "toybox"): [("an operand named .tgz", "exit", r'args: .*\.tgz"')],
    ("xz", "pixz"): [("-c FILE", "stdout", r'args: .*"(-c|--stdout)", "[^-]')],
    ("jq", "jaq"): [
        ("a fractional index", "exit", r"rebuild: .*cannot use -?\d*\.\d+ as integer"),
        ("tonumber with a plus", "exit", r"tonumber", r'\\"\+\d'),
        ("a field of null", "exit", r"rebuild: .*cannot use null as iterable"),
    ],
    ("lua5.1", "luajit"): [("an index past 32 bits", "stdout", r"(sub|byte|find|match) ?\(.*(\d{10}|\de\d\d)")],
    ("patch", "busybox"): [
        ("no final newline", "files", r"\\\\ No newline"),
        ("context that needs fuzz", "exit", r"original: .*with fuzz"),
    ],
    ("patch", "toybox"): [
        ("context that fits twice", "files", r"@@ -([2-9]|\d\d)", r'data: \["(?:.*\\n)?([^"]+\\n).*\1.*",')
    ],
    ("dd", "coreutils"): [("conv=block without cbs", "exit", r"args: .*conv=[a-z,]*block", r"^(?!.*args: .*cbs=)")],
    ("date", "coreutils"): [
        ("-u with a date in another zone", "stdout", r'args: .*"(-u|--utc|--universal)"', r"args: .*\d[+-]\d\d:?\d\d"),
        ("%q", "stdout", r"args: .*%q"),
    ],
    ("install", "coreutils"): [
        ("-m twice", "exit", r"rebuild: .*--mode.* (multiple times|more than once)"),
        ("a mode that names nobody", "files", r'args: .*("|-m|mode=)[+=]r?w'),
        ("the source is the backup's name", "exit", r"original: .*might destroy source"),
    ],
    ("du", "coreutils"): [("-l counts each hard link", "stdout", r"--count-links")],
    ("touch", "coreutils"): [
        ("-d outside UTC", "mtimes", r"--date", r"env: .*TZ"),
        ("-d twice", "exit", r"rebuild: .*--date.* (multiple times|more than once)"),
        ("-t in the other half of the year", "mtimes", r'args: .*"-t', r"env: .*TZ.*,M"),
    ],
    ("bash", "dash"): [
        ("echo with a backslash", "stdout", r"echo [^;|]*\\\\"),
        ("[ a == b ]", "exit", r"rebuild: .*\[: .*unexpected operator", r"=="),
        ("SIG before a signal's name", "exit", r"rebuild: .*SIG\w+: bad trap"),
    ],
}


def describe(finding: Report) -> str:
    case, needs = finding["case"], ", ".join(finding["cause"]["needs"])
    args = [arg for step in case["steps"] for arg in step["args"]]
    data = [file.get("content") for file in case.get("files", [])] + [step.get("stdin") for step in case["steps"]]
    said = [f"original: {diff['original']!r} rebuild: {diff['rebuilt']!r}" for diff in finding["diffs"]]
    given = f"args: {json.dumps(args)} data: {json.dumps(data, separators=(',', ':'))}"
    variables = [step.get("env") for step in case["steps"]]
    return f"{finding['title']} needs: {needs} {' '.join(said)} env: {variables} {given}"


def shows(finding: Report, channel: str) -> bool:
    """A help text would match nearly any pattern."""
    return channel in finding["channels"] and "--help" not in finding["case"]["steps"][-1]["args"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("programs", nargs="*", help="[default: all]")
    parser.add_argument("--flags", default="--time 20s", help="for `compare` [default: --time 20s]")
    options = parser.parse_intermixed_args()
    listed = total = 0
    names = chosen(dict.fromkeys(name for name, _ in KNOWN), options.programs)
    for (name, rebuilt), differences in KNOWN.items():
        if name not in names:
            continue
        report = equivfuzz("compare", name, rebuilt, "--name", name, *options.flags.split())
        print(f"{name} against {rebuilt}: {len(report['findings'])} findings in {report['cases']} cases")
        for label, channel, *patterns in differences:
            texts = [describe(finding) for finding in report["findings"] if shows(finding, channel)]
            hits = [text for text in texts if all(re.search(pattern, text) for pattern in patterns)]
            print(
                f"  {'listed' if hits else 'MISSED'}  {label}  {hits[0].split(' args: ')[-1][:110] if hits else ''}",
                flush=True,
            )
            listed, total = listed + bool(hits), total + 1
    print(f"{listed} of {total} listed")


if __name__ == "__main__":
    main()
