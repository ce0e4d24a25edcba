"""Random hidden Markov models, and their conversion to hmmlearn."""

import numpy as np
import pytest

from lib.bayes import DiscreteEmissions, GaussianEmissions, HiddenMarkovModel


def make_model_and_sequences(rng, is_discrete, n_states, n_outputs, lengths):
    """Return a model with `n_outputs` symbols or features, and sequences drawn independently."""
    if is_discrete:
        emissions = DiscreteEmissions(rng.dirichlet([1] * n_outputs, n_states))
        sequences = [rng.integers(n_outputs, size=length) for length in lengths]
    else:
        shape = (n_states, n_outputs)
        emissions = GaussianEmissions(rng.normal(size=shape), rng.uniform(1, 2, shape))
        sequences = [rng.normal(size=(length, n_outputs)) for length in lengths]
    distributions = rng.dirichlet([1] * n_states, n_states + 1)
    return HiddenMarkovModel(distributions[0], distributions[1:], emissions), sequences


def convert_to_hmmlearn(model, n_iter=1, implementation="log"):
    hmm = pytest.importorskip("hmmlearn.hmm")
    emissions = model.emissions
    options = {
        "n_components": len(emissions),
        "n_iter": n_iter,
        "tol": -np.inf,
        "init_params": "",
        "implementation": implementation,
    }
    if isinstance(emissions, DiscreteEmissions):
        reference = hmm.CategoricalHMM(
            n_features=emissions.probabilities.shape[1],
            emissionprob_prior=1 + emissions.smoothing,
            **options,
        )
        reference.emissionprob_ = emissions.probabilities.copy()
    else:
        reference = hmm.GaussianHMM(covars_prior=0, **options)
        reference.means_ = emissions.means.copy()
        reference.covars_ = emissions.variances.copy()
    reference.startprob_ = model.start.copy()
    reference.transmat_ = model.transitions.copy()
    return reference


def stack_for_hmmlearn(sequences):
    """Return hmmlearn's arguments `X` and `lengths`."""
    frames = np.concatenate(sequences)
    return frames.reshape(len(frames), -1), [len(sequence) for sequence in sequences]
