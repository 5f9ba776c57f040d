"""The steps of `volproc bench` in other libraries, each in the fastest way that it offers."""

import time
from abc import ABC, abstractmethod
from importlib import import_module
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

Step = dict[str, Any]


class NoEquivalentError(Exception):
    pass


def rotation_of(step: Step) -> tuple[list[int], Any]:
    """The axes that turn, and the matrix from output to input along them."""
    direction = np.array(step.get("about", [1, 0, 0]))
    vector = np.deg2rad(step["angle"]) * direction / np.linalg.norm(direction)
    matrix = Rotation.from_rotvec(vector).as_matrix().T
    return ([0, 1, 2], matrix) if "about" in step else (step["axes"], matrix[1:, 1:])


class Peer(ABC):
    """Its constructor imports the library."""

    name: str
    clock = staticmethod(time.perf_counter)
    volume: Any = None
    other: Any = None

    @abstractmethod
    def load(self, shape: tuple[int, ...], dtype: str) -> None:
        """Makes two random volumes."""

    @abstractmethod
    def run(self, steps: list[Step]) -> Any:
        """Starts the steps, whose result is contiguous and of the volume's type."""

    def wait(self) -> None:  # noqa: B027
        """Returns once the result is there."""

    def unload(self) -> None:
        self.volume = self.other = None


class NumPy(Peer):
    """Writes into memory that is already there, as volproc does."""

    name = "NumPy, SciPy"
    clock = staticmethod(time.process_time)
    modules = ("numpy", "scipy.ndimage")

    def __init__(self) -> None:
        self.xp, self.ndimage = map(import_module, self.modules)

    def load(self, shape: tuple[int, ...], dtype: str) -> None:
        random = self.xp.random.default_rng(0)
        self.volume, self.other, self.room = (
            (100 * random.random(shape, "float32")).astype(dtype) for _ in range(3)
        )

    def unload(self) -> None:
        super().unload()
        self.room = None

    def rotate(self, data: Any, step: Step) -> Any:
        options = {"order": step["order"], "output": self.room.reshape(data.shape)}
        if "axes" in step:
            self.ndimage.rotate(data, step["angle"], tuple(step["axes"]), reshape=False, **options)
        else:
            _, matrix = rotation_of(step)
            centre = (np.array(data.shape) - 1) / 2
            offset = (centre - matrix @ centre).tolist()
            self.ndimage.affine_transform(data, self.xp.asarray(matrix), offset, **options)
        return options["output"]

    def formula(self, data: Any, text: str) -> Any:
        _, ny, nx = data.shape
        y, x = (self.xp.arange(length, dtype="float32") for length in (ny, nx))
        names = {"y": y[:, None], "x": x, "ny": ny, "nx": nx, "flat": self.other[0]}
        with np.errstate(all="ignore"):
            names["v"] = data.astype("float32", copy=False)
            return eval(text, dict(vars(self.xp)), names).astype(data.dtype, copy=False)

    def remove_stripes(self, data: Any, size: int) -> Any:
        order = self.xp.argsort(data, axis=0, kind="stable")
        ordered = self.xp.take_along_axis(data, order, 0)
        rows, columns = self.xp.ogrid[: data.shape[1], : data.shape[2]]
        self.room[order, rows, columns] = self.ndimage.median_filter(ordered, (1, 1, size))
        return self.room

    def warp(self, data: Any) -> Any:
        """Bends each frame as the benchmark's map does."""
        _, ny, nx = data.shape
        y, x = self.xp.indices((ny, nx), "float32")
        positions = self.xp.stack([y + (x - nx / 2) ** 2 / 2**14, x - (y - ny / 2) ** 2 / 2**14])
        for frame, room in zip(data, self.room):
            self.ndimage.map_coordinates(frame, positions, room, order=1)
        return self.room

    def shift_frames(self, data: Any) -> Any:
        for index, (frame, room) in enumerate(zip(data, self.room)):
            drift = index % 32 / 8
            self.ndimage.shift(frame, (drift - 1.5, drift - 0.75), room, order=1)
        return self.room

    def run(self, steps: list[Step]) -> Any:
        data = self.volume
        for step in steps:
            match step["op"]:
                case "flip":
                    data = self.xp.flip(data, step["axis"])
                case "rot90":
                    data = self.xp.rot90(data, axes=tuple(step["axes"]))
                case "transpose":
                    data = data.transpose(step["axes"])
                case "rotate":
                    data = self.rotate(data, step)
                case "add":
                    data = self.xp.add(data, self.other, out=self.room)
                case "warp":
                    data = self.warp(data)
                case "shift":
                    data = self.shift_frames(data)
                case "formula":
                    data = self.formula(data, step["text"])
                case op if op.endswith("_filter"):
                    width = step.get("sigma", step.get("size"))
                    getattr(self.ndimage, op)(data, width, output=self.room)
                    data = self.room
                case "remove_outliers":
                    median = self.ndimage.median_filter(data, step["size"], output=self.room)
                    data = self.xp.where(data >= median + step["threshold"], median, data)
                case "remove_stripes":
                    data = self.remove_stripes(data, step["size"])
                case _:
                    raise NoEquivalentError
        if steps[-1]["op"] not in ("flip", "rot90", "transpose"):
            return data
        result = self.room.reshape(data.shape)  # Moves are only views.
        self.xp.copyto(result, data)
        return result


class CuPy(NumPy):
    name = "CuPy"
    clock = staticmethod(time.perf_counter)
    modules = ("cupy", "cupyx.scipy.ndimage")

    def wait(self) -> None:
        self.xp.cuda.Device().synchronize()

    def unload(self) -> None:
        super().unload()
        self.xp.get_default_memory_pool().free_all_blocks()


class PyTorch(Peer):
    name = "PyTorch"
    device = "cuda"

    def __init__(self) -> None:
        self.torch = import_module("torch")

    def load(self, shape: tuple[int, ...], dtype: str) -> None:
        # It has few operations on uint16, and the same bits serve.
        kind = getattr(self.torch, "int16" if dtype == "uint16" else dtype)
        self.volume, self.other = (
            self.torch.rand(shape, device=self.device).mul_(100).to(kind) for _ in range(2)
        )
        self.wait()

    def grid(self, lengths: list[int], matrix: Any) -> Any:
        """Source positions from -1 to 1, with the fastest axis first."""
        half = (np.array(lengths) - 1) / 2
        scaled = (matrix * half / half[:, None])[::-1].copy()
        columns = self.torch.tensor(scaled, dtype=self.torch.float32, device=self.device).T
        grid = self.torch.zeros(len(lengths), device=self.device)
        for length, column in zip(lengths, columns):
            line = self.torch.linspace(-1, 1, length, device=self.device)
            grid = grid[..., None, :] + line[:, None] * column
        return grid[None]

    def rotate(self, data: Any, step: Step) -> Any:
        if step["order"] != 1:
            raise NoEquivalentError  # Its bicubic filter is no spline.
        axes, matrix = rotation_of(step)
        order = [axis for axis in range(3) if axis not in axes] + axes
        lengths = [data.shape[axis] for axis in axes]
        channels = data.float().permute(order)[(None,) * (len(axes) - 1)]
        sample = self.torch.nn.functional.grid_sample
        turned = sample(channels, self.grid(lengths, matrix), align_corners=True)
        turned = turned.reshape(channels.shape[-3:]).permute(np.argsort(order).tolist())
        return turned if data.is_floating_point() else turned.round_().to(data.dtype)

    def run(self, steps: list[Step]) -> Any:
        data = self.volume
        for step in steps:
            match step["op"]:
                case "flip":
                    data = data.flip(step["axis"])
                case "rot90":
                    data = data.rot90(1, step["axes"])
                case "transpose":
                    data = data.permute(step["axes"])
                case "rotate":
                    data = self.rotate(data, step)
                case "add":
                    data = data + self.other
                case _:
                    raise NoEquivalentError
        return data.contiguous()

    def wait(self) -> None:
        self.torch.cuda.synchronize()

    def unload(self) -> None:
        super().unload()
        self.torch.cuda.empty_cache()


PEERS: dict[str, list[type[Peer]]] = {"cpu": [NumPy], "cuda": [CuPy, PyTorch]}
