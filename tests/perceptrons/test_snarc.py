import pytest

from lib.perceptrons import learn_maze

CORRIDOR = {0: [1], 1: [0, 2], 2: [1, 3], 3: [2, 4], 4: [3]}


def test_random_walk_takes_the_squared_distance_and_learning_shortens_it():
    blind, _ = learn_maze(
        CORRIDOR, 0, 4, n_trials=2000, max_steps=999, learning_rate=0, random_state=0
    )
    taught, _ = learn_maze(CORRIDOR, 0, 4, n_trials=200, max_steps=6, random_state=0)
    assert blind.mean() == pytest.approx(16, abs=1.2)
    assert (taught[-100:] == 4).mean() > 2 * (blind == 4).mean()


@pytest.mark.parametrize(("max_steps", "expected"), [(2, [0.55, 0.6]), (1, [0.4, 0.5])])
def test_recent_links_get_the_largest_updates(max_steps, expected):
    one_way = {0: [1], 1: [2], 2: []}
    _, probabilities = learn_maze(one_way, 0, 2, n_trials=1, max_steps=max_steps, trace_decay=0.5)
    assert list(probabilities.values()) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("maze", "message"),
    [({0: [0]}, "two junctions"), ({0: [], 4: []}, "no way out"), ({0: [9], 4: []}, "not list")],
)
def test_a_bad_maze_is_named(maze, message):
    with pytest.raises(ValueError, match=message):
        learn_maze(maze, 0, 4)
