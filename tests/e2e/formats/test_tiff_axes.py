"""What a TIFF says of its axes reaches the output, and `info`."""

import h5py
import numpy as np
import pytest
from tiff_files import ome_xml, tiff, write_slices, write_tiff

from harness import job, random_data

DATA = random_data((2, 5, 3, 7, 9), "uint16")
STACK = DATA[0, :, 0]
UM = "micrometer"


def check_axes(volproc, cases):
    """Each case is an input, the names of its axes, and their known sizes, units and origins."""
    result = volproc.run(*(case[0].job(f"{i}.h5") for i, case in enumerate(cases)))
    for i, (input, names, known) in enumerate(cases):
        with h5py.File(f"{i}.h5") as file:
            dataset = file["data"]
            assert "".join(axis.label or "?" for axis in dataset.dims) == names, input
            sizes, units, origins = (
                dataset.attrs.get(f"volproc_axis_{key}", [np.nan] * dataset.ndim)
                for key in ("sizes", "units", "origins")
            )
        found = {
            name: (size, unit, *([] if np.isnan(origin) else [origin]))
            for name, size, unit, origin in zip(names, sizes, units, origins)
            if size > 0
        }
        assert found == {name: pytest.approx(axis) for name, axis in known.items()}, input
    return result


def test_imagej(volproc):
    options = {"imagej": True, "resolution": ((20, 13), (4, 1))}
    metadata = {"unit": "um", "spacing": 2.5, "finterval": 3, "xorigin": 10}
    plane = {"y": (0.25, UM), "x": (0.65, UM, -6.5)}
    escaped = {"axes": "ZYX", "unit": "\\u00B5m", "yunit": "nm", "xorigin": 10}
    cases = [
        (
            write_tiff("all.tif", DATA, metadata=metadata, **options)[0],
            "tzcyx",
            {"t": (3, "second"), "z": (2.5, UM), **plane},
        ),
        (
            write_tiff("escaped.tif", STACK, metadata=escaped, **options)[0],
            "zyx",
            {**plane, "z": (1, UM), "y": (0.25, "nanometer")},
        ),
        (
            write_slices("in", STACK, metadata=metadata, **options)[0],
            "zyx",
            {"z": (2.5, UM), **plane},
        ),
        (write_tiff("bare.tif", STACK, imagej=True)[0], "cyx", {}),
    ]
    check_axes(volproc, cases)


def test_ome(volproc):
    sizes = 'PhysicalSizeX="0.5" PhysicalSizeZ="80" PhysicalSizeZUnit="nm" TimeIncrement="2"'
    runs = '<TiffData/><Plane TheZ="0" TheC="0" TheT="0" PositionX="3" PositionXUnit="mm"/>'
    text = ome_xml("XYCZT", (2, 3, 5, 7, 9), runs, sizes)
    input, _ = write_tiff("in.tif", DATA, description=text, metadata=None)
    known = {"t": (2, "second"), "z": (80, "nanometer"), "x": (0.5, UM, 3000)}
    check_axes(volproc, [(input, "tzcyx", known)])


def test_resolution_tags_and_tifffiles_letters(volproc):
    def write(name, pixels, unit, **options):
        return write_tiff(name, STACK, resolution=(pixels, pixels), resolutionunit=unit, **options)[
            0
        ]

    def plane(size, unit):
        return {"y": (size, unit), "x": (size, unit)}

    cases = [
        (write("cm.tif", 400, "CENTIMETER", metadata=None), "?yx", plane(0.0025, "centimeter")),
        (write("inch.tif", 500, "INCH", metadata={"axes": "TYX"}), "tyx", plane(0.002, "inch")),
        (write("screen.tif", 72, "INCH"), "?yx", {}),
        (
            write("um.tif", 2, "NONE", metadata={"axes": "ZYX", "unit": "µm", "spacing": 3}),
            "zyx",
            {"z": (3, UM), **plane(0.5, UM)},
        ),
        (write_tiff("rgb.tif", DATA[0, 0].T, photometric="rgb")[0], "yxs", {}),
    ]
    check_axes(volproc, cases)


def test_slices_that_differ_in_their_pixels_lose_that_size(volproc):
    options = {"resolutionunit": "CENTIMETER"}
    write_slices("in", STACK, resolution=(4, 4), **options)
    write_tiff("in/s_4.tif", STACK[4], resolution=(5, 4), **options)
    result = check_axes(volproc, [(tiff("in"), "?yx", {"y": (0.25, "centimeter")})])
    assert "in/s_4.tif" in result.stderr


def test_info(volproc):
    write_tiff("in.tif", DATA, imagej=True)
    write_slices("in", STACK, compression="zlib", predictor=2, rowsperstrip=4)
    stack, slices = (volproc.run("info", name).stdout for name in ("in.tif", "in"))
    assert all(words in stack for words in ("2 x 5 x 3 x 7 x 9", "uint16", "contiguous"))
    assert all(words in slices for words in ("5 x 7 x 9", "1 x 4 x 9", "predictor, deflate"))


@pytest.mark.parametrize("name", ["a.tif", "a.ome.tif", "a/{index}.tif"])
@pytest.mark.parametrize("dtype", ["uint16", "int16"], ids=["ImageJ's layout", "pages"])
def test_our_own_outputs(volproc, name, dtype):
    write_tiff("in.tif", STACK.astype(dtype))
    volproc.run(job([], {"file": "in.tif", "voxel_size": [2, 0.65, 0.3]}, name))
    known = {"z": (2, UM), "y": (0.65, UM), "x": (0.3, UM)}
    check_axes(volproc, [(tiff(name.split("/")[0]), "zyx", known)])
