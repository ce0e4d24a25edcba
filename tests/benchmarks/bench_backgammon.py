"""TD-Gammon's self-play on one core, against the same loop in PyTorch and OpenSpiel.

The error is the fraction of games lost to pubeval after the training that was timed. The peer is
too slow to play many games, so the comparison covers few; the last row is the paper's whole run.
"""

import time
from collections.abc import Iterator

import numpy as np
import pyspiel
import torch

from lib.reinforcement.gammon import TDGammon, match
from tests.benchmarks.timing import race

TITLE = "Backgammon"
PAYOFF = torch.tensor([1.0, 2.0, -1.0, -2.0])
LEARNING_RATE = 0.1
TRACE_DECAY = 0.7


def compute_loss_rate(network) -> float:
    return float(np.mean(match(network, "pubeval", 10_000, random_state=0) < 0))


def encode_states(states, turn) -> torch.Tensor:
    """Convert OpenSpiel's one-hot counts to TD-Gammon's 198 inputs."""
    observations = np.array([state.observation_tensor(0) for state in states], np.float32)
    points = observations[:, :192].reshape(-1, 2, 24, 4)
    # A point's last entry is its number of men beyond three.
    excess = points[..., 3]
    n_men = points[..., :3] @ np.float32([1, 2, 3]) + np.where(excess > 0, excess + 3, 0)
    n_men[:, 0] = n_men[:, 0, ::-1]
    unary = np.stack([n_men > 0, n_men > 1, n_men > 2, np.maximum(n_men - 3, 0) / 2], axis=-1)
    bar_and_off = observations[:, [192, 193, 195, 196]].reshape(-1, 2, 2) / np.float32([2, 15])
    x = np.zeros((len(states), 198), np.float32)
    x[:, :196] = np.concatenate([unary.reshape(-1, 2, 96), bar_and_off], axis=-1).reshape(-1, 196)
    x[:, 196 + turn] = 1
    return torch.from_numpy(x)


@torch.no_grad()
def train_with_pytorch(network, n_games) -> None:
    """Train the network's weights in place. Gradients are explicit, since autograd is slower."""
    parameters = [torch.tensor(array) for array in network.weights]
    W1, b1, W2, b2 = parameters
    game = pyspiel.load_game("backgammon", {"scoring_type": "enable_gammons"})
    rng = np.random.default_rng(0)
    for _ in range(n_games):
        state = game.new_initial_state()
        traces = [torch.zeros(*parameter.shape, 4) for parameter in parameters]
        while not state.is_terminal():
            if state.is_chance_node():
                rolls, probabilities = zip(*state.chance_outcomes(), strict=True)
                state.apply_action(rolls[rng.choice(len(rolls), p=probabilities)])
                continue
            side = state.current_player()
            x = encode_states([state], side)[0]
            while state.current_player() == side:  # OpenSpiel plays a double in two halves
                successors = [state.child(action) for action in state.legal_actions()]
                X = encode_states(successors, 1 - side)
                outputs = torch.sigmoid(torch.sigmoid(X @ W1 + b1) @ W2 + b2)
                best_index = int(((1 - 2 * side) * outputs @ PAYOFF).argmax())
                state = successors[best_index]
            if state.is_terminal():
                td_target = (state.returns()[0] == PAYOFF).float()
            else:
                td_target = outputs[best_index]

            hidden = torch.sigmoid(x @ W1 + b1)
            y = torch.sigmoid(hidden @ W2 + b2)
            grad_b2 = torch.diag(y * (1 - y))
            grad_b1 = (hidden * (1 - hidden))[:, None] * W2 @ grad_b2
            grad_W1 = x[:, None, None] * grad_b1
            grad_W2 = hidden[:, None, None] * grad_b2
            gradients = grad_W1, grad_b1, grad_W2, grad_b2
            for parameter, trace, gradient in zip(parameters, traces, gradients, strict=True):
                trace.mul_(TRACE_DECAY).add_(gradient)
                parameter += trace @ (LEARNING_RATE * (td_target - y))
    for array, parameter in zip(network.weights, parameters, strict=True):
        array[:] = parameter.numpy()


def benchmark_self_play(n_hidden: int, n_games: int) -> list[dict]:
    """Time the training only. Evaluation takes far longer, so it is done once, beforehand."""

    def make_timed_call(train):
        network = TDGammon(n_hidden, random_state=0)
        train(network, n_games)
        loss_rate = compute_loss_rate(network)

        def run_training():
            train(TDGammon(n_hidden, random_state=0), n_games)
            return loss_rate

        return run_training

    title = f"Backgammon self-play, {n_hidden} hidden units, {n_games} games"
    run_library = make_timed_call(TDGammon.train)
    run_peer = make_timed_call(train_with_pytorch)
    return race(title, run_library, {"PyTorch and OpenSpiel": run_peer}, rounds=1)


def rows() -> Iterator[dict]:
    torch.set_num_threads(1)
    yield from benchmark_self_play(40, 300)
    yield from benchmark_self_play(80, 100)
    network = TDGammon(40, random_state=0)
    start = time.process_time()
    network.train(200_000)
    seconds = time.process_time() - start
    yield {
        "Work": "Backgammon self-play, 40 hidden units, 200,000 games",
        "Time, s": seconds,
        "Games lost, %": 100 * compute_loss_rate(network),
    }
