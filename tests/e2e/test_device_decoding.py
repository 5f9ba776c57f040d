"""The device decodes what suits it, the cores decode the rest, and the voxels are the same.

These run on the card under --backend cuda, and otherwise on the simulated GPU.
"""

import json
import os
import random
import zlib
from pathlib import Path
from signal import SIGKILL, SIGUSR1

import h5py
import numpy as np
import pytest

from cases import WHOLE, Case, Partition, expected_of, run_cases, step, write_inputs
from harness import (
    assert_same_bits,
    job,
    need_hdf5plugin,
    random_data,
    read_dataset,
    write_dataset,
)
from interpose import interpose, pieces
from random_jobs import random_cases
from reading import Input, check_errors, flip_a_bit, limit_open_files, write_damaged_frame
from reference import assert_matches, evaluate

ROUNDS = int(os.environ.get("VOLPROC_TEST_ROUNDS", 1))
GZIP = {"compression": "gzip", "shuffle": True}
SHAPE, CHUNKS = (22, 45, 83), (3, 17, 29)
FLIP = [step("flip", axis=0)]


class ManyBlocks(Partition):
    """Only the host's budget is tight, so the device has room for its decoders."""

    def job(self, case, input, output):
        return case.job(input, output, threads=self.threads, host_memory=self.budget)


SPLIT = ManyBlocks(ranks=2, budget="192KiB")


def counts(shape=SHAPE, dtype="uint16", seed=0):
    """Compressible, as a detector's counts are, but with a different value nearly everywhere."""
    return np.random.default_rng(seed).integers(0, 100, shape).astype(dtype)


def sites(record):
    return {site for site, count in record["decoded"].items() if count["chunks"]}


def check_on_device(volproc, cases, split=SPLIT):
    """In small blocks, one that cuts unusually many chunks may have no room for them."""
    inputs = write_inputs(volproc, cases)
    expected = [expected_of(case, volproc.folder) for case in cases]
    for partition in (WHOLE, split):
        outcomes, _ = run_cases(volproc, cases, partition, inputs)
        for case, outcome, wanted in zip(cases, outcomes, expected):
            label = f"{partition} {case} {case.storage}"
            assert_matches(outcome.data, wanted, label)
            on_cores, on_device = (outcome.record["decoded"][at]["chunks"] for at in ("cpu", "gpu"))
            assert on_device > on_cores, label
            assert on_cores == 0 or partition is split, label


def check_input(volproc, input, data, expected_sites, run=None, **options):
    """Reads it once alone, and once through a kernel."""
    jobs = [input.job(f"out{next(volproc.numbers)}.h5", steps, **run or {}) for steps in ([], FLIP)]
    records = volproc.run(*jobs, **options).outputs
    for (name, record), expected in zip(records.items(), (data, data[::-1])):
        assert_same_bits(read_dataset(name), expected, str(input))
        assert sites(record) == expected_sites, input


def check_codecs(volproc, codecs):
    cases = [
        Case(counts(dtype=dtype), steps, storage={"chunks": CHUNKS, **codec})
        for codec in codecs
        for dtype, steps in [("u1", FLIP), ("<u2", []), (">u2", FLIP), (">f4", []), ("<i8", FLIP)]
    ]
    check_on_device(volproc, cases)


def test_hdf5s_own_codecs(device_volproc):
    checksum = {"fletcher32": True}
    codecs = [{"shuffle": True}, {"compression": "gzip"}, GZIP, checksum, GZIP | checksum]
    check_codecs(device_volproc, codecs)


def test_lz4_and_bitshuffle(device_volproc):
    plugin = need_hdf5plugin()
    codecs = [plugin.LZ4(), {**plugin.LZ4(), "shuffle": True}, plugin.Bitshuffle()]
    check_codecs(device_volproc, codecs)


def test_only_stored_bytes_are_read_and_no_voxel_is_uploaded(device_volproc):
    data = counts()
    write_dataset("in.h5", data, chunks=CHUNKS, **GZIP)
    with h5py.File("in.h5") as file:
        stored, chunks = file["data"].id.get_storage_size(), file["data"].id.get_num_chunks()
    result = device_volproc.run(job(FLIP))
    record = result.outputs["out.h5"]
    assert record["bytes_read"] == stored
    assert record["decoded"]["gpu"] == {"chunks": chunks, "bytes": chunks * 2 * np.prod(CHUNKS)}
    assert result.report["phases"]["upload"]["max"] == 0


def test_strips_picks_operands_parts_and_percentiles(device_volproc):
    storage = {"chunks": (2, 16, 16), **GZIP}
    wide, long = counts((4, 300, 300), "float32"), counts((700, 16, 32), "float32")
    picks = [step("take", axis=1, indices=[299, 3, 4, 5, 150, 4])]
    twice = {"sources": {"again": {"dataset": "/data", "steps": FLIP}}}
    cases = [
        Case(wide, [step("rotate", angle=40)], storage=storage),
        Case(wide, [step("crop", region="1:4,7:290:41,5:200")], storage=storage),
        Case(wide, picks, storage=storage),
        Case(wide, [step("add", source="again")], storage=storage, **twice),
        Case(wide, [step("rescale", percentiles=[1, 99])], storage=storage),
        Case(long, [step("sum", axis=0)], storage=storage),
        Case(long, [step("transpose", axes=[1, 0, 2])], {"compression": "gzip"}, storage=storage),
    ]
    check_on_device(device_volproc, cases, ManyBlocks(ranks=2, budget="1MiB"))


def test_a_members_edge_chunks_do_not_spill_into_the_next(device_volproc):
    parts = [counts((length, 20, 30), seed=length) for length in (5, 7, 4, 1, 9)]
    for number, part in enumerate(parts):
        write_dataset(f"part{number}.h5", part, chunks=(4, 8, 16), maxshape=(None, 20, 30), **GZIP)
    joined = Input("part*.h5", join="concatenate")
    check_input(device_volproc, joined, np.concatenate(parts), {"gpu"})


def test_a_stack_of_more_files_than_stay_open(device_volproc):
    frames = counts((40, 20, 30))
    for number, frame in enumerate(frames):
        write_dataset(f"frame{number}.h5", frame, chunks=frame.shape, **GZIP)
    stack = Input("frame*.h5", join="stack")
    check_input(device_volproc, stack, frames, {"gpu"}, **limit_open_files(200))


def write_virtual(name, shape, mappings, **storage):
    """Each mapping is a place in the virtual dataset, a source's data, and a selection of it."""
    layout, expected = h5py.VirtualLayout(shape, "uint16"), np.full(shape, 7, "uint16")
    for number, (place, data, selection) in enumerate(mappings):
        write_dataset(f"{name}{number}.h5", data, **({"chunks": (2, 8, 16), **GZIP} | storage))
        layout[place] = h5py.VirtualSource(f"{name}{number}.h5", "data", data.shape)[selection]
        expected[place] = data[selection]
    with h5py.File(f"{name}.h5", "w") as file:
        file.create_virtual_dataset("data", layout, fillvalue=7)
    return Input(f"{name}.h5"), expected


def test_virtual_datasets(device_volproc):
    at, (a, b) = np.s_, (counts((6, 20, 30), seed=seed) for seed in (1, 2))
    layouts = {
        "master": ("gpu", (12, 20, 30), [(at[:6], a, ...), (at[6:], b, ...)]),
        "modules": (
            "gpu",
            (6, 20, 30),
            [(at[..., :13], a, at[..., 3:16]), (at[..., 13:], b, at[..., 9:26])],
        ),
        "gap": ("cpu", (13, 20, 30), [(at[:6], a, ...), (at[7:], b, ...)]),
        "overlap": ("cpu", (10, 20, 30), [(at[:6], a, ...), (at[4:], b, ...)]),
        "interleaved": ("cpu", (12, 20, 30), [(at[::2], a, ...), (at[1::2], b, ...)]),
    }
    for name, (site, shape, mappings) in layouts.items():
        check_input(device_volproc, *write_virtual(name, shape, mappings), {site})


def test_blocks_that_do_not_suit_the_device_go_to_the_cores(device_volproc):
    data = counts((64, 32, 64))
    with h5py.File("in.h5", "w") as file:
        skipped, absent = (
            file.create_dataset(name, data.shape, data.dtype, chunks=(1, 32, 64), **GZIP)
            for name in ("skipped", "absent")
        )
        skipped[...] = data
        skipped.id.write_direct_chunk((9, 0, 0), data[9].tobytes(), filter_mask=3)
        absent[:63] = data[:63]
    for number, storage in enumerate([GZIP, {"compression": "gzip"}, {}]):
        write_dataset(f"mixed{number}.h5", data, chunks=(1, 32, 64), **storage)
    inputs = [
        (Input("in.h5", "skipped"), data),
        (Input("in.h5", "absent"), np.concatenate([data[:63], np.zeros_like(data[:1])])),
        (Input("mixed*.h5", join="concatenate"), np.concatenate([data] * 3)),
    ]
    for input, expected in inputs:
        check_input(device_volproc, input, expected, {"gpu", "cpu"}, {"host_memory": "96KiB"})


def test_stored_bytes_that_do_not_fit_go_to_the_cores(device_volproc):
    data = np.zeros((64, 32, 64), "uint16")
    data[:32] = random_data((32, 32, 64), "uint16")  # Noise grows by the stream's framing.
    write_dataset("in.h5", data, chunks=(1, 32, 64), **GZIP)
    check_input(device_volproc, Input("in.h5"), data, {"gpu", "cpu"}, {"host_memory": "96KiB"})


def write_damaged(name, damage, frames=40, **storage):
    return write_damaged_frame(name, counts((frames, 32, 64)), 33, damage, **storage)


def test_a_corrupt_chunk_gets_the_message_of_the_cores(device_volproc):
    inputs = [
        write_damaged("checksum", flip_a_bit, fletcher32=True),
        write_damaged("gzip", flip_a_bit, **GZIP),
        write_damaged("cut", lambda stored: stored[:-9], **GZIP),
        write_damaged("short", lambda _: zlib.compress(bytes(4094)), **GZIP),
        write_damaged("long", lambda _: zlib.compress(bytes(4098)), **GZIP),
        write_damaged("shuffle", lambda stored: stored[:-2], shuffle=True),
    ]
    expected = [(input, [input.dataset, "(33, 0, 0)", "corrupt"]) for input in inputs]
    on_device, on_cores = (
        check_errors(device_volproc, expected, env={"VOLPROC_CODECS": site}).report["outputs"]
        for site in ("device", "cores")
    )
    assert [each["error"] for each in on_device] == [each["error"] for each in on_cores]


@pytest.mark.parametrize(
    "steps",
    [
        [],
        FLIP,
        [step("bin", factor=[100, 1, 1], method="sum")],
        [step("rescale", percentiles=[1, 99])],
    ],
    ids=["copy", "flip", "parts", "percentiles"],
)
def test_nothing_of_a_corrupt_block_is_kept(device_volproc, steps):
    """The chunk is mended without a sign of change, so that the failed run can be continued."""
    input = write_damaged("data", flip_a_bit, 200, **GZIP)
    tables = input.job("out.h5", steps, host_memory="160KiB", threads=2)
    assert "(33, 0, 0) is corrupt" in device_volproc.run(tables, ranks=2, status=1).stderr
    with h5py.File("in.h5") as file:
        offset = file["data"].id.get_chunk_info_by_coord((33, 0, 0)).byte_offset
    before = os.stat("in.h5")
    with open("in.h5", "r+b") as file:
        stored = os.pread(file.fileno(), 100, offset)
        os.pwrite(file.fileno(), flip_a_bit(stored), offset)
    os.utime("in.h5", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert sites(device_volproc.run(tables).outputs["out.h5"]) == {"gpu"}
    assert_matches(read_dataset("out.h5"), evaluate(tables, Path()))


def deflate_bytewise(stored):
    """The same bytes in thousands of blocks, which is valid, but beyond the device's decoder."""
    coder, plain = zlib.compressobj(), zlib.decompress(stored)
    blocks = [coder.compress(bytes([byte])) + coder.flush(zlib.Z_SYNC_FLUSH) for byte in plain]
    return b"".join(blocks) + coder.flush()


def test_a_valid_chunk_that_is_declined_is_read_again_by_the_cores(device_volproc):
    input, data = write_damaged("data", deflate_bytewise, 600, **GZIP), counts((600, 32, 64))
    with h5py.File("in.h5") as file:
        stored = file["data"].id.get_storage_size()
    jobs = [input.job("copy.h5"), input.job("sum.h5", [step("sum", axis=0)], host_memory="2MiB")]
    records = device_volproc.run(*jobs).outputs
    assert_same_bits(read_dataset("copy.h5"), data)
    assert np.array_equal(read_dataset("sum.h5"), data.sum(axis=0))
    assert (records["copy.h5"]["bytes_read"], sites(records["copy.h5"])) == (2 * stored, {"cpu"})
    assert records["sum.h5"]["bytes_read"] > stored
    assert sites(records["sum.h5"]) == {"cpu", "gpu"}


@pytest.mark.parametrize(("signal", "status"), [(SIGUSR1, 75), (SIGKILL, -SIGKILL)])
def test_a_run_continues_with_the_other_decoder(device_volproc, signal, status):
    data = counts((200, 32, 64))
    write_dataset("in.h5", data, chunks=(1, 32, 64), **GZIP)
    tables = job(FLIP, run={"host_memory": "128KiB", "threads": 2})
    env = interpose("fetch */in.h5", 4, signal=signal)
    device_volproc.run(tables, env=env, status=status)
    record = device_volproc.run(tables, env={"VOLPROC_CODECS": "cores"}, ranks=2).outputs["out.h5"]
    assert_same_bits(read_dataset("out.h5"), data[::-1])
    assert sites(record) == {"cpu"}
    assert record["blocks_resumed"] > 0 or signal == SIGKILL
    assert pieces() == ["out.h5"]


def test_the_decoders_memory_counts_and_a_tight_budget_means_the_cores(device_volproc):
    data = counts((64, 128, 256))
    write_dataset("in.h5", data, chunks=(4, 128, 256), **GZIP)
    seen = []
    for budget in (64 << 10, 600 << 10, 2 << 20, 8 << 20):
        run = {"host_memory": "2MiB", "device_memory": f"{budget}B"}
        result = device_volproc.run(job(FLIP, run=run), "--overwrite")
        assert_same_bits(read_dataset("out.h5"), data[::-1])
        (rank,) = result.report["per_rank"]
        assert rank["peak_device_bytes"] <= budget
        assert rank["peak_host_bytes"] <= 2 << 20
        seen.append(sites(result.outputs["out.h5"]))
    assert (seen[0], seen[-1]) == ({"cpu"}, {"gpu"})


def test_by_cost_only_a_large_input_goes_to_the_device(device_volproc):
    def decoders(frames):
        with h5py.File("in.h5", "w") as file:
            file.create_dataset("data", (frames, 1024, 1024), "u2", chunks=(1, 1024, 1024), **GZIP)
        tables = job(FLIP, run={"threads": 4})
        printed = device_volproc.run("plan", tables, "--json", env={"VOLPROC_CODECS": None}).stdout
        return [read["gpu_decodes"] for read in json.loads(printed)["passes"][0]["reads"]]

    assert (decoders(16), decoders(4096)) == ([False], [True])


def test_by_cost_the_device_and_the_cores_add_to_the_same_totals(device_volproc):
    """On a card, the cores decode the first parts while CUDA starts."""
    frames, depth = counts((3, 64, 1024)) // 99, 900
    with h5py.File("in.h5", "w") as file:
        shape, chunks = (depth, 64, 1024), (1, 64, 1024)
        dataset = file.create_dataset("data", shape, "u2", chunks=chunks, compression="gzip")
        streams = [zlib.compress(frame.tobytes()) for frame in frames]
        for z in range(depth):
            dataset.id.write_direct_chunk((z, 0, 0), streams[z % 3])
    tables = job([step("sum", axis=0)], run={"threads": 1, "host_memory": "16MiB"})
    record = device_volproc.run(tables, env={"VOLPROC_CODECS": None}).outputs["out.h5"]
    assert np.array_equal(read_dataset("out.h5"), depth // 3 * frames.sum(axis=0))
    assert "gpu" in sites(record)
    assert sum(count["chunks"] for count in record["decoded"].values()) == depth


@pytest.mark.parametrize("seed", range(3 * ROUNDS))
def test_random_jobs(device_volproc, seed):
    cases, draw = random_cases(1000 + seed, 40), random.Random(seed)
    for case in cases:
        chunks = tuple(draw.randint(-(-length // 4), length) for length in case.data.shape)
        codec = draw.choice([GZIP, GZIP, {"compression": "gzip"}, {"shuffle": True}])
        case.storage = {"chunks": chunks, "fletcher32": draw.random() < 0.2, **codec}
    partition = [WHOLE, ManyBlocks(3, "96KiB", 1), Partition(2, "512KiB")][seed % 3]
    outcomes, _ = run_cases(device_volproc, cases, partition)
    for case, outcome in zip(cases, outcomes):
        assert_matches(outcome.data, expected_of(case, device_volproc.folder), str(case))
    assert sum("gpu" in sites(outcome.record) for outcome in outcomes) > len(cases) / 2
