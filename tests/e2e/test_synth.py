"""volproc synth."""

import itertools
import signal

import h5py
import numpy as np
import pytest

from harness import assert_same_bits, need_hdf5plugin, read_dataset
from interpose import interpose, pieces

SHAPE = ("--shape", "33,40,1100")


@pytest.fixture(scope="module")
def phantom(module_volproc):
    module_volproc.run("synth", "phantom.h5", *SHAPE)
    return read_dataset(module_volproc.folder / "phantom.h5")


def test_phantom_is_a_shape_under_noise(phantom):
    assert (phantom.shape, phantom.dtype) == ((33, 40, 1100), np.float32)
    assert 0 < phantom.min() < 400 < 3600 < phantom.max() < 4095
    background = phantom[0]
    assert 60 < background.std() < 110
    for first, second in [
        (background[1:], background[:-1]),
        (background[:, 1:], background[:, :-1]),
        (background[:, 1024:], background[:, :76]),
        (background, phantom[-1]),
    ]:
        assert abs(np.corrcoef(first.ravel(), second.ravel())[0, 1]) < 0.07


def test_no_flip_or_turn_maps_it_onto_itself(volproc):
    volproc.run("synth", "out.h5", "--shape", "40,40,40")
    cube = read_dataset("out.h5")
    moves = itertools.product(
        itertools.permutations(range(3)), itertools.product([1, -1], repeat=3)
    )
    for axes, (z, y, x) in list(moves)[1:]:
        assert np.mean(abs(cube.transpose(axes)[::z, ::y, ::x] - cube) > 600) > 0.02


@pytest.mark.parametrize(
    ("ranks", "options", "chunks", "filters"),
    [
        (3, (), None, []),
        (2, ("--chunks", "5,99,333"), (5, 40, 333), []),
        (1, ("--compression", "GZIP"), (5, 40, 1100), [2, 1]),
        (1, ("--compression", "zstd", "--chunks", "1,40,1100"), (1, 40, 1100), [2, 32015]),
        (2, ("--compression", "bitshuffle-lz4"), (5, 40, 1100), [32008]),
    ],
)
def test_values_do_not_depend_on_ranks_or_storage(
    volproc, phantom, ranks, options, chunks, filters
):
    if max(filters, default=0) >= 32000:
        need_hdf5plugin()
    volproc.run("synth", "out.h5", *SHAPE, *options, ranks=ranks)
    with h5py.File("out.h5") as file:
        creation = file["data"].id.get_create_plist()
        assert [creation.get_filter(i)[0] for i in range(creation.get_nfilters())] == filters
        assert file["data"].chunks == chunks
        assert_same_bits(file["data"][...], phantom)
    assert pieces() == ["out.h5"]


@pytest.mark.parametrize("dtype", ["int8", "uint16", "int64", "float16", "float64"])
def test_types_hold_the_same_picture(volproc, phantom, dtype):
    volproc.run("synth", "out.h5", *SHAPE, "--dtype", dtype)
    values = read_dataset("out.h5")
    assert values.dtype == dtype
    np.testing.assert_allclose(values, phantom * (127 / 4095 if dtype == "int8" else 1), atol=1.001)


def test_stopped_phantom_is_continued_on_other_nodes(volproc, phantom):
    stop = interpose("write *.partial", rank=1, signal=signal.SIGUSR1, apart=True)
    volproc.run("synth", "out.h5", *SHAPE, ranks=2, env=stop, status=75)
    assert "out.h5.partial.journal.1" in pieces()
    volproc.run("synth", "out.h5", *SHAPE)
    assert_same_bits(read_dataset("out.h5"), phantom)


def test_file_is_replaced_only_on_request(volproc):
    volproc.run("synth", "out.h5", "--shape", "1,1,1")
    assert "--overwrite" in volproc.run("synth", "out.h5", "--shape", "2,3,4", status=2).stderr
    volproc.run("synth", "out.h5", "--shape", "2,3,4", "--overwrite")
    assert read_dataset("out.h5").shape == (2, 3, 4)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ((), "--shape"),
        (("--shape", "4,0,4"), "three lengths"),
        (("--shape", "4,4,99999999999999999999"), "smaller"),
        (("--shape", "99999,99999,99999"), "disk space"),
        (("--shape", "4,4,4", "--dtype", "complex64"), "complex64"),
        (("--shape", "4,4,4", "--compression", "lzf"), "gzip or zstd"),
        (("--shape", "999,999,999", "--chunks", "999,999,999"), "2 GiB"),
    ],
)
def test_bad_usage_is_refused(volproc, words, cause):
    assert cause in volproc.run("synth", "out.h5", *words, status=2).stderr
    assert pieces() == []
