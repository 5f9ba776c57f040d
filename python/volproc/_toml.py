"""Writes Python's values as TOML, which is how jobs reach the library."""

import json
import os
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from ._errors import Refused

JSON = json.JSONEncoder(ensure_ascii=False)
NOT_UTF8 = re.compile("[\udc80-\udcff]")  # How Python holds such bytes of a file's name.


def quote(text: str) -> str:
    return JSON.encode(text).replace("\x7f", "\\u007f")


def pairs(table: Mapping[str, Any]) -> list[str]:
    """A key whose value is None is left out."""
    return [f"{quote(str(k))} = {value_text(v)}" for k, v in table.items() if v is not None]


def value_text(value: Any) -> str:
    if isinstance(value, str):
        return quote(value)
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int):
        # TOML stops short of uint64, so jobs take such numbers in quotes.
        return str(int(value)) if value < 1 << 63 else f'"{value}"'
    if isinstance(value, float):
        return repr(float(value))
    if isinstance(value, list | tuple | range):
        return f"[{', '.join(map(value_text, value))}]"
    if isinstance(value, Mapping):
        return f"{{{', '.join(pairs(value))}}}"
    if isinstance(value, os.PathLike):
        return quote(os.fsdecode(value))
    if isinstance(value, np.dtype) or (isinstance(value, type) and issubclass(value, np.generic)):
        return quote(np.dtype(value).name)
    raise Refused(f"a job cannot hold {value!r:.80}; use numbers, text, paths, lists and dicts")


def override_text(key: str, value: Any) -> str:
    """What --set takes. It reads whatever is not TOML as plain text, quotes and all, so a name
    that is not UTF-8 goes without them."""
    text = value_text(value)
    if isinstance(value, str | os.PathLike) and NOT_UTF8.search(text):
        text = os.fsdecode(value)
    return f"{key}={text}"


def survives(value: Any) -> bool:
    """Whether a value comes back from TOML as it was, and of the same type."""
    if type(value) is list:
        return all(map(survives, value))
    if type(value) is dict:
        return all(type(key) is str and survives(item) for key, item in value.items())
    if type(value) is str:
        return value.isprintable()
    return type(value) in (bool, float) or (type(value) is int and abs(value) < 1 << 63)


def job_text(job: Mapping[str, Any]) -> str:
    """Each step gets a line of its own, so that the line in a message tells which is meant."""
    steps = job.get("step")
    if not isinstance(steps, list | tuple):
        return "\n".join(pairs(job))
    lines = ",\n".join(map(value_text, steps))
    return "\n".join([f"step = [{lines}]", *pairs({**job, "step": None})])
