"""One call's session of the library, with the callbacks through which C reaches Python."""

import contextlib
import functools
import itertools
import json
import logging
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from typing import Any, Self

from . import _native as native
from ._errors import ERROR_OF_STATUS, VolprocWarning
from ._fingerprint import fingerprint
from ._native import decode, library
from ._progress import ProgressDisplay
from ._steps import Function, explain, import_function, run_on_block

Progress = bool | Callable[[str, float], object]

# C knows these objects by number. So the callbacks themselves, which are slow to make, are shared.
SESSIONS: dict[int, "Session"] = {}
STEPS: dict[int, tuple["Session", Function]] = {}
NUMBERS = itertools.count(1)


class Session:
    def __init__(self, progress: Progress = False, is_resumable: bool = True) -> None:
        self.is_resumable = is_resumable  # If not, no function needs its costly fingerprint.
        self.functions: dict[str, Function] = {}  # By the names that a dict's steps now have.
        self.progress = ProgressDisplay() if progress is True else progress
        self.failures: list[str] = []  # Of a batch's outputs.
        self.cause: BaseException | None = None  # What a step has raised.
        self.pending: BaseException | None = None  # What another callback has raised.
        self.is_interrupted = self.is_in_step = False
        self.step_numbers: list[int] = []
        self.number = next(NUMBERS)
        callbacks = native.Callbacks(self.number, on_log, on_progress, on_cancel, on_import)
        self.handle = library.volproc_open(callbacks)
        if not self.handle:
            raise MemoryError
        SESSIONS[self.number] = self

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        library.volproc_close(self.handle)
        del SESSIONS[self.number]
        for number in self.step_numbers:
            del STEPS[number]

    def call(self, function: Callable[..., int], *arguments: object) -> Any:
        """Calls the library, and gives its JSON, if any, or raises its error."""
        status = function(self.handle, *arguments)
        if self.pending:
            raise self.pending
        text = library.volproc_json(self.handle)
        result = json.loads(text) if text else None
        if status == 0:
            return result
        lines = [*self.failures, decode(library.volproc_message(self.handle))]
        error = ERROR_OF_STATUS[status]("\n".join(lines))
        error.report = result
        raise error from self.cause

    @contextlib.contextmanager
    def stopping_on_interrupt(self) -> Iterator[None]:
        """Ctrl-C asks the work to stop. A program's own handlers stay, and may raise to do so."""
        if threading.current_thread() is not threading.main_thread():
            yield
            return
        has_default = signal.getsignal(signal.SIGINT) is signal.default_int_handler
        if has_default:
            signal.signal(signal.SIGINT, self.note_interrupt)
        usual_hook = sys.unraisablehook
        sys.unraisablehook = functools.partial(self.note_unraisable, usual_hook)
        try:
            yield
        finally:
            sys.unraisablehook = usual_hook
            if has_default:
                signal.signal(signal.SIGINT, signal.default_int_handler)
        if self.is_interrupted:  # It came too late to stop the work, but must not be lost.
            raise KeyboardInterrupt

    def note_unraisable(self, usual_hook: Callable[[Any], object], event: Any) -> None:
        """A signal's handler runs as a callback begins, before that can catch what it raises."""
        if "ctypes callback" in (event.err_msg or ""):
            self.pending = self.pending or event.exc_value
        else:
            usual_hook(event)

    def note_interrupt(self, *_: object) -> None:
        """A second Ctrl-C breaks into a step that does not end."""
        if self.is_interrupted and self.is_in_step:
            raise KeyboardInterrupt
        self.is_interrupted = True

    @contextlib.contextmanager
    def deferring_exceptions(self) -> Iterator[None]:
        """No exception can pass through C. It stops the work, and is raised afterwards."""
        try:
            yield
        except BaseException as error:
            self.pending = self.pending or error

    def add_step(self, name: bytes) -> None:
        function = self.functions.get(decode(name)) or import_function(decode(name))
        version = fingerprint(function) if self.is_resumable else ""
        step = native.Step(next(NUMBERS), on_block, version.encode())
        STEPS[step.user] = (self, function)
        self.step_numbers.append(step.user)
        if library.volproc_add_step(self.handle, name, step) != 0:
            raise MemoryError


def users_stack_level() -> int:
    frame, level = sys._getframe(1), 1
    while frame.f_back and frame.f_code.co_filename.startswith(os.path.dirname(__file__)):
        frame, level = frame.f_back, level + 1
    return level


@native.Log  # type: ignore[untyped-decorator]
def on_log(user: int, level: int, message: bytes) -> None:
    session = SESSIONS[user]
    with session.deferring_exceptions():
        if level == native.WARNING:
            warnings.warn(decode(message), VolprocWarning, stacklevel=users_stack_level())
        elif level == native.ERROR:
            session.failures.append(decode(message))
        else:
            logging.getLogger("volproc").info(decode(message))


@native.Progress  # type: ignore[untyped-decorator]
def on_progress(user: int, event: int, label: bytes, share: float) -> None:
    session = SESSIONS[user]
    with session.deferring_exceptions():
        if isinstance(session.progress, ProgressDisplay):
            session.progress(event, decode(label), share)
        elif session.progress:
            session.progress(decode(label), share)


@native.Cancel  # type: ignore[untyped-decorator]
def on_cancel(user: int) -> bool:
    session = SESSIONS[user]
    return session.is_interrupted or session.pending is not None


@native.ImportStep  # type: ignore[untyped-decorator]
def on_import(user: int, name: bytes, message: int) -> bool:
    try:
        SESSIONS[user].add_step(name)
    except BaseException as error:
        native.write_message(message, f"cannot load '{decode(name)}': {explain(error)}")
        return False
    return True


@native.RunStep  # type: ignore[untyped-decorator]
def on_block(user: int, block: Any) -> None:
    session, function = STEPS[user]
    try:
        session.is_in_step = True
        run_on_block(function, block.contents)
        block.contents.is_done = True
    except BaseException as error:
        native.write_message(block.contents.message, explain(error))
        session.cause = error
    finally:
        session.is_in_step = False
