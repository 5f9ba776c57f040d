"""Zarr arrays read as tensorstore and zarr-python read them, however they are stored."""

import hashlib
import itertools
import json
from pathlib import Path

import numpy as np
import pytest
from zarr_stores import (
    BIG,
    BLOSC,
    CRC32C,
    GZIP,
    LITTLE,
    ZSTD,
    codec,
    counts,
    describe_v2,
    describe_v3,
    edit_json,
    need_zarr,
    sharding,
    write_v2,
    write_v3,
)

from cases import NUMBER_TYPES, step
from harness import assert_same_bits, random_data, read_dataset, real_file
from reading import Input, check_reads, limit_open_files

SHAPE, CHUNKS, SHARDS = (13, 37, 45), (3, 8, 16), (6, 24, 32)
DATA = counts(SHAPE)
PART = np.s_[2:7, 10:30, 17:]


def test_real_stores(volproc):
    entries = json.loads(real_file("formats/manifest.json").read_text())
    stores = [entry for entry in entries if entry["file"].endswith(".zarr")]
    assert len(stores) >= 10
    cases = [(entry, name) for entry in stores for name in (None, entry["array"] or "/")]
    inputs = [Input(str(real_file(f"formats/{entry['file']}")), name) for entry, name in cases]
    volproc.run(*(input.job(f"out{i}.h5") for i, input in enumerate(inputs)))
    for i, (entry, _) in enumerate(cases):
        data = read_dataset(f"out{i}.h5")
        assert (list(data.shape), data.dtype.name) == (entry["shape"], entry["dtype"]), entry
        assert hashlib.sha256(data.tobytes()).hexdigest() == entry["sha256_of_values"], entry


def test_every_type_in_both_byte_orders(volproc):
    cases = []
    for dtype, order in itertools.product([*NUMBER_TYPES, "bool"], "<>"):
        data, name = random_data((7, 19), np.dtype(dtype).newbyteorder(order)), len(cases)
        cases.append(write_v2(f"{name}.v2", data, (4, 12), order="F"))
        cases.append(write_v3(f"{name}.v3", data, (4, 12), [LITTLE if order == "<" else BIG]))
    check_reads(volproc, cases, split=False)


def test_the_codecs_and_keys_of_version_2(volproc):
    blosc = [
        {"id": "blosc", "cname": name, "clevel": 3, "shuffle": shuffle}
        for name, shuffle in (("zstd", 1), ("lz4", 2), ("blosclz", 0), ("zlib", 1))
    ]
    compressors = [None, *({"id": name, "level": 1} for name in ("zlib", "gzip", "zstd")), *blosc]
    settings = zip(compressors, itertools.cycle("CFF"), itertools.cycle("./"))
    cases = [
        write_v2(f"{i}.zarr", DATA, CHUNKS, compressor=how, order=order, dimension_separator=sign)
        for i, (how, order, sign) in enumerate(settings)
    ]
    check_reads(volproc, cases)


def test_blosc_around_zstd_with_short_and_uncompressed_blocks(volproc):
    cases = []
    for dtype, shuffle, block in itertools.product(("u1", "u2", "f8"), (0, 1), (0, 1000)):
        data = counts((9, 1001), dtype)
        data[4:6] = random_data((2, 1001), dtype)
        how = {"id": "blosc", "cname": "zstd", "clevel": 1, "shuffle": shuffle, "blocksize": block}
        cases.append(write_v2(f"{len(cases)}.zarr", data, (7, 1001), compressor=how))
    check_reads(volproc, cases, split=False)


def test_the_codecs_and_keys_of_version_3(volproc):
    chains = [[LITTLE, GZIP], [BIG, ZSTD], [LITTLE, BLOSC, CRC32C], [LITTLE, CRC32C, ZSTD]]
    keys = [codec(name, separator=sign) for name in ("default", "v2") for sign in "./"]
    cases = [
        write_v3(f"{i}.zarr", DATA, CHUNKS, chain, chunk_key_encoding=key)
        for i, (chain, key) in enumerate(zip(chains, keys))
    ]
    check_reads(volproc, cases)


def test_every_transposition_outside_and_inside_shards(volproc):
    cases = []
    for order in itertools.permutations(range(3)):
        turn, name = codec("transpose", order=order), len(cases)
        inner = [codec("transpose", order=[1, 2, 0]), BIG]
        turned = [CHUNKS[axis] for axis in order]
        cases.append(write_v3(f"{name}.plain", DATA, CHUNKS, [turn, LITTLE]))
        cases.append(write_v3(f"{name}.inner", DATA, SHARDS, [sharding(CHUNKS, [turn, LITTLE])]))
        cases.append(write_v3(f"{name}.outer", DATA, SHARDS, [turn, sharding(turned, inner)]))
    check_reads(volproc, cases)


def test_shards_with_each_kind_of_index_and_absent_chunks(volproc):
    kinds = itertools.product(([LITTLE, CRC32C], [LITTLE], [BIG, CRC32C]), ("start", "end"))
    shards = [sharding(CHUNKS, [LITTLE, BLOSC], index, location) for index, location in kinds]
    cases = [
        write_v3(f"{i}.zarr", DATA, SHARDS, [how], PART if i % 3 else ..., fill_value=7)
        for i, how in enumerate(shards)
    ]
    check_reads(volproc, cases)


def test_large_plain_chunks_of_which_only_parts_are_read(volproc):
    data, chunks = counts((40, 150, 170)), (16, 64, 100)
    cases = [
        write_v3("little", data, chunks),
        write_v3("big", data, (32, 128, 100), [sharding(chunks, [BIG])]),
        write_v2("fortran", data, chunks, order="F"),
    ]
    check_reads(volproc, cases)


def test_chunks_whose_rows_are_whole_cache_lines(volproc):
    """These take non-temporal stores, except in the chunks that an edge cuts short."""
    data = counts((40, 70, 192))
    cases = [write_v3(f"{n}.zarr", data, (32, 64, n), [LITTLE, BLOSC]) for n in (32, 64, 128)]
    check_reads(volproc, cases)


def test_no_axes_and_six(volproc):
    one, six = np.array(5, "int32"), counts((2, 3, 2, 3, 4, 5))
    cases = [write_v2("a", one, ()), write_v3("b", one, ())]
    cases.append(write_v2("c", six, (1, 2, 2, 2, 3, 4), order="F"))
    check_reads(volproc, cases)


def test_what_only_zarr_python_writes(volproc):
    zarr = need_zarr()
    import numcodecs

    styles = {
        "lz4": {"compressors": numcodecs.LZ4()},
        "gzip": {"compressors": numcodecs.GZip(-1), "filters": [numcodecs.Shuffle(2)]},
        "fletcher": {"compressors": numcodecs.Fletcher32(), "filters": [numcodecs.Zlib(1)]},
        "no fill": {"fill_value": None, "attributes": {"a": np.nan, "b": [-np.inf, 2**70, '"NaN']}},
    }
    cases = []
    for name, style in styles.items():
        options = {"shape": SHAPE, "dtype": "u2", "chunks": CHUNKS, "zarr_format": 2}
        array = zarr.create_array(name, **options, **style)
        array[PART] = DATA[PART]
        cases.append((Input(name, None), array[...]))
    check_reads(volproc, cases)


def test_a_zstd_frame_without_its_size(volproc):
    data = counts((2, 3))
    input = describe_v3("in.zarr", shape=(2, 3), codecs=["bytes", "zstd"])
    # The frame's magic number, no flags, a small window, and one last block of raw bytes.
    header = bytes.fromhex("28b52ffd 00 00") + (data.nbytes << 3 | 1).to_bytes(3, "little")
    Path("in.zarr/c/0").mkdir(parents=True)
    Path("in.zarr/c/0/0").write_bytes(header + data.astype("<u2").tobytes())
    check_reads(volproc, [(input, data)], split=False)


FILLS = [
    ("uint64", 2**64 - 1, 2**64 - 1),
    ("int64", -(2**63), -(2**63)),
    ("int8", "-3", -3),
    ("uint16", 9.0, 9),
    ("uint16", None, 0),
    ("bool", True, True),
    ("float16", 0.1, 0.1),
    ("float32", "NaN", np.nan),
    ("float32", np.nan, np.nan),
    ("float32", "-Infinity", -np.inf),
    ("float32", "0x3fc00000", 1.5),
    ("float64", np.inf, np.inf),
    ("float64", -0.0, -0.0),
    ("float64", 10**20, 1e20),
]


def test_fill_values(volproc):
    cases = [
        (describe_v3(f"{i}.zarr", dtype=dtype, fill_value=given), np.full((4, 6), value, dtype))
        for i, (dtype, given, value) in enumerate(FILLS)
    ]
    check_reads(volproc, cases, split=False)


def test_lenient_metadata(volproc):
    both = write_v3("both", DATA, CHUNKS)
    describe_v2("both")
    bare = write_v3("bare", DATA, CHUNKS, [LITTLE, GZIP])
    edit_json("bare/zarr.json", codecs=["bytes", {"name": "gzip"}], new={"must_understand": False})
    odd = write_v2("odd", DATA.astype("u1"), CHUNKS)
    edit_json("odd/.zarray", dtype=">u1", fill_value="0", filters=[])
    check_reads(volproc, [both, bare, odd], split=False)


def test_far_more_files_than_may_be_open(volproc):
    data = counts((12, 32, 32))
    cases = [
        write_v3("chunks", data, (1, 2, 4)),
        write_v3("shards", data, (1, 4, 8), [sharding((1, 2, 4))]),
    ]
    check_reads(volproc, cases, **limit_open_files(128))


def test_a_corner_of_an_array_with_room_for_trillions_of_files(volproc):
    input = describe_v2("in.zarr", shape=(10**7, 10**7), fill_value=3)
    Path("in.zarr/1.1").write_bytes(np.arange(6, dtype="<u2").tobytes())
    volproc.run(input.job("out.h5", [step("crop", region="2:4,3:7")]))
    assert_same_bits(read_dataset("out.h5"), np.array([[0, 1, 2, 3], [3, 4, 5, 3]], "u2"))


@pytest.mark.parametrize("region", [..., PART], ids=["whole", "with absent chunks"])
def test_a_device_decodes_what_suits_it(device_volproc, region):
    zlib = {"compressor": {"id": "zlib", "level": 1}, "region": region}
    plain = write_v2("plain", DATA, CHUNKS, **zlib)
    big = write_v2("big", DATA.astype(">u2"), CHUNKS, **zlib)
    turned = write_v2("turned", DATA, CHUNKS, order="F", **zlib)
    cases = [plain, big, turned]
    jobs = [input.job(f"{input.file}.h5", [step("flip", axis=0)]) for input, _ in cases]
    records = device_volproc.run(*jobs).outputs
    for input, data in cases:
        assert_same_bits(read_dataset(f"{input.file}.h5"), data[::-1])
        on_device = records[f"{input.file}.h5"]["decoded"]["gpu"]["chunks"]
        assert on_device == (75 if region is ... and input.file != "turned" else 0)


@pytest.mark.filterwarnings("ignore:Numcodecs codecs")
def test_a_device_decodes_the_chunks_of_shards(device_volproc):
    zarr = need_zarr()
    codecs = [codec("numcodecs.shuffle", elementsize=2), codec("numcodecs.zlib", level=1)]
    zarr.create_array("in.zarr", data=DATA, chunks=CHUNKS, shards=SHARDS, compressors=codecs)
    input, steps = Input("in.zarr", None), [step("crop", region="1:,9:,:-3"), step("flip", axis=0)]
    for ranks, budget in ((1, None), (2, "96KiB")):
        job = input.job(f"{ranks}.h5", steps, threads=2, host_memory=budget)
        decoded = device_volproc.run(job, ranks=ranks).outputs[f"{ranks}.h5"]["decoded"]
        assert_same_bits(read_dataset(f"{ranks}.h5"), DATA[1:, 9:, :-3][::-1])
        assert decoded["gpu"]["chunks"] > decoded["cpu"]["chunks"]
