"""Seeded random jobs over all steps, types and awkward shapes."""

import math
import random

import numpy as np

from cases import MODES, NUMBER_TYPES, Case, step
from harness import random_data
from reference import ARITHMETIC, MOVES, REDUCTIONS, bin_reduce, move
from reference_median import MEDIAN_FILTERS
from reference_resample import TRANSFORMS
from reference_separable import FILTER_MODES, SEPARABLE_FILTERS, for_each_axis
from reference_sort import SORTING_STEPS, STATISTICS

LENGTHS = [1, 1, 2, 3, 4, 5, 7, 8, 11, 13, 16, 17, 23, 31, 32, 33, 37, 64, 67, 129]
ANGLES = [0, 90, 180, 270, -90, 45, 30, 1, 89, -0.3]
OPS = [*MOVES, *TRANSFORMS, *TRANSFORMS, *ARITHMETIC, *REDUCTIONS]
OPS += ["clip", "log", "taper", "rescale", "bin", "formula"]
OPS += SEPARABLE_FILTERS
OPS += MEDIAN_FILTERS
OPS += ["warp"]
OPS += SORTING_STEPS
FEWEST_AXES = {"rot90": 2, "rotate": 2, "affine": 2, "warp": 2, **dict.fromkeys(REDUCTIONS, 2)}
FEWEST_AXES |= dict.fromkeys(SORTING_STEPS, 2)
MOST_VOXELS = 30_000
MOST_CHUNK_VOXELS = 8192  # A compressed chunk of float64 must fit the tests' smallest budget.

try:
    import hdf5plugin  # noqa: F401

    CODECS = ["gzip", "zstd", "bitshuffle-lz4"]
except ImportError:  # h5py could not read the other two.
    CODECS = ["gzip"]


def shape_after(shape, keys):
    of_values = ("order", "mode", "cval", "antialias")
    keys = {key: value for key, value in keys.items() if key not in of_values}
    op, zeros = keys.pop("op"), np.zeros(shape, np.uint8)
    if op in TRANSFORMS and "dataset" not in keys:
        transform = TRANSFORMS[op](shape, **keys)
        lengths = dict(zip(transform.axes, transform.lengths))
        return tuple(int(lengths.get(axis, length)) for axis, length in enumerate(shape))
    if op in MOVES:
        return move(zeros, op, **keys).shape
    if op in REDUCTIONS or op in STATISTICS:
        return zeros.sum(keys["axis"]).shape
    return bin_reduce(zeros, **keys).shape if op == "bin" else shape


class RandomJob(random.Random):
    """Each draw_OP method gives the keys of such a step, for data of the current shape."""

    shifts_by_table = 0.4

    def case(self):
        self.shape = self.draw_shape()
        self.datasets, self.sources = {}, {}
        data = self.draw_data(self.shape)
        self.scale = min(float(abs(data.astype(np.float64)).max()), 1e15) or 1.0
        storage = {}
        if self.random() < 0.3:
            storage["chunks"] = tuple(self.randint(math.ceil(n / 4), n) for n in self.shape)
        steps = [self.draw_step() for _ in range(self.choice([0, 1, 1, 2, 2, 3, 3, 4, 5, 6]))]
        output = {}
        if self.random() < 0.3:
            output["dtype"] = self.choice([*NUMBER_TYPES, "same"])
        if self.random() < 0.4:
            output["compression"] = self.choice(CODECS)
            if self.random() < 0.7 or math.prod(self.shape) > MOST_CHUNK_VOXELS:
                output["chunks"] = self.draw_chunks()
        return Case(data, steps, output, {}, self.sources, self.datasets, storage)

    def draw_chunks(self):
        chunks = [self.randint(math.ceil(n / 4), n) for n in self.shape]
        while math.prod(chunks) > MOST_CHUNK_VOXELS:
            chunks[chunks.index(max(chunks))] //= 2
        return chunks

    def draw_shape(self):
        rank = self.choice([1, 2, 2, 3, 3, 3, 3, 3, 4, 4, 5, 6])
        while True:
            shape = tuple(self.choices(LENGTHS, k=rank))
            if math.prod(shape) <= MOST_VOXELS:
                return shape

    def draw_data(self, shape):
        dtype = np.dtype(self.choice([*NUMBER_TYPES, "float32", "float32", "uint16", "uint8"]))
        return random_data(shape, dtype.newbyteorder(self.choice("<<<>")), self.getrandbits(32))

    def draw_step(self):
        while True:
            op = self.choice(OPS)
            if len(self.shape) < FEWEST_AXES.get(op, 1):
                continue
            kind = "arithmetic" if op in ARITHMETIC else "reduction" if op in REDUCTIONS else op
            keys = step(op, **getattr(self, f"draw_{kind}")())
            if op in (*TRANSFORMS, "warp"):
                keys |= self.draw_interpolation(op)
            shape = shape_after(self.shape, keys)
            if 0 < len(shape) <= 6 and 0 < math.prod(shape) <= 2 * MOST_VOXELS:
                self.shape = shape
                return keys

    def axes(self, count):
        rank = len(self.shape)
        return [axis - self.choice([0, rank]) for axis in self.sample(range(rank), count)]

    def last_lengths(self, fewest=1):
        return self.shape[-self.randint(fewest, min(3, len(self.shape))) :]

    def draw_flip(self):
        return {"axis": self.choice([self.axes(1)[0], self.axes(self.randint(1, len(self.shape)))])}

    def draw_rot90(self):
        return {"k": self.randint(-3, 5), "axes": self.axes(2)}

    def draw_transpose(self):
        return {"axes": self.axes(len(self.shape))}

    def draw_crop(self):
        def part(length):
            start, stop = self.randint(0, length // 3), self.randint(-(length // 3) - 1, -1)
            forms = [":", f"{start}:", f"{start}:{stop}", "::2", "::-1", f"{stop}:{start}:-3"]
            return self.choice([*forms, *forms, f":{length + 5}", str(stop)])

        parts = [part(length) for length in self.shape]
        kept = self.randint(1, len(parts))
        return {"region": ", ".join(self.choice([parts[:kept], ["...", *parts[-kept:]]]))}

    def draw_pad(self):
        width = [self.choices([0, 0, 1, 2, 9], k=2) for _ in self.shape]
        if self.random() < 0.5:
            return {"width": width, "mode": self.choice(["edge", "reflect", "symmetric"])}
        return {"width": width, "value": self.choice([0, 7, 100])}

    def draw_split(self):
        (axis,) = self.axes(1)
        length = self.shape[axis]
        outer = self.choice([n for n in range(1, length + 1) if length % n == 0])
        return {"axis": axis, "shape": self.choice([[outer, -1], [outer, length // outer]])}

    def draw_remove_stripes(self):
        size = self.choice([1, 2, 3, 5, 21, self.randint(6, 80)])
        axis = self.randrange(len(self.shape) - 1)
        # A window of whole lines must fit the tests' smallest budget.
        return {"axis": axis, "size": max(1, min(size, 1000 // self.shape[axis]))}

    def draw_take(self):
        (axis,) = self.axes(1)
        length = self.shape[axis]
        if self.random() < 0.3:
            return {"axis": axis, "drop": self.sample(range(length), (length + 2) // 3)}
        return {
            "axis": axis,
            "indices": self.choices(range(-length, length), k=self.randint(1, 20)),
        }

    def draw_interpolation(self, op):
        mode = self.choice(MODES[1:] if op == "zoom" else [*MODES, "constant"])
        keys = {"order": self.choice([0, 1, 1, 3]), "mode": mode}
        return keys | ({"cval": self.choice([0, 9, 100])} if "constant" in mode else {})

    def draw_rotate(self):
        angle = self.choice([self.choice(ANGLES), self.uniform(-360, 360)])
        keys = {"angle": angle, "reshape": self.random() < 0.3}
        if len(self.shape) >= 3 and self.random() < 0.3:
            return keys | {"about": [self.uniform(-1, 1) for _ in range(3)]}
        return keys | {"axes": self.axes(2)}

    def draw_affine(self):
        lengths = self.last_lengths(2)
        noise = [[self.uniform(-0.3, 0.3) for _ in lengths] for _ in lengths]
        keys = {"matrix": (np.eye(len(lengths)) + noise).tolist()}
        if self.random() < 0.3:
            return keys | {"reshape": True}
        if self.random() < 0.5:
            keys["shape"] = [max(1, length + self.randint(-3, 5)) for length in lengths]
        return keys | {"offset": [self.uniform(-0.2, 0.2) * length for length in lengths]}

    def draw_shift(self):
        def distance(length):
            return self.choice([0, 1, -2, 0.5, *[self.uniform(-0.4, 0.4) * length] * 4])

        lengths = self.last_lengths()
        if len(lengths) < len(self.shape) and self.random() < self.shifts_by_table:
            rows = [[distance(min(n, 8)) for n in lengths] for _ in range(self.shape[0])]
            return self.draw_positions(np.array(rows))
        return {"by": [distance(length) for length in lengths]}

    def draw_warp(self):
        indices = np.indices(self.last_lengths(2))
        waves = np.sin(np.roll(indices, 1, 0) / self.uniform(2, 9) + self.uniform(0, 6))
        return self.draw_positions(indices + self.uniform(0, 3) * waves)

    def draw_positions(self, positions):
        positions = positions.astype(self.choice(["float32", "float64"]))
        for _ in range(self.choice([0, 1, 5])):
            positions.flat[self.randrange(positions.size)] = self.choice([np.nan, np.inf, -1e20])
        name = f"operand{len(self.datasets)}"
        self.datasets[name] = positions
        return {"dataset": f"/{name}"}

    def draw_zoom(self):
        def factor(length):
            return max(self.choice([1, 2, 0.5, self.uniform(0.3, 2.5)]), 1 / length)

        factors = [factor(length) for length in self.last_lengths()]
        return {"factor": factors, "antialias": self.random() < 0.3}

    def draw_window(self, key, choices):
        """A filter's `size` or `sigma`, with its mode."""
        widths = self.choices(choices, k=self.randint(1, len(self.shape)))
        keys = {key: self.choice([widths, widths[0]]), "mode": self.choice(FILTER_MODES)}
        return keys | ({"cval": self.choice([0, 9, 100])} if "constant" in keys["mode"] else {})

    def draw_gaussian_filter(self):
        return self.draw_window("sigma", [0, 0.5, 1, self.uniform(0, 5)])

    def draw_uniform_filter(self):
        return self.draw_window("size", [1, 2, 3, 3, 4, 5, self.randint(6, 40)])

    draw_minimum_filter = draw_maximum_filter = draw_uniform_filter

    def draw_median_filter(self):
        while True:
            keys = self.draw_window("size", [1, 2, 3, 3, 3, 4, 5, self.randint(6, 40)])
            if math.prod(for_each_axis(keys["size"], len(self.shape), 1)) <= 150:
                return keys

    draw_fill_missing = draw_median_filter

    def draw_remove_outliers(self):
        threshold = self.choice([0, self.uniform(0, 0.5) * self.scale])
        side = self.choice(["bright", "dark", "both"])
        return self.draw_median_filter() | {"threshold": threshold, "side": side}

    def draw_arithmetic(self):
        if self.random() < 0.4:
            return {"value": self.choice([3, -0.25, self.uniform(-50, 50)])}
        # A source's stack needs one more axis.
        return self.draw_operand(is_source=self.random() < 0.4 and len(self.shape) < 6)

    def draw_operand(self, is_source):
        lengths = self.shape[self.randrange(len(self.shape)) :]
        shape = tuple(self.choice([length, length, 1]) for length in lengths)
        name = f"operand{len(self.datasets)}"
        if not is_source:
            self.datasets[name] = self.draw_data(shape)
            return {"dataset": f"/{name}"}
        self.datasets[name] = self.draw_data((self.randint(1, 3), *shape))
        steps = [step(self.choice(list(REDUCTIONS)), axis=0)]
        steps += self.choice(
            [[], [step("flip", axis=-1)], [step("shift", by=[0.3], mode="mirror")]]
        )
        self.sources[name] = {"dataset": f"/{name}", "steps": steps}
        return {"source": name}

    def draw_formula(self):
        index = self.choice("xyz"[: len(self.shape)])
        other = self.draw_operand(is_source=True)["source"] if len(self.shape) < 6 else "3"
        level = self.uniform(-0.5, 0.9) * self.scale
        texts = [
            f"where(v > {level}, v - {index}, {other})",
            f"maximum(v, {other}) * (2 * {index} < n{index})",
            f"(v - {other}) / ({index} + 1)",
            f"{other} - sqrt(v) + floor({index} / 2)",
        ]
        return {"text": self.choice(texts)}

    def draw_clip(self):
        low, high = self.uniform(-0.5, 0.2) * self.scale, self.uniform(0.3, 0.9) * self.scale
        return self.choice([{"min": low}, {"max": high}, {"min": low, "max": high}])

    def draw_log(self):
        return {}

    def draw_taper(self):
        (axis,) = self.axes(1)
        before = self.randint(0, self.shape[axis])
        return {"axis": axis, "width": [before, self.randint(0, self.shape[axis] - before)]}

    def draw_rescale(self):
        keys = self.choice([{}, {"to": [-1, 3.5]}, {"to": [100, 0]}])
        ranges = [{"from": [-0.3 * self.scale, 0.8 * self.scale]}]
        if math.prod(self.shape) >= 50:
            ranges += [{}, {"percentiles": [self.uniform(0, 20), self.uniform(80, 100)]}]
        return keys | self.choice(ranges)

    def draw_reduction(self):
        return {"axis": self.axes(1)[0]}

    draw_median = draw_std = draw_reduction

    def draw_bin(self):
        factor = [self.randint(1, min(length, 4)) for length in self.last_lengths()]
        return {"factor": factor, "method": self.choice(["mean", "sum", "min", "max", "mode"])}


def random_cases(seed, count):
    return [RandomJob(f"{seed}/{number}").case() for number in range(count)]
