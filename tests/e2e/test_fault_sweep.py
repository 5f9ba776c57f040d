"""Fails allocations and I/O calls one site at a time. No run may hang, crash, leak or mislead.

Each scenario tries a few seeded sites. VOLPROC_TEST_FAULTS=all tries every one, and
VOLPROC_TEST_FAULT_SITES keeps those whose description matches a regular expression.
"""

import collections
import itertools
import os
import random
import re
import shutil
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest

from any_format import output_contents, output_path, read_output
from fault_scenarios import (
    SCENARIOS,
    codecs,
    compressed,
    joined_to_imagej,
    ome_tiffs,
    plain,
    slices_to_pyramid,
)
from faults import MARKER, errors, fault
from harness import DEFAULT_ENVIRONMENT, is_sanitized
from reference import assert_matches, evaluate

SAMPLE = os.environ.get("VOLPROC_TEST_FAULTS", "1")
WANTED = re.compile(os.environ.get("VOLPROC_TEST_FAULT_SITES", ""))
# MPI-IO keeps the cause to itself.
CAUSE = re.compile("Input/output error|memory|Resource temporarily unavailable|MPI-IO")
# Only the slow unwinder finds the name of HDF5's leak after a failed read, which lsan.supp has.
SLOW_UNWINDER = (
    DEFAULT_ENVIRONMENT["ASAN_OPTIONS"] + ":fast_unwind_on_malloc=0:malloc_context_size=12"
)
RUNS = list(itertools.product(SCENARIOS, (0, 1)))


def describe(sites, binary):
    """Each site's call, and the functions and lines that led to it."""
    offsets = sorted({offset for site in sites for offset in site.split("-")[1:]})
    lines = subprocess.check_output(["addr2line", "-fspe", binary, *offsets], text=True)
    places = dict(zip(offsets, lines.splitlines(), strict=True))
    return {site: " < ".join(places.get(part, part) for part in site.split("-")) for site in sites}


def contents(path):
    """All of a file's objects and attributes, but for references, which differ from run to run."""
    if not path.endswith(".h5"):
        return output_contents(path)

    def comparable(value):
        return None if "reference" in repr(value) else np.asarray(value).tolist()

    with h5py.File(path) as file:
        names = ["/"]
        file.visit(names.append)
        found = {
            name: {key: comparable(v) for key, v in file[name].attrs.items()} for name in names
        }
        for name in names:
            item = file[name]
            if isinstance(item, h5py.Group):
                found[name]["/"] = [(key, type(item.get(key, getlink=True))) for key in item]
            else:
                found[name]["/"] = (
                    comparable(item[()]) if item.dtype == object else item[()].tobytes()
                )
        return found, Path(path).read_bytes()[: file.userblock_size]


class Sweep:
    """Runs a scenario again and again from the same start."""

    def __init__(self, volproc, make_scenario, rank=0, ranks=1):
        Path("out").mkdir()
        scenario = make_scenario(volproc)
        shutil.copytree("out", "start")
        self.volproc, self.rank, self.ranks = volproc, rank, ranks
        self.arguments = [volproc.write_job(scenario.tables), *scenario.flags]
        self.tally = collections.Counter()
        self.is_resumed = any(Path("start").glob("*.partial*"))
        self.run(list="sites.txt", status=0)
        self.clean = {}
        for tables in scenario.members or [scenario.tables]:
            file = tables["output"]["file"]
            values = read_output(file, dataset=tables["input"]["dataset"])
            assert_matches(values, evaluate(tables, volproc.folder), file)
            self.clean[file] = contents(file)

    def run(self, status=None, **choice):
        MARKER.unlink(missing_ok=True)
        shutil.rmtree("out")
        shutil.copytree("start", "out")
        environment = fault(self.rank, **choice)
        if choice.get("site", choice.get("call", "")).startswith("pread"):
            environment["ASAN_OPTIONS"] = SLOW_UNWINDER
        return self.volproc.run(*self.arguments, ranks=self.ranks, env=environment, status=status)

    def check(self, **choice):
        last = result = self.run(**choice)
        assert result.status in (0, 1, 2), result.stderr
        messages = [text for text in errors(result) if "outputs failed; mend" not in text]
        assert len(messages) == (result.status != 0), result.stderr
        assert all(CAUSE.search(text) for text in messages), messages
        if result.status != 0 and not os.listdir("out") and not os.listdir("start"):
            return "failed cleanly"
        # A report or a preview can fail after the output has its name.
        is_named = all(os.path.exists(output_path(file)) for file in self.clean)
        if result.status != 0 and (not is_named or "--overwrite" in self.arguments):
            last = self.volproc.run(*self.arguments)
        if last.status == 0 and self.is_resumed:
            assert last.report["outputs"][0]["blocks_resumed"] > 0, f"work was lost:\n{last.stderr}"
        for file, expected in self.clean.items():
            assert contents(file) == expected, f"{file} differs:\n{result.stderr}"
        return "failed cleanly" if result.status else "absorbed"

    def fail(self, label, **choice):
        """False if the call was not made this time: which thread or rank makes it can vary."""
        try:
            outcome = self.check(**choice)
        except (AssertionError, OSError, pytest.fail.Exception) as failure:
            print(f"\nWRONG {label}:\n{str(failure)[:4000]}", flush=True)
            outcome = "wrong"
        self.tally[outcome if MARKER.exists() or outcome == "wrong" else "not reached"] += 1
        return MARKER.exists()

    def conclude(self, label):
        print(f"\n{label}: {dict(self.tally)}")
        assert not self.tally["wrong"]


@pytest.fixture(autouse=True)
def cpu_only(backend):
    if backend == "cuda":
        pytest.skip("CUDA's runtime is part of the program, and may not survive a failed call")


@pytest.fixture(scope="module")
def tried():
    """Scenarios share most of their sites, and each is tried once on each rank."""
    return set()


@pytest.mark.parametrize("scenario, rank", RUNS if SAMPLE == "all" else RUNS[::3])
def test_each_site_may_fail(volproc, tried, scenario, rank):
    sweep = Sweep(volproc, scenario, rank, ranks=2)
    labels = describe(Path("sites.txt").read_text().split(), volproc.binary)
    assert len(labels) > 50
    sites = sorted(s for s in labels if WANTED.search(labels[s]) and (rank, s) not in tried)
    if SAMPLE != "all":  # Opening and closing through MPI-IO can take 30 s to give up.
        slow = re.compile("(open|close)_(session|handles)")
        sites = [site for site in sites if not slow.search(labels[site])]
        sites = random.Random(rank).sample(sites, min(int(SAMPLE), len(sites)))
    tried.update((rank, site) for site in sites if sweep.fail(labels[site], site=site))
    sweep.conclude(f"{scenario.__name__}, rank {rank}")


@pytest.mark.parametrize(
    ("scenario", "functions"),
    [
        (slices_to_pyramid, "format_of_input|file_is_folder"),
        (joined_to_imagej, "format_of_input"),
        (ome_tiffs, r"text_is_utf8|alloc < \w+_with_libtiff"),
    ],
)
def test_a_fault_does_not_pass_for_an_answer(volproc, scenario, functions):
    """A failed call must not seem to say that a file is foreign or corrupt, or a text not UTF-8."""
    sweep = Sweep(volproc, scenario)
    labels = describe(Path("sites.txt").read_text().split(), volproc.binary)
    sites = [site for site in labels if re.search(functions, labels[site])]
    for site in {tuple(site.split("-")[:2]): site for site in reversed(sites)}.values():
        sweep.fail(labels[site], site=site)
    sweep.conclude(scenario.__name__)
    assert sweep.tally["absorbed"] + sweep.tally["failed cleanly"] > 0


@pytest.mark.parametrize("scenario", [plain, compressed, codecs] if SAMPLE == "all" else [plain])
def test_each_read_may_fail(volproc, scenario):
    """One call of HDF5 makes many reads. No failed one may drop metadata, or crash H5Ocopy()."""
    sweep = Sweep(volproc, scenario)
    stride = 7 if SAMPLE != "all" and is_sanitized(volproc.binary) else 1
    for skip in itertools.count(0, stride):
        if not sweep.fail(f"read {skip}", call="pread", skip=skip):
            break
    sweep.conclude(f"{scenario.__name__}, reads")
    assert skip > 20
