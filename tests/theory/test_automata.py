import itertools

import numpy as np
import pytest

from lib.theory import Automaton, all_functions, greedy_automaton, smallest_automaton

STRINGS = ["".join(s) for n in range(7) for s in itertools.product("01", repeat=n)]


def some_automaton_fits(n_states, strings, y):
    return any(
        all(Automaton(moves, accepting).accepts(s) == b for s, b in zip(strings, y, strict=True))
        for moves in np.reshape(
            list(itertools.product(range(n_states), repeat=2 * n_states)), (-1, n_states, 2)
        )
        for accepting in all_functions(n_states)
    )


@pytest.mark.parametrize("seed", range(15))
def test_agrees_with_trying_every_automaton(seed):
    rng = np.random.default_rng(seed)
    strings = rng.choice(STRINGS, 3 + seed, replace=False)
    y = rng.integers(2, size=3 + seed)
    min_size = next((n for n in (1, 2, 3) if some_automaton_fits(n, strings, y)), None)
    result, _ = smallest_automaton(strings, y, 3)
    assert (result and len(result.transitions)) == min_size
    for machine in filter(None, (result, greedy_automaton(strings, y))):
        assert [machine.accepts(s) for s in strings] == list(y)


def test_multiples_of_five_need_five_states():
    y = [int("0" + s, 2) % 5 == 0 for s in STRINGS]
    for machine in (smallest_automaton(STRINGS, y)[0], greedy_automaton(STRINGS, y)):
        assert len(machine.transitions) == 5
        assert all(machine.accepts(f"{n:b}") == (n % 5 == 0) for n in range(1000))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((["0"], [1], 6), "limit is 5"),
        ((["0" * 2000], [1]), "limit is 2,000"),
        ((["0", "0"], [0, 1]), "both labels"),
        ((["ab"], [1]), "0s and 1s"),
    ],
)
def test_invalid_arguments_raise_value_error(arguments, message):
    with pytest.raises(ValueError, match=message):
        smallest_automaton(*arguments)
