"""Random checkers positions, and a reference implementation of minimax."""

import numpy as np

from lib.games.checkers import Player, Position


def generate_random_positions(n_positions, seed=0):
    """Yield positions of 1 to 12 pieces a side, in which the side to move has a move."""
    rng = np.random.default_rng(seed)
    while n_positions:
        free_squares = iter(rng.permutation(32) + 1)
        king_probability = rng.choice([0, 0.4])
        fields = []
        for color, king_row in (("W", range(1, 5)), ("B", range(29, 33))):
            items = []
            for _ in range(rng.integers(1, 13)):
                square = int(next(free_squares))
                is_king = square in king_row or rng.random() < king_probability
                items.append(f"K{square}" if is_king else str(square))
            fields.append(color + ",".join(items))
        turn = rng.choice(["B", "W"])
        position = Position(":".join([turn, *fields]))
        if position.moves():
            n_positions -= 1
            yield position


def compute_minimax(position, depth, evaluate, ply=0):
    """Return the negamax score, searching past `depth` while a capture is pending."""
    moves = position.moves()
    if moves and (ply < depth or "x" in next(iter(moves))):
        return max(-compute_minimax(child, depth, evaluate, ply + 1) for child in moves.values())
    value = evaluate(position) if moves else -Player.WIN
    return np.sign(value) * max(abs(value) - ply, 0)
