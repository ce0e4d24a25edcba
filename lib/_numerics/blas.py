"""A guard that holds BLAS to one thread, because its rounding depends on its thread count."""

import contextlib
import functools
import threading
from collections.abc import Iterator
from typing import Any

import scipy.linalg  # noqa: F401  Loads SciPy's BLAS, so that it is limited along with NumPy's.
from threadpoolctl import OpenBLASController, ThreadpoolController

_lock = threading.Lock()
# One entry for each open guard, in any thread: the thread counts found when it was entered.
_saved_thread_counts: list[list[int]] = []


@contextlib.contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Hold BLAS to one thread. Guards may nest, and may overlap across threads.

    The limit is usually process-wide, so only the last guard to exit restores the thread counts.
    """
    with _lock:
        thread_counts = [library.get_num_threads() for library in _find_libraries()]
        _saved_thread_counts.append(thread_counts)
        if any(count != 1 for count in thread_counts):
            _set_thread_counts([1] * len(thread_counts))
    try:
        yield
    finally:
        with _lock:
            thread_counts = _saved_thread_counts.pop()
            if not _saved_thread_counts:
                _set_thread_counts(thread_counts)


@functools.cache
def _find_libraries() -> list[Any]:
    return ThreadpoolController().select(user_api="blas").lib_controllers


def _set_thread_counts(thread_counts: list[int]) -> None:
    # threadpoolctl lets the first thread that sets a limit own OpenBLAS, and ignores the others.
    # Ownership is taken for this call only, so neither the guard nor a user's limit is ignored.
    OpenBLASController.clear_controlling_thread(force=True)
    for library, count in zip(_find_libraries(), thread_counts, strict=True):
        library.set_num_threads(count)
    OpenBLASController.clear_controlling_thread()
