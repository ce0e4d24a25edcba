"""The settings and the buffers of the boosting grower."""

from typing import NamedTuple

import numpy as np

from lib.trees._binning import MAX_CATEGORIES
from lib.trees._boosting.histograms import PAIR
from lib.trees._boosting.splitting import KEYED_PAIR
from lib.trees._boosting.table import BinnedTable, TablePart
from lib.trees._structures import NODE

LEFT, RIGHT, BY_VALUE = range(3)  # the ways in which a split treats a bin
_VALUES_PER_SPIN = 8  # so that a failed spin wastes about half of a stage

#: A node that may still be split. Its ranges are of `Workspace.rows`.
OPEN_NODE = np.dtype(
    [
        (name, np.int64)
        for name in (
            "index",
            "depth",
            "gradient",
            "mass",
            "start",
            "stop",
            "inactive_start",  # rows of zero weight follow the splits too, to get their scores
            "inactive_stop",
            "histogram",  # its index in the pool
            "feature",  # that of the best split, or -1
        )
    ]
    + [("gain", np.float64)],
    align=True,
)


class Settings(NamedTuple):
    """The hyperparameters of growth. See `GradientBoostingRegressor`."""

    max_depth: int
    max_leaves: int
    is_best_first: bool
    has_categories: bool
    min_samples_split: int
    min_samples_leaf: int
    min_weight_fraction: float
    min_impurity_decrease: float
    max_features: int
    l2: float
    learning_rate: float
    hessian_bits: int  # of a pair's mass


class StageInputs(NamedTuple):
    """What a stage's trees are fitted to. The first three have a row for each score."""

    scores: np.ndarray
    gradients: np.ndarray  # negative ones
    hessians: np.ndarray
    weights: np.ndarray
    seed: np.ndarray  # of length 1


class SharedBuffers(NamedTuple):
    """Buffers that every worker reads. Each writes the parts for its own features."""

    barrier: np.ndarray
    spin_count: int
    histograms: np.ndarray  # a pool of cumulative ones
    feature_gains: np.ndarray  # (2, n_features), for a pair of siblings


class Workspace(NamedTuple):
    """One worker's buffers. Every worker makes the same decisions, and builds the same trees."""

    worker: int
    feature_start: int
    feature_stop: int
    random_state: np.ndarray
    pairs: np.ndarray  # for each row
    node_pairs: np.ndarray  # those of one node's rows, gathered
    rows: np.ndarray
    spare_rows: np.ndarray
    open_nodes: np.ndarray
    free_histograms: np.ndarray
    is_drawn: np.ndarray  # (2, n_features)
    gains: np.ndarray
    items: np.ndarray
    item_sums: np.ndarray
    sides: np.ndarray  # for each bin


class TreeBuffers(NamedTuple):
    """The trees of one stage, with a row for each score."""

    nodes: np.ndarray
    values: np.ndarray
    routes: np.ndarray
    counts: np.ndarray  # of nodes and of routes


def allocate_shared(
    table: BinnedTable, settings: Settings, barrier: np.ndarray, n_values: int
) -> SharedBuffers:
    """Return the shared buffers, for stages that each read `n_values` codes at their roots."""
    pool_size = _count_open_nodes(settings, len(table.values))
    return SharedBuffers(
        barrier=barrier,
        spin_count=n_values // _VALUES_PER_SPIN,
        histograms=np.empty((pool_size, table.slot_offsets[-1]), PAIR),
        feature_gains=np.empty((2, len(table.is_categorical))),
    )


def allocate_workspace(part: TablePart, shared: SharedBuffers, worker: int) -> Workspace:
    """Return the buffers of `worker`. Pages that are never written cost no memory."""
    n_samples = len(part.table.values)
    max_slots = int(np.diff(part.table.slot_offsets).max())
    n_items = max(n_samples, max_slots) + 1
    return Workspace(
        worker=worker,
        feature_start=part.features.start,
        feature_stop=part.features.stop,
        random_state=np.empty(1, np.uint64),
        pairs=np.empty(n_samples, PAIR),
        node_pairs=np.empty(n_samples, PAIR),
        rows=np.empty(n_samples, np.uint32),
        spare_rows=np.empty(n_samples, np.uint32),
        open_nodes=np.empty(len(shared.histograms) + 1, OPEN_NODE),
        free_histograms=np.empty(len(shared.histograms), np.int64),
        is_drawn=np.empty(shared.feature_gains.shape, bool),
        gains=np.empty(2 * n_items),
        items=np.empty(n_items, KEYED_PAIR),
        item_sums=np.empty(n_items, PAIR),
        sides=np.empty(max_slots, np.uint8),
    )


def allocate_trees(table: BinnedTable, settings: Settings, n_scores: int) -> TreeBuffers:
    """Return the buffers for one stage."""
    n_routes = settings.max_leaves * (MAX_CATEGORIES + 1) * table.is_categorical.any()
    return TreeBuffers(
        nodes=np.zeros((n_scores, 2 * settings.max_leaves), NODE),
        values=np.zeros((n_scores, 2 * settings.max_leaves)),
        routes=np.empty((n_scores, n_routes), np.uint8),
        counts=np.empty((n_scores, 2), np.int64),
    )


def _count_open_nodes(settings: Settings, n_samples: int) -> int:
    if settings.is_best_first:
        return settings.max_leaves
    # The smaller child is grown first, so each waiting node at least halves the rows.
    return min(settings.max_depth, n_samples.bit_length()) + 1
