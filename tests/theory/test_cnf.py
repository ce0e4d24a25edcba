import numpy as np
import pytest

from lib.theory import all_clauses, all_functions, cnf_accepts, learn_cnf, satisfy

SAMPLES = all_functions(6)


@pytest.mark.parametrize("seed", range(20))
def test_learning_and_satisfying_agree_with_the_truth_table(seed):
    formula = np.random.default_rng(seed).choice(all_clauses(6, 3), 3 * seed + 1)
    true_literals = [{i if bit else -i for i, bit in enumerate(sample, 1)} for sample in SAMPLES]
    truth = np.array([all(true & set(c) for c in formula) for true in true_literals])
    assert (cnf_accepts(formula, SAMPLES) == truth).all()
    assert (cnf_accepts(learn_cnf(SAMPLES[truth], 3), SAMPLES) == truth).all()
    assert (cnf_accepts(learn_cnf(SAMPLES[truth][::2], 3), SAMPLES) <= truth).all()
    sample, _ = satisfy(formula, 6)
    assert not truth.any() if sample is None else cnf_accepts(formula, [sample])[0]


def test_refuting_every_clause_on_three_bits_takes_three_decisions():
    assert satisfy(all_clauses(3, 3), 3) == (None, 3)


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (all_clauses, (1000, 3), "limit is 1,000,000"),
        (all_clauses, (2, 3), "n_bits"),
        (satisfy, ([[1]], 41), "limits are 40 and 3"),
        (satisfy, ([[1, 2, 3, 4]], 4), "limits are 40 and 3"),
        (cnf_accepts, ([[0]], [[1]]), "from 1 to 1"),
    ],
)
def test_invalid_arguments_raise_value_error(function, arguments, message):
    with pytest.raises(ValueError, match=message):
        function(*arguments)
