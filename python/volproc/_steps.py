"""The `python` step: finds the user's function, and hands it each block."""

import ctypes
import functools
import importlib
import os
import re
import sys
import tomllib
import traceback
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ._errors import Error, Failed, Refused
from ._native import TYPE_NAMES, Block
from ._toml import survives

Function = Callable[..., Any]


def import_function(name: str) -> Function:
    """As for `python -m`, a module may lie in the working directory."""
    module_name, _, path = name.partition(":")
    if not module_name or not path:
        raise Refused(f"'{name}' names no function; write it like call = \"module:function\"")
    if not sys.flags.safe_path and not {"", os.getcwd()} & set(sys.path):
        sys.path.append(os.getcwd())
    importlib.invalidate_caches()
    function: Any = functools.reduce(getattr, path.split("."), importlib.import_module(module_name))
    if not callable(function):
        raise Refused(f"'{name}' is a {type(function).__name__}; name a function")
    return function  # type: ignore[no-any-return]


def is_known_as(name: str, function: Function) -> bool:
    """A decorated function, a closure or a bound method may bear the name of another."""
    module_name, _, path = name.partition(":")
    found: Any = sys.modules.get(module_name)
    for member in path.split("."):
        found = getattr(found, member, None)
    return found is function


class WithArguments(functools.partial[Any]):
    """A function, with those of its step's `args` that TOML cannot carry."""


def check_override(key: str, functions: Mapping[str, Function]) -> None:
    """The library overrides keys without seeing such arguments, so it would keep or lose them."""
    has_hidden = any(isinstance(function, WithArguments) for function in functions.values())
    if has_hidden and re.search(r"\.(call|args|args\.[^.]+\..+)$", key):
        raise Refused(
            f"cannot set {key}, since a step's args hold Python objects; set one whole argument, "
            "or change the dict"
        )


def name_step(step: Any, functions: dict[str, Function]) -> Any:
    """Gives a step whose function is named in `functions`, and whose `args` TOML can carry."""
    if not isinstance(step, Mapping) or str(step.get("op")).lower() != "python":
        return step
    function, args = step.get("call"), step.get("args")
    bound = {k: v for k, v in args.items() if not survives(v)} if isinstance(args, Mapping) else {}
    if isinstance(function, str) and bound:
        function = import_function(function)
    if not callable(function):
        return step
    named: Any = function if hasattr(function, "__qualname__") else type(function)
    name = f"{getattr(named, '__module__', None)}:{named.__qualname__}"
    # This name cannot be imported, so the job that an output records is never rerun with another
    # function, or without the arguments that it leaves out.
    if bound or not is_known_as(name, function):
        name += f"#{len(functions) + 1}"
    functions[name] = WithArguments(function, **bound) if bound else function
    if isinstance(args, Mapping):
        args = {key: value for key, value in args.items() if key not in bound}
    return {**step, "call": name, "args": args}


def name_functions(job: Mapping[str, Any], functions: dict[str, Function]) -> dict[str, Any]:
    """A copy of the job in which name_step() has been over all steps."""

    def with_names(table: Any, key: str) -> Any:
        if not isinstance(table, Mapping) or not isinstance(table.get(key), list | tuple):
            return table
        return {**table, key: [name_step(step, functions) for step in table[key]]}

    named = dict(with_names(job, "step"))
    if isinstance(sources := job.get("source"), Mapping):
        named["source"] = {name: with_names(table, "steps") for name, table in sources.items()}
    return named


def explain(error: BaseException) -> str:
    """The traceback from the user's first frame on. One of our own checks needs none."""
    frames = error.__traceback__
    ours = (os.path.dirname(__file__), os.path.dirname(importlib.__file__), "<frozen importlib")
    while frames and frames.tb_frame.f_code.co_filename.startswith(ours):
        frames = frames.tb_next
    if isinstance(error, Error) and not frames:
        return str(error)
    return "".join(traceback.format_exception(type(error), error, frames)).rstrip()


def call_in_place(function: Function, block: Block, view: Any) -> None:
    """The function gets a dense copy, which it may keep, since the library's memory is reused."""
    args = tomllib.loads(f"args = {block.args.decode()}")["args"]
    result = function(view.copy(), **args)
    module = type(view).__module__.partition(".")[0]
    if not isinstance(result, type(view)) and not (np.isscalar(result) and view.ndim == 0):
        kind = f"{type(result).__module__}.{type(result).__name__}".removeprefix("builtins.")
        raise Failed(f"it returned a {kind}; return a {module} array, as it was given one")
    if np.shape(result) != view.shape:
        raise Failed(
            f"it returned the shape {result.shape} for a block of {view.shape}; keep the shape, "
            "halo included"
        )
    if result.dtype.kind not in "buif" or np.ma.is_masked(result):
        what = "masked" if np.ma.is_masked(result) else result.dtype
        raise Failed(f"it returned {what} values; return plain real numbers")
    view[...] = result


def order_streams(cupy: Any, first: int, second: int) -> None:
    """Makes the second stream wait for what has been queued on the first."""
    event = cupy.cuda.Event(disable_timing=True)
    cupy.cuda.runtime.eventRecord(event.ptr, first)
    cupy.cuda.runtime.streamWaitEvent(second, event.ptr)


def run_on_block(function: Function, block: Block) -> None:
    array = block.array
    shape, strides = tuple(array.shape[: array.ndim]), tuple(array.strides[: array.ndim])
    dtype = np.dtype(TYPE_NAMES[array.type])
    size = dtype.itemsize + sum((length - 1) * stride for length, stride in zip(shape, strides))
    if not block.place.on_device:
        memory = (ctypes.c_char * size).from_address(array.data)
        call_in_place(function, block, np.ndarray(shape, dtype, memory, strides=strides))
        return
    import cupy

    device, ours = block.place.device, block.place.stream or 0
    with cupy.cuda.Device(device):
        start = cupy.cuda.MemoryPointer(cupy.cuda.UnownedMemory(array.data, size, None, device), 0)
        # All calls use the current stream, since they may share memory, as cached FFT plans do.
        current = cupy.cuda.get_current_stream().ptr
        order_streams(cupy, ours, current)
        call_in_place(function, block, cupy.ndarray(shape, dtype, start, strides))
        order_streams(cupy, current, ours)
