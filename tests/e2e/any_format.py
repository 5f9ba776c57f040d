"""Writes an input, and reads an output, in any format, without volproc's help.

The tests that treat all formats alike use this. Each writer takes a name without an ending, the
voxels, and a random.Random that chooses their storage. It gives the keys by which a job names the
file, or None if its format cannot hold the voxels.
"""

import importlib.util
import json
import math
import shutil
from pathlib import Path

import numpy as np
import tifffile

from formats import zarr_stores
from formats.folder_outputs import files_in, read_slices, read_zarr
from harness import read_dataset

HAS_IMAGECODECS = importlib.util.find_spec("imagecodecs") is not None
TIFF_CODECS = [None, None, "zlib", *(["zstd", "lzw", "packbits"] if HAS_IMAGECODECS else [])]
IMAGEJ_TYPES = ["uint8", "uint16", "float32"]
NOT_OME_TYPES = ["uint64", "int64", "float16"]
MRC_TYPES = {0: "int8", 1: "int16", 2: "float32", 6: "uint16", 12: "float16"}
MRC_IMAGE, MRC_VOLUME, MRC_VOLUMES = 0, 1, 401  # The space groups.


def draw_chunks(shape, dice):
    """Up to four along an axis, and fewer where there are many axes."""
    return [dice.randint(math.ceil(n / (4 if len(shape) < 5 else 2)), n) for n in shape]


def tiff_storage(data, dice):
    storage = {"photometric": "minisblack", "compression": dice.choice(TIFF_CODECS)}
    storage |= {"byteorder": dice.choice("<<>"), "bigtiff": dice.random() < 0.3}
    if storage["compression"] in ("zlib", "zstd") and data.dtype.kind in "iu" and data.itemsize < 8:
        storage["predictor"] = dice.random() < 0.5
    if dice.random() < 0.25:
        return storage | {"tile": (16, 32)}
    return storage | {"rowsperstrip": dice.randint(1, data.shape[-2])}


def fits_pages(data):
    """tifffile takes a last axis of length 1 for the samples of a pixel."""
    return data.ndim >= 2 and data.shape[-1] > 1 and math.prod(data.shape[:-2]) <= 200


def write_tiff(stem, data, dice):
    if not fits_pages(data):
        return None
    tifffile.imwrite(f"{stem}.tif", data, **tiff_storage(data, dice))
    return {"file": f"{stem}.tif"}


def is_hyperstack(data):
    """Readers of ImageJ's files and of OME-TIFF drop the axes of length 1."""
    return fits_pages(data) and data.ndim <= 5 and 1 not in data.shape


def write_imagej(stem, data, dice):
    if not is_hyperstack(data) or data.dtype.name not in IMAGEJ_TYPES:
        return None
    about = {"axes": ["YX", "ZYX", "TZYX", "TZCYX"][data.ndim - 2], "spacing": 2.5, "unit": "um"}
    storage = {"byteorder": dice.choice("<>"), "truncate": dice.random() < 0.3}
    tifffile.imwrite(f"{stem}.tif", data, imagej=True, resolution=(4, 4), metadata=about, **storage)
    return {"file": f"{stem}.tif"}


def write_ome_tiff(stem, data, dice):
    if not is_hyperstack(data) or data.dtype.name in NOT_OME_TYPES:
        return None
    about = {"axes": "".join(dice.sample("TCZ", data.ndim - 2)) + "YX", "PhysicalSizeX": 0.5}
    tifffile.imwrite(f"{stem}.ome.tif", data, metadata=about, **tiff_storage(data, dice))
    return {"file": f"{stem}.ome.tif"}


def write_slices(stem, data, dice):
    if data.ndim < 3 or not fits_pages(data):
        return None
    Path(stem).mkdir()
    storages = [tiff_storage(data, dice) for _ in range(dice.choice([1, 1, 3]))]
    for index, image in enumerate(data):
        tifffile.imwrite(f"{stem}/s_{index}.tif", image, **dice.choice(storages))
    return {"file": stem}


def write_zarr_2(stem, data, dice):
    codecs = [None, {"id": "zlib"}, {"id": "zstd"}, {"id": "blosc", "cname": "lz4", "shuffle": -1}]
    storage = {"compressor": dice.choice(codecs), "dimension_separator": dice.choice("./")}
    storage["order"] = dice.choice("CCF") if data.ndim > 1 else "C"
    zarr_stores.write_v2(f"{stem}.zarr", data, draw_chunks(data.shape, dice), **storage)
    return {"file": f"{stem}.zarr"}


def write_zarr_3(stem, data, dice):
    chunks = draw_chunks(data.shape, dice)
    codecs = [dice.choice([zarr_stores.LITTLE, zarr_stores.BIG])]
    codecs += dice.choice([[], [zarr_stores.GZIP], [zarr_stores.ZSTD], [zarr_stores.BLOSC]])
    codecs += dice.choice([[], [], [zarr_stores.CRC32C]])
    if dice.random() < 0.2:
        order = dice.sample(range(data.ndim), data.ndim)
        codecs.insert(0, zarr_stores.codec("transpose", order=order))
    if dice.random() < 0.6:
        codecs = [zarr_stores.sharding(chunks, codecs, location=dice.choice(["start", "end"]))]
        chunks = [length * dice.randint(1, 3) for length in chunks]
    zarr_stores.write_v3(f"{stem}.zarr", data, chunks, codecs)
    return {"file": f"{stem}.zarr"}


def write_ome_zarr(stem, data, dice):
    if not 2 <= data.ndim <= 5:
        return None
    kinds = {"t": "time", "c": "channel"}
    axes = [{"name": name, "type": kinds.get(name, "space")} for name in "tczyx"[-data.ndim :]]
    scale = {"type": "scale", "scale": [1, 1, 2, 0.5, 0.5][-data.ndim :]}
    image = {"axes": axes, "datasets": [{"path": "s0.zarr", "coordinateTransformations": [scale]}]}
    zarr_stores.write_group(f"{stem}.ome.zarr", ome={"version": "0.5", "multiscales": [image]})
    write_zarr_3(f"{stem}.ome.zarr/s0", data, dice)
    return {"file": f"{stem}.ome.zarr"}


def write_mrc(stem, data, dice):
    """The header is made here, since a GPU host may lack mrcfile."""
    modes = {name: mode for mode, name in MRC_TYPES.items()}
    if not 2 <= data.ndim <= 4 or data.dtype.name not in modes:
        return None
    volumes, z, y, x = (1, 1, *data.shape)[-4:]
    order = dice.choice("<>")
    words = np.zeros(256, f"{order}i4")
    words[:4], words[7:10] = (x, y, volumes * z, modes[data.dtype.name]), (x, y, z)
    words[16:19], words[22] = (1, 2, 3), [MRC_IMAGE, MRC_VOLUME, MRC_VOLUMES][data.ndim - 2]
    words.view("S4")[52:54] = b"MAP ", {"<": b"\x44\x44", ">": b"\x11\x11"}[order]
    voxels = data.astype(data.dtype.newbyteorder(order))
    Path(f"{stem}.mrc").write_bytes(words.tobytes() + voxels.tobytes())
    return {"file": f"{stem}.mrc"}


def write_raw(stem, data, dice):
    offset = dice.choice([0, 3, 512])
    Path(f"{stem}.vol").write_bytes(bytes(offset) + data.tobytes())
    return {"file": f"{stem}.vol", "shape": data.shape, "dtype": data.dtype.str, "offset": offset}


def write_table(stem, data, dice):
    if data.ndim != 2 or data.dtype.name != "float64":
        return None
    np.savetxt(f"{stem}.csv", data, delimiter=dice.choice(",;\t "))
    return {"file": f"{stem}.csv"}


# The formats whose files say what they hold, so that a join may mix them.
SELF_DESCRIBING = [write_tiff, write_imagej, write_ome_tiff, write_slices, write_mrc, write_table]
SELF_DESCRIBING += [write_zarr_2, write_zarr_3, write_ome_zarr]


def read_mrc(path):
    words = np.fromfile(path, "<i4", 256)
    (x, y, sections, mode), z, group = words[:4], words[9], words[22]
    shape = {MRC_IMAGE: (y, x), MRC_VOLUME: (sections, y, x), MRC_VOLUMES: (-1, z, y, x)}[group]
    return np.fromfile(path, MRC_TYPES[mode], offset=1024 + words[23]).reshape(shape)


def multiscale(store):
    if Path(store, ".zattrs").exists():
        return json.loads(Path(store, ".zattrs").read_text())["multiscales"][0]
    return json.loads(Path(store, "zarr.json").read_text())["attributes"]["ome"]["multiscales"][0]


def level_scales(store):
    """The voxel size of each level of a pyramid."""
    levels = multiscale(store)["datasets"]
    return np.array([level["coordinateTransformations"][0]["scale"] for level in levels])


def read_levels(store):
    return [read_zarr(Path(store, level["path"])) for level in multiscale(store)["datasets"]]


def output_path(file):
    """What gets its name when an output is whole. For slices, that is their folder."""
    return str(Path(file).parent) if "{index" in file else file


def read_output(file, like=None, dataset="/data"):
    """The voxels of the output with this `file` in its job; of a pyramid, the finest level.

    `like` is an array of the expected shape and type. A raw file says neither, and the readers of
    TIFF drop some axes of length 1.
    """
    if file.endswith(".raw"):
        return np.fromfile(file, like.dtype).reshape(like.shape)
    if file.endswith(".tif"):
        data = read_slices(output_path(file)) if "{index" in file else tifffile.imread(file)
        is_alike = like is not None and data.squeeze().shape == like.squeeze().shape
        return data.reshape(like.shape) if is_alike else data
    if file.endswith(".zarr"):
        return read_levels(file)[0] if file.endswith(".ome.zarr") else read_zarr(file)
    return read_mrc(file) if file.endswith(".mrc") else read_dataset(file, dataset)


def output_contents(file):
    """The metadata, as text, and the voxels of an output other than HDF5. Equal runs agree on them.

    Chunks and strips lie in the order in which they were finished, so bytes cannot be compared.
    """
    path = Path(output_path(file))
    names = files_in(path) if path.is_dir() else ["."]
    if file.endswith(".zarr"):
        documents = [name for name in names if name.endswith("zarr.json") or ".z" in name]
        levels = read_levels(path) if file.endswith(".ome.zarr") else [read_zarr(path)]
        texts = [(path / name).read_text() for name in documents]
        return repr([names, texts]), [level.tobytes() for level in levels]
    if file.endswith(".tif"):
        tags, voxels = zip(*(tiff_contents(path / name) for name in names))
        return repr([names, tags]), voxels
    return "", path.read_bytes()


def tiff_contents(path):
    with tifffile.TiffFile(path) as file:
        tags = {tag.name: tag.value for tag in file.pages[0].tags if "Strip" not in tag.name}
        return (tags, len(file.pages)), file.asarray().tobytes()


def remove_output(file):
    path = Path(output_path(file))
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink()
