"""OME-Zarr outputs: the voxels of each level, where it lies, and runs that stop and continue."""

import json
import tomllib
from pathlib import Path
from signal import SIGKILL, SIGUSR1

import numpy as np
import pytest

from any_format import multiscale, read_levels
from harness import assert_same_bits, job, random_data, write_dataset
from interpose import interpose, pieces
from reference import bin_reduce

OUT = "out.ome.zarr"
HALVES = [2, 2, 2]
VOLUME = random_data((37, 70, 67), "uint16")
SMALL_CHUNKS = {"chunks": [4, 16, 16], "shards": [8, 32, 32]}
TIGHT = {"host_memory": "96KiB", "device_memory": "96KiB", "threads": 2}


def pyramid_job(steps=(), input=None, run=None, file=OUT, **output):
    source = {"file": "in.h5", "dataset": "/data", **(input or {})}
    return job(steps, source, {"file": file, **output}, run=run or {})


def binned(level, factor, method):
    """The `bin` step, and the conversion back to the level's type."""
    if method != "mean":
        return bin_reduce(level, factor, method)
    mean = bin_reduce(level.astype(np.float64), factor)
    if level.dtype.kind != "f":
        mean = np.trunc(mean + np.copysign(0.5, mean))
    return mean.astype(level.dtype)


def check_levels(first, factors, method="mean", store=OUT):
    expected = [first]
    for factor in factors:
        expected.append(binned(expected[-1], factor, method))
    levels = read_levels(store)
    assert [level.shape for level in levels] == [level.shape for level in expected]
    for number, (level, wanted) in enumerate(zip(levels, expected)):
        assert_same_bits(level, wanted, f"level {number} of {store}")


def check_volume():
    check_levels(VOLUME, [HALVES] * 3)
    assert pieces(OUT) == [OUT]


def test_levels_go_on_until_one_fits_a_chunk(volproc):
    data = random_data((131, 66, 260), "uint16")
    write_dataset("in.h5", data)
    record = volproc.run(pyramid_job(preview="out.png")).outputs[OUT]
    check_levels(data, [HALVES] * 3)
    assert (record["arrays"], record["passes"], record["shape"]) == (4, 4, list(data.shape))
    assert record["bytes_read"] < 1.15 * data.nbytes
    assert Path("out.png").read_bytes().startswith(b"\x89PNG")


def test_each_method_and_type(volproc):
    cases = [("mean", dtype) for dtype in ("uint8", "int16", "int32", "float32")]
    cases += [("max", "int8"), ("min", "float32"), ("mode", "uint64"), ("mode", "int16")]
    volumes, jobs = [], []
    for number, (method, dtype) in enumerate(cases):
        data = random_data((9, 22, 35), dtype)
        volumes.append(
            data.flat[:3][random_data(data.shape, "u1") % 3] if method == "mode" else data
        )
        write_dataset("in.h5", volumes[-1], f"/{number}")
        pyramid = {"levels": 3, "method": method}
        input = {"dataset": f"/{number}"}
        jobs.append(pyramid_job(input=input, file=f"{number}.ome.zarr", pyramid=pyramid))
    volproc.run(*jobs)
    for number, ((method, _), data) in enumerate(zip(cases, volumes)):
        check_levels(data, [HALVES] * 2, method, f"{number}.ome.zarr")


def test_a_mask_is_binned_by_its_mode(volproc):
    mask = random_data((8, 10, 12), "bool")
    write_dataset("in.h5", mask)
    volproc.run(pyramid_job(pyramid={"levels": 2}))
    check_levels(mask, [HALVES], "mode")


def test_a_level_is_the_bin_of_the_voxels_as_stored(volproc):
    write_dataset("in.h5", VOLUME)
    steps = [{"op": "flip", "axis": 0}, {"op": "subtract", "value": 65200}]
    result = volproc.run(pyramid_job(steps, dtype="uint8", pyramid={"levels": 2}))
    wide = VOLUME[::-1].astype(int) - 65200
    check_levels(wide.clip(0, 255).astype("uint8"), [HALVES])
    assert result.outputs[OUT]["saturated"] == np.sum((wide < 0) | (wide > 255))


def test_the_pyramid_of_a_projection_that_is_read_in_parts(volproc):
    data = random_data((300, 40, 44), "uint16")
    write_dataset("in.h5", data)
    volproc.run(pyramid_job([{"op": "max", "axis": 0}], run=TIGHT, chunks=[16, 16]), ranks=2)
    check_levels(data.max(0), [[2, 2]] * 2)


@pytest.mark.parametrize(
    ("output", "factors"),
    [
        (SMALL_CHUNKS, [HALVES] * 3),
        ({"chunks": [1, 9, 35], "pyramid": {"levels": 3}}, [HALVES] * 2),
        ({"chunks": [5, 8, 16], "pyramid": {"factor": [3, 2]}, "zarr_version": 2}, [[3, 2]] * 2),
        ({"chunks": [4, 4, 8], "pyramid": {"factor": 3, "levels": 3}}, [[3, 3, 3]] * 2),
    ],
)
def test_any_chunks_and_factor_on_several_ranks_within_a_small_budget(volproc, output, factors):
    write_dataset("in.h5", VOLUME)
    report = volproc.run(pyramid_job(run=TIGHT, **output), ranks=3).report
    check_levels(VOLUME, factors)
    assert all(rank["peak_host_bytes"] <= 96 << 10 for rank in report["per_rank"])


def test_levels_that_the_device_encodes(device_volproc):
    write_dataset("in.h5", VOLUME)
    record = device_volproc.run(pyramid_job(**SMALL_CHUNKS), ranks=2).outputs[OUT]
    check_volume()
    assert record["encoded"]["gpu"]["chunks"] > 0


def placement(level):
    scale, translation = level["coordinateTransformations"]
    return scale["scale"], translation["translation"]


def test_coarse_axes_wait_and_each_level_lies_over_the_first(volproc):
    data = random_data((2, 3, 9, 66, 70), "uint8")
    write_dataset("in.h5", data)
    stated = {"axes": "tczyx", "voxel_size": [1.0, 0.25, 0.25], "unit": "micrometer"}
    volproc.run(pyramid_job(input=stated, chunks=[1, 1, 4, 8, 8]))
    check_levels(data, [[2, 2], [2, 2], HALVES])
    assert multiscale(OUT)["axes"] == [
        {"name": "t", "type": "time"},
        {"name": "c", "type": "channel"},
        *({"name": name, "type": "space", "unit": "micrometer"} for name in "zyx"),
    ]
    centres = np.indices(data.shape)[:, 0, 0] * np.reshape([1, 1, 1, 0.25, 0.25], (5, 1, 1, 1))
    for level, factor in zip(multiscale(OUT)["datasets"], [[1], [2, 2], [2, 2], HALVES]):
        centres = bin_reduce(centres, factor)
        scale, translation = placement(level)
        assert translation == list(centres[:, 0, 0, 0])
        assert scale == [1, 1, *(centres[2:, 1, 1, 1] - centres[2:, 0, 0, 0])]


def test_voxels_of_unknown_size_are_counted(volproc):
    write_dataset("in.h5", VOLUME[0])
    volproc.run(pyramid_job(pyramid={"levels": 3}))
    assert multiscale(OUT)["axes"] == [{"name": name, "type": "space"} for name in "yx"]
    assert placement(multiscale(OUT)["datasets"][2]) == ([4, 4], [1.5, 1.5])


@pytest.mark.parametrize(("zarr_version", "version"), [(3, "v05"), (2, "v04")])
def test_the_validator_and_zarr_python_accept_it(volproc, zarr_version, version):
    zarr = pytest.importorskip("zarr", reason="zarr-python is the reader under test")
    models = pytest.importorskip(f"ome_zarr_models.{version}", reason="it is the validator")
    name = 'a "quoted" \\ näme.h5'
    write_dataset(name, np.stack([VOLUME, VOLUME[::-1]], -1))
    stated = {"file": name, "axes": "zyxc", "voxel_size": [0.1, 0.1, 0.1], "unit": "nanometer"}
    volproc.run(pyramid_job(input=stated, zarr_version=zarr_version))
    group = zarr.open_group(OUT, mode="r", zarr_format=zarr_version)
    models.Image.from_zarr(group)
    assert tomllib.loads(group.attrs["volproc_job"])["input"]["file"] == name
    check_levels(np.stack([VOLUME, VOLUME[::-1]]), [HALVES])
    for number, level in enumerate(read_levels(OUT)):
        assert_same_bits(group[str(number)][...], level)


def test_the_plan_shows_each_level(volproc):
    write_dataset("in.h5", VOLUME)
    tables = pyramid_job(**SMALL_CHUNKS)
    plan = json.loads(volproc.run("plan", tables, "--json").stdout)
    shapes = [[length >> number for length in VOLUME.shape] for number in range(4)]
    assert [array["shape"] for array in plan["output"]["arrays"]] == shapes
    assert [(one["array"], one["shape"]) for one in plan["passes"]] == list(enumerate(shapes))
    assert plan["scratch_bytes"] == 2 * sum(map(np.prod, shapes[1:]))
    assert plan["amplification"] == pytest.approx(1 + plan["scratch_bytes"] / VOLUME.nbytes, 1e-4)
    text = volproc.run("plan", tables).stdout
    assert "18 x 35 x 33" in text and "level 3, from scratch" in text


@pytest.mark.parametrize(
    ("output", "words"),
    [
        ({"file": "out.zarr", "pyramid": {"levels": 2}}, "only for OME-Zarr"),
        ({"pyramid": {"level": 2}}, "levels"),
        ({"pyramid": {"method": "sum"}}, "mode"),
        ({"pyramid": {"factor": [1, 1]}}, "levels = 1"),
        ({"pyramid": {"factor": 30}}, "16384"),
        ({"pyramid": {"factor": [2, 2, 2, 2]}}, "37 x 70 x 67"),
    ],
)
def test_a_bad_pyramid_is_refused(volproc, output, words):
    write_dataset("in.h5", VOLUME)
    assert words in volproc.run(pyramid_job(**output), status=2).stderr
    assert not pieces("out")


def test_more_levels_than_there_can_be(volproc):
    write_dataset("in.h5", VOLUME[:2, :4, :9])
    assert "4 levels and not 9" in volproc.run(pyramid_job(pyramid={"levels": 9})).stderr
    check_levels(VOLUME[:2, :4, :9], [HALVES, [2, 2], [2]])


def interrupt(volproc, call, at, signal=SIGUSR1, ranks=1):
    write_dataset("in.h5", VOLUME)
    env = interpose(call, at, signal=signal) | {"VOLPROC_JOURNAL_SECONDS": 0.001}
    status = 75 if signal == SIGUSR1 else None
    result = volproc.run(
        pyramid_job(run=TIGHT, **SMALL_CHUNKS), env=env, status=status, ranks=ranks
    )
    assert result.status != 0 and OUT not in pieces(OUT)
    return result


def finish(volproc, ranks=1):
    run = TIGHT | {"host_memory": "160KiB"}
    record = volproc.run(pyramid_job(run=run, **SMALL_CHUNKS), ranks=ranks).outputs[OUT]
    check_volume()
    return record


def test_a_stop_in_the_first_level_loses_no_work(volproc):
    before = interrupt(volproc, "fetch */in.h5", 2, ranks=2).outputs[OUT]
    after = finish(volproc)
    assert 0 < before["bytes_read"] < VOLUME.nbytes and after["blocks_resumed"] > 0
    assert after["bytes_read"] < 1.3 * VOLUME.nbytes - before["bytes_read"] + after["bytes_written"]


def test_a_stop_in_a_later_level_needs_no_input(volproc):
    interrupt(volproc, "fetch *.scratch.*", 1)
    assert finish(volproc)["bytes_read"] < 0.15 * VOLUME.nbytes


@pytest.mark.parametrize("call", ["fetch */in.h5", "fetch *.scratch.*"])
@pytest.mark.parametrize("lost", [".partial.scratch.*", ".partial.journal.*"])
def test_either_journal_may_be_ahead_of_the_other(volproc, call, lost):
    interrupt(volproc, call, 3 if "in.h5" in call else 1)
    files = list(Path().glob(OUT + lost))
    assert files
    for file in files:
        file.unlink()
    finish(volproc, ranks=2)


@pytest.mark.parametrize(("call", "at"), [("fetch */in.h5", 8), ("fetch *.scratch.*", 3)])
def test_a_killed_run_continues(volproc, call, at):
    interrupt(volproc, call, at, SIGKILL)
    finish(volproc, ranks=3)
