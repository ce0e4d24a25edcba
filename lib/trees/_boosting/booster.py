"""The threads and buffers with which one fit grows its stages."""

import contextlib
import functools
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from threading import BrokenBarrierError
from typing import Any

import numpy as np

from lib import parallel
from lib._barrier import break_barrier, open_barrier
from lib._numerics.blas import limit_blas_threads
from lib.trees._boosting.grower import grow_stages
from lib.trees._boosting.table import BLOCK_WIDTH, build_table
from lib.trees._boosting.workspace import (
    Settings,
    StageInputs,
    allocate_shared,
    allocate_trees,
    allocate_workspace,
)
from lib.trees._inputs import TrainingSet
from lib.trees.tree import Tree

_MIN_VALUES_PER_THREAD = 10_000
_MAX_THREADS = 16  # every thread partitions the rows, which limits the gain from more


@contextlib.contextmanager
def open_booster(
    data: TrainingSet,
    stage: StageInputs,
    settings: Settings,
    max_bins: int | None,
    n_jobs: int | None,
) -> Iterator[Callable[[], list[Tree]]]:
    """Yield a function that grows a tree for each score, from what `stage` holds at the time.

    It uses as many of `n_jobs` threads as the size of `data` repays.
    """
    n_workers = min(
        _count_available_threads(n_jobs),
        max(1, data.X.size // _MIN_VALUES_PER_THREAD),
        -(-data.X.shape[1] // BLOCK_WIDTH),
        _MAX_THREADS,
    )
    with parallel.threads(n_workers) as run:
        parts = build_table(data, max_bins, n_workers, run)
    table = parts[0].table
    n_scores = len(stage.scores)
    labels = np.zeros(2 * settings.max_leaves, np.uint32)

    with (
        limit_blas_threads(),
        open_barrier(n_workers) as barrier,
        ThreadPoolExecutor(n_workers) as pool,
    ):
        shared = allocate_shared(table, settings, barrier, data.X.size * n_scores)
        buffers = [allocate_trees(table, settings, n_scores) for _ in range(n_workers)]
        run_first, *other_runners = [
            _bind_arguments(
                grow_stages,
                part.table,
                part.entries,
                settings,
                shared,
                allocate_workspace(part, shared, worker),
                buffers[worker],
                stage,
            )
            for worker, part in enumerate(parts)
        ]

        def grow_trees() -> list[Tree]:
            run_first()
            nodes, values, routes, counts = buffers[0]
            return [
                Tree._from_grower(
                    (nodes[k, :size], routes[k, :n_routes], labels[:size], values[k, :size]),
                    n_outputs=1,
                    is_regression=True,
                )
                for k, (size, n_routes) in enumerate(counts.tolist())
            ]

        futures = []
        try:
            for runner in other_runners:
                futures.append(pool.submit(runner))
                futures[-1].add_done_callback(lambda _: break_barrier(barrier))
            yield grow_trees
        finally:
            break_barrier(barrier)
            for future in futures:
                with contextlib.suppress(BrokenBarrierError):
                    future.result()


def _count_available_threads(n_jobs: int | None) -> int:
    """Return how many threads may spin at once, as OpenMP's do, without sharing a core."""
    # joblib sets this variable in its worker processes.
    limit = os.environ.get("OMP_NUM_THREADS", "")
    n_cores = max(int(limit), 1) if limit.isdecimal() else parallel.count_threads(-1)
    return min(parallel.count_threads(n_jobs), n_cores)


def _bind_arguments(kernel: Any, *arguments: Any) -> Callable[[], None]:
    """Return a call that skips Numba's dispatch, which costs as much as growing a small tree."""
    compiled = kernel.compile(tuple(map(kernel.typeof_pyval, arguments)))
    return functools.partial(compiled, *arguments)
