"""Notices when a run looks at the order of a set, or at a hash.

Forks share one hash seed, where cold starts each draw their own. So the rebuild's code is compiled to make sets of
a subclass that behaves alike until its order is asked for, and then gives the run up for a cold one. So does
a set that a library hands over, and whatever else could make a set unseen.
"""

import _ast

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any, Callable, Iterator

# Stands for a `Watcher` among the constants of the compiled code, so that the script sees no new name.
PLACEHOLDER = "\0watcher"
WATCHED_NAMES = ("set", "frozenset", "hash", "eval", "exec")
# These modules and attributes give hashes, or sets at any depth.
UNWATCHABLE = ("builtins", "marshal", "pickle", "shelve", "literal_eval", "__hash__")
# An operator makes a set of what these return. The functions and methods below only go through it.
VIEWS = ("keys", "items")
GO_THROUGH = """
    all any dict enumerate filter frozenset iter len list map max min reversed set sorted sum tuple zip
    extend join update
""".split()
# What these return does not depend on the order of their one argument.
ORDER_BLIND = ("sorted", "min", "max", "any", "all", "set", "frozenset")
OPERATORS = (_ast.BitAnd, _ast.BitOr, _ast.BitXor, _ast.Sub)
MAKE_SETS = """
    copy difference intersection symmetric_difference union
    __and__ __or__ __sub__ __xor__ __rand__ __ror__ __rsub__ __rxor__
""".split()
# Annotations may be kept as text, and a pattern takes no call.
LEFT_ALONE = ("annotation", "returns", "pattern", "ctx", "op", "ops")


class Watcher:
    def __init__(self, give_up: "Callable[[], None]", doubt: "Callable[[], Any]") -> None:
        """`doubt` gives the run up too, but may return None and let it go on."""
        self.give_up, self.doubt = give_up, doubt
        self.subclasses = {base: self.subclass(base) for base in (set, frozenset)}
        self.bases = {subclass: base for base, subclass in self.subclasses.items()}
        self.harmless: set[type] = set(self.bases)

    def subclass(self, base: "Any") -> type:
        def ordered(method: "Any") -> "Any":
            return lambda own, *args: (base.__len__(own) > 1 and self.doubt()) or method(own, *args)

        def making(method: "Any") -> "Any":
            return lambda own, *args: self.watch(method(own, *args))

        class Alike(type):
            def __instancecheck__(cls, value: object) -> bool:
                return type.__instancecheck__(base if cls is subclass else cls, value)

            def __subclasscheck__(cls, other: type) -> bool:
                return type.__subclasscheck__(base if cls is subclass else cls, other)

            def __new__(cls, name: str, bases: "Any", members: "Any", **more: "Any") -> "Any":
                # A class that the script derives from a set would inherit too much of this one.
                if bases != (base,):
                    self.give_up()
                return type.__new__(cls, name, bases, members, **more)

        members = {name: making(getattr(base, name)) for name in MAKE_SETS}
        members.update({name: ordered(getattr(base, name)) for name in ("__iter__", "pop") if hasattr(base, name)})
        members.update(__repr__=ordered(lambda own: repr(base(own))), __reduce__=lambda own: self.give_up())
        subclass: type = Alike(base.__name__, (base,), {**members, "__module__": "builtins", "__slots__": ()})
        return subclass

    def watch(self, value: "Any") -> "Any":
        if value is set or value is frozenset:
            return self.subclasses[value]
        if value is hash:
            return lambda *args: self.doubt() or hash(*args)
        if value is eval or value is exec:
            self.doubt()
        return self.subclasses[type(value)](value) if type(value) in self.subclasses else value

    def notice(self, value: "Any") -> "Any":
        """For what is not the script's to replace: a set of a library, or a view that may reach an operator."""
        if type(value) not in self.harmless:
            if any("isdisjoint" in vars(kind) for kind in type(value).__mro__):
                self.doubt()
            else:
                self.harmless.add(type(value))
        return value

    def notice_method(self, value: "Any") -> "Any":
        return self.fear(value) if callable(value) else value

    def fear(self, value: "Any") -> "Any":
        self.doubt()
        return value

    def unwatch(self, value: "Any") -> "Any":
        return self.bases[type(value)](value) if type(value) in self.bases else value

    def compile(self, source: bytes, path: str, note_import: "Callable[[Any], None]") -> "CodeType":
        tree: Any = compile(source, path, "exec", _ast.PyCF_ONLY_AST, dont_inherit=True)
        for statement in Rewriter(tree).imports:
            note_import(statement)
        return self.planted(compile(tree, path, "exec", dont_inherit=True))

    def planted(self, code: "CodeType") -> "CodeType":
        def plant(constant: "Any") -> "Any":
            if type(constant) is type(code):
                return self.planted(constant)
            return self if type(constant) is str and constant == PLACEHOLDER else constant

        return code.replace(co_consts=tuple(map(plant, code.co_consts)))


def through(method: str, node: "Any") -> "Any":
    """`watcher.method(node)`, in the place of `node`."""
    place = {name: getattr(node, name) for name in node._attributes}
    return _ast.Call(
        _ast.Attribute(_ast.Constant(PLACEHOLDER, **place), method, _ast.Load(), **place), [node], [], **place
    )


def is_view(node: "Any") -> bool:
    return type(node) is _ast.Call and getattr(node.func, "attr", None) in VIEWS


def imports_in(node: "Any") -> "Iterator[Any]":
    if type(node) is _ast.Import or type(node) is _ast.ImportFrom:
        yield node
    for field in ("body", "handlers", "orelse", "finalbody", "cases"):
        for child in getattr(node, field, ()):
            yield from imports_in(child)


def root_of(node: "Any") -> "Any":
    """Where a chain of attributes and calls begins."""
    while type(node) in (_ast.Attribute, _ast.Call):
        node = getattr(node, "func", None) or node.value
    return node


def calls(node: "Any") -> bool:
    """Whether it has a call, apart from those that were planted."""
    if type(node) is list:
        return any(map(calls, node))
    if type(node) is _ast.Call:
        holder = getattr(getattr(node.func, "value", None), "value", None)
        if not (type(holder) is str and holder.startswith("\0")):
            return True
    return any(calls(getattr(node, field, None)) for field in getattr(node, "_fields", ()))


class Rewriter:
    """Sends whatever may make a set through the watcher, and what is read in no order through `unwatch`."""

    def __init__(self, tree: "Any") -> None:
        self.imports = list(imports_in(tree))
        self.modules: set[str] = set()
        self.members: set[str] = set()
        self.feared: set[str] = set()
        for statement in self.imports:
            for alias in statement.names:
                name = alias.asname or alias.name.partition(".")[0]
                (self.modules if type(statement) is _ast.Import else self.members).add(name)
                if alias.name in UNWATCHABLE or getattr(statement, "module", None) in UNWATCHABLE:
                    self.feared.add(name)
        self.rewrite(tree, WATCHED_NAMES, None, "")

    def watching(self, node: "Any", names: "tuple[str, ...]", parent: "Any", field: str) -> "str | None":
        """The watcher's method that the node's value must pass, if any."""
        kind = type(node)
        if kind is _ast.Set or kind is _ast.SetComp:
            return "watch"
        if kind is _ast.BinOp:
            return "watch" if isinstance(node.op, OPERATORS) and (is_view(node.left) or is_view(node.right)) else None
        if kind is not _ast.Call and (kind not in (_ast.Name, _ast.Attribute) or type(node.ctx) is not _ast.Load):
            return None
        if getattr(node, "id", None) in self.feared or getattr(node, "attr", None) in UNWATCHABLE:
            return "fear"
        if kind is _ast.Name and node.id in names:
            return "watch"
        if field == "func":
            return None
        if is_view(node):
            return None if goes_through(parent, field) else "notice"
        if kind is _ast.Attribute and node.attr in VIEWS:
            return "notice_method"
        root = getattr(root_of(node), "id", None)
        is_imported = root in self.members or (root in self.modules and kind is not _ast.Name)
        return "notice" if is_imported or (kind is _ast.Call and "*" in self.members) else None

    def rewrite(self, node: "Any", names: "tuple[str, ...]", parent: "Any", place: str) -> "Any":
        kind = type(node)
        if kind is _ast.Constant or not issubclass(kind, _ast.AST):
            return node
        if kind is _ast.FunctionDef and node.name == "__hash__":
            names = tuple(name for name in names if name != "hash")
        method = self.watching(node, names, parent, place)
        is_blind = kind is _ast.Call and getattr(node.func, "id", "") in ORDER_BLIND
        # The function comes last, so that its arguments see it as it was written.
        for field in reversed(node._fields):
            child = getattr(node, field, None)
            if type(child) is list:
                child[:] = [self.rewrite(item, names, node, field) for item in child]
            elif child is not None and field not in LEFT_ALONE:
                setattr(node, field, self.rewrite(child, names, node, field))
        if kind is _ast.Compare:
            # `x in {1, 2}` is common, and the compiler makes that set only once.
            node.comparators = [bare_literal(item) for item in node.comparators]
        elif kind is _ast.SetComp:
            read_in_no_order(node)
        elif is_blind and len(node.args) == 1 and all(word.arg in ("reverse", "default") for word in node.keywords):
            node.args[0] = read_in_no_order(node.args[0])
        return through(method, node) if method else node


def goes_through(parent: "Any", field: str) -> bool:
    """Whether a view in this place is used up at once. The result of an operator is watched."""
    if type(parent) is _ast.Call:
        return getattr(parent.func, "id", getattr(parent.func, "attr", None)) in GO_THROUGH
    return field == "iter" or type(parent) in (_ast.BinOp, _ast.Compare, _ast.Starred)


def bare_literal(node: "Any") -> "Any":
    is_watched = getattr(getattr(getattr(node, "func", None), "value", None), "value", None) is PLACEHOLDER
    return node.args[0] if is_watched and type(node.args[0]) is _ast.Set else node


def read_in_no_order(node: "Any") -> "Any":
    loops = getattr(node, "generators", [])
    # A call for each member may print, or fail, in their order.
    made = [getattr(node, field, None) for field in ("elt", "key", "value")]
    if loops and not calls([made, [loop.ifs for loop in loops], loops[1:]]):
        for loop in loops:
            loop.iter = through("unwatch", loop.iter)
    return node if hasattr(node, "generators") or type(node) is _ast.Starred else through("unwatch", node)
