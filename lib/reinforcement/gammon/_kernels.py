"""The SIMD kernels of a backgammon value network: forward passes and TD(lambda) updates.

Weights are flat, aligned float32 arrays, with rows of `width` entries: the number of hidden units,
padded to whole vectors. `layer1` has a row for each input, and a last row of biases. `layer2` has a
row for each of the four outputs, and then their biases. With no hidden units, the first four
pre-activations of the first layer are the logits.

Most inputs are zero, and a play changes only a few. So a forward pass is given a sparse list of
input changes, and adds just those rows of `layer1` to pre-activations that are already known.
"""

from typing import Any, NamedTuple

import numpy as np

from lib._jit import jit
from lib._numerics.activations import approximate_sigmoid
from lib._numerics.simd import (
    LANES,
    add_adjacent_lanes,
    allocate_aligned,
    broadcast_constant,
    broadcast_element,
    count_trailing_zeros,
    extract_flags,
    load_vector,
    store_vector,
)
from lib.games.backgammon.encoding import (
    INPUT_INCREMENT,
    INPUT_INDEX,
    N_EXTRA_FEATURES,
    N_INPUTS_PER_SIDE,
    N_RAW_INPUTS,
    TURN_OFFSET,
    compute_extra_features,
    encode_board,
)
from lib.games.backgammon.rules import (
    APPLY,
    BAR,
    MAX_PLAYS,
    MAX_STEPS,
    UNDO,
    WHITE,
    apply_play,
    unpack_step,
)

N_OUTPUTS = 4
#: White's points for each outcome: its plain win, its gammon, and the same two for black.
PAYOFF = np.array([1, 2, -1, -2], np.float32)

_WORD_BITS = 64
_MIN_TRACE_SCALE = 1e-5  # a row of traces that has decayed further is treated as zero
_MIN_DERIVATIVE = 1e-7  # the approximate sigmoid can fall slightly outside [0, 1]


class Workspace(NamedTuple):
    """A network's weights, and the buffers of its forward passes."""

    layer1: np.ndarray
    layer2: np.ndarray
    width: int
    n_hidden: int
    has_extra_features: bool
    # For the position last given to `evaluate_position`.
    x: np.ndarray
    pre_activations: np.ndarray
    y: np.ndarray
    activations: np.ndarray  # its hidden units, followed by a buffer for a candidate play's
    # The sparse list of input changes: each one's row offset in `layer1`, and its amount.
    change_offsets: np.ndarray
    change_values: np.ndarray
    # For `score_plays`.
    base_pre_activations: np.ndarray  # after the changes that all plays have in common
    play_outputs: np.ndarray  # four for each play
    play_scores: np.ndarray


class Traces(NamedTuple):
    """The eligibility traces, one for each pair of a weight and an output that it affects.

    In `layer1` and `gradient`, the four outputs' vectors for the same hidden units are adjacent.
    """

    layer1: np.ndarray
    row_scales: np.ndarray  # the decay not yet applied to each input's row of `layer1`
    # For each row in the current update: its decay, and whether it is rewritten or only read.
    decayed_scales: np.ndarray
    is_active: np.ndarray
    is_decaying: np.ndarray
    layer2: np.ndarray
    gradient: np.ndarray  # of each output, by the first layer's pre-activations
    hidden_mask: np.ndarray  # 1 for a hidden unit, and 0 for padding


def allocate_workspace(layer1: np.ndarray, layer2: np.ndarray, n_hidden: int) -> Workspace:
    """Return new buffers around two padded weight matrices, which are not copied."""
    n_rows, width = layer1.shape
    x = allocate_aligned(n_rows)
    x[-1] = 1  # the constant input of the biases
    return Workspace(
        layer1=layer1.reshape(-1),
        layer2=layer2.reshape(-1),
        width=width,
        n_hidden=n_hidden,
        has_extra_features=n_rows > N_RAW_INPUTS + 1,
        x=x,
        pre_activations=allocate_aligned(width),
        y=allocate_aligned(LANES),
        activations=allocate_aligned(2 * width),
        change_offsets=np.zeros(n_rows + 1, np.int64),
        change_values=allocate_aligned(n_rows + 1),
        base_pre_activations=allocate_aligned(width),
        # Each play stores a whole vector, so the last ones write past their four outputs.
        play_outputs=allocate_aligned(N_OUTPUTS * MAX_PLAYS + 2 * LANES),
        play_scores=allocate_aligned(MAX_PLAYS),
    )


def allocate_traces(net: Workspace) -> Traces:
    """Return zero traces for the weights of `net`."""
    hidden_mask = allocate_aligned(net.width)
    hidden_mask[: net.n_hidden] = 1
    n_flags = -(-len(net.x) // _WORD_BITS) * _WORD_BITS  # rounded up to whole words
    return Traces(
        layer1=allocate_aligned(N_OUTPUTS * len(net.layer1)),
        row_scales=allocate_aligned(len(net.x)),
        decayed_scales=allocate_aligned(len(net.x)),
        is_active=np.zeros(n_flags, np.uint8),
        is_decaying=np.zeros(n_flags, np.uint8),
        layer2=allocate_aligned(len(net.layer2)),
        gradient=allocate_aligned(N_OUTPUTS * net.width),
        hidden_mask=hidden_mask,
    )


@jit(inline=True)
def _append_change(net: Workspace, n_changes: int, input_index: int, value: float) -> int:
    """Append an input change to a list of `n_changes`, and return its new length."""
    index = np.uint64(n_changes)  # an unsigned index skips Numba's test for a negative one
    net.change_offsets[index] = input_index * net.width
    net.change_values[index] = value
    return n_changes + 1


@jit(inline=True)
def _apply_changes(net: Workspace, pre_activations: Any, n_changes: int, column: int) -> Any:
    """Return the vector of pre-activations that starts at `column`, after the input changes."""
    for index in range(n_changes):
        offset = net.change_offsets[np.uint64(index)]
        value = broadcast_element(net.change_values, index)
        pre_activations = pre_activations + value * load_vector(net.layer1, offset + column)
    return pre_activations


@jit(inline=True)
def _compute_logits(
    net: Workspace, pre_activations: np.ndarray, n_changes: int, activations_offset: int
) -> Any:
    """Return the four logits after the input changes, in the first lanes of a vector."""
    if not net.n_hidden:
        return _apply_changes(net, load_vector(pre_activations, 0), n_changes, 0)
    width = net.width
    layer2 = net.layer2
    sum0 = broadcast_constant(0)
    sum1 = broadcast_constant(0)
    sum2 = broadcast_constant(0)
    sum3 = broadcast_constant(0)
    for column in range(0, width, LANES):
        updated = _apply_changes(net, load_vector(pre_activations, column), n_changes, column)
        hidden = approximate_sigmoid(updated)
        store_vector(net.activations, activations_offset + column, hidden)
        sum0 = sum0 + hidden * load_vector(layer2, column)
        sum1 = sum1 + hidden * load_vector(layer2, width + column)
        sum2 = sum2 + hidden * load_vector(layer2, 2 * width + column)
        sum3 = sum3 + hidden * load_vector(layer2, 3 * width + column)
    # Reduce the four accumulators together. Each round halves the lanes that an output occupies.
    logits = add_adjacent_lanes(add_adjacent_lanes(sum0, sum1), add_adjacent_lanes(sum2, sum3))
    logits = add_adjacent_lanes(logits, logits)
    if LANES == 16:
        logits = add_adjacent_lanes(logits, logits)
    return logits + load_vector(layer2, N_OUTPUTS * width)


@jit(inline=True)
def compute_equity(outputs: np.ndarray, offset: int, side: int) -> float:
    """Return the expected points for `side`, from the four outputs that start at `offset`."""
    equity = np.float32(0)
    for k in range(N_OUTPUTS):
        equity += PAYOFF[k] * outputs[np.uint64(offset + k)]
    return float(equity if side == WHITE else -equity)


@jit
def evaluate_position(net: Workspace, board: np.ndarray, turn: int) -> None:
    """Run a forward pass on one position, and leave its outputs in ``net.y``."""
    encode_board(board, turn, net.has_extra_features, net.x)
    # List the non-zero inputs without a branch: a zero is overwritten by the next input.
    n_changes = 0
    for input_index in range(len(net.x)):
        _append_change(net, n_changes, input_index, net.x[input_index])
        is_nonzero = net.x[input_index] != 0
        n_changes += int(is_nonzero)
    for column in range(0, net.width, LANES):
        pre_activations = _apply_changes(net, broadcast_constant(0), n_changes, column)
        store_vector(net.pre_activations, column, pre_activations)
    logits = _compute_logits(net, net.pre_activations, 0, 0)
    store_vector(net.y, 0, approximate_sigmoid(logits))


@jit(callee=True)
def score_plays(
    net: Workspace, board: np.ndarray, side: int, plays: np.ndarray, n_plays: int
) -> int:
    """Score each play from the position last evaluated, and return the index of the best."""
    # Every play passes the turn and replaces the extra features, so apply those changes once.
    n_changes = _append_change(net, 0, TURN_OFFSET + side, -1.0)
    n_changes = _append_change(net, n_changes, TURN_OFFSET + 1 - side, 1.0)
    for input_index in range(N_RAW_INPUTS, len(net.x) - 1):
        n_changes = _append_change(net, n_changes, input_index, -net.x[input_index])
    for column in range(0, net.width, LANES):
        base = _apply_changes(net, load_vector(net.pre_activations, column), n_changes, column)
        store_vector(net.base_pre_activations, column, base)

    mover_offset = side * N_INPUTS_PER_SIDE
    opponent_offset = (1 - side) * N_INPUTS_PER_SIDE
    for index in range(n_plays):
        n_changes = 0
        if net.has_extra_features:
            apply_play(board, side, plays[index], APPLY)
            compute_extra_features(board, net.change_values)
            apply_play(board, side, plays[index], UNDO)
            for feature in range(N_EXTRA_FEATURES):
                value = net.change_values[feature]
                n_changes = _append_change(net, n_changes, N_RAW_INPUTS + feature, value)
        # A step changes two inputs, or four if it hits.
        for k in range(MAX_STEPS):
            if not plays[index, k]:
                break
            source, source_count, target, target_count, n_hit = unpack_step(plays[index, k])
            source_input = mover_offset + INPUT_INDEX[source, source_count]
            decrement = -INPUT_INCREMENT[source, source_count]
            n_changes = _append_change(net, n_changes, source_input, decrement)
            target_input = mover_offset + INPUT_INDEX[target, target_count]
            increment = INPUT_INCREMENT[target, target_count]
            n_changes = _append_change(net, n_changes, target_input, increment)
            if n_hit:
                blot_input = opponent_offset + INPUT_INDEX[BAR - target, 1]
                n_changes = _append_change(net, n_changes, blot_input, -1.0)
                bar_input = opponent_offset + INPUT_INDEX[BAR, 1]
                n_changes = _append_change(net, n_changes, bar_input, INPUT_INCREMENT[BAR, 1])
        logits = _compute_logits(net, net.base_pre_activations, n_changes, net.width)
        store_vector(net.play_outputs, N_OUTPUTS * index, logits)

    # One vector holds the logits of several plays.
    for offset in range(0, N_OUTPUTS * n_plays, LANES):
        outputs = approximate_sigmoid(load_vector(net.play_outputs, offset))
        store_vector(net.play_outputs, offset, outputs)
    best_index = 0
    best_score = -np.inf
    for index in range(n_plays):
        score = compute_equity(net.play_outputs, N_OUTPUTS * index, side)
        net.play_scores[index] = score
        if score > best_score:
            best_index = index
            best_score = score
    return best_index


@jit(callee=True)
def update_weights(net: Workspace, traces: Traces, trace_decay: float, errors: np.ndarray) -> None:
    """Decay the traces, add the gradients at the position last evaluated, and update the weights.

    Each weight gains the sum over outputs of `errors` times its trace. The decay is lazy: a row of
    traces is rewritten only when its input is non-zero, and otherwise only its scale changes.
    """
    _backpropagate_outputs(net, traces, trace_decay, errors)
    # Classify the rows in a vectorized loop, since a branch on each would often be mispredicted.
    for row in range(len(net.x)):
        row_scale = traces.row_scales[row] * trace_decay
        row_scale = 0.0 if row_scale < _MIN_TRACE_SCALE else row_scale
        is_active = net.x[row] != 0
        traces.decayed_scales[row] = row_scale
        traces.row_scales[row] = 1.0 if is_active else row_scale
        traces.is_active[row] = is_active
        traces.is_decaying[row] = (row_scale != 0) & (not is_active)
    _update_rows(net, traces, errors, traces.is_active, True)
    _update_rows(net, traces, errors, traces.is_decaying, False)


@jit(inline=True)
def _update_rows(
    net: Workspace, traces: Traces, errors: np.ndarray, flags: np.ndarray, is_active: bool
) -> None:
    """Update the rows of the first layer whose `flags` are set, and their traces if `is_active`."""
    width = net.width
    gradient = traces.gradient
    layer1_traces = traces.layer1
    error0 = broadcast_element(errors, 0)
    error1 = broadcast_element(errors, 1)
    error2 = broadcast_element(errors, 2)
    error3 = broadcast_element(errors, 3)
    for first_row in range(0, len(flags), _WORD_BITS):
        rows = extract_flags(flags, first_row)
        while rows:
            input_index = first_row + count_trailing_zeros(rows)
            rows &= rows - np.uint64(1)
            scale = broadcast_element(traces.decayed_scales, input_index)
            x = broadcast_element(net.x, input_index)
            for column in range(0, width, LANES):
                weight_offset = input_index * width + column
                trace_offset = N_OUTPUTS * weight_offset
                gradient_offset = N_OUTPUTS * column
                trace0 = scale * load_vector(layer1_traces, trace_offset)
                trace1 = scale * load_vector(layer1_traces, trace_offset + LANES)
                trace2 = scale * load_vector(layer1_traces, trace_offset + 2 * LANES)
                trace3 = scale * load_vector(layer1_traces, trace_offset + 3 * LANES)
                if is_active:
                    trace0 = trace0 + x * load_vector(gradient, gradient_offset)
                    trace1 = trace1 + x * load_vector(gradient, gradient_offset + LANES)
                    trace2 = trace2 + x * load_vector(gradient, gradient_offset + 2 * LANES)
                    trace3 = trace3 + x * load_vector(gradient, gradient_offset + 3 * LANES)
                    store_vector(layer1_traces, trace_offset, trace0)
                    store_vector(layer1_traces, trace_offset + LANES, trace1)
                    store_vector(layer1_traces, trace_offset + 2 * LANES, trace2)
                    store_vector(layer1_traces, trace_offset + 3 * LANES, trace3)
                weights = load_vector(net.layer1, weight_offset)
                update = error0 * trace0 + error1 * trace1 + error2 * trace2 + error3 * trace3
                store_vector(net.layer1, weight_offset, weights + update)


@jit(inline=True)
def _backpropagate_outputs(
    net: Workspace, traces: Traces, trace_decay: float, errors: np.ndarray
) -> None:
    """Write each output's gradient to ``traces.gradient``, and update the second layer."""
    width = net.width
    for k in range(N_OUTPUTS):
        derivative = max(net.y[k] * (1 - net.y[k]), _MIN_DERIVATIVE)
        if not net.n_hidden:
            traces.gradient[k * LANES + k] = derivative
            continue
        for column in range(0, width, LANES):
            offset = k * width + column
            hidden = load_vector(net.activations, column)
            weight_gradient = broadcast_constant(derivative) * hidden
            weights = load_vector(net.layer2, offset)
            hidden_gradient = weight_gradient * (broadcast_constant(1) - hidden) * weights
            store_vector(traces.gradient, N_OUTPUTS * column + k * LANES, hidden_gradient)
            trace = broadcast_constant(trace_decay) * load_vector(traces.layer2, offset)
            # The mask keeps the padding's weights at zero.
            trace = trace + weight_gradient * load_vector(traces.hidden_mask, column)
            store_vector(traces.layer2, offset, trace)
            store_vector(net.layer2, offset, weights + broadcast_element(errors, k) * trace)
        bias_offset = N_OUTPUTS * width + k
        traces.layer2[bias_offset] = trace_decay * traces.layer2[bias_offset] + derivative
        net.layer2[bias_offset] += errors[k] * traces.layer2[bias_offset]
