"""Each file in jobs/, as it stands, on data in the layout that it is written for."""

import ctypes
import ctypes.util
import shutil

import h5py
import numpy as np
import pytest
import tifffile
from scipy import ndimage

from any_format import level_scales, multiscale, read_levels
from harness import (
    REPOSITORY,
    assert_same_bits,
    need_hdf5plugin,
    random_data,
    read_dataset,
    real_file,
    write_dataset,
)
from reference import bin_reduce
from reference_mosaic import blend_tiles


def run_example(volproc, name, *words, ranks=2):
    backend = f"run.backend={volproc.backend}"
    return volproc.run(REPOSITORY / "jobs" / name, "--set", backend, *words, ranks=ranks)


def assert_close(actual, wanted, dtype):
    assert (actual.shape, actual.dtype) == (wanted.shape, dtype)
    rounding = 0.5 if actual.dtype.kind in "iu" else 0
    np.testing.assert_allclose(actual, wanted, rtol=0, atol=1e-5 * abs(wanted).max() + rounding)


def counts(mean, shape, seed=0):
    return np.random.default_rng(seed).poisson(mean, shape).astype(np.uint16)


def sinograms(data, white, dark):
    white, dark = white.mean(axis=0, dtype=float), dark.mean(axis=0, dtype=float)
    return -np.log(np.maximum((data - dark) / (white - dark), 1e-6)).transpose(1, 0, 2)


def test_example(volproc):
    volproc.run("synth", "phantom.h5", "--shape", "12,40,50")
    run_example(volproc, "example.toml")
    flipped = read_dataset("phantom.h5")[:, :, ::-1].astype(float)
    wanted = ndimage.rotate(flipped, 30, (1, 2), reshape=False, order=1) + 100
    assert_close(read_dataset("result.h5"), wanted, np.float32)
    assert (volproc.folder / "result.png").exists()


@pytest.mark.parametrize("origin", ["made", "tooth"])
def test_sinograms(volproc, origin):
    names = ["/exchange/data", "/exchange/data_white", "/exchange/data_dark", "/exchange/theta"]
    if origin == "tooth":
        shutil.copyfile(real_file("tomopy_tooth.h5"), "scan.h5")
    else:
        data = counts(9000, (45, 13, 37))
        data[3, 4, 5] = 0
        frames = [data, counts(20000, (6, 13, 37)), counts(100, (4, 13, 37))]
        for name, array in zip(names, [*frames, np.arange(45) * 4.0]):
            write_dataset("scan.h5", array, name)
    run_example(volproc, "sinograms.toml")
    *frames, theta = (read_dataset("scan.h5", name) for name in names)
    assert_close(read_dataset("sinograms.h5", names[0]), sinograms(*frames), np.float32)
    assert_same_bits(read_dataset("sinograms.h5", "/exchange/theta"), theta)


def test_sinograms_of_an_nxtomo_stack(volproc):
    keys = np.repeat([2, 1, 0, 3, 1, 0, 1], [4, 3, 20, 1, 2, 25, 3])
    stack = counts(np.array([9000, 20000, 100, 0])[keys, None, None], (len(keys), 13, 37))
    angles = np.cumsum(keys == 0) * 4.0
    with h5py.File("scan.nxs", "w") as file:
        detector = file.create_group("entry/instrument/detector")
        detector.create_dataset("data", data=stack, chunks=(1, 13, 37))
        detector["image_key"] = keys
        file["entry/sample/rotation_angle"] = angles
        file["entry/definition"] = "NXtomo"
        for linked in (
            detector["data"],
            detector["image_key"],
            file["entry/sample/rotation_angle"],
        ):
            file["entry/data/" + linked.name.split("/")[-1]] = h5py.SoftLink(linked.name)
        file["entry/data"].attrs.update(signal="data", axes=["rotation_angle", ".", "."])
        classes = {"entry": "NXentry", "entry/data": "NXdata", detector.name: "NXdetector"}
        for path, kind in classes.items():
            file[path].attrs["NX_class"] = kind
    run_example(volproc, "sinograms-nxtomo.toml")
    wanted = sinograms(*(stack[keys == key] for key in (0, 1, 2)))
    assert_close(read_dataset("sinograms.h5", "/entry/data/data"), wanted, np.float32)
    kept = read_dataset("sinograms.h5", "/entry/sample/rotation_angle")
    assert_same_bits(kept, angles[keys == 0])
    with h5py.File("sinograms.h5") as file:
        plot = file["entry/data"]
        assert plot.attrs["NX_class"] == "NXdata"
        assert_same_bits(plot[plot.attrs["axes"][1]][...], kept)


def test_fused_tiles(volproc):
    tiles = [counts(900 + 50 * number, (6, 20, 24), number) for number in range(12)]
    positions = [[n % 2, 17.25 * (n // 4), 20.5 * (n % 4) - 3] for n in range(12)]
    (volproc.folder / "tiles").mkdir()
    for number, tile in enumerate(tiles):
        tifffile.imwrite(f"tiles/tile_{number}.tif", tile)
    np.savetxt("tiles/positions.csv", positions, delimiter=",")
    run_example(volproc, "fuse-tiles.toml")
    assert_close(read_levels("fused.ome.zarr")[0], blend_tiles(tiles, positions), np.uint16)
    assert level_scales("fused.ome.zarr")[0].tolist() == [2, 0.5, 0.5]


def test_stitching_recovers_the_wide_scan(volproc):
    wide = counts(9000, (900, 2, 1948))
    halves = [wide[:, :, :1024], wide[:, :, ::-1][:, :, :1024]]
    write_dataset("scan.h5", np.concatenate(halves), "/exchange/data")
    write_dataset("scan.h5", np.arange(1800) / 5, "/exchange/theta")
    run_example(volproc, "stitch-360.toml")
    assert_close(read_dataset("stitched.h5", "/exchange/data"), wide, np.float32)
    assert_same_bits(read_dataset("stitched.h5", "/exchange/theta"), np.arange(900) / 5)


def test_detector_tilt(volproc):
    codec = need_hdf5plugin().Bitshuffle(cname="lz4")
    frames = counts(500, (11, 130, 257)).astype(np.uint32)
    is_masked = np.zeros(frames.shape, bool)
    is_masked[:, 60:67] = is_masked[:, 20, 200] = True
    stored = np.where(is_masked, np.uint32(2**32 - 1), frames)
    with h5py.File("scan_master.h5", "w") as master:
        for number, part in enumerate(np.split(stored, [4, 8]), 1):
            name, path = f"scan_data_{number:06}.h5", "/entry/data/data"
            write_dataset(name, part, path, chunks=(1, 130, 257), **codec)
            master[f"{path}_{number:06}"] = h5py.ExternalLink(name, path)
    run_example(volproc, "detector-tilt.toml")

    def tilt(array):
        return ndimage.rotate(array * 1.0, 0.3, (1, 2), reshape=False, order=1, mode="nearest")

    level = read_dataset("level.h5", "/entry/data/data")
    still_masked = level == 2**32 - 1
    assert still_masked[tilt(is_masked) > 1e-6].all()
    assert not (still_masked & ~ndimage.maximum_filter(is_masked, (1, 5, 5))).any()
    assert_close(level[~still_masked], tilt(frames)[~still_masked], np.uint32)


def skewed_bead():
    """A round bead, as the microscope of the deskewing jobs records it."""
    plane, row, column = np.indices((60, 120, 50)) - np.reshape([29.5, 59.5, 24.5], (3, 1, 1, 1))
    angle = np.deg2rad(30)
    microns = [0.1 * row * np.sin(angle), 0.4 * plane + 0.1 * row * np.cos(angle), 0.1 * column]
    return np.rint(60000 * np.exp(-np.sum(np.square(microns), axis=0) / 1.5)).astype(np.uint16)


def check_deskewed(deskewed, stack, voxel_size=0.1):
    """The bead must be round, and of its true size if a voxel measures `voxel_size`."""
    assert deskewed.shape == (60, 344, 50)
    centre = (np.array(deskewed.shape) - 1) / 2
    microns = (np.moveaxis(np.indices(deskewed.shape), 0, -1) - centre) * voxel_size
    bead = np.exp(-np.sum(microns**2, axis=-1) / 1.5)
    assert abs(deskewed / stack.max() - bead).max() < 0.04
    matrix = np.array([[-0.25 / np.tan(np.deg2rad(30)), 0.25, 0], [2, 0, 0], [0, 0, 1]])
    offset = (np.array(stack.shape) - 1) / 2 - matrix @ centre
    wanted = ndimage.affine_transform(stack * 1.0, matrix, offset, deskewed.shape, order=1)
    assert_close(deskewed, wanted, np.uint16)


def test_deskewing_makes_a_bead_round(volproc):
    write_dataset("stack.h5", skewed_bead())
    run_example(volproc, "deskew.toml")
    check_deskewed(read_dataset("deskewed.h5"), skewed_bead())


def check_pyramid(store, axes, sizes, factors):
    """Each level is the mean of the one before, with a voxel size to match. Gives level 0."""
    named = [(axis["name"], axis.get("unit")) for axis in multiscale(store)["axes"]]
    assert named == [(name, "micrometer" if name in "zyx" else None) for name in axes]
    np.testing.assert_allclose(level_scales(store), np.cumprod([sizes, *factors], axis=0), 1e-6)
    levels = read_levels(store)
    for old, new, factor in zip(levels[:-1], levels[1:], factors, strict=True):
        assert_close(new, bin_reduce(old * 1.0, factor), old.dtype)
    return levels[0]


def test_deskewing_a_series_into_a_pyramid(volproc):
    """The files' own calibration takes the stage's step for a depth, as a microscope's does."""
    (volproc.folder / "series").mkdir()
    stacks = {"t9": skewed_bead(), "t10": skewed_bead() // 2}
    for name, stack in stacks.items():
        about = {"axes": "ZYX", "spacing": 0.4, "unit": "um"}
        tifffile.imwrite(
            f"series/{name}.tif", stack, imagej=True, resolution=(10, 10), metadata=about
        )
    run_example(volproc, "deskew-series.toml")
    series = check_pyramid("deskewed.ome.zarr", "tzyx", [1, 0.1, 0.1, 0.1], [[1, 2, 2, 2]] * 3)
    for deskewed, stack in zip(series, stacks.values(), strict=True):
        check_deskewed(deskewed, stack, level_scales("deskewed.ome.zarr")[0, 1:])


@pytest.mark.parametrize("file", ["volume.h5", "volume.tif"])
def test_any_volume_to_ome_zarr(volproc, file):
    volume = counts(900, (70, 150, 260))
    write_dataset("volume.h5", volume, attrs={"element_size_um": [1, 0.5, 0.5]})
    about = {"axes": "ZYX", "spacing": 1, "unit": "um"}
    tifffile.imwrite("volume.tif", volume, imagej=True, resolution=(2, 2), metadata=about)
    run_example(volproc, "ome-zarr.toml", "--set", f"input.file={file}")
    factors = [[1, 2, 2], [2, 2, 2], [2, 2, 2]]
    assert_same_bits(check_pyramid("volume.ome.zarr", "zyx", [1, 0.5, 0.5], factors), volume)


def test_aligning_slices_into_an_8_bit_stack(volproc):
    volume = random_data((23, 31, 40))
    (volproc.folder / "recon").mkdir()
    for index, image in enumerate(volume):
        tifffile.imwrite(f"recon/recon_{index}.tiff", image)
    run_example(volproc, "align-slices.toml")
    upright = ndimage.rotate(volume.astype(float), 2.5, (0, 2), False, order=1, mode="nearest")
    wanted = np.interp(upright, np.percentile(upright, [0.1, 99.9]), [0, 255])
    with tifffile.TiffFile("aligned.tif") as file:
        assert_close(file.asarray(), wanted, np.uint8)
        about = file.imagej_metadata
        assert (about["slices"], about["unit"]) == (23, "micron")
        sizes = [about["spacing"], *np.reciprocal(file.pages[0].resolution)]
        np.testing.assert_allclose(sizes, 0.65, 1e-6)
    assert (volproc.folder / "aligned.png").exists()


def test_fusing_opposing_views(volproc):
    front, back = (random_data((17, 23, 29), "uint16", seed) for seed in (0, 1))
    for view, array in enumerate([front, back]):
        path = f"/t00000/s{view:02}/0/cells"
        write_dataset(
            "views.h5", array.view(np.int16), path, chunks=(16, 16, 16), compression="gzip"
        )
    run_example(volproc, "fuse-views.toml")
    aligned = ndimage.shift(back[::-1, :, ::-1] * 1.0, [1.5, 0, -2.25], order=1, mode="nearest")
    assert_close(read_dataset("fused.h5"), (front + aligned) / 2, np.uint16)


def test_averaging_eight_scans(volproc):
    scans = counts(50000, (8, 9, 13, 37))
    for number, scan in enumerate(scans):
        write_dataset(f"repeats/scan_{number}.h5", scan, "/exchange/data")
    run_example(volproc, "average-scans.toml")
    assert_close(read_dataset("average.h5", "/exchange/data"), scans.mean(axis=0), np.float32)


def test_exporting_a_folder_to_8_bits(volproc):
    volumes = {"bone": random_data((20, 31, 40)), "rock": counts(900, (15, 22, 26))}
    volumes["wood"] = random_data((8, 50, 9), "int16")
    for name, volume in volumes.items():
        write_dataset(f"volumes/{name}.h5", volume, "/volume")
    run_example(volproc, "export-8bit.toml")
    for name, volume in volumes.items():
        z, y, x = (length // 2 for length in volume.shape)
        blocks = volume[: 2 * z, : 2 * y, : 2 * x].reshape(z, 2, y, 2, x, 2)
        binned = blocks.mean(axis=(1, 3, 5), dtype=float)
        wanted = np.interp(binned, np.percentile(binned, [0.5, 99.5]), [0, 255])
        assert_close(read_dataset(f"{name}_8bit.h5", "/volume"), wanted, np.uint8)
        assert (volproc.folder / f"{name}_8bit.png").exists()


class MatVariable(ctypes.Structure):
    """The start of libmatio's matvar_t."""

    _fields_ = (
        ("nbytes", ctypes.c_size_t),
        ("rank", ctypes.c_int),
        ("types_and_flags", ctypes.c_int * 6),
        ("dims", ctypes.POINTER(ctypes.c_size_t)),
        ("name", ctypes.c_char_p),
        ("data", ctypes.POINTER(ctypes.c_double)),
    )


@pytest.fixture
def matio():
    name = ctypes.util.find_library("matio")
    if not name:
        pytest.skip("libmatio is not installed")
    library = ctypes.CDLL(name)
    library.Mat_CreateVer.restype = library.Mat_Open.restype = ctypes.POINTER(ctypes.c_char)
    library.Mat_VarCreate.restype = library.Mat_VarRead.restype = ctypes.POINTER(MatVariable)
    return library


def test_a_flipped_matlab_array_loads_again(volproc, matio):
    version_7_3, class_double, type_double = 0x200, 6, 9
    array = np.asfortranarray(random_data((4, 5, 6), "float64"))
    dims = (ctypes.c_size_t * 3)(*array.shape)
    file = matio.Mat_CreateVer(b"volume.mat", None, version_7_3)
    variable = matio.Mat_VarCreate(b"V", class_double, type_double, 3, dims, array.ctypes, 0)
    assert matio.Mat_VarWrite(file, variable, 0) == 0
    assert matio.Mat_Close(file) == 0

    run_example(volproc, "matlab-flip.toml")

    file = matio.Mat_Open(b"flipped.mat", 0)
    assert file
    loaded = matio.Mat_VarRead(file, b"V").contents
    matio.Mat_Close(file)
    values = np.reshape(loaded.data[: array.size], loaded.dims[: loaded.rank], order="F")
    assert_same_bits(values, array[::-1])
