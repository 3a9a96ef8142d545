"""The baseline of fixes.py: a tester that tries random options from `--help` on a few simple inputs.

It reads no docs and learns nothing. The whole search runs in bubblewrap, with no network and a read-only host.
"""

import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Generator
from pathlib import Path

from common import Table
from replay import JAIL

SIDES = "/tmp/original", "/tmp/rebuilt"
LIMITS = "prlimit --as=2000000000 --fsize=1000000 --core=0".split()
OPTION = re.compile(r"(?<![\w-])--?[A-Za-z0-9][\w-]*")
VALUES = ["0", "1", "2", "3", "10", "-1", "1,2", "1-3", "a", "b", "x", "a b", "a=1", "", ",", ":", ".", "%s", "-"]
WORDS = ["a", "b", "apple", "Banana", "foo", "é", "0", "1", "2", "10", "-3", "1.5", ""]
FILES = ["a.txt", "b.txt", "d/c.txt"]


def some_text(rng: random.Random) -> str:
    if rng.random() < 0.15:
        return json.dumps({word: rng.choice([1, word, None, [1, 2]]) for word in rng.sample(WORDS, 3)}) + "\n"
    separator = rng.choice([" ", " ", "\t", ",", ":"])
    lines = [separator.join(rng.choices(WORDS, k=rng.randint(1, 4))) for _ in range(rng.randint(0, 6))]
    return "\n".join(lines) + rng.choice(["\n", "\n", "\n", ""])


def some_case(rng: random.Random, options: list[str]) -> Table:
    args = []
    for option in rng.sample(options, min(len(options), rng.randint(0, 3))):
        args += [option, rng.choice(VALUES)] if rng.random() < 0.4 else [option]
    args += [rng.choice(rng.choice([VALUES, [*FILES, "d"]])) for _ in range(rng.randint(0, 2))]
    files = [{"path": path, "content": some_text(rng)} for path in FILES]
    return {"files": files, "steps": [{"args": args, "stdin": some_text(rng)}]}


def outcome(side: str, name: str, case: Table) -> tuple[int, bytes, bytes, dict[str, bytes]]:
    """The exit status, stdout, stderr and files. Output goes to files, so that the limit on their size holds."""
    step = case["steps"][0]
    with tempfile.TemporaryDirectory() as work, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        for file in case["files"]:
            path = Path(work, file["path"])
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(file["content"].encode())
            os.utime(path, (0, 0))
        command, stdin = [f"{side}/{name}", *step["args"]], step["stdin"].encode()
        status = subprocess.run(command, cwd=work, input=stdin, stdout=out, stderr=err, timeout=1).returncode
        out.seek(0)
        err.seek(0)
        stdout, stderr = (file.read().replace(side.encode(), b"").replace(work.encode(), b"") for file in (out, err))
        files = {str(path.relative_to(work)): path.read_bytes() for path in Path(work).rglob("*") if path.is_file()}
    return status, stdout, stderr, files


def search_in_jail(name: str, seed: int, budget: float) -> None:
    """Prints the time and the case of each difference that comes twice."""
    start, rng = time.monotonic(), random.Random(seed)
    _, stdout, stderr, _ = outcome(SIDES[0], name, {"files": [], "steps": [{"args": ["--help"], "stdin": ""}]})
    options = sorted(set(OPTION.findall((stdout + stderr).decode(errors="replace"))))
    while time.monotonic() - start < budget:
        case = some_case(rng, options)
        try:
            first = [outcome(side, name, case) for side in SIDES]
            is_different = first[0] != first[1] and first == [outcome(side, name, case) for side in SIDES]
        except (subprocess.TimeoutExpired, OSError):
            continue
        if is_different:
            print(json.dumps([time.monotonic() - start, case]), flush=True)


def differences(original: Path, rebuilt: Path, seed: int, budget: float) -> Generator[tuple[float, Table], None, None]:
    """Each difference with its time, as it is found. Closing the generator ends the search."""
    jail = [*JAIL, "--die-with-parent", "--new-session", "--tmpfs", "/run", "--chdir", "/tmp/benches", "--clearenv"]
    jail += ["--setenv", "PATH", "/usr/bin:/bin", "--setenv", "LC_ALL", "C.UTF-8"]
    for path, place in zip((original, rebuilt, Path(__file__)), (*SIDES, "/tmp/benches"), strict=True):
        jail += ["--ro-bind", str(path.parent.resolve()), place]
    script = f"import naive; naive.search_in_jail({original.name!r}, {seed}, {budget})"
    command = [*jail, *LIMITS, os.path.realpath(sys.executable), "-c", script]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as search:
        try:
            for line in search.stdout or ():
                seconds, case = json.loads(line)
                yield seconds, case
            if search.wait():
                raise SystemExit(f"the naive tester ended with status {search.returncode} on {original}")
        finally:
            search.kill()
