"""Virtual datasets. Expected values are put together with NumPy."""

import os
import shutil
from pathlib import Path

import h5py
import numpy as np

from harness import random_data, real_file, write_dataset
from reading import (
    Input,
    check_errors,
    check_file,
    check_reads,
    limit_open_files,
    refusal,
    write_unknown_filter,
)

DATA = random_data((12, 34, 46), "uint16")
FILL = 9
ALL = np.s_[...]
GZIP = {"chunks": (1, 20, 30), "compression": "gzip", "shuffle": True}
UNLIMITED = h5py.h5s.UNLIMITED


def write_virtual(path, name, shape, mappings, dtype="uint16"):
    """Each mapping is (where, file, dataset, its values, which of them). Returns the values."""
    layout, expected = h5py.VirtualLayout(shape, dtype), np.full(shape, FILL, dtype)
    for outer, file, dataset, values, inner in mappings:
        source = h5py.VirtualSource(file, dataset, values.shape)
        layout[outer] = source if inner is ALL else source[inner]
        expected[outer] = values[inner].reshape(expected[outer].shape)
    with h5py.File(path, "a") as file:
        file.create_virtual_dataset(name, layout, fillvalue=FILL)
    return expected


def test_mappings_of_every_kind(volproc):
    s, shape = np.s_, DATA.shape
    other = random_data(shape, "uint16", seed=1)
    write_dataset("scan/a.h5", DATA, **GZIP)
    write_dataset("scan/b.h5", other.astype(">u2"))
    write_dataset("scan/c.h5", DATA.astype("uint8"), chunks=(5, 9, 9))
    write_dataset("scan/in.h5", other, "own", chunks=(4, 9, 9))
    write_dataset("a.h5", np.zeros_like(DATA))  # In the working directory, and not meant.
    a, b = ("a.h5", "data", DATA), ("b.h5", "data", other)
    narrow, own = ("c.h5", "data", DATA.astype("uint8")), (".", "own", other)
    kinds = {
        "end to end": ((24, 34, 46), [(s[12:], *a, ALL), (s[:12], *b, ALL)]),
        "stacked": ((2, *shape), [(0, *a, ALL), (1, *own, ALL)]),
        "interleaved": ((24, 34, 46), [(s[::2], *a, ALL), (s[1::2], *b, ALL)]),
        "interleaved columns": ((12, 34, 92), [(s[..., ::2], *a, ALL), (s[..., 1::2], *b, ALL)]),
        "modules with gaps": (
            (12, 75, 50),
            [(s[:, :34, 2:48], *a, ALL), (s[:, 41:, :46], *b, ALL)],
        ),
        "overlapping": ((18, 34, 46), [(s[6:], *a, ALL), (s[:12], *b, ALL)]),
        "frames reversed": (shape, [(11 - z, *a, z) for z in range(12)]),
        "frames singly": ((2, 6, 34, 46), [(divmod(z, 6), *a, z) for z in range(12)]),
        "frames as rows": ((34, 12, 46), [(s[:, z], *a, z) for z in range(12)]),
        "every third frame": ((8, 34, 46), [(s[:4], *a, s[::3]), (s[4:], *own, s[1::3])]),
        "every second column": ((12, 34, 25), [(s[..., 1:24], *a, s[..., ::2])]),
        "listed frames": ((4, 34, 46), [(s[:], *a, s[[0, 1, 5, 11]])]),
        "split axis": ((3, 4, 34, 46), [(s[:], *a, ALL)]),
        "split twice": ((2, 3, 2, 34, 46), [(s[:], *b, ALL)]),
        "split with gaps": ((6, 4, 34, 46), [(s[::2], *a, ALL)]),
        "merged axes": ((12 * 34, 46), [(s[:], *a, ALL)]),
        "any reshape": ((17, 24, 46), [(s[:], *a, ALL)]),
        "another type": ((24, 34, 46), [(s[:12], *narrow, ALL), (s[12:], *a, ALL)]),
        "no source": (shape, []),
    }
    expected = {name: write_virtual("scan/in.h5", name, *kind) for name, kind in kinds.items()}
    inner = ("in.h5", "modules with gaps", expected["modules with gaps"])
    for name, part in (("nested", s[2:9, 20:60]), ("nested columns", s[..., ::3])):
        mappings = [(s[:], *inner, part)]
        expected[name] = write_virtual("scan/in.h5", name, inner[2][part].shape, mappings)
    check_file(volproc, "scan/in.h5", expected)


def test_frames_mapped_singly_share_their_chunks(volproc):
    write_dataset("a.h5", DATA, chunks=(6, 34, 46), compression="gzip")
    mappings = [(z, "a.h5", "data", DATA, z) for z in range(len(DATA))]
    write_virtual("in.h5", "data", DATA.shape, mappings)
    (output,) = check_reads(volproc, [(Input("in.h5"), DATA)], split=False).outputs.values()
    assert output["bytes_read"] < 1.1 * DATA.nbytes


def random_mapping(rng, shape, sources):
    """A strided box of a source, put anywhere."""
    outer, inner = [], []
    for length, source_length in zip(shape, DATA.shape):
        steps = rng.choice([1, 1, 1, 2, 3], 2)
        count = rng.integers(1, min(length, source_length) // max(steps) + 1)
        for side, room, step in zip((outer, inner), (length, source_length), steps):
            reach = (count - 1) * step + 1
            start = rng.integers(room - reach + 1)
            side.append(slice(start, start + reach, step))
    return tuple(outer), *sources[rng.integers(len(sources))], tuple(inner)


def test_random_mappings(volproc):
    sources = []
    for seed, storage in enumerate([{}, GZIP, {"chunks": (5, 7, 9)}]):
        sources.append((f"{seed}.h5", "data", random_data(DATA.shape, "uint16", seed)))
        write_dataset(f"{seed}.h5", sources[-1][2], **storage)
    expected = {}
    for seed in range(12 * int(os.environ.get("VOLPROC_TEST_ROUNDS", 1))):
        rng = np.random.default_rng(seed)
        shape = tuple(rng.integers(3, 70, 3).tolist())
        mappings = [random_mapping(rng, shape, sources) for _ in range(rng.integers(1, 7))]
        expected[f"seed {seed}"] = write_virtual("in.h5", f"seed {seed}", shape, mappings)
    check_file(volproc, "in.h5", expected)


def write_endless(path, sources, frames_each):
    """Frames in turn from each source: a numbered series of files, or one that may grow."""
    frame, most = DATA.shape[1:], (UNLIMITED, *DATA.shape[1:])
    block = (frames_each, *frame)

    def every(turns, turn):
        space = h5py.h5s.create_simple((0, *frame), most)
        start, stride = (turn * frames_each, 0, 0), (turns * frames_each, 1, 1)
        space.select_hyperslab(start, (UNLIMITED, 1, 1), stride, block)
        return space

    properties = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    for turn, source in enumerate(sources):
        inner = h5py.h5s.create_simple(block) if "%b" in source else every(1, 0)
        properties.set_virtual(every(len(sources), turn), source.encode(), b"data", inner)
    with h5py.File(path, "w") as file:
        h5py.h5d.create(file.id, b"data", h5py.h5t.NATIVE_UINT16, every(1, 0), properties)


def test_endless_mappings_are_as_long_as_their_sources(volproc):
    for number in range(4):
        write_dataset(f"part{number}.h5", DATA[3 * number : 3 * number + 3], **GZIP)
    write_dataset("growing.h5", DATA, maxshape=(None, 34, 46), **GZIP)
    write_endless("series.h5", ["part%b.h5"], 3)
    write_endless("grown.h5", ["growing.h5"], 1)
    check_reads(volproc, [(Input("series.h5"), DATA), (Input("grown.h5"), DATA)])
    os.remove("part2.h5")
    assert "part2.h5" in refusal(volproc, Input("series.h5"))


def test_more_sources_than_open_files(volproc):
    frames = random_data((150, *DATA.shape[1:]), "uint16")
    for z in range(len(frames)):
        write_dataset(f"frame{z}.h5", frames[z : z + 1], **(GZIP if z % 3 else {}))
    mappings = [(z, f"frame{z}.h5", "data", frames[z : z + 1], ALL) for z in range(len(frames))]
    write_virtual("listed.h5", "data", frames.shape, mappings)
    write_endless("series.h5", ["frame%b.h5"], 1)
    write_endless("endless.h5", [file for _, file, *_ in mappings], 1)
    columns = (np.s_[:], "listed.h5", "data", frames, np.s_[..., ::2])
    nested = write_virtual("nested.h5", "data", (150, 34, 23), [columns])
    inputs = [Input(f"{name}.h5") for name in ("listed", "series", "endless")]
    inputs += [Input("endless.h5", None), Input("frame*.h5", join="concatenate")]
    expected = [(input, frames) for input in inputs] + [(Input("nested.h5"), nested)]
    check_reads(volproc, expected, split=False, **limit_open_files(64))


def test_sources_that_would_read_as_fill_are_refused(volproc):
    write_dataset("short.h5", DATA[:5])
    write_dataset("renamed.h5", DATA, "other")
    write_unknown_filter("filtered.h5")
    Path("damaged.h5").write_text("not HDF5")
    words = {
        "absent.h5": ["absent.h5", "HDF5_VDS_PREFIX"],
        "short.h5": ["short.h5", "5 x 34 x 46"],
        "renamed.h5": ["renamed.h5", "/other"],
        "filtered.h5": ["filtered.h5", "filter 444"],
        "damaged.h5": ["damaged.h5", "not an HDF5 file"],
    }
    for source in words:
        write_virtual("in.h5", source, DATA.shape, [(np.s_[:], source, "data", DATA, ALL)])
    write_virtual("in.h5", "nested", DATA.shape, [(np.s_[:], ".", "absent.h5", DATA, ALL)])
    write_virtual("in.h5", "circle", DATA.shape, [(np.s_[:], ".", "circle", DATA, ALL)])
    words |= {"nested": ["absent.h5"], "circle": ["its own source"]}
    expected = [(Input("in.h5", name), ["in.h5", *wanted]) for name, wanted in words.items()]
    check_errors(volproc, expected)


def test_a_real_virtual_dataset_without_one_source(volproc):
    for name in ("5_vds.h5", "5_a.h5", "5_c.h5"):
        shutil.copy(real_file(name), name)
    assert "5_b.h5" in refusal(volproc, Input("5_vds.h5", "/vds_dset"))


def test_sources_that_have_moved(volproc):
    write_dataset("scan/beside 100%.h5", DATA)
    write_dataset("raw/elsewhere.h5", DATA)
    for name, source in (("moved", "/gone/beside 100%%.h5"), ("prefixed", "elsewhere.h5")):
        write_virtual("scan/in.h5", name, DATA.shape, [(np.s_[:], source, "data", DATA, ALL)])
    environment = {"HDF5_VDS_PREFIX": "${ORIGIN}/../raw"}
    expected = {"moved": DATA, "prefixed": DATA}
    check_file(volproc, "scan/in.h5", expected, split=False, env=environment)


def test_irregular_mappings_find_inner_sources_as_regular_ones_do(volproc):
    data = random_data((12, 340, 600), "uint16")  # More than is read from it at once.
    write_dataset("scan/a.h5", data, **GZIP | {"chunks": (5, 200, 300)})
    write_virtual("scan/inner.h5", "data", data.shape, [(np.s_[:], "a.h5", "data", data, ALL)])
    Path("linked").mkdir()
    Path("linked/inner.h5").symlink_to("../scan/inner.h5")
    write_dataset("a.h5", np.zeros_like(data))  # HDF5 would take this one.
    inner = ("inner.h5", "data", data)
    kinds = {
        "listed": ((4, 340, 600), [(np.s_[:], *inner, np.s_[[0, 1, 5, 11]])]),
        "reshaped": ((170, 24, 600), [(np.s_[:], *inner, ALL)]),
    }
    expected = {name: write_virtual("linked/in.h5", name, *kind) for name, kind in kinds.items()}
    listed = ("in.h5", "listed", expected["listed"])
    expected["twice"] = write_virtual(
        "linked/in.h5", "twice", (3, 340, 601), [(np.s_[..., 1:], *listed, np.s_[[0, 1, 3]])]
    )
    check_file(volproc, "linked/in.h5", expected)


def test_a_source_is_not_overwritten(volproc):
    write_dataset("source.h5", DATA)
    write_virtual("in.h5", "data", DATA.shape, [(np.s_[:], "source.h5", "data", DATA, ALL)])
    result = volproc.run(Input("in.h5").job("source.h5"), "--overwrite", status=2)
    assert "same file" in result.stderr
