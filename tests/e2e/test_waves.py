"""A long reduction stores its totals in waves, and so needs little scratch for the same bits."""

import shutil
from pathlib import Path
from signal import SIGKILL, SIGUSR1

import numpy as np
import pytest

from cases import WHOLE, Partition, check_cases, run_cases, step, write_inputs
from harness import assert_same_bits, job, random_data, read_dataset, write_dataset
from interpose import interpose, pieces
from network_disk import NFS, network_disk
from test_long_reductions import in_chunks, plan_of, sum_in_groups, uneven_data

FRAME = (8, 16)
ALONE = Partition(budget="8KiB", threads=1)
SHARED = Partition(ranks=3, budget="8KiB", threads=1)
FETCH = "fetch */in.h5"


def inputs_in_waves(volproc, cases, partition):
    """Writes the cases' inputs, and checks that each is planned in waves."""
    inputs = write_inputs(volproc, cases)
    for case, name in zip(cases, inputs):
        plan = plan_of(volproc, partition.job(case, name, "unused.h5"), "--ranks", partition.ranks)
        assert any(each["waves"] > 1 for each in plan["passes"]), str(case)
    return inputs


@pytest.mark.parametrize("partition", [ALONE, SHARED], ids=["alone", "shared"])
def test_sums_keep_their_order(volproc, partition):
    # The last has three stages after the stored one, and ends with a group of one in each.
    layouts = [(0, (2500, *FRAME)), (1, (8, 2049, 16)), (2, (8, 16, 1500)), (0, (32769, 4, 6))]
    cases = [
        in_chunks(uneven_data(shape), [step("sum", axis=axis)], axis) for axis, shape in layouts
    ]
    outcomes, _ = run_cases(volproc, cases, partition, inputs_in_waves(volproc, cases, partition))
    for case, outcome, (axis, _) in zip(cases, outcomes, layouts):
        assert_same_bits(outcome.data, sum_in_groups(case.data, axis), str(case))


def test_every_method_and_the_steps_around_it(volproc):
    shape = (1100, *FRAME)
    spotted, counts = uneven_data(shape), random_data(shape, "uint16")
    spotted[[0, 255, 256, 1099], 0, [0, 1, 2, 3]] = np.nan
    spotted[[5, 1050], 1, 0] = np.inf, -np.inf
    spotted[:, 2, 0], spotted[700:, 2, 0], spotted[:, 2, 1] = -0.0, 0.0, -0.0
    mean, flat = step("mean", axis=0), {"flat": random_data(FRAME) + 200}
    cases = [in_chunks(spotted, [step(op, axis=0)]) for op in ("mean", "min", "max")] + [
        in_chunks(random_data((4400, *FRAME), "uint16"), [step("max", axis=0)], length=4),
        in_chunks(counts, [step("flip", axis=0), step("sum", axis=[0, 2])]),
        in_chunks(counts, [mean, step("divide", dataset="/flat"), step("flip", axis=0)]),
        in_chunks(random_data((1100, 10, 16)), [mean, step("crop", region="2:")]),
        in_chunks(random_data((5000, *FRAME)), [mean, step("rescale", percentiles=[5, 95])]),
        in_chunks(uneven_data((4400, *FRAME)), [step("bin", factor=[1440, 1, 1])]),
    ]
    for case in cases:
        case.datasets = flat
    check_cases(volproc, cases, (WHOLE, ALONE, SHARED), inputs_in_waves(volproc, cases, ALONE))


def test_reductions_in_a_row_are_kept_apart(volproc):
    """The results of the first are divided, or combined in another way, before the second."""
    data = uneven_data((2048, *FRAME), "float64")
    bins = [step("bin", factor=[32, 1, 1]), step("bin", factor=[1024, 1, 1], method="sum")]
    cases = [in_chunks(data, [first, step(op, axis=0)]) for first in bins for op in ("sum", "max")]
    check_cases(volproc, cases, (WHOLE, ALONE))


class LongSum:
    """A sum that takes several waves, with the number of fetches in a whole run."""

    def __init__(self, volproc, **run):
        self.volproc, self.data = volproc, uneven_data((2500, *FRAME))
        write_dataset("in.h5", self.data, chunks=(1, *FRAME), compression="gzip")
        budgets = {"host_memory": "8KiB", "device_memory": "8KiB", "threads": 1}
        self.tables = job([step("sum", axis=0)], run=budgets | run)

    def end_at(self, call, at, signal=SIGKILL, ranks=1):
        status = 75 if signal == SIGUSR1 else -SIGKILL if ranks == 1 else None
        env = interpose(call, at, signal=signal)
        return self.volproc.run(self.tables, env=env, status=status, ranks=ranks)

    def finish(self, *words, **options):
        result = self.volproc.run(self.tables, *words, **options)
        assert_same_bits(read_dataset("out.h5"), sum_in_groups(self.data))
        assert pieces() == ["out.h5"]
        Path("out.h5").unlink()
        return result

    def count_calls(self, call):
        self.volproc.run(self.tables, env=interpose(call, log="calls"))
        Path("out.h5").unlink()
        return len(Path("calls").read_text().splitlines())


def scratch_bytes():
    files = [name for name in pieces() if ".scratch." in name and "journal" not in name]
    return sum(Path(name).stat().st_size - 8 for name in files)  # Each ends with a token.


@pytest.mark.parametrize("signal", [SIGUSR1, SIGKILL])
def test_scratch_keeps_to_the_plan_and_an_end_loses_little(volproc, signal):
    long_sum = LongSum(volproc)
    planned = plan_of(volproc, long_sum.tables)["scratch_bytes"]
    assert planned <= 12 * 8 * np.prod(FRAME)  # There are 79 groups.
    whole = long_sum.finish().outputs["out.h5"]["bytes_read"]
    long_sum.end_at(FETCH, int(0.8 * long_sum.count_calls(FETCH)), signal)
    assert scratch_bytes() == planned
    result = long_sum.finish(ranks=2)
    assert result.outputs["out.h5"]["bytes_read"] < 0.35 * whole
    assert "lost" not in result.stderr


def test_a_kill_at_any_stage_of_a_wave_continues(volproc):
    long_sum = LongSum(volproc)
    call = "[rs]*[ec] *.partial*"  # Each resize, rename, remove and sync.
    calls = long_sum.count_calls(call)
    waves = plan_of(volproc, long_sum.tables)["passes"][0]["waves"]
    for at in range(calls // 2, calls // 2 + calls // waves + 1, 2):
        long_sum.end_at(call, at)
        assert "lost" not in long_sum.finish().stderr


@pytest.mark.parametrize("budget", ["4KiB", "12KiB", "96KiB", "1GiB"])
def test_waves_continue_under_another_plan(volproc, budget):
    long_sum = LongSum(volproc)
    long_sum.end_at("sync *.note.*", 4, SIGUSR1, ranks=3)
    long_sum.finish("--set", f'run.host_memory="{budget}"', ranks=2)


def test_nodes_see_each_wave_and_not_the_one_before(volproc):
    LongSum(volproc).finish(ranks=3, env=network_disk(NFS, caches=True))


def test_lost_running_totals_are_made_again(volproc):
    Path("fast").mkdir()
    long_sum = LongSum(volproc, scratch="fast")
    long_sum.end_at(FETCH, long_sum.count_calls(FETCH) // 2, SIGUSR1)
    shutil.rmtree("fast")
    Path("fast").mkdir()
    assert "has lost the running totals" in long_sum.finish().stderr
    assert not list(Path("fast").iterdir())
