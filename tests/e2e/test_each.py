"""input.each: the steps run on several datasets, which all go to one output."""

import json
import resource
from pathlib import Path
from signal import SIGKILL, SIGUSR1

import h5py
import numpy as np
import pytest
import tensorstore

from harness import assert_same_bits, job, random_data, read_dataset
from interpose import interpose, pieces
from network_disk import LUSTRE, NFS, network_disk

FLIP = [{"op": "flip", "axis": -1}]
DATA = {
    "/scan/data": random_data((40, 48, 64), "uint16", 1),
    "/scan/data_dark": random_data((3, 48, 64), "float32", 2),
    "/scan/more/data_2": random_data((30, 50, 20), "uint8", 3),
    "/scan/more/data_10": random_data((21, 64), "int32", 4),
}
PATTERNS = ["/scan/data*", "/scan/more/*"]
GZIP = {"compression": "gzip"}
OUTPUTS = {
    "contiguous": {},
    "collective": {"io": "collective"},
    "gzip": GZIP,
    "spooled": {"io": "collective", **GZIP},
    "zarr": {"file": "out.zarr"},
    "zarr 2": {"file": "out.zarr", "zarr_version": 2},
}
EAGER_JOURNAL = {"VOLPROC_JOURNAL_SECONDS": 0.001}


def write_input(file="in.h5", data=DATA, **options):
    with h5py.File(file, "w") as made:
        for path, values in data.items():
            made.create_dataset(path, data=values, **options)


def each_job(steps=FLIP, dataset=PATTERNS, input=None, run=None, **output):
    source = {"file": "in.h5", "dataset": dataset, "each": True, **(input or {})}
    return job(steps, source, {"file": "out.h5", **output}, run=run or {})


def read(file, path):
    if not file.endswith(".zarr"):
        return read_dataset(file, path)
    driver = "zarr3" if Path(file, "zarr.json").exists() else "zarr"
    spec = {"driver": driver, "kvstore": Path(file + path).absolute().as_uri()}
    return tensorstore.open(spec).result().read().result()


def check_flipped(file="out.h5", data=DATA):
    for path, values in data.items():
        assert_same_bits(read(file, path), values[..., ::-1], path)
    assert pieces(file) == [file]


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize("storage", OUTPUTS)
def test_each_dataset_goes_under_its_own_path(volproc, storage, ranks):
    write_input()
    work = each_job(**OUTPUTS[storage])
    file = work["output"]["file"]
    report = volproc.run(work, ranks=ranks).outputs[file]
    check_flipped(file)
    assert (report["arrays"], report["passes"]) == (4, 4)
    assert report["shape"] == report["input_shape"] == [40, 48, 64]
    assert report["bytes_read"] >= sum(values.nbytes for values in DATA.values())


@pytest.mark.parametrize("storage", [{}, GZIP, {"chunks": [4, 256, 256], "io": "collective"}])
def test_large_arrays_share_a_file_without_touching_each_other(volproc, storage):
    data = {f"/v{i}": random_data((17, 255, 259), "float32", i) for i in range(3)}
    write_input(data=data)
    volproc.run(each_job(dataset="/v*", **storage), ranks=2)
    check_flipped(data=data)


@pytest.mark.parametrize("storage", ["contiguous", "gzip", "zarr"])
@pytest.mark.parametrize("disk", [NFS, LUSTRE])
def test_ranks_on_several_nodes(volproc, storage, disk):
    write_input()
    work = each_job(**OUTPUTS[storage])
    volproc.run(work, ranks=2, env=network_disk(disk, caches=disk == NFS))
    check_flipped(work["output"]["file"])


@pytest.mark.parametrize("storage", ["gzip", "zarr"])
def test_a_device_decodes_and_encodes_each_dataset(device_volproc, storage):
    write_input(compression="gzip")
    work = each_job(**OUTPUTS[storage])
    device_volproc.run(work)
    check_flipped(work["output"]["file"])


@pytest.mark.parametrize("signal", [SIGUSR1, SIGKILL])
@pytest.mark.parametrize("storage", OUTPUTS)
def test_it_continues_on_other_ranks(volproc, storage, signal):
    write_input()
    work = each_job(**OUTPUTS[storage])
    file = work["output"]["file"]
    env = interpose("sync *.array.1.journal.0", signal=signal) | EAGER_JOURNAL
    volproc.run(work, env=env, status=75 if signal == SIGUSR1 else None)
    assert not Path(file).exists()
    report = volproc.run(work, ranks=2).outputs[file]
    assert 0 < report["blocks_resumed"] < report["blocks"]
    check_flipped(file)


@pytest.mark.parametrize("call", ["write *.partial", "rename *.partial", "remove *.partial.state"])
def test_a_killed_commit_is_done_again(volproc, call):
    write_input()
    at = 1
    if call.startswith("write"):  # The last writes are those of the chunks' indices.
        volproc.run(each_job(**GZIP), env=interpose(call, log="calls"))
        at = len(Path("calls").read_text().splitlines()) - 8
        Path("out.h5").unlink()
    volproc.run(each_job(**GZIP), env=interpose(call, at, signal=SIGKILL), status=None)
    report = volproc.run(each_job(**GZIP)).outputs["out.h5"]
    assert report["blocks_resumed"] == report["blocks"]
    check_flipped()


def test_all_arrays_are_copied_if_hdf5_cannot_adopt_chunks(volproc):
    write_input()
    result = volproc.run(each_job(**GZIP), env=interpose(hdf5_buffers=True))
    assert "copied into a new file" in result.stderr
    check_flipped()


@pytest.mark.parametrize("storage", ["contiguous", "gzip"])
def test_a_lost_partial_file_begins_all_arrays_again(volproc, storage):
    write_input()
    work = each_job(**OUTPUTS[storage])
    volproc.run(work, env=interpose("sync *.array.1.journal.0", signal=SIGUSR1), status=75)
    Path("out.h5.partial").unlink()
    assert "begun again" in volproc.run(work).stderr
    check_flipped()


def test_each_dataset_has_percentiles_and_scratch_files_of_its_own(volproc):
    data = {f"/v{i}": random_data((64, 64, 64), seed=i) * (i + 1) for i in range(3)}
    write_input(data=data, chunks=(1, 64, 64), compression="gzip")
    steps = [{"op": "rescale", "percentiles": [1, 99]}, {"op": "transpose", "axes": [1, 0, 2]}]
    budget = {"host_memory": "192KiB", "device_memory": "192KiB", "threads": 2}
    work = each_job(steps, "/v*", run=budget, chunks=[1, 64, 64], **GZIP)
    assert "to a scratch file" in volproc.run("plan", work).stdout
    volproc.run(work, env=interpose("sync *.array.1.journal.0", signal=SIGUSR1), status=75)
    scratch = [name for name in pieces() if "scratch" in name and "journal" not in name]
    assert len(scratch) <= 1
    volproc.run(work, ranks=2)
    for path, values in data.items():
        low, high = np.percentile(values.astype(float), [1, 99])
        wanted = np.clip((values - low) / (high - low), 0, 1).transpose(1, 0, 2)
        np.testing.assert_allclose(read("out.h5", path), wanted, atol=1e-5)


def test_a_source_without_a_dataset_reads_the_one_whose_turn_it_is(volproc):
    write_input()
    work = each_job([{"op": "subtract", "source": "top"}])
    work["source"] = {"top": {"steps": [{"op": "max", "axis": 0}]}}
    volproc.run(work)
    for path, values in DATA.items():
        wanted = values.astype(float) - values.max(0)
        np.testing.assert_allclose(read("out.h5", path), wanted, rtol=1e-6, atol=1e-6)


def test_each_dataset_is_joined_across_files(volproc):
    for i in range(2):
        write_input(f"day{i}.h5", {path: values + i for path, values in DATA.items()})
    volproc.run(each_job(input={"file": "day*.h5", "join": "concatenate"}))
    check_flipped(data={path: np.concatenate([v, v + 1]) for path, v in DATA.items()})


def test_a_store_is_read_back_and_replaced_only_if_it_holds_nothing_else(volproc):
    write_input()
    volproc.run(each_job([], file="out.zarr"))
    group = json.loads(Path("out.zarr/scan/more/zarr.json").read_text())
    assert group["node_type"] == "group"
    volproc.run(each_job(input={"file": "out.zarr"}))
    check_flipped()
    volproc.run(each_job(file="out.zarr"), "--overwrite")
    check_flipped("out.zarr")
    volproc.run(job([], {"file": "in.h5", "dataset": "/scan/data"}, "extra.zarr"))
    Path("extra.zarr").rename("out.zarr/scan/extra")
    assert "extra" in volproc.run(each_job(file="out.zarr"), "--overwrite", status=2).stderr


def test_a_batch_makes_a_file_for_each_input_with_its_preview(volproc):
    for name in "ab":
        write_input(f"{name}.h5")
    work = each_job(input={"file": "?.h5"}, file="{stem}_out.h5", preview="{stem}.png")
    volproc.run(work, ranks=2)
    for name in "ab":
        check_flipped(f"{name}_out.h5")
        assert Path(f"{name}.png").read_bytes().startswith(b"\x89PNG")
    Path("b_out.h5").unlink()
    outputs = volproc.run(work, "--skip-existing").outputs
    assert [outputs[f"{name}_out.h5"]["status"] for name in "ab"] == ["skipped", "done"]


def test_plan_lists_the_datasets_in_order_and_each_once(volproc):
    write_input()
    work = each_job(dataset=["/scan/more/*", "scan/data", "/scan/data*"])
    plan = json.loads(volproc.run("plan", work, "--json").stdout)
    order = ["/scan/more/data_2", "/scan/more/data_10", "/scan/data", "/scan/data_dark"]
    assert [array["dataset"] for array in plan["output"]["arrays"]] == order
    assert plan["disk_bytes"] == sum(values.nbytes for values in DATA.values())
    assert "4 datasets" in volproc.run("plan", work).stdout


def test_a_file_behind_any_of_the_datasets_is_not_replaced(volproc):
    write_input()
    write_input("out.h5")
    with h5py.File("in.h5", "a") as file:
        file["/scan/more/linked"] = h5py.ExternalLink("out.h5", "/scan/data")
    assert "out.h5" in volproc.run(each_job(), "--overwrite", status=2).stderr
    assert_same_bits(read("out.h5", "/scan/data"), DATA["/scan/data"])


@pytest.mark.parametrize(
    "work, words",
    [
        (each_job(input={"each": False}), "needs each = true"),
        (job(FLIP, {"file": "in.h5", "each": True}), "needs a pattern or a list"),
        (each_job(input={"join": "stack"}), "across several files"),
        (each_job(file="out.tif"), "HDF5 or plain Zarr"),
        (each_job(file="out.ome.zarr"), "HDF5 or plain Zarr"),
        (each_job() | {"output": {"file": "out.h5", "dataset": "/a"}}, "its own path"),
        (each_job(dataset=["/scan/data", "/none*"]), "matches '/none*'"),
        (each_job(dataset=["/scan/data"], copy=["/scan/data"]), "only one place"),
        (each_job([{"op": "flip", "axis": 2}]), "/scan/more/data_10: "),
        (each_job(dataset="/odd/*/x", file="out.zarr"), "Zarr cannot hold"),
    ],
)
def test_bad_jobs_are_refused_before_any_work(volproc, work, words):
    write_input(data=DATA | {"/odd/zarr.json/x": np.zeros(3)})
    assert words in volproc.run(work, status=2).stderr
    assert words in volproc.run("plan", work, status=2).stderr
    assert pieces("out") == []


@pytest.mark.parametrize("output", [{}, GZIP, {"file": "out.zarr"}])
def test_open_files_do_not_grow_with_the_datasets(volproc, output):
    data = {f"/t{i}/cells": random_data((2, 3, 4), seed=i) for i in range(150)}
    with h5py.File("in.h5", "w") as master:
        for i, (path, values) in enumerate(data.items()):
            write_input(f"part{i}.h5", {"/data": values})
            master[path] = h5py.ExternalLink(f"part{i}.h5", "/data")
    work = each_job(dataset="/t*/cells", **output)
    volproc.run(work, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128)))
    check_flipped(work["output"]["file"], data)
