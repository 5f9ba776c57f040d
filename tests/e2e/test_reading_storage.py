"""Layouts, types and the files around them."""

import ctypes
import mmap
import os
import shutil
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest

from cases import NUMBER_TYPES, step
from harness import need_hdf5plugin, random_data, read_dataset, real_file, write_dataset
from reading import Input, check_errors, check_file, check_reads, create_low_level, refusal

DATA = random_data((9, 37, 53), "uint16")
GZIP = {"chunks": (2, 10, 16), "compression": "gzip"}


def test_every_type_in_both_byte_orders(volproc):
    expected = {}
    for dtype in {np.dtype(name).newbyteorder(order) for name in NUMBER_TYPES for order in "<>"}:
        for layout, options in (("contiguous", {}), ("chunked", GZIP)):
            data = expected[f"{dtype.str} {layout}"] = random_data((3, 11, 19), dtype)
            write_dataset("in.h5", data, f"{dtype.str} {layout}", **options)
    check_file(volproc, "in.h5", expected, split=False)


def test_bool_enum_and_packed_integers(volproc):
    labels = {"air": 0, "bone": 300, "metal": -2}
    values = np.random.default_rng(0).choice(list(labels.values()), DATA.shape).astype("int16")
    twelve_bits = h5py.h5t.STD_U16LE.copy()
    twelve_bits.set_precision(12)
    twelve_bits.set_offset(4)
    with h5py.File("in.h5", "w") as file:
        file["bool"] = DATA > 30000
        file.create_dataset("enum", data=values, dtype=h5py.enum_dtype(labels, ">i2"), **GZIP)
        create_low_level(file, "packed", DATA.shape, twelve_bits, data=DATA >> 4)
    check_file(volproc, "in.h5", {"bool": DATA > 30000, "enum": values, "packed": DATA >> 4})


def test_other_types_and_shapes_are_refused_by_name(volproc):
    with h5py.File("in.h5", "w") as file:
        file["a"] = np.zeros((2, 2), "complex64")
        file["b"] = ["text", "words"]
        file["c"] = np.zeros((2, 2), "V4")
        file.create_dataset("d", (2,), h5py.vlen_dtype("int32"))
        file["e"] = np.zeros((2, 2), np.longdouble)
        file["f"] = h5py.Empty("float32")
        file["g"] = np.zeros((1,) * 7)
        file.create_dataset("h", (1 << 31,) * 2, "float64", chunks=(8, 8))
    words = ["compound", "string", "opaque", "variable-length", "128-bit", "empty", "7 axes", "EiB"]
    check_errors(volproc, [(Input("in.h5", n), ["in.h5", w]) for n, w in zip("abcdefgh", words)])


@pytest.mark.parametrize(
    ("version", "user_block"), [("earliest", 512), ("v110", 0), ("v110", 2048)]
)
def test_layouts_and_chunk_indexes(volproc, version, user_block):
    large = random_data((3, 300, 400), ">u2")
    layouts = {
        "contiguous": {},
        "one chunk": {"chunks": DATA.shape, "compression": "gzip"},
        "fixed": GZIP,
        "unfiltered": {"chunks": (2, 10, 16)},
        "tiny chunks": {"chunks": (1, 2, 7)},
        "first unlimited": {**GZIP, "maxshape": (None, 37, 53)},
        "middle unlimited": {**GZIP, "maxshape": (9, None, 53)},
        "last unlimited": {"chunks": (2, 10, 16), "maxshape": (20, 40, None)},
        "all unlimited": {**GZIP, "maxshape": (None,) * 3},
        "chunk past the shape": {"chunks": (16, 64, 64), "maxshape": (None,) * 3},
    }

    def allocate_early(properties):
        properties.set_chunk((2, 10, 16))
        properties.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)

    def compact(properties):
        properties.set_layout(h5py.h5d.COMPACT)

    with h5py.File("in.h5", "w", libver=(version, "v110"), userblock_size=user_block) as file:
        for name, options in layouts.items():
            file.create_dataset(name, data=DATA, **options)
        create_low_level(file, "early", DATA.shape, DATA.dtype, allocate_early, DATA)
        create_low_level(file, "compact", DATA.shape, ">u2", compact, DATA)
        file.create_dataset("large chunks", data=large, chunks=(2, 200, 250))
        file["scalar"] = np.float32(2.5)
    expected = dict.fromkeys([*layouts, "early", "compact"], DATA)
    check_file(volproc, "in.h5", expected | {"large chunks": large, "scalar": np.float32(2.5)})


def test_a_user_block_put_before_a_finished_file(volproc):
    write_dataset("bare.h5", DATA, "contiguous")
    write_dataset("bare.h5", DATA, "chunked", **GZIP)
    Path("in.h5").write_bytes(bytes(1024) + Path("bare.h5").read_bytes())
    check_file(volproc, "in.h5", {"contiguous": DATA, "chunked": DATA}, split=False)


def test_narrow_parts_of_contiguous_data(volproc):
    data = random_data((5, 40, 6000), ">f4")
    write_dataset("in.h5", data)
    regions = {
        ":, :, 7:8": data[:, :, 7:8],
        ":, 3:4": data[:, 3:4],
        "..., 100:5900": data[..., 100:5900],
        "1:4, 2:38, 9:3000": data[1:4, 2:38, 9:3000],
        ":, ::7, ::5": data[:, ::7, ::5],
    }
    jobs = [Input("in.h5").job(f"{i}.h5", [step("crop", region=r)]) for i, r in enumerate(regions)]
    volproc.run(*jobs)
    for i, wanted in enumerate(regions.values()):
        np.testing.assert_array_equal(read_dataset(f"{i}.h5"), wanted)


@pytest.mark.parametrize("version", ["earliest", "v110"])
def test_unwritten_voxels_are_the_fill_value(volproc, version):
    layouts = {
        "contiguous": {},
        "gzip": GZIP,
        "unfiltered": {"chunks": (2, 10, 16)},
        "unlimited": {**GZIP, "maxshape": (None, 37, 53)},
        "one chunk": {"chunks": DATA.shape},
        "stock": {**GZIP, "scaleoffset": 0},
    }
    expected = {}
    with h5py.File("in.h5", "w", libver=(version, "v110"), userblock_size=512) as file:
        for name, options in layouts.items():
            file.create_dataset(f"blank {name}", DATA.shape, ">u2", fillvalue=258, **options)
            expected[f"blank {name}"] = np.full_like(DATA, 258)
            part = file.create_dataset(f"part {name}", DATA.shape, "<u2", fillvalue=7, **options)
            wanted = expected[f"part {name}"] = np.full_like(DATA, 7)
            part[3:5, 12:25] = wanted[3:5, 12:25] = DATA[3:5, 12:25] // 2
        file.create_dataset("no fill value", DATA.shape, "f2", **GZIP)
        expected["no fill value"] = np.zeros(DATA.shape, "f2")
    check_file(volproc, "in.h5", expected, split=False)


def write_external(folder):
    """Two raw files with headers, which part in the middle of a voxel."""
    folder.mkdir()
    raw = DATA.astype(">u2").tobytes()
    (folder / "a.raw").write_bytes(bytes(10) + raw[:5001])
    (folder / "b.raw").write_bytes(bytes(3) + raw[5001:])
    segments = [("a.raw", 10, 5001), ("b.raw", 3, h5py.h5f.UNLIMITED)]
    packed = h5py.h5t.STD_U16BE.copy()
    packed.set_precision(12)
    packed.set_offset(4)

    def configure(properties):
        for name, offset, size in segments:
            properties.set_external(name.encode(), offset, size)

    with h5py.File(folder / "in.h5", "w") as file:
        file.create_dataset("data", DATA.shape, ">u2", external=segments)
        create_low_level(file, "packed", DATA.shape, packed, configure)
    return folder / "in.h5"


def test_external_storage_lies_beside_its_file(volproc):
    path = write_external(Path("scan"))
    for decoy in ("a.raw", "b.raw"):
        Path(decoy).write_bytes(bytes(DATA.nbytes))
    check_file(volproc, path, {"data": DATA, "packed": DATA >> 4})


def test_missing_or_short_external_storage_is_refused(volproc):
    missing, short = write_external(Path("missing")), write_external(Path("short"))
    os.remove("missing/b.raw")
    os.truncate("short/b.raw", 100)
    expected = [(Input(missing), ["b.raw", "is missing"]), (Input(short), ["b.raw", "too short"])]
    check_errors(volproc, expected)


def test_files_that_are_not_whole_hdf5(volproc):
    write_dataset("cut.h5", DATA)
    os.truncate("cut.h5", DATA.nbytes // 2)
    Path("text.h5").write_text("not HDF5")
    Path("empty.h5").touch()
    os.mkfifo("pipe.h5")
    os.mkdir("folder.h5")
    words = {
        "cut": "truncated",
        "text": "not an HDF5 file",
        "empty": "not an HDF5 file",
        "pipe": "a pipe",
        "folder": "a folder",
        "absent": "No such file",
    }
    check_errors(volproc, [(Input(f"{n}.h5"), [f"{n}.h5", w]) for n, w in words.items()])


def test_a_read_only_folder_with_spaces_and_accents(volproc):
    folder, dataset = Path("données d'été"), "/échantillon 1/π 100%"
    path = folder / "scan [é] 1.h5"
    write_dataset(path, DATA, dataset, **GZIP)
    before = path.stat().st_mtime_ns, folder.stat().st_mtime_ns
    path.chmod(0o444)
    folder.chmod(0o555)
    # Root would write there all the same.
    as_user = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    if as_user and (not shutil.which("setpriv") or subprocess.run([*as_user, "true"]).returncode):
        as_user = []
    check_file(volproc, path, {dataset: DATA}, split=False, wrapper=as_user)
    folder.chmod(0o755)
    assert (path.stat().st_mtime_ns, folder.stat().st_mtime_ns) == before


def test_a_file_system_without_locks(volproc):
    if not shutil.which("cc"):
        pytest.skip("needs a C compiler to stand in for flock()")
    source = "#include <errno.h>\nint flock(int file, int how) { errno = ENOSYS; return -1; }"
    command = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", "nolocks.so"]
    subprocess.run(command, input=source, text=True, check=True)
    write_dataset("data.h5", DATA, **GZIP)
    with h5py.File("in.h5", "w") as file:
        file["data"] = h5py.ExternalLink("data.h5", "/data")
    environment = {"LD_PRELOAD": volproc.folder / "nolocks.so", "HDF5_USE_FILE_LOCKING": "TRUE"}
    check_file(volproc, "in.h5", {"data": DATA}, split=False, env=environment)


def test_a_file_that_is_being_written_is_refused(volproc):
    with h5py.File("in.h5", "w", locking=True) as file:
        file["data"] = DATA
        file.flush()
        message = refusal(volproc, Input("in.h5"), env={"HDF5_USE_FILE_LOCKING": None})
        assert "open for writing" in message
        environment = {"HDF5_USE_FILE_LOCKING": "FALSE"}
        check_file(volproc, "in.h5", {"data": DATA}, split=False, env=environment)


def cached_share(path):
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY) as mapping:
        pages = np.zeros(-(-len(mapping) // mmap.PAGESIZE), "u1")
        start = ctypes.addressof(ctypes.c_char.from_buffer(mapping))
        arguments = ctypes.c_void_p(start), ctypes.c_size_t(len(mapping)), pages.ctypes
        assert ctypes.CDLL(None).mincore(*arguments) == 0
    return (pages & 1).mean()


def test_cache_drop_evicts_the_files_behind_the_input(volproc):
    write_dataset("data.h5", np.ones((64, 512, 1024), "u1"))
    with h5py.File("in.h5", "w") as file:
        file["data"] = h5py.ExternalLink("data.h5", "/data")
    with open("data.h5", "rb") as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        if cached_share("data.h5") > 0.5:
            pytest.skip("this file system cannot evict pages")
        file.read()
    corner = [step("crop", region=":1, :1")]
    volproc.run(Input("in.h5").job("kept.h5", corner))
    assert cached_share("data.h5") > 0.9
    volproc.run(Input("in.h5").job("dropped.h5", corner, cache="drop"))
    assert cached_share("data.h5") < 0.6


REAL_FILES = {
    "tomopy_tooth.h5": "/exchange/data",
    "bdv_mri-stack.h5": "/t00000/s00/0/cells",
    "matlab_array.mat": "/a2x2x2",
    "netcdf_tmmx.nc": "/air_temperature",
    "savu_dark_field.h5": "/1-NoProcessPlugin-tomo/data",
    "5_vds.h5": "/vds_dset",
}
REAL_PLUGIN_FILES = {
    "bitshuffle.h5": "/DS1",
    "lz4.h5": "/DS1",
    "zstd.h5": "/DS1",
    "blosc.h5": "/dset",
}


@pytest.mark.parametrize("files", [REAL_FILES, REAL_PLUGIN_FILES], ids=["plain", "plugins"])
def test_files_from_other_programs(volproc, files):
    if files is REAL_PLUGIN_FILES:
        need_hdf5plugin()
    inputs = [Input(real_file(name), dataset) for name, dataset in files.items()]
    expected = [(input, read_dataset(input.file, input.dataset)) for input in inputs]
    check_reads(volproc, expected, env={"HDF5_PLUGIN_PRELOAD": "::"})


@pytest.mark.large
@pytest.mark.parametrize("layout", ["contiguous", "chunk", "filtered chunk", "left to HDF5"])
def test_a_transfer_over_2_gib_keeps_its_tail(volproc, layout):
    data = np.resize(random_data(1_000_003, "uint16") >> 1, (1 << 30) + 4099)
    stored_type = h5py.h5t.STD_U16LE.copy()
    stored_type.set_precision(15 if layout == "left to HDF5" else 16)

    def configure(properties):
        if layout != "contiguous":
            properties.set_chunk(data.shape)
        if layout in ("filtered chunk", "left to HDF5"):
            properties.set_fletcher32()

    with h5py.File("in.h5", "w") as file:
        dataset = create_low_level(file, "data", data.shape, stored_type, configure)
        dataset.id.write(h5py.h5s.ALL, h5py.h5s.ALL, data, stored_type)
    # HDF5 converts padded integers very slowly. For the tail it still reads the whole chunk.
    start = len(data) - 9000 if layout == "left to HDF5" else 0
    steps = [step("crop", region=f"{start}:")]
    volproc.run(Input("in.h5").job("out.h5", steps, host_memory="10GiB"))
    assert np.array_equal(read_dataset("out.h5"), data[start:])
