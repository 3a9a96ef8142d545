"""Imports the standard modules that a script names, then forks and runs the script for each order.

Descriptor 0 is a socket to the worker; warm.rs describes the messages.
"""

import sys

SCRIPT = sys.argv[1]
del sys.path[0]

import _socket  # noqa: E402
import atexit  # noqa: E402
import gc  # noqa: E402
import os  # noqa: E402
import re  # noqa: E402
from importlib.machinery import SourceFileLoader  # noqa: E402
from types import CodeType, ModuleType  # noqa: E402

FOLDER = os.path.dirname(os.path.realpath(SCRIPT))
LIBRARY = os.path.dirname(os.__file__)
# Importing these does something.
ACTIVE = {"this", "antigravity", "readline", "turtle", "tkinter", "idlelib", "__main__"}
# The standard modules import these only when they are used.
LATE = {"argparse": ["shutil", "locale", "textwrap"]}
compiled: "dict[str, CodeType]" = {}


def prepare(path: str) -> None:
    """Compiles one of the rebuild's files, and imports what it needs of the standard library."""
    with open(path, "rb") as file:
        source = file.read()
    compiled[path] = compile(source, path, "exec", dont_inherit=True)
    for single, several in re.findall(rb"(?m)^\s*(?:from\s+([\w.]+)\s+import|import\s+([\w., ]+))", source):
        for part in (single or several).decode().split(","):
            name = (part.split() or [""])[0]
            top = name.split(".")[0]
            own = os.path.join(FOLDER if top else os.path.dirname(path), *name.split("."))
            files = [file for file in (own + ".py", os.path.join(own, "__init__.py")) if os.path.isfile(file)]
            for found in files:
                if found not in compiled:
                    prepare(found)
            is_standard = top in getattr(sys, "stdlib_module_names", ()) or os.path.exists(f"{LIBRARY}/{top}.py")
            for module in [name, *LATE.get(name, [])] if is_standard and not files and top not in ACTIVE else []:
                try:
                    __import__(module)
                except ImportError:
                    pass


def execute(main: ModuleType) -> int:
    """Runs the script and gives its exit status, as the interpreter would."""
    try:
        exec(compiled[SCRIPT], vars(main))
    except SystemExit as leaving:
        if leaving.code is None or isinstance(leaving.code, int):
            return leaving.code or 0
        print(leaving.code, file=sys.stderr)
        return 1
    except BaseException as error:
        error.__traceback__ = error.__traceback__.tb_next if error.__traceback__ else None
        sys.excepthook(type(error), error, error.__traceback__)
        return 1
    return 0


def run(message: bytes, descriptors: "list[int]") -> int:
    for target, descriptor in enumerate(descriptors):
        os.dup2(descriptor, target)
        os.close(descriptor)
    folder, count, *rest = message.split(b"\0")
    os.chdir(folder)
    for variable in rest[: int(count)]:
        name, _, value = variable.partition(b"=")
        os.environb[name] = value
    sys.argv = [SCRIPT, *map(os.fsdecode, rest[int(count) :])]
    main = sys.modules["__main__"] = ModuleType("__main__")
    main.__file__ = SCRIPT
    status = execute(main)
    if "threading" in sys.modules:
        sys.modules["threading"]._shutdown()
    atexit._run_exitfuncs()
    streams = [sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__]
    for stream in streams:
        try:
            if stream and not stream.closed:
                stream.flush()
        except (OSError, ValueError):
            status = status or 120
    # Files that the script left open are flushed as they are collected.
    vars(main).clear()
    gc.collect()
    return status & 0xFF


def serve() -> None:
    link = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM, 0, os.dup(0))
    prepare(SCRIPT)
    sys.path.insert(0, FOLDER)
    from_disk = SourceFileLoader.get_code
    SourceFileLoader.get_code = lambda self, name: compiled.get(self.path) or from_disk(self, name)  # type: ignore[method-assign,assignment,attr-defined]
    gc.freeze()
    link.send(b"!")
    while True:
        length, rights, _, _ = link.recvmsg(4, _socket.CMSG_LEN(12))
        if not length:
            return
        message = link.recv(int.from_bytes(length, "little"), _socket.MSG_WAITALL)
        descriptors = memoryview(rights[0][2]).cast("i").tolist()
        child = os.fork()
        if child == 0:
            link.close()
            try:
                os._exit(run(message, descriptors))
            finally:
                os._exit(1)
        for descriptor in descriptors:
            os.close(descriptor)
        link.send(os.waitpid(child, 0)[1].to_bytes(4, "little"))


# The script becomes `__main__`, and this module must outlive that.
itself = sys.modules["__main__"]
serve()
