"""Options and fixtures: pytest tests/e2e --volproc PATH --backend cpu|cuda [--large]."""

import shutil
from collections import Counter
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness", "reference", "cases", "faults", "metadata_cases")

from harness import REPOSITORY, Volproc  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--volproc", default=str(REPOSITORY / "build/volproc"), help="the binary")
    parser.addoption("--backend", default="cpu", choices=["cpu", "cuda"])
    parser.addoption("--large", action="store_true", help="also run the tests marked large")
    parser.addoption("--half", action="store_true", help="run half of each test's cases")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--half"):
        return
    seen, kept, dropped = Counter(), [], []
    for item in items:
        test = item.nodeid.partition("[")[0]
        # Every second case would always miss one value of a parameter that has two. Those with an
        # even number of ones in their index (0, 3, 5, 6...) reach both.
        (dropped if seen[test].bit_count() % 2 else kept).append(item)
        seen[test] += 1
    config.hook.pytest_deselected(items=dropped)
    items[:] = kept


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and item.config.getoption("--backend") != "cuda":
        pytest.skip("needs a GPU: pass --backend cuda")
    if item.get_closest_marker("large") and not item.config.getoption("--large"):
        pytest.skip("needs gigabytes of memory and disk: pass --large")


@pytest.fixture(scope="session")
def backend(request):
    return request.config.getoption("--backend")


@pytest.fixture(scope="session")
def binary(request):
    given = request.config.getoption("--volproc")
    found = shutil.which(request.config.invocation_params.dir / given) or shutil.which(given)
    if not found:
        pytest.exit(f"no program at {given}: build it, or name it with --volproc", returncode=2)
    return Path(found).resolve()


@pytest.fixture
def volproc(binary, backend, tmp_path, monkeypatch):
    """Runs the program in an empty folder, which is also the test's working directory."""
    monkeypatch.chdir(tmp_path)
    with Volproc(binary, backend, tmp_path) as runner:
        yield runner


@pytest.fixture
def device_volproc(volproc, monkeypatch):
    """Runs codecs on the card under --backend cuda, and otherwise on the simulated GPU."""
    monkeypatch.setenv("VOLPROC_SIMULATE_GPU", "1")
    monkeypatch.setenv("VOLPROC_CODECS", "device")
    return volproc


@pytest.fixture(scope="module")
def module_volproc(binary, backend, tmp_path_factory):
    """For one run that several tests look at. Name its files as `module_volproc.folder / name`."""
    with Volproc(binary, backend, tmp_path_factory.mktemp("module")) as runner:
        yield runner
