"""Patterns, several job files, shards, and batches that meet bad files or are stopped."""

import os
import signal
from pathlib import Path

import h5py
import numpy as np
import pytest

from harness import assert_same_bits, job, random_data, read_dataset, write_dataset
from interpose import interpose

FLIP = [{"op": "flip", "axis": -1}]
BATCH = job(FLIP, input="scans/*.h5", output="out/{stem}.h5")


def make_scans(count, shape=lambda n: (3 + n % 4, 5, 9 + n)):
    Path("out").mkdir()
    scans = {f"s{n}": random_data(shape(n), "uint16", seed=n) for n in range(count)}
    for name, values in scans.items():
        write_dataset(f"scans/{name}.h5", values)
    return scans


def assert_outputs_are(scans):
    assert sorted(os.listdir("out")) == sorted(f"{name}.h5" for name in scans)
    for name, values in scans.items():
        assert_same_bits(read_dataset(f"out/{name}.h5"), values[..., ::-1], name)


def statuses(result):
    return [output["status"] for output in result.report["outputs"]]


@pytest.mark.parametrize(("count", "ranks"), [(12, 1), (12, 3), (2, 3)])
def test_each_match_gives_an_output_in_natural_order(volproc, count, ranks):
    scans = make_scans(count)
    result = volproc.run(BATCH, ranks=ranks)
    assert list(result.outputs) == [f"out/{name}.h5" for name in scans]
    assert_outputs_are(scans)


def test_small_files_are_dealt_whole_and_large_ones_split(volproc):
    scans = make_scans(4)
    with h5py.File("scans/wide.h5", "w") as file:
        file.create_dataset("data", (64, 1024, 8192), "uint8", chunks=(1, 64, 64), fillvalue=7)
    crop = [{"op": "crop", "region": "..., :4"}]
    result = volproc.run(BATCH | {"step": crop}, ranks=2)
    assert [result.outputs[f"out/{name}.h5"]["blocks"] for name in scans] == [1] * 4
    assert result.outputs["out/wide.h5"]["blocks"] > 1
    assert all(rank["blocks"] > 2 for rank in result.report["per_rank"])
    assert_same_bits(read_dataset("out/wide.h5"), np.full((64, 1024, 4), 7, "uint8"))


def test_shards_take_every_nth_input(volproc):
    scans = make_scans(7)
    assert list(volproc.run(BATCH, "--shard", "1/3").outputs) == ["out/s1.h5", "out/s4.h5"]
    assert volproc.run(BATCH, "--shard", "8/9").outputs == {}
    result = volproc.run(BATCH, "--skip-existing", ranks=2)
    assert statuses(result) == ["skipped" if n % 3 == 1 else "done" for n in range(7)]
    assert_outputs_are(scans)


@pytest.mark.parametrize("ranks", [1, 2])
def test_one_bad_file_does_not_stop_the_rest(volproc, ranks):
    scans = make_scans(5)
    Path("scans/s1.h5").write_text("not HDF5")
    del scans["s1"]
    result = volproc.run(BATCH, ranks=ranks, status=1)
    assert statuses(result) == ["done", "failed", "done", "done", "done"]
    assert result.stderr.count("scans/s1.h5") == 1
    assert_outputs_are(scans)


def test_failed_overwrite_is_continued_by_the_same_command(volproc):
    scans = make_scans(3)
    Path("out/s1.h5").write_text("an older result")
    Path("scans/s1.h5").write_text("not HDF5")
    assert "the same command" in volproc.run(BATCH, "--overwrite", status=1).stderr
    Path("scans/s1.h5").unlink()
    write_dataset("scans/s1.h5", scans["s1"])
    assert statuses(volproc.run(BATCH, "--overwrite")) == ["skipped", "done", "skipped"]
    assert_outputs_are(scans)


@pytest.mark.parametrize("ranks", [1, 2])
def test_no_job_reads_the_older_file_that_a_failed_one_left(volproc, ranks):
    scans = make_scans(2)
    write_dataset("out/s1.h5", scans["s1"])
    Path("scans/s1.h5").write_text("not HDF5")
    later = [job(FLIP, f"out/{name}.h5", f"{name}.h5") for name in scans]
    result = volproc.run(BATCH, *later, "--overwrite", ranks=ranks, status=1)
    assert statuses(result) == ["done", "failed", "done", "failed"]
    assert "an older file" in result.outputs["s1.h5"]["error"]
    assert not Path("s1.h5").exists()


def test_stopped_batch_does_not_match_its_own_work(volproc):
    scans = make_scans(3)
    beside = job(FLIP, input="scans/*", output="scans/{stem}_out.h5")
    volproc.run(beside, env=interpose("fetch */s1.h5", signal=signal.SIGUSR1), status=75)
    assert statuses(volproc.run(beside)) == ["skipped", "skipped", "done"]
    for name, values in scans.items():
        assert_same_bits(read_dataset(f"scans/{name}_out.h5"), values[..., ::-1])
    assert "also matches" in volproc.run(beside, "--overwrite", status=2).stderr


@pytest.mark.parametrize("call", ["remove *s1.h5.partial.state", "read */out/s1.h5"])
def test_batch_killed_after_a_rename_clears_up_and_draws_the_preview(volproc, call):
    scans = make_scans(3)
    drawn = BATCH | {"output": {"file": "out/{stem}.h5", "preview": "{stem}.png"}}
    volproc.run(drawn, env=interpose(call, signal=signal.SIGKILL), status=-signal.SIGKILL)
    assert Path("out/s1.h5").exists()
    volproc.run(drawn)
    assert_outputs_are(scans)
    assert all(Path(f"{name}.png").exists() for name in scans)


def test_a_job_may_read_what_the_last_one_wrote(volproc):
    data = random_data((9, 10, 11))
    write_dataset("in.h5", data)
    second = job([{"op": "transpose", "axes": [2, 0, 1]}], input="out.h5", output="last.h5")
    volproc.run(job(FLIP), second, ranks=2)
    assert_same_bits(read_dataset("last.h5"), data[..., ::-1].transpose(2, 0, 1))
    sharded = volproc.run(job(FLIP), second, "--overwrite", "--shard", "1/2", status=2)
    assert "shards do not wait" in sharded.stderr


def test_jobs_that_collide_are_refused(volproc):
    write_dataset("in.h5", random_data((2, 3)))
    assert "twice" in volproc.run(job(FLIP), job(output="./out.h5"), status=2).stderr
    back = job(FLIP, input="out.h5", output="./in.h5")
    assert "a later job" in volproc.run(job(FLIP), back, "--overwrite", status=2).stderr
    on_cpu, on_gpu = job(run={"backend": "cpu"}), job(output="b.h5", run={"backend": "cuda"})
    assert "different back ends" in volproc.run(on_cpu, on_gpu, status=2).stderr
    assert not list(Path().glob("out.h5*"))


@pytest.mark.parametrize("flags", [(), ("--overwrite",)])
def test_the_same_command_continues_a_stopped_batch(volproc, flags):
    scans = make_scans(40, lambda _: (16, 64, 64))
    for name in scans if flags else ():
        Path(f"out/{name}.h5").write_text("an older result")
    slow = volproc.write_job(BATCH | {"run": {"host_memory": "16KiB"}})
    process = volproc.start(slow, *flags, ranks=2)
    process.wait_until(Path("out/s3.h5.partial.batch").exists)
    os.kill(process.rank_pids()[-1], signal.SIGUSR1)
    finished = statuses(process.wait(status=75)).count("done")
    assert 0 < finished < len(scans)

    result = volproc.run(slow, *flags, "--set", "run.host_memory=64MiB", ranks=3)
    assert statuses(result).count("skipped") == finished
    assert_outputs_are(scans)
