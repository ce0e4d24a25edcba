import itertools

import networkx as nx
import pytest

from lib.games.sliding_tiles import generate_successors
from lib.symbolic import (
    Chunker,
    Facts,
    SearchLimitError,
    best_first,
    means_ends,
    production,
    run_productions,
)

MONKEY = [
    production("walk(A, B)", "place(A), place(B), me(A), low", "me(B)", "me(A)"),
    production(
        "push(A, B)", "place(A), place(B), box(A), me(A), low", "me(B), box(B)", "me(A), box(A)"
    ),
    production("climb(A)", "place(A), box(A), me(A), low", "high(A)", "low"),
    production("grab(A)", "hangs(A), high(A)", "fed"),
]
ROOM = "place(door), place(window), place(middle), hangs(middle), me(door), low"


@pytest.mark.parametrize("estimate", [lambda _: 0, lambda node: 14 - sum(node)])
@pytest.mark.parametrize("seed", range(5))
def test_routes_through_a_maze_are_as_short_as_networkx_finds(seed, estimate):
    maze = nx.grid_2d_graph(8, 8)
    maze.remove_edges_from(nx.utils.create_py_random_state(seed).sample(list(maze.edges), 40))
    route = best_first((0, 0), lambda node: [(n, n) for n in maze[node]], (7, 7).__eq__, estimate)
    if nx.has_path(maze, (0, 0), (7, 7)):
        assert nx.is_path(maze, [(0, 0), *route.moves])
        assert len(route.moves) == nx.shortest_path_length(maze, (0, 0), (7, 7))
    else:
        assert route.moves is None


def test_the_fifteen_puzzle_has_its_known_counts_of_positions():
    frontier = {tuple(range(16))}
    visited = set()
    sizes = []
    for _ in range(7):
        visited |= frontier
        frontier = {
            successor for state in frontier for _, successor in generate_successors(state, 4)
        } - visited
        sizes.append(len(frontier))
    assert sizes == [2, 4, 10, 24, 54, 107, 212]


def test_unbounded_searches_raise_at_the_limit():
    with pytest.raises(SearchLimitError, match="There may be none"):
        best_first(0, lambda n: [("up", n + 2)], (7).__eq__, limit=50)
    flip = production("flip(A, B)", "is_(A), other(A, B)", "is_(B)", "is_(A)")
    with pytest.raises(SearchLimitError, match="undo another"):
        list(run_productions([flip], "is_(a), other(a, b), other(b, a)", limit=20))


def test_productions_compute_a_transitive_closure():
    graph = nx.gn_graph(8, seed=0)
    join = production("join", "to(A, B), to(B, C)", add="to(A, C)")
    *_, (_, facts) = run_productions([join], [("to", *edge) for edge in graph.edges])
    assert {fact[1:] for fact in facts} == set(nx.transitive_closure(graph).edges)


def test_monkey_and_bananas_plans_are_valid_or_none():
    facts = Facts(f"{ROOM}, box(window)")
    plan = means_ends(MONKEY, facts, "fed").moves
    for action in plan:
        assert all(condition in facts for condition in action.conditions)
        facts = action.fire(facts)
    assert "fed" in facts
    assert means_ends(MONKEY, ROOM, "fed").moves is None
    assert means_ends(MONKEY, ROOM, "me(door), me(window)").moves is None


@pytest.mark.parametrize("n_discs", [2, 3, 4])
def test_a_tower_of_hanoi_is_solved_with_the_goals_in_any_order(n_discs):
    move = production(
        "move(D, A, B)",
        "fits(D, A), fits(D, B), on(D, A), clear(D), clear(B)",
        add="on(D, B), clear(A)",
        delete="on(D, A), clear(B)",
    )
    names = [f"d{size}" for size in range(n_discs)]
    start = [("fits", d, on) for i, d in enumerate(names) for on in [*names[i + 1 :], *"abc"]]
    start += [("on", *pair) for pair in itertools.pairwise([*names, "a"])]
    start += [("clear", top) for top in ("d0", "b", "c")]
    tower = [("on", *pair) for pair in itertools.pairwise([*names, "c"])]
    for order in (tower, tower[::-1]):
        facts = Facts(start)
        goals = ", ".join(f"on({top}, {under})" for _, top, under in order)
        for action in means_ends([move], start, goals).moves:
            assert all(condition in facts for condition in action.conditions)
            facts = action.fire(facts)
        assert all(goal in facts for goal in tower)


def test_means_ends_falls_back_to_search_when_a_goal_deletes_a_precondition():
    rules = [production("eat", "cake", "fed", "cake"), production("draw", "cake", "picture")]
    assert means_ends(rules, "cake", "fed, picture", complete=False).moves is None
    assert list(map(str, means_ends(rules, "cake", "fed, picture").moves)) == ["draw", "eat"]
    with pytest.raises(SearchLimitError, match="was stuck"):
        means_ends(rules, "cake", "fed, picture", limit=2)


def test_unbound_production_variables_raise():
    with pytest.raises(ValueError, match="gives a value to B"):
        production("go(A)", "at(A), not at(B)", "at(B)")
    with pytest.raises(ValueError, match="what A can be"):
        means_ends([production("go", "at(A)", "been(A)", "at(A)")], "at(a)", "been(a)")


def test_chunks_give_the_solvers_answers_from_fewer_solver_calls():
    def select_bit(_, get_bit):
        return get_bit(1) if get_bit(0) else get_bit(2)

    chunker = Chunker(select_bit)
    for bits in itertools.product((0, 1), repeat=5):
        assert chunker("pick", dict(enumerate(bits))) == select_bit(None, bits.__getitem__)
    assert len(chunker) == 4


@pytest.mark.parametrize("nested_fact", ["n(s(X))", "n(s(X, X))"])
def test_unbounded_fact_growth_raises(nested_fact):
    with pytest.raises(SearchLimitError, match="grew past"):
        list(run_productions([production("grow", "n(X)", nested_fact, "n(X)")], "n(z)"))


@pytest.mark.parametrize("positions", [(), (9, 1), (0, 0), (-1, 2), tuple(range(16))])
def test_invalid_tile_positions_raise(positions):
    with pytest.raises(ValueError, match="3 by 3"):
        list(generate_successors(positions))


def test_negated_goal_and_nan_heuristic_raise():
    with pytest.raises(ValueError, match="no `not`"):
        means_ends(MONKEY, ROOM, "not low")
    with pytest.raises(ValueError, match="NaN"):
        best_first(0, lambda n: [("up", n + 1)], (7).__eq__, lambda _: float("nan"))
