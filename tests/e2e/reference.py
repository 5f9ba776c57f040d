"""What a job should give, from NumPy and SciPy in float64.

Beside each voxel goes a bound on how far a right answer may lie from it. The bound starts at zero
and grows by each step's rounding, the accuracy promised for interpolation, and order 0's ties. It
is infinite where anything is right, as next to a NaN that was interpolated.
"""

import copy
import functools
import itertools
import posixpath
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np

from harness import assert_same_bits, read_dataset
from reference_formula import built_in_names, evaluate_formula, names_in
from reference_median import MEDIAN_FILTERS, median_step
from reference_mosaic import blend_tiles, copies_tiles, is_mosaic, mosaic_with_error, read_tiles
from reference_resample import TRANSFORMS, resample
from reference_separable import SEPARABLE_FILTERS, antialias, separable_filter
from reference_sort import SORTING_STEPS, sorting_step
from reference_warp import takes_positions, warp_step

MOVES = ("flip", "rot90", "transpose", "crop", "pad", "take", "split")
KEEP_TYPE = (*MOVES, *TRANSFORMS, *SEPARABLE_FILTERS, *MEDIAN_FILTERS, "clip", "min", "max")
KEEP_TYPE += ("remove_stripes", "warp")
ARITHMETIC = {"add": np.add, "subtract": np.subtract, "multiply": np.multiply, "divide": np.divide}
REDUCTIONS = {"sum": np.sum, "mean": np.mean, "min": np.min, "max": np.max}


class Estimate(NamedTuple):
    value: np.ndarray
    error: np.ndarray


@dataclass
class Expected:
    value: np.ndarray  # In the output's type where bits are copied, else float64.
    error: np.ndarray
    dtype: np.dtype
    copies_bits: bool
    missing: float | None


def parse_region(region):
    def parse(part):
        if part.strip() == "...":
            return ...
        bounds = [int(bound) if bound.strip() else None for bound in part.split(":")]
        return slice(*bounds) if len(bounds) > 1 else bounds[0]

    return tuple(map(parse, region.split(",")))


def move(array, op, **keys):
    match op:
        case "flip":
            return np.flip(array, keys["axis"])
        case "rot90":
            return np.rot90(array, keys.get("k", 1), keys.get("axes", (-2, -1)))
        case "transpose":
            return np.transpose(array, keys["axes"])
        case "crop":
            return np.asarray(array[parse_region(keys["region"])])
        case "split":
            axis = keys.get("axis", 0) % array.ndim
            return array.reshape(*array.shape[:axis], *keys["shape"], *array.shape[axis + 1 :])
        case "pad" if keys.get("mode", "constant") != "constant":
            return np.pad(array, keys["width"], keys["mode"])
        case "pad":
            fill = np.array(keys.get("value", 0), array.dtype)
            return np.pad(array, keys["width"], constant_values=fill)
        case "take" if "drop" in keys:
            return np.delete(array, keys["drop"], keys.get("axis", 0))
        case _:
            return np.take(array, keys["indices"], keys.get("axis", 0))


def taper_weights(shape, axis, width):
    index = np.arange(shape[axis])
    weights = np.ones(shape[axis])
    for distance, length in zip((index, index[::-1]), width):
        if length:
            weights *= np.minimum((distance + 0.5) / length, 1)
    return weights.reshape([-1] + [1] * (len(shape) - 1 - axis % len(shape)))


def commonest(array, axis):
    """The least of the commonest values. NaN is one value, and the greatest."""
    kept = [length for i, length in enumerate(array.shape) if i not in axis]
    bins = np.sort(np.moveaxis(array, axis, range(-len(axis), 0)).reshape(*kept, -1))
    first, second = bins[..., :, None], bins[..., None, :]
    votes = ((first == second) | ((first != first) & (second != second))).sum(-1)
    return np.take_along_axis(bins, votes.argmax(-1)[..., None], -1)[..., 0]


def bin_reduce(array, factor, method="mean"):
    factors = [1] * (array.ndim - len(factor)) + list(factor)
    whole = array[tuple(slice(n // f * f) for n, f in zip(array.shape, factors))]
    split = [length for n, f in zip(array.shape, factors) for length in (n // f, f)]
    function = commonest if method == "mode" else REDUCTIONS[method]
    return function(whole.reshape(split), axis=tuple(range(1, len(split), 2)))


def keeps_type(step):
    picks = step["op"] == "bin" and step.get("method") in ("min", "max", "mode")
    return picks or step["op"] in KEEP_TYPE


def bounds(estimate):
    return estimate.value - estimate.error, estimate.value + estimate.error


def propagate(function, *arguments):
    """For a function that is monotonic in each argument, whose extremes are then at corners."""
    value = np.asarray(function(*(argument.value for argument in arguments)))
    error = np.zeros(value.shape)
    for corner in itertools.product(*map(bounds, arguments)):
        other = function(*corner)
        agrees = (other == value) | (np.isnan(other) & np.isnan(value))
        gap = np.nan_to_num(abs(other - value), nan=np.inf, posinf=np.inf)
        error = np.maximum(error, np.where(agrees, 0, gap))
    for argument in arguments:
        if argument.error.shape == value.shape:
            error = np.where(np.isinf(argument.error), np.inf, error)
    return Estimate(value, error)


def is_wide(dtype):
    return dtype.itemsize > (4 if dtype.kind == "f" else 2)


def is_extreme(number):
    """Whether float32 overflows or underflows on it."""
    limits = np.finfo(np.float32)
    with np.errstate(all="ignore"):
        return 0 < abs(number) < np.inf and not limits.tiny <= abs(np.float32(number)) <= limits.max


def constants_of(step):
    yield from (float(step[key]) for key in ("value", "min", "max", "cval") if key in step)
    for low, high in (step[key] for key in ("from", "to") if key in step):
        yield from (low, high, high - low)


class Reference:
    def __init__(self, job, folder):
        self.job, self.folder = job, Path(folder)
        self.input_type = self.stored_type(job["input"])
        steps = job.get("step", [])
        asked = job["output"].get("dtype")
        self.asked_type = self.input_type if asked == "same" else asked and np.dtype(asked)
        wide = self.needs_float64(job["input"], steps) or (asked and is_wide(self.asked_type))
        result_type = np.dtype("float64" if wide else "float32")
        self.working = np.dtype("float64") if self.has_extreme_constant(steps) else result_type
        default_type = self.input_type if all(map(keeps_type, steps)) else result_type
        self.dtype = self.asked_type if asked else default_type
        copying = MOVES if "missing" in job["input"] else (*MOVES, *TRANSFORMS, "warp")
        marks = {job[table].get("missing") for table in ("input", "output")} - {None}
        self.copies_bits = (
            len(marks) < 2
            and (not is_mosaic(job["input"]) or copies_tiles(job["input"]))
            and self.dtype == self.input_type
            and all(
                step["op"] in copying and (step["op"] in MOVES or step.get("order") == 0)
                for step in steps
            )
            and not any(step.get("antialias") for step in steps)
        )

    def file_of(self, table):
        return self.folder / table.get("file", self.job["input"]["file"])

    def stored_type(self, table):
        if is_mosaic(table):
            return np.dtype(read_tiles(self.file_of(table), table["dataset"])[0].dtype.name)
        with h5py.File(self.file_of(table), "r") as file:
            return np.dtype(file[table["dataset"]].dtype.name)

    def sources_of(self, step):
        names = names_in(step["text"]) if "text" in step else {step.get("source")}
        return {name: table for name, table in self.job.get("source", {}).items() if name in names}

    def needs_float64(self, table, steps):
        def step_needs(step):
            if sources := self.sources_of(step).values():
                return any(self.needs_float64(s, s.get("steps", [])) for s in sources)
            if takes_positions(step):
                return False
            return step["op"] == "sum" or ("dataset" in step and is_wide(self.stored_type(step)))

        return is_wide(self.stored_type(table)) or any(map(step_needs, steps))

    def has_extreme_constant(self, steps):
        sources = [source for step in steps for source in self.sources_of(step).values()]
        return any(is_extreme(number) for step in steps for number in constants_of(step)) or any(
            self.has_extreme_constant(source.get("steps", [])) for source in sources
        )

    def rounded(self, value, error=0.0):
        """As the working type holds it."""
        value = np.asarray(value, np.float64)
        unit = np.finfo(self.working).eps * np.where(np.isfinite(value), abs(value), 0)
        return Estimate(value, np.asarray(error + unit))

    def load(self, table):
        if not is_mosaic(table):
            return self.as_read(read_dataset(self.file_of(table), table["dataset"]), table)
        tiles = read_tiles(self.file_of(table), table["dataset"])
        if copies_tiles(table):
            return self.as_read(blend_tiles(tiles, table["positions"], "last"), table)
        value, units = mosaic_with_error([self.as_read(tile, table).value for tile in tiles], table)
        return Estimate(value, units * float(np.finfo(self.working).eps))

    def as_read(self, stored, table):
        if self.copies_bits:
            return Estimate(stored.astype(self.dtype), np.zeros(stored.shape))
        value = stored.astype(np.float64)
        if "missing" in table:
            value[stored == table["missing"]] = np.nan
        is_rounded = stored.dtype.kind in "iu" and stored.itemsize == 8
        return self.rounded(value) if is_rounded else Estimate(value, np.zeros(value.shape))

    def pipeline(self, table, steps):
        data = self.load(table)
        for step in steps:
            if step["op"] == "rescale":
                step = step | {"to": step.get("to", self.natural_range(table))}
            data = self.step(data, **self.with_indices(table, step))
        return data

    def with_indices(self, table, step):
        if "where" not in step:
            return step
        path = posixpath.join(posixpath.dirname(table["dataset"]), step["where"])
        keys = read_dataset(self.file_of(table), path)
        return step | {"indices": np.flatnonzero(np.isin(keys, step["equals"]))}

    def operand(self, keys):
        if "source" in keys:
            source = self.job["source"][keys["source"]]
            return self.pipeline(source, source.get("steps", []))
        return self.load(keys) if "dataset" in keys else self.rounded(keys["value"])

    def positions(self, keys):
        in_float64 = copy.copy(self)
        in_float64.copies_bits = False
        return in_float64.operand(keys).value

    def arithmetic(self, data, op, operand):
        operand = Estimate(*(np.broadcast_to(part, data.value.shape) for part in operand))
        value, error = propagate(ARITHMETIC[op], data, operand)
        if op == "divide":
            may_be_zero = (operand.error > 0) & (operand.error >= abs(operand.value))
            error = np.where(may_be_zero, np.inf, error)
        return value, error

    def formula(self, data, keys):
        """Its functions must be monotonic in each argument, or else have exact arguments."""

        def estimate(value):
            if isinstance(value, float | np.ndarray):
                value = Estimate(np.asarray(value), abs(self.working.type(value) - np.array(value)))
            return Estimate(*(np.broadcast_to(part, data.value.shape) for part in value))

        def apply(function, arguments):
            arguments = [estimate(argument) for argument in arguments]
            if function is np.divide:
                return self.rounded(*self.arithmetic(arguments[0], "divide", arguments[1]))
            value, error = propagate(lambda *values: function(*values) * 1.0, *arguments)
            if function is np.where:  # A condition's bounds are 0 and 1 only if it is in doubt.
                error = np.where(arguments[0].error > 0, np.inf, error)
            is_truth = np.asarray(function(*[1.0] * len(arguments))).dtype == bool
            return Estimate(value, error + (0 if is_truth else 2 * self.rounded(value).error))

        names = built_in_names(data.value.shape) | {"v": data}
        names |= {name: self.operand({"source": name}) for name in self.sources_of(keys)}
        return estimate(evaluate_formula(keys["text"], names, apply))

    def natural_range(self, table):
        if table is self.job["input"] and self.dtype.kind in "iu":
            return np.iinfo(self.dtype).min, np.iinfo(self.dtype).max
        return 0, 1

    def rescale(self, data, keys):
        start, end = map(float, keys["to"])
        if "from" in keys:
            low, high = (self.rounded(limit) for limit in keys["from"])
        else:
            finite = data.value[np.isfinite(data.value)]
            if finite.size == 0:
                return data.value, np.where(np.isnan(data.value), data.error, np.inf)
            limits = np.percentile(finite, keys.get("percentiles", (0, 100)))
            low, high = (self.rounded(limit, data.error.max()) for limit in limits)
        span = self.rounded(high.value - low.value, low.error + high.error)
        if high.value == low.value:
            span = Estimate(np.array(1e-300), np.array(np.inf if data.error.any() else 0))
        above = self.rounded(*self.arithmetic(data, "subtract", low))
        share = self.rounded(*self.arithmetic(above, "divide", span))
        value, error = propagate(lambda x: start + np.clip(x, 0, 1) * (end - start), share)
        return value, error + 4 * self.rounded(max(abs(start), abs(end))).error

    def reduce(self, data, function):
        value, error = propagate(function, data)
        magnitude = abs(np.where(np.isfinite(data.value), data.value, 0))
        count = data.value.size // value.size
        error = error + count * np.finfo(np.float64).eps * function(magnitude)
        unknown = np.where(np.isinf(data.error), np.nan, 0)
        return value, np.where(np.isnan(function(unknown)), np.inf, error)

    def compute(self, data, op, keys):
        eps = float(np.finfo(self.working).eps)
        if op in SEPARABLE_FILTERS:
            return separable_filter(*data, eps, op, **keys)
        if op in MEDIAN_FILTERS:
            return median_step(*data, eps, op, **keys)
        if op in SORTING_STEPS:
            return sorting_step(*data, op, **keys)
        if takes_positions(keys | {"op": op}):
            return warp_step(*data, op, self.positions(keys), **keys)
        if keys.pop("antialias", False):
            data = antialias(*data, eps, **keys)
        if op in TRANSFORMS:
            return resample(*data, op, **keys)
        if op in ARITHMETIC:
            return self.arithmetic(data, op, self.operand(keys))
        if op in REDUCTIONS:
            axis = tuple(np.atleast_1d(keys["axis"]))
            return self.reduce(data, functools.partial(REDUCTIONS[op], axis=axis))
        match op:
            case "bin" if keys.get("method") == "mode":  # Any rounding may change the winner.
                is_unsure = bin_reduce(data.error, keys["factor"], "max") > 0
                return bin_reduce(data.value, **keys), np.where(is_unsure, np.inf, 0)
            case "bin":
                return self.reduce(data, functools.partial(bin_reduce, **keys))
            case "clip":
                return propagate(lambda x: np.clip(x, keys.get("min"), keys.get("max")), data)
            case "log":
                value, error = propagate(np.log, data)
                return value, error + 2 * self.rounded(value).error
            case "formula":
                return self.formula(data, keys)
            case "taper":
                weights = self.rounded(taper_weights(data.value.shape, **keys))
                return self.arithmetic(data, "multiply", weights)
            case "rescale":
                return self.rescale(data, keys)
        raise ValueError(f"no reference for {op}")

    def step(self, data, op, **keys):
        keys.pop("name", None)
        if op in MOVES:
            fill_error = 0 if self.copies_bits else self.rounded(keys.get("value", 0)).error
            error = move(data.error, op, **(keys | {"value": fill_error}))
            return Estimate(move(data.value, op, **keys), error)
        result = self.compute(data, op, keys)
        return Estimate(*result) if self.copies_bits else self.rounded(*result)


def evaluate(job, folder="."):
    """The expected output of a job, given as a dict, whose inputs are in `folder`."""
    reference = Reference(job, folder)
    with np.errstate(all="ignore"):
        value, error = reference.pipeline(job["input"], job.get("step", []))
    missing = job["output"].get("missing")
    return Expected(value, error, reference.dtype, reference.copies_bits, missing)


def round_half_away(value):
    """Adding a half to every value would round the largest 64-bit integers, and none is a tie."""
    nearest = np.rint(value)
    return np.where(abs(value - nearest) == 0.5, value + np.copysign(0.5, value), nearest)


def allowed_range(expected):
    """The lowest and highest right value of each voxel, once converted to the output's type."""
    value, error = expected.value.astype(np.longdouble), expected.error
    if expected.dtype.kind in "iu" or expected.missing is not None:
        value = np.where(np.isnan(value), expected.missing or 0, value)
    if expected.dtype.kind == "f":
        # NumPy takes a long double to float16 by way of float32, which rounds twice.
        ends = (value - error, value + error)
        return [end.astype(np.float64).astype(expected.dtype) for end in ends]
    limits = np.iinfo(np.uint8 if expected.dtype.kind == "b" else expected.dtype)
    ends = map(round_half_away, (value - error, value + error))
    return [np.clip(end, np.longdouble(limits.min), np.longdouble(limits.max)) for end in ends]


def assert_matches(actual, expected, label=""):
    assert actual.shape == expected.value.shape, label
    assert actual.dtype.name == expected.dtype.name, label
    if expected.copies_bits:
        sure = expected.error == 0
        assert_same_bits(np.where(sure, actual, expected.value), expected.value, label)
    with np.errstate(all="ignore"):
        low, high = allowed_range(expected)
        right = ((low <= actual) & (actual <= high)) | (np.isnan(low) & np.isnan(actual))
    is_wrong = ~right & np.isfinite(expected.error)
    if is_wrong.any():
        wrong = np.argwhere(is_wrong)
        at = tuple(wrong[0].tolist())
        raise AssertionError(
            f"{label}\n{len(wrong)} of {actual.size} voxels are wrong, first at {at}: "
            f"{actual[at]}, expected {expected.value[at]} within {expected.error[at]:.3g}"
        )
