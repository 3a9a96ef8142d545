"""What share of a program's lines does a recorded suite reach, by gcov on Debian's sources?

Arguments: a work folder, the budget, `behaviour` or `blocks`, then programs or groups of them (see GROUPS).
A `+` after a program adds its file from targets/steering: an interface file, or a generator.
The budget is a time such as `60s`, a number of cases, or `0` to build only. The suites are recorded one at a time
from the installed programs, and replayed on builds with gcov, where the counts stay for `gcov` to show.
Needs deb-src in apt's sources, bubblewrap, and the headers of zlib, bzip2 and libjpeg.
"""

import fcntl
import json
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from common import EQUIVFUZZ, equivfuzz

TOOLS = ["cut", "od", "seq", "sort", "tr"]
GCOV = "--coverage -O0 -g0 -w"
UNZIP_FEATURES = (
    "-DUNIX -DACORN_FTYPE_NFS -DWILD_STOP_AT_DIR -DLARGE_FILE_SUPPORT -DUNICODE_SUPPORT -DUNICODE_WCHAR "
    "-DUTF8_MAYBE_NATIVE -DNO_LCHMOD -DDATE_FORMAT=DF_YMD -DUSE_BZIP2 -DIZ_HAVE_UXUIDGID -DNOMEMCPY "
    "-DNO_WORKING_ISPRINT"
)
CONFIGURE = f"./configure -q CFLAGS='{GCOV}' LDFLAGS=--coverage"
BUILDS = {
    "lz4": f"cd programs && cc {GCOV} -I../lib lz4cli.c lz4io.c bench.c datagen.c ../lib/*.c -o lz4",
    "lua5.4": f"cd src && echo '#define DEB_HOST_MULTIARCH \"x\"' > lua5.4-deb-multiarch.h && "
    f"cc {GCOV} -DLUA_COMPAT_5_3 -DLUA_USE_POSIX $(ls *.c | grep -v luac.c) -lm -o lua",
    "coreutils": f"FORCE_UNSAFE_CONFIGURE=1 ./configure -q --disable-nls CFLAGS=-O0 && "
    f"echo 'sources: $(BUILT_SOURCES)' | make -s -f Makefile -f - sources && make -s -j2 lib/libcoreutils.a && "
    f"make -s CFLAGS='{GCOV}' {' '.join('src/' + tool for tool in TOOLS)}",
    "pngcheck": f"cc {GCOV} -DUSE_ZLIB pngcheck.c -lz -o pngcheck",
    "gifsicle": f"autoreconf -i 2>&1 && {CONFIGURE} --disable-gifview --disable-gifdiff && make -s",
    "jhead": f"cc {GCOV} jhead.c jpgfile.c jpgqguess.c paths.c exif.c iptc.c gpsinfo.c makernote.c -lm -o jhead",
    "unzip": f"make -s -f unix/Makefile unzip CF='{GCOV} -I. {UNZIP_FEATURES}' LF2=--coverage L_BZ2=-lbz2",
    "bzip2": f"cc {GCOV} blocksort.c huffman.c compress.c decompress.c bzlib.c crctable.c randtable.c bzip2.c -o bzip2",
    "patch": f"{CONFIGURE} && make -s -C lib && make -s -C src",
    "bc": f"autoreconf -fi 2>&1 && {CONFIGURE} && make -s -C lib && make -s -C bc && rm -f bc/*.gcda",
    "mawk": f"{CONFIGURE} && make -s mawk && rm -f makescan*.gc*",
    "cpio": f"{CONFIGURE} --disable-nls && make -s -C gnu && make -s -C lib && make -s -C src cpio",
    "jpegoptim": f"{CONFIGURE} && make -s",
    "make-dfsg": f"autoreconf -fi 2>&1 && {CONFIGURE} --disable-nls && make -s -C lib && make -s make",
    "tinyscheme": f"cc {GCOV} -DUSE_MATH=1 -DUSE_DL=0 -DUSE_ASCII_NAMES=0 "
    "'-DInitFile=\"/usr/lib/tinyscheme/init.scm\"' scheme.c -lm -o scheme",
    "tree": f"cc {GCOV} -DLINUX -D_LARGEFILE_SOURCE *.c -o tree",
    "fdupes": f"autoreconf -fi 2>&1 && {CONFIGURE} --without-ncurses && make -s",
    "ninja-build": f"cd src && c++ {GCOV} "
    "$(ls *.cc | grep -Ev 'test|bench|win32|msvc|browse|getopt|[.]in[.]') -o ninja",
    "indent": f"{CONFIGURE} CPPFLAGS=-include/usr/include/locale.h && make -s -C src indent",
    "exuberant-ctags": f"autoreconf -fi 2>&1; {CONFIGURE} && make -s",
    "mtree-netbsd": f"{CONFIGURE} LIBS='-lnbcompat -lmd' CPPFLAGS='-D_GNU_SOURCE -DBSD4_4 -Dst_mtimespec=st_mtim' && "
    "make -s",
    "bmake": f"{CONFIGURE} --with-default-sys-path=/usr/share/mk && sh make-bootstrap.sh",
    "cflow": f"{CONFIGURE} --disable-nls && make -s -C gnu && make -s -C src",
    "gifshuffle": f"cc {GCOV} *.c -o gifshuffle",
}


@dataclass
class Program:
    package: str
    # The rest are paths in the package's sources.
    build: str
    # gcov's notes for the files that count.
    notes: str
    # Without any, the docs are the installed manual page.
    docs: tuple[str, ...] = ()


PROGRAMS = {
    "lz4": Program("lz4", "programs/lz4", "programs/*.gcno", ("programs/lz4.1",)),
    "lua5.4": Program("lua5.4", "src/lua", "src/*.gcno", ("doc/manual.html", "doc/lua.1")),
    **{tool: Program("coreutils", f"src/{tool}", f"src/{tool}.gcno") for tool in TOOLS},
    "pngcheck": Program("pngcheck", "pngcheck", "*.gcno"),
    "gifsicle": Program("gifsicle", "src/gifsicle", "src/*.gcno"),
    "jhead": Program("jhead", "jhead", "*.gcno"),
    "unzip": Program("unzip", "unzip", "*.gcno"),
    "bzip2": Program("bzip2", "bzip2", "*.gcno"),
    "patch": Program("patch", "src/patch", "src/*.gcno"),
    "bc": Program("bc", "bc/bc", "[bl]*/*.gcno"),
    "mawk": Program("mawk", "mawk", "*.gcno"),
    "cpio": Program("cpio", "src/cpio", "src/*.gcno"),
    "jpegoptim": Program("jpegoptim", "jpegoptim", "*.gcno"),
    "make": Program("make-dfsg", "make", "src/*.gcno"),
    "tinyscheme": Program("tinyscheme", "scheme", "*.gcno"),
    "tree": Program("tree", "tree", "*.gcno"),
    "fdupes": Program("fdupes", "fdupes", "*.gcno"),
    "ninja": Program("ninja-build", "src/ninja", "src/*.gcno", ("doc/manual.asciidoc",)),
    "indent": Program("indent", "src/indent", "src/*.gcno"),
    "ctags-exuberant": Program("exuberant-ctags", "ctags", "*.gcno"),
    "mtree": Program("mtree-netbsd", "mtree", "*.gcno"),
    "bmake": Program("bmake", "bmake", "*.gcno"),
    "cflow": Program("cflow", "src/cflow", "src/*.gcno"),
    "gifshuffle": Program("gifshuffle", "gifshuffle", "*.gcno"),
}
GROUPS = {
    "plain": ["lz4", "lua5.4", *TOOLS],
    # They read a binary format or a language, and the generators were tuned on them.
    "structured": ["pngcheck", "gifsicle", "jhead", "unzip", "bzip2", "patch", "bc", "mawk"],
    # Of the same sorts, and first run once the tuning was over.
    "held-out": ["cpio", "jpegoptim", "make", "tinyscheme"],
    # They work on trees, builds, code and pictures. The second group was first run once the tuning was over.
    "worlds": ["tree", "fdupes", "cpio", "ninja", "make", "indent", "ctags-exuberant", "gifsicle"],
    "other-worlds": ["mtree", "bmake", "cflow", "gifshuffle"],
    "steered": ["pngcheck+", "cpio+", "tinyscheme+"],
}
STEERING = Path(__file__).resolve().parent.parent / "targets/steering"


def sources(work: Path, program: Program) -> Path:
    package = program.package
    if not list(work.glob(f"{package}-*/")):
        subprocess.run(["apt-get", "-qq", "source", package], cwd=work, check=True)
    folder = next(work.glob(f"{package}-*/"))
    if not (folder / program.build).exists():
        subprocess.run(BUILDS[package], shell=True, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return folder


def replay(folder: Path, program: Program, suite: Path) -> float:
    """Only the seccomp tier lets gcov write its counts, so bubblewrap confines the files."""
    notes = list(folder.glob(program.notes))
    for note in notes:
        note.with_suffix(".gcda").unlink(missing_ok=True)
    jail = f"bwrap --unshare-all --ro-bind / / --dev /dev --proc /proc --bind {folder} {folder} --chdir {folder}"
    check = [EQUIVFUZZ, "check", str(folder / program.build), "--suite", str(suite), "--sandbox", "seccomp"]
    done = subprocess.run([*jail.split(), *check, "--jobs", "1", "--format", "json"], capture_output=True, text=True)
    # The counts that gcov writes beside the build leave `check` without a verdict, so its status says nothing.
    if not done.stdout or json.loads(done.stdout).get("suite", {"not_run": 1}).get("not_run"):
        raise SystemExit(done.stderr or done.stdout)
    counted = subprocess.run(["gcov", "-n", *notes], cwd=folder, capture_output=True, text=True).stdout
    files = re.findall(r"File '[^']*\.(?:cc?|y|l)'\nLines executed:([\d.]+)% of (\d+)", counted)
    return sum(float(share) * int(lines) for share, lines in files) / sum(int(lines) for _, lines in files)


def steering(name: str) -> str:
    (file,) = STEERING.glob(f"{name}.*")
    return f"--interface={file}" if file.suffix == ".toml" else f"--generator=python3 {shlex.quote(str(file))}"


def main() -> None:
    work, budget, coverage, *wanted = sys.argv[1:]
    runs = [run for word in wanted or ["plain"] for run in GROUPS.get(word, [word])]
    names = [run.removesuffix("+") for run in runs]
    Path(work).mkdir(parents=True, exist_ok=True)
    folders = {name: sources(Path(work).resolve(), PROGRAMS[name]) for name in names}
    if budget == "0":
        return
    suites = Path(tempfile.mkdtemp(prefix="suites-", dir=work)).resolve()
    flags = ["--cases" if budget.isdigit() else "--time", budget, "--coverage", coverage, "--jobs", "1"]
    shares = []
    for run, name in zip(runs, names, strict=True):
        aids = [f"--docs={folders[name] / page}" for page in PROGRAMS[name].docs]
        aids += [steering(name)] if run != name else []
        size = equivfuzz("record", name, "--suite", suites / run, *flags, *aids)["suite"]["cases"]
        # Two runs of this script share the builds, and with them gcov's counts.
        with open(Path(work, f"{name}.lock"), "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            shares.append(replay(folders[name], PROGRAMS[name], suites / run))
        print(f"{run:8} {shares[-1]:.1f}% of lines, {size} cases", flush=True)
    print(f"mean {statistics.mean(shares):.1f}%")


if __name__ == "__main__":
    main()
