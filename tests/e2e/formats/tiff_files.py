"""Writes TIFF files with tifffile, and damages them, for the tests that read TIFF."""

import struct
from pathlib import Path

import numpy as np
import pytest
import tifffile

from reading import Input


def need_imagecodecs():
    return pytest.importorskip("imagecodecs", reason="tifffile needs imagecodecs for this codec")


def tiff(name, join=None):
    return Input(str(name), None, join)


def as_tifffile_reads(name):
    return tiff(name), tifffile.imread(name)


def write_tiff(name, data, **options):
    """Gives the input and tifffile's reading of it. Without metadata, the pages are plain."""
    tifffile.imwrite(name, data, **{"photometric": "minisblack", **options})
    return as_tifffile_reads(name)


def write_slices(folder, data, **options):
    Path(folder).mkdir()
    for i, image in enumerate(data):
        tifffile.imwrite(f"{folder}/s_{i}.tif", image, **{"photometric": "minisblack", **options})
    return tiff(folder), data


def overwrite_tags(name, page=0, **values):
    with tifffile.TiffFile(name, mode="r+") as file:
        for tag, value in values.items():
            file.pages[page].tags[tag].overwrite(value)
    return tiff(name)


def patch(name, offset, stored):
    with open(name, "r+b") as file:
        file.seek(offset)
        file.write(stored)
    return tiff(name)


def link_directory(name, page, to):
    """Makes a page of a little-endian TIFF lead on to the page `to`, or to none."""
    with tifffile.TiffFile(name) as file:
        place = file.pages[page].offset + 2 + 12 * len(file.pages[page].tags)
        target = 0 if to is None else file.pages[to].offset
    return patch(name, place, struct.pack("<I", target))


def write_by_hand(name, tags, stored, order="<"):
    """One directory, then one strip. A tag's value is a number, or a type, a count and bytes."""
    tags = {259: 1, 262: 1, 273: 0, 279: len(stored), **tags}
    start = 8 + 2 + 12 * len(tags) + 4
    values = b"".join(value[2] for value in tags.values() if isinstance(value, tuple))
    tags[273], entries, place = start + len(values), {}, start
    for code, value in tags.items():
        if isinstance(value, tuple):
            entries[code] = struct.pack(f"{order}HHII", code, *value[:2], place)
            place += len(value[2])
        else:
            entries[code] = struct.pack(f"{order}HHII", code, 4, 1, value)
    header = (b"II" if order == "<" else b"MM") + struct.pack(f"{order}HIH", 42, 8, len(tags))
    directory = b"".join(entry for _, entry in sorted(entries.items())) + bytes(4)
    Path(name).write_bytes(header + directory + values + stored)
    return tiff(name)


def ome_xml(order, sizes, runs, pixels="", uuid="urn:uuid:0"):
    """`sizes` are those of T, C, Z, Y and X. `runs` is the text within Pixels."""
    lengths = " ".join(f'Size{axis}="{size}"' for axis, size in zip("TCZYX", sizes))
    return (
        f'<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06" UUID="{uuid}"><Image>'
        f'<Pixels DimensionOrder="{order}" Type="uint16" {lengths} {pixels}>{runs}</Pixels>'
        "</Image></OME>"
    )


def write_ome_set(folder, data, planes_a_file):
    """Data in TCZYX, with a file for each channel and each few planes. All hold the whole map."""
    Path(folder).mkdir()
    frames, channels, depth = data.shape[:3]
    files, runs = {}, ""
    for t, z, c in np.ndindex(frames, depth, channels):
        name = f"t{t}_c{c}_z{z // planes_a_file}.ome.tif"
        pages = files.setdefault(name, [])
        runs += (
            f'<TiffData FirstT="{t}" FirstC="{c}" FirstZ="{z}" IFD="{len(pages)}">'
            f'<UUID FileName="{name}">urn:uuid:{name}</UUID></TiffData>'
        )
        pages.append(data[t, c, z])
    for name, pages in files.items():
        text = ome_xml("XYZCT", data.shape, runs, uuid=f"urn:uuid:{name}")
        options = {"description": text, "metadata": None, "photometric": "minisblack"}
        tifffile.imwrite(f"{folder}/{name}", np.stack(pages), **options)
    return [f"{folder}/{name}" for name in files]
