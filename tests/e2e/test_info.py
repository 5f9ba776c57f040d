"""volproc info."""

import json
import re
from pathlib import Path

import h5py
import numpy as np

from harness import real_file, write_dataset
from reading import write_unknown_filter


def rows_of(result):
    rows = [re.split(r"  +", line) for line in result.stdout.splitlines() if line.startswith("/")]
    return {row[0]: row[1:] for row in rows}


def test_each_dataset_is_described(volproc):
    write_dataset("other.h5", np.zeros(3, "int8"))
    with h5py.File("in.h5", "w") as file:
        options = {"chunks": (1, 32, 64), "compression": "gzip", "shuffle": True}
        packed = file.create_dataset("t10/data", data=np.ones((4, 32, 64), ">u2"), **options)
        stored = f"{packed.id.get_storage_size()} B"
        file["t2/été"] = np.zeros((2, 3), bool)
        file["title"] = np.bytes_("tooth")
        file["linked"] = h5py.ExternalLink("other.h5", "/data")
        file["lost"] = h5py.ExternalLink("absent.h5", "/data")
        file["t2/up"] = file["/"]
    result = volproc.run("info", "in.h5")
    assert list(rows_of(result).items()) == [
        ("/linked", ["3", "int8", "contiguous", "-", "3 B", "3 B", "-> other.h5:/data"]),
        ("/lost", ["broken", "-> absent.h5:/data"]),
        ("/t2/été", ["2 x 3", "bool", "contiguous", "-", "6 B", "6 B"]),
        (
            "/t10/data",
            ["4 x 32 x 64", "uint16", "chunks 1 x 32 x 64", "shuffle, gzip", "16.0 KiB", stored],
        ),
        ("/title", ["scalar", "string", "contiguous", "-", "5 B", "5 B"]),
    ]
    lines = result.stdout.splitlines()
    assert lines[3].index("2 x 3") == lines[0].index("shape")
    assert result.stderr == ""


def test_what_a_job_could_not_read_is_warned_of(volproc):
    layout = h5py.VirtualLayout((2, 3), "uint8")
    layout[:] = h5py.VirtualSource("absent.h5", "data", (2, 3))
    with h5py.File("in.h5", "w") as file:
        file.create_virtual_dataset("virtual", layout)
    write_unknown_filter("in.h5", "filtered")
    result = volproc.run("info", "in.h5")
    assert rows_of(result)["/virtual"][2] == "virtual"
    assert rows_of(result)["/filtered"][3] == "filter 444"
    assert "absent.h5" in result.stderr and "HDF5_PLUGIN_PATH" in result.stderr


def test_a_bad_file_does_not_hide_the_others(volproc):
    Path("bad.h5").write_text("not HDF5")
    write_dataset("good.h5", np.zeros((2, 2)), "/a/b")
    result = volproc.run("info", "bad.h5", "good.h5", status=2)
    assert result.stderr.count("\n") == 1 and "'bad.h5' is not an HDF5 file" in result.stderr
    assert "names no dataset reads /a/b" in result.stdout


def test_json_has_numbers_for_numbers(volproc):
    options = {"chunks": (1, 3, 8), "maxshape": (4, 3, 8), "compression": "gzip", "shuffle": True}
    write_dataset("in.h5", np.ones((4, 3, 5), "uint16"), **options)
    with h5py.File("in.h5", "a") as file:
        file["data"].attrs["element_size_um"] = [2, 0.5, 0.25]
        file["title"] = np.bytes_("tooth")
        file["up"] = h5py.SoftLink("/nowhere")
        stored = file["data"].id.get_storage_size()
    listing = json.loads(volproc.run("info", "in.h5", "--json").stdout)
    data, title = listing["datasets"]
    assert (listing["file"], listing["format"]) == ("in.h5", "hdf5")
    assert listing["links"] == [{"name": "/up", "link": "/nowhere", "broken": True}]
    assert (data["shape"], data["dtype"], data["chunks"]) == ([4, 3, 5], "uint16", [1, 3, 8])
    assert (data["codecs"], data["bytes"]) == (["shuffle", "gzip"], 120)
    assert data["stored_bytes"] == stored
    assert [(axis["size"], axis["unit"]) for axis in data["axes"]] == [
        (size, "micrometer") for size in (2, 0.5, 0.25)
    ]
    assert (title["shape"], title["dtype"], title["chunks"]) == ([], "string", None)
    assert "(0.25 micrometer)" in volproc.run("info", "in.h5").stdout


def test_json_says_what_a_job_could_not_read(volproc):
    write_unknown_filter("in.h5", "filtered")
    listing = json.loads(volproc.run("info", "--json", "in.h5").stdout)
    assert listing["default"] == "/filtered"
    assert "HDF5_PLUGIN_PATH" in listing["datasets"][0]["error"]


def test_a_file_must_be_named(volproc):
    assert "volproc info FILE" in volproc.run("info", status=2).stderr


def test_every_real_file_of_another_format_is_listed_and_opens(volproc):
    for path in sorted(set(real_file("formats").iterdir()) - {real_file("formats/manifest.json")}):
        listing = json.loads(volproc.run("info", "--json", path).stdout)
        assert listing["format"].startswith("ome-") == path.name.startswith("ome"), path
        datasets = {dataset["name"]: dataset for dataset in listing["datasets"]}
        chosen = datasets[listing["default"]]
        assert chosen["error"] is None and len(chosen["axes"]) == len(chosen["shape"]) >= 2, path


def test_files_from_other_programs(volproc):
    names = ("bdv_mri-stack.h5", "blosc.h5", "matlab_array.mat")
    rows = rows_of(volproc.run("info", *map(real_file, names)))
    cells = ["27 x 226 x 186", "int16", "chunks 4 x 32 x 32", "scaleoffset, gzip"]
    assert rows["/t00000/s00/0/cells"][:4] == cells
    assert rows["/dset"][3] == "blosc"
    assert rows["/a2x2x2"][:3] == ["2 x 2 x 2", "float64", "compact"]
