"""The record types that the tree grower's kernels share."""

from typing import NamedTuple

import numpy as np

GINI, ENTROPY, GAIN_RATIO, SQUARED_ERROR = range(4)
TIE_TOLERANCE = 1e-10  # relative; sums this close differ only by rounding


def _make_record_dtype(**fields: type) -> np.dtype:
    return np.dtype(list(fields.items()), align=True)


# A node of a fitted tree. A leaf is its own child.
NODE = _make_record_dtype(
    threshold=np.float64,  # a sample goes to `child + 1` if its feature exceeds this, else `child`
    feature=np.uint32,
    child=np.uint32,
    missing=np.int32,  # a missing value goes to `child + missing`
    route=np.int32,  # category c goes to `child + routes[route + c]`; -1 for a numeric split
    n_children=np.int32,
    label=np.int32,
    first_value=np.uint32,  # a leaf's values are the `n_values` from this offset on
    n_values=np.uint32,
    weight=np.float64,
)
# A nonempty histogram entry: the samples of a node that share one feature's bin, and a class.
ENTRY = _make_record_dtype(
    bin=np.int32,
    label=np.uint32,
    size=np.int64,
    weight=np.float64,
    moment=np.float64,  # the sum of weight times target
)
# A candidate split.
SPLIT = _make_record_dtype(
    gain=np.float64,
    split_information=np.float64,  # the gain ratio's denominator
    threshold=np.float64,
    feature=np.int64,
    last_left_code=np.int64,  # a bin, or with `uses_ranks` a rank
    missing=np.int64,
    n_children=np.int64,
    is_routed=np.int64,  # whether a table maps each category to its child
    uses_ranks=np.int64,
    score=np.float64,
    has_missing=np.int64,
    left_bin=np.int64,  # the bins beside the cut that may hide a better one, or -1
    right_bin=np.int64,
)


class GrowerSettings(NamedTuple):
    """The hyperparameters of growth. See `DecisionTreeClassifier`."""

    criterion: int
    n_classes: int
    max_depth: int
    min_samples_split: int
    min_samples_leaf: int  # zero when any size will do, so that sizes need not be counted
    min_weight_fraction: float
    max_features: int
    n_best: int
    random_cuts: bool
    multiway: bool
    shuffle_features: bool


class NodeSummary(NamedTuple):
    """Statistics of the node being split. Its classes are renumbered from zero."""

    size: int
    n_classes: int
    label_bits: int
    weight: float
    score: float
    max_gain: float  # that of a split whose children are pure
    tolerance: float  # gains closer than this are tied, and the first one wins
    min_leaf_weight: float
