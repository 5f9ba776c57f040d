"""The timing table, the JSON report and progress."""

import json
import os
import pty
import re
import select
import signal
from pathlib import Path

import numpy as np
import pytest

from cases import step
from harness import job, random_data, write_dataset

PHASES = ["startup", "allocate", "zero", "read", "upload", "decode", "kernel", "encode"]
PHASES += ["download", "write", "commit"]
DATA = random_data((30, 64, 50), "uint16")
RANKS = 3


@pytest.fixture(scope="module")
def result(module_volproc):
    write_dataset(module_volproc.folder / "in.h5", DATA)
    steps = [step("transpose", axes=[0, 2, 1]), step("add", value=1000)]
    budgets = {"host_memory": "96KiB", "device_memory": "96KiB", "threads": 1}
    output = {"file": "out.h5", "dtype": "same"}
    return module_volproc.run(job(steps, output=output, run=budgets), ranks=RANKS)


def test_report_describes_the_output(result, backend):
    report = result.report
    assert (report["format"], report["ranks"], report["backend"]) == (1, RANKS, backend)
    (output,) = report["outputs"]
    expected = {
        "file": "out.h5",
        "input": "in.h5",
        "status": "done",
        "input_shape": [30, 64, 50],
        "shape": [30, 50, 64],
        "dtype": "uint16",
        "io": "direct",
        "blocks_resumed": 0,
        "bytes_read": DATA.nbytes,
        "bytes_written": DATA.nbytes,
        "saturated": np.sum(DATA > 65535 - 1000),
        "non_finite": 0,
    }
    assert {key: output[key] for key in expected} == expected
    assert 0 < output["seconds"] <= report["wall_seconds"]
    assert output["blocks"] == sum(rank["blocks"] for rank in report["per_rank"])


def test_report_describes_each_rank(result, backend):
    ranks = result.report["per_rank"]
    assert [(rank["rank"], rank["threads"]) for rank in ranks] == [(r, 1) for r in range(RANKS)]
    for rank in ranks:
        assert rank["host"]
        assert rank["device"].startswith("GPU-") == (backend == "cuda")
        assert 0 < rank["peak_host_bytes"] <= 96 << 10
        assert (0 < rank["peak_device_bytes"] <= 96 << 10) == (backend == "cuda")
        assert [*rank["seconds"]] == PHASES
        busy = {"startup", "read", "kernel", "write", "commit"}
        busy |= {"zero", "upload", "download"} if backend == "cuda" else set()
        assert all(rank["seconds"][phase] > 0 for phase in busy)


def test_report_gives_numa_nodes(result, backend):
    usable = {
        int(node.name.removeprefix("node"))
        for core in os.sched_getaffinity(0)
        for node in Path("/sys/devices/system/node").glob("node[0-9]*")
        if (node / f"cpu{core}").exists() and (node / "distance").exists()
    }
    for rank in result.report["per_rank"]:
        if backend == "cpu":
            assert rank["numa_nodes"] == (sorted(usable) or None)
            assert rank["device_numa_node"] is None
        else:
            assert set(rank["numa_nodes"] or ()) <= usable or not usable
            assert rank["device_numa_node"] is None or rank["device_numa_node"] >= 0


def test_phases_summarise_the_ranks(result):
    assert [*result.report["phases"]] == PHASES
    for name, phase in result.report["phases"].items():
        seconds = np.array([rank["seconds"][name] for rank in result.report["per_rank"]])
        found = [phase[key] for key in ("min", "mean", "max", "stddev")]
        expected = [seconds.min(), seconds.mean(), seconds.max(), seconds.std()]
        assert found == pytest.approx(expected, abs=1e-7 * seconds.max())
        assert seconds[phase["slowest_rank"]] == seconds.max()


def test_table_shows_the_same_figures(result):
    summary, _, heading, *lines = result.stdout.splitlines()
    assert summary.startswith("out.h5: done, 30 x 50 x 64 uint16 in ")
    assert heading.split() == ["phase", "min", "mean", "max", "stddev", "slowest", "GB/s"]
    rows = {name: [*map(float, cells)] for name, *cells in map(str.split, lines)}
    phases = {name: phase for name, phase in result.report["phases"].items() if phase["max"] > 0}
    assert [*rows] == [*phases]
    for name, phase in phases.items():
        expected = [phase[key] for key in ("min", "mean", "max", "stddev", "slowest_rank")]
        assert rows[name][:5] == pytest.approx(expected, abs=6e-4)
    for name in ("read", "write"):
        assert rows[name][5] == pytest.approx(DATA.nbytes / phases[name]["max"] / 1e9, abs=6e-3)


def test_report_says_where_chunks_were_coded(volproc, monkeypatch):
    monkeypatch.setenv("VOLPROC_CODECS", "cores")
    write_dataset("in.h5", DATA, chunks=(10, 32, 50), compression="gzip")
    output = {"file": "out.h5", "dtype": "same", "chunks": [10, 64, 50], "compression": "zstd"}
    result = volproc.run(job([step("flip", axis=2)], output=output), ranks=2)
    (found,) = result.report["outputs"]
    nothing = {"chunks": 0, "bytes": 0}
    assert found["decoded"] == {"cpu": {"chunks": 6, "bytes": DATA.nbytes}, "gpu": nothing}
    assert found["encoded"] == {"cpu": {"chunks": 3, "bytes": DATA.nbytes}, "gpu": nothing}
    assert result.stdout.splitlines()[-2:] == [
        "Decoded 6 chunks (187.5 KiB) on the CPU.",
        "Encoded 3 chunks (187.5 KiB) on the CPU.",
    ]


def test_a_large_batch_is_one_line_and_its_failures(volproc):
    for number in range(10):
        write_dataset(f"in/{number}.h5", DATA[0])
    Path("in/4.h5").write_text("not HDF5")
    result = volproc.run(job(input="in/*.h5", output="{stem}.h5"), status=1)
    failure, summary, *_ = result.stdout.splitlines()
    assert failure == "4.h5: failed"
    assert summary.startswith("10 outputs: 9 done, 1 failed; ")
    failed = result.outputs["4.h5"]
    assert (failed["status"], failed["shape"], failed["dtype"]) == ("failed", None, None)
    assert "not an HDF5 file" in failed["error"]


def test_names_stay_text(volproc):
    names = ['", "status": "x', "back\\slash %s %n", "line\nfeed\x1b]0;", "é 体 😀"]
    for name in names:
        write_dataset(f"in/{name}.h5", DATA[0])
    result = volproc.run(job(input="in/*.h5", output="{stem}.h5"))
    found = {(o["input"], o["file"], o["status"]) for o in result.report["outputs"]}
    assert found == {(f"in/{name}.h5", f"{name}.h5", "done") for name in names}
    assert "line?feed?]0;.h5: done" in result.stdout
    assert "é 体 😀.h5: done" in result.stdout


def test_a_name_that_is_not_utf8_costs_no_report(volproc):
    write_dataset("in/good.h5", DATA[0])
    os.link("in/good.h5", b"in/caf\xe9.h5")
    result = volproc.run(job(input="in/*.h5", output="{stem}.h5"), status=None)
    assert [output["input"] for output in result.report["outputs"]] == [
        r"in/caf\xe9.h5",
        "in/good.h5",
    ]


def test_report_replaces_an_older_one_and_follows_links(volproc):
    write_dataset("in.h5", DATA[0])
    Path("old.json").write_text('{"format": 1}' + " " * 100_000)
    Path("link.json").symlink_to("old.json")
    volproc.run(job(), "--report", "link.json")
    assert Path("link.json").is_symlink()
    assert json.loads(Path("old.json").read_text())["outputs"][0]["status"] == "done"
    volproc.run(job(), "--report", "old.json", "--skip-existing")
    assert json.loads(Path("old.json").read_text())["outputs"][0]["status"] == "skipped"


def test_report_can_go_to_standard_output(volproc):
    write_dataset("in.h5", DATA[0])
    result = volproc.run(job(), "--quiet", "--report", "/dev/stdout")
    assert json.loads(result.stdout)["outputs"][0]["file"] == "out.h5"


@pytest.mark.parametrize("path", ["absent/report.json", "."])
def test_a_report_that_cannot_be_written_is_refused_before_any_work(volproc, path):
    write_dataset("in.h5", DATA[0])
    assert "cannot write the report" in volproc.run(job(), "--report", path, status=2).stderr
    assert not [*Path().glob("out*")]


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_terminal_gets_a_bar_that_is_cleared(volproc, ranks):
    write_dataset("in.h5", None, shape=(1 << 20, 512, 512), dtype="u1", chunks=(1, 512, 512))
    screen, terminal = pty.openpty()
    settings = {"threads": 1, "host_memory": "4MiB", "device_memory": "4MiB"}
    endless = job([step("bin", factor=[128, 256])], run=settings)
    process = volproc.start(endless, ranks=ranks, stderr=terminal)
    shown = bytearray()

    def shows(pattern):
        while select.select([screen], [], [], 0)[0]:
            shown.extend(os.read(screen, 4096))
        return re.search(pattern, shown)

    process.wait_until(lambda: shows(rb"\rout.h5.* \[#*\.+\] +\d+% ETA "))
    os.kill(process.rank_pids()[0], signal.SIGUSR1)
    assert process.wait(75).outputs["out.h5"]["status"] == "stopped"
    assert shows(rb"\r\x1b\[Kvolproc: ")
    os.close(screen)
    os.close(terminal)
