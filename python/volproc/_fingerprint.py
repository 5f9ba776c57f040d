"""Tells a changed function from the one that began an output, in any later process.

A function counts with its code, its defaults, and whatever it names or closes over, followed as far
as that is the user's own. Code from an installed package counts by its name and version. Comments
and line numbers do not count, and nor do files that a function reads.
"""

import functools
import hashlib
import pickle
import site
import sys
import sysconfig
from collections.abc import Iterator
from types import CodeType, FunctionType, MappingProxyType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from ._kinds import kind_of

CUPY_SOURCES = ("code", "operation", "preamble", "map_expr", "reduce_expr", "post_map_expr")
INSTALLED = (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())


def is_users(module_name: str | None) -> bool:
    """A notebook's code is in a module that has no file."""
    module = sys.modules.get(module_name or "")
    if module is None or module_name == "__main__":
        return True
    file = vars(module).get("__file__")
    return bool(file and not file.startswith(INSTALLED))


def names_in(code: CodeType) -> set[str]:
    inner = (names_in(item) for item in code.co_consts if isinstance(item, CodeType))
    return set(code.co_names).union(*inner)


def pickled_parts(value: Any) -> Any:
    """What pickle would make the object from, or None for one such as a lock or an open file."""
    try:
        pickle.Pickler(SimpleNamespace(write=len), 5, buffer_callback=id).dump(value)
        parts = value.__reduce_ex__(4)
    except Exception:  # Each class refuses in its own way.
        return None
    if isinstance(parts, str):
        return parts
    return tuple(tuple(part) if isinstance(part, Iterator) else part for part in parts)


class Fingerprint:
    def __init__(self) -> None:
        self.hash = hashlib.sha256()
        # Each object that has been met, with its number. Holding it keeps its id its own.
        self.met: dict[int, tuple[int, Any]] = {}

    def add_text(self, *parts: object) -> None:
        self.hash.update(ascii(parts).encode())

    def add(self, value: Any) -> None:
        if value is None or isinstance(value, str | bytes | int | float | complex | np.generic):
            self.add_text(value)
        elif isinstance(value, tuple):
            self.add_text(len(value))
            self.add(type(value))
            for item in value:
                self.add(item)
        elif isinstance(value, set | frozenset):  # Their order differs from process to process.
            self.add_text(sorted(map(fingerprint, value)))
        elif isinstance(value, CodeType):
            self.add((value.co_code, value.co_consts, value.co_names, value.co_varnames))
            self.add(value.co_exceptiontable)
        elif id(value) in self.met:
            self.add_text("again", self.met[id(value)][0])
        else:
            self.met[id(value)] = (len(self.met), value)
            self.add_object(value)

    def add_object(self, value: Any) -> None:
        if isinstance(value, list | dict | MappingProxyType):
            self.add((type(value), *(value if isinstance(value, list) else value.items())))
        elif isinstance(value, np.ma.MaskedArray):
            self.add((value.data, value.mask))
        elif kind := kind_of(value):
            self.add_array(kind.to_numpy(value))
        elif isinstance(value, ModuleType):
            self.add_installed(value.__name__, "")
        elif isinstance(value, FunctionType):
            self.add_function(value, is_users(value.__globals__.get("__name__")))
        elif isinstance(value, MethodType):
            self.add((value.__func__, value.__self__))
        elif isinstance(value, functools.partial):
            self.add((value.func, value.args, value.keywords))
        elif isinstance(value, functools.cached_property):
            self.add(value.func)
        elif isinstance(value, property | staticmethod | classmethod):
            self.add(value.fget if isinstance(value, property) else value.__func__)
        elif isinstance(value, type):
            self.add_class(value)
        else:
            self.add_instance(value)

    def add_array(self, array: np.ndarray[Any, Any]) -> None:
        self.add_text(array.shape, array.dtype)
        if array.dtype.hasobject:
            self.add(array.tolist())
        else:
            self.hash.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)

    def add_installed(self, module_name: str | None, name: str) -> None:
        package = sys.modules.get((module_name or "").partition(".")[0])
        self.add_text(module_name, name, vars(package).get("__version__") if package else None)

    def add_function(self, function: FunctionType, follows_names: bool) -> None:
        """A decorator from a package may close over a function of the user's."""
        self.add((function.__code__, function.__defaults__, function.__kwdefaults__))
        names = sorted(names_in(function.__code__)) if follows_names else []
        for cell in function.__closure__ or ():
            try:
                contents = cell.cell_contents
            except ValueError:  # The variable has no value yet.
                continue
            self.add_used(contents, names, set())
        if follows_names:
            self.add(vars(function))
        else:
            self.add_installed(function.__module__, function.__qualname__)
        for name in names:
            if name in function.__globals__:
                self.add_used(function.__globals__[name], names, set())

    def add_used(self, value: Any, names: list[str], modules: set[str]) -> None:
        """Of a user's module, only those members count that a function names."""
        self.add(value)
        if isinstance(value, ModuleType) and value.__name__ not in modules:
            modules.add(value.__name__)
            for name in names if is_users(value.__name__) else ():
                if name in vars(value):
                    self.add_used(vars(value)[name], names, modules)

    def add_class(self, kind: type) -> None:
        self.add_installed(kind.__module__, kind.__qualname__)
        if is_users(kind.__module__):
            members = vars(kind).items()
            self.add(tuple(m for m in members if callable(m[1]) or not m[0].startswith("__")))
            self.add(kind.__bases__)

    def add_instance(self, value: Any) -> None:
        """A model's members count, and so does any data. Those of an open file or a pool do not."""
        self.add(type(value))
        if type(value).__module__.startswith("cupy"):  # Its kernels hold their source.
            self.add(tuple(getattr(value, name, None) for name in CUPY_SOURCES))
        if type(value).__module__.startswith("torch.jit") and hasattr(value, "state_dict"):
            self.add((value.state_dict(), getattr(value, "code", None)))  # No member holds these.
        if hasattr(value, "__wrapped__") or hasattr(value, "py_func"):  # It may hold a cache.
            self.add(getattr(value, "__wrapped__", None) or value.py_func)
        elif is_users(type(value).__module__) or (
            hasattr(value, "__dict__")
            and (callable(value) or hasattr(value, "predict") or isinstance(value, SimpleNamespace))
        ):
            self.add((getattr(value, "__name__", None), object.__getstate__(value)))
        elif parts := pickled_parts(value):
            self.add(parts)
        elif " at 0x" not in (text := repr(value)):
            self.add_text(text)


def fingerprint(value: Any) -> str:
    """The function itself is followed even if it is installed, since it may be the user's."""
    digest = Fingerprint()
    if isinstance(value, FunctionType):
        digest.met[id(value)] = (0, value)
        digest.add_function(value, follows_names=True)
    else:
        digest.add(value)
    return digest.hash.hexdigest()
