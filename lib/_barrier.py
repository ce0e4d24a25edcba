"""A barrier for threads that run the same kernel, whose steps are too short to return to Python.

It is built from the interpreter's own locks, which are portable, need no GIL, and may be released
by another thread. A waiting thread spins, since a woken one is often put on its waker's core. If
a long spin fails, the machine is busy, and the thread then spins only briefly before it sleeps.
"""

import contextlib
import ctypes
from collections.abc import Iterator
from threading import BrokenBarrierError

import numpy as np
from numba.core import types

from lib._jit import jit

_MIN_SPIN_COUNT = 100  # attempts, of about 30 ns each
_SLEEP_MICROSECONDS = 2000  # between checks for a broken barrier
# A barrier is an array with a row for each worker, and these columns.
_ARRIVAL_LOCK, _DEPARTURE_LOCK, _SPIN_COUNT, _IS_BROKEN = range(4)

_allocate_lock = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThread_allocate_lock", ctypes.pythonapi))
_free_lock = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)(("PyThread_free_lock", ctypes.pythonapi))
_try_lock = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_int)(
    ("PyThread_acquire_lock", ctypes.pythonapi)
)
_acquire_lock = types.ExternalFunction(
    "PyThread_acquire_lock_timed", types.intc(types.intp, types.longlong, types.intc)
)
_release_lock = types.ExternalFunction("PyThread_release_lock", types.void(types.intp))


@contextlib.contextmanager
def open_barrier(n_workers: int) -> Iterator[np.ndarray]:
    """Yield a barrier. Every thread that uses it must have ended before the block does."""
    locks = [_allocate_lock() for _ in range(2 * n_workers)]
    try:
        for lock in locks:
            _try_lock(lock, 0)
        yield np.column_stack([np.reshape(locks, (-1, 2)), np.zeros((n_workers, 2), np.intp)])
    finally:
        for lock in locks:
            _free_lock(lock)


def break_barrier(barrier: np.ndarray) -> None:
    """Make every thread that waits at `barrier`, now or later, raise `BrokenBarrierError`."""
    barrier[:, _IS_BROKEN] = 1


@jit(inline=True)
def allow_spinning(barrier: np.ndarray, worker: int, spin_count: int) -> None:
    """Let `worker` make `spin_count` attempts before it sleeps, until the first time it does."""
    barrier[worker, _SPIN_COUNT] = spin_count


@jit(callee=True)
def wait_for_workers(barrier: np.ndarray, worker: int) -> None:
    """Return when every worker has called this. What each wrote before is then visible to all."""
    if worker:
        _release_lock(barrier[worker, _ARRIVAL_LOCK])
        _wait_for_lock(barrier, worker, barrier[worker, _DEPARTURE_LOCK])
        return
    for other in range(1, len(barrier)):
        _wait_for_lock(barrier, worker, barrier[other, _ARRIVAL_LOCK])
    for other in range(1, len(barrier)):
        _release_lock(barrier[other, _DEPARTURE_LOCK])


@jit(callee=True)
def _wait_for_lock(barrier: np.ndarray, worker: int, lock: int) -> None:
    n_spins_left = _MIN_SPIN_COUNT + barrier[worker, _SPIN_COUNT]
    while not _acquire_lock(lock, 0 if n_spins_left else _SLEEP_MICROSECONDS, 0):
        if barrier[worker, _IS_BROKEN]:
            raise BrokenBarrierError
        n_spins_left -= n_spins_left > 0
    if not n_spins_left:
        barrier[worker, _SPIN_COUNT] = 0
