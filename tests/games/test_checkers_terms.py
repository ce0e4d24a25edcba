"""Each evaluation term against a reference that counts square by square, on coordinates."""

import itertools

import numpy as np

from lib.games.checkers import TERMS, Player, Position, advantages, play
from tests.games.checkers_positions import generate_random_positions

# A square is column + row * 1j, seen from the side being counted, whose men move to higher rows.
COORDINATES = {4 * r + f + 1: complex(2 * f + 1 - r % 2, r) for r in range(8) for f in range(4)}
SQUARES = set(COORDINATES.values())
FORWARD = (1 + 1j, -1 + 1j)
BACKWARD = (1 - 1j, -1 - 1j)
DIRECTIONS = FORWARD + BACKWARD
CENTER = {s for s in SQUARES if 2 <= s.real <= 5 and 2 <= s.imag <= 5}


def locate_squares(*numbers):
    return {COORDINATES[number] for number in numbers}


def list_jumps(movers, opponent, occupied, kings, forward_directions):
    """Return the source, captured square and landing square of each single jump."""
    return [
        (s, s + d, s + 2 * d)
        for s in movers
        for d in (DIRECTIONS if s in kings else forward_directions)
        if s + d in opponent and s + 2 * d in SQUARES - occupied
    ]


def classify_steps(pieces, opponent, kings):
    """Return the squares of MOB, DENY, EXCH and THRET."""
    reachable = set()
    denied = set()
    exchanges = set()
    threats = set()
    for source, direction in itertools.product(pieces, DIRECTIONS):
        target = source + direction
        can_move = source in kings or direction in FORWARD
        if not can_move or target not in SQUARES - pieces - opponent:
            continue
        reachable.add(target)
        remaining = pieces - {source}
        occupied = remaining | opponent
        king_on_target = {target} if source in kings or target.imag == 7 else set()
        if list_jumps({target}, opponent, occupied, king_on_target, FORWARD):
            threats.add(target)
        recaptures = []
        for attacker, _, landing in list_jumps(opponent, {target}, occupied, kings, BACKWARD):
            opponent_after = (opponent - {attacker}) | {landing}
            occupied_after = remaining | opponent_after
            recaptures.append(list_jumps(remaining, opponent_after, occupied_after, kings, FORWARD))
        if not all(recaptures):
            denied.add(target)
        elif recaptures:
            exchanges.add(target)
    return reachable, denied, exchanges, threats


def count_simple_terms(position, side):
    board = {
        COORDINATES[number if side == "B" else 33 - number]: symbol
        for number, symbol in position.pieces.items()
    }
    pieces = {s for s, symbol in board.items() if symbol.upper() == side}
    kings = {s for s, symbol in board.items() if symbol.isupper()}
    opponent = board.keys() - pieces
    empty = SQUARES - board.keys()
    men = pieces - kings
    reachable, denied, exchanges, threats = classify_steps(pieces, opponent, kings)
    material = 2 * len(pieces) + len(pieces & kings)
    opponent_material = 2 * len(opponent) + len(opponent & kings)
    has_bridge = locate_squares(1, 3) <= pieces
    has_triangle = locate_squares(2, 3, 7) <= pieces
    fork_directions = (FORWARD, BACKWARD) if pieces & kings else (FORWARD,)
    is_to_move = position.turn[0] == side
    n_in_system = sum(s.real % 2 for s in board)
    return {
        "ADV": sum(s.imag in (4, 5) for s in men) - sum(s.imag in (2, 3) for s in men),
        "APEX": -bool(
            not kings and opponent & locate_squares(7, 26) and not pieces & locate_squares(7, 26)
        ),
        "BACK": has_bridge and not opponent & kings,
        "CENT": len(men & CENTER),
        "CNTR": len((pieces | reachable) & CENTER),
        "CORN": material <= 6
        and material < opponent_material
        and bool(reachable & locate_squares(1, 5, 28, 32)),
        "CRAMP": 2
        * bool(
            locate_squares(13) <= pieces
            and pieces & locate_squares(9, 14)
            and locate_squares(17, 21, 22, 25) <= opponent
        ),
        "DENY": len(denied),
        "DIA": sum(abs(s.real - s.imag) == 1 for s in pieces),
        "DIAV": sum((7 - abs(s.real - s.imag)) / 2 for s in pieces),
        "DYKE": sum({s + d, s + 2 * d} <= pieces for s in pieces for d in FORWARD),
        "EXCH": len(exchanges),
        "EXPOS": sum(any({s + d, s - d} <= empty for d in FORWARD) for s in pieces),
        "FORK": sum(
            any(
                all(s + d in opponent and s + 2 * d in empty for d in pair)
                for pair in fork_directions
            )
            for s in empty
        ),
        "GAP": sum(
            any(s + d in pieces and s - d not in opponent | empty for d in DIRECTIONS)
            for s in empty
        ),
        "GUARD": (has_bridge or has_triangle) and not opponent & kings,
        "HOLE": sum(sum(s + d in pieces for d in DIRECTIONS) >= 3 for s in empty),
        "KCENT": len(pieces & kings & CENTER),
        "MOB": len(reachable),
        "MOBIL": len(reachable) - len(denied),
        "MOVE": is_to_move
        and material == opponent_material
        and material + opponent_material < 24
        and n_in_system % 2,
        "NODE": sum(sum(s + d in empty for d in DIRECTIONS) >= 3 for s in pieces),
        "OREO": has_triangle and not pieces & kings,
        "POLE": sum(all(s + d not in board for d in DIRECTIONS) for s in men),
        "RECAP": len(exchanges),
        "THRET": len(threats),
    }


def append_products(counts, opponent_counts):
    """Return one side's 38 terms, given both sides' simple terms."""
    is_leading = {name: counts[name] > opponent_counts[name] for name in counts}
    products = [
        (is_leading[first], is_leading[second]) == truth_values
        for first, second in (("DENY", "MOB"), ("MOBIL", "DENY"), ("CENT", "MOBIL"))
        for truth_values in itertools.product((True, False), repeat=2)
    ]
    simple_terms = [counts[name] for name in TERMS if name in counts]
    return np.array(simple_terms + products, int)


def test_every_term_matches_the_reference_count():
    positions = list(generate_random_positions(600))
    for seed in range(6):
        positions += play(Player(), Player(), random_state=seed).positions
    # CRAMP is too rare to occur in those.
    positions += [Position("B:W17,21,22,25:B9,13"), Position("B:W20,24:B8,11,12,16")]
    is_exercised = np.zeros(len(TERMS), bool)
    for position in positions:
        mover, opponent = "BW" if position.turn == "Black" else "WB"
        counts = count_simple_terms(position, mover)
        opponent_counts = count_simple_terms(position, opponent)
        expected = append_products(counts, opponent_counts) - append_products(
            opponent_counts, counts
        )
        actual = advantages(position)
        mismatches = [list(TERMS)[index] for index in np.flatnonzero(actual != expected)]
        assert mismatches == [], position
        is_exercised |= actual != 0
    assert is_exercised.all()


def test_score_is_material_plus_the_weighted_terms():
    assert Player({"KCENT": 5, "MOB": 100}).score("B:W32:B14,K15") == 3 * Player.CREDIT + 305
