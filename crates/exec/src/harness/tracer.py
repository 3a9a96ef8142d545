"""Runs a rebuild's code with probes, with its comparisons logged, or with one mutant planted.

The code was rewritten beforehand, by rebuild/survey.py. It reaches a `Tracer` through a constant, and so sees no new
name. What a fork notes is in memory that it shares with the zygote; trace.rs describes it.
"""

import _ast
import _imp
import _signal  # type: ignore[import-not-found]
import marshal
import mmap
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any, Callable

PLACEHOLDER = "\0tracer"
PROBED, LOGGED, MUTANTPED = b"p", b"l", b"s"
TEXT, PREFIX, SUFFIX, PART, NUMBER, LENGTH, COUNT = range(7)
LOG_BYTES = 1 << 18
LONGEST_VALUE = 255
# A comparison in a loop is logged for its first few values, and one with a table for the first members of that.
VALUES_A_PLACE = 8
MOST_MEMBERS = 100
FUTURE_ANNOTATIONS = 0x1000000
STARTS_PROGRAM = {"os.exec", "os.posix_spawn", "os.spawn", "os.system", "subprocess.Popen"}


class Tracer:
    def __init__(self, bundle: bytes, plant_watcher: "Callable[[CodeType], CodeType]") -> None:
        probes, probed, logged, self.mutants = marshal.loads(bundle)
        self.paths = list(probed)
        self.file_names = tuple(path.rpartition("/")[2] for path in self.paths)
        self.plant_watcher = plant_watcher
        self.unplanted = {PROBED: probed, LOGGED: logged}
        self.planted: dict[bytes, dict[str, CodeType]] = {}
        self.hits = mmap.mmap(-1, probes + 1)
        self.mark = self.hits.__setitem__
        self.log = mmap.mmap(-1, LOG_BYTES)
        self.logged: dict[int, set[Any]] = {}
        self.operand: Any = None
        self.statements: dict[str, Statements] = {}
        self.mutated: tuple[int, Statements] | None = None

    # In the zygote.

    def prepare(self, variant: bytes, mutant: int) -> "dict[str, CodeType]":
        """The code for the next fork, by path. A negative mutant is none."""
        if variant == MUTANTPED:
            self.plant_mutant(mutant)
            return {path: statements.code for path, statements in self.statements.items()}
        if variant not in self.planted:
            codes = self.unplanted.pop(variant).items()
            self.planted[variant] = {path: plant(self.plant_watcher(code), self) for path, code in codes}
        return self.planted[variant]

    def plant_mutant(self, mutant: int) -> None:
        self.statements = self.statements or {path: Statements(path) for path in self.paths}
        if self.mutated and self.mutated[0] != mutant:
            self.mutated[1].mend()
            self.mutated = None
        if mutant >= 0 and not self.mutated:
            path, route, replacement = self.mutants[mutant]
            self.statements[path].spoil(route, replacement)
            self.mutated = mutant, self.statements[path]

    def take_notes(self, variant: bytes) -> bytes:
        if variant == PROBED:
            notes = self.hits[:]
            self.hits[:] = bytes(len(notes))
        else:
            notes = self.log[4 : int.from_bytes(self.log[:4], "little")]
            self.log[:4] = bytes(4)
        return notes

    # In a fork.

    def audit(self, event: str, args: "tuple[Any, ...]") -> None:
        """The last byte says that the run may have used its code without probes: as text, or in another process."""
        if event == "open":
            escapes = any(name in str(args[0]) for name in self.file_names)
        else:
            escapes = event in STARTS_PROGRAM or (event == "import" and args[0] == "multiprocessing")
        if escapes:
            self.hits[-1] = 1

    @staticmethod
    def limit_time(seconds: float) -> None:
        """A mutant may loop for ever. The worker's own time limit would end the zygote too."""
        _signal.setitimer(_signal.ITIMER_PROF, seconds)

    @staticmethod
    def named(code: "CodeType", path: str) -> "CodeType":
        """Tracebacks spell a path as the import did."""
        _imp._fix_co_filename(code, path)  # type: ignore[attr-defined]
        return code

    def first(self, value: "Any") -> "Any":
        self.operand = value if type(value) is int else None
        return value

    def next(self, probe: int, value: "Any") -> "Any":
        """Marks one of three probes if this operand of `<` or the like is within one of the last."""
        last = self.operand
        if type(value) is int:
            if last is not None and -1 <= last - value <= 1:
                self.hits[probe + 1 + last - value] = 1
            self.operand = value
        else:
            self.operand = None
        return value

    def member(self, probe: int, value: "Any", members: "tuple[str, ...]") -> "Any":
        if type(value) is str and value in members:
            self.hits[probe + members.index(value)] = 1
        return value

    def is_fresh(self, probe: int, value: "Any") -> bool:
        known = self.logged.setdefault(probe, set())
        if len(known) >= VALUES_A_PLACE or type(value) not in (str, bytes, int, float) or value in known:
            return False
        known.add(value)
        return True

    def write(self, probe: int, kind: int, seen: "Any", wanted: "Any") -> None:
        seen, wanted = encoded(seen), encoded(wanted)
        if kind == SUFFIX:
            seen = seen[-LONGEST_VALUE:]
        elif kind in (PREFIX, PART):
            seen = seen[:LONGEST_VALUE]
        start = max(4, int.from_bytes(self.log[:4], "little"))
        end = start + 7 + len(seen) + len(wanted)
        if max(len(seen), len(wanted)) <= LONGEST_VALUE and end <= LOG_BYTES:
            self.log[start:end] = probe.to_bytes(4, "little") + bytes([kind, len(seen), len(wanted)]) + seen + wanted
            self.log[:4] = end.to_bytes(4, "little")

    def pair(self, probe: int, seen: "Any", wanted: "Any") -> None:
        if type(seen) in (int, float) and type(wanted) in (int, float):
            self.write(probe, NUMBER, seen, wanted)
        elif type(seen) is type(wanted):
            self.write(probe, TEXT, seen, wanted)

    def compared(self, probe: int, seen: "Any", wanted: "Any") -> "tuple[Any, Any]":
        if self.is_fresh(probe, seen):
            self.pair(probe, seen, wanted)
        return seen, wanted

    def measured(self, probe: int, sized: "Any", wanted: "Any") -> "tuple[Any, Any]":
        length = len(sized)
        if type(wanted) is int and self.is_fresh(probe, length):
            is_short_text = type(sized) in (str, bytes) and 0 < length <= LONGEST_VALUE // 4
            self.write(probe, LENGTH if is_short_text else COUNT, sized if is_short_text else length, wanted)
        return length, wanted

    def sought(self, probe: int, seen: "Any", table: "Any") -> "tuple[Any, Any]":
        if type(table) in (str, bytes) and type(seen) is type(table) and len(seen) != 1:
            return self.searched(probe, seen, table)
        if type(table) in (str, tuple, list, set, frozenset, dict) and self.is_fresh(probe, seen):
            members = [member for member, _ in zip(table, range(MOST_MEMBERS)) if type(member) is type(seen)]
            for member in sorted(members):
                self.pair(probe, seen, member)
        return seen, table

    def searched(self, probe: int, part: "Any", seen: "Any") -> "tuple[Any, Any]":
        if type(seen) is type(part) and self.is_fresh(probe, seen):
            self.write(probe, PART, seen, part)
        elif type(seen) is list:
            for item in seen[:VALUES_A_PLACE]:
                self.compared(probe, item, part)
        return part, seen

    def looked_up(self, probe: int, table: "Any", key: "Any") -> "Any":
        if type(table) is dict:
            self.sought(probe, key, table)
        return key

    def affixed(self, probe: int, method: str, seen: "Any", affix: "Any", *more: "Any") -> "Any":
        if type(seen) in (str, bytes):
            rest = seen[more[0] :][:LONGEST_VALUE] if more else seen
            if self.is_fresh(probe, rest):
                for one in affix if type(affix) is tuple else (affix,):
                    self.write(probe, PREFIX if method == "startswith" else SUFFIX, rest, one)
        return getattr(seen, method)(affix, *more)

    @staticmethod
    def apply(operator: str, operands: "tuple[Any, Any]") -> "Any":
        return OPERATORS[operator](*operands)


OPERATORS: "dict[str, Callable[[Any, Any], Any]]" = {
    "Eq": lambda left, right: left == right,
    "NotEq": lambda left, right: left != right,
    "Lt": lambda left, right: left < right,
    "LtE": lambda left, right: left <= right,
    "Gt": lambda left, right: left > right,
    "GtE": lambda left, right: left >= right,
    "In": lambda left, right: left in right,
    "NotIn": lambda left, right: left not in right,
}


def encoded(value: "Any") -> bytes:
    if type(value) is bytes:
        return bytes(value)
    # Python refuses to print a very long number.
    text: str = hex(value) if type(value) is int and abs(value) >> 128 else str(value)
    return text.encode("utf-8", "replace")


def plant(code: "CodeType", planted: object) -> "CodeType":
    def replace(constant: "Any") -> "Any":
        if type(constant) is type(code):
            return plant(constant, planted)
        return planted if type(constant) is str and constant == PLACEHOLDER else constant

    return code.replace(co_consts=tuple(map(replace, code.co_consts)))


class Statements:
    """A module whose outermost statements are compiled one by one, so that a mutant costs only its own."""

    def __init__(self, path: str) -> None:
        with open(path, "rb") as file:
            tree: Any = compile(file.read(), path, "exec", _ast.PyCF_ONLY_AST, dont_inherit=True)
        self.tree: Any = tree
        self.path = path
        futures = [node for node in self.tree.body if getattr(node, "module", None) == "__future__"]
        postpones = any(alias.name == "annotations" for node in futures for alias in node.names)
        self.flags = FUTURE_ANNOTATIONS * postpones
        self.faithful = [self.compile(at) for at in range(len(self.tree.body))]
        self.mend()
        self.code = plant(compile(f"{PLACEHOLDER!r}.run()", path, "exec"), self)

    def compile(self, at: int) -> "CodeType":
        node = self.tree.body[at]
        # By itself, a later string would become the module's docstring.
        is_idle = at > 0 and type(node) is _ast.Expr and type(node.value) is _ast.Constant
        module = _ast.Module([] if is_idle else [node], [])
        code: CodeType = compile(module, self.path, "exec", self.flags, dont_inherit=True)
        return code

    def mend(self) -> None:
        self.codes = list(self.faithful)

    def spoil(self, route: "list[Any]", replacement: str) -> None:
        """The route is of fields and positions from the root. The replacement is an expression, in terms of `old`."""
        holder = self.tree
        for step in route[:-1]:
            holder = holder[step] if type(step) is int else getattr(holder, step)
        slots = holder if type(holder) is list else vars(holder)
        old = slots[route[-1]]
        new = slots[route[-1]] = eval(replacement, {**vars(_ast), "old": old})
        for name in getattr(new, "_attributes", ()):
            setattr(new, name, getattr(old, name))
        try:
            self.codes[route[1]] = self.compile(route[1])
        finally:
            slots[route[-1]] = old

    def run(self) -> None:
        names = sys._getframe(1).f_globals
        for code in self.codes:
            exec(code, names)
