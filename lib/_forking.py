"""Forked worker processes, for tasks that hold the GIL too often to gain from threads.

A forked worker starts at once, with the data and the compiled kernels already loaded.
"""

import contextlib
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from contextvars import ContextVar
from typing import Any, TypeVar

import joblib

from lib import parallel

Item = TypeVar("Item")
Result = TypeVar("Result")

_is_allowed = ContextVar("is_allowed", default=False)
_worker_task: ContextVar[Callable[[Any, parallel.Map], Any]] = ContextVar("worker_task")


@contextlib.contextmanager
def allow_forking() -> Iterator[None]:
    """Make `can_fork` true, on Linux with several cores.

    A fork copies the locks of other threads as they stand. So only a program's entry point may call
    this, which knows that its other threads are idle or share no lock with the tasks.
    """
    token = _is_allowed.set(sys.platform == "linux")
    try:
        yield
    finally:
        _is_allowed.reset(token)


def can_fork() -> bool:
    """Return whether forking is allowed, and has a second core to use."""
    return _is_allowed.get() and joblib.cpu_count() > 1


def map_in_forks(
    task: Callable[[Item, parallel.Map], Result], items: Sequence[Item]
) -> Iterator[Result]:
    """Yield ``task(item, serial_map)`` for each item, in order. Check `can_fork` first.

    `task` may be a closure, since only the items and the results are pickled.
    """
    n_workers = max(1, min(joblib.cpu_count(), len(items)))
    context = multiprocessing.get_context("fork")
    with ProcessPoolExecutor(n_workers, context, _start_worker, (task,)) as pool:
        try:
            yield from pool.map(_run_task, items)
        except BrokenProcessPool as error:
            raise ChildProcessError(
                "A worker process was killed, perhaps for lack of memory. "
                "LOKY_MAX_CPU_COUNT=1 runs without workers."
            ) from error


def _start_worker(task: Callable[[Any, parallel.Map], Any]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends a worker without a traceback
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    _worker_task.set(task)


def _exit_with_parent() -> None:
    """End this worker when its parent ends. It would otherwise wait for tasks forever."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run_task(item: Any) -> Any:
    with parallel.threads(enabled=False) as serial_map:
        # Through the map, so that any pool which the task opens is serial too.
        return serial_map(lambda item: _worker_task.get()(item, serial_map), [item])[0]
