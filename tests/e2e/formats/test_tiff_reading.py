"""A TIFF file reads as tifffile reads it, however it is stored."""

import hashlib
import itertools
import json
import os
import struct

import numpy as np
import pytest
import tifffile
from tiff_files import (
    as_tifffile_reads,
    need_imagecodecs,
    ome_xml,
    overwrite_tags,
    tiff,
    write_by_hand,
    write_ome_set,
    write_slices,
    write_tiff,
)

from cases import NUMBER_TYPES, step
from harness import assert_same_bits, random_data, read_dataset, real_file
from reading import check_reads

DATA = random_data((5, 37, 45), "uint16")
RGB = random_data((4, 37, 45, 3), "uint8")
PLAIN = {"metadata": None}


def test_real_files(volproc):
    entries = json.loads(real_file("formats/manifest.json").read_text())
    entries = [entry for entry in entries if "TIFF" in entry["format"]]
    assert len(entries) >= 12
    cases = [(entry, entry["file"]) for entry in entries]
    cases += [(entry, f"{entry['file']}/{entry['open']}") for entry in entries if "open" in entry]
    jobs = [tiff(real_file(f"formats/{name}")).job(f"{i}.h5") for i, (_, name) in enumerate(cases)]
    result = volproc.run(*jobs)
    assert "warning" not in result.stderr.lower()
    for i, (entry, _) in enumerate(cases):
        data = read_dataset(f"{i}.h5")
        assert (list(data.shape), data.dtype.name) == (entry["shape"], entry["dtype"]), entry
        assert hashlib.sha256(data.tobytes()).hexdigest() == entry["sha256_of_values"], entry


def test_every_type_in_both_byte_orders(volproc):
    cases = []
    for dtype, order, big in itertools.product([*NUMBER_TYPES, "bool"], "<>", (False, True)):
        options = {"byteorder": order, "bigtiff": big, "compression": "zlib" if big else None}
        cases.append(write_tiff(f"{len(cases)}.tif", random_data((3, 7, 19), dtype), **options))
    check_reads(volproc, cases, split=False)


@pytest.mark.parametrize("compression", [None, "zlib", "zstd", "lzw", "packbits", "lzma"])
def test_strips_tiles_samples_and_predictors(volproc, compression):
    if compression not in (None, "zlib"):
        need_imagecodecs()
    kinds = [
        (DATA, {"byteorder": ">"}),
        (RGB, {"photometric": "rgb"}),
        (
            np.moveaxis(RGB, 3, 1).astype("int32"),
            {"photometric": "rgb", "planarconfig": "separate"},
        ),
    ]
    cuts = [{"rowsperstrip": 8}, {"rowsperstrip": 37}, {"tile": (16, 32)}]
    predictors = [None, 2] if compression else [None]
    cases = []
    for (data, kind), cut, predictor in itertools.product(kinds, cuts, predictors):
        options = {"compression": compression, "predictor": predictor, **kind, **cut, **PLAIN}
        cases.append(write_tiff(f"{len(cases)}.tif", data, **options))
    check_reads(volproc, cases)


def test_the_predictor_for_floats(volproc):
    need_imagecodecs()
    cases = []
    for dtype, order, compression in itertools.product(["f2", "f4", "f8"], "<>", ["zlib", "lzw"]):
        options = {"byteorder": order, "compression": compression, "predictor": 3}
        data = random_data((2, 21, 19, 3), dtype)
        cases.append(write_tiff(f"{len(cases)}.tif", data[..., 0], rowsperstrip=8, **options))
        cases.append(write_tiff(f"{len(cases)}.tif", data, photometric="rgb", **options))
    check_reads(volproc, cases, split=False)


def test_codecs_for_pictures(volproc):
    need_imagecodecs()
    smooth = np.add.outer(np.arange(37), np.arange(45)).astype("uint8")
    cases = [
        write_tiff("grey.tif", np.stack([smooth, smooth * 2]), compression="jpeg", rowsperstrip=16),
        write_tiff("tiles.tif", smooth, compression="jpeg", tile=(16, 16)),
        write_tiff("rgb.tif", RGB, compression="jpeg", photometric="rgb"),
    ]
    check_reads(volproc, cases)


def test_packed_bits(volproc):
    cases = []
    for bits, order in itertools.product([2, 4, 7, 10, 12, 14, 20, 31], "<>"):
        data = random_data((9, 13), "uint32") >> (32 - bits)
        digits = (data[..., None] >> np.arange(bits)[::-1] & 1).astype("uint8")
        stored = np.packbits(digits.reshape(9, -1), axis=1).tobytes()
        input = write_by_hand(f"{len(cases)}.tif", {256: 13, 257: 9, 258: bits}, stored, order)
        cases.append((input, data.astype(np.min_scalar_type(2**bits - 1))))
    data = random_data((9, 16), "bool")
    stored = np.packbits(data, axis=1, bitorder="little").tobytes()
    cases.append((write_by_hand("reversed.tif", {256: 16, 257: 9, 258: 1, 266: 2}, stored), data))
    check_reads(volproc, cases, split=False)


def test_shapes_in_tifffiles_description(volproc):
    shapes = [(1, 9), (9, 1), (2, 3, 5, 7), (1, 5, 7, 1), (2, 1, 2, 2, 5, 6), (5, 1, 1)]
    cases = [
        write_tiff(f"{i}.{compression}.tif", random_data(shape, "int16"), compression=compression)
        for i, shape in enumerate(shapes)
        for compression in (None, "zlib")
    ]
    four = DATA[:4].reshape(2, 2, 37, 45)
    cases += [
        write_tiff("line.tif", DATA[0, 0], photometric=None),
        write_tiff("second.tif", four, description="tifffile puts its own after this one"),
        write_tiff("nan.tif", four, metadata={"a": {"shape": [1]}, 'b"': float("nan")}),
        write_tiff("old.tif", four, description="shape=(2, 2, 37, 45)", **PLAIN),
        write_tiff("one_directory.tif", four, truncate=True),
    ]
    check_reads(volproc, cases, split=False)


@pytest.mark.parametrize("options", [{}, {"compression": "zlib"}, {"truncate": True}])
def test_only_the_first_series_is_read(volproc, options):
    write_tiff("in.tif", DATA[:2], **options)
    write_tiff("in.tif", DATA[2:], append=True)
    case = tiff("in.tif"), DATA[:2]
    assert "only the first is read" in check_reads(volproc, [case], split=False).stderr


def test_imagej_hyperstacks(volproc):
    data = random_data((2, 3, 4, 7, 9), "float32")
    imagej = {"imagej": True, "photometric": None}
    cases = [
        write_tiff("all.tif", data, byteorder=">", **imagej),
        write_tiff("one_directory.tif", data, truncate=True, **imagej),
        write_tiff("deflate.tif", data, compression="zlib", **imagej),
        write_tiff("squeezed.tif", data[:, :1], **imagej),
        write_tiff("rgb.tif", RGB, metadata={"axes": "ZYXS"}, **imagej),
    ]
    planar = {"photometric": "rgb", "planarconfig": "separate"}
    for pages, lines, options in [
        (data, "images=7\nchannels=4\nslices=3\nframes=2", {}),
        (data, "images=24\nchannels=4\nslices=3\nframes=2\norder=zct", {}),
        (DATA, "images=99", {}),
        (RGB, "images=4\nchannels=3\nslices=4", {"photometric": "rgb"}),
        (np.moveaxis(RGB, 3, 1), "images=12\nchannels=3\nslices=4", planar),
    ]:
        text = f"ImageJ=1.53\n{lines}\n"
        cases.append(write_tiff(f"{len(cases)}.tif", pages, description=text, **options, **PLAIN))
    assert "warning" not in check_reads(volproc, cases).stderr


@pytest.mark.parametrize(
    "pages, text",
    [
        (DATA[0], "ImageJ=1.53\nimages=9\nslices=9\n"),
        (DATA, "ImageJ=1.53\nimages=9\nslices=9\n"),
        (DATA[0], '{"shape": [5, 37, 45]}'),
        (DATA, '{"shape": [5, 40, 50]}'),
        (DATA, ome_xml("XYZCT", (1, 1, 5, 40, 50), "<TiffData/>")),
        (DATA[0], ome_xml("XYZCT", (1, 1, *DATA.shape), "<TiffData/>")),
        (DATA, "<OME><Image></OME>"),
        (DATA, "<!DOCTYPE OME [<!ENTITY a 'b'>]><OME></OME>"),
        (DATA, "<OME>" + "<a>" * 99 + "</a>" * 99 + "</OME>"),
    ],
    ids=range(9),
)
def test_a_stale_description_is_ignored_with_a_warning(volproc, pages, text):
    tifffile.imwrite("in.tif", pages, description=text, photometric="minisblack", **PLAIN)
    result = check_reads(volproc, [(tiff("in.tif"), pages)], split=False)
    assert "is read as a plain stack of pages" in result.stderr


@pytest.mark.parametrize("options", [{"imagej": True, "truncate": True}, {"bigtiff": True}])
def test_beyond_four_gigabytes(volproc, options):
    shape, corner = (70, 8192, 4096), np.s_[-2:, -37:, :45]
    metadata = {"axes": "ZYX"} if "imagej" in options else None
    mapped = tifffile.memmap("in.tif", shape=shape, dtype="uint16", metadata=metadata, **options)
    mapped[corner] = DATA[:2]
    mapped.flush()
    assert os.path.getsize("in.tif") > 2**32
    volproc.run(tiff("in.tif").job("out.h5", [step("crop", region="68:, 8155:, :45")]))
    assert_same_bits(read_dataset("out.h5"), DATA[:2])


def test_thumbnails_are_passed_over_and_pages_may_be_stored_differently(volproc):
    storages = [{"compression": "zlib"}, {}, {"tile": (16, 16)}, {"rowsperstrip": 3}, {}]
    with tifffile.TiffWriter("in.tif") as file:
        for page, storage in zip(DATA, storages):
            file.write(page, **storage, **PLAIN)
            file.write(RGB[0, :8, :8], subfiletype=1, **PLAIN)
    check_reads(volproc, [(tiff("in.tif"), DATA)])


def test_the_stacks_of_zeiss_and_metamorph(volproc):
    data = random_data((2, 3, 2, 7, 9), "uint8")
    info = struct.pack("<10i6dH", 0x400494C, 90, 9, 7, 3, 2, 2, 1, 4, 4, *[1e-6] * 6, 6)
    with tifffile.TiffWriter("in.lsm") as file:
        for i, page in enumerate(data.reshape(6, 2, 7, 9)):
            tags = [] if i else [(34412, "B", len(info), info, True)]
            file.write(page, photometric="minisblack", planarconfig=2, extratags=tags, **PLAIN)
            file.write(RGB[0, :4, :4], subfiletype=1, **PLAIN)
    tags = {256: 45, 257: 37, 258: 16, 279: DATA[0].nbytes, 33629: (5, 5, bytes(5 * 24))}
    stk = write_by_hand("in.stk", tags, DATA.tobytes())
    check_reads(volproc, [(tiff("in.lsm"), data), (stk, DATA)], split=False)


def test_tiles_that_were_left_out_hold_zeros(volproc):
    tiles = iter([DATA[0, :16, :16], None, None, DATA[1, :16, :16]])
    case = write_tiff("in.tif", tiles, shape=(32, 32), dtype="uint16", tile=(16, 16))
    check_reads(volproc, [case])


def test_the_plane_map_of_one_ome_file(volproc):
    data = random_data((2, 3, 4, 7, 9), "uint16")
    cases = [
        write_tiff(f"{axes}.ome.tif", data, metadata={"axes": axes})
        for axes in ("TCZYX", "ZTCYX", "CZTYX")
    ]
    planar = {"photometric": "rgb", "planarconfig": "separate"}
    cases.append(write_tiff("rgb.ome.tif", RGB, photometric="rgb", metadata={"axes": "CYXS"}))
    cases.append(write_tiff("planar.ome.tif", data[:, :, :3], **planar))
    shuffled = "".join(f'<TiffData IFD="{i}" FirstZ="{z}"/>' for i, z in enumerate([3, 0, 4, 1, 2]))
    renamed = '<TiffData><UUID FileName="older.tif">urn:uuid:0</UUID></TiffData>'
    for runs in (shuffled, renamed, '<TiffData/><TiffData IFD="0" FirstZ="3" PlaneCount="2"/>'):
        text = ome_xml("XYCZT", (1, 1, *DATA.shape), runs)
        cases.append(write_tiff(f"{len(cases)}.tif", DATA, description=text, **PLAIN))
    assert "warning" not in check_reads(volproc, cases).stderr


@pytest.mark.parametrize("planes_a_file", [1, 4, 12])
def test_an_ome_set_by_any_of_its_files_or_by_its_folder(volproc, planes_a_file):
    data = random_data((2, 2, 12, 7, 9), "uint16")
    files = write_ome_set("set", data, planes_a_file)
    channel = data[0, 1].reshape(-1, planes_a_file, 7, 9)
    cases = [as_tifffile_reads(files[0]), (tiff(files[-1]), data), (tiff("set"), data)]
    cases.append((tiff("set/t0_c1_*", "stack"), channel[:, 0] if planes_a_file == 1 else channel))
    check_reads(volproc, cases)


@pytest.mark.parametrize("stacked", ["contiguous", "pages", "slices"])
def test_a_part_of_a_slice_costs_only_its_bytes(volproc, stacked):
    data = random_data((6, 256, 512), "uint16")
    if stacked == "slices":
        input, _ = write_slices("in", data)
    else:
        input, _ = write_tiff(
            "in.tif", data, rowsperstrip=64, **(PLAIN if stacked == "pages" else {})
        )
    result = volproc.run(input.job("out.h5", [step("crop", region=":, 100:110")]))
    assert_same_bits(read_dataset("out.h5"), data[:, 100:110])
    assert result.outputs["out.h5"]["bytes_read"] == data[:, 100:110].nbytes


@pytest.mark.parametrize("rows", [16, 24])
def test_deflate_strips_on_the_device(device_volproc, rows):
    """Only the cores take a short last strip."""
    data = random_data((6, 64, 96), "uint8").astype("uint16")
    input, _ = write_slices("in", data, compression="zlib", rowsperstrip=rows, byteorder=">")
    result = device_volproc.run(input.job("out.h5"))
    assert_same_bits(read_dataset("out.h5"), data)
    assert rows == 24 or result.outputs["out.h5"]["decoded"]["gpu"]["chunks"] == 24


def test_a_missing_byte_count_of_a_lone_strip_is_mended(volproc):
    write_tiff("in.tif", DATA[0], **PLAIN)
    check_reads(volproc, [(overwrite_tags("in.tif", StripByteCounts=0), DATA[0])], split=False)
