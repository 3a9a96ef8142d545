"""What the benchmarks share: running equivfuzz, and building the sample programs."""

import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
EQUIVFUZZ = os.environ.get("EQUIVFUZZ", str(ROOT / "target/release/equivfuzz"))

Report = dict[str, Any]


def equivfuzz(*args: object) -> Report:
    """Runs a command in an empty folder, and returns its JSON report."""
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run([EQUIVFUZZ, "--format", "json", *map(str, args)], cwd=folder, capture_output=True)
    if done.returncode > 1:
        raise SystemExit(done.stderr.decode())
    report: Report = json.loads(done.stdout)
    return report


def build(source: str, suffix: str, program: Path) -> Path:
    """Makes a program of C or Python source."""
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
