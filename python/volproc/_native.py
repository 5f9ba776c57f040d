"""Loads libvolproc, and mirrors include/volproc.h, which explains these names.

ctypes releases the GIL during each call, and ties the package to no one version of Python.
"""

import ctypes
import os
from ctypes import CFUNCTYPE, POINTER, Structure, c_bool, c_char_p, c_double, c_int, c_int64
from ctypes import c_void_p as pointer
from pathlib import Path

HINT, WARNING, ERROR = range(3)
BEGIN, UPDATE, END = range(3)
MESSAGE_SIZE = 1800
MAX_AXES = 6
TYPE_NAMES = (
    *(f"{kind}{bits}" for bits in (8, 16, 32, 64) for kind in ("uint", "int")),
    *("float16", "float32", "float64", "bool"),
)

Log = CFUNCTYPE(None, pointer, c_int, c_char_p)
Progress = CFUNCTYPE(None, pointer, c_int, c_char_p, c_double)
Cancel = CFUNCTYPE(c_bool, pointer)
ImportStep = CFUNCTYPE(c_bool, pointer, c_char_p, pointer)


class Callbacks(Structure):
    _fields_ = (
        ("user", pointer),
        ("log", Log),
        ("progress", Progress),
        ("cancel", Cancel),
        ("import_step", ImportStep),
    )


class Job(Structure):
    _fields_ = (
        ("file", c_char_p),
        ("text", c_char_p),
        ("sets", POINTER(c_char_p)),
        ("set_count", c_int),
        ("overwrite", c_bool),
        ("skip_existing", c_bool),
    )


class Array(Structure):
    _fields_ = (
        ("data", pointer),
        ("type", c_int),
        ("ndim", c_int),
        ("shape", c_int64 * MAX_AXES),
        ("strides", c_int64 * MAX_AXES),
    )


class Place(Structure):
    _fields_ = (("on_device", c_bool), ("device", c_int), ("stream", pointer))


class Source(Structure):
    _fields_ = (("name", c_char_p), ("array", Array))


class Application(Structure):
    _fields_ = (
        ("steps", c_char_p),
        ("input", Array),
        ("sources", POINTER(Source)),
        ("source_count", c_int),
        ("place", Place),
        ("output", Array),
        ("scratch", pointer),
        ("scratch_bytes", c_int64),
    )


class Block(Structure):
    _fields_ = (
        ("array", Array),
        ("place", Place),
        ("args", c_char_p),
        ("is_done", c_bool),
        ("message", pointer),
    )


RunStep = CFUNCTYPE(None, pointer, POINTER(Block))


class Step(Structure):
    _fields_ = (("user", pointer), ("run", RunStep), ("version", c_char_p))


def load() -> ctypes.CDLL:
    """Its symbols stay local, so its HDF5 never meets the one in h5py's wheel."""
    path = os.environ.get("VOLPROC_LIBRARY") or str(Path(__file__).with_name("libvolproc.so"))
    try:
        return ctypes.CDLL(path, ctypes.RTLD_LOCAL)
    except OSError as error:
        raise ImportError(
            f"volproc cannot load its library: {error}. Install the system packages or load the "
            "modules that it was built with, or build it here with `pip install .`"
        ) from None


library = load()
for name, result, arguments in (
    ("version", c_char_p, ()),
    ("open", pointer, (POINTER(Callbacks),)),
    ("close", None, (pointer,)),
    ("message", c_char_p, (pointer,)),
    ("json", c_char_p, (pointer,)),
    ("set_comm", None, (pointer, c_int)),
    ("run", c_int, (pointer, POINTER(Job))),
    ("plan", c_int, (pointer, POINTER(Job), c_int)),
    ("info", c_int, (pointer, c_char_p)),
    ("main", c_int, (pointer, c_int, POINTER(c_char_p))),
    ("prepare", c_int, (pointer, POINTER(Application))),
    ("apply", c_int, (pointer, POINTER(Application))),
    ("add_step", c_int, (pointer, c_char_p, POINTER(Step))),
):
    function = getattr(library, f"volproc_{name}")
    function.restype, function.argtypes = result, arguments


def encode(text: str) -> bytes:
    """File names that are not UTF-8 keep their bytes. C would end a text at a zero."""
    if "\0" in text:
        raise ValueError(f"embedded null character in {text!r}")
    return text.encode(errors="surrogateescape")


def decode(text: bytes) -> str:
    return text.decode(errors="replace")


def write_message(address: int, text: str) -> None:
    """Of a text that is too long, the end is kept, since a traceback has its cause there."""
    data = text.encode(errors="replace")
    if len(data) >= MESSAGE_SIZE:
        data = b"..." + data[4 - MESSAGE_SIZE :].decode(errors="ignore").encode()
    ctypes.memmove(address, data + b"\0", len(data) + 1)


def mpi_version() -> str:
    """What the MPI behind the library calls itself. A handle finds its dependencies' symbols."""
    text = ctypes.create_string_buffer(1 << 16)
    library.MPI_Get_library_version(text, ctypes.byref(c_int()))
    return decode(text.value)
