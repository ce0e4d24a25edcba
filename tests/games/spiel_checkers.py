"""An adapter for OpenSpiel's checkers, in which each jump of a chain is a separate action."""

import pyspiel

GAME = pyspiel.load_game("checkers")


def parse_square(name):
    """Return a square's number. OpenSpiel's board is rotated: its first player is at the bottom."""
    return 4 * (int(name[1]) - 1) + (ord("h") - ord(name[0])) // 2 + 1


def generate_complete_moves(state):
    """Yield each move's path of squares, and the resulting state."""
    for action in state.legal_actions():
        name = state.action_to_string(action)
        source = parse_square(name[:2])
        target = parse_square(name[2:])
        child = state.child(action)
        if child.current_player() == state.current_player():
            for path, successor in generate_complete_moves(child):
                yield (source, *path), successor
        else:
            yield (source, target), child


def perft(state, depth):
    if depth == 0:
        return 1
    player = state.current_player()
    n_leaves = 0
    for action in state.legal_actions():
        child = state.child(action)
        is_mid_jump = child.current_player() == player
        n_leaves += perft(child, depth if is_mid_jump else depth - 1)
    return n_leaves
