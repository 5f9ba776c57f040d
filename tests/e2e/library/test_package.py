"""volproc.run(), plan() and info(), each in a Python process of its own."""

import json
from pathlib import Path

import numpy as np
import pytest

from harness import assert_same_bits, job, random_data, read_dataset, write_dataset

FLIP = job([{"op": "flip", "axis": 0}])


@pytest.fixture
def data(python):
    volume = random_data((40, 50, 60))
    write_dataset("in.h5", volume)
    return volume


def test_run_plan_and_info(python, volproc, data):
    name = volproc.write_job(FLIP)
    result = python.script(
        f"""
        import ctypes, json, pathlib, signal, threading, h5py, pytest

        def process():
            environ = ctypes.POINTER(ctypes.c_char_p).in_dll(ctypes.CDLL(None), "environ")
            lines = pathlib.Path("/proc/self/status").read_text().splitlines()
            masks = [int(line[7:], 16) % 2**31 for line in lines if line[:6] in "SigCgt SigIgn"]
            variables = iter(map(environ.__getitem__, range(9999)).__next__, None)
            return sorted(variables), masks, signal.getsignal(signal.SIGINT)

        before, shares = process(), []
        with h5py.File("in.h5") as held:
            contents = volproc.info(pathlib.Path("in.h5"))
            print(json.dumps([volproc.plan("{name}", ranks=3), contents]))
            report = volproc.run("{name}", progress=lambda label, share: shares.append(share))
            assert held["data"].shape == tuple(report["outputs"][0]["shape"])
        assert shares[0] == 0 and shares[-1] == 1
        with pytest.raises(volproc.Refused, match="out.h5"):
            volproc.run("{name}")
        changes = {{"step.1.axis": 2, "output.file": pathlib.Path('é "2".h5')}}
        thread = threading.Thread(target=volproc.run, args=({FLIP} | {{"run": RUN}}, changes))
        thread.start()
        thread.join()
        open("in_bad.h5", "w").close()
        with pytest.raises(volproc.Failed, match="(?s)in_bad.h5.*1 of 2") as caught:
            volproc.run("{name}", {{"input.file": "in*.h5", "output.file": "new_{{stem}}.h5"}})
        assert [output["status"] for output in caught.value.report["outputs"]] == ["done", "failed"]
        assert process() == before
        """
    )
    assert result.stderr == ""
    plan, contents = json.loads(result.stdout)
    assert plan == json.loads(volproc.run("plan", name, "--json", "--ranks", 3).stdout)
    assert contents == json.loads(volproc.run("info", "in.h5", "--json").stdout)
    assert_same_bits(read_dataset("out.h5"), data[::-1])
    assert_same_bits(read_dataset('é "2".h5'), data[..., ::-1])


def test_long_lists_and_names_that_are_not_utf8(python):
    names = [f"./row.{number}.csv" for number in range(300)]
    for number, name in enumerate(names):
        Path(name).write_text(f"{number} 1")
    python.script(
        f"""
        job = {job([], output="listed.raw")} | {{"run": RUN}}
        job["input"] = {{"file": {names}, "join": "concatenate"}}
        volproc.run(job)
        volproc.run(job, {{"input.file": {names[::-1]}, "output.file": "\\udce9.raw"}})
        """
    )
    assert np.fromfile("listed.raw")[::2].tolist() == list(range(300))
    assert np.fromfile("\udce9.raw")[::2].tolist() == list(range(300))[::-1]


@pytest.mark.parametrize("key", ["call", "args", "args.options.gain"])
def test_override_that_would_keep_or_lose_an_object_is_refused(package, key):
    own = {"op": "Python", "call": abs, "args": {"options": {"size": (3, 3)}}}
    with pytest.raises(package.Refused, match="hold Python objects"):
        package.plan(job([own]), {f"step.1.{key}": 1})


@pytest.mark.parametrize("is_first", [True, False])
def test_beside_h5py_and_mpi4py(python, data, is_first):
    pytest.importorskip("mpi4py")
    others = "import h5py\nfrom mpi4py import MPI\n"
    ours = f"import volproc\njob = {FLIP} | {{'run': {{'backend': '{python.backend}'}}}}\n"
    ours += "assert volproc.run(job)['ranks'] == 3\n"
    rest = """
pair = MPI.COMM_WORLD.Split(MPI.COMM_WORLD.rank > 0)
if pair.size == 2:
    assert volproc.run(job, {"output.file": "pair.h5"}, comm=pair)["ranks"] == 2
    assert h5py.File("pair.h5")["data"].shape == (40, 50, 60)
    mine = job | {"output": {"file": f"own{pair.rank}.h5"}}
    for arguments in [mine], [job, {"output.file": mine["output"]["file"]}], [job, {}, pair.rank]:
        try:
            volproc.run(*arguments, comm=pair)
        except volproc.Refused as error:
            assert "different jobs" in str(error)
        else:
            raise AssertionError(arguments)
    volproc.run(mine, comm=MPI.COMM_SELF)
assert MPI.COMM_WORLD.allreduce(1) == 3
"""
    python.run("-c", (ours + others if is_first else others + ours) + rest, ranks=3, report=False)
    for name in "out.h5", "pair.h5", "own0.h5", "own1.h5":
        assert_same_bits(read_dataset(name), data[::-1], name)


def test_child_that_is_forked_during_a_call_does_not_hang(python, data):
    python.script(
        f"""
        import multiprocessing, pytest

        def in_child(function, *arguments):
            with multiprocessing.get_context("fork").Pool(1) as pool:
                return pool.apply(function, arguments)

        def ask_child(block):
            with pytest.raises(volproc.Refused, match="forked"):
                in_child(volproc.info, "in.h5")
            return block

        # A child cannot use its parent's CUDA, so the back end is fixed.
        own = {{"op": "python", "call": ask_child}}
        volproc.run({FLIP} | {{"step": [own], "run": {{"backend": "cpu"}}}})
        assert in_child(volproc.info, "out.h5") == volproc.info("out.h5")
        """
    )


def test_signals_stop_a_run_in_order(python, data):
    python.script(
        f"""
        import os, signal, sys, time, pytest

        # Tests that a shell starts in the background inherit an ignored SIGINT.
        signal.signal(signal.SIGINT, signal.default_int_handler)

        def interrupt(block):
            time.sleep(0.03 if "SIGNAL" in os.environ else 0)
            if os.environ.get("SIGNAL") == "now":
                os.environ["SIGNAL"] = "sent"
                os.kill(os.getpid(), signal.SIGINT)
            return -block

        budgets = {{"host_memory": "160KiB", "device_memory": "160KiB"}}
        job = {FLIP} | {{"step": [{{"op": "python", "call": interrupt}}], "run": RUN | budgets}}
        os.environ["SIGNAL"] = "now"
        with pytest.raises(volproc.Stopped):
            volproc.run(job)
        del os.environ["SIGNAL"]
        assert volproc.run(job)["outputs"][0]["blocks_resumed"] > 0

        # The program's own handler raises while the library waits to open a pipe.
        os.mkfifo("late.toml")
        signal.signal(signal.SIGUSR1, lambda *_: sys.exit(7))
        signal.siginterrupt(signal.SIGUSR1, False)
        text = "input.file = 'in.h5'\\\\noutput.file = 'late.h5'"
        os.system(f'(exec >late.toml; kill -USR1 {{os.getpid()}}; printf "{{text}}") &')
        with pytest.raises(SystemExit, match="7"):
            volproc.run("late.toml", {{"run": RUN}})
        """
    )
    assert_same_bits(read_dataset("out.h5"), -data)


def test_full_disk_is_an_exception(python, data):
    python.script(
        f"""
        import resource, pytest

        job = {FLIP} | {{"run": RUN}}
        volproc.run(job, {{"output.file": "first.h5"}})
        usual = resource.getrlimit(resource.RLIMIT_FSIZE)
        for limit in 600, 100_000:
            resource.setrlimit(resource.RLIMIT_FSIZE, (limit, usual[1]))
            for storage in {{}}, {{"output.compression": "gzip", "output.file": "packed.h5"}}:
                with pytest.raises(volproc.Error, match="too large|limit"):
                    volproc.run(job, storage)
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
        volproc.run(job)
        """
    )
    assert_same_bits(read_dataset("out.h5"), data[::-1])


def test_progress_bar_appears_after_a_second_and_is_cleared(package, monkeypatch, capsys):
    clock = iter([0, 0.5, 2, 3])
    monkeypatch.setattr(package._progress, "time", type("Clock", (), {"monotonic": clock.__next__}))
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    display = package._progress.ProgressDisplay()
    for event, share in (0, 0.25), (1, 0.3), (1, 0.5), (2, 1):
        display(event, "out.h5", share)
    bar = "out.h5 [##########..........]  50%, 4 s left"
    assert capsys.readouterr().err == f"\r{bar}\r{' ' * len(bar)}\r"
