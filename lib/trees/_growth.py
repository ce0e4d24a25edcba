"""The choice of a growth kernel, and the reuse of its buffers from one tree to the next."""

import functools
import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from lib.trees._binning import BinnedMatrix
from lib.trees._columns import separate_code_widths
from lib.trees._extra_grower import allocate_extra_workspace, grow_extra_tree
from lib.trees._grower import grow_tree
from lib.trees._inputs import TrainingSet
from lib.trees._structures import ENTROPY, GINI, GrowerSettings
from lib.trees._workspace import allocate_tree_buffers, allocate_workspace
from lib.trees.tree import Tree

_NO_LABELS = np.empty(0, np.uint32)
_NO_TARGETS = np.empty(0)


class TreeGrower:
    """Grows unpruned trees on one binned matrix, from any number of threads."""

    def __init__(self, binned: BinnedMatrix, data: TrainingSet, settings: GrowerSettings) -> None:
        self._binned = binned
        self._separated = separate_code_widths(binned)
        self._is_regression = not data.n_classes
        self._suits_extra_grower = _suits_extra_grower(data, settings)
        # Each function allocates once for each thread that calls it.
        n_samples = len(data.y)
        self._get_buffers = _cache_by_thread(allocate_tree_buffers, binned, n_samples)
        self._get_workspace = _cache_by_thread(allocate_workspace, binned, settings, n_samples)
        self._get_extra_workspace = _cache_by_thread(allocate_extra_workspace, n_samples)

    def grow_tree(
        self,
        y: np.ndarray,
        weights: np.ndarray,
        features: np.ndarray,
        rows: np.ndarray,
        settings: GrowerSettings,
        seed: int,
    ) -> Tree:
        """Return a tree on `rows`. Of the `settings`, only limits may differ between calls."""
        buffers = self._get_buffers()
        features = features.copy()  # the kernels shuffle it
        if self._suits_extra_grower and (weights == 1).all():
            work = self._get_extra_workspace()
            sizes = grow_extra_tree(self._binned, rows, y, features, settings, seed, work, buffers)
        else:
            labels, targets = (_NO_LABELS, y) if self._is_regression else (y, _NO_TARGETS)
            work = self._get_workspace()
            sizes = grow_tree(
                self._separated,
                rows,
                labels,
                targets,
                weights,
                features,
                settings,
                seed,
                work,
                buffers,
            )
        n_nodes, n_routes, n_values = sizes
        arrays = (
            buffers.nodes[:n_nodes],
            buffers.routes[:n_routes],
            buffers.value_labels[:n_values],
            buffers.values[:n_values],
        )
        return Tree._from_grower(arrays, settings.n_classes, self._is_regression)  # copies them


def _suits_extra_grower(data: TrainingSet, settings: GrowerSettings) -> bool:
    return (
        settings.random_cuts
        and settings.criterion in (GINI, ENTROPY)
        and settings.n_best == 1
        and not sparse.issparse(data.X)
        and not data.is_categorical.any()
        and not np.isnan(data.X.min())
    )


def _cache_by_thread(allocate: Callable[..., Any], *arguments: Any) -> Callable[[], Any]:
    """Return a function that returns the calling thread's own ``allocate(*arguments)``."""
    allocate_for_thread = functools.cache(lambda _: allocate(*arguments))
    return lambda: allocate_for_thread(threading.get_ident())
