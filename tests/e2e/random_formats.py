"""Moves a random job's input, operands and output from HDF5 into other formats, drawn at random.

The reference still computes the job from HDF5, so it needs to know no format.
"""

import dataclasses
import random

import numpy as np

from any_format import (
    HAS_IMAGECODECS,
    IMAGEJ_TYPES,
    MRC_TYPES,
    NOT_OME_TYPES,
    SELF_DESCRIBING,
    draw_chunks,
    level_scales,
    read_levels,
    read_output,
    write_raw,
)
from cases import Case, expected_of, step
from reference import assert_matches

MOST_PAGES = 300  # More would only slow tifffile down.


class FormatCase(random.Random):
    """Each draw_ method gives an output's ending and keys, unless that cannot hold the result."""

    def __init__(self, case, name, folder):
        super().__init__(str(case))
        self.name, self.folder = name, folder
        case = dataclasses.replace(case, output={"dtype": case.output.get("dtype")})
        self.expected = expected_of(case, folder)
        self.shape, self.type = self.expected.value.shape, self.expected.dtype.name
        self.order = list(range(len(self.shape)))  # The result's axes, as the output has them.
        self.ending, keys = self.first_fit(self.OUTPUTS, self)
        self.files = {
            f"/{key}": self.write_input(f"{name}_{key}", data)
            for key, data in case.datasets.items()
        }
        self.case = dataclasses.replace(
            case,
            input={"dataset": None, **self.write_joined(name, case.data)},
            steps=self.with_files(case.steps),
            sources=self.with_files(case.sources),
            output=case.output | keys,
        )

    def __str__(self):
        return f"{self.name}{self.ending} {self.case}"

    def first_fit(self, functions, *arguments):
        shuffled = self.sample(functions, len(functions))
        return next(filter(None, (function(*arguments) for function in shuffled)))

    def write_input(self, stem, data, writers=SELF_DESCRIBING):
        return self.first_fit(writers, stem, data, self)

    def write_joined(self, stem, data):
        """One file, or a join of files that are each in a format of their own."""
        join = self.choice([None, None, "stack", "concatenate"])
        if join == "stack" and data.ndim > 1 and len(data) <= 13:
            members = list(data)
        elif join == "concatenate":
            members = np.array_split(data, min(len(data), self.randint(1, 4)))
        else:
            return self.write_input(stem, data, [*SELF_DESCRIBING, write_raw])
        files = [self.write_input(f"{stem}_{i}", part)["file"] for i, part in enumerate(members)]
        return {"file": files, "join": join}

    def with_files(self, value):
        """Steps or sources, with each dataset of the input replaced by its own file."""
        if isinstance(value, list):
            return [self.with_files(item) for item in value]
        if not isinstance(value, dict):
            return value
        table = {key: self.with_files(item) for key, item in value.items()}
        if "dataset" in table:
            table |= {"dataset": None, **self.files[table["dataset"]]}
        return table

    def draw_axes(self, order):
        """Puts time and channels anywhere, and notes where a format with `order` moves them."""
        rank = len(self.shape)
        others = self.sample("tc", self.randint(max(0, rank - 3), min(2, rank - 2)))
        names = list("zyx"[len(others) - rank :])
        for name in others:
            names.insert(self.randint(0, len(names)), name)
        self.order.sort(key=lambda axis: order.get(names[axis], 0))
        return "".join(names)

    def draw_tiff_storage(self, most_axes, fewest_axes=2):
        shape = sorted(self.shape)
        if not fewest_axes <= len(shape) <= most_axes or np.prod(shape[2:]) > MOST_PAGES:
            return None
        codecs = ["none", "none", "gzip", *["zstd"] * HAS_IMAGECODECS]
        return {"compression": self.choice(codecs)}

    def draw_tiff(self):
        keys = self.draw_tiff_storage(5 if self.type in IMAGEJ_TYPES else 6)
        if keys and self.type in IMAGEJ_TYPES and keys["compression"] == "none":
            keys["axes"] = self.draw_axes(dict(zip("tzcyx", range(5))))
        return keys and (".tif", keys)

    def draw_ome_tiff(self):
        keys = self.type not in NOT_OME_TYPES and self.draw_tiff_storage(5)
        return keys and (".ome.tif", keys | {"axes": self.draw_axes({"y": 1, "x": 2})})

    def draw_slices(self):
        keys = self.draw_tiff_storage(6, 3)
        return keys and ("/s_{index:04}.tif", keys)

    def draw_zarr(self):
        keys = {"zarr_version": self.choice([2, 3, 3])}
        keys["compression"] = self.choice(["none", "gzip", "zstd", "zstd"])
        keys["chunks"] = draw_chunks([self.shape[axis] for axis in self.order], self)
        if keys["zarr_version"] == 3 and self.random() < 0.6:
            keys["shards"] = [length * self.randint(1, 3) for length in keys["chunks"]]
        return ".zarr", keys

    def draw_ome_zarr(self):
        if not 2 <= len(self.shape) <= 5:
            return None
        axes = self.draw_axes(dict(zip("tczyx", range(5))))
        pyramid = {"method": self.choice(["mean", "mean", "min", "max", "mode"])}
        pyramid["factor"] = self.choice([None, 2, 3, [2, 1], [3, 2]])
        return ".ome.zarr", self.draw_zarr()[1] | {"axes": axes, "pyramid": pyramid}

    def draw_mrc(self):
        return 2 <= len(self.shape) <= 4 and self.type in MRC_TYPES.values() and (".mrc", {})

    def draw_raw(self):
        return self.random() < 0.3 and (".raw", {})

    OUTPUTS = (draw_tiff, draw_ome_tiff, draw_slices, draw_zarr, draw_ome_zarr, draw_mrc, draw_raw)

    def file(self, partition):
        return f"{self.name}_out{partition.ranks}_{partition.budget}{self.ending}"

    def job(self, partition):
        return partition.job(self.case, None, self.file(partition))

    def read(self, partition):
        """The output's arrays. The first has its axes moved back to where the steps left them."""
        like = np.empty(self.shape, self.type).transpose(self.order)
        data = read_output(self.file(partition), like).transpose(np.argsort(self.order))
        return [data, *read_levels(self.file(partition))[1:]] if self.is_pyramid() else [data]

    def is_pyramid(self):
        return "pyramid" in self.case.output

    def check(self, partition):
        """Holds the output to the reference, and each level to the bin of the one before it."""
        first, *smaller = arrays = self.read(partition)
        assert_matches(first, self.expected, str(self))
        if self.is_pyramid():
            scales = level_scales(self.file(partition))
            factors = np.rint(scales[1:] / scales[:-1]).astype(int).tolist()
            method = self.case.output["pyramid"]["method"]
            for old, new, factor in zip([first.transpose(self.order), *smaller], smaller, factors):
                binning = Case(old, [step("bin", factor=factor, method=method)], {"dtype": "same"})
                assert_matches(new, expected_of(binning, self.folder), f"{self}, by {factor}")
        return arrays
