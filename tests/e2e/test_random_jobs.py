"""Random jobs give SciPy's values, and the same bits however the work is cut up."""

import dataclasses
import os
import re

import numpy as np
import pytest

from any_format import output_path
from cases import WHOLE, Partition, check_cases
from harness import assert_same_bits
from random_formats import FormatCase
from random_jobs import random_cases

ROUNDS = int(os.environ.get("VOLPROC_TEST_ROUNDS", 1))
PARTITIONS = [
    Partition(ranks=1, budget="96KiB", threads=3),
    Partition(ranks=2, budget="128KiB", threads=2, io="collective"),
    Partition(ranks=3, budget="96KiB", threads=1, io="direct"),
    Partition(ranks=4, threads=1),
    Partition(ranks=5, budget="1MiB", threads=1, io="collective"),
    Partition(ranks=6, budget="160KiB", threads=1),
    Partition(ranks=7, budget="96KiB", threads=1, io="collective"),
    Partition(ranks=8, budget="256KiB", threads=1, io="direct"),
]


@pytest.mark.parametrize("seed", range(ROUNDS * len(PARTITIONS)))
def test_random_jobs(volproc, seed):
    partition = PARTITIONS[seed % len(PARTITIONS)]
    cases = random_cases(seed, 80 if partition.ranks <= 4 else 25)
    check_cases(volproc, cases, [WHOLE, partition])


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_random_jobs_on_data_with_nan(volproc, seed):
    cases = [case for case in random_cases(3000 + seed, 150) if case.data.dtype.kind == "f"]
    for case in cases:
        case.data.flat[5::211] = np.nan
    check_cases(volproc, cases, [WHOLE, PARTITIONS[0]])


def run_with_enough_memory(volproc, jobs, ranks):
    """A drawn chunk or page may exceed a budget. The budget that the refusal asks for must do."""
    result = volproc.run(*jobs, ranks=ranks, status=None)
    assert result.status in (0, 1, 2), result.stderr
    refused = []
    for tables in jobs:
        if error := result.outputs[output_path(tables["output"]["file"])].get("error"):
            budgets = dict(re.findall(r'run\.(\w+_memory) = "(\w+)"', error))
            assert budgets, f"{error}\n{tables}"
            refused.append(tables | {"run": tables["run"] | budgets})
    if refused:
        assert all(tables not in jobs for tables in refused), result.stderr
        run_with_enough_memory(volproc, refused, ranks)


@pytest.mark.parametrize("seed", range(ROUNDS * 3))
def test_random_jobs_in_other_formats(volproc, seed):
    partition = dataclasses.replace(PARTITIONS[seed % len(PARTITIONS)], io=None)
    drawn = random_cases(2000 + seed, 30)
    cases = [FormatCase(case, f"case{number}", volproc.folder) for number, case in enumerate(drawn)]
    for each in WHOLE, partition:
        run_with_enough_memory(volproc, [case.job(each) for case in cases], each.ranks)
    for case in cases:
        for actual, whole in zip(case.read(partition), case.check(WHOLE), strict=True):
            assert_same_bits(actual, whole, f"{partition} {case}")
