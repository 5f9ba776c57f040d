"""Mosaics: their values, their cost, their metadata, and what they refuse."""

import dataclasses
import json
import random
import resource
from pathlib import Path
from signal import SIGUSR1

import h5py
import numpy as np
import pytest
from scipy import ndimage

import any_format
from cases import NUMBER_TYPES, WHOLE, Case, Partition, check_cases, step
from faults import errors, only_error
from formats import zarr_stores
from harness import assert_same_bits, job, random_data, read_dataset, write_dataset
from interpose import interpose
from metadata_cases import scales
from random_jobs import RandomJob
from reference import bin_reduce
from reference_mosaic import blend_tiles, canvas_shape

BLENDS = ["linear", "mean", "max", "last"]
WHOLE_PLACES = [[0, 0], [-3, 17], [14, -2], [11, 15], [40, 50]]
FRACTIONAL_PLACES = [[0, 0.25], [-3.5, 17], [14.75, -2.125], [11, 15], [40, 50.5]]
SIZES = [(20, 24), (19, 30), (21, 24), (20, 9), (3, 4)]


def tiles_of(dtype="uint16", before=(3,), sizes=SIZES):
    return [random_data((*before, *size), dtype, seed) for seed, size in enumerate(sizes)]


def mosaic_case(tiles, positions, steps=(), output=None, **keys):
    input = {"dataset": "/tile*", "join": "mosaic", "positions": positions, **keys}
    datasets = {f"tile{number:03}": tile for number, tile in enumerate(tiles)}
    return Case(tiles[0], list(steps), {"dataset": "/data", **(output or {})}, input, {}, datasets)


def mosaic_job(positions, steps=(), output="out.h5", run=None, **keys):
    input = {"file": "tile*.h5", "join": "mosaic", "positions": positions, **keys}
    return job(steps, input, output, run=run or {})


def write_tiles(tiles, **storage):
    for number, tile in enumerate(tiles):
        write_dataset(f"tile{number}.h5", tile, **storage)


def grid(rows, columns, pitch):
    return [[pitch * row, pitch * column] for row in range(rows) for column in range(columns)]


def assert_blended(actual, tiles, positions, blend="linear"):
    wanted = blend_tiles(tiles, positions, blend)
    assert (actual.shape, actual.dtype) == (wanted.shape, tiles[0].dtype)
    rounding = 0.5 if actual.dtype.kind in "iu" else 0
    np.testing.assert_allclose(actual, wanted, rtol=0, atol=1e-6 * abs(wanted).max() + rounding)


def test_the_reference_resamples_a_tile_as_scipy_does():
    tile = random_data((5, 6, 7), "float64")
    shifted = ndimage.shift(tile, [0.25, 0, 0.5], order=1)
    np.testing.assert_allclose(blend_tiles([tile], [[-0.75, 3, 2.5]]), shifted, atol=1e-12)


def test_every_blend_of_every_type(volproc):
    kinds = [(blend, WHOLE_PLACES) for blend in BLENDS] + [("linear", FRACTIONAL_PLACES)]
    cases = [
        mosaic_case(tiles_of(dtype), positions, blend=blend)
        for dtype in NUMBER_TYPES
        for blend, positions in kinds
    ]
    check_cases(volproc, cases)


def test_marks_nan_and_unrounded_values(volproc):
    floats, counts = tiles_of("float32"), tiles_of()
    for tile, marked in zip(floats, counts):
        tile[:, ::7, ::5], marked[:, ::7, ::5] = np.nan, 65535
    huge = [np.full(size, 3e38, np.float32) for size in SIZES]
    cases = [mosaic_case(huge, FRACTIONAL_PLACES)]
    for positions in WHOLE_PLACES, FRACTIONAL_PLACES:
        for blend in BLENDS:
            cases += [
                mosaic_case(floats, positions, blend=blend),
                mosaic_case(counts, positions, [], {"missing": 65535}, blend=blend, missing=65535),
                mosaic_case(counts, positions, [], {"dtype": "float64"}, blend=blend),
                mosaic_case(counts, positions, [step("subtract", value=30000)], blend=blend),
            ]
    check_cases(volproc, cases)


def test_wide_overlaps_with_marks_and_extreme_values(volproc):
    """Rows are blended in pieces of about a thousand voxels, and a few rows at a time."""
    positions = [[0, 0, 0], [0.25, 1.5, 31.75], [0, 2, 1024], [0.5, 0, 1087]]
    sizes = [(2, 11, 1120)] * len(positions)
    cases = []
    for dtype in "int8", "uint8", "int16", "uint16":
        limits = np.iinfo(dtype)
        tiles = tiles_of(dtype, (), sizes)
        for tile in tiles:
            tile[:, :3], tile[:, -5:] = limits.min, limits.max
        cases.append(mosaic_case(tiles, positions))
    mark = int(limits.max)
    cases.append(mosaic_case(tiles, positions, [], {"dtype": "float32"}, missing=mark))
    check_cases(volproc, cases, [WHOLE, Partition(budget="160KiB")])


class RandomMosaic(RandomJob):
    """A random job whose input is a mosaic."""

    def draw_shape(self):
        placed = self.choice([2, 2, 3])
        before = self.choice([(), (), (1,), (3,), (2, 2)])
        longest, fractions = (24, 9)[placed - 2], self.choice([[0], [0], [0, 0.5, self.random()]])
        self.tile_shapes, self.positions = [], []
        for _ in range(self.choice([1, 2, 3, 5, 12])):
            self.tile_shapes.append((*before, *(self.randint(2, longest) for _ in range(placed))))
            corner = [self.randint(-longest, longest) // 2 for _ in range(placed)]
            self.positions.append([at + self.choice(fractions) for at in corner])
        return canvas_shape([np.empty(shape) for shape in self.tile_shapes], self.positions)

    def case(self):
        plain = super().case()
        dtype = plain.data.dtype
        tiles = [random_data(shape, dtype, self.getrandbits(32)) for shape in self.tile_shapes]
        case = mosaic_case(tiles, self.positions, plain.steps, plain.output)
        case.input["blend"] = self.choice(["linear", *BLENDS])
        return dataclasses.replace(
            case, sources=plain.sources, datasets=case.datasets | plain.datasets
        )


def test_random_mosaics(volproc):
    cases = [RandomMosaic(number).case() for number in range(40)]
    check_cases(volproc, cases, [WHOLE, Partition(ranks=2, budget="160KiB", threads=3)])


@pytest.mark.parametrize(
    "storage", [{}, {"chunks": (2, 100, 150), "compression": "lzf"}], ids=["plain", "compressed"]
)
def test_blocks_that_are_cut_into_many_panels(volproc, storage):
    """With one block, the tiles take several times the staging memory that a panel may."""
    tiles = tiles_of("float32", (), [(5, 400, 450)] * 6)
    positions = [[0, 0, 0], [0.5, 10, 300.25], [-1, 200.5, 20], [0, 220, 330], [1, 100, 99]]
    positions.append([0, 700, 100])
    write_tiles(tiles, **storage)
    volproc.run(mosaic_job(positions, run={"threads": 1}))
    assert_blended(read_dataset("out.h5"), tiles, positions)
    volproc.run(mosaic_job(positions, output="cut.h5", run={"threads": 3, "host_memory": "3MiB"}))
    assert_same_bits(read_dataset("cut.h5"), read_dataset("out.h5"))


def test_tiles_in_every_format_make_a_pyramid(volproc):
    tiles, names = tiles_of(before=(4,), sizes=[(20, 24)] * 9), []
    positions = (np.array(grid(3, 3, 17.5)) - 4).tolist()
    for number, (tile, write) in enumerate(zip(tiles, any_format.SELF_DESCRIBING, strict=True)):
        if not (table := write(f"tile{number}", tile, random.Random(number))):
            write_dataset(f"tile{number}.h5", tile.astype(">u2"))
        names.append(table["file"] if table else f"tile{number}.h5")
    np.savetxt("at.csv", positions, delimiter=",", header="y,x", comments="")
    output = {"file": "out.ome.zarr", "pyramid": {"levels": 2, "factor": [1, 2, 2]}}
    volproc.run(mosaic_job("at.csv", output=output, file=names), ranks=2)
    finest, coarse = any_format.read_levels("out.ome.zarr")
    assert_blended(finest, tiles, positions)
    assert_same_bits(coarse, np.floor(bin_reduce(finest, [2, 2]) + 0.5).astype(np.uint16))


def test_bits_are_blended_as_the_type_that_they_mean(volproc):
    tiles = tiles_of()
    write_tiles([tile.view(np.int16) for tile in tiles])
    volproc.run(mosaic_job(FRACTIONAL_PLACES, dtype="uint16"))
    assert_blended(read_dataset("out.h5"), tiles, FRACTIONAL_PLACES)


def test_sources_may_be_mosaics(volproc):
    tiles = tiles_of("float64")
    write_tiles(tiles)
    sources = {"same": {"steps": [step("max", axis=0)]}}
    sources["other"] = {"join": "mosaic", "positions": WHOLE_PLACES, "blend": "last"}
    steps = [step("add", source="same"), step("subtract", source="other")]
    volproc.run(mosaic_job(WHOLE_PLACES, steps) | {"source": sources})
    linear, last = (blend_tiles(tiles, WHOLE_PLACES, blend) for blend in ("linear", "last"))
    np.testing.assert_allclose(read_dataset("out.h5"), linear + linear.max(0) - last, atol=1e-10)


def test_take_picks_frames_by_the_first_tiles_list(volproc):
    tiles = tiles_of()
    write_tiles(tiles)
    write_dataset("tile0.h5", [1, 0, 1], "/kind")
    steps = [step("take", where="kind", equals=1)]
    volproc.run(mosaic_job(FRACTIONAL_PLACES, steps, dataset="/data"))
    assert_blended(read_dataset("out.h5"), [tile[::2] for tile in tiles], FRACTIONAL_PLACES)


def test_a_position_that_is_all_but_whole_costs_no_edge(volproc):
    tiles = tiles_of()
    write_tiles(tiles)
    volproc.run(mosaic_job(np.array(WHOLE_PLACES) - 1e-9, blend="last"))
    assert_same_bits(read_dataset("out.h5"), blend_tiles(tiles, WHOLE_PLACES, "last"))


def test_more_tiles_than_open_files_are_each_read_once(volproc):
    tiles, positions = tiles_of("uint8", (), [(16, 16)] * 400), grid(20, 20, 14)
    for number, tile in enumerate(tiles):
        tile.tofile(f"tile{number}.raw")
    tables = mosaic_job(positions, file="tile*.raw", shape=[16, 16], dtype="uint8")

    def limit_files():
        resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))

    result = volproc.run(tables, preexec_fn=limit_files)
    assert_blended(read_dataset("out.h5"), tiles, positions)
    assert result.outputs["out.h5"]["bytes_read"] == 400 * 16 * 16


def test_each_tile_has_its_own_obvious_dataset(volproc):
    tiles = tiles_of()
    for number, tile in enumerate(tiles):
        with h5py.File(f"tile{number}.h5", "w") as file:
            file[f"view{number % 3}/image"] = tile
            file["view9/image"] = h5py.SoftLink(f"/view{number % 3}/image")
            file["names"] = np.full((2, 2), b"a")  # It has two axes, but no voxels.
            file["zoom"] = np.full((2, 2), b"b")
    tables = mosaic_job(WHOLE_PLACES, output={"file": "out.h5", "dataset": "/data"})
    volproc.run(tables)
    assert_blended(read_dataset("out.h5"), tiles, WHOLE_PLACES)
    with h5py.File("tile3.h5", "r+") as file:
        file["dark"] = tiles[3]
    message = only_error(volproc.run("plan", tables, status=2))
    assert "'tile3.h5' has no one obvious dataset" in message
    assert "/dark (3 x 20 x 9, uint16)" in message


def test_finding_a_tiles_dataset_costs_no_further_read(volproc):
    write_tiles(tiles_of())
    for log, keys in ("found", {}), ("named", {"dataset": "/data"}):
        counting = interpose("read *tile2.h5", log=log)
        volproc.run("plan", mosaic_job(WHOLE_PLACES, **keys), env=counting)
    assert Path("found").read_text() == Path("named").read_text()


def test_a_tile_that_changes_while_it_is_searched_is_opened_anew(volproc):
    def write(tile):
        with h5py.File("tile1.h5", "w") as file:
            file["data"] = tile
            file.update({f"motor{number}": 0.1 for number in range(20)})

    tiles = tiles_of(sizes=[(40, 40)] * 2)
    write_tiles(tiles)
    write(tiles[1].astype(">u2"))
    # The first read tells the format, the second has /data's header, and the third a motor's.
    pause = interpose("read *tile1.h5", at=3, gate="gate")
    process = volproc.start(mosaic_job(WHOLE_PLACES[:2]), env=pause)
    process.wait_until(Path("gate").exists)
    write(tiles[1])
    Path("gate").unlink()
    process.wait()
    assert_blended(read_dataset("out.h5"), tiles, WHOLE_PLACES[:2])


def test_a_large_mosaic_is_planned_with_no_scratch(volproc):
    with h5py.File("tiles.h5", "w") as file:
        for number in range(121):
            file.create_dataset(f"t{number}", (256, 1024, 1024), "uint16")
    tables = mosaic_job(grid(11, 11, 921.5), dataset="/t*", run={"host_memory": "256MiB"})
    plan = json.loads(volproc.run("plan", tables, "--json").stdout)
    (only,) = plan["passes"]
    assert plan["datasets"][0]["tiles"] == 121
    assert only["host_bytes"] <= 256 * 2**20
    assert only["bytes_decoded"] == pytest.approx(121 * 2**29, rel=0.02)


def test_ranks_share_the_tiles_of_a_canvas_that_is_half_empty(volproc):
    """The tiles are 12 deep at the top, so the first rank must take far fewer rows."""
    tiles, positions = tiles_of("uint8", (), [(200, 512)] * 13), [[0, 0]] * 12 + [[1800, 0]]
    write_tiles(tiles)
    result = volproc.run(mosaic_job(positions, run={"host_memory": "64KiB"}), ranks=2)
    assert_blended(read_dataset("out.h5"), tiles, positions)
    first, second = (rank["blocks"] for rank in result.report["per_rank"])
    assert 5 * first < second


def test_a_stopped_mosaic_continues_only_with_the_same_positions(volproc):
    tiles, positions = tiles_of(before=(40,)), FRACTIONAL_PLACES
    write_tiles(tiles)
    tables = mosaic_job("at.txt", run={"host_memory": "32KiB", "device_memory": "32KiB"})
    stop = {"env": interpose("fetch */tile0.h5", 3, signal=SIGUSR1), "status": 75}
    np.savetxt("at.txt", positions[::-1])
    volproc.run(tables, **stop)
    np.savetxt("at.txt", positions)
    assert "--overwrite" in only_error(volproc.run(tables, status=2))
    volproc.run(tables, "--overwrite", **stop)
    assert volproc.run(tables, ranks=2).outputs["out.h5"]["blocks_resumed"] > 0
    assert_blended(read_dataset("out.h5"), tiles, positions)


def test_the_positions_are_guarded_as_an_input(volproc):
    write_tiles(tiles_of())
    np.savetxt("at.txt", WHOLE_PLACES)
    before = Path("at.txt").read_text()
    assert "at.txt" in only_error(
        volproc.run(mosaic_job("at.txt", output="at.txt"), "--overwrite", status=2)
    )
    earlier = job(input="tile0.h5", output={"file": "other.h5", "preview": "at.txt"})
    assert errors(volproc.run(mosaic_job("at.txt"), earlier, "--overwrite", status=2))
    assert Path("at.txt").read_text() == before


def test_a_damaged_tile_fails_the_run(volproc):
    write_tiles(tiles_of(), chunks=(1, 3, 4), compression="gzip")
    with h5py.File("tile2.h5", "a") as file:
        file["data"].id.write_direct_chunk((1, 0, 0), b"not gzip")
    assert "tile2.h5" in only_error(volproc.run(mosaic_job(WHOLE_PLACES), status=1))
    assert not Path("out.h5").exists()


def test_only_the_axes_that_tiles_share_keep_their_datasets(volproc):
    """The first tile is as wide as the canvas, but its coordinates are not the second's."""
    write_tiles(tiles_of(sizes=[(6, 8), (6, 4)]))
    for name in "tile0.h5", "tile1.h5":
        with h5py.File(name, "a") as file:
            for axis, length in enumerate(file["data"].shape):
                file["zyx"[axis]] = np.arange(length) ** 2
                file["zyx"[axis]].make_scale()
                file["data"].dims[axis].attach_scale(file["zyx"[axis]])
    result = volproc.run(mosaic_job([[0, 0], [0, 2]], dataset="/data"))
    with h5py.File("out.h5") as file:
        z, y, x = scales(file["data"])
    assert (z, y) == ({"/z": [0, 1, 4]}, {"/y": [0, 1, 4, 9, 16, 25]})
    assert not any(x.values())
    assert "it is for one tile" in result.stderr


@pytest.mark.parametrize(("second", "origin"), [([10, 8], [10, 3]), ([10, 3], [10, 0])])
def test_the_origin_is_kept_where_the_tiles_agree_on_it(volproc, second, origin):
    """OME-Zarr gives an unknown origin as 0."""
    for number, translation in enumerate([[10.5, 3], second]):
        changes = [{"type": "scale", "scale": [0.5, 0.5]}]
        changes.append({"type": "translation", "translation": translation})
        image = {"axes": [{"name": name, "type": "space", "unit": "micrometer"} for name in "yx"]}
        image["datasets"] = [{"path": "0", "coordinateTransformations": changes}]
        zarr_stores.write_group(f"t{number}.zarr", ome={"version": "0.5", "multiscales": [image]})
        zarr_stores.write_v3(f"t{number}.zarr/0", random_data((8, 8)), [8, 8], [zarr_stores.LITTLE])
    positions = [[1, 0], [0, 10]]
    volproc.run(mosaic_job(positions, [], "out.ome.zarr", file="t?.zarr"))
    level = any_format.multiscale("out.ome.zarr")["datasets"][0]["coordinateTransformations"]
    assert level[0]["scale"] == [0.5, 0.5]
    assert level[1]["translation"] == origin


BAD_KEYS = {
    "no positions": ({"positions": None}, "a mosaic needs 'positions'"),
    "no join": ({"join": "stack"}, "'positions' goes with join = \"mosaic\""),
    "flat list": ({"positions": [0, 0]}, "must be a list of lists of 2 to 3"),
    "ragged": ({"positions": [[0, 0], [0, 0, 1]]}, "row 2 of 'positions' has 3 numbers"),
    "blend": ({"blend": "median"}, "linear, mean, max"),
}
BAD_TILES = {
    "few rows": ({"positions": [[0, 0]]}, "has 2 tiles, but 'positions' has 1 row;"),
    "many rows": ({"positions": [[0, 0]] * 3}, "has 2 tiles, but 'positions' has 3 rows"),
    "far": ({"positions": [[0, 0], [0, 1e12]]}, "row 2 of the positions has 1e+12"),
    "vast": ({"positions": [[-4e9, -4e9], [4e9, 4e9]]}, "check that the positions are in voxels"),
    "no table": ({"positions": "absent.csv"}, "'positions': "),
    "nan": ({"positions": "nan.csv"}, "row 2 of the positions has nan"),
    "columns": ({"positions": "wide.csv"}, "have the shape 2 x 4"),
    "image": ({"dataset": "/image", "positions": [[0, 0, 0]] * 2}, "each position has 3 numbers"),
    "thin": ({"positions": [[0, 0, 0], [0.5, 0, 0]]}, "would cover no voxel"),
    "depth": ({"dataset": "/uneven"}, "they differ in shape"),
    "labels": ({"dataset": "/mask"}, "would blend their labels"),
}


def bad_job(number, keys):
    keys = {"positions": [[0, 0], [0, 3]], "dataset": "/data"} | keys
    return mosaic_job(output=f"out{number}.h5", **keys)


@pytest.mark.parametrize(("keys", "words"), BAD_KEYS.values(), ids=BAD_KEYS)
def test_bad_keys(volproc, keys, words):
    assert words in only_error(volproc.run(bad_job(0, keys), status=2))


def test_bad_tiles_and_positions(volproc):
    for number in range(2):
        with h5py.File(f"tile{number}.h5", "w") as file:
            file.update(data=np.ones((1, 4, 5)), image=np.ones((4, 5)), mask=np.ones((4, 5), bool))
            file["uneven"] = np.ones((2 + number, 4, 5))
    Path("nan.csv").write_text("0,0\nnan,1\n")
    Path("wide.csv").write_text("1,0,0,0\n2,0,0,3\n")
    jobs = [bad_job(number, keys) for number, (keys, _) in enumerate(BAD_TILES.values())]
    result = volproc.run(*jobs, status=1)
    for number, (_, words) in enumerate(BAD_TILES.values()):
        assert words in result.outputs[f"out{number}.h5"]["error"]
    assert not list(Path().glob("out*"))
    volproc.run(bad_job(0, {"dataset": "/mask", "blend": "max"}))
    assert_same_bits(read_dataset("out0.h5", "/mask"), np.ones((4, 8), bool))
