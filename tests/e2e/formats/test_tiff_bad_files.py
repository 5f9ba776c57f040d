"""A TIFF that cannot be read exactly gets one message with its name and the cause."""

import os

import pytest
import tifffile
from tiff_files import (
    link_directory,
    need_imagecodecs,
    ome_xml,
    overwrite_tags,
    patch,
    tiff,
    write_by_hand,
    write_ome_set,
    write_tiff,
)

from harness import random_data
from reading import Input, check_errors, check_reads, refusal

DATA = random_data((5, 37, 45), "uint16")
PLAIN = {"metadata": None}
TAGS = {256: 8, 257: 4, 258: 8}


def check_messages(volproc, causes):
    """Nothing but our own lines may reach the terminal."""
    result = check_errors(volproc, [(tiff(name), [name, cause]) for name, cause in causes.items()])
    assert "TIFF:" not in result.stderr and "TIFFRead" not in result.stderr


def test_damaged_directories(volproc):
    for name, (page, to) in {"loop.tif": (0, 0), "cycle.tif": (4, 2)}.items():
        write_tiff(name, DATA)
        link_directory(name, page, to)
    write_tiff("unfinished.tif", DATA, compression="zlib")
    link_directory("unfinished.tif", 2, None)
    for name, offset in {"empty.tif": bytes(4), "beyond.tif": b"\xff" * 4}.items():
        write_tiff(name, DATA)
        patch(name, 4, offset)
    write_by_hand("no_width.tif", {257: 4}, bytes(32))
    write_by_hand("vast.tif", {**TAGS, 256: 2**31, 257: 2**31}, bytes(32))
    causes = {
        "loop.tif": "cycle",
        "cycle.tif": "cycle",
        "unfinished.tif": "needs 5 pages, and it has 3",
        "empty.tif": "no pages",
        "beyond.tif": "truncated",
        "no_width.tif": "good copy",
        "vast.tif": "good copy",
    }
    check_messages(volproc, causes)


def test_truncated_files(volproc):
    kinds = [{}, PLAIN, {"imagej": True, "truncate": True}, {"ome": True}, {"compression": "zlib"}]
    causes = {}
    for options in kinds:
        for kept in (0.0004, 0.1, 0.5, 0.85):
            name = f"{len(causes)}.tif"
            write_tiff(name, DATA, **options)
            os.truncate(name, int(kept * os.path.getsize(name)))
            causes[name] = "truncated"
    check_messages(volproc, causes)


def test_pages_of_another_shape_or_type(volproc):
    for name, odd in {"shape.tif": DATA[0, 1:], "type.tif": DATA[0].astype("float32")}.items():
        with tifffile.TiffWriter(name) as file:
            for page in (DATA[0], DATA[1], odd, DATA[3]):
                file.write(page, **PLAIN)
    causes = {
        "shape.tif": "page 2 of 'shape.tif' is 36 x 45",
        "type.tif": "page 2 of 'type.tif' is 37 x 45, float32",
    }
    check_messages(volproc, causes)


def test_what_is_not_understood(volproc):
    odd_tags = {
        "compression 34712": {259: 34712},
        "compression 12345": {259: 12345},
        "predictor 34892": {317: 34892},
        "bits is 24": {258: 24},
        "bits is 12": {258: 12, 339: 2},
        "complex": {258: 64, 339: 6},
        "subsampled": {262: 6, 277: 3},
        "volumetric": {32997: 2},
    }
    for i, tags in enumerate(odd_tags.values()):
        write_by_hand(f"{i}.tif", TAGS | tags, bytes(256))
    write_tiff("seven.tif", random_data((2,) * 7, "uint8"))
    causes = {f"{i}.tif": cause for i, cause in enumerate(odd_tags)}
    check_messages(volproc, causes | {"seven.tif": "limit of 6 axes"})
    assert "/other" in refusal(volproc, Input("seven.tif", "/other"))


@pytest.mark.parametrize("compression", [None, "zlib", "zstd", "lzw", "packbits", "jpeg"])
def test_strips_that_do_not_match_their_size(volproc, compression):
    if compression not in (None, "zlib"):
        need_imagecodecs()
    causes = {}
    for size in (0, 200):
        name = f"{size}.tif"
        write_tiff(name, DATA.astype("uint8"), compression=compression, rowsperstrip=16, **PLAIN)
        with tifffile.TiffFile(name) as file:
            first, second, last = file.pages[2].databytecounts
        overwrite_tags(name, 2, StripByteCounts=(first, second, min(size, last - 50)))
        causes[name] = "is corrupt" if size and compression else "incomplete"
    check_messages(volproc, causes)


def test_ome_maps_that_lack_planes(volproc):
    for name, runs in {
        "hole.tif": '<TiffData PlaneCount="4"/>',
        "few.tif": '<TiffData IFD="3" PlaneCount="5"/>',
    }.items():
        write_tiff(name, DATA, description=ome_xml("XYZCT", (1, 1, *DATA.shape), runs), **PLAIN)
    check_messages(volproc, {"hole.tif": "no page holds plane 4", "few.tif": "needs 8 pages"})
    lost, short, odd = (write_ome_set(name, DATA[None, None, :4], 2) for name in ("a", "b", "c"))
    os.remove(lost[1])
    write_tiff(short[1], DATA[0])
    write_tiff(odd[1], DATA[:2, :9])
    causes = [(lost, "No such file"), (short, "needs 2 pages"), (odd, "9 x 45")]
    check_errors(volproc, [(tiff(files[0]), [files[1], cause]) for files, cause in causes])


def test_libtiffs_warnings_stay_silent(volproc):
    input, data = write_tiff("in.tif", DATA, extratags=[(51234, "I", 1, 7, False)], **PLAIN)
    assert "51234" not in check_reads(volproc, [(input, data)], split=False).stderr
