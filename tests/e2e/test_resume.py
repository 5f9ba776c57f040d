"""Stopped and killed runs continue, and give the same bits.

VOLPROC_TEST_KILLS=200 makes that many random kills, and with `pytest -s` prints their tally.
"""

import collections
import os
import random
import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from signal import SIGINT, SIGKILL, SIGTERM, SIGUSR1

import numpy as np
import pytest

import any_format
from any_format import output_contents, output_path, read_output, remove_output
from harness import job, need_hdf5plugin, random_data, read_dataset, write_dataset
from interpose import interpose, pieces
from reference import assert_matches, evaluate

KILLS = int(os.environ.get("VOLPROC_TEST_KILLS", 4))
EAGER_JOURNAL = {"VOLPROC_JOURNAL_SECONDS": 0.001}
TURN = [{"op": "flip", "axis": 0}, {"op": "rotate", "angle": 30}, {"op": "add", "value": 1}]
RESLICE = [{"op": "transpose", "axes": [1, 0, 2]}]
RESCALE = [{"op": "rescale", "percentiles": [1, 99]}]
GZIP = {"chunks": [1, 32, 64], "compression": "gzip"}


@dataclass
class Work:
    steps: list
    output: dict = field(default_factory=dict)
    shape: tuple = (64, 64, 64)
    storage: dict = field(default_factory=dict)
    kibibytes: int = 192
    writer: Callable | None = None  # From any_format, for an input in another format than HDF5.
    input: dict | str = "in.h5"

    @property
    def file(self):
        return self.output.get("file", "out.h5")

    def job(self, budget=1, **output):
        memory = f"{self.kibibytes * budget}KiB"
        run = {"host_memory": memory, "device_memory": memory, "threads": 2}
        return job(self.steps, self.input, {"file": self.file, **self.output, **output}, run=run)

    def write_input(self):
        if self.output.get("compression") == "bitshuffle-lz4":
            need_hdf5plugin()
        Path("in.h5").unlink(missing_ok=True)
        write_dataset("in.h5", random_data(self.shape), **self.storage)
        if self.writer:
            shutil.rmtree("inputs", ignore_errors=True)
            os.mkdir("inputs")
            self.input = self.writer("inputs/in", random_data(self.shape), random.Random(0))

    def contents(self):
        if self.file.endswith(".h5"):
            return read_dataset(self.file).tobytes()
        metadata, voxels = output_contents(self.file)
        return re.sub(r"\d+KiB", "", metadata), voxels  # The recorded job has a run's budget.

    def check(self):
        expected = evaluate(job(self.steps, output=self.output), Path())
        like = np.empty(expected.value.shape, expected.dtype)
        assert_matches(read_output(self.file, like), expected, str(self))
        assert pieces("out") == [output_path(self.file)]


WORKS = {
    "plain": Work(TURN),
    "mapped": Work(TURN, shape=(70, 129, 131), kibibytes=1024),
    "collective": Work(TURN, {"io": "collective"}),
    "gzip": Work(TURN, GZIP),
    "bitshuffle": Work(TURN, {**GZIP, "compression": "bitshuffle-lz4"}),
    "spooled": Work(TURN, {"io": "collective", **GZIP}),
    "scratch": Work(RESLICE, GZIP, storage={"chunks": (1, 64, 64), "compression": "gzip"}),
    "percentiles": Work(RESCALE, {"dtype": "uint8"}),
}
PLAIN = WORKS["plain"]

SHARDS = {"chunks": [4, 16, 16], "shards": [16, 32, 64]}
PYRAMID = {"file": "out.ome.zarr", **SHARDS}
SLICES = "out/s_{index:02}.tif"
OTHER_FORMATS = {
    "pyramid": Work(TURN, PYRAMID, writer=any_format.write_slices),
    "strips": Work(TURN, {"file": SLICES, "compression": "gzip"}, writer=any_format.write_zarr_3),
    "imagej": Work(RESLICE, {"file": "out.tif"}, writer=any_format.write_tiff),
    "mrc": Work(TURN, {"file": "out.mrc"}, writer=any_format.write_ome_zarr),
    "shards": Work(RESLICE, {"file": "out.zarr", **SHARDS}, writer=any_format.write_mrc),
    "chunks": Work(TURN, {"file": "out.zarr", "zarr_version": 2, "chunks": [8, 32, 32]}),
    "slices": Work(TURN, {"file": SLICES}, writer=any_format.write_imagej),
    "ome-tiff": Work(TURN, {"file": "out.ome.tif", "compression": "gzip"}),
    "raw": Work(TURN, {"file": "out.raw"}, writer=any_format.write_raw),
    "rescaled pyramid": Work(RESCALE, PYRAMID | {"dtype": "uint8"}, writer=any_format.write_zarr_2),
}


def stop(volproc, work, call="fetch */in.h5", at=1, signal=SIGUSR1, ranks=1, rank=0, words=()):
    env = interpose(call, at, rank, signal=signal)
    result = volproc.run(work.job(), *words, ranks=ranks, env=env, status=75)
    assert result.stderr.count(f"stopped by {signal.name}") == 1
    assert result.outputs["out.h5"]["status"] == "stopped"
    return result


def finish(volproc, work, *words, budget=1, **options):
    record = volproc.run(work.job(budget), *words, **options).outputs[output_path(work.file)]
    work.check()
    return record


@pytest.mark.parametrize(
    ("name", "signal", "ranks", "ranks_after"),
    [
        ("mapped", SIGINT, 1, 1),
        ("collective", SIGUSR1, 2, 3),
        ("gzip", SIGTERM, 3, 1),
        ("bitshuffle", SIGUSR1, 1, 2),
        ("spooled", SIGINT, 3, 2),
    ],
)
def test_signal_to_one_rank_stops_all_and_no_work_is_lost(
    volproc, name, signal, ranks, ranks_after
):
    work = WORKS[name]
    work.write_input()
    before = stop(volproc, work, signal=signal, ranks=ranks, rank=ranks - 1).outputs["out.h5"]
    assert "out.h5" not in pieces()
    after = finish(volproc, work, budget=2, ranks=ranks_after)
    assert before["bytes_written"] > 0
    assert before["bytes_read"] + after["bytes_read"] <= 4 * read_dataset("in.h5").size * (
        2 if name == "spooled" else 1  # The commit reads the spools.
    )


def test_time_limit_stops_in_order(volproc):
    PLAIN.write_input()
    assert "time limit" in volproc.run(PLAIN.job(), "--time-limit", 0, status=75).stderr
    assert "out.h5" not in pieces()
    stop(volproc, PLAIN)
    volproc.run(PLAIN.job(), "--time-limit", 0, status=75)
    assert finish(volproc, PLAIN, "--time-limit", 3600)["blocks_resumed"] > 0


@pytest.mark.parametrize(
    ("name", "call", "at", "passes_left"),
    [("scratch", "write *.partial", 5, 1), ("percentiles", "sync *.note.*", 1, 2)],
)
def test_finished_passes_are_not_made_again(volproc, name, call, at, passes_left):
    work = WORKS[name]
    work.write_input()
    stop(volproc, work, call, at)
    assert any(".scratch." in piece or ".note." in piece for piece in pieces())
    assert finish(volproc, work)["bytes_read"] <= passes_left * read_dataset("in.h5").nbytes


@pytest.mark.parametrize("signal", [SIGUSR1, SIGKILL])
def test_runs_shorter_than_a_percentile_sweep_add_up(volproc, signal):
    work = Work(RESCALE, shape=(128, 64, 64))
    work.write_input()
    for ranks, budget in ((3, 1), (1, 2)):
        env = interpose("fetch */in.h5", 2, signal=signal)
        if signal == SIGKILL:  # Held at a read until what was counted before it is saved.
            env = interpose("fetch */in.h5", 3, gate="gate") | EAGER_JOURNAL
        before = note_bytes()
        process = volproc.start(work.job(budget), ranks=ranks, env=env)
        if signal == SIGKILL:
            process.wait_until(lambda old=before: Path("gate").exists() and note_bytes() != old)
            process.kill()
            os.remove("gate")
        process.wait(75 if signal == SIGUSR1 else None)
    assert finish(volproc, work, ranks=2)["bytes_read"] < 3 * read_dataset("in.h5").nbytes


def note_bytes():
    """Of the notes that hold a histogram."""
    notes = [path.read_bytes() for path in Path().glob("*.note.?")]
    return [note for note in notes if len(note) > 1 << 20]


def test_scratch_of_another_node_is_not_taken_for_its_namesake(volproc):
    """The folder is each node's own, and the job runs on one node, another, and the first again."""
    work = WORKS["scratch"]
    work.write_input()
    words = ["--set", "run.scratch=local"]
    for node, writes in (("first", 2), ("second", 8)):
        os.mkdir("local")
        stop(volproc, work, "write */local/*", writes, words=words)
        os.rename("local", node)
    os.rename("first", "local")
    assert "begun again" in volproc.run(work.job(), *words).stderr
    work.check()


def test_counts_of_losses_cover_earlier_runs(volproc):
    work = Work([], {"dtype": "uint8"})
    work.write_input()
    stop(volproc, work)
    assert finish(volproc, work, budget=3)["saturated"] == (read_dataset("in.h5") <= -0.5).sum()


def test_changed_job_or_input_is_refused_until_overwrite(volproc):
    PLAIN.write_input()
    stop(volproc, PLAIN)
    left = {name: Path(name).read_bytes() for name in pieces()}
    result = volproc.run(PLAIN.job(), "--set", "step.2.angle=31", status=2)
    assert "the job has changed" in result.stderr
    Path("in.h5").unlink()
    write_dataset("in.h5", random_data(PLAIN.shape, seed=1))
    assert "an input has changed" in volproc.run(PLAIN.job(), status=2).stderr
    assert left == {name: Path(name).read_bytes() for name in pieces()}
    assert finish(volproc, PLAIN, "--overwrite")["blocks_resumed"] == 0


def test_changed_map_is_refused_and_the_same_one_continues(volproc):
    work = Work([{"op": "warp", "file": "map.h5", "dataset": "/data"}])
    work.write_input()
    write_dataset("map.h5", np.indices((64, 64)) * 0.9)
    stop(volproc, work)
    assert finish(volproc, work)["blocks_resumed"] > 0
    Path("out.h5").unlink()
    stop(volproc, work)
    Path("map.h5").unlink()
    write_dataset("map.h5", np.indices((64, 64)) * 0.8)
    assert "an input has changed" in volproc.run(work.job(), status=2).stderr


def test_stopped_overwrite_keeps_the_older_output_and_continues(volproc):
    PLAIN.write_input()
    Path("out.h5").write_text("older")
    stop(volproc, PLAIN, words=["--overwrite"])
    assert Path("out.h5").read_text() == "older"
    assert "may be an older file" in volproc.run(PLAIN.job(), "--skip-existing").stderr
    assert finish(volproc, PLAIN, "--overwrite")["blocks_resumed"] > 0


def test_output_that_cannot_continue_says_so(volproc):
    work = Work(TURN, {"io": "collective", "chunks": GZIP["chunks"]})
    work.write_input()
    assert "will start again" in stop(volproc, work).stderr
    assert finish(volproc, work)["blocks_resumed"] == 0


@pytest.mark.parametrize(
    ("name", "piece"), [("plain", "partial"), ("gzip", "partial"), ("spooled", "partial.spool.0")]
)
def test_piece_that_lost_voxels_is_begun_again(volproc, name, piece):
    WORKS[name].write_input()
    stop(volproc, WORKS[name])
    os.truncate(f"out.h5.{piece}", 9000)
    assert "begun again" in volproc.run(WORKS[name].job()).stderr
    WORKS[name].check()


@pytest.mark.parametrize(("at", "cause"), [(30, "damaged"), (9, "newer volproc")])
def test_unreadable_state_is_refused_and_overwrite_clears_its_pieces(volproc, at, cause):
    work = WORKS["scratch"]
    work.write_input()
    stop(volproc, work, "write *.scratch.?", 2)
    state = bytearray(Path("out.h5.partial.state").read_bytes())
    state[at] ^= 1
    Path("out.h5.partial.state").write_bytes(state)
    Path("out.h5.partial.scratch.9.journal.7").touch()
    Path("out.h5.partial.note.txt").write_text("the user's")
    assert cause in volproc.run(work.job(), status=2).stderr
    volproc.run(work.job(), "--overwrite")
    assert pieces() == ["out.h5", "out.h5.partial.note.txt"]


def test_killed_run_is_continued_without_locks(volproc):
    PLAIN.write_input()
    stop(volproc, PLAIN)
    env = interpose("fetch */in.h5", signal=SIGKILL, no_locks=True)
    volproc.run(PLAIN.job(), env=env, status=-SIGKILL)
    assert finish(volproc, PLAIN, env=interpose(no_locks=True))["blocks_resumed"] > 0


@pytest.mark.parametrize("call", ["rename *.partial", "remove *.partial.state"])
def test_kill_around_the_rename_loses_nothing(volproc, call):
    steps = [*RESLICE, {"op": "rescale", "percentiles": [0, 100], "to": [0, 1000]}]
    work = Work(steps, {"dtype": "uint8", **GZIP}, storage=WORKS["scratch"].storage)
    work.write_input()
    saturated = finish(volproc, work)["saturated"]
    os.remove("out.h5")
    volproc.run(work.job(), env=interpose(call, signal=SIGKILL), status=-SIGKILL)
    record = finish(volproc, work)
    assert record["bytes_read"] == 0
    assert record["saturated"] == saturated > 0


class Killer:
    """Kills one rank just before a random one of its file calls."""

    CALLS = "@(* *.partial*|fetch */in[./]*|map pages)"

    def __init__(self, volproc, works):
        self.volproc, self.works = volproc, works
        self.tally = collections.Counter()
        self.rehearsals = {}

    def rehearse(self, work, ranks, rank):
        """Makes the output in one go, and lists the calls."""
        log = Path("log")
        log.write_text("")
        env = interpose(self.CALLS, rank=rank, log="log") | EAGER_JOURNAL
        self.volproc.run(work.job(), ranks=ranks, env=env)
        work.check()
        expected = work.contents()
        remove_output(work.file)
        return expected, log.read_text().splitlines()

    def kill(self, work, dice, ranks, rank, calls):
        """False if the run made fewer calls this time, and ended."""
        late = dice.random() < 0.3  # The commit is short, and has the most to get wrong.
        at = dice.randint(max(1, len(calls) - 25) if late else 1, len(calls))
        env = interpose(self.CALLS, at, rank, signal=SIGKILL) | EAGER_JOURNAL
        result = self.volproc.run(work.job(), ranks=ranks, env=env, status=None)
        assert result.status in (0, -SIGKILL, 128 + SIGKILL), result.stderr
        return result.status != 0

    def tear_journal(self, dice):
        journals = [path for path in sorted(Path().glob("*.journal.*")) if path.stat().st_size]
        if journals and dice.random() < 0.5:
            journal = dice.choice(journals)
            kept = journal.read_bytes()[: -dice.randint(1, 200)]
            journal.write_bytes(kept + dice.choice([b"", bytes(99), dice.randbytes(150)]))
            self.tally["journal torn"] += 1

    def try_once(self, name, dice):
        work, ranks = self.works[name], dice.randint(1, 3)
        rank = dice.choice([0, dice.randrange(ranks)])
        work.write_input()
        if (name, ranks, rank) not in self.rehearsals:
            self.rehearsals[name, ranks, rank] = self.rehearse(work, ranks, rank)
        expected, calls = self.rehearsals[name, ranks, rank]
        while not self.kill(work, dice, ranks, rank, calls):
            remove_output(work.file)
        is_named = os.path.exists(output_path(work.file))
        assert not is_named or work.contents() == expected, name
        self.tear_journal(dice)
        record = finish(self.volproc, work, budget=dice.randint(1, 3), ranks=dice.randint(1, 4))
        assert work.contents() == expected, name
        remove_output(work.file)
        kept = record["blocks_resumed"]
        moment = "all blocks" if kept == record["blocks"] else "some blocks" if kept else "no block"
        self.tally.update([name, "after the rename" if is_named else f"{moment} kept"])


@pytest.mark.parametrize("formats", ["hdf5", "others"])
def test_random_kills(volproc, formats):
    works = dict(sorted(WORKS.items(), reverse=True)) if formats == "hdf5" else OTHER_FORMATS
    killer, names = Killer(volproc, works), list(works)
    for seed in range(KILLS):
        print("seed", seed, end="\r")
        killer.try_once(names[seed % len(names)], random.Random(seed))
    print(f"{KILLS} kills:", dict(sorted(killer.tally.items())))
