"""What the benchmarks share: running equivfuzz, reading suites and pairs, and building the sample programs."""

import argparse
import base64
import hashlib
import json
import os
import random
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
EQUIVFUZZ = os.environ.get("EQUIVFUZZ", str(ROOT / "target/release/equivfuzz"))
# Of many cases, `catches` tries a few first, since a gross fault needs no more. Each start of `check` costs too.
FEW_CASES, MANY_CASES = 60, 500
# The fields of a case and its parts, in the order that ids hash them.
FIELDS = (
    *("files", "steps", "path", "kind", "content", "mode", "target", "time", "hole", "args", "stdin", "env"),
    *("terminal", "replies", "stdin_is", "stdout_is", "umask", "signal", "rows", "cols", "events"),
    *("status", "headers", "body"),
)

Report = dict[str, Any]
Table = dict[str, Any]
# A case file of a suite, as docs/formats.md describes it.
Entry = dict[str, Any]


class Trouble(SystemExit):
    """equivfuzz gave no verdict. Unless it is caught, it ends the benchmark with the reason."""


def equivfuzz(*args: object) -> Report:
    """Runs a command in an empty folder, and returns its JSON report. A `check` may have left cases out."""
    command = [EQUIVFUZZ, str(args[0]), "--format", "json", *map(str, args[1:])]
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True)
    is_cut_short = args[0] == "check" and done.stdout and json.loads(done.stdout)["suite"]["not_run"]
    if done.returncode not in (0, 1) and not is_cut_short:
        raise Trouble(f"{args[0]} ended with status {done.returncode}: {done.stderr.decode(errors='replace').strip()}")
    report: Report = json.loads(done.stdout)
    return report


def isolates(case: Table, original: object, faulty: Path, faithful: Path, *flags: object) -> bool:
    """Does the case tell the original from the faulty program, and not from the same program without the fault?"""
    with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
        json.dump(case, file)
        file.flush()

        def verdict(rebuilt: Path) -> str:
            try:
                return str(equivfuzz("try", original, rebuilt, "--case", file.name, "--jobs", 1, *flags)["verdict"])
            except Trouble as trouble:
                print(f"    {trouble}")
                return "trouble"

        return verdict(faulty) == "different" and verdict(faithful) == "no_difference"


def text(value: str | dict[str, str]) -> str:
    """A stored string of bytes. What is not UTF-8 is replaced."""
    return value if isinstance(value, str) else base64.b64decode(value["base64"]).decode(errors="replace")


def case_id(case: Table) -> str:
    """The id that `check` lists a case by, provided that its fields are in the stored order."""
    return hashlib.sha256(json.dumps(case, ensure_ascii=False, separators=(",", ":")).encode()).hexdigest()[:16]


def in_order(value: Any) -> Any:
    """A case whose files are shared has its fields sorted by name."""
    if isinstance(value, dict):
        known = [field for field in FIELDS if field in value]
        return {field: in_order(value[field]) for field in [*known, *sorted(value.keys() - known)]}
    return list(map(in_order, value)) if isinstance(value, list) else value


def stored(suite: Path) -> dict[str, Entry]:
    """The cases of a suite by id, each in its highest revision."""
    entries = [json.loads(path.read_bytes()) for path in sorted(suite.glob("cases/**/*.json"))]
    for entry in entries:
        if pieces := entry["case"].pop("trees", []):
            files = [file for piece in pieces for file in json.loads((suite / f"trees/{piece}.json").read_bytes())]
            entry["case"] = in_order({**entry["case"], "files": files})
    if not entries:
        raise SystemExit(f"{suite} holds no case")
    return {case_id(entry["case"]): entry for entry in sorted(entries, key=lambda entry: entry.get("revision", 0))}


@dataclass
class Run:
    """One command of a stored case, with what the original did."""

    args: list[str]
    stdin: str
    files: dict[str, str]
    status: int | None
    stdout: str
    stderr: str
    wrote: bool


def runs(entry: Entry) -> Iterator[Run]:
    """Commands on a terminal are left out, since a screen mixes results with complaints and echoed keys."""
    files = {text(file["path"]): text(file.get("content", "")) for file in entry["case"].get("files", [])}
    changes: list[Table] = []
    for step, outcome in zip(entry["case"]["steps"], entry["expected"]["outcome"], strict=False):
        before, changes = changes, outcome.get("files", [])
        if "terminal" not in step:
            ending = outcome.get("exit", {"code": 0})
            status = ending.get("code") if isinstance(ending, dict) else None
            stdout, stderr = text(outcome.get("stdout", "")), text(outcome.get("stderr", ""))
            args = [text(arg) for arg in step.get("args", [])]
            yield Run(args, text(step.get("stdin", "")), files, status, stdout, stderr, changes != before)


def failing(rebuilt: object, suite: Path, entries: dict[str, Entry], *flags: object) -> set[str]:
    """Checks a copy of the suite that holds only these cases, and returns the ids of those that fail."""
    with tempfile.TemporaryDirectory() as folder:
        copy, out = Path(folder, "suite"), Path(folder, "out")
        shutil.copytree(suite, copy, ignore=shutil.ignore_patterns("cases", "findings", "runs", "originals"))
        (copy / "cases").mkdir()
        for name, entry in entries.items():
            (copy / f"cases/{name}.json").write_text(json.dumps(entry))
        report = equivfuzz("check", rebuilt, "--suite", copy, "--out", out, "--jobs", 1, *flags)
        failed = {name for path in out.glob("failures/*.json") for name in json.loads(path.read_bytes())}
    if report["suite"]["cases"] != len(entries) or failed - entries.keys() or bool(failed) != bool(report["findings"]):
        raise SystemExit(f"the failures that `check` listed for {rebuilt} do not fit the cases that it was given")
    if report["suite"].get("not_run") and not failed:
        # Time ran out before any case failed, which proves nothing.
        if not flags:
            raise SystemExit(f"`check` did not run every case on {rebuilt}")
        return failing(rebuilt, suite, entries)
    return failed


def catches(faulty: Path, faithful: Path, suite: Path, entries: dict[str, Entry]) -> bool:
    """Does one of these cases fail on the faulty program, and pass on the same program without the fault?"""
    names = random.Random(0).sample(sorted(entries), len(entries))
    first = FEW_CASES if len(names) > MANY_CASES else 0
    for part in filter(None, (names[:first], names[first:])):
        cases = {name: entries[name] for name in part}
        # The time limit is for a fault that makes many cases hang.
        failed = sorted(failing(faulty, suite, cases, "--time", f"{8 + len(part) // 40}s"))
        for witnesses in filter(None, (failed[:1], failed[1:])):
            if set(witnesses) - failing(faithful, suite, {name: entries[name] for name in witnesses}):
                return True
    return False


def recording_arguments(description: str | None, budget: str) -> argparse.ArgumentParser:
    """The flags of a benchmark that records suites."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--time", default=budget, help=f"the budget of each recording [default: {budget}]")
    parser.add_argument("--suites", type=Path, metavar="DIR", help="keep suites here, and use those already here")
    return parser


@contextmanager
def recorded(label: str, original: object, options: argparse.Namespace, *flags: object) -> Iterator[Path]:
    """The suite `label` under --suites, recorded on one worker if it is not there yet."""
    with tempfile.TemporaryDirectory() as scratch:
        suite = Path(options.suites or scratch, label).resolve()
        if suite.exists():
            print(f"{label}: using the ready suite {suite}", flush=True)
        else:
            # A recording that is interrupted must not pass for a ready one.
            fresh = Path(scratch, ".recording")
            equivfuzz("record", original, "--suite", fresh, "--time", options.time, "--jobs", 1, *flags)
            suite.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(fresh, suite)
        yield suite


def recorded_cases(program: str, options: argparse.Namespace) -> list[Entry]:
    """The cases of an installed program's suite. A recording that fails has none, and so scores nothing."""
    if not shutil.which(program):
        raise SystemExit(f"{program} is not installed")
    try:
        with recorded(program, program, options) as suite:
            return list(stored(suite).values())
    except Trouble as trouble:
        print(f"{program}: {trouble}")
        return []


def chosen(known: Iterable[str], wanted: list[str]) -> list[str]:
    """The names that were asked for, or all. A misspelt name is an error, lest nothing be measured."""
    names = list(known)
    if unknown := set(wanted) - set(names):
        raise SystemExit(f"unknown: {' '.join(sorted(unknown))}; there are: {' '.join(names)}")
    if not names:
        raise SystemExit("there is nothing to measure")
    return wanted or names


@dataclass
class Pair:
    """A folder with the programs `original` and `rebuilt`, `pair.json` and perhaps `docs/`."""

    name: str
    original: Path
    rebuilt: Path
    argv0: str
    flags: list[object]
    pass_rate: float
    note: str

    def install(self, folder: Path) -> Path:
        """Copies the rebuild and the files beside it. It is named `argv0`, since a script sees only its file's name."""
        shutil.copytree(
            self.rebuilt.parent, folder, ignore=shutil.ignore_patterns("original", "docs"), dirs_exist_ok=True
        )
        return (folder / "rebuilt").rename(folder / self.argv0)


def pairs(folder: Path, wanted: list[str]) -> list[Pair]:
    def read(place: Path) -> Pair:
        facts = json.loads((place / "pair.json").read_text())
        flags = ["--name", facts["argv0"], *(["--docs", place / "docs"] if (place / "docs").is_dir() else [])]
        return Pair(
            place.name,
            place / "original",
            place / "rebuilt",
            facts["argv0"],
            flags,
            facts["pass_rate"],
            facts.get("note", ""),
        )

    names = sorted(path.parent.name for path in folder.glob("*/pair.json"))
    return [read(folder.resolve() / name) for name in chosen(names, wanted)]


def build(source: str, suffix: str, program: Path) -> Path:
    """Makes a program of C source or of a script."""
    program.parent.mkdir(parents=True, exist_ok=True)
    if suffix == ".c":
        command = ["cc", "-O1", "-w", "-I", str(ROOT / "targets/planted"), "-x", "c", "-", "-o", str(program)]
        subprocess.run(command, input=source.encode(), check=True)
    else:
        program.write_text(source)
        program.chmod(0o755)
    return program


def family(root: int) -> list[int]:
    """A process and all below it."""
    try:
        lists = [path.read_text() for path in Path(f"/proc/{root}/task").glob("*/children")]
    except OSError:
        return [root]
    return [root, *(member for child in " ".join(lists).split() for member in family(int(child)))]


def resident_mb(root: int) -> float:
    """Of equivfuzz and its workers, without the programs under test."""
    pages = 0
    for process in family(root):
        try:
            if process == root or Path(f"/proc/{process}/cmdline").read_bytes().startswith(b"equivfuzz-worker"):
                pages += int(Path(f"/proc/{process}/statm").read_text().split()[1])
        except OSError:
            continue
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6
