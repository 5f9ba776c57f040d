"""Outputs that the device encodes: their voxels, their sizes, their budgets and their continuation.

Under --backend cuda the card encodes, and otherwise the simulated GPU does.
"""

import errno
import json
from pathlib import Path
from signal import SIGKILL, SIGUSR1

import h5py
import numpy as np
import pytest

from cases import step
from harness import (
    assert_same_bits,
    job,
    need_hdf5plugin,
    random_data,
    read_dataset,
    real_file,
    write_dataset,
)
from interpose import interpose, pieces
from reference import assert_matches, evaluate

COMPRESSIONS = ["gzip", "zstd", "bitshuffle-lz4"]
ON_CORES = {"VOLPROC_CODECS": "cores"}
BY_COST = {"VOLPROC_CODECS": None}
FLIP = [step("flip", axis=0)]
SHAPE = (48, 96, 128)


@pytest.fixture(params=COMPRESSIONS)
def compression(request):
    if request.param != "gzip":
        need_hdf5plugin()
    return request.param


def counts(shape=SHAPE, mean=40.0, dtype="uint16"):
    return np.random.default_rng(1).poisson(mean, shape).astype(dtype)


def periodic(shape=SHAPE):
    """Noise that repeats after 5,001 voxels. Only a search for distant repeats compresses it."""
    return np.resize(random_data(5001, "uint16"), shape)


def compressing(steps=FLIP, compression="gzip", memory=None, file="out.h5", **output):
    output = {"file": file, "dtype": "same", "compression": compression} | output
    return job(steps, output=output, run={"host_memory": memory, "device_memory": memory})


def encoded(result):
    """How many chunks the CPU and the GPU encoded."""
    (output,) = result.report["outputs"]
    return output["encoded"]["cpu"]["chunks"], output["encoded"]["gpu"]["chunks"]


def stored_bytes(file):
    with h5py.File(file) as handle:
        return handle["data"].id.get_storage_size()


def plan_of(volproc, tables, **options):
    return json.loads(volproc.run("plan", tables, "--json", **options).stdout)["passes"][-1]


@pytest.mark.parametrize(
    ("dtype", "steps", "chunks", "ranks"),
    [("uint8", FLIP, [16, 32, 100], 1), ("float32", [], [20, 50, 50], 2), ("int64", FLIP, None, 1)],
)
def test_stock_readers_get_the_voxels(device_volproc, compression, dtype, steps, chunks, ranks):
    data = counts(dtype=dtype)
    write_dataset("in.h5", data)
    result = device_volproc.run(compressing(steps, compression, chunks=chunks), ranks=ranks)
    assert_same_bits(read_dataset("out.h5"), data[::-1] if steps else data)
    with h5py.File("out.h5") as handle:
        assert sum(encoded(result)) == handle["data"].id.get_num_chunks()
    assert encoded(result)[1] > 0
    assert result.outputs["out.h5"]["bytes_written"] >= stored_bytes("out.h5")


def test_only_compressed_bytes_come_back(device_volproc):
    write_dataset("in.h5", counts())
    result = device_volproc.run(compressing(chunks=[8, 96, 128], shuffle=False))
    assert_same_bits(read_dataset("out.h5"), counts()[::-1])
    assert result.report["phases"]["download"]["bytes"] == 0
    assert result.report["phases"]["encode"]["bytes"] == counts().nbytes
    assert result.stdout.endswith("Encoded 6 chunks (1.1 MiB) on the GPU.\n")


@pytest.mark.parametrize("data", [counts(mean=200), periodic()], ids=["kept", "downloaded"])
def test_losses_are_counted_once(device_volproc, data):
    write_dataset("in.h5", data)
    tables = compressing(memory="1MiB", dtype="uint8", chunks=[4, 96, 128])
    tables["step"] = [step("subtract", value=0 if data.max() < 1000 else 30000)]
    wanted = data.astype(int) - tables["step"][0]["value"]
    result = device_volproc.run(tables)
    assert_same_bits(read_dataset("out.h5"), wanted.clip(0, 255).astype("uint8"))
    assert result.outputs["out.h5"]["saturated"] == np.sum(wanted != wanted.clip(0, 255))


def test_the_result_of_a_long_reduction(device_volproc):
    data = counts((200, 64, 96))
    write_dataset("in.h5", data, chunks=(1, 64, 96))
    tables = compressing([step("max", axis=0)], memory="512KiB", chunks=[64, 96])
    assert plan_of(device_volproc, tables)["parts"] > 1
    assert encoded(device_volproc.run(tables)) == (0, 1)
    assert_same_bits(read_dataset("out.h5"), data.max(axis=0))


def test_a_pass_that_only_copies_from_scratch(device_volproc):
    write_dataset("in.h5", counts(mean=1000))
    steps = [step("rotate", angle=40, axes=[0, 1], mode="reflect")]
    tables = compressing(steps, memory="300KiB", chunks=[1, 96, 128])
    assert plan_of(device_volproc, tables)["kernels"] == []
    assert encoded(device_volproc.run(tables)) == (0, 48)
    assert_matches(read_dataset("out.h5"), evaluate(tables, Path()))


def test_spools_and_a_preview(device_volproc):
    write_dataset("in.h5", counts())
    tables = compressing(chunks=[8, 48, 128], io="collective", preview="gpu.png")
    assert encoded(device_volproc.run(tables, ranks=3)) == (0, 12)
    assert_same_bits(read_dataset("out.h5"), counts()[::-1])
    device_volproc.run(compressing(file="cores.h5", preview="cores.png"), env=ON_CORES)
    assert Path("gpu.png").read_bytes() == Path("cores.png").read_bytes()


def test_a_block_is_placed_by_several_workers(device_volproc):
    data = random_data((28, 256, 256), "float32")
    write_dataset("in.h5", data)
    result = device_volproc.run(compressing(chunks=[3, 256, 200]), env={"VOLPROC_ONE_BLOCK": 1})
    assert encoded(result) == (0, 20)
    assert_same_bits(read_dataset("out.h5"), data[::-1])


@pytest.mark.parametrize("level", [0, 2])
def test_other_levels_stay_on_the_cores(device_volproc, level):
    write_dataset("in.h5", counts())
    assert encoded(device_volproc.run(compressing(chunks=[8, 96, 128], level=level))) == (6, 0)


def test_the_planner_chooses_by_size(device_volproc):
    for shape, encoder in [((64, 64, 64), "cpu"), ((1024, 1024, 1024), "gpu")]:
        with h5py.File("in.h5", "w") as handle:
            handle.create_dataset("data", shape, "float32")
        for steps in FLIP, []:
            assert plan_of(device_volproc, compressing(steps), env=BY_COST)["encoder"] == encoder
    assert "  encode   on the GPU\n" in device_volproc.run("plan", compressing()).stdout
    assert plan_of(device_volproc, compressing(), env=ON_CORES)["encoder"] == "cpu"
    assert plan_of(device_volproc, job(FLIP))["encoder"] is None


def test_a_tight_budget_means_the_cores(device_volproc):
    write_dataset("in.h5", counts())
    sites = set()
    for kibibytes in 200, 500, 1500:  # A chunk takes 96 KiB.
        tables = compressing(memory=f"{kibibytes}KiB", chunks=[4, 96, 128])
        planned = plan_of(device_volproc, tables)
        assert planned["kernels"]
        result = device_volproc.run(tables, "--overwrite")
        assert_same_bits(read_dataset("out.h5"), counts()[::-1])
        assert encoded(result) == ((0, 12) if planned["encoder"] == "gpu" else (12, 0))
        for side in "host", "device":
            peak = result.report["per_rank"][0][f"peak_{side}_bytes"]
            assert peak <= planned[f"{side}_bytes"] <= kibibytes << 10
        sites.add(planned["encoder"])
    assert sites == {"cpu", "gpu"}


@pytest.mark.parametrize(
    ("first", "then", "signal"),
    [({}, ON_CORES, SIGUSR1), (ON_CORES, {}, SIGUSR1), ({}, {}, SIGKILL)],
    ids=["gpu-cpu", "cpu-gpu", "killed"],
)
def test_either_encoder_continues_the_other(device_volproc, first, then, signal):
    write_dataset("in.h5", counts(), chunks=(1, 96, 128))
    tables = compressing(memory="256KiB", chunks=[1, 96, 128])
    env = first | interpose("fetch */in.h5", 5, 0, signal=signal)
    env["VOLPROC_JOURNAL_SECONDS"] = 0.001
    stopped = device_volproc.run(tables, env=env, status=75 if signal == SIGUSR1 else -SIGKILL)
    result = device_volproc.run(tables, env=then, ranks=2)
    assert_same_bits(read_dataset("out.h5"), counts()[::-1])
    assert pieces() == ["out.h5"]
    if signal == SIGUSR1:
        assert sorted(np.add(encoded(stopped), encoded(result)) > 0) == [True, True]
        assert sum(encoded(stopped)) + sum(encoded(result)) == 48


def test_a_full_disk_is_reported_and_the_run_continues(device_volproc):
    write_dataset("in.h5", counts())
    tables = compressing(memory="256KiB", chunks=[1, 96, 128])
    env = interpose("write *.partial", 20, errno=errno.ENOSPC)
    failed = device_volproc.run(tables, env=env, status=1)
    assert failed.stderr.count("No space left on device") == 1
    assert device_volproc.run(tables).outputs["out.h5"]["blocks_resumed"] > 0
    assert_same_bits(read_dataset("out.h5"), counts()[::-1])


def smooth():
    z, y, x = np.indices(SHAPE, "float32")
    return np.sin(x / 20) * np.cos(y / 30) + z


def labels():
    z, y, x = np.indices(SHAPE)
    return (np.hypot(x - 60, np.hypot(y - 40, z - 20)) // 9).astype("uint32")


def interleaved():
    data = random_data(SHAPE, "uint16")
    data[np.arange(SHAPE[0]) // 2 % 3 == 1] = periodic((SHAPE[0] // 3, *SHAPE[1:]))
    return data


def strewn():
    """One chunk in seven is periodic, and there are too many chunks for all to be sampled."""
    data = random_data((700, 128, 256), "uint16")
    data[np.repeat(np.random.default_rng(2).random(350) < 1 / 7, 2)] = periodic((128, 256))
    return data


SPECIMENS = {
    "sparse": lambda: counts(mean=0.01),
    "labels": labels,
    "smooth": smooth,
    "zeros": lambda: np.zeros(SHAPE, "uint16"),
    "periodic": periodic,
    "turns periodic": lambda: np.concatenate([random_data(SHAPE, "uint16"), periodic()]),
    "interleaved": interleaved,
    "tooth": lambda: read_dataset(real_file("tomopy_tooth.h5"), "/exchange/data"),
    "mri": lambda: read_dataset(real_file("bdv_mri-stack.h5"), "/t00000/s00/0/cells"),
}


@pytest.mark.parametrize("specimen", SPECIMENS)
def test_size_is_near_what_the_cores_give(device_volproc, compression, specimen):
    data = SPECIMENS[specimen]()
    write_dataset("in.h5", data)
    options = {"compression": compression, "chunks": [2, *data.shape[1:]], "memory": "2MiB"}
    device_volproc.run(compressing([], **options))
    device_volproc.run(compressing([], file="cores.h5", **options), env=ON_CORES)
    assert_same_bits(read_dataset("out.h5"), data)
    assert stored_bytes("out.h5") <= 1.06 * stored_bytes("cores.h5")


@pytest.mark.parametrize("codec", ["gzip", "zstd"])
def test_a_background_that_every_frame_shares_stays_on_the_device(device_volproc, codec):
    if codec == "zstd":
        need_hdf5plugin()
    data = random_data((32, 16, 512))
    data[:, :, :300] = data[0, :, :300]
    write_dataset("in.h5", data)
    options = {"compression": codec, "chunks": [16, 16, 512], "memory": "8MiB"}
    result = device_volproc.run(compressing([], **options))
    device_volproc.run(compressing([], file="cores.h5", **options), env=ON_CORES)
    assert_same_bits(read_dataset("out.h5"), data)
    assert encoded(result) == (0, 2)
    assert stored_bytes("out.h5") <= 1.06 * stored_bytes("cores.h5")


def test_poor_chunks_among_good_ones_are_found(device_volproc):
    data = strewn()
    write_dataset("in.h5", data)
    options = {"chunks": [2, 128, 256], "memory": "4MiB"}
    device_volproc.run(compressing([], **options))
    device_volproc.run(compressing([], file="cores.h5", **options), env=ON_CORES)
    assert_same_bits(read_dataset("out.h5"), data)
    assert stored_bytes("out.h5") <= 1.06 * stored_bytes("cores.h5")


def test_the_device_takes_over_again_when_the_data_suits_it(device_volproc):
    data = np.concatenate([periodic(), counts()])
    write_dataset("in.h5", data)
    tables = compressing([], memory="1MiB", chunks=[4, 96, 128])
    plan = plan_of(device_volproc, tables)
    on_cores, on_device = encoded(device_volproc.run(tables))
    assert_same_bits(read_dataset("out.h5"), data)
    # Blocks in flight may be judged before the sample of the first good one has come back.
    overtaking = (plan["slots"] - 1) * plan["block"][0] // 4
    assert on_cores + on_device == 24 and 0 < 12 - overtaking <= on_device <= 12
