"""`volproc bench` and the scripts in bench/, on small volumes. Nothing here depends on a speed."""

import json
import subprocess
import sys
import tomllib

import pytest

from harness import REPOSITORY


def bench(volproc, *arguments, **options):
    return volproc.run("bench", "--backend", volproc.backend, "--repeats", 1, *arguments, **options)


@pytest.mark.parametrize("shape", [(8, 8, 8), (9, 21, 130)])
def test_every_case_is_right(volproc, shape):
    report = json.loads(bench(volproc, "--json", "--shape", ",".join(map(str, shape))).stdout)
    cases = {case["name"]: case for case in report["cases"]}
    assert (report["backend"], report["shape"]) == (volproc.backend, list(shape))
    assert len(cases) == len(report["cases"])
    assert sum(case["job"] is not None for case in cases.values()) >= 90
    assert [name for name, case in cases.items() if case["fault"]] == []
    assert ("PCIe upload float32" in cases) == (volproc.backend == "cuda")
    assert cases["flip 2 float32, odd width, unpadded"]["shape"][2] == shape[2] + 3

    fused, copy = cases["flip 2 + rotate 30 (1,2) + add float32"], cases["copy float32"]
    assert [step["op"] for step in tomllib.loads(fused["job"])["step"]] == ["flip", "rotate", "add"]
    assert fused["bytes"] == 3 * 4 * shape[0] * shape[1] * shape[2]
    assert fused["gb_per_s"] == pytest.approx(fused["bytes"] / fused["ms"] / 1e6, rel=1e-4)
    assert fused["copies"] == pytest.approx(fused["ms"] / copy["ms"], rel=1e-4)
    assert fused["share"] == pytest.approx(fused["gb_per_s"] / copy["gb_per_s"], rel=1e-4)


def test_every_codec_is_right(volproc):
    report = json.loads(bench(volproc, "--json", "--shape", "9,51,131", "--only", "code ").stdout)
    rows = {row["name"]: row for row in report["codecs"]}
    assert report["cases"] == []
    assert [name for name, row in rows.items() if row["fault"]] == []
    on_cores = [row for row in rows.values() if row["on"] == "cpu"]
    # Four kinds of data, nine decoders and six encoders.
    assert [row["size"] for row in on_cores] == [1] * 4 * (9 + 6)
    assert (len(rows) > len(on_cores)) == (volproc.backend == "cuda")

    row = rows["CPU encode gzip, phantom float32"]
    assert (row["shape"], row["bytes"]) == ([9, 51, 131], 9 * 51 * 131 * 4)
    assert row["gb_per_s"] == pytest.approx(row["bytes"] / row["ms"] / 1e6, rel=1e-4)
    assert row["ratio"] == pytest.approx(row["bytes"] / row["stored_bytes"], rel=1e-4)


def test_only_picks_cases_and_keeps_their_yardsticks(volproc):
    # More voxels than one upload of the noise holds.
    only = ["--only", "ADD uint8", "--only", "(2,1,0) uint8"]
    lines = bench(volproc, "--shape", "41,400,523", *only).stdout.splitlines()[3:]
    names = [line.split("  ")[0] for line in lines]
    assert names == ["copy uint8", "transpose (2,1,0) uint8", "add uint8"]
    assert all(line.endswith("right") for line in lines[1:])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--shape", "64,64"], "--shape takes three lengths"),
        (["--shape", "64,64,64,64"], "--shape takes three lengths"),
        (["--shape", "64,0,64"], "--shape takes three lengths"),
        (["--shape", "99999,99999,99999"], "give a smaller --shape"),
        (["--threads", "0"], "--threads takes a whole number"),
        (["--backend", "opencl"], "--backend takes auto, cuda or cpu"),
        (["--only", "shear"], "no case has 'shear'"),
        (["job.toml"], "takes only options"),
    ],
)
def test_refusals(volproc, arguments, message):
    result = bench(volproc, *arguments, status=2)
    assert message in result.stderr
    assert result.stdout == ""


def test_cuda_without_a_gpu_is_refused(volproc):
    result = volproc.run("bench", "--backend", "cuda", env={"CUDA_VISIBLE_DEVICES": ""}, status=2)
    assert "no GPU was found" in result.stderr


def test_a_volume_that_is_too_deep_to_sort_still_gets_the_other_cases(volproc):
    only = ["--only", "remove_stripes", "--only", "flip 0 uint8"]
    report = json.loads(bench(volproc, "--json", "--shape", "16385,8,8", *only).stdout)
    assert [case["name"] for case in report["cases"] if case["job"]] == ["flip 0 uint8"]


def test_comparison_times_a_peer_on_each_case(volproc):
    options = ["--backend", "cpu", "--shape", "8,9,10", "--only", "30", "--only", "uint8"]
    command = [sys.executable, REPOSITORY / "bench/kernels.py", "--volproc", volproc.binary]
    printed = subprocess.check_output(command + options, text=True, env=volproc.environment())
    heading, _, *rows = (line[2:-2].split(" | ") for line in printed.splitlines()[2:])
    assert heading[-2:] == ["NumPy, SciPy ms", "Speed-up"]
    assert len(rows) == 28
    assert all(bool(row[-1]) != row[0].startswith("copy") for row in rows)


def test_whole_jobs_are_timed_and_checked_for_each_build(volproc):
    cases = ["into_gzip", "percentiles", "large_zstd", "eiger", "cleaning", "mosaic"]
    command = [sys.executable, REPOSITORY / "bench/jobs.py", *cases, "--volproc", volproc.binary]
    command += ["--baseline", volproc.binary, "--backend", "cpu", "--folder", volproc.folder]
    command += ["--scale", "0.03", "--repeats", "1", "--set", "VOLPROC_CODECS=cores"]
    command += ["--contenders", "volproc"]
    printed = subprocess.check_output(command, text=True, env=volproc.environment())
    rows = [line[2:].split(" | ") for line in printed.splitlines() if line.startswith("| ")]
    assert [row[0] for row in rows if row[1] == "volproc, baseline"] == cases
    assert "0 cases failed" in printed
