"""TIFF and OME-TIFF outputs, as tifffile reads them."""

import json
import logging
import shutil
from pathlib import Path
from signal import SIGKILL, SIGUSR1
from xml.etree import ElementTree

import h5py
import numpy as np
import pytest
import tifffile
from tiff_files import need_imagecodecs

from cases import step
from harness import assert_same_bits, job, random_data, read_dataset, write_dataset
from interpose import interpose, pieces

IMAGEJ_TYPES = ["uint8", "uint16", "float32"]
OME_TYPES = [*IMAGEJ_TYPES, "int8", "int16", "uint32", "int32", "float64"]
ALL_TYPES = [*OME_TYPES, "uint64", "int64", "float16"]
FLIP = [step("flip", axis=-1)]
OME = "{http://www.openmicroscopy.org/Schemas/OME/2016-06}"


@pytest.fixture(autouse=True)
def tifffile_does_not_complain(caplog):
    """tifffile reads on after most faults, and only logs them."""
    yield
    assert [r.getMessage() for r in caplog.get_records("call") if r.levelno > logging.INFO] == []


def writing(data, file, steps=(), input=None, run=None, **output):
    """Stores the data, and gives a job that writes it to `file`."""
    source = f"in_{len(list(Path().glob('in_*')))}.h5"
    write_dataset(source, data)
    output = {"file": file, "dtype": "same", **output}
    return job(steps, {"file": source, "dataset": "/data", **(input or {})}, output, run=run or {})


def check_pages(name, data, kind, axes):
    """Reads it both by its description, and page by page as a reader without one would."""
    with tifffile.TiffFile(name) as file:
        (series,) = file.series
        assert (series.kind, series.axes) == (kind, axes), name
        assert_same_bits(series.asarray(), data, name)
    with tifffile.TiffFile(name) as file:
        pages = np.stack([page.asarray() for page in file.pages])
        assert_same_bits(pages.reshape(data.shape), data, name)
        assert all(page.offset % 2 == 0 for page in file.pages)
        assert all(
            [tag.code for tag in page.tags] == sorted(page.tags.keys()) for page in file.pages
        )


@pytest.mark.parametrize("compression", [None, "gzip", "zstd"])
def test_every_type(volproc, compression):
    if compression == "zstd":
        need_imagecodecs()
    data = {dtype: random_data((5, 7, 11), dtype) for dtype in ALL_TYPES}
    jobs = [writing(data[t], f"{t}.tif", FLIP, compression=compression) for t in ALL_TYPES]
    jobs += [writing(data[t], f"{t}.ome.tif", FLIP, compression=compression) for t in OME_TYPES]
    assert "warning" not in volproc.run(*jobs).stderr
    for dtype in ALL_TYPES:
        kind = "imagej" if dtype in IMAGEJ_TYPES and compression != "zstd" else "shaped"
        check_pages(f"{dtype}.tif", data[dtype][..., ::-1], kind, "ZYX")
        with tifffile.TiffFile(f"{dtype}.tif") as file:
            assert not file.is_bigtiff
            has_predictor = compression == "zstd" and "int" in dtype
            assert file.pages[0].predictor == (2 if has_predictor else 1)
    for dtype in OME_TYPES:
        check_pages(f"{dtype}.ome.tif", data[dtype][..., ::-1], "ome", "ZYX")
        with tifffile.TiffFile(f"{dtype}.ome.tif") as file:
            assert file.is_bigtiff


def test_an_imagej_stack_is_calibrated_and_can_be_mapped(volproc):
    data = random_data((6, 100, 120), "uint16")
    sizes = {"voxel_size": [2500, 650, 325], "unit": "nm"}
    volproc.run(writing(data, "out.tif", [step("crop", region="2:, :, 20:")], sizes))
    assert_same_bits(tifffile.memmap("out.tif"), data[2:, :, 20:])
    with tifffile.TiffFile("out.tif") as file:
        described = file.imagej_metadata
        assert (described["images"], described["slices"]) == (4, 4)
        assert (described["unit"], described["spacing"]) == ("nm", 2500)
        assert (described["zorigin"], described["xorigin"]) == (-2, -20)
        assert [file.pages[0].tags[f"{axis}Resolution"].value for axis in "YX"] == [
            (1, 650),
            (1, 325),
        ]
        assert file.series[0].dataoffset % 4096 == 0
        assert 'region = "2:, :, 20:"' in file.pages[0].tags[65000].value


def test_any_voxel_size_survives_the_resolution_tags(volproc):
    sizes = [0.65, 1 / 3, np.pi, 1.2345678e-5, 98765.4321]
    data = random_data((3, 4), "uint8")
    volproc.run(*[writing(data, f"{size}.tif", input={"voxel_size": size}) for size in sizes])
    for size in sizes:
        with tifffile.TiffFile(f"{size}.tif") as file:
            pixels, units = file.pages[0].tags["XResolution"].value
        assert units / pixels == pytest.approx(size, rel=1e-9)


def test_a_size_beyond_the_resolution_tags_gets_another_unit(volproc):
    atoms = {"voxel_size": 2e-10, "unit": "meter"}
    volproc.run(writing(random_data((2, 3, 4), "uint8"), "out.tif", input=atoms))
    with tifffile.TiffFile("out.tif") as file:
        assert (file.imagej_metadata["unit"], file.imagej_metadata["spacing"]) == ("micron", 2e-4)
        assert file.pages[0].resolution == pytest.approx((5000, 5000))


def test_hyperstacks_get_imagejs_order_and_other_files_keep_theirs(volproc):
    data = random_data((3, 2, 4, 5, 6), "uint16")
    named = {"axes": "ctzyx"}
    volproc.run(
        writing(data, "imagej.tif", input=named),
        writing(data, "gzip.tif", input=named, compression="gzip"),
        writing(data, "out.ome.tif", input=named),
        writing(data.astype("int16"), "unnamed.tif"),
        writing(data[:1, 0, :1], "single.tif", compression="gzip", input={"axes": "tzyx"}),
        writing(data[0, 0, 0], "image.tif"),
    )
    check_pages("imagej.tif", data.transpose(1, 2, 0, 3, 4), "imagej", "TZCYX")
    check_pages("gzip.tif", data, "shaped", "CTZYX")
    check_pages("out.ome.tif", data, "ome", "CTZYX")
    check_pages("unnamed.tif", data.astype("int16"), "shaped", "QQQQQ")
    check_pages("single.tif", data[:1, 0, :1], "shaped", "TZYX")
    check_pages("image.tif", data[0, 0, 0], "imagej", "YX")


def test_rgb_stays_rgb(volproc):
    data = random_data((2, 5, 6, 4), "uint8")
    outputs = {
        "rgb.tif": (data[..., :3], "imagej", None),
        "rgb_gzip.tif": (data[..., :3], "imagej", "gzip"),
        "rgba.tif": (data, "shaped", None),
        "rgb16.tif": (data[..., :3].astype("uint16"), "shaped", "gzip"),
        "rgb.ome.tif": (data[..., :3], "ome", None),
    }
    volproc.run(
        *[
            writing(pixels, name, input={"axes": "zyxs"}, compression=compression)
            for name, (pixels, _, compression) in outputs.items()
        ]
    )
    for name, (pixels, kind, _) in outputs.items():
        check_pages(name, pixels, kind, "ZYXS")
        with tifffile.TiffFile(name) as file:
            assert file.pages[0].photometric == tifffile.PHOTOMETRIC.RGB


def test_users_names_stay_text(volproc):
    data, name = random_data((2, 3, 4), "int16"), "<a> & \"b\" 'é'"
    axes = {"axes": [name, "y", "x"], "voxel_size": [3, 2, 0.5]}
    volproc.run(writing(data, f"{name}.ome.tif", input=axes), writing(data, "out.tif", input=axes))
    with tifffile.TiffFile(f"{name}.ome.tif") as file:
        image = ElementTree.fromstring(file.ome_metadata).find(f"{OME}Image")
    assert image.get("Name") == f"{name}.ome.tif"
    pixels = image.find(f"{OME}Pixels")
    assert [float(pixels.get(f"PhysicalSize{axis}")) for axis in "ZYX"] == [3, 2, 0.5]
    assert pixels.get("PhysicalSizeXUnit") == "µm"
    with tifffile.TiffFile("out.tif") as file:
        assert json.loads(file.pages[0].description)["volproc_axes"][0]["name"] == name
        assert file.pages[0].get_resolution("micrometer") == pytest.approx((2, 0.5))


def test_volproc_reads_back_its_voxels_and_axes(volproc):
    data = random_data((2, 5, 8, 9), "uint16")
    crop = [step("crop", region=":, 1:, 2:, 3:")]
    axes = {"axes": "czyx", "voxel_size": [2, 0.65, 0.325]}
    outputs = {"a.ome.tif": None, "b.tif": "zstd", "c.tif": None}
    volproc.run(*[writing(data, name, crop, axes, compression=c) for name, c in outputs.items()])
    volproc.run(*[job(input={"file": name}, output=f"{name}.h5") for name in outputs])
    for name in outputs:
        order = [1, 0, 2, 3] if name == "c.tif" else [0, 1, 2, 3]
        assert_same_bits(read_dataset(f"{name}.h5").transpose(order), data[:, 1:, 2:, 3:], name)
        with h5py.File(f"{name}.h5") as file:
            attributes = file["data"].attrs
            assert attributes["element_size_um"] == pytest.approx([2, 0.65, 0.325]), name
            assert attributes["volproc_axis_origins"][order][1:] == pytest.approx([2, 1.3, 0.975])


@pytest.mark.parametrize(("height", "rows"), [(1000, 250), (1009, 1009)])
def test_strips_end_with_their_page(volproc, height, rows):
    data = random_data((2, height, 500), "uint8").astype("uint32")
    volproc.run(writing(data, "out.tif", FLIP, compression="gzip"), ranks=3)
    check_pages("out.tif", data[..., ::-1], "shaped", "ZYX")
    with tifffile.TiffFile("out.tif") as file:
        assert file.pages[0].rowsperstrip == rows


def test_more_directories_than_one_batch(volproc):
    data = random_data((6500, 1, 3), "int8")
    volproc.run(writing(data, "plain.tif"), writing(data, "gzip.tif", compression="gzip"))
    for name in ("plain.tif", "gzip.tif"):
        assert Path(name).stat().st_size > 1.1 * 2**20
        with tifffile.TiffFile(name) as file:
            assert len(file.pages) == len(data)
            assert_same_bits(file.asarray(key=slice(None, None, 97)), data[::97])


@pytest.mark.parametrize(
    ("output", "signal", "apart"),
    [
        ({}, SIGKILL, False),
        ({"format": "ome-tiff"}, SIGUSR1, True),
        ({"compression": "gzip"}, SIGUSR1, False),
        ({"compression": "gzip", "format": "ome-tiff", "io": "collective"}, SIGUSR1, True),
    ],
)
def test_a_run_on_other_ranks_continues(volproc, output, signal, apart):
    data = random_data((400, 64, 65), "uint16")
    budget = {"host_memory": "512KiB" if "compression" in output else "128KiB", "threads": 1}
    tables = writing(data, "out.tif", FLIP, run=budget, **output)
    env = interpose("fetch */in_0.h5", 2, signal=signal, apart=apart)
    volproc.run(tables, ranks=2, env=env | {"VOLPROC_JOURNAL_SECONDS": 0.001}, status=None)
    assert "out.tif" not in pieces("out.tif")
    record = volproc.run(tables, ranks=3).outputs["out.tif"]
    assert record["blocks_resumed"] > 0 or signal == SIGKILL
    check_pages("out.tif", data[..., ::-1], "ome" if "format" in output else "imagej", "ZYX")
    assert pieces("out.tif") == ["out.tif"]


def test_a_kill_while_the_directories_are_written_costs_no_strip(volproc):
    data = random_data((9, 30, 31), "int16")
    tables = writing(data, "out.tif", compression="gzip")
    volproc.run(tables, env=interpose("rename *out.tif.partial", signal=SIGKILL), status=-SIGKILL)
    assert volproc.run(tables).outputs["out.tif"]["encoded"]["cpu"]["chunks"] == 0
    check_pages("out.tif", data, "shaped", "ZYX")


@pytest.mark.parametrize("compression", ["gzip", "zstd"])
def test_the_device_encodes_strips(device_volproc, compression):
    if compression == "zstd":
        need_imagecodecs()
    data = np.random.default_rng(0).integers(0, 4096, (9, 300, 333)).astype("uint16")
    result = device_volproc.run(writing(data, "out.ome.tif", FLIP, compression=compression))
    assert result.outputs["out.ome.tif"]["encoded"]["gpu"]["chunks"] == 9
    check_pages("out.ome.tif", data[..., ::-1], "ome", "ZYX")


def test_what_tiff_cannot_do_is_said(volproc):
    data = random_data((2, 3, 4), "int64")
    result = volproc.run(writing(data, "out.ome.tif"), status=2)
    assert "OME-TIFF cannot hold int64" in result.stderr
    result = volproc.run(writing(data, "out.tif", compression="gzip", shuffle=True))
    assert "output.shuffle has an effect only" in result.stderr
    assert pieces("out") == ["out.tif"]


def write_huge_input(dtype):
    """4.2 GiB that take no room, with something in the first and last planes."""
    if shutil.disk_usage(".").free < 5 << 30:
        pytest.skip("volproc would refuse an output for which the disk has no room")
    shape = (4300 // np.dtype(dtype).itemsize, 1024, 1024)
    plane = random_data(shape[1:], dtype)
    with h5py.File("in.h5", "w") as file:
        data = file.create_dataset("data", shape, dtype, chunks=(1, *shape[1:]))
        data[0], data[-1] = plane, plane[::-1]
    return shape, plane


@pytest.mark.parametrize(("dtype", "kind"), [("uint16", "imagej"), ("int16", "shaped")])
def test_the_outline_beyond_4_gb(volproc, dtype, kind):
    """A run that is killed at once leaves a sparse file, which has all but its voxels."""
    shape, _ = write_huge_input(dtype)
    kill = interpose("sync */out.tif.partial", signal=SIGKILL)
    volproc.run(job(output="out.tif"), env=kill, status=-SIGKILL)
    with tifffile.TiffFile("out.tif.partial") as file:
        assert (file.series[0].kind, file.series[0].shape) == (kind, shape)
        assert file.is_bigtiff == (kind == "shaped")
        assert len(file.pages) == (1 if kind == "imagej" else shape[0])
    Path("out.tif.partial").unlink()


@pytest.mark.large
@pytest.mark.parametrize(
    ("dtype", "output"),
    [("uint16", {}), ("int16", {}), ("float32", {"compression": "gzip", "level": 0})],
)
def test_voxels_beyond_4_gb(volproc, dtype, output):
    shape, plane = write_huge_input(dtype)
    volproc.run(job(output={"file": "out.tif", **output}))
    with tifffile.TiffFile("out.tif") as file:
        assert file.series[0].shape == shape
        assert file.is_bigtiff == (dtype != "uint16")
        if output:
            ends = [file.pages[0].asarray(), file.pages[-1].asarray()]
        else:
            ends = tifffile.memmap("out.tif", mode="r")[[0, -1]]
    assert_same_bits(np.stack(ends), np.stack([plane, plane[::-1]]))
    last = [step("crop", region="-1:")]
    volproc.run(job(last, {"file": "out.tif"}, "last.h5"))
    assert_same_bits(read_dataset("last.h5")[0], plane[::-1])
    Path("out.tif").unlink()
