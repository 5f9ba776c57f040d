"""What Zarr stores and folders of slices share: ranks, small budgets, stops and --overwrite."""

import errno
import json
import os
import resource
import shutil
import subprocess
from pathlib import Path
from signal import SIGKILL, SIGUSR1

import h5py
import numpy as np
import pytest
import tifffile
from folder_outputs import files_in, read_folder
from zarr_stores import counts, write_group, write_v3

from harness import assert_same_bits, job, random_data, write_dataset
from interpose import interpose, pieces
from network_disk import NFS, network_disk

DATA = counts((72, 96, 80), "float32")
SLICES = "out/s_{index:03}.tif"
CHUNKS = {"file": "out.zarr", "chunks": [4, 16, 16]}
OUTPUTS = {
    "shards": CHUNKS | {"shards": [12, 48, 80]},
    "chunks": CHUNKS | {"zarr_version": 2},
    "slices": {"file": SLICES},
    "strips": {"file": SLICES, "compression": "gzip"},
}
EAGER_JOURNAL = {"VOLPROC_JOURNAL_SECONDS": 0.001}
every_kind = pytest.mark.parametrize("kind", OUTPUTS)


def folder_of(kind):
    return OUTPUTS[kind]["file"].split("/")[0]


def small_job(kind, steps=(), kibibytes=768, **output):
    run = {"host_memory": f"{kibibytes}KiB", "device_memory": f"{kibibytes}KiB", "threads": 2}
    return job(steps, output=OUTPUTS[kind] | output, run=run)


def check(kind, expected=DATA):
    folder = folder_of(kind)
    assert_same_bits(read_folder(folder), expected)
    assert pieces("out") == [folder]
    assert not [name for name in files_in(folder) if "volproc" in name]


def stop(volproc, kind, ranks=1):
    env = interpose("fetch */in.h5", signal=SIGUSR1)
    volproc.run(small_job(kind), ranks=ranks, env=env, status=75)
    assert not Path(folder_of(kind)).exists()


def test_slices_are_named_by_their_index(volproc):
    cases = [random_data((11, 5, 7), dtype) for dtype in ("uint8", "int32", "float32")]
    cases.append(random_data((11, 3, 5, 7), "uint16"))
    for i, data in enumerate(cases):
        write_dataset(f"in{i}.h5", data)
    volproc.run(
        job([], "in*.h5", "{stem}-plain/{stem}_{index}.tiff"),
        job([], "in*.h5", {"file": "{stem}-gzip/{stem}_{index}.tiff", "compression": "gzip"}),
    )
    for i, data in enumerate(cases):
        for folder in (f"in{i}-plain", f"in{i}-gzip"):
            assert files_in(folder) == sorted(f"in{i}_{index}.tiff" for index in range(11))
            for index, expected in enumerate(data):
                assert_same_bits(tifffile.imread(f"{folder}/in{i}_{index}.tiff"), expected)


@pytest.mark.parametrize("compression", ["gzip", "zstd"])
def test_a_device_encodes_the_strips_of_slices_even_if_empty(device_volproc, compression):
    if compression == "zstd":
        pytest.importorskip("imagecodecs", reason="tifffile needs imagecodecs for zstd")
    data = counts((6, 900, 700))
    data[2], data[4, :450] = 0, 0
    write_dataset("in.h5", data)
    result = device_volproc.run(job(output={"file": SLICES, "compression": compression}))
    assert result.outputs["out"]["encoded"]["gpu"]["chunks"] > 0
    check("strips", data)


def test_slices_keep_voxel_sizes_and_colours(volproc):
    write_dataset("in.h5", counts((5, 6, 7)), attrs={"element_size_um": [2.0, 0.5, 0.25]})
    colours = random_data((4, 6, 7, 3), "uint8")
    write_dataset("rgb.h5", colours)
    volproc.run(
        job(output=SLICES),
        job([], {"file": "out"}, "back.h5"),
        job([], "rgb.h5", {"file": "rgb/{index}.tif", "axes": "zyxs"}),
    )
    with h5py.File("back.h5") as file:
        assert file["data"].attrs["element_size_um"].tolist() == [2.0, 0.5, 0.25]
    assert_same_bits(read_folder("rgb"), colours)
    with tifffile.TiffFile("rgb/3.tif") as file:
        assert file.pages[0].photometric == tifffile.PHOTOMETRIC.RGB


@pytest.mark.parametrize("nodes", ["one", "several"])
@every_kind
def test_ranks_share_a_file_far_larger_than_their_budget(volproc, kind, nodes):
    data = counts((1, 3000, 1500))
    write_dataset("in.h5", data)
    whole = {"chunks": [1, 100, 500]} if kind in ("shards", "chunks") else {}
    whole |= {"shards": data.shape} if kind == "shards" else {}
    env = network_disk(NFS) if nodes == "several" else {}
    volproc.run(small_job(kind, [{"op": "flip", "axis": 1}], 4096, **whole), ranks=3, env=env)
    check(kind, data[:, ::-1])


@pytest.mark.parametrize("kind", ["shards", "chunks"])
def test_nodes_with_stale_caches_stop_and_continue(volproc, kind):
    """The simulated caches apply only to names with .h5 in them."""
    write_dataset("in.h5", DATA)
    work = small_job(kind, [{"op": "transpose", "axes": [1, 0, 2]}], file="out.h5.zarr")
    env = network_disk(NFS, caches=True, call="fetch */in.h5", signal=SIGUSR1)
    volproc.run(work, ranks=2, env=env, status=75)
    assert "warning" not in volproc.run(work, ranks=3, env=network_disk(NFS, caches=True)).stderr
    assert_same_bits(read_folder("out.h5.zarr"), DATA.transpose(1, 0, 2))


def test_each_shard_has_one_writer_until_the_commit(volproc):
    write_dataset("in.h5", DATA)
    work = small_job("shards", shards=DATA.shape)
    kill = interpose("remove *.volproc-unfinished", signal=SIGKILL)
    volproc.run(work, ranks=3, env=kill, status=None)
    assert len([name for name in files_in("out.zarr.partial.arrays") if "spool" in name]) == 2
    assert volproc.run(work, ranks=2).outputs["out.zarr"]["bytes_read"] < DATA.nbytes
    check("shards")


def test_large_shards_are_written_through_a_mapping(volproc):
    data = random_data((40, 512, 512), "uint16")
    write_dataset("in.h5", data)
    output = {"file": "out.zarr", "chunks": [8, 128, 128], "shards": [32, 512, 512]}
    volproc.run(job(output=output), ranks=2)
    check("shards", data)


@every_kind
def test_a_stopped_run_continues_on_other_ranks(volproc, kind):
    write_dataset("in.h5", DATA)
    stop(volproc, kind, ranks=2)
    result = volproc.run(small_job(kind, kibibytes=1000), ranks=3)
    assert result.outputs[folder_of(kind)]["bytes_read"] < DATA.nbytes
    assert "warning" not in result.stderr
    check(kind)


@every_kind
def test_kills_leave_nothing_stale(volproc, kind):
    write_dataset("in.h5", DATA)
    volproc.run(small_job(kind))
    names = files_in(folder_of(kind))
    shutil.rmtree(folder_of(kind))
    stop(volproc, kind)
    for call, at in [("write *.partial/*[0-9]*", 5), ("sync *.partial", 1), ("rename *", 1)]:
        env = interpose(call, at, signal=SIGKILL) | EAGER_JOURNAL
        volproc.run(small_job(kind), env=env, status=-SIGKILL)
    assert "warning" not in volproc.run(small_job(kind)).stderr
    check(kind)
    assert files_in(folder_of(kind)) == names


@every_kind
def test_a_file_lost_between_runs_is_noticed(volproc, kind):
    write_dataset("in.h5", DATA)
    stop(volproc, kind)
    partial = Path(f"{folder_of(kind)}.partial")
    (partial / next(name for name in files_in(partial) if "0" in name)).unlink()
    assert "has lost voxels that were stored" in volproc.run(small_job(kind)).stderr
    check(kind)


def test_a_partial_folder_without_its_state_is_never_removed(volproc):
    write_dataset("in.h5", DATA)
    Path("out.partial").mkdir()
    Path("out.partial/notes.txt").write_text("mine")
    for words in ((), ("--overwrite",)):
        refused = volproc.run(small_job("slices"), *words, status=2)
        assert "move it, or remove 'out.partial*'" in refused.stderr
    assert pieces("out") == ["out.partial"]
    assert files_in("out.partial") == ["notes.txt"]


def test_other_names_for_the_slices_are_another_job(volproc):
    write_dataset("in.h5", DATA)
    stop(volproc, "slices")
    renamed = small_job("slices", file="out/t_{index:03}.tif")
    assert "the job has changed" in volproc.run(renamed, status=2).stderr
    volproc.run(renamed, "--overwrite")
    check("slices")


@every_kind
def test_a_folder_has_a_plan_and_a_preview(volproc, kind):
    write_dataset("in.h5", DATA)
    per_file = {"shards": [12, 48, 80], "chunks": [4, 16, 16]}.get(kind, [1, 96, 80])
    planned = json.loads(volproc.run("plan", small_job(kind), "--json").stdout)
    assert planned["output"]["per_file"] == per_file
    volproc.run(
        small_job(kind, preview="folder.png"), job(output={"file": "a.h5", "preview": "file.png"})
    )
    assert Path("folder.png").read_bytes() == Path("file.png").read_bytes()


@every_kind
def test_a_folder_emptied_during_the_run_is_not_published(volproc, kind):
    write_dataset("in.h5", DATA)
    env = interpose("write *.partial/*[0-9]*", at=5, gate="gate")
    process = volproc.start(small_job(kind), env=env)
    process.wait_until(Path("gate").exists)
    partial = Path(f"{folder_of(kind)}.partial")
    for name in files_in(partial):
        (partial / name).unlink()
    os.remove("gate")
    assert "run the same command again" in process.wait(1).stderr
    volproc.run(small_job(kind))
    check(kind)


@every_kind
@pytest.mark.parametrize("begun", ["this run", "an earlier run"])
def test_one_file_removed_during_the_run_is_noticed(volproc, kind, begun):
    write_dataset("in.h5", DATA)
    if begun == "an earlier run":
        stop(volproc, kind)
    env = interpose("write *.partial/*[0-9]*", at=5, gate="gate")
    process = volproc.start(small_job(kind), env=env)
    process.wait_until(Path("gate").exists)
    partial = Path(f"{folder_of(kind)}.partial")
    (partial / min(name for name in files_in(partial) if "0" in name)).unlink()
    os.remove("gate")
    assert "run the same command again" in process.wait(1).stderr
    volproc.run(small_job(kind))
    check(kind)


def test_metadata_removed_during_the_run_is_written_again(volproc):
    write_dataset("in.h5", DATA)
    process = volproc.start(small_job("shards"), env=interpose("fetch */in.h5", gate="gate"))
    process.wait_until(Path("gate").exists)
    os.remove("out.zarr.partial/zarr.json")
    os.remove("gate")
    process.wait(0)
    check("shards")


@pytest.mark.parametrize("ranks, shards, copies", [(1, "one", 1), (3, "one", 2), (3, "thin", 1)])
def test_a_plan_counts_the_spools_of_shared_shards(volproc, ranks, shards, copies):
    write_dataset("in.h5", DATA)
    work = small_job("shards", shards={"one": DATA.shape, "thin": [4, 16, 80]}[shards])
    planned = json.loads(volproc.run("plan", work, "--json", "--ranks", ranks).stdout)
    assert planned["disk_bytes"] == copies * DATA.nbytes


@every_kind
@pytest.mark.parametrize("call", ["write *.partial/*[0-9]*", "sync *.partial"])
def test_a_full_disk_fails_the_run_and_the_next_continues(volproc, kind, call):
    write_dataset("in.h5", DATA)
    failed = volproc.run(small_job(kind), env=interpose(call, errno=errno.ENOSPC), status=1)
    assert "No space left" in failed.stderr
    assert not Path(folder_of(kind)).exists()
    volproc.run(small_job(kind))
    check(kind)


@every_kind
def test_thousands_of_files_need_few_descriptors_and_syncs(volproc, kind):
    data = counts((2000, 2, 8), "uint8")
    write_dataset("in.h5", data)
    output = {
        "shards": {"chunks": [1, 1, 8], "shards": [1, 2, 8]},
        "chunks": {"chunks": [1, 2, 8]},
    }.get(kind, {"file": "out/s_{index:04}.tif"})
    volproc.run(
        job(output=OUTPUTS[kind] | output, run={"threads": 4}),
        env=interpose("sync *", log="syncs") | {"VOLPROC_JOURNAL_SECONDS": 1000},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256)),
    )
    assert len(Path("syncs").read_text().splitlines()) < 10
    check(kind, data)


@every_kind
def test_overwrite_replaces_an_older_output_whole(volproc, kind):
    write_dataset("in.h5", DATA)
    volproc.run(small_job(kind))
    smaller = small_job(kind, [{"op": "crop", "region": ":5"}])
    assert "exists; replace it with --overwrite" in volproc.run(smaller, status=2).stderr
    volproc.run(smaller, "--overwrite", ranks=2)
    check(kind, DATA[:5])


@pytest.mark.parametrize(
    "kind, stranger",
    [
        ("shards", "notes.txt"),
        ("shards", "2024"),
        ("shards", "c/0/0/0.bak"),
        ("chunks", "labels/0"),
        ("slices", "preview.tif"),
        ("slices", "s_001.tif.bak"),
        ("slices", "s_100.tif/notes.txt"),
    ],
)
def test_overwrite_never_removes_another_file(volproc, kind, stranger):
    write_dataset("in.h5", DATA)
    volproc.run(small_job(kind))
    path = Path(folder_of(kind), stranger)
    path.parent.mkdir(exist_ok=True)
    path.write_text("mine")
    for words in ((), ("--overwrite",)):
        refused = volproc.run(small_job(kind), *words, status=2)
        assert f"would remove '{folder_of(kind)}/{stranger.split('/')[0]}" in refused.stderr
    assert path.read_text() == "mine"
    assert pieces("out") == [folder_of(kind)]


def test_a_mount_point_is_refused_before_any_work(volproc):
    write_dataset("in.h5", DATA)
    Path("out").mkdir()
    mounted = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs none out && exec "$@"', "sh"]
    if not shutil.which("unshare") or subprocess.run([*mounted, "true"], check=False).returncode:
        pytest.skip("this user may not mount in a namespace of its own")
    refused = volproc.run(small_job("slices"), "--overwrite", wrapper=mounted, status=2)
    assert "'out' is a mount point" in refused.stderr


def test_overwrite_takes_an_image_with_its_levels_but_no_other_array(volproc):
    write_dataset("in.h5", DATA)
    write_group("out.zarr", ome={"multiscales": [{"datasets": [{"path": "0"}]}]})
    write_group("out.zarr/labels")
    for name in ("0", "labels/cells"):
        write_v3(f"out.zarr/{name}", DATA, [8, 96, 80])
    refused = volproc.run(small_job("shards"), "--overwrite", status=2)
    assert "would remove 'out.zarr/labels/cells'" in refused.stderr
    shutil.rmtree("out.zarr/labels")
    volproc.run(small_job("shards"), "--overwrite")
    check("shards")


@pytest.mark.parametrize("rename", [1, 2, 3])
def test_a_kill_during_the_swap_loses_neither_output(volproc, rename):
    write_dataset("in.h5", DATA)
    volproc.run(small_job("slices"))
    flip = small_job("slices", [{"op": "flip", "axis": 0}])
    env = interpose("rename *", rename, signal=SIGKILL)
    volproc.run(flip, "--overwrite", env=env, status=-SIGKILL)
    kept = [read_folder(path) for path in Path().glob("out*") if list(path.glob("*.tif"))]
    assert sorted(np.array_equal(data, DATA) for data in kept) == [False, True]
    volproc.run(flip, "--overwrite", ranks=2)
    check("slices", DATA[::-1])
