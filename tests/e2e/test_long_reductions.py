"""A reduction that is larger than memory takes its source in parts, and gives the same bits."""

import json
from pathlib import Path
from signal import SIGKILL, SIGUSR1

import h5py
import numpy as np
import pytest

from cases import WHOLE, Case, Partition, check_cases, run_cases, step
from harness import assert_same_bits, job, random_data, read_dataset, write_dataset
from interpose import interpose, pieces

FRAME = (24, 40)
TIGHT = Partition(budget="96KiB")
SHARED = Partition(ranks=3, budget="128KiB", threads=1)
MIB = 1 << 20
FETCH = "fetch */in.h5"


def uneven_data(shape, dtype="float32"):
    """Values of so many magnitudes that any other order of additions rounds differently."""
    scale = np.exp2(np.random.default_rng(1).integers(-40, 40, shape))
    return (random_data(shape, "float64") * scale).astype(dtype)


def sum_in_groups(data, axis=0):
    """Adds up groups of 32 in order, then groups of their totals, until one total is left."""
    values = np.moveaxis(data, axis, 0).astype("float64")
    while len(values) > 1:
        groups = (values[first : first + 32] for first in range(0, len(values), 32))
        values = np.stack([np.cumsum(group, axis=0)[-1] for group in groups])
    return values[0]


def in_chunks(data, steps, axis=0, length=1, **tables):
    chunks = (*data.shape[:axis], length, *data.shape[axis + 1 :])
    return Case(data, steps, storage={"chunks": chunks, "compression": "gzip"}, **tables)


def plan_of(volproc, tables, *words):
    return json.loads(volproc.run("plan", tables, "--json", *words).stdout)


def has_parts(plan):
    return any(each["parts"] > 1 for each in plan["passes"])


def assert_in_parts(volproc, case, partition=TIGHT):
    case.write(volproc.folder / "planned.h5")
    assert has_parts(plan_of(volproc, partition.job(case, "planned.h5", "unused.h5"))), str(case)


@pytest.mark.parametrize("partition", [TIGHT, SHARED], ids=["tight", "shared"])
def test_sums_keep_their_order(volproc, partition):
    # Chunks of 3 and 5 put the ends of parts within groups, and 1025 leaves groups of one.
    layouts = [(0, 1, 1025), (0, 3, 1100), (0, 5, 67), (1, 1, 200), (2, 2, 333)]
    cases = []
    for axis, length, count in layouts:
        data = uneven_data((*FRAME[:axis], count, *FRAME[axis:]))
        cases.append(in_chunks(data, [step("sum", axis=axis)], axis, length))
        assert_in_parts(volproc, cases[-1])
    outcomes, _ = run_cases(volproc, cases, partition)
    for case, outcome, (axis, _, _) in zip(cases, outcomes, layouts):
        assert_same_bits(outcome.data, sum_in_groups(case.data, axis), str(case))


def test_each_chunk_is_decoded_once_with_no_scratch(volproc):
    case = in_chunks(uneven_data((70, 128, 256)), [step("sum", axis=0)], length=3)
    (outcome,), _ = run_cases(volproc, [case], Partition(budget="3MiB"))
    assert_same_bits(outcome.data, sum_in_groups(case.data))
    assert outcome.record["bytes_read"] <= case.data.nbytes
    assert outcome.record["bytes_written"] == outcome.data.nbytes


def test_every_method_and_type(volproc):
    shape = (150, *FRAME)
    spotted = uneven_data(shape)
    spotted[[0, 31, 32, 149], 0, [0, 1, 2, 3]] = np.nan
    spotted[[5, 100], 1, 0] = np.inf, -np.inf
    spotted[:, 2, 0], spotted[70:, 2, 0] = -0.0, 0.0
    volumes = [spotted, random_data(shape, "uint16"), random_data(shape, "int32")]
    methods = ("sum", "mean", "min", "max")
    cases = [in_chunks(data, [step(op, axis=0)]) for data in volumes for op in methods]
    assert_in_parts(volproc, cases[-1])
    check_cases(volproc, cases, (WHOLE, TIGHT, SHARED))


def test_steps_and_operands_around_the_reduction(volproc):
    data = random_data((200, *FRAME), "uint16")
    mean = step("mean", axis=0)
    others = {"flat": random_data(FRAME) + 200, "darks": random_data((70, *FRAME), "uint16", 1)}
    dark = {"dark": {"dataset": "/darks", "steps": [mean]}}
    divide = step("divide", dataset="/flat")
    cases = [
        in_chunks(data, [step("subtract", source="dark"), divide, mean], sources=dark),
        in_chunks(data, [mean, divide, step("transpose", axes=[1, 0]), step("flip", axis=0)]),
        in_chunks(data, [step("flip", axis=0), step("rotate", angle=20), step("max", axis=0)]),
        in_chunks(data, [mean, step("rotate", angle=20), step("pad", width=[[30, 0], [0, 2]])]),
        in_chunks(data, [step("crop", region="7:190"), step("bin", factor=[61, 1, 1])]),
        in_chunks(data, [step("sum", axis=[0, 2])]),
        in_chunks(data, [mean], output={"dtype": "uint8", "io": "collective"}),
        in_chunks(data, [mean], output={"chunks": [8, 8], "compression": "gzip"}),
    ]
    for case in cases:
        case.datasets = others
        assert_in_parts(volproc, case)
    check_cases(volproc, cases, (WHOLE, TIGHT, SHARED))


@pytest.mark.parametrize(("signal", "status"), [(SIGUSR1, 75), (SIGKILL, -SIGKILL)])
def test_a_run_that_ends_within_a_block_continues(volproc, signal, status):
    data = uneven_data((1200, *FRAME))
    write_dataset("in.h5", data, chunks=(1, *FRAME), compression="gzip")
    run = {"host_memory": "96KiB", "device_memory": "96KiB", "threads": 1}
    tables = job([step("bin", factor=[300, 1, 1], method="sum")], run=run)
    assert has_parts(plan_of(volproc, tables))
    volproc.run(tables, "--set", 'output.file="whole.h5"', env=interpose(FETCH, log="fetches"))

    within_third_bin = int(0.57 * len(Path("fetches").read_text().splitlines()))
    stopped = volproc.run(
        tables, env=interpose(FETCH, within_third_bin, signal=signal), status=status
    )
    record = volproc.run(tables, ranks=2).outputs["out.h5"]
    assert_same_bits(read_dataset("out.h5"), read_dataset("whole.h5"))
    assert pieces() == ["out.h5"]
    if signal == SIGUSR1:  # It did not wait for the third bin, and it kept the first two.
        size = Path("in.h5").stat().st_size
        assert stopped.outputs["out.h5"]["bytes_read"] < 0.7 * size
        assert record["bytes_read"] < 0.55 * size


def plan_of_a_mean(volproc, frames, ranks, memory, threads=8, backend="cpu"):
    with h5py.File("in.h5", "w") as file:
        shape = (frames, 2048, 2048)
        file.create_dataset("data", shape, "uint16", chunks=(1, *shape[1:]), compression="gzip")
    run = {"host_memory": memory, "device_memory": memory, "threads": threads, "backend": backend}
    return plan_of(volproc, job([step("mean", axis=0)], run=run), "--ranks", ranks)


@pytest.mark.parametrize(
    ("frames", "ranks", "memory", "most_results"),
    [
        (2000, 1, "4GiB", 0),
        (2000, 1, "256MiB", 2),
        (2000, 3, "4GiB", 10),
        (2000, 64, "4GiB", 64),
        (30_000, 64, "4GiB", 132),
        (100_000, 1, "4GiB", 6),
        (100_000, 1, "256MiB", 6),
        (100_000, 8, "4GiB", 20),
        (1_000_000, 3, "4GiB", 10),
    ],
)
def test_full_size_plans_store_totals_and_never_frames(
    volproc, frames, ranks, memory, most_results
):
    plan = plan_of_a_mean(volproc, frames, ranks, memory)
    assert plan["scratch_bytes"] <= most_results * 32 * MIB
    assert plan["passes"][0]["bytes_decoded"] == pytest.approx(frames * 8 * MIB)
    assert plan["passes"][0]["imbalance"] < 1.1

    # A GPU decodes faster than totals are written, so two ranks may decode a frame to save some.
    plan = plan_of_a_mean(volproc, frames, ranks, memory, backend="cuda")
    assert plan["scratch_bytes"] <= most_results * 32 * MIB
    assert plan["passes"][0]["bytes_decoded"] <= min(ranks, 2) * frames * 8 * MIB * 1.001


@pytest.mark.parametrize("frames", [20, 40, 64, 100, 150])
def test_a_short_mean_on_one_thread_does_not_copy_its_frames(volproc, frames):
    assert plan_of_a_mean(volproc, frames, 1, "4GiB", threads=1)["scratch_bytes"] <= 2 * 32 * MIB
