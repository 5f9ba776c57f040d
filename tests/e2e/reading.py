"""Has one process read many inputs, or refuse them."""

import resource
from dataclasses import dataclass

import h5py
import numpy as np

from cases import SPLIT, WHOLE, step
from harness import assert_same_bits, job, read_dataset, write_dataset


@dataclass
class Input:
    file: str
    dataset: str | None = "/data"
    join: str | None = None

    def job(self, output, steps=(), **run):
        return job(steps, vars(self), {"file": output, "dataset": "/data"}, run=run)


def inner_region(shape):
    """Starts and ends inside a chunk, on every axis that is long enough."""
    return tuple(slice(1, n - 1) if n > 2 else slice(0, n) for n in shape)


def check_reads(volproc, expected, split=True, **options):
    """`expected` pairs inputs with their values. Each is read whole, then cropped and in blocks."""
    for partition in (WHOLE, SPLIT) if split else (WHOLE,):
        jobs, wanted = [], {}
        for input, data in expected:
            name, steps = f"out{next(volproc.numbers)}.h5", []
            if partition is SPLIT and data.ndim:
                region = inner_region(data.shape)
                steps = [step("crop", region=",".join(f"{s.start}:{s.stop}" for s in region))]
                data = data[region]
            budget = partition.budget and max(96 << 10, data.nbytes // 2)
            jobs.append(input.job(name, steps, threads=2, host_memory=budget and f"{budget}B"))
            wanted[name] = data, f"{input} {steps}"
        result = volproc.run(*jobs, ranks=min(2, partition.ranks), **options)
        assert "HDF5-DIAG" not in result.stderr
        for name, (data, label) in wanted.items():
            assert_same_bits(read_dataset(name), np.asarray(data), label)
    return result


def check_file(volproc, file, expected, **options):
    """check_reads() for datasets of one file, given by name."""
    pairs = [(Input(file, name), data) for name, data in expected.items()]
    return check_reads(volproc, pairs, **options)


def counts_among(input, line):
    """Whether a line stands for several inputs that fail alike, and may have this among them."""
    examples = line.partition("inputs fail alike (")[2].partition("); the cause")[0].split(", ")
    return str(input.file) in examples or "..." in examples


def check_errors(volproc, expected, **options):
    """`expected` pairs inputs with the words that their message must hold."""
    names = [f"out{next(volproc.numbers)}.h5" for _ in expected]
    jobs = [input.job(name) for name, (input, _) in zip(names, expected)]
    result = volproc.run(*jobs, status=None, **options)
    assert result.status in (1, 2), result.stderr
    assert "HDF5-DIAG" not in result.stderr
    messages = [line for line in result.stderr.splitlines() if "error:" in line]
    for name, (input, words) in zip(names, expected):
        message = result.outputs[name].get("error") or ""
        assert all(word in message for word in words), f"{input}: {message!r} lacks one of {words}"
        assert any(message in line or counts_among(input, line) for line in messages)
        assert not (volproc.folder / name).exists()
    return result


def refusal(volproc, input, **options):
    """The message of a lone job that is refused before any work."""
    result = volproc.run(input.job("refused.h5"), status=2, **options)
    assert not list(volproc.folder.glob("refused.h5*"))
    assert "HDF5-DIAG" not in result.stderr
    return result.stderr


def create_low_level(file, name, shape, stored_type, configure=None, data=None):
    """A dataset whose type or creation properties h5py's keywords cannot express."""
    properties = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    if configure:
        configure(properties)
    if not isinstance(stored_type, h5py.h5t.TypeID):
        stored_type = h5py.h5t.py_create(np.dtype(stored_type))
    space = h5py.h5s.create_simple(shape)
    dataset = h5py.Dataset(h5py.h5d.create(file.id, name.encode(), stored_type, space, properties))
    if data is not None:
        dataset[...] = data
    return dataset


def write_unknown_filter(file, dataset="/data"):
    """Its filter's number is from the range kept for tests. One chunk went through the filter."""
    options = {"chunks": (9,), "compression": 444, "allow_unknown_filter": True}
    write_dataset(file, np.zeros(99), dataset, **options)
    with h5py.File(file, "r+") as opened:
        opened[dataset].id.write_direct_chunk((90,), b"encoded", filter_mask=0)


def write_damaged_frame(name, data, frame, damage, **storage):
    """Adds a dataset to in.h5, a frame to a chunk, and passes one stored chunk through `damage`."""
    with h5py.File("in.h5", "a") as file:
        dataset = file.create_dataset(name, data=data, chunks=(1, *data.shape[1:]), **storage)
        mask, stored = dataset.id.read_direct_chunk((frame, 0, 0))
        dataset.id.write_direct_chunk((frame, 0, 0), damage(stored), mask)
    return Input("in.h5", name)


def flip_a_bit(stored):
    return stored[:99] + bytes([stored[99] ^ 4]) + stored[100:]


def limit_open_files(count):
    """Options for a run under `ulimit -n`."""
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (count, count))}
