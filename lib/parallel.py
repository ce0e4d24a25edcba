"""Seeded repeats and sweeps, with the same result on any number of workers.

Tasks run on threads, since the library's kernels release the GIL. To use a cluster instead,
select its backend: ``with joblib.parallel_config(backend="dask"): ...``.
"""

import collections
import contextlib
import functools
import itertools
import numbers
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeAlias, TypeVar

import joblib
import numpy as np
from tqdm.auto import tqdm

from lib._numerics.blas import limit_blas_threads
from lib._random import Seed, generator
from lib._random import draw_seeds as seeds
from lib._validation.parameters import check_integer

__all__ = ["each", "generator", "repeat", "seeds", "sweep", "threads"]

Item = TypeVar("Item")
Result = TypeVar("Result")
Map: TypeAlias = Callable[[Callable[[Any], Any], Iterable[Any]], list[Any]]

_this_thread = threading.local()


def each(
    task: Callable[[Item], Result], items: Iterable[Item], *, n_jobs: int | None = -1
) -> list[Result]:
    """Apply `task` to each of `items`, in parallel and with a progress bar.

    Parallel work started inside a task runs serially, so pools never multiply.

    Parameters
    ----------
    task : callable
        Takes one item.
    items : iterable
        The inputs.
    n_jobs : int or None
        The number of workers, as in joblib: -1 uses every core.

    Returns
    -------
    list
        ``[task(item) for item in items]``.
    """
    calls = [joblib.delayed(_run_as_worker)(task, item) for item in items]
    is_nested = _is_worker()
    with limit_blas_threads():
        pool = joblib.Parallel(1 if is_nested else n_jobs, prefer="threads", return_as="generator")
        return list(show_progress(pool(calls), len(calls), is_nested))


def show_progress(items: Iterable[Item], total: int, hidden: bool = False) -> Iterable[Item]:
    """Wrap `items` in a progress bar that appears after a second, unless TQDM_DISABLE is set."""
    if hidden or os.environ.get("TQDM_DISABLE"):  # tqdm's notebook bar ignores the variable
        return items
    return tqdm(items, total=total, leave=False, delay=1)


def repeat(
    task: Callable[[np.random.Generator], Result],
    times: int,
    random_state: Seed,
    *,
    n_jobs: int | None = -1,
) -> list[Result]:
    """Run a random experiment with several independent generators.

    Parameters
    ----------
    task : callable
        Takes a `numpy.random.Generator`.
    times : int
        The number of repeats.
    random_state : int, Generator or None
        The seed from which each repeat's generator is spawned.
    n_jobs : int or None
        The number of workers, which does not affect the results.

    Returns
    -------
    list
        ``task(rng)`` for each repeat.

    Examples
    --------
    >>> roll = lambda rng: int(rng.integers(1, 7))
    >>> repeat(roll, 5, random_state=0) == repeat(roll, 5, random_state=0, n_jobs=1)
    True
    """
    return sweep(lambda _, rng: task(rng), [None], times, random_state, n_jobs=n_jobs)[0]


def sweep(
    task: Callable[[Item, np.random.Generator], Result],
    settings: Iterable[Item],
    times: int,
    random_state: Seed,
    *,
    n_jobs: int | None = -1,
) -> list[list[Result]]:
    """Repeat a random experiment under each of several settings.

    Repeat *i* starts from the same random stream under every setting (common random numbers), so
    the results are paired by seed.

    Parameters
    ----------
    task : callable
        Takes a setting and a `numpy.random.Generator`.
    settings : iterable
        The values to compare.
    times : int
        The number of repeats of each setting.
    random_state : int, Generator or None
        The seed from which each repeat's generator is spawned.
    n_jobs : int or None
        The number of workers, which does not affect the results.

    Returns
    -------
    list of list
        For each setting, ``task(setting, rng)`` for each repeat.
    """
    check_integer("times", times)
    entropy = seeds(random_state, 2)

    def run_job(job: tuple[Item, int]) -> Result:
        setting, repeat_index = job
        seed = np.random.SeedSequence(entropy, spawn_key=(repeat_index,))
        return task(setting, np.random.default_rng(seed))

    results = each(run_job, itertools.product(settings, range(times)), n_jobs=n_jobs)
    return [results[start : start + times] for start in range(0, len(results), times)]


@contextlib.contextmanager
def threads(n_jobs: int | None = -1, *, enabled: bool = True) -> Iterator[Map]:
    """Open a thread pool for the short steps inside one algorithm.

    joblib polls for results every 10 ms, longer than such a step takes, so this is a plain pool.
    It is serial inside another pool.

    Parameters
    ----------
    n_jobs : int or None
        The number of threads, as in joblib: -1 uses every core, and None uses one.
    enabled : bool
        False runs serially, for work too small to repay the synchronization.

    Yields
    ------
    callable
        ``parallel_map(task, items)``, which returns the list of results in order.
    """
    n_workers = count_threads(n_jobs)
    if not enabled:
        n_workers = 1
    with limit_blas_threads(), ThreadPoolExecutor(n_workers) as pool:
        yield functools.partial(_map_in_pool, pool, n_workers)


def count_threads(n_jobs: int | None) -> int:
    """Return the size of the pool that `threads` would open for `n_jobs`."""
    if n_jobs is not None and (not isinstance(n_jobs, numbers.Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs must be a non-zero integer or None, not {n_jobs!r}")
    if n_jobs is None or _is_worker():
        return 1
    return int(n_jobs if n_jobs > 0 else max(1, _count_cores() + 1 + n_jobs))


def _map_in_pool(
    pool: ThreadPoolExecutor, n_workers: int, task: Callable[[Item], Result], items: Iterable[Item]
) -> list[Result]:
    """Map over one shared queue, so that each worker costs one submission. The caller works too."""
    queue = collections.deque(enumerate(items))
    results: list[Any] = [None] * len(queue)

    def drain_queue(_: None) -> None:
        try:
            for index, item in _pop_all(queue):
                results[index] = task(item)
        finally:
            queue.clear()  # after an error or Ctrl-C, the other workers stop too

    n_futures = min(n_workers, len(queue)) - 1
    futures = [pool.submit(_run_as_worker, drain_queue, None) for _ in range(n_futures)]
    _run_as_worker(drain_queue, None)
    for future in futures:
        future.result()
    return results


def _pop_all(queue: collections.deque[Item]) -> Iterator[Item]:
    with contextlib.suppress(IndexError):
        while True:
            yield queue.popleft()


def _is_worker() -> bool:
    return getattr(_this_thread, "is_worker", False)


def _run_as_worker(task: Callable[[Item], Result], item: Item) -> Result:
    was_worker = _is_worker()
    _this_thread.is_worker = True
    try:
        with limit_blas_threads():
            return task(item)
    finally:
        _this_thread.is_worker = was_worker


_count_cores = functools.cache(joblib.cpu_count)
