"""output.preview: a PNG of the three central slices."""

from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage

from cases import NUMBER_TYPES, step
from harness import assert_same_bits, job, random_data, read_dataset, write_dataset

Image = pytest.importorskip("PIL.Image", reason="reading a PNG needs Pillow")

BACKGROUND, NAN = (40, 60, 90), (220, 40, 160)


def panels_of(path):
    """The slices of a picture from left to right, as red, green and blue."""
    with Image.open(path) as image:
        pixels = np.asarray(image.convert("RGB"))
    regions = ndimage.find_objects(ndimage.label((pixels != BACKGROUND).any(axis=-1))[0])
    return [pixels[region] for region in regions]


def previews(volproc, volumes, steps=(), ranks=1, **output):
    jobs = []
    for number, data in enumerate(volumes):
        write_dataset(f"in{number}.h5", data)
        names = {"file": f"out{number}.h5", "preview": f"{number}.png"}
        jobs.append(job(steps, f"in{number}.h5", names | output))
    volproc.run(*jobs, ranks=ranks)
    return [panels_of(f"{number}.png") for number in range(len(volumes))]


def central_slices(volume):
    return [volume.take(length // 2, axis) for axis, length in enumerate(volume.shape)]


def assert_shows(panel, plane, black, white):
    """Each pixel has the grey of the voxel under its centre."""
    under = [((np.arange(p) + 0.5) * n / p).astype(int) for p, n in zip(panel.shape, plane.shape)]
    greys = 255 * np.clip((plane[np.ix_(*under)].astype(float) - black) / (white - black), 0, 1)
    np.testing.assert_allclose(panel[..., 0], greys, atol=2)


@pytest.mark.parametrize(
    ("types", "storage"),
    [(NUMBER_TYPES, {}), (["uint16"], {"compression": "zstd", "chunks": [3, 5, 7]})],
    ids=["every type", "compressed"],
)
def test_central_slices_of_the_result(volproc, types, storage):
    labels = random_data((9, 16, 32), "uint8") % 11
    volumes = [labels.astype(dtype) for dtype in types]
    for panels in previews(volproc, volumes, [step("flip", axis=1)], ranks=2, **storage):
        assert [panel.shape[:2] for panel in panels] == [(128, 256), (72, 256), (72, 128)]
        for panel, plane in zip(panels, central_slices(labels[:, ::-1])):
            assert_shows(panel, plane, 0, 10)


def test_a_large_volume_is_sampled(volproc):
    labels = random_data((20, 700, 1024), "uint8") % 11
    (panels,) = previews(volproc, [labels])
    assert [panel.shape[:2] for panel in panels] == [(350, 512), (10, 512), (10, 350)]
    for panel, plane in zip(panels, central_slices(labels)):
        assert_shows(panel, plane, 0, 10)


def test_other_numbers_of_axes(volproc):
    shapes = [(64,), (32, 64), (32, 1, 64), (3, 16, 32, 1, 64)]
    volumes = [np.arange(np.prod(shape)).reshape(shape) % 11 for shape in shapes]
    planes = [[volumes[0][None]], [volumes[1]], [volumes[2][:, 0]]]
    planes.append(central_slices(volumes[3][1, :, :, 0]))
    for panels, expected in zip(previews(volproc, volumes), planes):
        assert len(panels) == len(expected)
        for panel, plane in zip(panels, expected):
            assert_shows(panel, plane, 0, 10)


def test_fill_and_hot_pixels_do_not_flatten_the_contrast(volproc):
    image = 1000 + random_data((256, 256))
    image[:60], image[100, :20] = 0, 1e6 + np.arange(20)
    (panels,) = previews(volproc, [image])
    assert_shows(panels[0], image, 901, 1099)


def test_nan_infinity_and_uniform_images(volproc):
    image = np.array([[np.nan, -np.inf, -1e308, 0, 1e308, np.inf]] * 2)
    (mixed,), (uniform,), (unknown,) = previews(volproc, [image, np.ones((4, 4)), image[:, :1]])
    colours = mixed[0, :: mixed.shape[1] // 6]
    assert tuple(colours[0]) == NAN
    np.testing.assert_allclose(colours[1:, 0], [0, 0, 128, 255, 255], atol=1)
    np.testing.assert_allclose(uniform, 128, atol=1)
    assert (unknown == NAN).all()


def test_a_batch_has_a_preview_for_each_input(volproc):
    for number in (1, 2):
        write_dataset(f"in/{number}.h5", np.eye(4, k=number))
    volproc.run(
        job(input="in/*.h5", output={"file": "{stem}.h5", "preview": "{stem}.png"}), ranks=2
    )
    for number in (1, 2):
        assert_shows(panels_of(f"{number}.png")[0], np.eye(4, k=number), 0, 1)


@pytest.mark.parametrize(
    ("path", "cause"),
    [("absent/a.png", "cannot write the preview"), ("other.h5", "is not a preview")],
)
def test_a_bad_path_is_refused_before_any_work(volproc, path, cause):
    for name in ("in.h5", "other.h5"):
        write_dataset(name, np.eye(3))
    assert cause in volproc.run(job(output={"file": "out.h5", "preview": path}), status=2).stderr
    assert not [*Path().glob("out*")]
    assert_same_bits(read_dataset("other.h5"), np.eye(3))
