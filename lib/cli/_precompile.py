"""Compilation on a second core during the first bake-off.

Numba compiles one function at a time in a process, so threads do not help. A second process can
fill the kernel cache with what the first will need later.
"""

import contextlib
import multiprocessing
import os
import signal
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import joblib
from numba.core import event

# About half of the bake-off's compilation, and not the methods that it fits first.
_FOREST_METHODS = ["random forest", "extra trees"]
_SAMPLE_COUNT = 60


@contextlib.contextmanager
def run_on_first_compilation(task: Callable[[], None]) -> Iterator[None]:
    """Start `task` in a new process if this block compiles anything, and end it with the block."""
    listener = _CompilationListener(task)
    try:
        with event.install_listener("numba:compile", listener):
            yield
    finally:
        if listener.process.pid is not None:
            listener.process.kill()  # the cache's files are replaced atomically
            listener.process.join()


def compile_forest_kernels() -> None:
    """Cache the kernels of the bake-off's forests, by running it on a tiny table."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends this process without a traceback
    warnings.simplefilter("ignore")
    import pandas as pd

    from lib.toolbox import study

    rows = range(_SAMPLE_COUNT)
    table = pd.DataFrame({"x": [row % 7 / 2 for row in rows], "y": ["ab"[row % 2] for row in rows]})
    study.bakeoff(table, "y", methods=_FOREST_METHODS)


class _CompilationListener(event.Listener):
    def __init__(self, task: Callable[[], None]) -> None:
        # A fork would inherit the compiler's lock, which is held during the event.
        self.process = multiprocessing.get_context("spawn").Process(target=task, daemon=True)
        self._parent_id = os.getpid()

    def on_start(self, _: Any) -> None:
        is_parent = os.getpid() == self._parent_id  # forked workers inherit this listener
        if is_parent and self.process.pid is None and joblib.cpu_count() > 1:
            with contextlib.suppress(OSError):  # the parent then compiles everything itself
                self.process.start()

    def on_end(self, _: Any) -> None:
        pass
