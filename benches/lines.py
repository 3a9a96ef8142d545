"""What share of a program's lines does a recorded suite reach, by gcov on Debian's sources?

Arguments: a work folder, the budget, `behaviour` or `blocks`, then the programs. The suites are
recorded from the installed programs, all at once, and replayed on builds with gcov.
Needs deb-src in apt's sources, and bubblewrap.
"""

import fcntl
import re
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from common import EQUIVFUZZ, equivfuzz

TOOLS = ["cut", "od", "seq", "sort", "tr"]
GCOV = "--coverage -O0 -g0"
BUILDS = {
    "lz4": f"cd programs && cc {GCOV} -I../lib lz4cli.c lz4io.c bench.c datagen.c ../lib/*.c -o lz4",
    "lua5.4": f"cd src && echo '#define DEB_HOST_MULTIARCH \"x\"' > lua5.4-deb-multiarch.h && "
    f"cc {GCOV} -DLUA_COMPAT_5_3 -DLUA_USE_POSIX $(ls *.c | grep -v luac.c) -lm -o lua",
    "coreutils": f"FORCE_UNSAFE_CONFIGURE=1 ./configure -q --disable-nls CFLAGS=-O0 && "
    f"echo 'sources: $(BUILT_SOURCES)' | make -s -f Makefile -f - sources && make -s -j2 lib/libcoreutils.a && "
    f"make -s CFLAGS='{GCOV}' {' '.join('src/' + tool for tool in TOOLS)}",
}
# The package, the build, the notes of the files that count, and docs besides the manual page.
PROGRAMS = {
    "lz4": ("lz4", "programs/lz4", "programs/*.gcno", ["programs/lz4.1"]),
    "lua5.4": ("lua5.4", "src/lua", "src/*.gcno", ["doc/manual.html", "doc/lua.1"]),
    **{tool: ("coreutils", f"src/{tool}", f"src/{tool}.gcno", []) for tool in TOOLS},
}


def sources(work: Path, package: str, program: str) -> Path:
    if not list(work.glob(f"{package}-*/")):
        subprocess.run(["apt-get", "-qq", "source", package], cwd=work, check=True)
    folder = next(work.glob(f"{package}-*/"))
    if not (folder / program).exists():
        subprocess.run(BUILDS[package], shell=True, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return folder


def replay(folder: Path, program: str, notes: str, suite: Path) -> float:
    """Only the seccomp tier lets gcov write its counts, so bubblewrap confines the files."""
    for note in folder.glob(notes):
        note.with_suffix(".gcda").unlink(missing_ok=True)
    jail = f"bwrap --unshare-all --ro-bind / / --dev /dev --proc /proc --bind {folder} {folder} --chdir {folder}"
    check = [EQUIVFUZZ, "check", str(folder / program), "--suite", str(suite), "--sandbox", "seccomp"]
    done = subprocess.run(jail.split() + check, capture_output=True, text=True)
    if done.returncode not in (0, 1):
        raise SystemExit(done.stderr)
    counted = subprocess.run(["gcov", "-n", *folder.glob(notes)], cwd=folder, capture_output=True, text=True).stdout
    files = re.findall(r"File '[^']*\.c'\nLines executed:([\d.]+)% of (\d+)", counted)
    return sum(float(share) * int(lines) for share, lines in files) / sum(int(lines) for _, lines in files)


def main() -> None:
    work, budget, coverage, *wanted = sys.argv[1:]
    names = wanted or list(PROGRAMS)
    Path(work).mkdir(parents=True, exist_ok=True)
    folders = {name: sources(Path(work).resolve(), *PROGRAMS[name][:2]) for name in names}
    suites = Path(tempfile.mkdtemp(prefix="suites-", dir=work)).resolve()

    def record(name: str) -> int:
        docs = [f"--docs={folders[name] / page}" for page in PROGRAMS[name][3]]
        flags = ["--time", budget, "--coverage", coverage, "--jobs", "1"]
        return int(equivfuzz("record", name, "--suite", suites / name, *flags, *docs)["suite"]["cases"])

    with ThreadPoolExecutor(len(names)) as threads:
        sizes = list(threads.map(record, names))
    shares = []
    for name, size in zip(names, sizes, strict=True):
        # Two runs of this script share the builds, and with them gcov's counts.
        with open(Path(work, f"{name}.lock"), "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            shares.append(replay(folders[name], *PROGRAMS[name][1:3], suites / name))
        print(f"{name:8} {shares[-1]:.1f}% of lines, {size} cases", flush=True)
    print(f"mean {statistics.mean(shares):.1f}%")


if __name__ == "__main__":
    main()
