"""`volproc plan`, and what runs read and hold under a budget."""

import json
import re
from pathlib import Path

import h5py
import numpy as np
import pytest

from cases import WHOLE, Case, Partition, check_cases, run_cases, step
from harness import assert_same_bits, job, random_data, read_dataset, write_dataset

MAIN_STEPS = [step("flip", axis=2), step("rotate", angle=30), step("add", dataset="/offset")]
RESLICE = step("transpose", axes=[1, 0, 2])
OBLIQUE = step("rotate", angle=30, about=[1, 1, 1])


def plan(volproc, tables, *options):
    return json.loads(volproc.run("plan", tables, "--json", *options).stdout)


def declare(file, shape, dtype="float32", dataset="/data", **storage):
    """A dataset of any size that takes no room."""
    write_dataset(file, None, dataset, shape=shape, dtype=dtype, **storage)


def frame_chunks(shape):
    return {"chunks": (1, *shape[1:]), "compression": "gzip", "compression_opts": 1}


@pytest.mark.parametrize(("codec", "level"), [("gzip", 9), ("zstd", 19)])
def test_slow_compression_keeps_less_in_flight_for_a_stop_to_wait_for(volproc, codec, level):
    declare("in.h5", (1024, 1024, 1024), "uint16")

    def voxels_in_flight(level):
        output = {"file": "out.h5", "compression": codec, "level": level}
        tables = job(output=output, run={"threads": 2, "host_memory": "2GiB"})
        (only,) = plan(volproc, tables)["passes"]
        return only["slots"] * np.prod(only["block"])

    assert voxels_in_flight(level) <= voxels_in_flight(1) / 4


def test_plan_shows_steps_kernels_and_costs_and_writes_nothing(volproc):
    declare("in.h5", (1024, 1024, 1024), "uint16")
    declare("in.h5", (1024, 1024), dataset="/offset")
    steps = [*MAIN_STEPS, step("bin", factor=[2, 4])]
    name = volproc.write_job(job(steps, run={"backend": "cuda", "host_memory": "300MiB"}))
    before = sorted(Path().iterdir())
    shown = plan(volproc, name, "--ranks", "4")
    text = volproc.run("plan", name, "--ranks", "4", env={"CUDA_VISIBLE_DEVICES": ""}).stdout

    whole = [1024, 1024, 1024]
    assert [(s["op"], s["shape"], s["dtype"]) for s in shown["steps"]] == [
        ("flip", whole, "uint16"),
        ("rotate", whole, "uint16"),
        ("add", whole, "float32"),
        ("bin", [1024, 512, 256], "float32"),
    ]
    (only,) = shown["passes"]
    assert only["kernels"] == ["flip + rotate + add", "bin"]
    assert only["blocks"] == np.prod(np.ceil(np.divide(only["shape"], only["block"])))
    assert 0 < only["host_bytes"] <= 300 * 2**20
    assert 0 < only["device_bytes"] <= shown["device_budget"]
    assert shown["amplification"] == pytest.approx(1, abs=0.1)
    assert shown["disk_bytes"] == 1024 * 512 * 256 * 4
    for words in ("1024 x 512 x 256 float32", "kernel   flip + rotate + add", "Disk     512"):
        assert words in text
    assert sorted(Path().iterdir()) == before


def test_plan_reads_no_voxel(volproc):
    write_dataset("in.h5", random_data((4, 8, 8)), **frame_chunks((4, 8, 8)))
    with h5py.File("in.h5", "a") as file:
        for frame in range(4):
            file["data"].id.write_direct_chunk((frame, 0, 0), b"no deflate stream")
    tables = job([step("rescale", percentiles=[1, 99])])
    assert [it["kind"] for it in plan(volproc, tables)["passes"]] == ["percentiles", "output"]
    assert "corrupt" in volproc.run(tables, status=1).stderr


def test_disk_counts_scratch_whole_chunks_and_spools(volproc):
    shape = (1000, 1024, 1024)
    declare("in.h5", shape, "uint16", **frame_chunks(shape))
    output = {"file": "out.h5", "chunks": [1, 600, 1024], "compression": "gzip"}
    tables = job([RESLICE], output=output, run={"host_memory": "64MiB"})
    scratch, chunks = 2 * np.prod(shape), 2 * 1024 * 1200 * 1024
    one_node = plan(volproc, tables, "--ranks", "2")
    assert (one_node["scratch_bytes"], one_node["disk_bytes"]) == (scratch, scratch + chunks)
    two_nodes = plan(volproc, tables, "--ranks", "2", "--ranks-per-node", "1")
    assert two_nodes["disk_bytes"] == scratch + 2 * chunks


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ({"file": "./in.h5"}, "in.h5"),
        ({"file": "out.h5", "copy": ["/absent"]}, "/absent"),
        ({"file": "out.h5", "follow": {"/data": 4}}, "axis 4"),
    ],
)
def test_plan_refuses_what_a_run_would(volproc, output, cause):
    declare("in.h5", (3, 4, 5))
    assert cause in volproc.run("plan", job(output=output), status=2).stderr


def test_plan_checks_every_input_of_a_batch(volproc):
    for name in "abc":
        declare(f"scans/{name}.h5", (3, 4, 5))
    tables = job([RESLICE], "scans/*.h5", "{stem}.h5")
    shown = plan(volproc, tables)
    assert (shown["inputs"], shown["disk_bytes"]) == (3, 3 * 60 * 4)
    declare("scans/flat.h5", (4, 5))
    message = volproc.run("plan", tables, status=2).stderr
    assert "flat.h5" in message and "1 of the batch's 4" in message


def test_an_eighth_of_the_volume_reads_it_at_most_three_times(volproc, backend):
    """Noise does not compress, so the report's stored bytes flatter nothing."""
    data = random_data((192, 256, 256), "uint16")
    frames = frame_chunks(data.shape)
    cases = [
        Case(data, [RESLICE], {"chunks": [1, 192, 256], "compression": "gzip"}, storage=frames),
        Case(data, [OBLIQUE], storage=frames),
    ]
    budget = data.nbytes // 8
    outcomes, result = run_cases(volproc, cases, Partition(budget=f"{budget // 1024}KiB"))
    for outcome in outcomes:
        assert outcome.record["bytes_read"] <= 3 * data.nbytes
    (rank,) = result.report["per_rank"]
    assert 0 < rank["peak_host_bytes"] <= budget
    assert rank["peak_device_bytes"] <= (budget if backend == "cuda" else 0)
    assert not list(Path().glob("*.partial*"))
    assert_same_bits(outcomes[0].data, data.transpose(1, 0, 2))
    assert_same_bits(outcomes[1].data, run_cases(volproc, [Case(data, [OBLIQUE])])[0][0].data)

    for name, record in zip(sorted(Path().glob("job*.toml")), result.report["outputs"]):
        foreseen = sum(it["bytes_read"] for it in plan(volproc, name)["passes"])
        assert foreseen == pytest.approx(record["bytes_read"], rel=0.1)


def test_strips_hold_every_voxel_that_a_rotation_reads(volproc):
    data = random_data((40, 50, 60), "float64")
    moves = [step("flip", axis=0), RESLICE, step("crop", region="::-1, :, 1::2")]
    cases = [
        Case(data, [OBLIQUE]),
        Case(data, [OBLIQUE | {"mode": "reflect"}], storage={"chunks": (4, 6, 20)}),
        Case(data.astype(">f8"), [*moves, OBLIQUE | {"mode": "nearest"}]),
        Case(data.reshape(300, 400), [step("rotate", angle=40, mode="grid-constant")]),
    ]
    check_cases(volproc, cases, (WHOLE, Partition(budget="600KiB")))


def test_strips_of_virtual_joined_and_stock_filtered_inputs(volproc):
    data = random_data((40, 50, 60), "int32") // 4
    write_dataset("plain.h5", data)
    write_dataset("stock.h5", data, chunks=(5, 5, 30), scaleoffset=0)
    layout = h5py.VirtualLayout(data.shape, data.dtype)
    for half in range(2):
        write_dataset(f"half{half}.h5", data[20 * half : 20 * half + 20])
        layout[20 * half : 20 * half + 20] = h5py.VirtualSource(
            f"half{half}.h5", "data", (20, 50, 60)
        )
    with h5py.File("virtual.h5", "w") as file:
        file.create_virtual_dataset("data", layout)
    inputs = ["stock.h5", "virtual.h5", {"file": "half*.h5", "join": "concatenate"}]
    run = {"host_memory": "600KiB", "device_memory": "600KiB"}
    jobs = [job([OBLIQUE], input, f"out{n}.h5", run=run) for n, input in enumerate(inputs)]
    volproc.run(job([OBLIQUE], "plain.h5", "whole.h5"), *jobs)
    for number, input in enumerate(inputs):
        assert_same_bits(read_dataset(f"out{number}.h5"), read_dataset("whole.h5"), str(input))


def test_a_budget_too_small_states_the_least_that_runs(volproc):
    data = random_data((6, 40, 64))
    write_dataset("in.h5", data)
    output = {"file": "out.h5", "chunks": [20, 6, 64]}

    def under(host):
        return job([RESLICE], output=output, run={"host_memory": host})

    message = volproc.run(under("4KiB"), status=2).stderr
    assert not list(Path().glob("out.h5*"))
    least = int(re.search(r'run.host_memory = "(\d+)KiB"', message)[1])
    assert f'"{least}KiB"' in volproc.run("plan", under(f"{least - 1}KiB"), status=2).stderr
    result = volproc.run(under(f"{least}KiB"))
    assert result.report["per_rank"][0]["peak_host_bytes"] <= least * 1024
    assert_same_bits(read_dataset("out.h5"), data.transpose(1, 0, 2))


@pytest.mark.parametrize("turn", [step("rotate", angle=30), RESLICE, OBLIQUE])
def test_100_terabytes_on_4096_ranks(volproc, turn):
    part = (1875, 30000, 28000)
    layout = h5py.VirtualLayout((16 * part[0], *part[1:]), "float32")
    for number in range(16):
        declare(f"part{number}.h5", part, chunks=(125, 120, 125), compression="gzip")
        source = h5py.VirtualSource(f"part{number}.h5", "data", part)
        layout[number * part[0] : (number + 1) * part[0]] = source
    with h5py.File("in.h5", "w") as file:
        file.create_virtual_dataset("data", layout)
    run = {"backend": "cuda", "threads": 8, "host_memory": "8GiB", "device_memory": "8GiB"}
    shown = plan(volproc, job([turn], run=run), "--ranks", "4096")
    assert shown["disk_bytes"] >= 100e12
    assert shown["amplification"] <= 3
    for it in shown["passes"]:
        assert it["imbalance"] <= 1.1
        assert max(it["host_bytes"], it["device_bytes"]) <= 8 * 2**30


def test_ample_memory_puts_little_work_at_risk(volproc):
    declare("in.h5", (2048, 2048, 2048))
    run = {"backend": "cpu", "threads": 1, "host_memory": "64GiB"}
    (only,) = plan(volproc, job([OBLIQUE], run=run))["passes"]
    # One core resamples about 100 million voxels a second.
    assert np.prod(only["block"]) * only["slots"] < 300e6
