import itertools

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

from lib.theory import all_functions, off_training_errors


def predict_nearest(X, y, queries):
    return KNeighborsClassifier(1).fit(X, y).predict(queries)


@pytest.mark.parametrize(("points", "values"), [(1, 2), (5, 2), (3, 4), (1, 128), (2, 129)])
def test_functions_come_in_the_order_of_itertools(points, values):
    expected = list(itertools.product(range(values), repeat=points))
    np.testing.assert_array_equal(all_functions(points, values), expected)


@pytest.mark.parametrize(("points", "values"), [(21, 2), (13, 3), (10**12, 2)])
def test_too_many_functions_are_refused(points, values):
    with pytest.raises(ValueError, match="limit is 1,048,576"):
        all_functions(points, values)


def test_errors_match_a_refit_for_every_target_function():
    X = np.random.default_rng(0).normal(size=(6, 2))
    seen = [4, 0, 3]
    unseen = [1, 2, 5]
    expected = [
        np.mean(predict_nearest(X[seen], world[seen], X[unseen]) != world[unseen])
        for world in all_functions(6)
    ]
    np.testing.assert_allclose(off_training_errors(predict_nearest, X, seen), expected)


@pytest.mark.parametrize("seen", [[], [0, 0], [-1], [3], [0, 1, 2], [0.0], [True], [[0]]])
def test_bad_training_rows_are_refused(seen):
    with pytest.raises(ValueError, match="seen must list"):
        off_training_errors(predict_nearest, np.eye(3), seen)


def test_too_many_training_rows_are_refused():
    with pytest.raises(ValueError, match="limit is 12"):
        off_training_errors(predict_nearest, np.eye(16), range(13))


@pytest.mark.parametrize("guesses", [[0], [0, 0.5], [-1, 1]])
def test_invalid_predictions_are_refused(guesses):
    with pytest.raises(ValueError, match="0 or 1 for each of 2"):
        off_training_errors(lambda *_: guesses, np.eye(3), [0])
