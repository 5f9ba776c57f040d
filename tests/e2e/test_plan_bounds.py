"""Plans of random, ordinary jobs at full size read little more than the chunks that they need.

The inputs are declared but hold no chunks, so they take no room. Which chunks an output needs is
worked out here with NumPy, from the job alone.
"""

import json
import os
import random
from dataclasses import dataclass, field

import numpy as np
import pytest

from cases import step
from harness import job, write_dataset
from reference_resample import rotate_transform

ROUNDS = int(os.environ.get("VOLPROC_TEST_ROUNDS", 1))
JOBS_A_SEED = 20
OBLIQUE = {"angle": 30, "about": [1, 1, 1]}
RUN = {"threads": 8, "host_memory": "4GiB", "device_memory": "8GiB"}


@dataclass
class Draw:
    """A job on uint16, and for each axis of its data so far, the input's index of each place."""

    shape: tuple
    chunks: tuple
    origins: list = field(repr=False)
    steps: list = field(default_factory=list)
    # Some of the places that a rotation reads. Without one, all are read.
    samples: np.ndarray | None = field(default=None, repr=False)

    @classmethod
    def start(cls, shape, chunks):
        return cls(shape, chunks, [np.arange(length) for length in shape])

    @property
    def lengths(self):
        return tuple(len(origin) for origin in self.origins)

    def crop(self, *slices):
        text = ", ".join(f"{it.start or ''}:{it.stop or ''}:{it.step or 1}" for it in slices)
        self.steps.append(step("crop", region=text))
        self.origins[: len(slices)] = [origin[it] for origin, it in zip(self.origins, slices)]

    def take(self, indices):
        self.steps.append(step("take", indices=[int(index) for index in indices]))
        self.origins[0] = self.origins[0][indices]

    def bin(self, factor):
        self.steps.append(step("bin", factor=[factor] * 3))
        self.origins = [origin[: len(origin) // factor * factor] for origin in self.origins]

    def grid_places(self, axis):
        """About two for each chunk along the axis."""
        length = self.lengths[axis]
        chunks = len(np.unique(self.origins[axis] // self.chunks[axis]))
        return np.linspace(0, length - 1, min(length, max(16, 2 * chunks))).round()

    def rotate(self, only_slice=None, **keys):
        """Traces a grid of output voxels back. Leaving out the rest can only lower the bound."""
        transform = rotate_transform(self.lengths, **keys)
        grid = [self.grid_places(axis) for axis in range(3)]
        self.steps.append(step("rotate", **keys))
        if only_slice is not None:
            grid = [[only_slice], *(np.arange(0, length, 4) for length in self.lengths[1:])]
            self.steps.append(step("crop", region=str(only_slice)))
        points = np.stack(np.meshgrid(*grid, indexing="ij")).reshape(3, -1).astype(float)
        points[transform.axes] = (
            transform.matrix @ points[transform.axes] + transform.offset[:, None]
        )
        is_inside = ((points >= 0) & (points <= np.array(self.lengths)[:, None] - 1)).all(axis=0)
        self.samples = points[:, is_inside].round().astype(int)

    def needed_bytes(self):
        """A lower bound on the chunks that the output needs, as their share of the input."""
        counts = -(-np.array(self.shape) // self.chunks)
        is_needed = np.zeros(counts, bool)
        layers = [origin // depth for origin, depth in zip(self.origins, self.chunks)]
        if self.samples is None:
            is_needed[np.ix_(*map(np.unique, layers))] = True
        else:
            is_needed[tuple(layer[places] for layer, places in zip(layers, self.samples))] = True
        return is_needed.mean() * 2 * np.prod(self.shape, dtype=float)

    def plan(self, volproc, backend="cpu", ranks=1, **run):
        write_dataset(
            "in.h5", None, shape=self.shape, dtype="uint16", chunks=self.chunks, compression="gzip"
        )
        tables = job(self.steps, run=RUN | {"backend": backend} | run)
        shown = json.loads(volproc.run("plan", tables, "--json", "--ranks", ranks).stdout)
        os.remove("in.h5")
        return shown


def input_bytes_decoded(shown):
    """Of the passes that read the input and not a scratch file."""
    passes = [it for it in shown["passes"] if not all(read["scratch"] for read in it["reads"])]
    return sum(it["bytes_decoded"] for it in passes)


def draw_selection(draw, dice):
    frames, depth = draw.lengths[0], draw.chunks[0]
    match dice.choice(["all", "region", "stride", "strides", "list", "groups", "roll", "shuffle"]):
        case "region":
            starts = [dice.randrange(length - 300) for length in draw.lengths]
            draw.crop(*(slice(start, start + dice.randint(100, 300)) for start in starts))
        case "stride":
            draw.crop(slice(None, None, dice.choice([2, 10, 100, -50])))
        case "strides":
            draw.crop(
                slice(dice.randrange(50), None, 75), slice(None, None, 4), slice(None, None, 4)
            )
        case "list":
            draw.take(sorted(dice.sample(range(frames), 20)))
        case "groups":  # Such as the flat fields of a scan.
            starts = dice.sample(range(0, frames - 20, 200), 3)
            draw.take([start + n for start in starts for n in range(20)])
        case "roll":
            draw.take(np.roll(np.arange(frames), dice.randrange(1, frames)))
        case "shuffle":
            edges = np.flatnonzero(np.diff(draw.origins[0] // depth)) + 1
            layers = np.split(np.arange(frames), edges)
            draw.take(np.concatenate(dice.sample(layers, len(layers))))


def draw_job(dice):
    side = dice.choice([1024, 2048, 2560])
    shape = (dice.choice([1500, 1801, 3000]), dice.choice([1024, 2160]), side)
    chunks = dice.choice(
        [(1, *shape[1:]), (1, *shape[1:]), (1, 256, 256), (8, 512, side), (64, 64, 64)]
    )
    draw = Draw.start(shape, chunks)
    if dice.random() < 0.3:
        draw.steps += [step("subtract", value=100), step("log")]
    if dice.random() < 0.3:
        draw.steps.append(step("flip", axis=0))
        draw.origins[0] = draw.origins[0][::-1]
    draw_selection(draw, dice)
    match dice.choice(["none", "reduce", "reduce", "bin", "zoom", "rotate", "reslice", "oblique"]):
        case "reduce":
            draw.steps.append(
                step(dice.choice(["mean", "max", "sum"]), axis=dice.choice([0, 0, 1, 2]))
            )
        case "bin":
            draw.bin(dice.choice([2, 4]))
        case "zoom":  # From a half upwards, linear interpolation uses every place.
            draw.steps.append(step("zoom", factor=[dice.choice([0.5, 0.75, 1.5])] * 3))
        case "rotate":
            draw.rotate(angle=dice.choice([0.3, 30]))
        case "reslice":
            draw.steps.append(step("transpose", axes=[1, 0, 2]))
        case "oblique" if draw.lengths[0] >= 100:
            draw.rotate(**OBLIQUE)
    return draw


@pytest.mark.parametrize("seed", range(3 * ROUNDS))
def test_random_plans_keep_near_the_chunks_that_they_need(volproc, seed):
    dice = random.Random(seed)
    excesses = []
    for _ in range(JOBS_A_SEED):
        draw = draw_job(dice)
        shown = draw.plan(volproc, dice.choice(["cpu", "cuda"]), dice.choice([1, 1, 4]))
        needed = draw.needed_bytes()
        excess = input_bytes_decoded(shown) / needed
        # A plan's reads are an estimate. A small job may decode again, to keep all threads busy.
        assert 0.9 <= excess <= (2.5 if needed > 4 * 2**30 else 5), draw
        # A scratch file may hold the needed voxels as float32, which is twice their size.
        assert shown["scratch_bytes"] <= 2.5 * needed, draw
        excesses.append(excess)
    assert np.median(excesses) <= 1.1


def frame_stack(depth=1):
    return Draw.start((2000, 2048, 2048), (depth, 2048, 2048))


@pytest.mark.parametrize("backend", ["cpu", "cuda"])
@pytest.mark.parametrize(
    "later", [step("mean", axis=0), step("bin", factor=[2, 2, 2]), step("zoom", factor=[0.5] * 3)]
)
def test_strides_and_tables_survive_a_later_step(volproc, backend, later):
    strided, listed = frame_stack(), frame_stack()
    strided.crop(slice(None, None, 100))
    listed.take([n * n * 5 for n in range(20)])
    for draw in (strided, listed):
        draw.steps.append(later)
        shown = draw.plan(volproc, backend)
        assert shown["scratch_bytes"] == 0
        assert input_bytes_decoded(shown) == pytest.approx(draw.needed_bytes(), rel=0.25)


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("frames", [slice(1000), slice(None, None, 2)], ids=["range", "stride"])
def test_a_mean_of_some_frames_on_few_threads_does_not_copy_them(volproc, frames, threads):
    draw = frame_stack()
    draw.crop(frames)
    draw.steps.append(step("mean", axis=0))
    assert draw.plan(volproc, threads=threads)["scratch_bytes"] == 0


@pytest.mark.parametrize("depth", [1, 8])
def test_a_permutation_of_whole_chunks_needs_no_copy(volproc, depth):
    layers = np.arange(2000).reshape(-1, depth)
    for order in (np.roll(layers, 100, axis=0), np.random.default_rng(0).permutation(layers)):
        draw = frame_stack(depth)
        draw.take(order.ravel())
        shown = draw.plan(volproc)
        assert shown["scratch_bytes"] == 0
        assert input_bytes_decoded(shown) == pytest.approx(draw.needed_bytes())


@pytest.mark.parametrize("backend", ["cpu", "cuda"])
def test_one_oblique_slice_needs_no_copy(volproc, backend):
    """The box around the slice is larger than the budget, so most frames are decoded twice."""
    draw = frame_stack()
    draw.rotate(only_slice=1000, **OBLIQUE)
    shown = draw.plan(volproc, backend)
    assert shown["scratch_bytes"] == 0
    assert 1 <= input_bytes_decoded(shown) / draw.needed_bytes() <= 2.5


@pytest.mark.parametrize("backend", ["cpu", "cuda"])
@pytest.mark.parametrize(
    ("frames", "order", "ranks", "budget"),
    [
        (2000, 1, 1, "256MiB"),
        (2000, 1, 16, "256MiB"),
        (2000, 0, 1, "128MiB"),
        (900, 3, 1, "256MiB"),
    ],
)
def test_nor_does_it_under_a_small_budget(volproc, backend, frames, order, ranks, budget):
    draw = Draw.start((frames, 2048, 2048), (1, 2048, 2048))
    draw.steps += [step("subtract", value=100), step("rotate", order=order, **OBLIQUE)]
    draw.steps.append(step("crop", region=str(frames // 2)))
    shown = draw.plan(volproc, backend, ranks, host_memory=budget, device_memory=budget)
    assert shown["scratch_bytes"] <= 2048 * 2048 * 4
    assert input_bytes_decoded(shown) <= (25 if order == 3 else 10) * draw.needed_bytes()
