"""The `python` step from file to file, and what makes it another job."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
from scipy import ndimage

from harness import REPOSITORY, assert_same_bits, job, random_data, read_dataset, write_dataset

TIGHT = {"host_memory": "200KiB", "device_memory": "200KiB", "threads": 1}
MODULE = """
import os
import numpy as np

def grow(block, file, gain=1):
    os.environ["CALLS"] = os.environ.get("CALLS", "") + "."
    if len(os.environ["CALLS"]) > 3 and os.environ.get("OMPI_COMM_WORLD_RANK") == "1":
        open(file[0]).close()
    padded = np.pad(block, [(1, 1), (0, 0), (0, 0)], "edge")
    return np.maximum(np.maximum(padded[2:], padded[:-2]), block) * gain
"""
GROW = {"op": "python", "call": "mine:grow", "halo": [1, 0, 0], "args": {"file": ["{beam}"]}}


def test_exception_ends_all_ranks_and_the_command_continues(python, volproc):
    data = random_data((60, 50, 60), "uint16")
    write_dataset("in.h5", data)
    Path("mine.py").write_text(MODULE)
    name = python.write_job(job([GROW, {"op": "flip", "axis": 1}], run=TIGHT))
    assert "`python -m volproc`" in volproc.run(name, status=2).stderr

    printed = python.command(name, ranks=2, status=1).stderr
    assert printed.count("volproc: error: ") == printed.count("Traceback") == 1
    assert 'mine.py", line 8, in grow' in printed and "FileNotFoundError" in printed
    Path("{beam}").touch()

    assert "--overwrite" in python.command(name, "--set", "step.1.args.gain=2", status=2).stderr
    Path("mine.py").write_text(MODULE.replace("edge", "reflect"))
    assert "--overwrite" in python.command(name, status=2).stderr
    Path("mine.py").write_text("# A comment changes nothing.\n" + MODULE)
    report = python.script(f"print(volproc.run('{name}')['outputs'][0]['blocks_resumed'])")
    assert int(report.stdout) > 0
    expected = ndimage.maximum_filter1d(data.astype("float32"), 3, 0)[:, ::-1]
    assert_same_bits(read_dataset("out.h5"), expected)

    with h5py.File("out.h5") as file:
        Path("again.toml").write_text(file["data"].attrs["volproc_job"])
    python.command("again.toml", "--set", "output.file=again.h5")
    assert_same_bits(read_dataset("again.h5"), expected)


def test_function_that_fails_at_once_can_be_mended(python):
    data = random_data((9, 10))
    write_dataset("in.h5", data)
    python.script(
        f"""
        import pytest
        job = {job([{"op": "python"}])} | {{"run": RUN}}
        job["step"][0]["call"] = lambda block: blok
        with pytest.raises(volproc.Failed) as caught:
            volproc.run(job)
        assert isinstance(caught.value.__cause__, NameError)
        job["step"][0]["call"] = lambda block: -block
        volproc.run(job)
        """
    )
    assert_same_bits(read_dataset("out.h5"), -data)


def test_earlier_blocks_are_written_during_a_call(python):
    write_dataset("in.h5", np.arange(1, 65, dtype="float32").repeat(1 << 16).reshape(64, 256, 256))
    python.script(
        f"""
        import os, time, numpy as np

        def await_last_block(block):
            if last := os.environ.get("LAST"):
                offset = (int(last) << 18) - 4
                while np.fromfile("out.raw.partial", "f4", 1, offset=offset).sum() != int(last):
                    time.sleep(0.001)
            os.environ["LAST"] = f"{{block.max():.0f}}"
            return block

        job = {job([{"op": "python", "whole": [1, 2]}], output="out.raw")}
        job["step"][0]["call"] = await_last_block
        job["run"] = RUN | {{"host_memory": "12MiB", "device_memory": "24MiB", "threads": 2}}
        (only,) = volproc.plan(job)["passes"]
        assert only["slots"] > 1 and only["blocks"] > only["slots"]
        volproc.run(job)
        """
    )


NOTEBOOK = """
import functools, logging, numpy as np
log, SIGMA, TABLE, NAMES = logging.getLogger("mine"), 2, np.arange(2000), {"a", "b", "c"}

class Model:
    def __init__(self): self.weights = [np.ones(3)]
    def __call__(self, block): return block + 3

@functools.cache
def helper(n): return n + 4

def make(offset, model=Model()):
    def step(block, gain=5):
        log.info("%s", NAMES)
        return [model(row) * SIGMA * TABLE[0] + helper(offset) for row in np.abs(block)]
    return functools.partial(step, gain=6)

function = make(7)
"""
EDITS = [("), 2,", "), 1,"), ("(2000)", "(2001)"), ("ones", "zeros"), ("abs", "sqrt")]
EDITS += [(text, text[:-1] + "8") for text in ("+ 3", "+ 4", "=5", "=6", "(7")]


def fingerprint_of(package, text):
    exec(text, names := {"__name__": "__main__"})
    return package._fingerprint.fingerprint(names["function"])


def test_fingerprint_follows_all_that_a_function_uses(package, package_environment):
    texts = [NOTEBOOK, *(NOTEBOOK.replace(*edit) for edit in EDITS)]
    assert len({fingerprint_of(package, text) for text in texts}) == len(texts)
    script = f"\n\n{NOTEBOOK}helper(1)\nimport volproc\n"
    script += "print(volproc._fingerprint.fingerprint(function))"
    environment = os.environ | package_environment
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert printed.strip() == fingerprint_of(package, NOTEBOOK)


HOLDERS = """
import collections, functools, threading, types, typing, numpy as np

def table(k):
    return np.where(np.arange(2000) == 1000, k, 0.0)  # No repr() shows the middle.

class Slots:
    __slots__ = ("gain",)

def with_gain(holder, k):
    holder.gain = k
    return holder

def function(block):
    return held
"""


@pytest.mark.parametrize(
    "text",
    [
        "held = with_gain(Slots(), {})",
        "held = with_gain(lambda: 0, {})",
        "held = table({}).take",
        "held = collections.deque([table({})]), threading.Event()",
        "held = types.MappingProxyType(dict(flat=table({})))",
        "held = np.random.default_rng({})",
        "held = np.ma.masked_equal([1, 2], {})",
        "from scipy.sparse import csr_array\nheld = csr_array([table({})])",
        "from scipy.interpolate import CubicSpline\nheld = CubicSpline(range(2000), table({}))",
        "class held:\n  gain = functools.cached_property(lambda self: {})",
        "class Model(typing.NamedTuple):\n  def gain(self): return {}\nheld = Model()",
    ],
)
def test_fingerprint_sees_into_objects(package, text):
    first, same, changed = (fingerprint_of(package, HOLDERS + text.format(k)) for k in (1, 1, 2))
    assert first == same != changed


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("text", ["held = model", "held = torch.jit.trace(model, torch.ones(3))"])
def test_fingerprint_sees_a_models_weights(package, text):
    pytest.importorskip("torch", reason="PyTorch is too large to install for one test")
    text = "import torch\ntorch.manual_seed({})\nmodel = torch.nn.Linear(3, 3)\n" + text
    first, same, changed = (fingerprint_of(package, HOLDERS + text.format(k)) for k in (1, 1, 2))
    assert first == same != changed


def run_recipe(python, name, input, data, **options):
    for file in name, "my_steps.py":
        shutil.copy(REPOSITORY / "jobs" / file, file)
    write_dataset(input, data)
    budgets = [f"--set=run.{side}_memory=1MiB" for side in ("host", "device")]
    python.command(name, *budgets, **options)


def test_top_hat_recipe(python):
    morphology = pytest.importorskip("skimage.morphology")
    data = random_data((40, 60, 70))
    run_recipe(python, "top-hat.toml", "volume.h5", data)
    assert_same_bits(read_dataset("spots.h5"), morphology.white_tophat(data, morphology.ball(2)))


@pytest.mark.gpu
def test_fft_recipe(python):
    pytest.importorskip("cupy")
    data = random_data((40, 90, 75), "uint16")
    run_recipe(python, "fft-filter.toml", "scan.h5", data, ranks=2)
    sigma = 1 / (2 * np.pi * 0.1)
    expected = np.fft.ifft2(ndimage.fourier_gaussian(np.fft.fft2(data), (0, sigma, sigma))).real
    np.testing.assert_allclose(read_dataset("filtered.h5"), expected, rtol=1e-5)


def test_warp_refuses_positions_from_a_function(python):
    write_dataset("in.h5", random_data((2, 8, 8)))
    source = {"places": {"steps": [{"op": "python", "call": "numpy:abs"}]}}
    tables = job([{"op": "warp", "source": "places"}], source=source)
    assert "a function of yours" in python.command("plan", tables, status=2).stderr


def test_units_are_not_passed_on_after_a_function(python):
    write_dataset("in.h5", random_data((4, 5), "uint16"))
    with h5py.File("in.h5", "a") as file:
        file["data"].attrs.update(units="counts", sample="tooth")
    python.command(python.write_job(job([{"op": "python", "call": "numpy:sqrt"}])))
    with h5py.File("out.h5") as file:
        assert "units" not in file["data"].attrs and file["data"].attrs["sample"] == "tooth"
