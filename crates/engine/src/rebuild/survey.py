"""Reads a Python rebuild without running it, and prints what outline.rs describes as JSON.

The arguments are the script; the device and inode of a file that must not be read; a seed for mutants, or nothing;
and the sources of probes.py, mutants.py and exec/harness/hash_order.py.
"""

from __future__ import annotations

import sys

# A file in the folder of the run must not stand in for a standard module.
sys.path[:] = [folder for folder in sys.path if folder]

import ast  # noqa: E402
import binascii  # noqa: E402
import gc  # noqa: E402
import json  # noqa: E402
import marshal  # noqa: E402
import os  # noqa: E402
import warnings  # noqa: E402

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

SCRIPT, FORBIDDEN, SEED, PROBES, MUTANTS, HASH_ORDER = sys.argv[1:]
FOLDER = os.path.dirname(os.path.realpath(SCRIPT))
# A script may add a folder to `sys.path`, mostly one of these.
ROOTS = [os.path.normpath(os.path.join(FOLDER, name)) for name in (".", "src", "lib", "../src", "../lib")]
LEAST_VERSION = (3, 10)
MOST_BYTES = 4 << 20
# A chain of `elif` is as deep as it is long.
DEPTH = 10_000


def module_of(name: str, source: str) -> Any:
    module = sys.modules[name] = type(sys)(name)
    exec(compile(source, name, "exec", dont_inherit=True), vars(module))
    return module


def may_read(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    found = os.stat(path)
    return f"{found.st_dev}:{found.st_ino}" != FORBIDDEN


def imported(node: Any, path: str, roots: list[str]) -> Iterator[str]:
    """The files that an import statement may mean. A package counts whole, since it may import its parts by name."""
    level, package = getattr(node, "level", 0), getattr(node, "module", None)
    for alias in node.names:
        name = (package or alias.name).partition(".")[0]
        for root in [os.path.join(path, *[".."] * level)] if level else roots:
            own = os.path.normpath(os.path.join(root, name))
            if may_read(own + ".py"):
                yield own + ".py"
                break
            is_standard = name in sys.stdlib_module_names
            if os.path.isdir(own) and (not is_standard or os.path.isfile(own + "/__init__.py")):
                for folder, _, files in sorted(os.walk(own)):
                    yield from (os.path.join(folder, file) for file in sorted(files) if file.endswith(".py"))
                break


class Source:
    def __init__(self, path: str) -> None:
        with open(path, "rb") as file:
            self.path, self.text = path, file.read(MOST_BYTES + 1)
        self.tree = self.parse()
        self.nodes = list(ast.walk(self.tree))

    def parse(self) -> ast.Module:
        return ast.parse(self.text, self.path)

    def strings(self) -> list[str]:
        values = (node.value for node in self.nodes if type(node) is ast.Constant)
        texts = (value.decode(errors="ignore") if type(value) is bytes else value for value in values)
        return [text.encode(errors="ignore").decode() for text in texts if type(text) is str]

    def numbers(self) -> list[str]:
        values: Iterator[Any] = (node.value for node in self.nodes if type(node) is ast.Constant)
        return [str(value) for value in values if type(value) in (int, float) and value < 1e30]

    def names(self) -> set[str]:
        fields = ("id", "attr", "name", "arg")
        return {name for node in self.nodes for field in fields if type(name := getattr(node, field, None)) is str}


def own_sources() -> list[Source]:
    sources, known, roots = [Source(SCRIPT)], {os.path.realpath(SCRIPT)}, list(ROOTS)
    if "path" in sources[0].names():
        named = (os.path.join(FOLDER, text) for text in sources[0].strings() if text.replace("/", "_").isidentifier())
        roots += [folder for folder in named if folder.startswith(FOLDER) and os.path.isdir(folder)]
    for source in sources:
        if sum(len(source.text) for source in sources) > MOST_BYTES:
            sys.exit(f"its source is over the limit of {MOST_BYTES >> 20} MiB")
        statements = [node for node in source.nodes if type(node) in (ast.Import, ast.ImportFrom)]
        for path in (os.path.realpath(path) for node in statements for path in imported(node, source.path, roots)):
            if path not in known and may_read(path):
                known.add(path)
                try:
                    sources.append(Source(path))
                except (SyntaxError, ValueError, OSError):
                    # It is either never imported, or fails in the run that imports it.
                    pass
    return sources


def survey() -> dict[str, Any]:
    probes, hash_order = module_of("probes", PROBES), module_of("hash_order", HASH_ORDER)
    sources = own_sources()
    words = {
        "strings": list(dict.fromkeys(text for source in sources for text in source.strings())),
        "numbers": list(dict.fromkeys(text for source in sources for text in source.numbers())),
        "names": sorted({name for source in sources for name in source.names()}),
    }
    found: list[tuple[int, Any]] = []
    if SEED:
        module = module_of("mutants", MUTANTS)
        draw = module.random.Random(SEED)
        found = [
            (at, mutant) for at, source in enumerate(sources) for mutant in module.mutants(source.tree, [], None, draw)
        ]
    prober = probes.Prober()
    logger = probes.Logger(prober)
    probed, logged = {}, {}
    for prober.file, source in enumerate(sources):
        prober.visit(source.tree)
        hash_order.Rewriter(source.tree)
        probed[source.path] = compile(source.tree, source.path, "exec", dont_inherit=True)
        logged[source.path] = compile(logger.visit(source.parse()), source.path, "exec", dont_inherit=True)
    recipes = [(sources[at].path, mutant.route, mutant.replacement) for at, mutant in found]
    bundle = marshal.dumps((len(prober.probes), probed, logged, recipes))
    return {
        **words,
        "files": [os.fsencode(source.path).decode(errors="replace") for source in sources],
        "functions": prober.functions,
        "probes": prober.probes,
        "comparisons": logger.comparisons,
        "mutants": [
            (
                prober.of_statement[at, mutant.statement.lineno, mutant.statement.col_offset],
                mutant.line,
                mutant.change,
                mutant.clue,
            )
            for at, mutant in found
        ],
        "bundle": {"base64": binascii.b2a_base64(bundle, newline=False).decode()},
    }


if sys.version_info < LEAST_VERSION:
    sys.exit("that needs Python 3.10 or later")
gc.disable()
warnings.simplefilter("ignore")
sys.setrecursionlimit(DEPTH)
try:
    print(json.dumps(survey()))
except SyntaxError as error:
    sys.exit(f"{os.path.basename(error.filename or SCRIPT)}:{error.lineno}: {error.msg}")
