"""Runs many small jobs in one process, and holds them to the reference and to each other."""

from dataclasses import dataclass, field, replace

import h5py
import numpy as np

from harness import assert_same_bits, job, read_dataset
from reference import assert_matches, evaluate

INTEGER_TYPES = [f"{kind}int{bits}" for bits in (8, 16, 32, 64) for kind in ("u", "")]
FLOAT_TYPES = ["float16", "float32", "float64"]
NUMBER_TYPES = INTEGER_TYPES + FLOAT_TYPES
MODES = ["constant", "grid-constant", "nearest", "reflect", "mirror"]


def step(op, **keys):
    return {"op": op, **keys}


@dataclass
class Case:
    data: np.ndarray
    steps: list
    output: dict = field(default_factory=dict)
    input: dict = field(default_factory=dict)
    sources: dict = field(default_factory=dict)
    datasets: dict = field(default_factory=dict)  # Others in the input file, by path.
    storage: dict = field(default_factory=dict)  # h5py's options for the data.

    def __str__(self):
        tables = {"input": self.input, "output": self.output, "source": self.sources}
        given = {name: table for name, table in tables.items() if table}
        return f"{self.data.dtype.str}{self.data.shape} {self.steps} {given or ''}"

    def write(self, path):
        with h5py.File(path, "w") as file:
            file.create_dataset("data", data=self.data, **self.storage)
            file.update(self.datasets)

    def job(self, input, output, **run):
        input = {"file": input, "dataset": "/data", **self.input}
        return job(self.steps, input, {"file": output, **self.output}, source=self.sources, run=run)


@dataclass(frozen=True)
class Partition:
    ranks: int = 1
    budget: str | None = None  # Any budget also splits a small output over all ranks.
    threads: int = 2
    io: str | None = None

    def job(self, case, input, output):
        budgets = {"host_memory": self.budget, "device_memory": self.budget}
        tables = case.job(input, output, threads=self.threads, **budgets)
        tables["output"]["io"] = self.io
        return tables


WHOLE = Partition()
SPLIT = Partition(ranks=3, budget="96KiB", threads=1)


@dataclass
class Outcome:
    data: np.ndarray
    record: dict  # From the report.


def write_inputs(volproc, cases):
    """Writes each case's input file, and returns their names."""
    prefix = f"input{next(volproc.numbers)}"
    names = [f"{prefix}_{number}.h5" for number in range(len(cases))]
    for case, name in zip(cases, names):
        case.write(volproc.folder / name)
    return names


def run_cases(volproc, cases, partition=WHOLE, inputs=None):
    """Returns an outcome for each case, and the run's result. Runs may share their `inputs`."""
    inputs = inputs or write_inputs(volproc, cases)
    prefix = f"run{next(volproc.numbers)}"
    names = [f"{prefix}_{number}_out.h5" for number in range(len(cases))]
    jobs = map(partition.job, cases, inputs, names)
    result = volproc.run(*jobs, ranks=partition.ranks)
    records = result.outputs
    return [Outcome(read_dataset(volproc.folder / name), records[name]) for name in names], result


def outputs_of(volproc, cases, partitions=(WHOLE,), inputs=None):
    """Each case's output, once all partitions have given the same bits."""
    inputs = inputs or write_inputs(volproc, cases)
    first, *others = (run_cases(volproc, cases, partition, inputs)[0] for partition in partitions)
    for partition, outcomes in zip(partitions[1:], others):
        for case, outcome, wanted in zip(cases, outcomes, first):
            assert_same_bits(outcome.data, wanted.data, f"{partition} {case}")
    return [outcome.data for outcome in first]


def expected_of(case, folder):
    replace(case, storage={}).write(folder / "reference.h5")  # Chunks would only slow it down.
    return evaluate(case.job("reference.h5", "unused.h5"), folder)


def check_cases(volproc, cases, partitions=(WHOLE, SPLIT), inputs=None):
    """outputs_of(), which must also match the reference. Lists every case that does not."""
    outputs = outputs_of(volproc, cases, partitions, inputs)
    failures = []
    for case, output in zip(cases, outputs):
        try:
            assert_matches(output, expected_of(case, volproc.folder), str(case))
        except AssertionError as failure:
            failures.append(str(failure))
    assert not failures, f"{len(failures)} of {len(cases)} cases:\n" + "\n\n".join(failures[:8])
    return outputs
