"""Compiles a script and imports what it needs, then forks and runs it for each order.

The arguments are the script, and the sources of the four modules beside this one.
Descriptor 0 is a socket to the worker; warm.rs and starter.rs describe the messages.
"""

import sys

# What the interpreter gives every `__main__`.
BLANK_MAIN = {name: value for name, value in globals().copy().items() if name.startswith("__")}
TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any, NoReturn

SCRIPT = sys.argv[1]
# No wait status is this.
NEEDS_COLD_START = 0xFFFFFFFF
KILLED = 9
PLAIN, PROBED, MUTATED = b"-", b"p", b"s"
# The frame of this module lies under the script's.
OWN_FRAMES = 1


def module_of(name: str, source: str) -> "Any":
    module = type(sys)(name)
    exec(source, vars(module))
    return module


def give_up() -> "NoReturn":
    """Ends a run that a cold start might do differently."""
    has_given_up[0] = 1
    os._exit(1)


def doubt() -> None:
    """The same, but a run with probes goes on, since the cold one will not say which lines it reaches."""
    has_given_up[0] = 1
    if not variant:
        give_up()


del sys.path[0]
LIBRARIES = tuple(folder + "/" for folder in sys.path)
preloaded = module_of("preload", sys.argv[2]).Preloaded(give_up)
watcher = module_of("hash_order", sys.argv[3]).Watcher(give_up, doubt)

import _io  # noqa: E402
import _socket  # noqa: E402
import _thread  # noqa: E402
import atexit  # noqa: E402
import gc  # noqa: E402
import mmap  # noqa: E402
import os  # noqa: E402

FOLDER = os.path.dirname(os.path.realpath(SCRIPT))
STANDARD = os.path.dirname(os.__file__) + "/"
FunctionType: "Any" = type(module_of)
SourceFileLoader = sys.modules["_frozen_importlib_external"].SourceFileLoader
has_given_up = mmap.mmap(-1, 1)
compiled: "dict[str, CodeType]" = {}
# What this run has in place of that: the same files with probes or with a mutant.
variant: "dict[str, CodeType]" = {}
# What the script ended with.
ending: "list[BaseException | None]" = [None]


def compile_own(path: str) -> "list[Any]":
    """Compiles one of the rebuild's files, and gives its import statements."""
    imports: list[Any] = []
    with open(path, "rb") as file:
        compiled[path] = watcher.compile(file.read(), path, imports.append)
    return imports


def prepare(path: str) -> None:
    """Compiles a file and those that it imports, and preloads the standard modules that they name."""
    for statement in compile_own(path):
        level, package = getattr(statement, "level", 0), getattr(statement, "module", None)
        root = os.path.normpath(os.path.join(path, *[".."] * level)) if level else FOLDER
        for alias in statement.names:
            parts = (f"{package}.{alias.name}" if package else alias.name).split(".")
            for end in range(1, len(parts) + 1):
                own = os.path.join(root, *parts[:end])
                for file in (own + ".py", own + "/__init__.py"):
                    if file not in compiled and os.path.isfile(file):
                        prepare(file)
                if not level:
                    preloaded.load(".".join(parts[:end]))


def get_code(loader: "Any", name: str, from_disk: "Any" = SourceFileLoader.get_code) -> "Any":
    if loader.path.startswith(LIBRARIES) and (not loader.path.startswith(STANDARD) or "-packages/" in loader.path):
        # Nothing is known of the sets in an installed package.
        doubt()
    if variant and not loader.path.startswith(LIBRARIES):
        rewritten = variant.get(loader.path) or variant.get(os.path.realpath(loader.path))
        if rewritten:
            return tracer.named(rewritten, loader.path)
    if loader.path not in compiled and not loader.path.startswith(LIBRARIES):
        try:
            compile_own(loader.path)
        except Exception:
            give_up()
    return compiled.get(loader.path) or from_disk(loader, name)


def receive_tracer() -> "Any":
    with open(0, "rb", closefd=False) as link:
        bundle = link.read(int.from_bytes(link.read(4), "little"))
    return module_of("tracer", sys.argv[4]).Tracer(bundle, watcher.planted) if bundle else None


def serve() -> "tuple[bytes, list[int]]":
    """Returns only in a fork, with its order."""
    link = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM, 0, os.dup(0))
    link.send(b"!")
    while True:
        length, rights, _, _ = link.recvmsg(4, _socket.CMSG_LEN(12))
        if not length:
            os._exit(0)
        kind, mutant, seconds, message = link.recv(int.from_bytes(length, "little"), _socket.MSG_WAITALL).split(
            b"\0", 3
        )
        descriptors = memoryview(rights[0][2]).cast("i").tolist()
        has_given_up[0] = 0
        variant.clear()
        if kind != PLAIN:
            variant.update(tracer.prepare(kind, int(mutant)))
        gc.freeze()
        is_on_terminal = os.isatty(descriptors[1])
        child = os.fork()
        if child == 0:
            link.close()
            if kind == MUTATED:
                tracer.limit_time(float(seconds))
            elif kind == PROBED:
                sys.addaudithook(tracer.audit)
            return message, descriptors
        for descriptor in descriptors:
            os.close(descriptor)
        if is_on_terminal:
            link.sendall(child.to_bytes(4, "little"))
        status = os.waitpid(child, 0)[1]
        # A wrapper may turn a signal into a message and a status. The worker kills what has had its last key.
        is_signalled = os.WIFSIGNALED(status) and not (is_on_terminal and status == KILLED)
        # A cold start has no mutant and no log.
        is_cold = kind in (PLAIN, PROBED) and (has_given_up[0] or is_signalled)
        notes = b"" if kind == PLAIN else tracer.take_notes(kind)
        head = (NEEDS_COLD_START if is_cold else status).to_bytes(4, "little") + len(notes).to_bytes(4, "little")
        link.sendall(head + notes)
        memo.learn()


def enter(message: bytes, descriptors: "list[int]") -> None:
    """Makes this process what a cold start would be as the script begins."""
    for target, descriptor in enumerate(descriptors):
        os.dup2(descriptor, target)
        os.close(descriptor)
    if os.isatty(1):
        os.setsid()
        # The first terminal that the leader of a session opens controls it.
        os.close(os.open("/proc/self/fd/1", os.O_RDWR))
        streams: list[Any] = [sys.stdin, sys.stdout, sys.stderr]
        for stream in streams:
            stream.reconfigure(line_buffering=stream.isatty() and not stream.write_through)
            if hasattr(stream.buffer, "raw"):
                # A terminal gets a smaller buffer than a pipe, which changes the order of the streams on it.
                with open(stream.fileno(), stream.buffer.mode, closefd=False) as fresh:
                    stream.buffer.__init__(stream.buffer.raw, fresh.__sizeof__() - type(fresh).__basicsize__)
    folder, count, *rest = message.split(b"\0")
    os.chdir(folder)
    if int(count):
        variables = {**os.environb, **dict(variable.partition(b"=")[::2] for variable in rest[: int(count)])}
        os.environb.clear()
        os.environb.update(sorted(variables.items()))
    sys.argv = [SCRIPT, *map(os.fsdecode, rest[int(count) :])]
    if hasattr(sys, "orig_argv"):
        sys.orig_argv[sys.orig_argv.index("-c") :] = sys.argv
    main = sys.modules["__main__"] = type(sys)("__main__")
    vars(main).update(BLANK_MAIN, __doc__=None, __loader__=SourceFileLoader("__main__", SCRIPT))
    vars(main).update(__file__=SCRIPT, __cached__=None)
    vars(main).get("__annotations__", {}).clear()


def flush() -> bool:
    """Says whether that has left nothing in the standard streams."""
    try:
        sys.stderr.flush()
        sys.stdout.flush()
    except Exception:
        return False
    return sys.stdout is sys.__stdout__ and sys.stderr is sys.__stderr__


def is_shutdown_silent() -> bool:
    """Whether no thread, handler, finaliser or open file is left to do anything as the interpreter ends."""
    # The zygote's objects are frozen, so these are the run's own.
    objects = gc.get_objects()
    finalised = {kind for kind in set(map(type, objects)) if hasattr(kind, "__del__")}
    try:
        # Listing them takes a fourth.
        has_descriptors = len(os.listdir("/proc/self/fd")) > 4
        is_done = all(
            getattr(left, "closed", False) is True if isinstance(left, _io._IOBase) else left.gi_frame is None
            for left in (objects if finalised else ())
            if type(left) in finalised
        )
    except Exception:
        return False
    return is_done and not (has_descriptors or _thread._count() or atexit._ncallbacks())


def leave(error: "BaseException | None") -> "NoReturn":
    """Does what the interpreter does between the end of a file and its own shutdown."""
    memo.note()
    is_flushed = flush()
    status = error.code if isinstance(error, SystemExit) else int(error is not None)
    if not isinstance(error, SystemExit):
        if error is not None:
            report(error)
        for name in ("__file__", "__cached__"):
            vars(sys.modules["__main__"]).pop(name, None)
    del error
    # A real shutdown takes longer than all the rest of a short run.
    if is_flushed and (status is None or type(status) is int and 0 <= status < 256) and is_shutdown_silent():
        os._exit(status or 0)
    raise SystemExit(status)


def report(error: BaseException) -> None:
    is_usual = getattr(sys, "excepthook", None) is sys.__excepthook__
    if not is_usual or isinstance(error, (KeyboardInterrupt, MemoryError, RecursionError)):
        give_up()
    trace = error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
    sys.last_type, sys.last_value, sys.last_traceback = type(error), error, trace
    sys.excepthook(type(error), error, trace)


def discount_own_frames() -> None:
    get_limit, set_limit = sys.getrecursionlimit, sys.setrecursionlimit
    sys.getrecursionlimit = lambda: get_limit() - OWN_FRAMES
    sys.setrecursionlimit = lambda limit: set_limit(limit + OWN_FRAMES)
    sys.setrecursionlimit(get_limit())


os.chdir("/")
# Python 3.13 keeps this source under the name that the script's own `eval` uses.
getattr(sys.modules.get("linecache"), "cache", {}).pop("<string>", None)
tracer = receive_tracer()
prepare(SCRIPT)
memo = module_of("memo", sys.argv[5]).Memo(sys.modules.get("re"))
preloaded.hide()
sys.path.insert(0, FOLDER)
if preloaded.is_shadowed():
    sys.exit()
SourceFileLoader.get_code = get_code
discount_own_frames()
gc.freeze()
enter(*serve())
# No name here may keep the script's objects, or they would be finalised later than in a cold start.
try:
    FunctionType((variant or compiled)[SCRIPT], vars(sys.modules["__main__"]))()
except BaseException as error:
    ending[0] = error
leave(ending.pop())
