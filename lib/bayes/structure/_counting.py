"""Contingency tables of a family of variables, and the scores and tests computed from them.

A *family* is an array of variables with the child last. Its table is flat and in C order.
"""

import math
from typing import NamedTuple

import numpy as np

from lib._jit import jit
from lib._numerics.simd import count_bits

#: The maximum number of cells in a family's table.
MAX_CELLS = 2**20
#: Tables of up to this many cells may be counted by intersecting bitsets.
MAX_BITSET_CELLS = 192
BITS_PER_WORD = 64
#: A gain in score below this is rounding error.
MIN_GAIN = 1e-7

# The cost model that selects the counting method, in operations on one word.
_COST_PER_CELL = 16
_COST_PER_SAMPLE = 3


class CountingContext(NamedTuple):
    """The encoded samples, and one thread's scratch space for counting them."""

    codes: np.ndarray  # (n_variables, n_samples)
    sizes: np.ndarray  # each variable's number of states
    bitsets: np.ndarray  # a row for each state of each variable: the samples in that state
    state_offsets: np.ndarray  # each variable's first row of `bitsets`
    intersections: np.ndarray  # scratch: a bitset for each configuration of the parents
    cell_indices: np.ndarray  # scratch: each sample's cell
    counts: np.ndarray  # the output


class ScoringContext(NamedTuple):
    """The parameters of a decomposable score, and one thread's scratch space.

    A cell's pseudocount is ``alpha_per_cell + alpha_per_table / n_cells``, plus `alpha_per_sample`
    times its count in `prior_data`. With no pseudocounts, the score is the log-likelihood.
    """

    data: CountingContext
    prior_data: CountingContext  # samples from the prior network
    alpha_per_cell: float
    alpha_per_table: float
    alpha_per_sample: float
    parameter_penalty: float
    log_kappa: float
    prior_graph: np.ndarray
    family: np.ndarray  # scratch


@jit
def fill_bitsets(codes: np.ndarray, state_offsets: np.ndarray, bitsets: np.ndarray) -> None:
    """Set each sample's bit in the row of `bitsets` for its state of each variable."""
    for variable in range(len(codes)):
        for word in range(bitsets.shape[1]):
            block = codes[variable, BITS_PER_WORD * word : BITS_PER_WORD * (word + 1)]
            for bit in range(len(block)):
                row = np.uint64(state_offsets[variable] + block[bit])
                bitsets[row, word] |= np.uint64(1) << np.uint64(bit)


@jit
def count_family(context: CountingContext, family: np.ndarray) -> int:
    """Fill `context.counts`, and return the number of cells, or 0 if they do not fit.

    A small table is counted by intersecting bitsets and taking population counts, which handles 64
    samples in one operation. A large one is counted by computing each sample's cell, one
    contiguous row of `codes` at a time, so that the loop vectorizes.
    """
    codes, sizes, bitsets, state_offsets, intersections, cell_indices, counts = context
    n_samples = codes.shape[1]
    n_words = bitsets.shape[1]
    n_cells = 1
    for variable in family:
        n_cells *= sizes[variable]
        if n_cells > len(counts):
            return 0

    bitset_cost = n_cells * (n_words + _COST_PER_CELL)
    if n_cells > MAX_BITSET_CELLS or bitset_cost > _COST_PER_SAMPLE * n_samples:
        for sample in range(n_samples):
            cell_indices[sample] = 0
        for variable in family:
            size = np.uint32(sizes[variable])
            column = codes[variable]
            for sample in range(n_samples):
                cell_indices[sample] = cell_indices[sample] * size + column[sample]
        for cell in range(n_cells):
            counts[cell] = 0
        for sample in range(n_samples):
            counts[cell_indices[sample]] += 1
        return n_cells

    # Split the samples by each parent in turn, last row first, so that none is overwritten unread.
    n_rows = 1
    for word in range(n_words):
        intersections[0, word] = ~np.uint64(0)
    for variable in family[:-1]:
        for row in range(n_rows - 1, -1, -1):
            for state in range(sizes[variable] - 1, -1, -1):
                in_row = intersections[row]
                in_state = bitsets[state_offsets[variable] + state]
                in_both = intersections[row * sizes[variable] + state]
                for word in range(n_words):
                    in_both[word] = in_row[word] & in_state[word]
        n_rows *= sizes[variable]
    child = family[-1]
    for row in range(n_rows):
        for state in range(sizes[child]):
            in_row = intersections[row]
            in_state = bitsets[state_offsets[child] + state]
            count = 0
            for word in range(n_words):
                count += count_bits(in_row[word] & in_state[word])
            counts[row * sizes[child] + state] = count
    return n_cells


@jit
def score_family(context: ScoringContext, child: int, is_parent: np.ndarray) -> float:
    """Return the child's local score, or minus infinity if its table is too large."""
    n_parents = 0
    score = 0.0
    for variable in range(len(is_parent)):
        if is_parent[variable]:
            context.family[n_parents] = variable
            n_parents += 1
        if is_parent[variable] != context.prior_graph[child, variable]:
            score += context.log_kappa
    context.family[n_parents] = child
    family = context.family[: n_parents + 1]
    n_states = context.data.sizes[child]
    n_cells = count_family(context.data, family)
    if not n_cells:
        return -math.inf
    if context.alpha_per_sample:
        count_family(context.prior_data, family)

    # Each row adds its Dirichlet-multinomial marginal likelihood, or its maximized likelihood.
    uniform_alpha = context.alpha_per_cell + context.alpha_per_table / n_cells
    for row_start in range(0, n_cells, n_states):
        row_count = 0
        row_alpha = 0.0
        for cell in range(row_start, row_start + n_states):
            count = context.data.counts[cell]
            alpha = uniform_alpha
            if context.alpha_per_sample:
                alpha += context.alpha_per_sample * context.prior_data.counts[cell]
            if count:
                score += (
                    math.lgamma(alpha + count) - math.lgamma(alpha)
                    if uniform_alpha
                    else count * math.log(count)
                )
            row_count += count
            row_alpha += alpha
        if row_count and uniform_alpha:
            score += math.lgamma(row_alpha) - math.lgamma(row_alpha + row_count)
        elif row_count:
            score -= row_count * math.log(row_count)
    n_parameters = n_cells - n_cells // n_states
    return score - context.parameter_penalty * n_parameters


@jit
def fill_toggle_gains(
    context: ScoringContext,
    child: int,
    is_parent: np.ndarray,
    is_candidate: np.ndarray,
    gains: np.ndarray,
) -> None:
    """Fill `gains` with the change in score from adding or removing each candidate parent."""
    current_score = score_family(context, child, is_parent)
    for variable in range(len(is_candidate)):
        gains[variable] = -math.inf
        if is_candidate[variable]:
            is_parent[variable] = not is_parent[variable]
            gains[variable] = score_family(context, child, is_parent) - current_score
            is_parent[variable] = not is_parent[variable]


@jit(allocates=True)
def compute_g_statistics(
    context: CountingContext, families: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return G and its degrees of freedom, for each family's last two variables given the rest.

    Empty rows and columns add no degrees of freedom. G is NaN if the table is too large.
    """
    statistics = np.zeros(len(families))
    degrees_of_freedom = np.zeros(len(families))
    for test in range(len(families)):
        n_rows = context.sizes[families[test, -2]]
        n_columns = context.sizes[families[test, -1]]
        n_cells = count_family(context, families[test])
        # G / 2 is the sum of n log n over the cells and totals, minus that over the margins.
        half_g = 0.0 if n_cells else math.nan
        for start in range(0, n_cells, n_rows * n_columns):
            total = 0
            n_nonempty_rows = 0
            n_nonempty_columns = 0
            for i in range(n_rows):
                margin = 0
                for j in range(n_columns):
                    margin += context.counts[start + i * n_columns + j]
                    half_g += _compute_n_log_n(context.counts[start + i * n_columns + j])
                half_g -= _compute_n_log_n(margin)
                is_nonempty = margin > 0
                n_nonempty_rows += int(is_nonempty)  # branch-free
                total += margin
            for j in range(n_columns):
                margin = 0
                for i in range(n_rows):
                    margin += context.counts[start + i * n_columns + j]
                half_g -= _compute_n_log_n(margin)
                is_nonempty = margin > 0
                n_nonempty_columns += int(is_nonempty)
            if total:
                half_g += _compute_n_log_n(total)
                degrees_of_freedom[test] += (n_nonempty_rows - 1) * (n_nonempty_columns - 1)
        statistics[test] = 0.0 if half_g < 0 else 2 * half_g
    return statistics, degrees_of_freedom


@jit(inline=True)
def _compute_n_log_n(n: int) -> float:
    return n * math.log(n) if n > 1 else 0.0
