"""How quick is an agent's loop on real Python rebuilds? Warm starts against cold ones, and `--changed` against all.

Each figure is a whole `check` on one worker, start-up included. The suite holds no original, so nothing is shrunk.
An edit puts `pass` before one of the simple statements in functions. Those that no case runs are left out.
"""

import ast
import random
import shutil
import statistics
import tempfile
from pathlib import Path

from common import Report, equivfuzz, pairs, recorded, recording_arguments, stored

EDITS = 9
COLD_CASES = 150


def editable_lines(source: str) -> list[tuple[int, int]]:
    functions = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.FunctionDef)]
    simple = (ast.Assign, ast.AugAssign, ast.Return, ast.Expr)
    nodes = [node for function in functions for node in ast.walk(function) if isinstance(node, simple)]
    return sorted({(node.lineno - 1, node.col_offset) for node in nodes if node.lineno == node.end_lineno})


def main() -> None:
    parser = recording_arguments(__doc__, "10s")
    parser.add_argument("pairs", type=Path)
    parser.add_argument("names", nargs="*")
    options = parser.parse_intermixed_args()
    for pair in pairs(options.pairs, options.names):
        with recorded(pair.name, pair.original, options, *pair.flags) as whole, tempfile.TemporaryDirectory() as folder:
            rebuilt, suite = pair.install(Path(folder, "rebuild")), Path(folder, "suite")
            shutil.copytree(whole, suite, ignore=shutil.ignore_patterns("originals"))

            def check(*flags: object, rebuilt: Path = rebuilt, suite: Path = suite) -> Report:
                return equivfuzz("check", rebuilt, "--suite", suite, "--out", suite.parent / "out", "--jobs", 1, *flags)

            cold = check("--no-warm-start", "--cases", COLD_CASES)
            cold_seconds = cold["seconds"] * len(stored(suite)) / COLD_CASES
            plain, full = check("--coverage", "behaviour")["seconds"], check()["seconds"]
            source, gains = rebuilt.read_text(), []
            for line, column in random.Random(1).sample(editable_lines(source), EDITS):
                lines = source.split("\n")
                text = lines[line].encode()
                lines[line] = (text[:column] + b"pass; " + text[column:]).decode()
                rebuilt.write_text("\n".join(lines))
                changed = check("--changed")
                if not any("no case of the suite runs" in note for note in changed["notes"]):
                    gains.append(full / changed["seconds"])
            print(
                f"{pair.name}: {len(stored(suite))} cases in {full} s; warm over cold {cold_seconds / full:.1f},"
                f" or {cold_seconds / plain:.1f} without lines; --changed {statistics.median(gains):.1f} times as fast,"
                f" from {min(gains):.1f} to {max(gains):.1f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
