"""How each kind of array is described to the library, and how a new one is made.

CuPy and PyTorch are never imported here. Whoever has such an array has imported them already.
"""

import contextlib
import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np

from ._errors import Refused
from ._native import MAX_AXES, TYPE_NAMES, Array, Place

TYPE_NUMBERS = {name: number for number, name in enumerate(TYPE_NAMES)}
DTYPE_NAMES = {np.dtype(name): name for name in TYPE_NAMES}  # NumPy is slow to name a type.


def make_array(address: int, type_name: str, shape: Sequence[int], strides: Sequence[int]) -> Array:
    if type_name not in TYPE_NUMBERS:
        raise Refused(f"volproc takes no {type_name} arrays; convert to one of {TYPE_NAMES}")
    if len(shape) > MAX_AXES:
        raise Refused(f"volproc takes up to {MAX_AXES} axes, not {len(shape)}; reshape the array")
    return Array(address, TYPE_NUMBERS[type_name], len(shape), tuple(shape), tuple(strides))


def dtype_name(dtype: np.dtype[Any]) -> str:
    return DTYPE_NAMES.get(dtype) or str(dtype)


class Kind(ABC):
    @abstractmethod
    def adopt(self, array: Any, like: Any) -> Any:
        """The array as one of this kind, where `like` lies. It is copied only if need be."""

    @abstractmethod
    def describe(self, array: Any) -> Array: ...

    @abstractmethod
    def empty(self, shape: Sequence[int], type_name: str, like: Any) -> Any: ...

    @abstractmethod
    def to_numpy(self, array: Any) -> Any: ...

    def place(self, array: Any) -> Place:
        return Place()

    def selecting(self, array: Any) -> contextlib.AbstractContextManager[Any]:
        """Within this, the other methods use the array's device."""
        return contextlib.nullcontext()


class NumPyKind(Kind):
    def adopt(self, array: Any, like: Any) -> Any:
        if np.ma.is_masked(array):
            raise Refused("volproc would ignore this array's mask; use its filled() method first")
        array = kind.to_numpy(array) if (kind := kind_of(array)) else np.asarray(array)
        return np.require(array, array.dtype.newbyteorder("="), "A")

    def describe(self, array: Any) -> Array:
        return make_array(array.ctypes.data, dtype_name(array.dtype), array.shape, array.strides)

    def empty(self, shape: Sequence[int], type_name: str, like: Any) -> Any:
        return np.empty(shape, type_name)

    def to_numpy(self, array: Any) -> Any:
        return np.asarray(array)


class CuPyKind(Kind):
    def adopt(self, array: Any, like: Any) -> Any:
        return array if array is like else sys.modules["cupy"].asarray(array)

    def describe(self, array: Any) -> Array:
        return make_array(array.data.ptr, dtype_name(array.dtype), array.shape, array.strides)

    def empty(self, shape: Sequence[int], type_name: str, like: Any) -> Any:
        return sys.modules["cupy"].empty(shape, type_name)

    def to_numpy(self, array: Any) -> Any:
        return array.get()

    def place(self, array: Any) -> Place:
        return Place(True, array.device.id, sys.modules["cupy"].cuda.get_current_stream().ptr)

    def selecting(self, array: Any) -> Any:
        return sys.modules["cupy"].cuda.Device(array.device.id)


class TorchKind(Kind):
    def adopt(self, array: Any, like: Any) -> Any:
        if like.device.type not in ("cpu", "cuda"):
            raise Refused(f"volproc cannot reach {like.device}; move the tensor to cpu or cuda")
        return sys.modules["torch"].as_tensor(array, device=like.device).resolve_neg()

    def describe(self, array: Any) -> Array:
        strides = [stride * array.element_size() for stride in array.stride()]
        name = str(array.dtype).removeprefix("torch.")
        return make_array(array.data_ptr(), name, array.shape, strides)

    def empty(self, shape: Sequence[int], type_name: str, like: Any) -> Any:
        torch = sys.modules["torch"]
        return torch.empty(shape, dtype=getattr(torch, type_name), device=like.device)

    def to_numpy(self, array: Any) -> Any:
        is_unknown = str(array.dtype) == "torch.bfloat16"
        return (array.float() if is_unknown else array).numpy(force=True)

    def place(self, array: Any) -> Place:
        if not array.is_cuda:
            return Place()
        stream = sys.modules["torch"].cuda.current_stream(array.device)
        return Place(True, array.device.index, stream.cuda_stream)


NUMPY = NumPyKind()
KINDS = (
    ("numpy", "ndarray", NUMPY),
    ("cupy", "ndarray", CuPyKind()),
    ("torch", "Tensor", TorchKind()),
)


def kind_of(value: Any) -> Kind | None:
    for module, name, kind in KINDS:
        if isinstance(value, getattr(sys.modules.get(module), name, ())):
            return kind
    return None
