"""FRAME: the maximum-entropy texture model that matches histograms of filter responses."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from lib._jit import jit
from lib._random import Seed, generator
from lib._validation.arrays import check_finite_array, check_indices, check_shape
from lib._validation.parameters import check_integer, check_number
from lib.parallel import show_progress
from lib.vision.random_fields import sample_softmax

N_LEVELS = 8
N_BINS = 8

# The columns of `taps`, which has a row for each nonzero filter coefficient.
_FILTER = 0
_ROW_OFFSET = 1
_COLUMN_OFFSET = 2


class Frame:
    """A FRAME model of one texture, with a sample from it that has periodic boundaries.

    Parameters
    ----------
    texture : array-like of shape (height, width)
        The training image. It is quantized to eight equally frequent gray levels.
    filters : sequence of 2-D array-like
        The filter bank.
    size : int, default=64
        The side of the sample, which starts as white noise. No filter may be larger.
    random_state : int, Generator or None, default=None
        Seeds the initial sample and the Gibbs sampler.

    Attributes
    ----------
    texture : ndarray of shape (height, width)
        The quantized training image, with levels from 0 to 7.
    sample : ndarray of shape (size, size)
        The state of the Gibbs sampler, with levels from 0 to 7.
    selected_filters : list of int
        The indices of the filters in use. Append to it to add one.
    potentials : ndarray of shape (n_filters, 8)
        The energy of a response in each bin of each filter.

    Examples
    --------
    >>> stripes = np.tile(np.random.default_rng(0).random(48), (48, 1))
    >>> model = Frame(stripes, [[[1]], [[1, -1]]], size=16, random_state=0)
    >>> model.selected_filters.append(1)
    >>> model.learn(n_sweeps=5)
    >>> model.potentials.any(axis=1)
    array([False,  True])
    """

    def __init__(
        self,
        texture: ArrayLike,
        filters: Sequence[ArrayLike],
        size: int = 64,
        random_state: Seed = None,
    ) -> None:
        image = check_finite_array("texture", texture, 2)
        self.texture = np.digitize(image, np.quantile(image, np.arange(1, N_LEVELS) / N_LEVELS))
        self._filters = [check_finite_array("each of filters", kernel, 2) for kernel in filters]
        max_side = max((max(kernel.shape) for kernel in self._filters), default=0)
        if not 0 < max_side <= min(check_integer("size", size), min(image.shape) - 1):
            raise ValueError(
                "filters must be one or more arrays that fit in size and in texture, but their "
                f"longest side is {max_side}, size={size} and texture has shape {image.shape}"
            )

        # The texture is not periodic, so responses that wrap around its edges are dropped.
        margin = max_side // 2
        interior = slice(margin, -margin or None)
        responses = np.array(
            [self._apply_filter(self.texture, k)[interior, interior] for k in range(len(filters))]
        )
        self._min_response, max_response = np.percentile(responses, [1, 99], axis=(1, 2))
        response_range = max_response - self._min_response
        if not (response_range > 0).all():
            raise ValueError(
                f"filters[{np.argmin(response_range)}] has a constant response to texture"
            )
        self._bin_scale = (N_BINS - 1) / response_range
        self._target_histograms = np.array(
            [self._compute_histogram(response, k) for k, response in enumerate(responses)]
        )

        rng = generator(random_state)
        self.sample = rng.integers(N_LEVELS, size=(size, size))
        self._sample_shape = self.sample.shape
        self._rng_state = rng.integers(2**63, size=1, dtype=np.uint64)
        self.selected_filters: list[int] = []
        self.potentials = np.zeros((len(filters), N_BINS))

    def histogram_distances(self, image: ArrayLike | None = None) -> np.ndarray:
        """Compare each filter's histogram on an image with its histogram on the texture.

        Parameters
        ----------
        image : array-like of shape (height, width), optional
            Gray levels from 0 to 7. The default is `sample`.

        Returns
        -------
        ndarray of shape (n_filters,)
            The total variation distance: the fraction of responses in the wrong bin.
        """
        levels = self.sample if image is None else check_finite_array("image", image, 2)
        errors = self._compute_histogram_errors(levels, range(len(self._filters)))
        return np.abs(errors).sum(axis=1) / 2

    def learn(self, n_sweeps: int = 50, learning_rate: float = 1.0) -> None:
        """Fit the potentials of the selected filters by stochastic gradient ascent.

        Parameters
        ----------
        n_sweeps : int, default=50
            The number of Gibbs sweeps over `sample`. One update follows each.
        learning_rate : float, default=1.0
            Each potential rises by this times the sample's histogram minus the texture's.
        """
        learning_rate = check_number("learning_rate", learning_rate, 0, closed=True)
        selected = list(dict.fromkeys(self.selected_filters))
        self._check_attributes(selected)
        taps, weights = self._build_taps(selected)
        scores = np.empty(N_LEVELS)
        for _ in show_progress(range(check_integer("n_sweeps", n_sweeps)), n_sweeps):
            responses = np.array(
                [self._scale_responses(self._apply_filter(self.sample, k), k) for k in selected]
            )
            potentials = self.potentials[selected]
            _run_gibbs_sweep(
                self.sample, responses, taps, weights, potentials, self._rng_state, scores
            )
            gradient = self._compute_histogram_errors(self.sample, selected)
            self.potentials[selected] += learning_rate * gradient

    def _check_attributes(self, selected: list[int]) -> None:
        """Validate the public attributes, which a user may have replaced."""
        n_filters = len(self._filters)
        if not selected:
            raise ValueError(f"selected_filters is empty; it needs indices below {n_filters}")
        check_indices("selected_filters", selected, n_filters)
        check_indices("sample", np.ravel(self.sample), N_LEVELS)
        self.sample = check_shape("sample", self.sample, self._sample_shape, np.int64)
        self.potentials = check_shape("potentials", self.potentials, (n_filters, N_BINS))
        check_finite_array("potentials", self.potentials)

    def _build_taps(self, selected: list[int]) -> tuple[np.ndarray, np.ndarray]:
        """Return the positions of the nonzero filter coefficients, and their values in bins."""
        kernels = [self._filters[k] for k in selected]
        taps = np.array(
            [
                (index, row - kernel.shape[0] // 2, column - kernel.shape[1] // 2)
                for index, kernel in enumerate(kernels)
                for row, column in np.argwhere(kernel)
            ]
        )
        coefficients = np.concatenate([kernel[kernel != 0] for kernel in kernels])
        return taps, coefficients * self._bin_scale[selected][taps[:, _FILTER]]

    def _apply_filter(self, image: np.ndarray, k: int) -> np.ndarray:
        return ndimage.correlate(image, self._filters[k], float, mode="wrap")

    def _scale_responses(self, responses: np.ndarray, k: int) -> np.ndarray:
        """Rescale the responses of filter k so that their integer part is the bin index."""
        return (responses - self._min_response[k]) * self._bin_scale[k] + 0.4999

    def _compute_histogram(self, responses: np.ndarray, k: int) -> np.ndarray:
        bins = self._scale_responses(responses, k).clip(0, N_BINS - 1).astype(int)
        return np.bincount(bins.ravel(), minlength=N_BINS) / bins.size

    def _compute_histogram_errors(self, image: np.ndarray, indices: Sequence[int]) -> np.ndarray:
        """Return the histograms of `image` minus the texture's, for the filters in `indices`."""
        histograms = [self._compute_histogram(self._apply_filter(image, k), k) for k in indices]
        return histograms - self._target_histograms[list(indices)]


@jit
def _run_gibbs_sweep(
    image: np.ndarray,
    responses: np.ndarray,
    taps: np.ndarray,
    weights: np.ndarray,
    potentials: np.ndarray,
    rng_state: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Resample each pixel of `image` in place, given all the others.

    `responses` has shape (n_filters, size, size), in units of bins. It is updated incrementally,
    so a pixel costs one step for each tap and level, and no convolution.
    """
    size = responses.shape[1]
    for y in range(size):
        for x in range(size):
            scores.fill(0)
            for tap, weight in enumerate(weights):
                k = taps[tap, _FILTER]
                row = _wrap_index(y - taps[tap, _ROW_OFFSET], size)
                column = _wrap_index(x - taps[tap, _COLUMN_OFFSET], size)
                response_at_zero = responses[k, row, column] - weight * image[y, x]
                for level in range(N_LEVELS):
                    bin_index = min(max(int(response_at_zero + weight * level), 0), N_BINS - 1)
                    scores[level] -= potentials[k, bin_index]
            change = sample_softmax(scores, N_LEVELS, 1.0, rng_state) - image[y, x]
            image[y, x] += change
            if change:
                for tap in range(len(weights)):
                    row = _wrap_index(y - taps[tap, _ROW_OFFSET], size)
                    column = _wrap_index(x - taps[tap, _COLUMN_OFFSET], size)
                    responses[taps[tap, _FILTER], row, column] += weights[tap] * change


@jit(inline=True)
def _wrap_index(index: int, size: int) -> int:
    """Return ``index % size`` without a division, for an index in [-size, 2 * size)."""
    if index < 0:
        return index + size
    return index - size if index >= size else index
