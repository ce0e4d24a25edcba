"""The search for a node's best split."""

from typing import Any

import numpy as np

from lib._jit import jit
from lib._random import draw_uniform
from lib.trees._binning import BinnedMatrix
from lib.trees._columns import get_column, read_code
from lib.trees._criteria import score_cuts, score_multiway_split, x_log_x
from lib.trees._histograms import build_histogram, reorder_entries
from lib.trees._random_cuts import build_random_cut_histogram, draw_feature
from lib.trees._refinement import (
    choose_threshold,
    is_right_heavier,
    prepare_refinement,
    refine_split,
)
from lib.trees._structures import GAIN_RATIO, TIE_TOLERANCE, GrowerSettings, NodeSummary
from lib.trees._workspace import Workspace


@jit(callee=True)
def find_split(
    data: BinnedMatrix,
    rows: np.ndarray,
    features: np.ndarray,
    node: NodeSummary,
    settings: GrowerSettings,
    work: Workspace,
) -> int:
    """Return the index in `work.splits` of the split to make, or -1 if none is allowed."""
    # Plain gain needs only the best split so far, and the gain ratio the best of each feature.
    keeps_only_best = settings.criterion != GAIN_RATIO and settings.n_best == 1
    if settings.random_cuts:
        for i in range(node.size):
            work.class_ends[work.labels[i]] = i + 1
    n_splits = 0
    for n_tried in range(len(features)):
        if n_tried >= settings.max_features and n_splits:
            break
        feature = draw_feature(features, n_tried, settings, work.random_state)
        slot = 0 if keeps_only_best else n_splits
        n_splits = _evaluate_feature(data, feature, rows, slot, n_splits, node, settings, work)
        if keeps_only_best and n_splits and work.splits[0].gain >= node.max_gain - node.tolerance:
            break  # the children are pure
    if n_splits <= 1:
        chosen = n_splits - 1
    else:
        chosen = _choose_split(work.splits[:n_splits], node, settings, work)
    if chosen >= 0 and max(work.splits[chosen].left_bin, work.splits[chosen].right_bin) >= 0:
        refine_split(data, rows, chosen, node, settings, work)
    return chosen


@jit(inline=True)
def _evaluate_feature(
    data: BinnedMatrix,
    feature: int,
    rows: np.ndarray,
    slot: int,
    n_splits: int,
    node: NodeSummary,
    settings: GrowerSettings,
    work: Workspace,
) -> int:
    """Store the feature's best splits from `slot` on, and return the new count of splits."""
    n_bins = data.n_bins[feature]
    is_routed = data.is_categorical[feature] and (n_bins > 2 or settings.multiway)
    span = slice(data.bin_offsets[feature], data.bin_offsets[feature] + n_bins)
    bin_min = data.bin_min[span]
    bin_max = data.bin_max[span]
    random_cut = np.nan
    uses_ranks = False
    while True:  # at most twice: on the bins, and then on the ranks
        column = get_column(data, feature, uses_ranks, rows, work.dense_codes)
        if settings.random_cuts and not is_routed:
            count, random_cut = build_random_cut_histogram(
                column, rows, bin_min, bin_max, node, settings, work
            )
        else:
            count = build_histogram(column, rows, uses_ranks, node, settings, work)
        if count >= 2 and work.entries[0].bin != work.entries[count - 1].bin:
            break
        # The node lies in one bin. If that is a merged bin, its ranks may divide it.
        code = read_code(column, rows[0])
        if code == n_bins or bin_min[code] == bin_max[code]:
            return n_splits
        uses_ranks = True
        span = slice(data.value_offsets[feature], data.value_offsets[feature + 1])
        bin_min = bin_max = data.distinct_values[span]
        n_bins = len(bin_min)
    entries = work.entries[:count]
    has_missing = entries[count - 1].bin == n_bins

    if is_routed and settings.multiway:
        score, split_information = score_multiway_split(entries, node, settings)
        if _is_improvement(score, slot, n_splits, node, work):
            split = work.splits[slot]
            n_splits = slot + 1
            split.feature = feature
            split.gain = score - node.score
            split.split_information = split_information
            split.uses_ranks = False
            split.left_bin = split.right_bin = -1
            _route_categories(entries, -1, n_bins, split, work.routes[slot])
        return n_splits

    # Categories are ranked once for each class. Missing values are tried last, then first.
    if is_routed:
        n_orderings = node.n_classes if node.n_classes > 2 and not settings.random_cuts else 1
    else:
        n_orderings = 2 if has_missing else 1
    for ordering in range(n_orderings):
        is_reordered = is_routed or ordering > 0
        if is_reordered:
            reorder_entries(count, ordering, is_routed, settings, work)
            entries = work.entries[count : 2 * count]
        best_score = score_cuts(entries, node, settings, work)
        scores = work.scores[: count - 1]
        if is_reordered:
            best_score = _mask_reordered_cuts(entries, scores, is_routed, settings, work)
        for _ in range(settings.n_best):
            if settings.n_best > 1:
                slot = n_splits
            if not _is_improvement(best_score, slot, n_splits, node, work):
                break
            j = 0  # the first cut that ties with the best
            while not scores[j] >= best_score - node.tolerance:
                j += 1
            left_weight = work.left_weights[j]
            split = work.splits[slot]
            n_splits = slot + 1
            split.feature = feature
            split.gain = scores[j] - node.score
            split.score = scores[j]
            split.has_missing = has_missing
            split.uses_ranks = uses_ranks
            split.left_bin = split.right_bin = -1
            if settings.criterion == GAIN_RATIO:
                split.split_information = (
                    x_log_x(node.weight) - x_log_x(left_weight) - x_log_x(node.weight - left_weight)
                )
            if is_routed:
                _route_categories(entries, j, n_bins, split, work.routes[slot])
            else:
                _set_threshold(
                    entries[j].bin, entries[j + 1].bin, random_cut, bin_min, bin_max, split
                )
                if has_missing:
                    split.missing = 1 - ordering
                else:
                    split.missing = is_right_heavier(left_weight, node.weight)
                if len(data.ranks) and settings.n_best == 1 and not settings.random_cuts:
                    prepare_refinement(entries, j, bin_min, bin_max, slot, node, settings, work)
            if settings.n_best > 1:
                scores[j] = -np.inf
                best_score = _find_max(scores)
    return n_splits


@jit(inline=True)
def _is_improvement(
    score: float, slot: int, n_splits: int, node: NodeSummary, work: Workspace
) -> bool:
    """Return whether `score` beats the split in `slot`, if there is one."""
    gain_to_beat = work.splits[slot].gain + node.tolerance if slot < n_splits else -np.inf
    return score - node.score > gain_to_beat


@jit(callee=True)
def _find_max(scores: np.ndarray) -> float:
    """Return the maximum, ignoring NaN."""
    best_score = -np.inf
    for j in range(len(scores)):
        best_score = scores[j] if scores[j] > best_score else best_score
    return best_score


@jit(callee=True)
def _mask_reordered_cuts(
    entries: np.ndarray,
    scores: np.ndarray,
    is_routed: bool,
    settings: GrowerSettings,
    work: Workspace,
) -> float:
    """Exclude repeated cuts, or all but one random cut, and return the best remaining score."""
    n_allowed = 0
    for j in range(len(scores)):
        if not is_routed and entries[j].bin == entries[0].bin:  # the first order had this cut too
            scores[j] = -np.inf
        n_allowed += int(scores[j] > -np.inf)
    if is_routed and settings.random_cuts:
        n_to_skip = int(draw_uniform(work.random_state) * n_allowed)
        for j in range(len(scores)):
            if scores[j] > -np.inf:
                if n_to_skip != 0:
                    scores[j] = -np.inf
                n_to_skip -= 1
    return _find_max(scores)


@jit(inline=True)
def _set_threshold(
    left_bin: int,
    right_bin: int,
    random_cut: float,
    bin_min: np.ndarray,
    bin_max: np.ndarray,
    split: Any,
) -> None:
    """Put the threshold at `random_cut` if that lies between the two bins, or else midway."""
    split.n_children = 2
    split.is_routed = False
    if right_bin == len(bin_min):  # every observed value against the missing ones
        split.last_left_code = right_bin - 1
        split.threshold = np.inf
        return
    split.last_left_code = left_bin
    split.threshold = choose_threshold(bin_max[left_bin], bin_min[right_bin], random_cut)


@jit(callee=True)
def _route_categories(
    entries: np.ndarray, last_left: int, n_bins: int, split: Any, route: np.ndarray
) -> None:
    """Send each category left or right, or with `last_left` of -1, to a child of its own.

    Categories that are absent from the node go to the heaviest child.
    """
    child = heaviest_child = 0
    weight = max_weight = 0.0
    for step in range(2):  # find the heaviest child, then fill in the route
        route[: n_bins + 1] = heaviest_child
        child = 0
        weight = 0.0
        for j in range(len(entries)):
            if last_left < 0:
                starts_child = j > 0 and entries[j].bin != entries[j - 1].bin
            else:
                starts_child = j == last_left + 1
            if starts_child:
                child += 1
                weight = 0.0
            route[entries[j].bin] = child
            weight += entries[j].weight
            if step == 0 and weight > max_weight * (1 + TIE_TOLERANCE):
                heaviest_child = child
                max_weight = weight
    split.n_children = child + 1
    split.is_routed = True
    split.missing = route[n_bins]


@jit(callee=True)
def _choose_split(
    splits: np.ndarray, node: NodeSummary, settings: GrowerSettings, work: Workspace
) -> int:
    """Return one of the `n_best` splits at random. The gain ratio needs at least average gain."""
    tolerance = node.tolerance
    n_splits = len(splits)
    if settings.criterion == GAIN_RATIO:
        tolerance = TIE_TOLERANCE
        mean_gain = 0.0
        for k in range(n_splits):
            mean_gain += splits[k].gain / n_splits
        for k in range(n_splits):
            if settings.n_best > 1 or splits[k].gain >= mean_gain - node.tolerance:
                splits[k].gain /= splits[k].split_information
            else:
                splits[k].gain = -np.inf
    # Partial selection sort, up to the randomly drawn rank.
    rank = int(draw_uniform(work.random_state) * min(settings.n_best, n_splits))
    best_index = 0
    for _ in range(1 + rank):
        best_index = 0
        for k in range(n_splits):
            if splits[k].gain > splits[best_index].gain + tolerance:
                best_index = k
        splits[best_index].gain = -np.inf
    return best_index
