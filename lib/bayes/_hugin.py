"""Hugin propagation in a junction tree, over flat arrays.

A *scope* is a list of variables, ``scope_variables[scope_starts[s]:scope_starts[s + 1]]``, with a
C-ordered table that begins at an entry of `offsets` in some buffer. The scopes are numbered: the
cliques, then one separator for each clique, one family for each variable, and the single variables.

The clique and separator potentials lie end to end in `potentials`, followed by a second table for
each separator, which holds its message. They are laid out again for each sample, without the axes
of its observed variables, so evidence reduces the work. The other scopes have fixed tables.

Nothing is allocated, and no index map is stored: `_combine_tables` derives the strides on each
call, and its inner loops run over contiguous blocks, which vectorize.
"""

import math

import numpy as np

from lib._jit import jit

#: The minimum length of an innermost loop, where the table has that many entries.
MIN_BLOCK_LENGTH = 64
# A block of this length that vectorizes is not extended into one that would need a gather.
_MIN_VECTOR_LENGTH = 12

# The operations. They are NumPy integers, since Numba recompiles a callee for each plain constant.
_MULTIPLY, _SUM, _ADD_LOGS, _SUM_LOGS = np.arange(4, dtype=np.int64)

#: The columns of `axes`, the scratch array that has a row for each variable.
N_AXIS_FIELDS = 5
CARDINALITY = 0
_STATE = 1  # the observed state, or 0
_LENGTH = 2  # the cardinality, or 1 if observed
_STRIDE = 3  # in the smaller table of the current operation, or 0 if absent from it
_COUNTER = 4  # the current index along this axis

_UNDERFLOW_THRESHOLD = 1e-290


@jit
def propagate_evidence(
    samples: np.ndarray,
    weights: np.ndarray,
    marginals: np.ndarray,
    counts: np.ndarray,
    log_evidence: np.ndarray,
    scope_variables: np.ndarray,
    scope_starts: np.ndarray,
    sources: np.ndarray,
    factors: np.ndarray,
    factor_starts: np.ndarray,
    tables: np.ndarray,
    table_minima: np.ndarray,
    offsets: np.ndarray,
    axes: np.ndarray,
    block_indices: np.ndarray,
    potentials: np.ndarray,
) -> None:
    """Fill `log_evidence`, and add to `marginals` and `counts` unless they are empty.

    `sources` gives the scope that each separator, family or variable is marginalized from, and
    `factors` the scopes that each clique multiplies in. `tables` has the network's tables in row 0
    and their logarithms in row 1, and `table_minima` has each table's smallest positive entry.
    """
    n_cliques = len(factor_starts) - 1
    n_variables = len(axes)
    for row in range(len(samples)):
        # Lay out the potentials without the observed axes.
        for variable in range(n_variables):
            state = samples[row, variable]
            axes[variable, _STATE] = max(state, 0)
            axes[variable, _LENGTH] = axes[variable, CARDINALITY] if state < 0 else 1
        for scope in range(2 * n_cliques):
            n_entries = 1
            for index in range(scope_starts[scope], scope_starts[scope + 1]):
                n_entries *= axes[scope_variables[index], _LENGTH]
            offsets[scope + 1] = offsets[scope] + n_entries
        layout = (
            scope_variables,
            scope_starts,
            offsets,
            axes,
            block_indices,
            potentials,
            n_cliques,
        )

        # Try linear space first, and log space if that would underflow.
        for use_logs in range(2):
            log_evidence[row] = _collect_evidence(
                layout, factors, factor_starts, tables[use_logs], table_minima, use_logs
            )
            if not math.isnan(log_evidence[row]):
                break
        if log_evidence[row] == -math.inf or not (len(marginals) or len(counts)):
            continue

        _distribute_evidence(layout, sources, weights[row])
        for variable in range(n_variables):
            if len(counts):
                family = 2 * n_cliques + variable
                _combine_tables(layout, _SUM, sources[family], family, counts)
            if len(marginals):
                singleton = 2 * n_cliques + n_variables + variable
                if samples[row, variable] >= 0:
                    marginals[row, offsets[singleton + 1] + samples[row, variable]] = 1
                else:
                    _combine_tables(layout, _SUM, sources[singleton], singleton, marginals[row])


@jit(callee=True)
def _collect_evidence(
    layout: tuple,
    factors: np.ndarray,
    factor_starts: np.ndarray,
    tables: np.ndarray,
    table_minima: np.ndarray,
    use_logs: int,
) -> float:
    """Pass messages to the roots, and return the evidence's log probability.

    Rescaling cannot save a potential whose entries differ by more than a float's range, and later
    evidence may still favor the smallest. So a lower bound on the positive entries is tracked, and
    a result of NaN asks for the pass to be repeated in log space.
    """
    _, _, offsets, _, _, potentials, n_cliques = layout
    log_evidence = 0.0
    # Shifted so that a separator's offset indexes its message.
    messages = potentials[offsets[2 * n_cliques] - offsets[n_cliques] :]
    for clique in range(n_cliques - 1, -1, -1):
        potential = potentials[offsets[clique] : offsets[clique + 1]]
        _fill_table(potential, 0.0 if use_logs else 1.0)
        lower_bound = 1.0
        for scope in factors[factor_starts[clique] : factor_starts[clique + 1]]:
            is_message = scope < 2 * n_cliques
            if not use_logs:
                if is_message:
                    factor_minimum, _ = _find_positive_range(
                        messages[offsets[scope] : offsets[scope + 1]]
                    )
                else:
                    factor_minimum = table_minima[scope - 2 * n_cliques]
                if lower_bound * factor_minimum < _UNDERFLOW_THRESHOLD:
                    # Tighten the bound, and rescale the potential to a maximum of 1.
                    minimum, maximum = _find_positive_range(potential)
                    lower_bound = minimum / maximum
                    if lower_bound * factor_minimum < _UNDERFLOW_THRESHOLD:
                        return math.nan
                    _scale_table(potential, 1 / maximum)
                    log_evidence += math.log(maximum)
                lower_bound *= factor_minimum
            buffer = messages if is_message else tables
            _combine_tables(layout, _ADD_LOGS if use_logs else _MULTIPLY, clique, scope, buffer)

        # Marginalize onto the separator, and normalize the message to a maximum of 1.
        separator = n_cliques + clique
        start = offsets[separator]
        stop = offsets[separator + 1]
        sums = potentials[start:stop]
        message = messages[start:stop]
        _fill_table(sums, -math.inf if use_logs else 0.0)
        _combine_tables(layout, _SUM_LOGS if use_logs else _SUM, clique, separator, potentials)
        max_sum = -math.inf
        for value in sums:
            max_sum = max(max_sum, value)
        if max_sum == (-math.inf if use_logs else 0.0):
            return -math.inf
        log_evidence += max_sum if use_logs else math.log(max_sum)
        for i in range(len(sums)):
            message[i] = sums[i] - max_sum if use_logs else sums[i] / max_sum
        if use_logs:
            # Divided by its sums, the potential is a conditional distribution, which needs no logs.
            for i in range(len(sums)):
                sums[i] = -sums[i] if sums[i] > -math.inf else 0.0
            _combine_tables(layout, _ADD_LOGS, clique, separator, potentials)
            for i in range(len(potential)):
                potential[i] = math.exp(potential[i])
            _fill_table(sums, 1.0)
    return log_evidence


@jit(callee=True)
def _distribute_evidence(layout: tuple, sources: np.ndarray, weight: float) -> None:
    """Pass messages from the roots, leaving each potential as `weight` times its posterior."""
    _, _, offsets, _, _, potentials, n_cliques = layout
    ratios = potentials[offsets[2 * n_cliques] - offsets[n_cliques] :]
    for clique in range(n_cliques):
        # Multiply the clique by its separator's new potential over its old one, with 0 / 0 = 0.
        separator = n_cliques + clique
        start = offsets[separator]
        stop = offsets[separator + 1]
        sums = potentials[start:stop]
        ratio = ratios[start:stop]
        for i in range(len(sums)):
            ratio[i] = 1 / sums[i] if sums[i] else 0.0
            sums[i] = 0.0
        if sources[separator] < 0:  # a root
            sums[0] = weight
        else:
            _combine_tables(layout, _SUM, sources[separator], separator, potentials)
        for i in range(len(sums)):
            ratio[i] *= sums[i]
        _combine_tables(layout, _MULTIPLY, clique, separator, ratios)


@jit(callee=True)
def _combine_tables(
    layout: tuple, operation: np.int64, large_scope: int, small_scope: int, buffer: np.ndarray
) -> None:
    """Multiply a table in `buffer` into a larger potential, or marginalize that into it."""
    scope_variables, scope_starts, offsets, axes, block_indices, potentials, n_cliques = layout
    # A fixed table keeps its observed axes, so its offset moves to the observed states. The fixed
    # tables' offsets come after the extra one that ends the last separator. Both are branch-free.
    is_fixed = small_scope >= 2 * n_cliques
    small_offset = offsets[small_scope + int(is_fixed)]
    stride = 1
    for index in range(scope_starts[small_scope + 1] - 1, scope_starts[small_scope] - 1, -1):
        variable = scope_variables[index]
        axes[variable, _STRIDE] = stride
        small_offset += stride * axes[variable, _STATE] * int(is_fixed)
        stride *= axes[variable, CARDINALITY if is_fixed else _LENGTH]

    # The last axes form a block; block_indices maps each of its entries into the small table.
    block_length = 1
    outer_stop = scope_starts[large_scope + 1]
    is_constant = True
    is_contiguous = True
    block_indices[0] = 0
    while outer_stop > scope_starts[large_scope] and block_length < MIN_BLOCK_LENGTH:
        variable = scope_variables[outer_stop - 1]
        if axes[variable, _LENGTH] > 1:
            stride = axes[variable, _STRIDE]
            stays_constant = is_constant and stride == 0
            stays_contiguous = is_contiguous and stride == block_length
            if (
                block_length >= _MIN_VECTOR_LENGTH
                and (is_constant or is_contiguous)
                and not (stays_constant or stays_contiguous)
            ):
                break
            is_constant = stays_constant
            is_contiguous = stays_contiguous
            for i in range(block_length * (axes[variable, _LENGTH] - 1)):
                block_indices[np.uint64(block_length + i)] = block_indices[np.uint64(i)] + stride
            block_length *= axes[variable, _LENGTH]
        outer_stop -= 1

    for block_start in range(offsets[large_scope], offsets[large_scope + 1], block_length):
        _combine_block(
            operation,
            potentials[block_start : block_start + block_length],
            buffer[small_offset:],
            block_indices,
            is_constant,
            is_contiguous,
        )
        # Increment the multi-index of the outer axes, with carry.
        for index in range(outer_stop - 1, scope_starts[large_scope] - 1, -1):
            variable = scope_variables[index]
            small_offset += axes[variable, _STRIDE]
            axes[variable, _COUNTER] += 1
            if axes[variable, _COUNTER] < axes[variable, _LENGTH]:
                break
            small_offset -= axes[variable, _STRIDE] * axes[variable, _LENGTH]
            axes[variable, _COUNTER] = 0
    for variable in scope_variables[scope_starts[small_scope] : scope_starts[small_scope + 1]]:
        axes[variable, _STRIDE] = 0


@jit(inline=True)
def _combine_block(
    operation: np.int64,
    large: np.ndarray,
    small: np.ndarray,
    block_indices: np.ndarray,
    is_constant: bool,
    is_contiguous: bool,
) -> None:
    """Apply `operation` to one block, which vectorizes if it maps to one entry or to a run."""
    if operation == _MULTIPLY:
        if is_constant:
            _scale_table(large, small[0])
        elif is_contiguous:
            for i in range(len(large)):
                large[i] *= small[i]
        else:
            for i in range(len(large)):
                large[i] *= small[np.uint64(block_indices[i])]
    elif operation == _SUM:
        if is_constant:
            total = 0.0
            for i in range(len(large)):
                total += large[i]
            small[0] += total
        elif is_contiguous:
            for i in range(len(large)):
                small[i] += large[i]
        else:
            for i in range(len(large)):
                small[np.uint64(block_indices[i])] += large[i]
    elif operation == _ADD_LOGS:
        for i in range(len(large)):
            large[i] += small[block_indices[i]]
    else:
        for i in range(len(large)):
            small[block_indices[i]] = np.logaddexp(small[block_indices[i]], large[i])


@jit(callee=True)
def _find_positive_range(table: np.ndarray) -> tuple[float, float]:
    """Return the smallest and largest positive entries, or ones if there are none."""
    minimum = math.inf
    maximum = 0.0
    for value in table:
        minimum = min(minimum, value if value > 0 else math.inf)
        maximum = max(maximum, value)
    return (minimum, maximum) if maximum else (1.0, 1.0)


@jit(inline=True)
def _fill_table(table: np.ndarray, value: float) -> None:
    for i in range(len(table)):
        table[i] = value


@jit(inline=True)
def _scale_table(table: np.ndarray, factor: float) -> None:
    for i in range(len(table)):
        table[i] *= factor
