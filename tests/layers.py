#!/usr/bin/env python3
"""Checks the rules of docs/developers/architecture.md that a compiler cannot.

Includes point down the layers and form no cycle. HDF5, MPI and CUDA stay in their folders. Only the
command line and src/process change the process. No two types have one name. Each breach is
printed on a line.
"""

import graphlib
import re
import sys
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FORMATS = [f"io/formats/{path.name}" for path in (ROOT / "io/formats").iterdir() if path.is_dir()]

# From the bottom up. A file may include its own folder, and those in the rows above it here.
LAYERS = [
    ["core", "include"],
    ["parallel"],
    ["kernels", "io/file", "io/codec"],
    ["io/resume"],
    ["io/array"],
    FORMATS,
    ["io/formats"],
    ["src/job"],
    ["src/steps"],
    ["src/plan"],
    ["src/report"],
    ["src/execute"],
    ["src/batch", "src/synth"],
    ["src/bench", "src/describe", "src/process"],
    ["src/library"],
    ["src/cli"],
]
LEVELS = {folder: level for level, row in enumerate(LAYERS) for folder in row}
PURE = ("src/job", "src/steps", "src/plan")

OWNERS = ("src/cli", "src/process")

# What code may appear only in certain folders.
CONFINED = [
    ("HDF5", r"<hdf5\.h>|\bhid_t\b|\bH5[A-Z]\w*\(", ("io/formats/hdf5",)),
    ("CUDA", r"<cuda\w*\.h>|\bcuda[A-Z]\w*\(", ("kernels/cuda",)),
    ("the environment", r"\b(setenv|unsetenv|putenv|mallopt)\(", OWNERS),
    ("signals", r"\b(signal|sigaction)\(", OWNERS),
    ("exiting", r"\b(exit|_exit|_Exit|MPI_Abort|MPI_Finalize|MPI_Init\w*)\(", OWNERS),
    ("printing", r"\b(printf|puts|putchar|perror)\(|\b(stdout|stderr)\b", OWNERS),
    ("MPI_COMM_WORLD", r"\bMPI_COMM_WORLD\b", OWNERS),
]


def read_sources():
    """Maps each source's path to its text."""
    paths = (
        path for top in {name.split("/")[0] for name in LEVELS} for path in (ROOT / top).rglob("*")
    )
    return {
        str(path.relative_to(ROOT)): path.read_text() for path in sorted(paths) if path.is_file()
    }


def layer_of(path):
    return max(
        (folder for folder in LEVELS if path.startswith(folder + "/")), key=len, default="io"
    )


def includes(text):
    return re.findall(r'^#include "(.+)"', text, re.MULTILINE)


def code_of(text):
    """The text without its comments and strings."""
    return re.sub(r'"(?:\\.|[^"\\\n])*"|//.*', "", text)


def may_include(layer, other):
    if layer in PURE and other.startswith(("io", "parallel")):
        return False
    if layer.startswith("src") and other.startswith("io/formats/"):
        return False  # A format is reached through the registry in io/formats.
    return layer == other or LEVELS.get(other, 0) < LEVELS.get(layer, len(LAYERS))


def check_layers(sources):
    for path, text in sources.items():
        if layer_of(path) not in LEVELS:
            yield f"{path} is in no layer"
        for header in includes(text):
            if not may_include(layer_of(path), layer_of(header)):
                yield f"{path} includes {header}, which is not below it"


def check_cycles(sources):
    """A source and its header count as one module."""
    needs = defaultdict(set)
    for path, text in sources.items():
        module = re.sub(r"\.(c|cpp|cu|h)$", "", path)
        needs[module] |= {header.removesuffix(".h") for header in includes(text)} - {module}
    while True:
        try:
            return graphlib.TopologicalSorter(needs).prepare()
        except graphlib.CycleError as error:
            cycle = error.args[1]
            needs[cycle[1]].remove(cycle[0])
            yield "a cycle of includes: " + " > ".join(reversed(cycle))


def check_confined(sources):
    for path, text in sources.items():
        for subject, pattern, folders in CONFINED:
            if not path.startswith(folders) and (found := re.search(pattern, code_of(text))):
                yield f"{path} has {found[0]}, but {subject} belongs to {' and '.join(folders)}"


def check_type_names(sources):
    definers = defaultdict(set)
    pattern = r"^\} (\w+);|^typedef .*\} (\w+);|^(?:template .*)?struct (\w+) \{"
    for path, text in sources.items():
        for names in re.findall(pattern, text, re.MULTILINE):
            definers["".join(names)].add(path)
    for name, paths in definers.items():
        # Each back end defines the opaque Queue of kernels/backend.h in its own way.
        if len(paths) > 1 and name != "Queue":
            yield f"the type {name} is defined in {' and '.join(sorted(paths))}"


def main():
    sources = read_sources()
    checks = [check_layers, check_cycles, check_confined, check_type_names]
    breaches = [breach for check in checks for breach in check(sources)]
    for breach in breaches:
        print(breach)
    return 1 if breaches else 0


if __name__ == "__main__":
    sys.exit(main())
