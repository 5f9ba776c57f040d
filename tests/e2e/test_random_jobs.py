"""Random jobs give SciPy's values, and the same bits however the work is cut up."""

import os

import pytest

from cases import WHOLE, Partition, check_cases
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
