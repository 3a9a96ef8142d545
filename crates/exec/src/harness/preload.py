"""Imports standard modules ahead of the script, and hides each until the script imports it."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any, Callable, Iterable

# Importing these prints nothing, and keeps nothing of the moment, the folder or the environment.
# (`random` seeds itself again after a fork.) Any other module is imported by the run that wants it.
INERT = """
    __future__ abc argparse array ast base64 binascii bisect bz2 calendar cmath codecs collections colorsys
    configparser contextlib copy csv dataclasses datetime decimal difflib email encodings enum errno fcntl filecmp
    fnmatch fractions functools getopt getpass gettext glob gzip hashlib heapq hmac html http inspect io ipaddress
    itertools json keyword linecache locale lzma math mimetypes numbers operator os pathlib pickle platform posixpath
    pprint queue random re secrets select selectors shlex shutil signal socket sqlite3 ssl stat statistics string
    struct subprocess tarfile tempfile termios textwrap threading tokenize tomllib traceback tty types typing
    unicodedata urllib uuid warnings weakref xml zipfile zlib zoneinfo
""".split()
# The standard modules import these only when they are used.
LATE = {"argparse": ["shutil", "locale", "textwrap", "copy"], "datetime": ["_strptime"]}

builtins: "Any" = sys.modules["builtins"]
machinery: "Any" = sys.modules["_frozen_importlib"]
posix: "Any" = sys.modules["posix"]


class Preloaded:
    """First a record of what each import brings with it, then a finder on `sys.meta_path`."""

    def __init__(self, give_up: "Callable[[], None]") -> None:
        self.give_up = give_up
        self.present = set(sys.modules)
        self.brings: dict[str, set[str]] = {}
        self.loading: list[str] = []
        self.hidden: dict[str, ModuleType] = {}
        # The submodules that were attributes of their packages.
        self.bound: set[str] = set()
        self.folders_checked = set(sys.path)
        self.real_import, self.real_load = builtins.__import__, machinery._find_and_load
        builtins.__import__, machinery._find_and_load = self.noting_import, self.noting_load

    def note(self, names: "Iterable[str]") -> None:
        if self.loading:
            self.brings[self.loading[-1]].update(name for name in names if name in sys.modules)

    def noting_import(
        self, name: str, globals: "Any" = None, locals: "Any" = None, fromlist: "Any" = (), level: int = 0
    ) -> "Any":
        module = self.real_import(name, globals, locals, fromlist, level)
        if level:
            name = machinery._resolve_name(name, globals["__package__"], level)
        self.note([name, *(f"{name}.{part}" for part in fromlist or ())])
        return module

    def noting_load(self, name: str, importer: "Any") -> "Any":
        parent = name.rpartition(".")[0]
        if parent and parent not in sys.modules:
            # Or what the package brings would be put down to this submodule.
            self.noting_load(parent, importer)
        self.brings.setdefault(name, set())
        self.loading.append(name)
        try:
            return self.real_load(name, importer)
        finally:
            # A module may enter others by hand, as `os` does with `os.path`.
            for entered in sys.modules.keys() - self.brings.keys() - self.present:
                self.brings[entered] = {name}
                self.note([entered])
            self.loading.pop()
            self.note([name])

    def load(self, name: str) -> None:
        if name.partition(".")[0] in INERT and "__main__" not in name:
            for module in [name, *LATE.get(name, [])]:
                try:
                    __import__(module)
                except ImportError:
                    pass

    def hide(self) -> None:
        builtins.__import__, machinery._find_and_load = self.real_import, self.real_load
        self.hidden = {name: module for name, module in sys.modules.items() if name not in self.present}
        for name, module in self.hidden.items():
            parent, _, child = name.rpartition(".")
            if parent in sys.modules and vars(sys.modules[parent]).get(child) is module:
                delattr(sys.modules[parent], child)
                self.bound.add(name)
        for name in self.hidden:
            del sys.modules[name]
        sys.meta_path.insert(0, self)

    def is_shadowed(self) -> bool:
        """Whether a folder that was added to `sys.path` has a module of the same name as a hidden one."""
        for folder in sys.path:
            if folder not in self.folders_checked:
                self.folders_checked.add(folder)
                try:
                    if any(entry.partition(".")[0] in self.hidden for entry in posix.listdir(folder or ".")):
                        return True
                except (FileNotFoundError, PermissionError):
                    pass
                except (OSError, TypeError):
                    return True
        return False

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "ModuleSpec | None":
        if name not in self.hidden:
            return None
        if self.is_shadowed():
            self.give_up()
        spec: ModuleSpec = machinery.ModuleSpec(name, self, origin=getattr(self.hidden[name], "__file__", None))
        return spec

    def create_module(self, spec: "ModuleSpec") -> None:
        return None

    def exec_module(self, blank: "ModuleType") -> None:
        del sys.modules[blank.__name__]
        self.reveal(blank.__name__)

    def reveal(self, name: str) -> None:
        module = self.hidden.pop(name, None)
        if module is None:
            return
        if name in sys.modules:
            # The script has put something else there, which a cold import would have used.
            self.give_up()
        sys.modules[name] = module
        parent, _, child = name.rpartition(".")
        for other in [parent, *self.brings.get(name, ())]:
            self.reveal(other)
        if name in self.bound:
            setattr(sys.modules[parent], child, module)
