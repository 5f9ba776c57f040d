"""From names to datasets: links, defaults, patterns and joins."""

import os

import h5py
import numpy as np

from harness import random_data, write_dataset
from reading import Input, check_errors, check_reads, refusal

DATA = random_data((6, 11, 13), "uint16")
OTHER = random_data((6, 11, 13), "uint16", seed=1)


def write_file(path, objects, attributes=None):
    with h5py.File(path, "a") as file:
        file.update(objects)
        for name, values in (attributes or {}).items():
            file[name].attrs.update(values)


def test_links_are_resolved_from_the_file_that_holds_them(volproc):
    write_dataset("scan/raw/data.h5", DATA, "/entry/data", chunks=(2, 5, 5), compression="gzip")
    write_dataset("scan/plain.h5", DATA)
    for decoy in ("data.h5", "raw/data.h5", "scan/data.h5"):
        write_dataset(decoy, OTHER, "/entry/data")
    write_file("scan/raw/hop.h5", {"data": h5py.ExternalLink("data.h5", "/entry/data")})
    links = {
        "external": h5py.ExternalLink("raw/data.h5", "/entry/data"),
        "chain": h5py.ExternalLink("raw/hop.h5", "/data"),
        "group": h5py.ExternalLink("raw/data.h5", "/entry"),
        "moved": h5py.ExternalLink("/gone/plain.h5", "/data"),
        "soft": h5py.SoftLink("/chain"),
    }
    write_file("scan/in.h5", links)
    os.symlink("scan/in.h5", "alias.h5")
    names = ["external", "chain", "/group/data", "moved", "soft", "//group/./data/"]
    inputs = [Input("scan/in.h5", name) for name in names] + [Input("alias.h5", "moved")]
    check_reads(volproc, [(input, DATA) for input in inputs], split=False)


def test_one_file_under_two_names(volproc):
    write_dataset("scan1/in.h5", DATA, chunks=(2, 5, 5))
    os.mkdir("scan2")
    os.link("scan1/in.h5", "scan2/in.h5")
    check_reads(volproc, [(Input("scan*/in.h5", join="stack"), np.stack([DATA] * 2))], split=False)


def test_a_link_with_two_meanings_is_refused(volproc):
    write_dataset("scan/data.h5", DATA)
    write_dataset("data.h5", OTHER)
    write_file("scan/in.h5", {"data": h5py.ExternalLink("data.h5", "/data")})
    os.mkdir("links")
    os.symlink("../scan/in.h5", "links/in.h5")
    assert "scan/data.h5" in refusal(volproc, Input("links/in.h5"))


def test_wrong_names_and_broken_links(volproc):
    write_dataset("other.h5", DATA)
    objects = {
        "entry/volume": DATA,
        "entry/angle": np.zeros(6),
        "lost": h5py.ExternalLink("absent.h5", "/data"),
        "renamed": h5py.ExternalLink("other.h5", "/gone"),
        "dangling": h5py.SoftLink("/nowhere"),
        "circle": h5py.SoftLink("/circle"),
    }
    write_file("in.h5", objects)
    words = {
        "/entry/data": ["/entry/volume (6 x 11 x 13, uint16)", "/entry/angle (6, float64)"],
        "/no/such/group": ["/entry/volume"],
        "/entry": ["a group", "/entry/volume"],
        "/entry/volume/below": ["no dataset"],
        "/entry/*": ["join"],
        "/lost": ["absent.h5", "missing"],
        "/renamed": ["other.h5:/gone"],
        "/dangling": ["/nowhere"],
        "/circle": ["/circle"],
    }
    check_errors(volproc, [(Input("in.h5", name), ["in.h5", *w]) for name, w in words.items()])


def test_the_dataset_may_be_left_out(volproc):
    two = {"entry/plot/counts": DATA, "entry/plot/errors": OTHER}
    write_file("only.h5", {"a/b": DATA, "angle": np.zeros(6), "title": "text", "count": 3})
    write_file("linked.h5", {"a": DATA, "b": h5py.SoftLink("/a")})
    write_file("master.h5", {"a": h5py.ExternalLink("only.h5", "/a/b")})
    for name, text in (("nexus.h5", str), ("fixed.h5", np.bytes_)):
        chain = {"/": ("default", "entry"), "entry": ("default", "plot")}
        chain["entry/plot"] = ("signal", "counts")
        write_file(name, two, {group: {key: text(to)} for group, (key, to) in chain.items()})
    circle = {"/": {"default": "/a"}, "a": {"default": "/b"}, "b": {"default": "/a"}}
    write_file("circle.h5", {"a/data": DATA, "b/count": 1}, circle)
    names = ["only", "linked", "master", "nexus", "fixed", "circle"]
    check_reads(volproc, [(Input(f"{name}.h5", None), DATA) for name in names], split=False)


def test_no_dataset_is_guessed(volproc):
    write_file("two.h5", {"a": DATA, "b": OTHER})
    write_file("none.h5", {})
    write_file("broken.h5", {"mask": DATA[0], "data": h5py.ExternalLink("absent.h5", "/data")})
    write_file("group.h5", {"mask": DATA[0], "entry": h5py.ExternalLink("two.h5", "/")})
    write_file("complex.h5", {"wave": DATA.astype("complex64"), "angle": np.zeros(6)})
    words = {
        "two": ["`dataset`", "/a (", "/b ("],
        "none": ["no datasets"],
        "broken": ["/data (broken)"],
        "group": ["/entry (linked)"],
        "complex": ["/wave", "compound"],
    }
    check_errors(volproc, [(Input(f"{name}.h5", None), w) for name, w in words.items()])


def test_joins_in_natural_order(volproc):
    scans = random_data((11, 4, 30, 50), "uint16")
    with h5py.File("master.h5", "w") as master:
        for n, scan in enumerate(scans):
            storage = {"chunks": (1, 30, 50), "compression": "gzip"} if n % 2 else {}
            write_dataset(f"scan{n}.h5", scan.astype(">u2" if n % 3 else "<u2"), **storage)
            master[f"entry/data_{n:06}"] = h5py.ExternalLink(f"scan{n}.h5", "/data")
            master[f"t{n}/cells"] = scan[: n % 4]
            master[f"time{n}"] = float(n)
    write_file("both1.h5", {"a": scans[0], "b": scans[1]})
    write_file("both2.h5", {"a": scans[2], "b": scans[3]})
    uneven = np.concatenate([scan[: n % 4] for n, scan in enumerate(scans)])
    expected = [
        (Input("scan*.h5", join="stack"), scans),
        (Input("scan*.h5", None, "concatenate"), np.concatenate(scans)),
        (Input("scan3.h5", join="stack"), scans[3:4]),
        (Input("master.h5", "/entry/data_*", "concatenate"), np.concatenate(scans)),
        (Input("master.h5", "/t*/cells", "concatenate"), uneven),
        (Input("master.h5", "/time*", "stack"), np.arange(11.0)),
        (Input("both?.h5", "[ab]", "stack"), scans[:4]),
    ]
    check_reads(volproc, expected)


def test_joins_that_would_be_wrong_are_refused(volproc):
    objects = {
        "shape1": DATA,
        "shape2": DATA[:5],
        "type1": DATA,
        "type2": DATA.astype("int16"),
        "labels1": np.zeros(3, h5py.enum_dtype({"air": 0, "bone": 1})),
        "labels2": np.zeros(3, h5py.enum_dtype({"bone": 0, "air": 1})),
        "data_1": DATA,
        "data_2": h5py.ExternalLink("absent.h5", "/data"),
        "six": np.zeros((1,) * 6),
    }
    write_file("in.h5", objects)
    words = {
        "shape*": ["6 x 11 x 13", "5 x 11 x 13"],
        "type*": ["uint16", " int16"],
        "labels*": ["differ in labels"],
        "data_*": ["absent.h5"],
        "six": ["6 axes"],
        "nothing*": ["no dataset", "/shape1"],
    }
    check_errors(volproc, [(Input("in.h5", name, "stack"), w) for name, w in words.items()])
