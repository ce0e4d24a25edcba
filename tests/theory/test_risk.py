import numpy as np
import pytest
from scipy.stats import ksone

from lib.theory import vc_confidence


@pytest.mark.parametrize("n", [10, 100, 1000])
def test_covers_the_exact_deviation_of_thresholds(n):
    assert 1 < vc_confidence(1, n) / ksone.isf(0.05, n) < 4


def test_inverts_the_tail_bound():
    gap = vc_confidence(3, 500, 0.01)
    assert 4 * (np.e * 1000 / 3) ** 3 * np.exp(-500 * gap**2) == pytest.approx(0.01)


def test_never_falls_as_the_class_grows():
    assert (np.diff(vc_confidence([*range(1, 500), np.inf], 20)) >= 0).all()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((0, 9), "dimension"),
        ((np.nan, 9), "dimension"),
        ((1, 0), "n_samples"),
        ((1, 9, 0), "delta"),
    ],
)
def test_bad_input_is_named(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        vc_confidence(*arguments)
