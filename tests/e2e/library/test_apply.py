"""volproc.apply() on arrays of the host and of a device."""

import concurrent.futures
import ctypes
import dataclasses
import functools
import warnings

import numpy as np
import pytest
from scipy import ndimage

from cases import expected_of, step
from harness import assert_same_bits, random_data
from random_jobs import random_cases
from reference import assert_matches

TIGHT = {"host_memory": "96KiB", "device_memory": "96KiB", "threads": 2}


@pytest.fixture(params=["host", "streamed", "device"])
def apply(request, package, backend, monkeypatch):
    """Takes and gives NumPy arrays. Without a card, the simulated GPU stands in for one."""
    place = request.param
    if place != "host" and backend == "cpu":
        monkeypatch.setenv("VOLPROC_SIMULATE_GPU", "1")
    monkeypatch.setenv("VOLPROC_POISON", "1")
    run = {"backend": backend, **(TIGHT if place == "streamed" else {})}
    if place == "device" and backend == "cpu":
        monkeypatch.setattr(package._kinds.NUMPY, "place", lambda _: package._native.Place(True))
    if place != "device" or backend == "cpu":
        return lambda *arguments, **options: package.apply(*arguments, run=run, **options)
    cupy = pytest.importorskip("cupy")

    def on_card(array, *arguments, **options):
        """The array on the card has the same strides."""
        array = np.require(array, array.dtype.newbyteorder("="), "A")
        first, end = np.lib.array_utils.byte_bounds(array)
        memory = cupy.asarray(np.frombuffer(ctypes.string_at(first, end - first), "uint8"))
        start = memory.data + (array.ctypes.data - first)
        same = cupy.ndarray(array.shape, array.dtype, start, array.strides)
        return package.apply(same, *arguments, **options).get()

    return on_card


def with_sources(case):
    """A case's steps with sources in place of datasets, or None if it needs more of a file."""
    if case.input or case.sources or case.output.get("missing") is not None:
        return None
    if any("where" in keys or "file" in keys for keys in case.steps):
        return None
    steps = [
        {("source" if key == "dataset" else key): value for key, value in keys.items()}
        for keys in case.steps
    ]
    names = {keys["source"]: f"s{i}" for i, keys in enumerate(steps) if "source" in keys}
    steps = [keys | {"source": names.get(keys.get("source"))} for keys in steps]
    datasets = {name.lstrip("/"): data for name, data in case.datasets.items()}
    return steps, {name: datasets[path.lstrip("/")] for path, name in names.items()}


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_random_steps_give_scipys_values(apply, tmp_path):
    count = 0
    for case in random_cases(7000, 120):
        if arguments := with_sources(case):
            dtype = case.output.get("dtype")
            plain = dataclasses.replace(case, output={"dtype": dtype} if dtype else {})
            result = apply(case.data, *arguments, dtype=dtype)
            assert_matches(result, expected_of(plain, tmp_path), str(case))
            count += 1
    assert count >= 30


VIEWS = {
    "reversed": lambda a: a[::-1, :, ::-2],
    "fortran": np.asfortranarray,
    "broadcast": lambda a: np.broadcast_to(a[:, :1], a.shape),
    "big-endian": lambda a: a.astype(">f4"),
    "unaligned": lambda a: np.frombuffer(b"." + a.tobytes(), a.dtype, offset=1).reshape(a.shape),
}


@pytest.mark.parametrize("name", VIEWS)
def test_strided_and_read_only_arrays(apply, name):
    data = VIEWS[name](random_data((20, 41, 70)))
    data.flags.writeable = False
    before = data.copy()
    result = apply(data, [step("median_filter", size=3), step("take", axis=0, indices=[9, 2, 3])])
    assert_same_bits(result, ndimage.median_filter(before, 3)[[9, 2, 3]])
    assert_same_bits(data, before)


def test_sources_and_types(apply):
    data, flat = random_data((6, 30, 40), "uint16"), random_data((30, 40), seed=1)
    result = apply(data, [step("formula", text="v / flat")], {"flat": flat}, np.float64)
    np.testing.assert_allclose(result, data / flat.astype("float64"), rtol=1e-15)
    assert_same_bits(apply(data > 9000, step("flip", axis=1)), (data > 9000)[:, ::-1])
    assert_same_bits(apply(data, step("max", axis=[0, 1, 2])), np.asarray(data.max()))


@pytest.mark.parametrize("mode", ["constant", "mirror"])
def test_warp_and_shifts_from_sources(apply, mode):
    data, shifts = random_data((5, 40, 50)), random_data((5, 2), seed=1) / 20
    places = np.indices((30, 60), "float32") + random_data((2, 30, 60), seed=2) / 30
    steps = [step("warp", source="places", mode=mode), step("shift", source="by", mode="nearest")]
    warped = [ndimage.map_coordinates(frame, places, order=1, mode=mode) for frame in data]
    expected = [ndimage.shift(*pair, order=1, mode="nearest") for pair in zip(warped, shifts)]
    result = apply(data, steps, {"places": places, "by": shifts})
    np.testing.assert_allclose(result, expected, atol=1e-2)


@pytest.mark.parametrize("before", [[], [step("multiply", value=2)]])
def test_percentiles(apply, before):
    data = random_data((30, 40, 50))[:, ::2]
    result = apply(data, [*before, step("rescale", percentiles=[5, 90], to=[0, 1])])
    low, high = np.percentile(data, [5, 90])
    np.testing.assert_allclose(result, np.clip((data - low) / (high - low), 0, 1), atol=1e-6)


def test_python_step_between_others(apply):
    data, kernel = random_data((21, 40, 50), "int16"), np.ones((3, 1, 5), bool)

    def spoil_and_dilate(block, footprint):
        assert block.dtype == np.float32 and block.flags.c_contiguous
        result = ndimage.maximum_filter(block, footprint=footprint)
        block[...] = 0
        return result

    own = step("python", call=spoil_and_dilate, halo=[1, 0, 2], args={"footprint": kernel})
    steps = [step("flip", axis=2), own, step("transpose", axes=[1, 0, 2]), step("add", value=1)]
    result = apply(data, [*steps, step("crop", region="::3, 4:, :")])
    expected = ndimage.maximum_filter(data[..., ::-1].astype("float32"), footprint=kernel)
    assert_same_bits(result, expected.transpose(1, 0, 2)[::3, 4:] + 1)


def test_function_that_bears_the_name_of_another(package):
    data = random_data((4, 5))
    doubled = functools.wraps(np.round)(lambda block: 2 * block)
    name = f"{doubled.__module__}:{doubled.__qualname__}"
    result = package.apply(data, [step("python", call=doubled), step("python", call=name)])
    assert_same_bits(result, np.round(2 * data))


def test_python_step_gets_whole_axes(apply):
    data = random_data((50, 30, 60))
    result = apply(data, step("python", call=lambda block: np.sort(block, 0), whole=0))
    assert_same_bits(result, np.sort(data, 0))


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda block: block[1:], "returned the shape"),
        (lambda block: None, "returned a NoneType"),
        (lambda block: block * 1j, "returned complex64"),
        (lambda block: {}["flat"], 'test_apply.py", line'),
    ],
)
def test_python_step_that_fails(package, apply, function, words):
    with pytest.raises(package.Failed, match=words):
        apply(random_data((4, 5)), step("python", call=function))


@pytest.mark.parametrize(
    ("data", "steps", "words"),
    [
        (np.zeros(3, complex), [], "no complex128"),
        (np.zeros((1,) * 7), [], "up to 6 axes"),
        (np.zeros((2, 0)), [], "is empty"),
        (np.ma.masked_less([1, 2], 2), [], "mask"),
        (np.zeros(3), [step("flip", axis=0), step("flop")], "steps:2: unknown op 'flop'"),
        (np.zeros(3), [step("add", file="flat.h5")], "among the sources"),
        (np.zeros(3), [step("add", value=object())], "cannot hold"),
        (np.zeros(3), [step("python", call="absent:f")], "No module named 'absent'"),
        (np.zeros(3), [step("python", call=abs, arrays="cupy")], "runs on the CPU"),
    ],
)
def test_refusals(package, data, steps, words):
    with pytest.raises(package.Refused, match=words):
        package.apply(data, steps, run={"backend": "cpu"})


def test_warnings_are_pythons_and_point_at_the_caller(package):
    arguments = np.array([1.0, 300.0]), [], None, "uint8"
    with pytest.warns(package.VolprocWarning, match="1 saturated") as caught:
        assert package.apply(*arguments).tolist() == [1, 255]
    assert [warning.filename for warning in caught] == [__file__]
    with warnings.catch_warnings(action="error"), pytest.raises(package.VolprocWarning):
        package.apply(*arguments)


def test_threads_apply_side_by_side(package):
    volumes = [random_data((8, 30, 30), seed=seed) for seed in range(8)]
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda v: package.apply(v, step("minimum_filter", size=3)), volumes)
    for volume, result in zip(volumes, results):
        assert_same_bits(result, ndimage.minimum_filter(volume, 3))


@pytest.mark.gpu
def test_cupy_array_is_used_in_the_order_of_its_stream(package):
    cupy = pytest.importorskip("cupy")
    data = random_data((64, 256, 256))
    wait = cupy.RawKernel(
        'extern "C" __global__ void f() { for (long t = clock64(); clock64() < t + 4e8;); }', "f"
    )
    steps = [step("maximum_filter", size=3), step("python", call=cupy.negative, arrays="cupy")]
    ready = cupy.asarray(data)
    with cupy.cuda.Stream(non_blocking=True) as stream:
        late = cupy.zeros_like(ready)
        package.apply(late[::-1, :, ::2], steps)  # Loading a kernel may wait for the card.
        cupy.cuda.Device().synchronize()
        wait((1,), (1,), ())
        late[...] = ready
        result = package.apply(late[::-1, :, ::2], steps)
        assert not stream.done
        assert_same_bits(result.get(), -ndimage.maximum_filter(data[::-1, :, ::2], 3))


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_torch_tensors(package, device):
    torch = pytest.importorskip("torch", reason="PyTorch is too large to install for one test")
    data, flat = random_data((6, 30, 40)), random_data((30, 6), seed=1)
    tensor = torch.tensor(data, device=device, requires_grad=True).permute(2, 1, 0)
    result = package.apply(tensor, step("add", source="flat"), {"flat": flat}, torch.float32)
    assert result.device == tensor.device
    assert_same_bits(result.cpu().numpy(), data.T + flat)
