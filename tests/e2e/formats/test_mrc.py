"""MRC files are read as mrcfile reads them, and outputs pass its validation."""

import hashlib
import io
import json
import signal
import struct
from pathlib import Path

import h5py
import numpy as np
import pytest

from cases import step
from harness import assert_same_bits, job, random_data, read_dataset, real_file, write_dataset
from interpose import interpose

mrcfile = pytest.importorskip("mrcfile", reason="mrcfile is the reference for MRC")

IMOD_STAMP = 1146047817


def write_mrc(path, data, voxel_size=None):
    mrcfile.write(path, data, voxel_size=voxel_size)


def patch(path, offset, layout, *values):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(struct.pack(layout, *values))


def read_valid(path):
    complaints = io.StringIO()
    assert mrcfile.validate(path, print_file=complaints), complaints.getvalue()
    with mrcfile.open(path) as file:
        return file.data.copy(), file.header.copy()


def convert(volproc, *files, **options):
    """Each file's voxels, by way of HDF5."""
    volproc.run(*(job([], {"file": file}, f"{file}.h5") for file in files), **options)
    return [read_dataset(f"{file}.h5") for file in files]


def test_every_mode_rank_and_byte_order_is_read(volproc):
    types = ["i1", "<i2", ">i2", "<u2", ">u2", "<f2", ">f2", "<f4", ">f4"]
    shapes = [(5, 7), (1, 5, 7), (3, 5, 7), (2, 3, 5, 7)]
    arrays = [random_data(shape, dtype) for dtype in types for shape in shapes]
    for i, data in enumerate(arrays):
        write_mrc(f"{i}.any", data)
    for actual, data in zip(convert(volproc, *(f"{i}.any" for i in range(len(arrays)))), arrays):
        assert_same_bits(actual, data)


def test_the_quirks_of_other_programs_are_read(volproc):
    words, octets = random_data((3, 5, 7), ">i2"), random_data((3, 5, 7), "int8")
    for name in "no_stamp.mrc", "wrong_stamp.mrc", "unmarked.rec", "longer.mrc":
        write_mrc(name, words)
    patch("no_stamp.mrc", 212, "i", 0)
    patch("wrong_stamp.mrc", 212, "2B", 0x44, 0x44)
    patch("unmarked.rec", 208, "2i", 0, 0)
    patch("longer.mrc", Path("longer.mrc").stat().st_size, "i", 0)
    with mrcfile.new("extended.mrc", words) as file:
        file.set_extended_header(np.zeros(13, "u1"))
    for name, flags in ("unsigned.mrc", 0), ("signed.mrc", 1):
        write_mrc(name, octets)
        patch(name, 152, "<2i", IMOD_STAMP, flags)
    for actual in convert(
        volproc, "no_stamp.mrc", "wrong_stamp.mrc", "unmarked.rec", "extended.mrc"
    ):
        assert_same_bits(actual, words)
    unsigned, signed = convert(volproc, "unsigned.mrc", "signed.mrc")
    assert_same_bits(unsigned, octets.view("uint8"))
    assert_same_bits(signed, octets)
    assert "4 bytes more" in volproc.run(job([], {"file": "longer.mrc"})).stderr


def test_a_map_with_permuted_axes_keeps_the_files_order(volproc):
    path = real_file("formats/emd_3001.map")
    volproc.run(job([], {"file": str(path)}))
    listed = json.loads(path.with_name("manifest.json").read_text())
    expected = next(entry for entry in listed if entry["file"] == path.name)
    with mrcfile.open(path) as original, h5py.File("out.h5") as output:
        assert hashlib.sha256(output["data"][...]).hexdigest() == expected["sha256_of_values"]
        header, attributes = original.header, output["data"].attrs
        names = ["xyz"[axis - 1] for axis in (header.maps, header.mapr, header.mapc)]
        sizes = np.array([original.voxel_size[name] for name in names])
        starts = [header.nzstart, header.nystart, header.nxstart]
        assert list(attributes["DIMENSION_LABELS"]) == names != list("zyx")
        np.testing.assert_allclose(attributes["element_size_um"], sizes / 1e4, 1e-6)
        np.testing.assert_allclose(attributes["volproc_axis_origins"], sizes * starts, 1e-6)


def test_outputs_are_valid_and_have_true_statistics(volproc):
    shapes = [(9, 11), (1, 9, 11), (5, 90, 110), (2, 3, 9, 11)]
    types = ["int8", "int16", "uint16", "float32"]
    arrays = [random_data(shape, dtype) for dtype in types for shape in shapes]
    arrays += [random_data((3, 5), "float16") / 16, random_data((3, 50, 70)) / 100 + 30000]
    for i, data in enumerate(arrays):
        write_dataset(f"{i}.h5", data)
    volproc.run(*(job([], f"{i}.h5", f"{i}.mrc") for i in range(len(arrays))))
    for i, data in enumerate(arrays):
        actual, header = read_valid(f"{i}.mrc")
        assert_same_bits(actual, data)
        wide = data.astype(float)
        assert (header.dmin, header.dmax) == (wide.min(), wide.max())
        np.testing.assert_allclose([header.dmean, header.rms], [wide.mean(), wide.std()], 1e-6)


def test_statistics_of_values_that_are_not_finite_are_undetermined(volproc):
    for name, value in ("nan", np.nan), ("inf", np.inf):
        data = random_data((4, 5, 6))
        data[2, 3, 4] = value
        write_dataset(f"{name}.h5", data)
        volproc.run(job([], f"{name}.h5", f"{name}.mrc"))
        _, header = read_valid(f"{name}.mrc")
        assert header.dmean < header.dmax < header.dmin and header.rms < 0


def test_unsigned_bytes_are_widened_and_other_types_refused(volproc):
    data = random_data((4, 5, 6), "uint8")
    write_dataset("in.h5", data)
    write_dataset("mask.h5", data > 99)
    result = volproc.run(job(output="out.mrc"), job([], "mask.h5", "mask.mrc"))
    assert "uint16" in result.stderr
    assert_same_bits(read_valid("out.mrc")[0], data.astype("uint16"))
    assert_same_bits(read_valid("mask.mrc")[0], (data > 99).astype("uint16"))
    for dtype in "uint8", "float64":
        result = volproc.run(job(output={"file": "no.mrc", "dtype": dtype}), status=2)
        assert f"MRC cannot hold {dtype}" in result.stderr


def test_size_and_origin_follow_the_steps(volproc):
    with mrcfile.new("in.mrc", random_data((8, 12, 16))) as file:
        file.voxel_size = (1.5, 2.5, 4)
        file.header.origin = (10, 20, 30)
    write_dataset("in.h5", random_data((2, 3, 4)), attrs={"element_size_um": [0.3, 0.2, 0.1]})
    steps = [step("crop", region="2:"), step("bin", factor=[2, 2, 2])]
    volproc.run(job(steps, {"file": "in.mrc"}, "binned.mrc"), job(output="converted.mrc"))
    with mrcfile.open("binned.mrc") as binned, mrcfile.open("converted.mrc") as converted:
        assert binned.voxel_size.item() == (3, 5, 8)
        assert binned.header.origin.item() == (10.75, 21.25, 40)
        assert converted.voxel_size.item() == (1000, 2000, 3000)


def test_the_file_has_the_same_bytes_for_any_partition_and_across_a_kill(volproc):
    data = random_data((40, 300, 301)) ** 3
    write_mrc("in.mrc", data)

    def flip(output, **run):
        return job([step("flip", axis=1)], {"file": "in.mrc"}, output, run=run)

    volproc.run(flip("whole.mrc", threads=2))
    assert_same_bits(read_valid("whole.mrc")[0], data[:, ::-1])
    volproc.run(flip("split.mrc", threads=1, host_memory="1MiB"), ranks=3)
    # The first kill comes among the blocks, and the second as the statistics are read.
    for call, at in ("fetch *in.mrc", 12), ("fetch *killed.mrc.partial", 20):
        killer = interpose(call, at=at, signal=signal.SIGKILL)
        volproc.run(flip("killed.mrc", host_memory="1MiB"), env=killer, status=-signal.SIGKILL)
        assert not Path("killed.mrc").exists()
    volproc.run(flip("killed.mrc"), ranks=2)
    for name in "split.mrc", "killed.mrc":
        assert Path(name).read_bytes() == Path("whole.mrc").read_bytes(), name


def test_files_serve_in_joins_operands_previews_and_info(volproc):
    images = random_data((3, 6, 8))
    for i, image in enumerate(images):
        write_mrc(f"s{i}.mrc", image, voxel_size=2)
    steps = [step("subtract", file="s0.mrc")]
    output = {"file": "out.mrc", "preview": "out.png"}
    volproc.run(job(steps, {"file": "s?.mrc", "join": "stack"}, output))
    actual, header = read_valid("out.mrc")
    assert_same_bits(actual, images - images[0])
    assert header.cella.item() == (16, 12, 6)
    assert Path("out.png").exists()
    assert "3 x 6 x 8" in volproc.run("info", "out.mrc").stdout


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-1]), "is truncated"),
        (lambda path: path.write_bytes(path.read_bytes()[:500]), "shorter than an MRC header"),
        (lambda path: patch(path, 12, "<i", 4), "mode 4 (complex numbers)"),
        (lambda path: patch(path, 92, "<i", -4), "negative length"),
        (lambda path: patch(path, 0, "<3i", *[2**31 - 1] * 3), "is truncated"),
        (lambda path: (patch(path, 88, "<i", 401), patch(path, 36, "<i", 2)), "stack of volumes"),
    ],
)
def test_a_bad_file_is_refused_by_name(volproc, spoil, words):
    write_mrc("bad.mrc", random_data((3, 5, 7)))
    spoil(Path("bad.mrc"))
    message = volproc.run(job([], {"file": "bad.mrc"}), status=2).stderr
    assert words in message and "'bad.mrc'" in message
    assert not list(Path().glob("out.h5*"))
