"""Fails allocations and I/O calls one site at a time. No run may hang, crash, leak or mislead.

Each scenario tries a few seeded sites. VOLPROC_TEST_FAULTS=all tries every one, and
VOLPROC_TEST_FAULT_SITES keeps those whose description matches a regular expression.
"""

import collections
import os
import random
import re
import shutil
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest

from fault_scenarios import SCENARIOS
from faults import MARKER, errors, fault
from harness import read_dataset
from reference import assert_matches, evaluate

SAMPLE = os.environ.get("VOLPROC_TEST_FAULTS", "1")
WANTED = re.compile(os.environ.get("VOLPROC_TEST_FAULT_SITES", ""))
# MPI-IO keeps the cause to itself.
CAUSE = re.compile("Input/output error|memory|Resource temporarily unavailable|MPI-IO")
RANKS = 2


def describe(sites, binary):
    """Each site's call, and the functions and lines that led to it."""
    offsets = sorted({offset for site in sites for offset in site.split("-")[1:]})
    lines = subprocess.check_output(["addr2line", "-fspe", binary, *offsets], text=True)
    places = dict(zip(offsets, lines.splitlines(), strict=True))
    return {site: " < ".join(places.get(part, part) for part in site.split("-")) for site in sites}


def contents(path):
    """All of a file's objects and attributes, but for references, which differ from run to run."""

    def plain(value):
        return None if "reference" in repr(value) else np.asarray(value).tolist()

    with h5py.File(path) as file:
        names = ["/"]
        file.visit(names.append)
        found = {name: {key: plain(v) for key, v in file[name].attrs.items()} for name in names}
        for name in names:
            item = file[name]
            if isinstance(item, h5py.Group):
                found[name]["/"] = [(key, type(item.get(key, getlink=True))) for key in item]
            else:
                found[name]["/"] = plain(item[()]) if item.dtype == object else item[()].tobytes()
        return found, Path(path).read_bytes()[: file.userblock_size]


class Sweep:
    """Runs a scenario again and again from the same start."""

    def __init__(self, volproc, library, make_scenario, rank):
        Path("out").mkdir()
        scenario = make_scenario(volproc, library)
        shutil.copytree("out", "start")
        self.volproc, self.library, self.rank = volproc, library, rank
        self.arguments = [volproc.write_job(scenario.tables), *scenario.flags]
        self.run(list="sites.txt", status=0)
        self.sites = describe(Path("sites.txt").read_text().split(), volproc.binary)
        self.clean = {}
        for tables in scenario.members or [scenario.tables]:
            file = tables["output"]["file"]
            values = read_dataset(file, tables["input"]["dataset"])
            assert_matches(values, evaluate(tables, volproc.folder), file)
            self.clean[file] = contents(file)

    def run(self, status=None, **choice):
        MARKER.unlink(missing_ok=True)
        shutil.rmtree("out")
        shutil.copytree("start", "out")
        environment = fault(self.library, self.rank, **choice)
        return self.volproc.run(*self.arguments, ranks=RANKS, env=environment, status=status)

    def try_site(self, site):
        last = result = self.run(site=site)
        assert result.status in (0, 1, 2), result.stderr
        messages = [text for text in errors(result) if "outputs failed; mend" not in text]
        assert len(messages) == (result.status != 0), result.stderr
        assert all(CAUSE.search(text) for text in messages), messages
        # The report and the preview come after the commit. An empty folder has nothing to continue.
        if result.status != 0 and not all(map(os.path.exists, self.clean)) and os.listdir("out"):
            last = self.volproc.run(*self.arguments)
        if last.status == 0 and os.listdir("start"):
            assert last.report["outputs"][0]["blocks_resumed"] > 0, f"work was lost:\n{last.stderr}"
        for file, expected in self.clean.items():
            if result.status == 0 or os.listdir("out"):
                assert contents(file) == expected, f"{file} differs:\n{result.stderr}"
        if not MARKER.exists():
            return "not reached"  # Which thread or rank makes a call can vary.
        return "failed cleanly" if result.status else "absorbed"


@pytest.fixture(scope="module")
def tried():
    """Scenarios share most of their sites, and each is tried once on each rank."""
    return set()


@pytest.mark.parametrize("rank", range(RANKS))
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_each_call_may_fail(volproc, fault_library, tried, scenario, rank):
    sweep = Sweep(volproc, fault_library, scenario, rank)
    assert len(sweep.sites) > 50
    sites = sorted(s for s, text in sweep.sites.items() if WANTED.search(text))
    sites = [site for site in sites if (rank, site) not in tried]
    if SAMPLE != "all":
        sites = random.Random(rank).sample(sites, min(int(SAMPLE), len(sites)))
    print(f"\n{len(sites)} sites")

    tally = collections.Counter()
    for site in sites:
        try:
            outcome = sweep.try_site(site)
        except (AssertionError, OSError, pytest.fail.Exception) as failure:
            print(f"WRONG {site} {sweep.sites[site]}:\n{str(failure)[:4000]}\n", flush=True)
            outcome = "wrong"
        tally[outcome] += 1
        if outcome != "not reached":
            tried.add((rank, site))
    print(f"{scenario.__name__}, rank {rank}: {dict(tally)}")
    assert not tally["wrong"]
