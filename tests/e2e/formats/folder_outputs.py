"""Reads the outputs that are folders, with other programs' readers."""

import json
from pathlib import Path

import numpy as np
import tensorstore
import tifffile


def files_in(folder):
    """The paths of all files below a folder, from there."""
    return sorted(str(p.relative_to(folder)) for p in Path(folder).rglob("*") if not p.is_dir())


def zarr_metadata(store):
    """The array's own document. That of version 2 gets its attributes as in version 3."""
    store = Path(store)
    if (store / "zarr.json").exists():
        return json.loads((store / "zarr.json").read_text())
    attributes = json.loads((store / ".zattrs").read_text())
    return json.loads((store / ".zarray").read_text()) | {"attributes": attributes}


def read_zarr(store):
    driver = "zarr3" if zarr_metadata(store)["zarr_format"] == 3 else "zarr"
    spec = {"driver": driver, "kvstore": {"driver": "file", "path": str(Path(store).absolute())}}
    return tensorstore.open(spec).result().read().result()


def read_slices(folder):
    """The slices' numbers must be padded. Any other file in the folder fails."""
    return np.stack([tifffile.imread(Path(folder, name)) for name in files_in(folder)])


def read_folder(folder):
    return read_zarr(folder) if str(folder).endswith(".zarr") else read_slices(folder)
