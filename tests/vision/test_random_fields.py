import itertools

import networkx as nx
import numpy as np
import pytest
from scipy import special

from lib.vision import Frame, anneal, exact_map, icm, marginals, sample_field


def get_neighbor_pairs(x):
    """Return the horizontal, vertical, down-right and down-left pairs of neighbors."""
    return [
        (x[..., :, 1:], x[..., :, :-1]),
        (x[..., 1:, :], x[..., :-1, :]),
        (x[..., 1:, 1:], x[..., :-1, :-1]),
        (x[..., 1:, :-1], x[..., :-1, 1:]),
    ]


def count_equal_pairs(x):
    return np.array([(a == b).sum(axis=(-2, -1)) for a, b in get_neighbor_pairs(x)])


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (2, 2), (14, 17)])
@pytest.mark.parametrize(("beta", "is_integer"), [(0, False), (0.3, False), (1, True), (40, False)])
def test_cut_cost_equals_the_networkx_maximum_flow(shape, beta, is_integer):
    for seed in range(3):
        ratio = np.random.default_rng(seed).normal(size=shape) * 2 + np.linspace(-2, 2, shape[1])
        ratio = ratio.round() if is_integer else ratio.round(3)
        graph = nx.DiGraph()
        indices = np.arange(ratio.size).reshape(shape)
        graph.add_nodes_from("st")
        for p, value in enumerate(ratio.flat):
            edge = ("s", p) if value > 0 else (p, "t")
            graph.add_edge(*edge, capacity=round(1000 * abs(value)))
        for a, b in get_neighbor_pairs(indices):
            for p, q in zip(a.ravel().tolist(), b.ravel().tolist(), strict=True):
                graph.add_edges_from([(p, q), (q, p)], capacity=round(1000 * beta))
        x = exact_map(ratio, beta)
        n_cut_edges = count_equal_pairs(0 * indices).sum() - count_equal_pairs(x).sum()
        cost = np.abs(ratio)[x != (ratio > 0)].sum() + beta * n_cut_edges
        assert cost == pytest.approx(nx.maximum_flow_value(graph, "s", "t") / 1000)


def test_gibbs_sampling_gives_the_marginals_of_enumeration():
    log_likelihoods = np.random.default_rng(0).normal(size=(2, 3, 3))
    beta = np.array([0.6, -0.4, 0.5, 0])
    labelings = np.reshape(list(itertools.product(range(3), repeat=6)), (-1, 2, 3))
    one_hot = labelings[..., None] == np.arange(3)
    scores = (one_hot * log_likelihoods).sum(axis=(1, 2, 3)) + beta @ count_equal_pairs(labelings)
    exact = np.tensordot(special.softmax(scores), one_hot, 1)
    assert marginals(log_likelihoods, beta, 20_000, 0) == pytest.approx(exact, abs=0.02)
    assert np.array_equal(anneal(log_likelihoods, beta, 2000, 1, 0), labelings[scores.argmax()])


def test_icm_converges_to_a_local_maximum():
    ratio = np.random.default_rng(1).normal(size=(8, 8))
    x = icm(np.dstack([0 * ratio, ratio]), 0.4, n_sweeps=30)
    candidates = np.concatenate([[x], x ^ np.eye(64, dtype=int).reshape(64, 8, 8)])
    assert (
        np.argmax(
            (candidates * ratio).sum(axis=(1, 2)) + 0.4 * count_equal_pairs(candidates).sum(axis=0)
        )
        == 0
    )


def test_frame_learns_stripes_in_the_right_direction():
    stripes = np.tile(np.random.default_rng(0).random(48), (48, 1))
    stripes += np.random.default_rng(1).normal(0, 0.05, stripes.shape)
    model = Frame(stripes, [[[1]], [[1], [-1]], [[1, -1]]], size=32, random_state=0)
    assert model.histogram_distances().argmax() == 1
    model.selected_filters += [0, 1]
    model.learn(150)
    assert model.histogram_distances()[:2].max() < 0.1
    assert np.diff(model.sample, axis=0).std() < np.diff(model.sample, axis=1).std() / 2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: exact_map([[np.nan]], 1), "NaN"),
        (lambda: exact_map([1, 2], 1), "2-dimensional"),
        (lambda: exact_map([[1]], -1), "beta"),
        (lambda: sample_field(np.zeros((2, 2, 2)), [1, 2]), "beta must be a number or have shape"),
        (lambda: Frame(np.ones((9, 9)), [[[1]]]), "constant"),
        (lambda: Frame(np.eye(9), [np.ones((3, 3))], size=2), "fit in size"),
        (lambda: Frame(np.eye(4), [np.ones((4, 4))]), "fit in size and in texture"),
        (lambda: Frame(np.arange(81).reshape(9, 9), [[[1]]]).learn(), "selected_filters"),
    ],
)
def test_invalid_arguments_raise(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_frame_refuses_a_sample_of_another_shape():
    model = Frame(np.arange(81).reshape(9, 9), [[[1]]], size=8)
    model.selected_filters = [0]
    model.sample = model.sample[:3]
    with pytest.raises(ValueError, match="sample must have shape"):
        model.learn()
