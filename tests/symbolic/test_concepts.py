import itertools

import numpy as np
import pandas as pd
import pytest

from lib.symbolic import EmptyVersionSpaceError, NearMissLearner, SearchLimitError, VersionSpace

EXAMPLES = [
    dict(zip("abcd", values, strict=True)) for values in itertools.product(range(3), repeat=4)
]


@pytest.mark.parametrize("seed", range(20))
def test_the_boundaries_hold_what_enumeration_finds_even_with_wrong_labels(seed):
    rng = np.random.default_rng(seed)
    first = EXAMPLES[rng.integers(81)]
    space = VersionSpace(first)
    consistent = set(space)
    assert len(consistent) == 16
    for example in rng.choice(EXAMPLES, 15):
        label = (example["a"] == first["a"]) != (rng.random() < 0.05)
        if survivors := {h for h in consistent if (h <= example.items()) == label}:
            space.update(example, label)
            consistent = survivors
        else:
            with pytest.raises(EmptyVersionSpaceError, match="A label is wrong"):
                space.update(example, label)
        assert set(space) == consistent and space.converged == (len(consistent) == 1)
        assert sorted(map(sorted, space.general)) == sorted(
            sorted(h) for h in consistent if not any(other < h for other in consistent)
        )
    for example in EXAMPLES:
        votes = {h <= example.items() for h in consistent}
        assert space.predict(example) == (votes.pop() if len(votes) == 1 else None)


def test_invalid_examples_and_oversized_boundaries_are_refused():
    space = VersionSpace(EXAMPLES[0], limit=3)
    with pytest.raises(ValueError, match="needs the attributes"):
        space.update({"a": 0}, True)
    with pytest.raises(ValueError, match="'b' is missing"):
        space.update(EXAMPLES[0] | {"b": np.nan}, True)
    with pytest.raises(SearchLimitError, match="4 members"):
        space.update(EXAMPLES[-1], False)


def test_near_misses_teach_a_cup_whatever_its_parts_are_called():
    kinds = {"china": "solid", "tin": "solid", "paper": "stuff", "solid": "stuff"}
    cup = NearMissLearner("china(body), loop(grip), on(grip, body), red(body)", kinds)
    assert cup.teach("china(p), loop(q), red(p)", False) == "requires on(grip, body)"
    holed = "loop(a), china(b), on(a, b), red(b), leaks(b)"
    assert cup.teach(holed, False) == "forbids leaks(body)"
    assert cup.teach("tin(y), loop(x), on(x, y)", True) == "drops china(body), red(body)"
    assert cup.accepts("china(m), on(n, m), blue(m)")
    for scene in (holed, "paper(m), on(n, m)", "tin(m), on(m, n)", "tin(m)"):
        assert not cup.accepts(scene)


def test_invalid_scenes_raise():
    with pytest.raises(ValueError, match="1 to 8 parts"):
        NearMissLearner([("brick", n) for n in range(9)])
    with pytest.raises(ValueError, match="cycle"):
        NearMissLearner("a(x)", {"a": "b", "b": "a"})
    with pytest.raises(ValueError, match="no fact that can be required"):
        NearMissLearner("on(a, b)").teach("on(p, q)", False)
    with pytest.raises(ValueError, match="3 parts, not 2"):
        NearMissLearner("on(a, b)").teach("on(p, q), on(q, r)", True)


@pytest.mark.parametrize("miss", ["under(b, a)", "under(b, a), under(c, a), leans(b, c)"])
def test_a_near_miss_is_rejected_however_its_like_parts_are_paired(miss):
    parts = "top(a), leg(b), leg(c), "
    legs = "under(b, a), under(c, a)"
    table = NearMissLearner(parts + legs)
    table.teach(parts + miss, False)
    assert table.accepts(parts + legs) and not table.accepts(parts + miss)


def test_an_example_can_be_a_row_of_a_table():
    row = pd.Series({"shape": "ball", "size": "big"})
    assert VersionSpace(row).predict(row) is True
    with pytest.raises(ValueError, match="'size' is missing"):
        VersionSpace({"size": pd.NA})
