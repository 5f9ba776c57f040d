"""Jobs that need only part of their input: their values, and the bytes that a run reads."""

import h5py
import numpy as np
import pytest

from cases import Case, check_cases, run_cases, step
from harness import assert_same_bits, job, random_data, read_dataset, write_dataset

SHAPE = (45, 12, 20)
SELECTIONS = [
    step("crop", region="3::7"),
    step("crop", region="::-9, 1::5"),
    step("take", indices=[40, 41, 44, 2, 2, 17, 0]),
    step("take", indices=[*range(21, 45), *range(21)]),
    step("take", indices=[i * 16 % 45 for i in range(45)]),
    step("take", axis=1, indices=[11, 0, 1, 9]),
]
BEFORE = [
    [],
    [
        step("crop", region="::-1, ::-1"),
        step("subtract", dataset="/other"),
        step("taper", axis=0, width=[5, 9]),
    ],
    [step("pad", width=[[0, 0], [0, 0], [2, 1]]), step("bin", factor=[2])],
    [step("take", indices=[*range(44, 0, -1), 30]), step("rotate", angle=20, order=3)],
]
AFTER = [
    step("mean", axis=0),
    step("bin", factor=[2, 2, 2]),
    step("zoom", factor=[1.5, 0.5, 1]),
    step("rescale", percentiles=[5, 95]),
    step("rotate", angle=30, about=[1, 1, 1]),
]


@pytest.mark.parametrize("chunks", [(1, 12, 20), (4, 5, 8)])
def test_selections_between_other_steps(volproc, chunks):
    data, other = random_data(SHAPE, "uint16"), random_data(SHAPE, seed=1)
    storage = {"chunks": chunks, "compression": "gzip"}
    jobs = [[*before, selection] for before in BEFORE for selection in SELECTIONS]
    cases = [
        Case(data, [*steps, AFTER[n % len(AFTER)]], datasets={"/other": other}, storage=storage)
        for n, steps in enumerate(jobs)
    ]
    check_cases(volproc, cases)


@pytest.mark.parametrize("depth", [None, 1, 4])
def test_a_run_reads_each_chunk_that_it_needs_once_and_no_other(volproc, depth):
    """The chunks are not compressed, and small enough to be read whole."""
    frame = (256, 128) if depth is None else (32, 64)
    data = random_data((120, *frame), "uint16")
    storage = {"chunks": (depth, *frame)} if depth else {}
    listed = [100, 101, 7, 55, 55, 6]
    selections = [
        (step("crop", region="::20"), range(0, 120, 20)),
        (step("take", indices=listed), listed),
    ]
    cases = [Case(data, [it, step("max", axis=0)], storage=storage) for it, _ in selections]
    for outcome, (_, frames) in zip(run_cases(volproc, cases)[0], selections):
        assert_same_bits(outcome.data, data[list(frames)].max(axis=0))
        layers = {index // (depth or 1) for index in frames}
        assert outcome.record["bytes_read"] == len(layers) * (depth or 1) * data[0].nbytes


def test_parts_of_virtual_joined_and_stock_filtered_inputs(volproc):
    data = random_data(SHAPE, "int32") // 4
    write_dataset("stock.h5", data, chunks=(2, 5, 20), scaleoffset=0)
    layout = h5py.VirtualLayout(SHAPE, data.dtype)
    for n, third in enumerate(np.split(data, 3)):
        write_dataset(f"third{n}.h5", third, chunks=(2, 12, 20))
        layout[15 * n : 15 * n + 15] = h5py.VirtualSource(f"third{n}.h5", "data", third.shape)
    with h5py.File("virtual.h5", "w") as file:
        file.create_virtual_dataset("data", layout)
    inputs = ["stock.h5", "virtual.h5", {"file": "third*.h5", "join": "concatenate"}]
    indices = [44, 14, 15, 0, 31, 30]
    steps = [step("take", indices=indices), step("crop", region=":, ::6")]
    volproc.run(*(job(steps, input, f"out{n}.h5") for n, input in enumerate(inputs)))
    for n, input in enumerate(inputs):
        assert_same_bits(read_dataset(f"out{n}.h5"), data[indices, ::6], str(input))
