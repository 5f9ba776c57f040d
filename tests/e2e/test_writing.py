"""The ways to write one file from many ranks, and what happens when the disk will not have it."""

import errno
import os
import re
import shutil
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest

from harness import assert_same_bits, job, need_hdf5plugin, random_data, read_dataset, write_dataset
from interpose import interpose, pieces
from network_disk import NFS, network_disk

FLIP = [{"op": "flip", "axis": 0}]
RESLICE = [{"op": "transpose", "axes": [1, 0, 2]}]
SMALL_BLOCKS = {"host_memory": "96KiB", "device_memory": "96KiB", "threads": 2}
STORAGES = [
    {},
    {"chunks": [2, 7, 11]},
    {"chunks": [1, 16, 50], "compression": "gzip"},
    {"chunks": [3, 5, 64], "compression": "gzip", "shuffle": False, "level": 9},
]
MAPPED_SHAPE = (70, 129, 131)  # Large enough to be written through a mapping.


def flip_job(input="in.h5", file="out.h5", run=SMALL_BLOCKS, **output):
    return job(FLIP, input, {"file": file, **output}, run=run)


def write_input(shape=(24, 40, 50), dtype="float32", file="in.h5", **options):
    data = random_data(shape, dtype)
    write_dataset(file, data, **options)
    return data


def the_message(result):
    assert result.stderr.count("volproc: error") == 1, result.stderr
    return result.stderr


@pytest.mark.parametrize(("ranks", "slices", "apart"), [(4, 2, False), (3, 7, True)])
def test_every_method_with_idle_ranks_and_unequal_shares(volproc, ranks, slices, apart):
    inputs = {
        "in.h5": write_input((slices, 90, 50), "uint16"),
        "dot.h5": write_input((1, 1, 1), "uint8", "dot.h5"),
    }
    cases = [
        (i, s, io) for i in inputs for s in STORAGES for io in ("auto", "direct", "collective")
    ]
    jobs = [flip_job(i, f"{n}.h5", io=io, **s) for n, (i, s, io) in enumerate(cases)]
    result = volproc.run(*jobs, ranks=ranks, env=network_disk(NFS) if apart else None)
    for number, (input, storage, io) in enumerate(cases):
        assert_same_bits(read_dataset(f"{number}.h5"), inputs[input][::-1], f"{storage} {io}")
        if input == "in.h5":
            is_collective = io == "collective" and "compression" not in storage
            assert result.outputs[f"{number}.h5"]["io"] == (
                "collective" if is_collective else "direct"
            )
    assert not list(Path().glob("*.partial*"))


@pytest.mark.parametrize("codec", ["gzip", "zstd"])
def test_codecs_on_every_width_of_voxel(volproc, codec):
    if codec == "zstd":
        need_hdf5plugin()
    types = ["uint8", "int16", "float32", "float64"]
    inputs = [(write_input((9, 37, 61), "uint8", "noise.h5") // 32).astype(types[0])]
    inputs += [inputs[0].astype(dtype) for dtype in types[1:]]
    for dtype, data in zip(types, inputs):
        write_dataset(f"{dtype}.h5", data)
    storage = {"chunks": [2, 10, 33], "compression": codec, "level": 3}
    volproc.run(*(flip_job(f"{t}.h5", f"{t}_out.h5", **storage) for t in types), ranks=2)
    for dtype, data in zip(types, inputs):
        with h5py.File(f"{dtype}_out.h5") as file:
            stored = file["data"]
            assert_same_bits(stored[...], data[::-1])
            assert (stored.chunks, stored.shuffle) == ((2, 10, 33), True)
            assert stored.id.get_storage_size() < 0.7 * data.nbytes


def test_mapped_writes_of_slabs_tiles_and_chunks(volproc):
    data = write_input(MAPPED_SHAPE)
    run = {"host_memory": "4MiB", "device_memory": "4MiB"}
    turn = job([{"op": "rot90", "axes": [0, 2]}], output="turned.h5", run=run)
    packed = flip_job(file="packed.h5", run=run, chunks=[2, 129, 131], compression="gzip")
    volproc.run(flip_job(run=run), turn, packed, ranks=2)
    assert_same_bits(read_dataset("out.h5"), data[::-1])
    assert_same_bits(read_dataset("packed.h5"), data[::-1])
    assert_same_bits(read_dataset("turned.h5"), np.rot90(data, axes=(0, 2)))


def test_kernel_that_cannot_claim_pages_still_writes(volproc):
    data = write_input(MAPPED_SHAPE)
    volproc.run(flip_job(run={}), env=interpose("map pages", errno=errno.EINVAL))
    assert_same_bits(read_dataset("out.h5"), data[::-1])


def test_user_block_moves_no_voxel_and_stock_tools_read_the_file(volproc):
    data = random_data((24, 40, 50), "int16")
    with h5py.File("in.h5", "w", userblock_size=1024) as file:
        file["data"] = data
    with open("in.h5", "r+b") as file:
        file.write(b"a user block")
    cases = [{"io": io, **storage} for storage in STORAGES[:3] for io in ("direct", "collective")]
    volproc.run(*(flip_job(file=f"{n}.h5", **case) for n, case in enumerate(cases)), ranks=2)
    for number in range(len(cases)):
        assert Path(f"{number}.h5").read_bytes().startswith(b"a user block")
        assert_same_bits(read_dataset(f"{number}.h5"), data[::-1])
        write_dataset(f"{number}.h5", np.arange(9999), "/added")  # It must not land on the voxels.
        assert_same_bits(read_dataset(f"{number}.h5"), data[::-1])
    if not shutil.which("h5dump"):
        pytest.skip("needs h5dump")
    command = ["h5dump", "-d", "/data", "-b", "LE", "-o", "dump", "5.h5"]
    subprocess.run(command, check=True, capture_output=True)
    assert Path("dump").read_bytes() == data[::-1].astype("<i2").tobytes()


def test_voxels_start_on_a_stripe(volproc):
    data = write_input((40, 64, 64))
    hints = {"striping_unit": 65536, "cb_nodes": 1}
    jobs = [flip_job(file=f"{io} é:1.h5", io=io, hints=hints) for io in ("direct", "collective")]
    volproc.run(*jobs, flip_job(), ranks=2)
    for name, stripe in [("direct é:1.h5", 65536), ("collective é:1.h5", 65536), ("out.h5", 4096)]:
        with h5py.File(name) as file:
            assert file["data"].id.get_offset() % stripe == 0
            assert_same_bits(file["data"][...], data[::-1])


def test_hints_reach_mpi_io(volproc):
    write_input()
    hinted = flip_job(io="collective", hints={"cb_buffer_size": 32768})
    result = volproc.run(
        hinted, ranks=2, env={"OMPI_MCA_io": "ompio", "OMPI_MCA_io_ompio_verbose_info_parsing": 1}
    )
    assert "cb_buffer_size value 32768" in result.stdout


def need_mpi_component(framework, name):
    listing = shutil.which("ompi_info") and subprocess.check_output(["ompi_info"], text=True)
    found = re.search(rf"MCA {framework}: ({name}\w*)", listing or "")
    if not found:
        pytest.skip(f"ompi_info lists no {framework} component called {name}")
    return found[1]


@pytest.mark.parametrize(
    ("component", "settings"),
    [
        ("ompio", {}),
        ("ompio", {"OMPI_MCA_sharedfp": "lockedfile"}),
        # ROMIO leaks 8 bytes a file, and is unloaded before a suppression could name it.
        ("romio", {"LSAN_OPTIONS": "detect_leaks=0"}),
    ],
    ids=["ompio", "ompio as between nodes", "romio"],
)
def test_mpi_io_takes_paths_with_colons_and_long_paths(volproc, component, settings):
    data = write_input()
    files = ["scan 12:30/out.h5", "out/nfs:out.h5", f"out/{'n' * 200}.h5"]
    files += [f"{'f' * 230}/out.h5", f"{'f' * 250}/{'g' * 250}/out.h5"]
    for file in files:
        Path(file).parent.mkdir(parents=True, exist_ok=True)
    jobs = [flip_job(file=f, io="collective", hints={"striping_factor": 2}) for f in files]
    env = {"OMPI_MCA_io": need_mpi_component("io", component), **settings}
    result = volproc.run(*jobs, ranks=2, env=env)
    for file in files:
        assert_same_bits(read_dataset(file), data[::-1])
        assert result.outputs[file]["io"] == "collective"
    left = [path for path in Path().glob("*/**/*") if not path.is_dir()]
    assert sorted(map(str, left)) == sorted(files)


def test_ranks_append_chunks_where_mpi_has_no_shared_windows(volproc):
    data = write_input()
    env = {"OMPI_MCA_osc": need_mpi_component("osc", "ucx")}
    volproc.run(flip_job(**STORAGES[2]), ranks=2, env=env)
    assert_same_bits(read_dataset("out.h5"), data[::-1])


@pytest.mark.large
@pytest.mark.parametrize("io", ["direct", "collective"])
def test_transfer_of_nearly_2_gib_keeps_its_tail(volproc, io):
    """Linux moves 4096 bytes under 2 GiB in one call. A block cannot be smaller than a chunk."""
    length = 2**31 - 1000
    row = np.resize(random_data((1000003,), "uint8"), length)
    write_dataset("in.h5", row)
    run = {"host_memory": "16GiB", "device_memory": "16GiB"}
    volproc.run(job([], output={"file": "out.h5", "io": io, "chunks": [length]}, run=run), ranks=2)
    assert np.array_equal(read_dataset("out.h5"), row)


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ("absent/out.h5", "does not exist"),
        (".", "folder"),
        ("x" * 250, "shorten"),
        ("old.h5", "--overwrite"),
    ],
    ids=["no folder", "a folder", "long name", "exists"],
)
def test_impossible_output_is_refused(volproc, output, cause):
    write_input()
    Path("old.h5").write_text("older")
    assert cause in the_message(volproc.run(flip_job(file=output), status=2))
    assert Path("old.h5").read_text() == "older"
    assert not list(Path().glob("*.partial*"))


def test_output_larger_than_the_disk_is_refused(volproc):
    write_input((2, 2, 2), "uint8")
    side = int((2 * shutil.disk_usage(".").free) ** (1 / 3))
    pad = job([{"op": "pad", "width": [[0, side]] * 3}])
    assert "of disk space, and only" in the_message(volproc.run(pad, status=2))
    assert pieces() == []


def small_disk(size):
    """A wrapper that mounts a disk on small/ for one process, and lists what it leaves there."""
    Path("small").mkdir()
    probe = ["unshare", "-Urm", "mount", "-t", "tmpfs", "none", "small"]
    if not shutil.which("unshare") or subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("needs user namespaces, to mount a small disk")
    script = f"""mount -t tmpfs -o size={size} none small || exit
        "$@"; status=$?; ls small >left; exit $status"""
    return ["unshare", "-Urm", "sh", "-c", script, "-"]


def reslice_job(**run):
    """Goes through scratch, since each block would otherwise decode every frame."""
    data = write_input((64, 64, 64), chunks=(1, 64, 64), compression="gzip")
    output = {"file": "out.h5", "chunks": [1, 64, 64], "compression": "gzip"}
    return job(RESLICE, output=output, run=SMALL_BLOCKS | run), data.transpose(1, 0, 2)


def test_scratch_larger_than_its_disk_is_refused(volproc):
    tables, _ = reslice_job(scratch="small")
    result = volproc.run(tables, wrapper=small_disk("512k"), status=2)
    assert "run.scratch" in the_message(result)
    assert (pieces(), Path("left").read_text()) == ([], "")


def test_scratch_goes_to_its_folder_and_is_removed(volproc):
    tables, expected = reslice_job(scratch="fast")
    assert "create it" in the_message(volproc.run(tables, status=2))
    Path("fast").mkdir()
    volproc.run(tables, ranks=2, env=interpose("write */fast/*", log="log", apart=True))
    assert "scratch" in Path("log").read_text()
    assert_same_bits(read_dataset("out.h5"), expected)
    assert (pieces(), os.listdir("fast")) == (["out.h5"], [])


@pytest.mark.parametrize(
    ("call", "at", "rank", "output"),
    [
        ("write *.partial", 2, 1, {}),
        ("write *.partial", 2, 1, {"io": "collective"}),
        ("write *.spool.1", 2, 1, {"io": "collective", **STORAGES[2]}),
        ("sync *.partial", 1, 1, {}),
        ("rename *.partial", 1, 0, STORAGES[2]),
    ],
)
def test_older_output_survives_a_failed_overwrite(volproc, call, at, rank, output):
    data = write_input()
    Path("out.h5").write_text("older")
    env = interpose(call, at, rank, errno=errno.EIO)
    result = volproc.run(flip_job(**output), "--overwrite", ranks=2, env=env, status=1, timeout=20)
    assert "out.h5.partial" in the_message(result)
    assert Path("out.h5").read_text() == "older"
    volproc.run(flip_job(**output), "--overwrite")
    assert_same_bits(read_dataset("out.h5"), data[::-1])
    assert pieces() == ["out.h5"]


def test_ranks_that_mpi_io_leaves_waiting_are_ended(volproc):
    """The first rank can write no more, so HDF5 fails halfway through its collective close."""
    write_input((96, 40, 50))
    volproc.run(flip_job(io="collective"), ranks=2, env=interpose("write *.partial", log="log"))
    late = len(Path("log").read_text().splitlines()) - 3
    env = interpose("write *.partial", late, errno=errno.ENOSPC)
    tables = flip_job(file="new.h5", io="collective")
    result = volproc.run(tables, ranks=2, env=env, status=1, timeout=20)
    assert "cannot write 'new.h5.partial'" in the_message(result)
    assert "new.h5" not in pieces("new.h5")


def test_index_that_does_not_read_back_is_never_published(volproc):
    """Neither the first index nor that of the fresh file passes its check."""
    data = write_input()
    result = volproc.run(flip_job(**STORAGES[2]), env=interpose(hdf5_miscounts=True), status=1)
    assert "does not find chunk" in the_message(result).split("volproc: error")[1]
    assert "out.h5" not in pieces()
    volproc.run(flip_job(**STORAGES[2]))
    assert_same_bits(read_dataset("out.h5"), data[::-1])


def paused(volproc, tables, **settings):
    process = volproc.start(tables, env=interpose("sync *.partial", gate="gate", **settings))
    process.wait_until(Path("gate").exists)
    return process


@pytest.mark.parametrize("no_locks", [False, True])
def test_second_run_is_refused(volproc, no_locks):
    data = write_input()
    first = paused(volproc, flip_job(), no_locks=no_locks)
    second = volproc.run(flip_job(), "--overwrite", env=interpose(no_locks=no_locks), status=2)
    assert "another run" in the_message(second)
    Path("gate").unlink()
    first.wait()
    assert_same_bits(read_dataset("out.h5"), data[::-1])
    assert pieces() == ["out.h5"]


def test_run_whose_pieces_were_removed_leaves_its_successor_alone(volproc):
    data = write_input()
    first = paused(volproc, flip_job())
    for name in pieces():
        os.remove(name)
    volproc.run(flip_job(), env=interpose("write *.partial.state", 2, signal=9), status=-9)
    left = pieces()
    Path("gate").unlink()
    assert "removed during the run" in the_message(first.wait(1))
    assert pieces() == left
    volproc.run(flip_job())
    assert_same_bits(read_dataset("out.h5"), data[::-1])


def test_file_that_appears_during_the_run_is_kept(volproc):
    write_input()
    process = paused(volproc, flip_job())
    Path("out.h5").write_text("another's")
    Path("gate").unlink()
    assert "has appeared" in the_message(process.wait(1))
    assert Path("out.h5").read_text() == "another's"
