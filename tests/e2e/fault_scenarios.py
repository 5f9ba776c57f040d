"""The runs whose calls test_fault_sweep.py fails. Each writes its inputs; outputs go in out/."""

import random
from dataclasses import dataclass, field
from pathlib import Path

import h5py
import numpy as np
import tifffile

from any_format import (
    HAS_IMAGECODECS,
    write_imagej,
    write_mrc,
    write_ome_zarr,
    write_raw,
    write_table,
)
from cases import step
from faults import fault
from formats.tiff_files import write_ome_set, write_slices, write_tiff
from formats.zarr_stores import BLOSC, LITTLE, sharding, write_v2, write_v3
from harness import job, need_hdf5plugin, random_data, write_dataset

DATA = random_data((12, 40, 50), "uint16")
RUN = {"host_memory": "64KiB", "device_memory": "64KiB", "threads": 2}
FLIP = [step("flip", axis=2)]
SHARDS = {"chunks": [2, 20, 26], "shards": [8, 40, 52]}


@dataclass
class Scenario:
    tables: dict
    flags: list = field(default_factory=list)
    members: list | None = None  # For the reference: a job for each output, with HDF5 inputs.


def plain(volproc):
    write_dataset("in.h5", DATA, attrs={"units": "counts", "element_size_um": [2.0, 1.0, 1.0]})
    with h5py.File("in.h5", "a") as file:
        file["offset"], file["theta"], file["notes/who"] = DATA[0], range(12), "beamline"
        file["notes/dark"], file["notes/same"] = DATA[1], h5py.SoftLink("/notes/dark")
        file["notes"].create_dataset("flat", data=DATA[:2], chunks=(1, 40, 50), compression="gzip")
        file.attrs["site"] = "synchrotron"
        file["theta"].make_scale()
        file["data"].dims[0].attach_scale(file["theta"])
    steps = [*FLIP, step("rotate", angle=30), step("add", dataset="/offset")]
    output = {"file": "out/out.h5", "copy": ["/notes"], "preview": "out/out.png"}
    return Scenario(job(steps, output=output, run=RUN), ["--set", "step.2.angle=30"])


def compressed(volproc):
    """A virtual dataset of gzip chunks, several passes, and gzip output."""
    layout = h5py.VirtualLayout(DATA.shape, DATA.dtype)
    for first in (0, 6):
        part = DATA[first : first + 6]
        write_dataset(f"part{first}.h5", part, chunks=(1, 40, 50), compression="gzip", shuffle=True)
        layout[first : first + 6] = h5py.VirtualSource(f"part{first}.h5", "data", part.shape)
    with h5py.File("in.h5", "w") as file:
        file.create_virtual_dataset("data", layout)
    steps = [step("transpose", axes=[1, 0, 2]), step("rescale", percentiles=[1, 99])]
    output = {"file": "out/out.h5", "compression": "gzip", "chunks": [1, 12, 50]}
    return Scenario(job(steps, output=output, run=RUN | {"host_memory": "24KiB"}))


def collective(volproc):
    write_dataset("in.h5", DATA)
    return Scenario(job(FLIP, output={"file": "out/out.h5", "io": "collective"}, run=RUN))


def mapped(volproc):
    """An output large enough to be written through a mapping, from a file with a user block."""
    with h5py.File("in.h5", "w", userblock_size=512) as file:
        file["data"] = np.tile(DATA, (5, 4, 5))
    return Scenario(job(FLIP, output="out/out.h5", run={"threads": 2}))


def codecs(volproc):
    """Linked zstd, LZ4, bitshuffle, Blosc and scale-offset inputs, and zstd output in spools."""
    plugin = need_hdf5plugin()
    filters = [plugin.Zstd(), plugin.LZ4(), plugin.Bitshuffle(), plugin.Blosc(), {"scaleoffset": 0}]
    with h5py.File("in.h5", "w") as file:
        for number, options in enumerate(filters):
            write_dataset("parts.h5", DATA >> 8, f"/d{number}", chunks=(2, 40, 50), **options)
            file[f"d{number}"] = h5py.ExternalLink("parts.h5", f"/d{number}")
    steps = [step("add", dataset=f"/d{number}") for number in range(1, len(filters))]
    output = {"file": "out/out.h5", "compression": "zstd", "io": "collective"}
    return Scenario(job(steps, {"file": "in.h5", "dataset": "/d0"}, output, run={"threads": 2}))


def batch(volproc):
    for number in range(3):
        write_dataset(f"scans/{number}.h5", DATA + number)
    members = [job(FLIP, f"scans/{number}.h5", f"out/{number}.h5") for number in range(3)]
    tables = job(FLIP, {"file": "scans/*.h5"}, "out/{stem}.h5", run=RUN)
    return Scenario(tables, ["--skip-existing"], members)


def interrupted(volproc, budget="24KiB", **output):
    write_dataset("in.h5", DATA)
    tables = job(FLIP, output={"file": "out/out.h5", **output}, run=RUN | {"host_memory": budget})
    last_blocks = fault(0, call="pread64", file="in.h5", worker=1, skip=2)
    volproc.run(tables, env=last_blocks, status=1)
    assert list(Path("out").glob("out*.partial*"))
    return Scenario(tables)


def resumed(volproc):
    return interrupted(volproc)


def resumed_compressed(volproc):
    return interrupted(volproc, compression="gzip", chunks=[1, 40, 50])


def conversion(input, output, flags=(), operands=()):
    """Flips DATA, which `input` holds, and adds the operands: pairs of a table and its values."""
    write_dataset("in.h5", DATA)
    steps, twins, sources = list(FLIP), list(FLIP), {}
    for number, (table, values) in enumerate(operands):
        write_dataset("in.h5", values, f"/{number}")
        sources[f"s{number}"] = table
        steps.append(step("add", source=f"s{number}"))
        twins.append(step("add", dataset=f"/{number}"))
    tables = job(steps, input, output, source=sources, run=RUN | {"host_memory": "256KiB"})
    return Scenario(tables, list(flags), [job(twins, output=output)])


def slices_to_pyramid(volproc):
    write_slices("slices", DATA, compression="zlib", predictor=True, rowsperstrip=16)
    return conversion({"file": "slices"}, {"file": "out/maß.ome.zarr", **SHARDS})


def shards_to_slices(volproc):
    """It replaces an older folder."""
    write_v3("in.zarr", DATA, (6, 40, 50), [sharding((2, 20, 50), [LITTLE, BLOSC])])
    output = {"file": "out/out/s_{index:02}.tif", "compression": "gzip"}
    Path("out/out").mkdir()
    tifffile.imwrite("out/out/s_99.tif", DATA[0])
    return conversion({"file": "in.zarr"}, output, ["--overwrite"])


def ome_tiffs(volproc):
    """From a set of files to one with strips. Only libtiff decodes the operand."""
    operand, _ = write_tiff("dark.tif", DATA[0], compression="lzw" if HAS_IMAGECODECS else None)
    first, *_ = write_ome_set("set", DATA[None, None], 6)
    output = {"file": "out/out.ome.tif", "compression": "gzip"}
    return conversion({"file": first}, output, operands=[(vars(operand), DATA[0])])


def joined_to_imagej(volproc):
    dice = random.Random(0)
    files = [write_imagej("a", DATA[:4], dice), write_ome_zarr("b", DATA[4:8], dice)]
    write_v2("c.zarr", DATA[8:], (2, 20, 50), compressor={"id": "zlib"})
    names = [*(table["file"] for table in files), "c.zarr"]
    return conversion({"file": names, "join": "concatenate"}, {"file": "out/out.tif"})


def lone_arrays(volproc):
    """From and to MRC, with a table and raw voxels as operands."""
    dice, gain = random.Random(0), DATA[0] / 4
    operands = [(write_table("gain", gain, dice), gain), (write_raw("dark", DATA, dice), DATA)]
    output = {"file": "out/out.mrc", "dtype": "float32"}
    return conversion(write_mrc("in", DATA, dice), output, operands=operands)


def replaced_chunks(volproc):
    """Slices from a pattern replace an older store, with a file for each chunk."""
    write_slices("slices", DATA)
    write_v2("out/out.zarr", DATA[0], (20, 50))
    output = {"file": "out/out.zarr", "zarr_version": 2, "chunks": [4, 20, 50]}
    return conversion({"file": "slices/*.tif", "join": "stack"}, output, ["--overwrite"])


def resumed_pyramid(volproc):
    return interrupted(volproc, "48KiB", file="out/out.ome.zarr", **SHARDS)


def resumed_slices(volproc):
    return interrupted(volproc, file="out/out/s_{index:02}.tif")


SCENARIOS = [plain, compressed, collective, mapped, codecs, batch, resumed, resumed_compressed]
SCENARIOS += [slices_to_pyramid, shards_to_slices, ome_tiffs, joined_to_imagej, lone_arrays]
SCENARIOS += [replaced_chunks, resumed_pyramid, resumed_slices]
