"""`python -m volproc` is the volproc command, with `python` steps."""

import ctypes
import os
import sys

from ._native import library
from ._session import Session


def main() -> int:
    words = [b"volproc", *map(os.fsencode, sys.argv[1:])]
    argv = (ctypes.c_char_p * (len(words) + 1))(*words)
    with Session() as session:
        status: int = library.volproc_main(session.handle, len(words), argv)
    return status


if __name__ == "__main__":
    sys.exit(main())
