"""The gains of a node's candidate splits, computed from cumulative histograms."""

from typing import NamedTuple

import numpy as np

from lib._jit import jit
from lib._numerics.float_bits import convert_to_float, get_bits, make_float
from lib._numerics.simd import mask_integer
from lib.trees._boosting.histograms import PAIR, accumulate_pairs

NO_SPLIT = -1.0  # the gain of a cut that the constraints forbid
# Splitting normal noise at its mean explains this fraction of its variance.
_CHANCE_GAIN_PER_CATEGORY = 2 / np.pi
_MAX_UNADJUSTED_CATEGORIES = 10  # these gain about as much by chance as a numeric feature
#: A sample or a category, with the key by which it is sorted.
KEYED_PAIR = np.dtype([("key", np.float64), ("code", np.int64), *PAIR.descr], align=True)


class Criterion(NamedTuple):
    """What scoring a cut needs to know of its node, in the fixed-point units of the pairs."""

    gradient: int
    mass: int
    hessian_mask: int  # selects the Hessian from a mass
    min_mass: int  # that of `min_samples_leaf` samples with no Hessian
    min_hessian: int
    l2: float
    noise_variance: float  # the mean gain of a random split


@jit(callee=True)
def score_cuts(
    sums: np.ndarray, base_gradient: int, base_mass: int, criterion: Criterion, gains: np.ndarray
) -> float:
    """Write the gain of sending each of `sums`, plus the base pair, left. Return the maximum.

    The entries of `gains` for cuts that the constraints forbid are left as they are.

    With gradients g and regularized Hessians a and b, the gain is g_left²/a + g_right²/b less
    g²/(a + b). It is computed from the left gradient's deviation from its expected value, since
    that difference would lose digits.
    """
    mask = criterion.hessian_mask
    # The allowed cuts are a range, whose two ends are found by binary search in one loop.
    start = 0
    stop = 0
    last = len(sums) - 1
    step = 1
    while 2 * step <= len(sums):
        step *= 2
    while step:
        left_mass = sums[min(start + step - 1, last)].mass + base_mass
        right_mass = criterion.mass - sums[min(stop + step - 1, last)].mass - base_mass
        start += mask_integer(not _is_large_enough(left_mass, criterion), step)
        stop += mask_integer(_is_large_enough(right_mass, criterion), step)
        step >>= 1

    total = (criterion.mass & mask) + 2 * criterion.l2
    mean = criterion.gradient / total
    max_bits = get_bits(NO_SPLIT)  # a maximum of integers vectorizes, and one of floats does not
    for i in range(np.uint64(start), np.uint64(min(stop, len(sums)))):
        left = convert_to_float((sums[i].mass + base_mass) & mask) + criterion.l2
        deviation = convert_to_float(sums[i].gradient + base_gradient) - mean * left
        gains[i] = deviation * deviation * total / (left * (total - left))
        bits = get_bits(gains[i])
        max_bits = bits if bits > max_bits else max_bits
    return make_float(max_bits)


@jit(inline=True)
def _is_large_enough(mass: int, criterion: Criterion) -> bool:
    return (mass >= criterion.min_mass) & (mass & criterion.hessian_mask >= criterion.min_hessian)


@jit(callee=True)
def score_feature(
    sums: np.ndarray,
    is_categorical: bool,
    criterion: Criterion,
    items: np.ndarray,
    item_sums: np.ndarray,
    gains: np.ndarray,
) -> tuple[float, float]:
    """Fill `gains` from a cumulative histogram. Return the highest, and that gain adjusted.

    Ranking many categories by their gradients finds a gain even in noise. So the second result,
    by which features are compared, is less the gain that noise would give.

    For a numeric feature these are the cuts after each bin with the missing values on the right,
    and then, if there are any, with them on the left. For a categorical one they are the cuts
    after each of `items`: the categories present, in the order of their Newton steps.
    """
    n_bins = len(sums) - 1
    zero = int(np.int64(0))  # a literal would compile `score_cuts` a second time
    if is_categorical:
        count = 0
        gradient = 0
        mass = 0
        for code in range(len(sums)):
            item = items[count]
            item.code = code
            item.gradient = sums[code].gradient - gradient
            item.mass = sums[code].mass - mass
            # The rounding makes steps tie that differ only by quantization.
            item.key = np.float32(
                item.gradient / ((item.mass & criterion.hessian_mask) + criterion.l2)
            )
            count += item.mass != 0
            gradient = sums[code].gradient
            mass = sums[code].mass
        items[count].code = -1
        sort_items(items[:count], item_sums)
        gain = score_cuts(item_sums[:count], zero, zero, criterion, gains)
        excess_count = max(count - _MAX_UNADJUSTED_CATEGORIES, 0)
        chance_gain = _CHANCE_GAIN_PER_CATEGORY * criterion.noise_variance * excess_count
        return gain, gain if gain < 0 else max(gain - chance_gain, 0.0)
    if not n_bins:
        return NO_SPLIT, NO_SPLIT
    gain = score_cuts(sums[:n_bins], zero, zero, criterion, gains)
    missing_mass = criterion.mass - sums[n_bins - 1].mass
    if missing_mass:
        missing_gradient = criterion.gradient - sums[n_bins - 1].gradient
        other = score_cuts(sums[:n_bins], missing_gradient, missing_mass, criterion, gains[n_bins:])
        gain = other if other > gain else gain
    return gain, gain


@jit(callee=True)
def sort_items(items: np.ndarray, sums: np.ndarray) -> None:
    """Sort `items` by key with Shell's method, and write their cumulative pairs to `sums`."""
    gap = len(items)
    while gap > 1:
        gap = (gap + 1) // 3
        for i in range(gap, len(items)):
            key = items[i].key
            code = items[i].code
            gradient = items[i].gradient
            mass = items[i].mass
            j = i
            while j >= gap and items[j - gap].key > key:
                items[j] = items[j - gap]
                j -= gap
            items[j].key = key
            items[j].code = code
            items[j].gradient = gradient
            items[j].mass = mass
    for i in range(len(items)):
        sums[i].gradient = items[i].gradient
        sums[i].mass = items[i].mass
    accumulate_pairs(sums[: len(items)])
