"""Notices when a run looks at the order of a set, or at a hash.

Forks share one hash seed, where cold starts each draw their own. So the rebuild's code is compiled to make sets of
a subclass that behaves alike until its order is asked for, and then gives the run up for a cold one.
"""

import _ast

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any, Callable

# Stands for a `Watcher` among the constants of the compiled code, so that the script sees no new name.
PLACEHOLDER = "\0watcher"
WATCHED_NAMES = ("set", "frozenset", "hash")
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
        return self.subclasses[type(value)](value) if type(value) in self.subclasses else value

    def unwatch(self, value: "Any") -> "Any":
        return self.bases[type(value)](value) if type(value) in self.bases else value

    def compile(self, source: bytes, path: str, note_import: "Callable[[Any], None]") -> "CodeType":
        tree: Any = compile(source, path, "exec", _ast.PyCF_ONLY_AST, dont_inherit=True)
        rewrite(tree, WATCHED_NAMES, note_import)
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
    return type(node) is _ast.Call and getattr(node.func, "attr", None) in ("keys", "items")


def rewrite(node: "Any", names: "tuple[str, ...]", note_import: "Callable[[Any], None]") -> "Any":
    """Sends whatever may make a set through `watch`, and what is read in no order through `unwatch`."""
    kind = type(node)
    if kind is _ast.Name:
        return through("watch", node) if node.id in names and type(node.ctx) is _ast.Load else node
    if kind is _ast.Constant or not issubclass(kind, _ast.AST):
        return node
    if kind is _ast.Import or kind is _ast.ImportFrom:
        note_import(node)
    elif kind is _ast.FunctionDef and node.name == "__hash__":
        names = tuple(name for name in names if name != "hash")
    is_blind = kind is _ast.Call and getattr(node.func, "id", "") in ORDER_BLIND
    is_set = kind is _ast.Set or kind is _ast.SetComp
    if kind is _ast.BinOp and isinstance(node.op, OPERATORS):
        is_set = is_view(node.left) or is_view(node.right)
    for field in node._fields:
        child = getattr(node, field, None)
        if type(child) is list:
            child[:] = [rewrite(item, names, note_import) for item in child]
        elif child is not None and field not in LEFT_ALONE:
            setattr(node, field, rewrite(child, names, note_import))
    if kind is _ast.Compare:
        # `x in {1, 2}` is common, and the compiler makes that set only once.
        node.comparators = [bare_literal(item) for item in node.comparators]
    elif kind is _ast.SetComp:
        read_in_no_order(node)
    elif is_blind and len(node.args) == 1 and all(word.arg in ("reverse", "default") for word in node.keywords):
        node.args[0] = read_in_no_order(node.args[0])
    return through("watch", node) if is_set else node


def bare_literal(node: "Any") -> "Any":
    is_watched = getattr(getattr(getattr(node, "func", None), "value", None), "value", None) is PLACEHOLDER
    return node.args[0] if is_watched and type(node.args[0]) is _ast.Set else node


def read_in_no_order(node: "Any") -> "Any":
    for loop in getattr(node, "generators", ()):
        loop.iter = through("unwatch", loop.iter)
    return node if hasattr(node, "generators") or type(node) is _ast.Starred else through("unwatch", node)
